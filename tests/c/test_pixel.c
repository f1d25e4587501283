/* The colour and pixel operations: their options, and that where an image lies never matters. The
 * Python suite compares their values with OpenCV's. */
#include "support/suite.h"

#include "core/common.h"

#include <math.h>

#define assert_refused(call, words) assert_fails(call, PEL_ERROR_ARGUMENT, words)

static const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_BGR,
                                     PEL_LAYOUT_RGBA};

static pel_status convert_color(pel_queue *queue, const pel_image *in, pel_image *out,
                                uint64_t seed) {
    const bool any = in->type == PEL_TYPE_U8 || in->type == PEL_TYPE_F32;
    const pel_layout layout =
        random_between(&seed, PEL_LAYOUT_GRAY, any ? PEL_LAYOUT_LAB : PEL_LAYOUT_BGRA);
    pel_image source = *in;
    if (any && in->layout == PEL_LAYOUT_BGR)
        source.layout = random_between(&seed, PEL_LAYOUT_YCBCR, PEL_LAYOUT_LAB);
    return pel_convert_color(queue, &source, out,
                             &(pel_color_options){.layout = layout, .linear = seed & 256});
}

static pel_status pad(pel_queue *queue, const pel_image *in, pel_image *out, uint64_t seed) {
    pel_pad_options options = {.border = {.isolated = true, .value = {1, 2, 3, 4}}};
    options.border.mode = random_between(&seed, PEL_BORDER_REFLECT101, PEL_BORDER_CONSTANT);
    options.size.left = random_between(&seed, 0, 40);
    options.size.top = random_between(&seed, 0, 3);
    options.size.right = random_between(&seed, 0, 200);
    options.size.bottom = random_between(&seed, 0, 3);
    return pel_pad(queue, in, out, &options);
}

static pel_status orient(pel_queue *queue, const pel_image *in, pel_image *out, uint64_t seed) {
    return pel_orient(queue, in, out, random_between(&seed, 1, 8));
}

static pel_status compute(pel_queue *queue, const pel_image *in, pel_image *out, uint64_t seed) {
    switch (random_between(&seed, 0, 4)) {
    case 0:
        return pel_compare(queue, in, in, out, PEL_COMPARE_LE);
    case 1:
        return pel_compare_value(queue, in, out, PEL_COMPARE_GT, 0.5);
    case 2:
        return pel_absdiff(queue, in, in, out);
    case 3:
        return pel_threshold(queue, in, out, &(pel_threshold_options){.threshold = 0.5});
    default:
        return pel_convert_type(
            queue, in, out,
            &(pel_type_options){.type = random_between(&seed, PEL_TYPE_U8, PEL_TYPE_F16),
                                .scale = 0.7});
    }
}

static pel_status split_and_merge(pel_queue *queue, const pel_image *in, pel_image *out,
                                  uint64_t seed) {
    (void)seed;
    const size_t count = (size_t)pel_layout_channels(in->layout);
    pel_image planes[4] = {{0}};
    assert_ok(pel_split(queue, in, planes, count));
    const pel_status status = pel_merge(queue, planes, count, out, in->layout);
    for (size_t i = 0; i < count; i++)
        pel_image_free(&planes[i]);
    return status;
}

static pel_status convert_yuv(pel_queue *queue, const pel_image *in, pel_image *out,
                              uint64_t seed) {
    pel_image planes[3] = {*in};
    planes->layout = PEL_LAYOUT_GRAY;
    planes->type = in->type == PEL_TYPE_U8 ? PEL_TYPE_U8 : PEL_TYPE_U16;
    const int count = random_between(&seed, 1, 3);
    const int across = 1 << random_between(&seed, 0, 2), down = 1 << random_between(&seed, 0, 2);
    for (int i = 1; i < count; i++)
        planes[i] = random_image(queue, &seed, PEL_CEIL_DIV(in->width, across),
                                 PEL_CEIL_DIV(in->height, down), planes->type,
                                 count == 2 ? PEL_LAYOUT_UV : PEL_LAYOUT_GRAY);
    const pel_yuv_options options = {
        .layout = random_between(&seed, PEL_LAYOUT_RGB, PEL_LAYOUT_BGRA),
        .matrix = random_between(&seed, PEL_YUV_BT601, PEL_YUV_BT2020)};
    const pel_status status = pel_convert_yuv(queue, planes, (size_t)count, out, &options);
    for (int i = 1; i < count; i++)
        pel_image_free(&planes[i]);
    return status;
}

