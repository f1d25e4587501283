/* Which frames come out, in what order, and by which route. */
#include "clip.h"

#include "core/common.h"

#include <dlfcn.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE .width = 72, .height = 56

static const clip plain = {SIZE, .frames = 40, .gop = 12, .reorder = true};

static int64_t frame_count(const pel_video *video) {
    pel_video_info info;
    assert_ok(pel_video_get_info(video, &info));
    return info.frames;
}

/* In order, then by seeking to random frames. The first `lost` frames cannot be decoded. */
static void check_clip(pel_queue *queue, clip spec, int lost, pel_route route) {
    pel_bytes file = {0};
    clip_write(&spec, &file);
    pel_video *video = clip_open(queue, file, NULL);
    const int count = spec.frames - lost;
    assert_int_equal(frame_count(video), count);
    for (int i = 0; i < count; i++) {
        const pel_frame_info info = clip_expect(queue, video, &spec, i, lost + i);
        assert_string_equal(pel_route_name(info.route), pel_route_name(route));
        assert_int_equal(info.keyframe, (lost + i) % spec.gop == 0);
        assert_int_equal(info.interlaced, spec.fields);
        assert_true(fabs(info.time - i / 25.0) < 1e-9 && fabs(info.duration - 0.04) < 1e-9);
    }
    clip_expect_end(video);
    clip_expect_end(video);
    uint64_t seed = 1;
    for (int i = 0; i < 4; i++) {
        const int index = i ? random_between(&seed, 0, count - 2) : spec.gop - 1;
        assert_ok(pel_video_seek(video, index));
        clip_expect(queue, video, &spec, index, lost + index);
        clip_expect(queue, video, &spec, index + 1, lost + index + 1);
    }
    pel_video_close(&video);
    assert_null(video);
    clip_free(&file);
}

static void frames_without_reordering(void **state) {
    check_clip(*state, (clip){SIZE, .frames = 20, .gop = 7}, 0, best_route(*state));
}

static void reordered_frames(void **state) {
    check_clip(*state, plain, 0, best_route(*state));
}

static void open_groups(void **state) {
    check_clip(*state, (clip){SIZE, .frames = 40, .gop = 9, .reorder = true, .open_gop = true}, 0,
               best_route(*state));
}

static void a_stream_cut_in_an_open_group(void **state) {
    const clip spec = {SIZE, .frames = 40, .gop = 9, .reorder = true, .open_gop = true, .skip = 3};
    check_clip(*state, spec, 9, best_route(*state));
}

static void field_pictures_pair_up(void **state) {
    check_clip(*state, (clip){SIZE, .frames = 30, .gop = 9, .reorder = true, .fields = true}, 0,
               best_route(*state));
}

static void cropping_on_all_sides(void **state) {
    check_clip(*state, (clip){SIZE, .left = 6, .top = 10, .frames = 8, .gop = 4}, 0,
               best_route(*state));
}

static void monochrome_has_neutral_chroma(void **state) {
    const clip spec = {SIZE, .frames = 3, .gop = 3, .chroma = CLIP_GRAY};
    pel_bytes file = {0};
    clip_write(&spec, &file);
    pel_video *video = clip_open(*state, file, NULL);
    for (int i = 0; i < spec.frames; i++)
        clip_expect(*state, video, &spec, i, i);
    pel_video_close(&video);
    clip_free(&file);
}

static void software_takes_what_the_card_cannot(void **state) {
    pel_device_info card = {0};
    if (on_real_gpu(*state))
        assert_ok(pel_device_get_info(pel_queue_device(*state), &card));
    const pel_route ten_bits = card.capability >= 100 ? PEL_ROUTE_GPU : PEL_ROUTE_CPU;
    check_clip(*state, (clip){SIZE, .frames = 8, .gop = 4, .ten_bits = true}, 0, ten_bits);
    check_clip(*state, (clip){SIZE, .frames = 8, .gop = 4, .chroma = CLIP_422}, 0, PEL_ROUTE_CPU);
    check_clip(*state, (clip){.width = 16, .height = 2, .frames = 8, .gop = 4}, 0, PEL_ROUTE_CPU);
}

