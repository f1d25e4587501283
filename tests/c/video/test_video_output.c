/* What a frame holds and where it goes: colour, destinations, readback and motion. */
#include "clip.h"

#include "core/common.h"

static const clip plain = {.width = 72, .height = 56, .frames = 12, .gop = 6, .reorder = true};

static void check_rgb(pel_queue *queue, const clip *spec, int frame, const pel_image *image) {
    const pel_yuv_matrix matrices[] = {[1] = PEL_YUV_BT709, [9] = PEL_YUV_BT2020};
    const pel_frame_info format = {.bits = spec->ten_bits ? 10 : 8,
                                   .matrix = matrices[spec->matrix],
                                   .range = spec->full_range ? PEL_YUV_FULL : PEL_YUV_LIMITED};
    pel_image host = to_host(queue, image);
    assert_true(host.width == spec->width && host.height == spec->height);
    for (int y = 0; y < host.height; y++) {
        const int row = spec->chroma == CLIP_422 ? y : y / 2;
        for (int x = 0; x < host.width; x++)
            check_colour(&host, x, y, &format,
                         (int[]){clip_sample(spec, frame, 0, x, y),
                                 clip_sample(spec, frame, 1, x / 2, row),
                                 clip_sample(spec, frame, 2, x / 2, row)});
    }
    pel_image_free(&host);
}

static void colour_follows_the_stream(void **state) {
    const clip kinds[] = {{.matrix = 0},
                          {.matrix = 1},
                          {.matrix = 1, .full_range = true},
                          {.matrix = 6, .full_range = true, .chroma = CLIP_422},
                          {.matrix = 9, .ten_bits = true}};
    for (size_t i = 0; i < PEL_COUNT(kinds); i++) {
        clip spec = kinds[i];
        spec.width = 72, spec.height = 56, spec.frames = spec.gop = 2;
        pel_bytes file = {0};
        clip_write(&spec, &file);
        pel_image images[2] = {{0}};
        for (int software = 0; software < 2; software++) {
            const pel_video_options options = {.layout = PEL_LAYOUT_RGB + i % 4,
                                               .software = software};
            pel_video *video = clip_open(*state, file, &options);
            assert_ok(pel_video_read(video, &images[software], NULL));
            pel_video_close(&video);
        }
        assert_int_equal(images[0].layout, PEL_LAYOUT_RGB + i % 4);
        check_rgb(*state, &spec, 0, &images[0]);
        assert_same_pixels(*state, &images[0], &images[1]);
        pel_image_free(&images[0]);
        pel_image_free(&images[1]);
        clip_free(&file);
    }
}

static void frames_outlive_later_ones_and_the_video(void **state) {
    pel_image images[12] = {{0}};
    pel_bytes file = {0};
    clip_write(&plain, &file);
    pel_video *video = clip_open(*state, file, NULL);
    for (int i = 0; i < plain.frames; i++)
        assert_ok(pel_video_read(video, &images[i], NULL));
    pel_video_close(&video);
    clip_free(&file);
    for (int i = 0; i < plain.frames; i++) {
        check_rgb(*state, &plain, i, &images[i]);
        pel_image_free(&images[i]);
    }
}

static void any_destination(void **state) {
    uint64_t seed = 3;
    pel_bytes file = {0};
    clip_write(&plain, &file);
    pel_video *video = clip_open(*state, file, NULL);

    guarded_image wrong = guarded_create(*state, &seed, 70, 56, PEL_TYPE_U8, PEL_LAYOUT_BGR);
    pel_frame_info info;
    assert_fails(pel_video_read(video, &wrong.image, &info), PEL_ERROR_ARGUMENT, "72x56");
    guarded_check_and_free(*state, &wrong);
    guarded_image right =
        guarded_create(*state, &seed, info.width, info.height, PEL_TYPE_U8, PEL_LAYOUT_BGR);
    assert_ok(pel_video_read(video, &right.image, NULL));
    check_rgb(*state, &plain, 0, &right.image);
    guarded_check_and_free(*state, &right);

    pel_image host = {.memory = PEL_MEMORY_HOST};
    assert_ok(pel_video_read(video, &host, NULL));
    assert_int_equal(host.memory, PEL_MEMORY_HOST);
    check_rgb(*state, &plain, 1, &host);

    pel_image planes[PEL_VIDEO_PLANES] = {[2] = host};
    assert_int_equal(pel_video_read_planes(video, planes, NULL), PEL_ERROR_ARGUMENT);
    assert_true(!planes[0].data && !planes[1].data);
    clip_expect(*state, video, &plain, 2, 2);
    pel_image_free(&host);
    pel_video_close(&video);
    clip_free(&file);
}

