/* The JPEG encoder, against the files that libjpeg-turbo writes. */
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

enum { MAX_BATCH = 1100 };

typedef enum scene { NOISE, SATURATED, SMOOTH, FLAT, CHECKERED, SKEWED, SCENES } scene;

static const pel_layout layouts[] = {PEL_LAYOUT_RGB, PEL_LAYOUT_BGR, PEL_LAYOUT_GRAY,
                                     PEL_LAYOUT_RGBA, PEL_LAYOUT_BGRA};

/* Each block has one frequency, and each frequency is about half as common as the one before. */
static uint8_t skewed_sample(int x, int y) {
    uint64_t seed = (uint64_t)(y / 8) << 16 | (uint64_t)(x / 8);
    const int rarity = __builtin_ctz(random_next(&seed) | 1U << 30);
    const double across = cos((2 * (x % 8) + 1) * (1 + rarity % 7) * M_PI / 16);
    const int down = rarity / 7;
    return (uint8_t)(128 + 60 * across * cos((2 * (y % 8) + 1) * down * M_PI / 16));
}

static uint8_t sample(scene kind, uint64_t *seed, int x, int y, int channel) {
    switch (kind) {
    case NOISE:
        return (uint8_t)random_next(seed);
    case SATURATED:
        return random_next(seed) & 64 ? 255 : 0;
    case SMOOTH:
        return (uint8_t)(x * (channel + 1) + 2 * y + random_between(seed, 0, x / 16 % 8));
    case FLAT:
        return 128;
    case CHECKERED: /* the largest DC differences, and lone last coefficients */
        return (uint8_t)(y / 16 % 2 ? 100 + (x + y) % 2 * 6 : (x / 8 + y / 8 + channel) % 2 * 255);
    default:
        return skewed_sample(x, y);
    }
}

/* At an odd address and pitch, where the queue computes. */
static guarded_image paint(pel_queue *queue, uint64_t *seed, scene kind, int width, int height,
                           pel_layout layout) {
    const int channels = pel_layout_channels(layout);
    pel_image host = {0};
    assert_ok(pel_image_alloc(queue, &host, width, height, PEL_TYPE_U8, layout, PEL_MEMORY_HOST));
    uint8_t *next = host.data;
    for (int y = 0; y < height; y++)
        for (int i = 0; i < width * channels; i++)
            *next++ = sample(kind, seed, i / channels, y, i % channels);
    guarded_image painted = guarded_create(queue, seed, width, height, PEL_TYPE_U8, layout);
    assert_ok(pel_copy(queue, &host, &painted.image));
    pel_image_free(&host);
    return painted;
}

static void configure_reference(j_compress_ptr reference, const pel_image *image,
                                const pel_encode_options *options) {
    static const J_COLOR_SPACE spaces[] = {[PEL_LAYOUT_GRAY] = JCS_GRAYSCALE,
                                           [PEL_LAYOUT_RGB] = JCS_EXT_RGB,
                                           [PEL_LAYOUT_BGR] = JCS_EXT_BGR,
                                           [PEL_LAYOUT_RGBA] = JCS_EXT_RGBA,
                                           [PEL_LAYOUT_BGRA] = JCS_EXT_BGRA};
    reference->image_width = (JDIMENSION)image->width;
    reference->image_height = (JDIMENSION)image->height;
    reference->input_components = pel_layout_channels(image->layout);
    reference->in_color_space = spaces[image->layout];
    jpeg_set_defaults(reference);
    jpeg_set_quality(reference, options->quality ? options->quality : 95, TRUE);
    if (options->subsampling == PEL_SUBSAMPLING_444)
        reference->comp_info[0].h_samp_factor = 1;
    if (options->subsampling == PEL_SUBSAMPLING_444 || options->subsampling == PEL_SUBSAMPLING_422)
        reference->comp_info[0].v_samp_factor = 1;
    if (image->layout == PEL_LAYOUT_GRAY)
        reference->comp_info[0].h_samp_factor = reference->comp_info[0].v_samp_factor = 1;
    reference->restart_interval = (unsigned)options->restart_interval;
    reference->optimize_coding = options->optimize;
}