static void size_and_format_change_in_mid_stream(void **state) {
    const clip parts[] = {
        {SIZE, .frames = 14, .gop = 6, .reorder = true, .headers_once = true},
        {.width = 128, .height = 80, .frames = 14, .gop = 6, .reorder = true, .headers_once = true},
        {SIZE, .frames = 14, .gop = 6, .reorder = true, .headers_once = true, .chroma = CLIP_422},
    };
    pel_bytes file = {0};
    for (size_t i = 0; i < PEL_COUNT(parts); i++)
        clip_write(&parts[i], &file);
    pel_video *video = clip_open(*state, file, NULL);
    assert_int_equal(frame_count(video), 42);
    const int visits[] = {21, 7, 15};
    for (size_t i = 0; i < PEL_COUNT(visits); i++) {
        const int index = visits[i];
        assert_ok(pel_video_select(video, index, index + 1, 1));
        assert_int_equal(clip_expect(*state, video, &parts[index / 14], index, index % 14).route,
                         best_route(*state));
    }
    assert_ok(pel_video_seek(video, 0));
    for (int i = 0; i < 42; i++)
        clip_expect(*state, video, &parts[i / 14], i, i % 14);
    clip_expect_end(video);
    pel_video_close(&video);
    clip_free(&file);
}

static void field_rate_only_for_interlaced_video(void **state) {
    const clip spec = {SIZE, .frames = 10, .gop = 6, .reorder = true, .fields = true};
    const pel_video_options options = {.field_rate = true};
    pel_bytes file = {0};
    clip_write(&spec, &file);
    pel_video *video = clip_open(*state, file, &options);
    assert_int_equal(frame_count(video), 20);
    assert_ok(pel_video_seek_time(video, 0.07));
    for (int i = 3; i < 20; i++) {
        pel_image planes[PEL_VIDEO_PLANES] = {{0}};
        pel_frame_info info;
        assert_ok(pel_video_read_planes(video, planes, &info));
        assert_true(info.index == i && fabs(info.time - i / 50.0) < 1e-9);
        clip_check_planes(*state, &spec, i / 2, i % 2, planes);
    }
    clip_expect_end(video);
    pel_video_close(&video);
    clip_free(&file);

    clip_write(&plain, &file);
    video = clip_open(*state, file, &options);
    assert_int_equal(frame_count(video), plain.frames);
    pel_video_close(&video);
    clip_free(&file);
}

static void selections_and_times(void **state) {
    const int selections[][3] = {{3, 30, 4}, {4, 1000, 13}, {39, -5, -7},
                                 {5, 5, 1},  {40, 41, 1},   {10, 12, 1}};
    pel_bytes file = {0};
    clip_write(&plain, &file);
    pel_video *video = clip_open(*state, file, NULL);
    for (size_t i = 0; i < PEL_COUNT(selections); i++) {
        const int end = PEL_CLAMP(selections[i][1], -1, plain.frames), step = selections[i][2];
        assert_ok(pel_video_select(video, selections[i][0], selections[i][1], step));
        for (int index = selections[i][0]; step > 0 ? index < end : index > end; index += step)
            clip_expect(*state, video, &plain, index, index);
        clip_expect_end(video);
    }
    for (int index = 0; index < plain.frames; index += 3) {
        assert_ok(pel_video_seek(video, index));
        clip_expect(*state, video, &plain, index, index);
    }
    const struct {
        double time;
        int index;
    } moments[] = {{-1, 0}, {29 / 25.0, 29}, {0.199, 4}, {1e9, 39}};
    for (size_t i = 0; i < PEL_COUNT(moments); i++) {
        assert_ok(pel_video_seek_time(video, moments[i].time));
        clip_expect(*state, video, &plain, moments[i].index, moments[i].index);
    }
    assert_fails(pel_video_seek(video, 41), PEL_ERROR_ARGUMENT, "0 to 39");
    assert_fails(pel_video_seek(video, -1), PEL_ERROR_ARGUMENT, "0 to 39");
    assert_fails(pel_video_select(video, 0, 9, 0), PEL_ERROR_ARGUMENT, "step");
    assert_fails(pel_video_seek_time(video, NAN), PEL_ERROR_ARGUMENT, "time");
    pel_video_close(&video);
    clip_free(&file);
}