static void readback_runs_behind_decoding(void **state) {
    enum { BEHIND = PEL_MAX_READBACKS - 1 };
    pel_bytes file = {0};
    clip_write(&plain, &file);
    pel_video *video = clip_open(*state, file, NULL);
    pel_readback *readback = NULL;
    assert_ok(pel_readback_create(&readback, *state));
    pel_image frame = {0};
    pel_image hosts[PEL_MAX_READBACKS] = {{.memory = PEL_MEMORY_HOST}, {.memory = PEL_MEMORY_HOST}};
    for (int i = 0; i < plain.frames + BEHIND; i++) {
        if (i < plain.frames) {
            assert_ok(pel_video_read(video, &frame, NULL));
            assert_ok(pel_readback_start(readback, &frame, &hosts[i % PEL_MAX_READBACKS]));
        }
        if (i == BEHIND)
            assert_fails(pel_readback_start(readback, &frame, &(pel_image){0}), PEL_ERROR_ARGUMENT,
                         "under way");
        if (i < BEHIND)
            continue;
        assert_ok(pel_readback_finish(readback));
        /* A queue of the CPU cannot wait for the GPU's later work, and so hide a copy that is late.
         */
        pel_queue *cpu = create_reference_queue(0);
        check_rgb(cpu, &plain, i - BEHIND, &hosts[(i - BEHIND) % PEL_MAX_READBACKS]);
        pel_queue_destroy(&cpu);
    }
    assert_int_equal(pel_readback_finish(readback), PEL_END);
    assert_int_equal(hosts[0].memory, PEL_MEMORY_HOST);
    assert_int_equal(hosts[3].memory, on_gpu(*state) ? PEL_MEMORY_PINNED : PEL_MEMORY_HOST);
    pel_image narrow = hosts[0];
    narrow.width--;
    assert_fails(pel_readback_start(readback, &frame, &narrow), PEL_ERROR_ARGUMENT, "71x56");
    pel_readback_destroy(&readback);
    for (int i = 0; i < PEL_MAX_READBACKS; i++)
        pel_image_free(&hosts[i]);
    pel_image_free(&frame);
    pel_video_close(&video);
    clip_free(&file);
}

/* Each channel in turn moves by 21 at one pixel, and by 20 at another. */
static void check_motion(pel_queue *queue, pel_layout layout, int channels) {
    enum { WIDTH = 37, HEIGHT = 19 };
    uint8_t pixels[HEIGHT][WIDTH * 4] = {{0}}, moved[HEIGHT][WIDTH] = {{0}};
    const pel_image host = {.data = pixels,
                            .width = WIDTH,
                            .height = HEIGHT,
                            .pitch = sizeof pixels[0],
                            .type = PEL_TYPE_U8,
                            .layout = layout,
                            .memory = PEL_MEMORY_HOST};
    pel_image previous = {0}, current = {0}, mask = {0}, expected = host;
    assert_ok(pel_copy(queue, &host, &previous));
    for (int c = 0; c < channels; c++) {
        pixels[3 + c][(5 + 2 * c) * channels + c] = pixels[3][5 * channels + c] = 21;
        pixels[15][30 * channels + c] = 20;
        moved[3 + c][5 + 2 * c] = 255;
    }
    assert_ok(pel_copy(queue, &host, &current));
    expected.data = moved, expected.pitch = WIDTH, expected.layout = PEL_LAYOUT_GRAY;

    pel_rect box;
    assert_ok(pel_detect_motion(queue, &previous, &current, &mask, &box, 20));
    assert_same_pixels(queue, &mask, &expected);
    assert_memory_equal(&box, (&(pel_rect){5, 3, 2 * channels - 1, channels}), sizeof box);
    assert_ok(pel_detect_motion(queue, &previous, &current, NULL, &box, 21));
    assert_int_equal(box.width, 0);
    assert_fails(pel_detect_motion(queue, &previous, &current, &mask, NULL, -1), PEL_ERROR_ARGUMENT,
                 "threshold");
    pel_image_free(&previous);
    pel_image_free(&current);
    pel_image_free(&mask);
}

static void motion_in_any_channel(void **state) {
    check_motion(*state, PEL_LAYOUT_GRAY, 1);
    check_motion(*state, PEL_LAYOUT_BGR, 3);
    check_motion(*state, PEL_LAYOUT_RGBA, 4);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(colour_follows_the_stream),
        cmocka_unit_test(frames_outlive_later_ones_and_the_video),
        cmocka_unit_test(any_destination),
        cmocka_unit_test(readback_runs_behind_decoding),
        cmocka_unit_test(motion_in_any_channel),
    };
    return RUN_SUITE(tests, argc, argv);
}
