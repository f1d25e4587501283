/* The inside of an open video. */
#ifndef PEL_VIDEO_VIDEO_H
#define PEL_VIDEO_VIDEO_H

#include "driver/driver.h"
#include "video/engine.h"

#include <isopel/source.h>
#include <sys/types.h>

struct pel_video {
    pel_queue *queue;
    pid_t process;
    char *path; /* or the name of a source; NULL if there is neither */
    pel_video_options options;
    pel_video_info info;
    int32_t orientation; /* the one that is applied */
    /* The loader's request, if the video is open for its clip alone. A frame takes its size only if
     * that comes straight from the planes, and is described at its full size. */
    const pel_clip_request *clip;
    pel_driver driver;
    pel_media media;
    pel_engine_pool pool;

    pel_selection selection;
    bool running, has_read_list;
    int64_t wanted; /* the position of the next frame to deliver */
    int64_t taken;  /* that of the next frame that the engines give; lower after a short seek */
};

/* Its info may say nothing of the first frame, which a clip seldom needs. */
pel_status pel_video_open_for_clip(pel_video **video, const pel_clip_request *request,
                                   const pel_video_options *options);

pel_status pel_video_check(const pel_video *video);

/* Makes the index again by reading the file, since its table has misled a reader. The engines are
 * stopped. */
pel_status pel_video_rescan(pel_video *video);

/* Puts the path in front of the message of an error or a warning. */
pel_status pel_video_name_file(const char *path, pel_status status);

/* `index` may be the count, for the end of the last frame. */
double pel_video_time_of(const pel_video *video, int64_t index);

/* Completes a stored picture's description. */
pel_frame_info pel_video_describe(const pel_video *video, const pel_picture *picture,
                                  int64_t index);

#endif