static void check_engines(pel_queue *queue, clip spec, pel_video_options options) {
    const int selections[][3] = {{0, spec.frames, 1}, {31, 140, 7}};
    pel_bytes file = {0};
    clip_write(&spec, &file);
    pel_video *video = clip_open(queue, file, &options);
    clip_expect(queue, video, &spec, 0, 0);
    /* An engine takes no segment before its session has started, and this clip is over sooner. */
    if (on_real_gpu(queue))
        usleep(250000 * PEL_MAX(options.engines - 1, 0));
    for (size_t i = 0; i < PEL_COUNT(selections); i++) {
        const int *range = selections[i];
        assert_ok(pel_video_select(video, range[0], range[1], range[2]));
        for (int index = range[0]; index < range[1]; index += range[2])
            assert_int_equal(clip_expect(queue, video, &spec, index, index).route,
                             best_route(queue));
        clip_expect_end(video);
    }
    /* Closing must stop engines that wait for room. */
    assert_ok(pel_video_seek(video, 5));
    clip_expect(queue, video, &spec, 5, 5);
    pel_video_close(&video);
    clip_free(&file);
}

static void several_engines_keep_the_order(void **state) {
    clip spec = {.width = 64, .height = 32, .frames = 200, .gop = 12, .reorder = true};
    check_engines(*state, spec, (pel_video_options){.engines = 3});
    check_engines(*state, spec, (pel_video_options){.engines = PEL_VIDEO_ALL_ENGINES});
    spec.open_gop = true;
    check_engines(*state, spec, (pel_video_options){.engines = 2, .lookahead_memory = 1});
}

static void a_cut_picture_comes_with_a_warning(void **state) {
    const clip head = {SIZE, .frames = 5, .gop = 5}, tail = {SIZE, .frames = 2, .gop = 5};
    pel_bytes file = {0};
    clip_write(&head, &file);
    /* The last picture loses its second half. */
    file.size -= 1500;
    clip_write(&tail, &file);
    for (int strict = 0; strict < 2; strict++) {
        const pel_video_options options = {.software = true, .strict = strict};
        pel_queue *queue = create_queue(&(pel_queue_options){.threads = 1});
        pel_video *video = clip_open(queue, file, &options);
        assert_int_equal(frame_count(video), 7);
        for (int i = 0; i < 4; i++)
            assert_int_equal(clip_expect(queue, video, &head, i, i).route, PEL_ROUTE_CPU);
        pel_image image = {0};
        assert_fails(pel_video_read(video, &image, NULL), strict ? PEL_ERROR_DATA : PEL_WARNING,
                     "frame 4 is damaged");
        assert_int_equal(image.data == NULL, strict);
        pel_image_free(&image);
        clip_expect(queue, video, &tail, 5, 0);
        pel_video_close(&video);
        pel_queue_destroy(&queue);
    }
    (void)state;
    clip_free(&file);
}

static void random_damage_keeps_the_count(void **state) {
    uint64_t seed = 7;
    for (int round = 0; round < 4; round++) {
        pel_bytes file = {0};
        clip_write(&plain, &file);
        uint8_t *bytes = (uint8_t *)file.data;
        for (size_t i = 5000; i + 8 < file.size; i++)
            if (!bytes[i] && !bytes[i + 1] && bytes[i + 2] == 1 && random_next(&seed) % 8 == 0)
                bytes[i + random_between(&seed, 3, 7)] ^= 1 << random_between(&seed, 0, 7);
        pel_video *video = NULL;
        assert_true(pel_video_open_bytes(&video, *state, file, NULL) >= 0);
        for (int64_t i = 0, count = frame_count(video); i < count; i++) {
            pel_image image = {0};
            const pel_status status = pel_video_read(video, &image, NULL);
            if (status != PEL_OK && status != PEL_WARNING)
                fail_msg("round %d, frame %d: %s", round, (int)i, pel_last_error());
            pel_image_free(&image);
        }
        clip_expect_end(video);
        pel_video_close(&video);
        clip_free(&file);
    }
}