static void check_file(pel_queue *queue, const pel_image *image, const pel_buffer *file,
                       const pel_encode_options *options) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct reference = {.err = jpeg_std_error(&errors)};
    unsigned char *expected = NULL;
    unsigned long size = 0;
    pel_image host = to_host(queue, image);
    jpeg_create_compress(&reference);
    jpeg_mem_dest(&reference, &expected, &size);
    configure_reference(&reference, &host, options);
    jpeg_start_compress(&reference, TRUE);
    if (options->icc_profile.size)
        jpeg_write_icc_profile(&reference, options->icc_profile.data,
                               (unsigned)options->icc_profile.size);
    for (int y = 0; y < host.height; y++)
        jpeg_write_scanlines(&reference, &(JSAMPROW){(uint8_t *)host.data + y * host.pitch}, 1);
    jpeg_finish_compress(&reference);
    jpeg_destroy_compress(&reference);
    pel_image_free(&host);

    size_t same = 0;
    while (same < size && same < file->size && expected[same] == file->data[same])
        same++;
    free(expected);
    if (same != size || size != file->size)
        fail_msg("%dx%d %s, quality %d, subsampling %d, interval %d, optimize %d: %zu bytes for "
                 "%lu, the first %zu alike",
                 image->width, image->height, pel_layout_name(image->layout), options->quality,
                 options->subsampling, options->restart_interval, options->optimize, file->size,
                 size, same);
}

typedef struct batch {
    size_t count;
    guarded_image storage[MAX_BATCH];
    pel_image images[MAX_BATCH];
    pel_buffer files[MAX_BATCH];
    pel_result results[MAX_BATCH];
} batch;

static batch *create_batch(void) {
    batch *work = calloc(1, sizeof *work);
    assert_non_null(work);
    return work;
}

static void add(batch *work, guarded_image painted) {
    work->storage[work->count] = painted;
    work->images[work->count++] = painted.image;
}

static void check_batch(pel_queue *queue, batch *work, pel_encode_options options) {
    assert_ok(
        pel_jpeg_encode(queue, work->images, work->count, work->files, work->results, &options));
    for (size_t i = 0; i < work->count; i++) {
        assert_int_equal(work->results[i].route, on_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU);
        check_file(queue, &work->images[i], &work->files[i], &options);
    }
}

static void destroy_batch(pel_queue *queue, batch *work) {
    for (size_t i = 0; i < work->count; i++) {
        guarded_check_and_free(queue, &work->storage[i]);
        pel_buffer_free(&work->files[i]);
    }
    free(work);
}

static void check_every_subsampling(pel_queue *queue, batch *work, pel_encode_options options) {
    for (int i = PEL_SUBSAMPLING_444; i <= PEL_SUBSAMPLING_420; i++) {
        options.subsampling = (pel_subsampling)i;
        check_batch(queue, work, options);
    }
}

/* Covers every way in which a picture can end inside an MCU. */
static void edges_match_at_every_small_size(void **state) {
    uint64_t seed = 1;
    batch *work = create_batch();
    const int largest = on_real_gpu(*state) ? 33 : 18;
    for (int i = 0; i < largest * largest; i++)
        add(work, paint(*state, &seed, NOISE, 1 + i % largest, 1 + i / largest, layouts[i % 5]));
    check_every_subsampling(*state, work, (pel_encode_options){0});
    destroy_batch(*state, work);
}

static void every_quality_matches(void **state) {
    uint64_t seed = 2;
    batch *work = create_batch();
    add(work, paint(*state, &seed, SATURATED, 70, 60, PEL_LAYOUT_RGB));
    add(work, paint(*state, &seed, CHECKERED, 64, 32, PEL_LAYOUT_BGR));
    for (int quality = 1; quality <= 100; quality++)
        check_batch(*state, work,
                    (pel_encode_options){.quality = quality,
                                         .subsampling = (pel_subsampling)(quality % 4),
                                         .optimize = quality % 3 == 0});
    destroy_batch(*state, work);
}

static void extreme_pictures_match(void **state) {
    uint64_t seed = 3;
    batch *work = create_batch();
    for (int kind = 0; kind < SCENES; kind++) {
        add(work, paint(*state, &seed, (scene)kind, 171, 90, PEL_LAYOUT_RGB));
        add(work, paint(*state, &seed, (scene)kind, 256, 32, PEL_LAYOUT_GRAY));
    }
    for (int i = 0; i < 6; i++)
        check_every_subsampling(
            *state, work,
            (pel_encode_options){.quality = i < 2 ? 1 : i / 2 * 50, .optimize = i % 2});
    destroy_batch(*state, work);
}

/* Intervals end before, at and after the ends of the GPU's tiles of 31 MCUs. */
static void restart_intervals_match(void **state) {
    static const int intervals[] = {1, 2, 7, 30, 31, 32, 62, 63, 96, 65535};
    uint64_t seed = 4;
    batch *work = create_batch();
    add(work, paint(*state, &seed, SMOOTH, 183, 121, PEL_LAYOUT_BGRA));
    add(work, paint(*state, &seed, SATURATED, 100, 80, PEL_LAYOUT_RGB));
    add(work, paint(*state, &seed, FLAT, 256, 64, PEL_LAYOUT_GRAY));
    for (size_t i = 0; i < 2 * sizeof intervals / sizeof *intervals; i++)
        check_every_subsampling(
            *state, work,
            (pel_encode_options){.restart_interval = intervals[i / 2], .optimize = i % 2});
    destroy_batch(*state, work);
}

