/* A video's frames as the command line asks for them. */
#ifndef CLI_VIDEO_FRAMES_H
#define CLI_VIDEO_FRAMES_H

#include "module.h"

#include <isopel/video.h>

/* Reports a warning itself. */
pel_status frames_open(pel_video **video, pel_video_info *info, pel_queue *queue, const char *path,
                       const arguments *args, int engines);

/* Reads the next frame into an empty image. --format native gives its own components, with the
 * chroma repeated to full size. */
pel_status frames_read(pel_video *video, pel_queue *queue, const arguments *args, pel_image *image,
                       pel_frame_info *info);

pel_status frames_convert(pel_queue *queue, const job *work, const arguments *args);

#endif
