/* A video's frames as the command line asks for them. */
#ifndef CLI_VIDEO_FRAMES_H
#define CLI_VIDEO_FRAMES_H

#include "module.h"

#include <isopel/video.h>

typedef struct frame_source {
    pel_queue *queue;
    const arguments *args;
    const job *work;
    pel_video *video;
    pel_video_info info;
    pel_recipe_history history;
} frame_source;

/* Opens the job's input, and reports a warning itself. */
pel_status frames_open(frame_source *frames, int engines);

/* Call it whatever the outcome of opening. Harmless twice. */
void frames_close(frame_source *frames);

/* Reads the next frame into an empty image that is fit for the steps. --format native gives its own
 * components, with the chroma repeated to full size. */
pel_status frames_read(const frame_source *frames, pel_image *image, pel_frame_info *info);

/* Replaces the frame by the steps' result. All frames of a video get the same draws. */
pel_status frames_apply_steps(frame_source *frames, pel_image *image);

/* Makes the steps' result fit for the job's output. */
pel_status frames_fit_for_output(const frame_source *frames, pel_image *image);

pel_status frames_convert(pel_queue *queue, const job *work, const arguments *args);

#endif