static void fitted_codes_are_limited_to_16_bits(void **state) {
    uint64_t seed = 5;
    batch *work = create_batch();
    add(work, paint(*state, &seed, SKEWED, 2048, 2048, PEL_LAYOUT_GRAY));
    check_batch(*state, work, (pel_encode_options){.quality = 90, .optimize = true});
    const pel_buffer *file = &work->files[0];
    const uint8_t *segment = file->data + 2;
    while (segment[1] != 0xc4 || segment[4] != 0x10)
        segment += 2 + (segment[2] << 8 | segment[3]);
    assert_in_range(segment[4 + 16], 3, 255);
    destroy_batch(*state, work);
}

static void the_longest_sides_match(void **state) {
    uint64_t seed = 6;
    batch *work = create_batch();
    add(work, paint(*state, &seed, SMOOTH, 65500, 2, PEL_LAYOUT_RGB));
    add(work, paint(*state, &seed, SMOOTH, 3, 65500, PEL_LAYOUT_GRAY));
    check_batch(*state, work, (pel_encode_options){.restart_interval = 1});
    destroy_batch(*state, work);
}

static void random_batches_match(void **state) {
    uint64_t seed = 7;
    const int largest = on_real_gpu(*state) ? 900 : 150;
    for (int round = 0; round < 16; round++) {
        batch *work = create_batch();
        for (int i = 0; i < 8; i++) {
            const int width = random_between(&seed, 1, largest);
            const int height = random_between(&seed, 1, largest);
            add(work, paint(*state, &seed, (scene)(i % SKEWED), width, height,
                            layouts[random_between(&seed, 0, 4)]));
        }
        pel_encode_options options = {.subsampling = (pel_subsampling)(round % 4),
                                      .optimize = round / 4 % 2};
        options.quality = random_between(&seed, 1, 100);
        options.restart_interval = round < 8 ? 0 : random_between(&seed, 1, 80);
        check_batch(*state, work, options);
        destroy_batch(*state, work);
    }
}

static void more_images_than_a_part_holds_match(void **state) {
    uint64_t seed = 8;
    batch *work = create_batch();
    while (work->count < MAX_BATCH)
        add(work, paint(*state, &seed, NOISE, 5, 3, PEL_LAYOUT_GRAY));
    check_batch(*state, work, (pel_encode_options){0});
    destroy_batch(*state, work);
}

static void a_profile_for_other_colors_is_left_out(void **state) {
    uint8_t profile[132] = {[3] = sizeof profile};
    memcpy(profile + 12, "mntrRGB XYZ ", sizeof "mntrRGB XYZ ");
    memcpy(profile + 36, "acsp", sizeof "acsp");
    uint64_t seed = 9;
    batch *work = create_batch();
    add(work, paint(*state, &seed, SMOOTH, 20, 20, PEL_LAYOUT_BGR));
    add(work, paint(*state, &seed, SMOOTH, 20, 20, PEL_LAYOUT_GRAY));
    const pel_encode_options options = {.icc_profile = {profile, sizeof profile}};
    assert_int_equal(pel_jpeg_encode(*state, work->images, 2, work->files, work->results, &options),
                     PEL_WARNING);
    for (size_t i = 0; i < 2; i++) {
        pel_jpeg_info info;
        assert_ok(pel_jpeg_get_info((pel_bytes){work->files[i].data, work->files[i].size}, &info));
        assert_int_equal(info.icc_profile_size, i ? 0 : sizeof profile);
        assert_int_equal(work->results[i].status, i ? PEL_WARNING : PEL_OK);
    }
    destroy_batch(*state, work);
}