static void assert_same_statistics(const pel_statistics *a, const pel_statistics *b) {
    assert_int_equal(a->nonzero, b->nonzero);
    assert_memory_equal(&a->bounds, &b->bounds, sizeof a->bounds);
    for (size_t c = 0; c < PEL_COUNT(a->channels); c++) {
        assert_true(a->channels[c].minimum == b->channels[c].minimum);
        assert_true(a->channels[c].maximum == b->channels[c].maximum);
        assert_true(fabs(a->channels[c].mean - b->channels[c].mean) < 1e-9);
    }
}

/* A packed image on the CPU against a view at any pitch and address on the suite's back end. */
static void placement_does_not_matter(void **state) {
    static pel_status (*const operations[])(pel_queue *, const pel_image *, pel_image *,
                                            uint64_t) = {
        convert_color, pad, orient, compute, split_and_merge, convert_yuv};
    pel_queue *queue = *state, *cpu = create_reference_queue(0);
    uint64_t seed = 7;
    for (int round = 0; round < 160; round++) {
        const int32_t width = random_between(&seed, 1, round % 3 ? 70 : 1100),
                      height = random_between(&seed, 1, 5);
        const pel_type type = PEL_TYPE_U8 + round % 5;
        const pel_layout layout = layouts[round % 4];
        pel_image packed = random_image(cpu, &seed, width, height, type, layout);
        guarded_image source = guarded_create(queue, &seed, width, height, type, layout);
        assert_ok(pel_copy(queue, &packed, &source.image));
        for (size_t i = 0; i < PEL_COUNT(operations); i++) {
            pel_image expected = {0};
            const uint64_t choices = random_next(&seed);
            assert_ok(operations[i](cpu, &packed, &expected, choices));
            guarded_image result = guarded_create(queue, &seed, expected.width, expected.height,
                                                  expected.type, expected.layout);
            assert_ok(operations[i](queue, &source.image, &result.image, choices));
            assert_same_pixels(queue, &result.image, &expected);
            guarded_check_and_free(queue, &result);
            pel_image_free(&expected);
        }
        pel_statistics expected, found;
        assert_ok(pel_get_statistics(cpu, &packed, &expected));
        assert_ok(pel_get_statistics(queue, &source.image, &found));
        assert_same_statistics(&found, &expected);
        guarded_check_and_free(queue, &source);
        pel_image_free(&packed);
    }
    pel_queue_destroy(&cpu);
}

static pel_image blank(pel_queue *queue, int32_t side, pel_type type, pel_layout layout) {
    pel_image image = {0};
    assert_ok(pel_image_alloc(queue, &image, side, side, type, layout, PEL_MEMORY_DEFAULT));
    return image;
}

static void a_filled_destination_chooses_type_and_layout(void **state) {
    pel_queue *queue = *state;
    pel_image black = blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image lab = blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_LAB),
              wide = blank(queue, 4, PEL_TYPE_S16, PEL_LAYOUT_LAB);
    pel_statistics found;
    assert_ok(pel_convert_color(queue, &black, &lab, NULL));
    assert_ok(pel_convert_type(queue, &lab, &wide, &(pel_type_options){.offset = -130}));
    assert_ok(pel_get_statistics(queue, &wide, &found));
    assert_true(found.channels[0].mean == -130 && found.channels[1].mean == -2);
    pel_image_free(&black);
    pel_image_free(&lab);
    pel_image_free(&wide);
}

static void wrong_color_arguments(void **state) {
    pel_queue *queue = *state;
    pel_image rgb = blank(queue, 4, PEL_TYPE_U16, PEL_LAYOUT_RGB), out = {0};
    assert_refused(
        pel_convert_color(queue, &rgb, &out, &(pel_color_options){.layout = PEL_LAYOUT_LAB}),
        "source has type u16");
    assert_refused(
        pel_convert_color(queue, &rgb, &out, &(pel_color_options){.layout = PEL_LAYOUT_CMYK}),
        "rgb to cmyk");
    assert_refused(pel_convert_color(queue, &rgb, &out, &(pel_color_options){.layout = 99}),
                   "options.layout is 99");
    assert_refused(pel_convert_color(queue, &rgb, &out, &(pel_color_options){.reserved = {1}}),
                   "options.reserved");
    assert_null(out.data);
    pel_image_free(&rgb);
}