static void wrong_files_and_options(void **state) {
    pel_video *video = NULL;
    pel_bytes file = {0};
    clip_write(&plain, &file);
    assert_fails(pel_video_open(&video, *state, "absent.mp4", NULL), PEL_ERROR_FILE, "absent.mp4");
    assert_fails(pel_video_open(&video, *state, "/", NULL), PEL_ERROR_FILE, "regular file");
    assert_fails(pel_video_probe("/"), PEL_ERROR_FILE, "regular file");
    assert_fails(pel_video_open_bytes(&video, *state, (pel_bytes){"", 0}, NULL), PEL_ERROR_DATA,
                 "empty");
    assert_fails(pel_video_open_bytes(&video, *state, (pel_bytes){"just some text", 14}, NULL),
                 PEL_ERROR_DATA, "not a video");
    const struct {
        pel_video_options options;
        pel_status status;
        const char *words;
    } refusals[] = {{{.layout = PEL_LAYOUT_LAB}, PEL_ERROR_ARGUMENT, "layout is lab"},
                    {{.engines = 17}, PEL_ERROR_ARGUMENT, "engines is 17"},
                    {{.reserved = {1}}, PEL_ERROR_ARGUMENT, "reserved"},
                    {{.max_pixels = 72 * 56 - 1}, PEL_ERROR_LIMIT, "max_pixels"}};
    for (size_t i = 0; i < PEL_COUNT(refusals); i++) {
        assert_fails(pel_video_open_bytes(&video, *state, file, &refusals[i].options),
                     refusals[i].status, refusals[i].words);
        assert_null(video);
    }
    assert_fails(pel_video_seek(NULL, 0), PEL_ERROR_ARGUMENT, "video is NULL");
    pel_video_close(&video);
    clip_free(&file);
}

/* FFmpeg's own way to the primary context would set its flags. */
static void the_context_is_left_alone(void **state) {
    if (!on_real_gpu(*state))
        skip();
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    assert_non_null(driver);
    int (*get_state)(int, unsigned *, int *) = dlsym(driver, "cuDevicePrimaryCtxGetState");
    int (*get_current)(void **) = dlsym(driver, "cuCtxGetCurrent");
    void *before, *after;
    unsigned flags;
    int active;
    pel_bytes file = {0};
    clip_write(&plain, &file);
    assert_int_equal(get_current(&before), 0);
    pel_video *video = clip_open(*state, file, NULL);
    assert_int_equal(clip_expect(*state, video, &plain, 0, 0).route, PEL_ROUTE_GPU);
    assert_int_equal(get_state(pel_queue_device(*state), &flags, &active) | get_current(&after), 0);
    const unsigned scheduling = 7;
    assert_true(active && (flags & scheduling) == 0 && after == before);
    pel_video_close(&video);
    clip_free(&file);
    dlclose(driver);
}

static void a_forked_child_gets_an_error(void **state) {
    pel_bytes file = {0};
    clip_write(&plain, &file);
    pel_video *video = clip_open(*state, file, NULL);
    clip_expect(*state, video, &plain, 0, 0);
    const pid_t child = fork();
    if (child == 0) {
        const pel_status status = pel_video_read(video, &(pel_image){0}, NULL);
        pel_video_close(&video);
        _exit(status == PEL_ERROR_DEVICE ? 0 : 1);
    }
    int outcome = -1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
    clip_expect(*state, video, &plain, 1, 1);
    pel_video_close(&video);
    clip_free(&file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_without_reordering),
        cmocka_unit_test(reordered_frames),
        cmocka_unit_test(open_groups),
        cmocka_unit_test(a_stream_cut_in_an_open_group),
        cmocka_unit_test(field_pictures_pair_up),
        cmocka_unit_test(cropping_on_all_sides),
        cmocka_unit_test(monochrome_has_neutral_chroma),
        cmocka_unit_test(software_takes_what_the_card_cannot),
        cmocka_unit_test(size_and_format_change_in_mid_stream),
        cmocka_unit_test(field_rate_only_for_interlaced_video),
        cmocka_unit_test(selections_and_times),
        cmocka_unit_test(several_engines_keep_the_order),
        cmocka_unit_test(a_cut_picture_comes_with_a_warning),
        cmocka_unit_test(random_damage_keeps_the_count),
        cmocka_unit_test(wrong_files_and_options),
        cmocka_unit_test(the_context_is_left_alone),
        cmocka_unit_test(a_forked_child_gets_an_error),
    };
    return RUN_SUITE(tests, argc, argv);
}