static void profiles_are_embedded_in_pieces(void **state) {
    static const size_t sizes[] = {1, 3144, 65519, 65520, 200000};
    uint64_t seed = 9;
    pel_image noise = random_image(*state, &seed, 200000, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image profile = to_host(*state, &noise);
    batch *work = create_batch();
    add(work, paint(*state, &seed, SMOOTH, 20, 20, PEL_LAYOUT_RGB));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        check_batch(*state, work, (pel_encode_options){.icc_profile = {profile.data, sizes[i]}});
    destroy_batch(*state, work);
    pel_image_free(&profile);
    pel_image_free(&noise);
}

static void memory_is_bounded_and_then_steady(void **state) {
    (void)state;
    const size_t limit = 2 << 20;
    const pel_encode_options worst = {.quality = 100, .subsampling = PEL_SUBSAMPLING_444};
    uint64_t seed = 10;
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = limit});
    batch *work = create_batch();
    for (int i = 0; i < 40; i++) {
        const int side = i % 16 == 5 ? 192 : 80; /* the larger ones have to run alone */
        add(work, paint(*state, &seed, SATURATED, side, side, PEL_LAYOUT_RGB));
    }
    assert_ok(pel_queue_wait(*state));
    assert_ok(pel_jpeg_encode(queue, work->images, work->count, work->files, NULL, &worst));
    const pel_memory_usage first = usage_of(queue);
    assert_in_range(first.peak_device_bytes, on_gpu(queue), limit);
    const uint8_t *first_bytes = work->files[5].data;
    assert_ok(pel_jpeg_encode(queue, work->images, work->count, work->files, NULL, &worst));
    assert_int_equal(usage_of(queue).allocations, first.allocations);
    assert_ptr_equal(work->files[5].data, first_bytes);
    for (size_t i = 0; i < work->count; i++)
        check_file(*state, &work->images[i], &work->files[i], &worst);
    destroy_batch(*state, work);
    pel_queue_destroy(&queue);
}

static void a_bad_image_costs_no_other(void **state) {
    static const char *const causes[] = {"images[1] has type f32", "images[2] has layout lab",
                                         "images[3] is 65501x1", "images[4]"};
    uint64_t seed = 11;
    pel_image images[] = {random_image(*state, &seed, 9, 9, PEL_TYPE_U8, PEL_LAYOUT_RGB),
                          random_image(*state, &seed, 9, 9, PEL_TYPE_F32, PEL_LAYOUT_RGB),
                          random_image(*state, &seed, 9, 9, PEL_TYPE_U8, PEL_LAYOUT_LAB),
                          random_image(*state, &seed, 65501, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
                          {0},
                          random_image(*state, &seed, 9, 9, PEL_TYPE_U8, PEL_LAYOUT_GRAY)};
    pel_buffer files[6] = {0};
    pel_result results[6];
    assert_ok(pel_jpeg_encode(*state, images, 1, &files[1], NULL, NULL));
    assert_fails(pel_jpeg_encode(*state, images, 6, files, results, NULL), PEL_ERROR_ARGUMENT,
                 causes[0]);
    for (int i = 0; i < 6; i++) {
        if (i % 5 == 0) {
            assert_int_equal(results[i].status, PEL_OK);
            check_file(*state, &images[i], &files[i], &(pel_encode_options){0});
        } else {
            assert_non_null(strstr(results[i].message, causes[i - 1]));
            assert_int_equal(files[i].size, 0);
        }
        pel_buffer_free(&files[i]);
        pel_image_free(&images[i]);
    }
}

static void wrong_options_are_named(void **state) {
    static const struct {
        pel_encode_options options;
        const char *words;
    } cases[] = {
        {{.quality = 101}, "quality is 101"},
        {{.quality = -1}, "quality is -1"},
        {{.subsampling = (pel_subsampling)420}, "subsampling is 420"},
        {{.restart_interval = 65536}, "restart_interval is 65536"},
        {{.format = PEL_FORMAT_PNG}, "writes JPEG"},
        {{.icc_profile = {NULL, 4}}, "no data"},
        {{.icc_profile = {"", 17 << 20}}, "at most 16707345"},
        {{.reserved = {1}}, "reserved"},
    };
    const pel_image image = {0};
    pel_buffer file = {0};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pel_result result = {0};
        assert_fails(pel_jpeg_encode(*state, &image, 1, &file, &result, &cases[i].options),
                     PEL_ERROR_ARGUMENT, cases[i].words);
        assert_int_equal(result.status, PEL_ERROR_ARGUMENT);
    }
    assert_fails(pel_jpeg_encode(*state, &image, 1, NULL, NULL, NULL), PEL_ERROR_ARGUMENT,
                 "files is NULL");
    assert_ok(pel_jpeg_encode(*state, NULL, 0, NULL, NULL, NULL));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_match_at_every_small_size),
        cmocka_unit_test(every_quality_matches),
        cmocka_unit_test(extreme_pictures_match),
        cmocka_unit_test(restart_intervals_match),
        cmocka_unit_test(fitted_codes_are_limited_to_16_bits),
        cmocka_unit_test(the_longest_sides_match),
        cmocka_unit_test(random_batches_match),
        cmocka_unit_test(more_images_than_a_part_holds_match),
        cmocka_unit_test(a_profile_for_other_colors_is_left_out),
        cmocka_unit_test(profiles_are_embedded_in_pieces),
        cmocka_unit_test(memory_is_bounded_and_then_steady),
        cmocka_unit_test(a_bad_image_costs_no_other),
        cmocka_unit_test(wrong_options_are_named),
    };
    return RUN_SUITE(tests, argc, argv);
}
