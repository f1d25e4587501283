/* The files that ISOPEL_CORPUS/video/EXPECTED.tsv lists: their frame counts and colours, NVDEC
 * against the software decoder, and seeking against reading in order. */
#include "clip.h"

#include "core/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 4096, SEEKS = 3 };

/* Of the next frame's planes. */
static uint64_t read_digest(pel_queue *queue, pel_video *video, pel_frame_info *info) {
    pel_image planes[PEL_VIDEO_PLANES] = {{0}};
    assert_ok(pel_video_read_planes(video, planes, info));
    uint64_t digest = 0;
    for (int i = 0; i < PEL_VIDEO_PLANES && planes[i].data; i++) {
        pel_image host = to_host(queue, &planes[i]);
        for (size_t j = 0; j < host.pitch * host.height; j++)
            digest = digest * 31 + ((const uint8_t *)host.data)[j];
        pel_image_free(&host);
        pel_image_free(&planes[i]);
    }
    return digest;
}

/* The first frame's RGB, against its own planes. */
static void check_first_colours(pel_video *video) {
    const pel_image host = {.memory = PEL_MEMORY_HOST};
    pel_image rgb = host, planes[PEL_VIDEO_PLANES] = {host, host, host};
    pel_frame_info info;
    assert_ok(pel_video_read(video, &rgb, NULL));
    assert_ok(pel_video_seek(video, 0));
    assert_ok(pel_video_read_planes(video, planes, &info));
    const int x_shift = planes[1].width < rgb.width, y_shift = planes[1].height < rgb.height;
    for (int y = 0; y < rgb.height; y++) {
        const int row = info.interlaced && y_shift ? y / 4 * 2 + y % 2 : y >> y_shift;
        for (int x = 0; x < rgb.width; x++)
            check_colour(&rgb, x, y, &info,
                         (int[]){plane_sample(&planes[0], x, y),
                                 plane_sample(&planes[1], x >> x_shift, row),
                                 plane_sample(&planes[2], x >> x_shift, row)});
    }
    pel_image_free(&rgb);
    for (int i = 0; i < PEL_VIDEO_PLANES; i++)
        pel_image_free(&planes[i]);
    assert_ok(pel_video_seek(video, 0));
}

static pel_video *open_file(pel_queue *queue, const char *path, pel_video_options options) {
    pel_video *video = NULL;
    const pel_status status = pel_video_open(&video, queue, path, &options);
    if (status == PEL_ERROR_UNSUPPORTED && strstr(pel_last_error(), "decoder for av1"))
        return NULL;
    assert_ok(status);
    return video;
}

/* How many frames differ from the software decoder's. */
static int compare_with_software(pel_queue *queue, const char *path, const pel_video_info *info,
                                 const uint64_t *digests) {
    if (info->first.route != PEL_ROUTE_GPU)
        return 0;
    pel_video *video = open_file(queue, path, (pel_video_options){.software = true});
    int different = 0;
    for (int i = 0; video && i < info->frames; i++)
        different += read_digest(queue, video, NULL) != digests[i];
    pel_video_close(&video);
    return different;
}

static bool check_file(pel_queue *queue, const char *path, long frames, int *files_on_nvdec) {
    pel_video *video = open_file(queue, path, (pel_video_options){.code_values = true});
    if (!video) {
        print_message("%s: no decoder\n", path);
        return true;
    }
    pel_video_info info;
    pel_frame_info frame;
    uint64_t digests[MAX_FRAMES] = {0}, seed = 5;
    assert_ok(pel_video_get_info(video, &info));
    assert_in_range(info.frames, 1, MAX_FRAMES);
    check_first_colours(video);
    int on_nvdec = 0, wrong_seeks = 0;
    for (int i = 0; i < info.frames; i++) {
        digests[i] = read_digest(queue, video, &frame);
        on_nvdec += frame.route == PEL_ROUTE_GPU;
    }
    clip_expect_end(video);
    for (int i = 0; i < SEEKS; i++) {
        const int index = random_between(&seed, 0, (int32_t)info.frames - 1);
        assert_ok(pel_video_seek(video, index));
        wrong_seeks += read_digest(queue, video, NULL) != digests[index];
    }
    pel_video_close(&video);

    const int different = compare_with_software(queue, path, &info, digests);
    *files_on_nvdec += on_nvdec == frames;
    print_message("%s: %d of %ld frames, %d on NVDEC, %d unlike software's, %d wrong seeks\n", path,
                  (int)info.frames, frames, on_nvdec, different, wrong_seeks);
    return info.frames == frames && !different && !wrong_seeks;
}

static void corpus(void **state) {
    const char *folder = getenv("ISOPEL_CORPUS");
    if (!folder)
        skip();
    char path[4096], line[1024];
    snprintf(path, sizeof path, "%s/video/EXPECTED.tsv", folder);
    FILE *table = fopen(path, "r");
    assert_non_null(table);
    assert_non_null(fgets(line, sizeof line, table));
    int files = 0, failures = 0, files_on_nvdec = 0;
    for (; fgets(line, sizeof line, table); files++) {
        const int length = (int)strcspn(line, "\t");
        snprintf(path, sizeof path, "%s/video/%.*s", folder, length, line);
        failures += !check_file(*state, path, strtol(line + length, NULL, 10), &files_on_nvdec);
    }
    fclose(table);
    assert_true(files > 0 && (!on_real_gpu(*state) || 2 * files_on_nvdec > files));
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(corpus)};
    return RUN_SUITE(tests, argc, argv);
}