static void wrong_yuv_arguments(void **state) {
    pel_queue *queue = *state;
    pel_image planes[] = {blank(queue, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
                          blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
                          blank(queue, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY)};
    pel_image out = {0};
    assert_refused(pel_convert_yuv(queue, planes, 4, &out, NULL), "count, 4,");
    assert_refused(pel_convert_yuv(queue, planes, 2, &out, NULL), "planes[1] has layout gray");
    assert_refused(pel_convert_yuv(queue, planes, 3, &out, NULL), "sizes differ: planes[1]");
    planes[1].width = 3;
    assert_refused(pel_convert_yuv(queue, planes, 3, &out, NULL), "planes[1] has size 3x4");
    planes[1].width = 2;
    planes[1].type = PEL_TYPE_U16;
    assert_refused(pel_convert_yuv(queue, planes, 3, &out, NULL), "planes[1] has type u16");
    const struct {
        pel_yuv_options options;
        const char *words;
    } cases[] = {
        {{.layout = PEL_LAYOUT_LAB}, "options.layout is lab"},
        {{.matrix = 3}, "options.matrix is 3"},
        {{.range = 2}, "options.range is 2"},
        {{.bits = 10}, "options.bits is 10"},
        {{.reserved = {1}}, "options.reserved"},
    };
    for (size_t i = 0; i < PEL_COUNT(cases); i++)
        assert_refused(pel_convert_yuv(queue, planes, 1, &out, &cases[i].options), cases[i].words);
    for (size_t i = 0; i < PEL_COUNT(planes); i++)
        pel_image_free(&planes[i]);
}

static void wrong_pixel_arguments(void **state) {
    pel_queue *queue = *state;
    pel_image in = blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_RGB), out = {0};
    assert_refused(pel_compare(queue, &in, &in, &out, 6), "comparison is 6");
    assert_refused(pel_compare_value(queue, &in, &out, 6, 0), "comparison is 6");
    assert_refused(pel_threshold(queue, &in, &out, &(pel_threshold_options){.mode = 5}),
                   "options.mode is 5");
    assert_refused(pel_threshold(queue, &in, &out, &(pel_threshold_options){.threshold = NAN}),
                   "options.threshold is NaN");
    assert_refused(pel_convert_type(queue, &in, &out, &(pel_type_options){.type = 9}),
                   "options.type is 9");
    assert_refused(pel_convert_type(queue, &in, &out, &(pel_type_options){.scale = 1e39}),
                   "options.scale is 1e+39");
    assert_refused(pel_pad(queue, &in, &out, &(pel_pad_options){.size.top = -1}), "-1 top");
    assert_refused(pel_pad(queue, &in, &out, &(pel_pad_options){.size.left = INT32_MAX}),
                   "options.size");
    assert_refused(pel_pad(queue, &in, &out, &(pel_pad_options){.border.mode = 9}),
                   "options.border.mode is 9");
    assert_refused(pel_crop(queue, &in, &out, (pel_rect){2, 2, 3, 1}), "3x1+2+2");
    assert_refused(pel_flip(queue, &in, &out, 4), "direction is 4");
    assert_refused(pel_rotate(queue, &in, &out, 45), "degrees is 45");
    assert_refused(pel_orient(queue, &in, &out, 0), "orientation is 0");
    assert_refused(pel_split(queue, &in, &out, 1), "source has 3 channels");
    assert_refused(pel_merge(queue, &in, 1, &out, 0), "planes[0] has layout rgb");
    assert_refused(pel_merge(queue, &in, 5, &out, 0), "planes has 5");
    assert_refused(pel_get_statistics(queue, &in, NULL), "statistics is NULL");
    assert_null(out.data);
    pel_image_free(&in);
}

static void a_failed_split_frees_the_planes_that_it_allocated(void **state) {
    pel_queue *queue = *state;
    pel_image in = blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_RGB),
              plane = blank(queue, 4, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image planes[] = {{0}, plane, plane};
    assert_refused(pel_split(queue, &in, planes, 3), "planes[1] and planes[2] overlap");
    assert_null(planes[0].data);
    assert_refused(pel_merge(queue, planes + 1, 2, planes, PEL_LAYOUT_RGB), "there are 2 planes");
    pel_image_free(&in);
    pel_image_free(&plane);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_does_not_matter),
        cmocka_unit_test(a_filled_destination_chooses_type_and_layout),
        cmocka_unit_test(wrong_color_arguments),
        cmocka_unit_test(wrong_yuv_arguments),
        cmocka_unit_test(wrong_pixel_arguments),
        cmocka_unit_test(a_failed_split_frees_the_planes_that_it_allocated),
    };
    return RUN_SUITE(tests, argc, argv);
}
