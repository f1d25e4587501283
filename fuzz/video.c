/* Whatever opens as a video gives as many frames as it promises, in order and after a seek. */
#include "target.h"

#include <isopel/helpers.h>
#include <isopel/video.h>

enum { MAX_PIXELS = 1 << 16, MAX_FRAMES = 64 };

static void read_frame(pel_video *video, int64_t index) {
    pel_image image = {0};
    pel_frame_info info;
    const pel_status status = pel_video_read(video, &image, &info);
    REQUIRE(status < 0 || (status != PEL_END && info.index == index && info.duration > 0));
    pel_image_free(&image);
    if (status < 0)
        REQUIRE(pel_video_seek(video, index + 1) == PEL_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pel_queue *queue = create_cpu_queue();
    pel_video *video = NULL;
    pel_video_info info;
    const pel_video_options options = {.max_pixels = MAX_PIXELS, .keep_alpha = true};
    if (pel_video_open_bytes(&video, queue, (pel_bytes){data, size}, &options) >= 0) {
        REQUIRE(pel_video_get_info(video, &info) == PEL_OK && info.frames > 0);
        for (int64_t i = 0; i < PEL_MIN(info.frames, MAX_FRAMES); i++)
            read_frame(video, i);
        REQUIRE(pel_video_seek(video, info.frames / 2) == PEL_OK);
        read_frame(video, info.frames / 2);
    }
    pel_video_close(&video);
    pel_queue_destroy(&queue);
    return 0;
}
