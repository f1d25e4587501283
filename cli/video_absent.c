/* Takes the place of video/ in a build without FFmpeg. */
#include "video.h"

pel_status video_probe(const char *path) {
    (void)path;
    return pel_fail(PEL_ERROR_UNSUPPORTED,
                    "this isopel reads no video: install FFmpeg's "
                    "libavformat-dev and libavcodec-dev, and build it again");
}

pel_status video_describe(const char *path, record *out) {
    (void)out;
    return video_probe(path);
}

pel_status video_convert(pel_queue *queue, const job *work, const arguments *args) {
    (void)queue;
    (void)args;
    return video_probe(work->input);
}
