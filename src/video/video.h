/* The inside of an open video. */
#ifndef PEL_VIDEO_VIDEO_H
#define PEL_VIDEO_VIDEO_H

#include "driver/driver.h"
#include "video/engine.h"

#include <sys/types.h>

struct pel_video {
    pel_queue *queue;
    pid_t process;
    char *path; /* NULL for a file in memory */
    pel_video_options options;
    pel_video_info info;
    int32_t orientation; /* the one that is applied */
    pel_driver driver;
    pel_clip clip;
    pel_engine_pool pool;

    pel_selection selection;
    bool running;
    int64_t wanted; /* the position of the next frame to deliver */
    int64_t taken;  /* that of the next frame that the engines give; lower after a short seek */
};

pel_status pel_video_check(const pel_video *video);

/* Puts the path in front of the message of an error or a warning. */
pel_status pel_video_name_file(const char *path, pel_status status);

/* Completes a stored picture's description. */
pel_frame_info pel_video_describe(const pel_video *video, const pel_picture *picture,
                                  int64_t index);

#endif
