/* A video's frames as the command line asks for them. */
#ifndef CLI_VIDEO_FRAMES_H
#define CLI_VIDEO_FRAMES_H

#include "module.h"

#include <isopel/video.h>

typedef struct frame_source {
    pel_queue *queue;
    const arguments *args;
    const job *work;
    pel_video *video; /* the caller closes it */
    pel_video_info info;
} frame_source;

/* Opens the job's input, and reports a warning itself. */
pel_status frames_open(frame_source *frames, int engines);

/* Reads the next frame into an empty image that is fit for the steps. --format native gives its own
 * components, with the chroma repeated to full size. */
pel_status frames_read(const frame_source *frames, pel_image *image, pel_frame_info *info);

/* Makes the steps' result fit for the job's output. */
pel_status frames_fit_for_output(const frame_source *frames, pel_image *image);

pel_status frames_convert(pel_queue *queue, const job *work, const arguments *args);

#endif
