/* What the filters promise about tiles, back ends and errors. Their values are held to OpenCV's in
 * tests/python/test_filter.py. */
#include "support/suite.h"

#include "core/common.h"

typedef enum filter_kind { BOX, GAUSSIAN, MEDIAN, CORRELATE, GRADIENT } filter_kind;

/* A gradient's width picks the kernel, and its height the output. */
typedef struct filter {
    filter_kind kind;
    int32_t width, height;
} filter;

static const filter filters[] = {
    {BOX, 3, 3},       {BOX, 7, 5},       {BOX, 4, 2},      {BOX, 22, 14},    {GAUSSIAN, 5, 5},
    {GAUSSIAN, 7, 7},  {GAUSSIAN, 13, 9}, {MEDIAN, 3, 3},   {MEDIAN, 5, 5},   {CORRELATE, 3, 3},
    {CORRELATE, 6, 5}, {GRADIENT, 0, 0},  {GRADIENT, 1, 1}, {GRADIENT, 2, 2}, {GRADIENT, 1, 3},
};
static const pel_type types[] = {PEL_TYPE_U8, PEL_TYPE_U16, PEL_TYPE_S16, PEL_TYPE_F32};
static const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                     PEL_LAYOUT_RGBA};

static pel_status apply(pel_queue *queue, filter chosen, pel_border border, const pel_image *source,
                        pel_image *destination) {
    const int32_t width = chosen.width, height = chosen.height;
    if (chosen.kind == BOX)
        return pel_box_blur(
            queue, source, destination,
            &(pel_box_blur_options){.width = width, .height = height, .border = border});
    if (chosen.kind == GAUSSIAN)
        return pel_gaussian_blur(
            queue, source, destination,
            &(pel_gaussian_blur_options){.width = width, .height = height, .border = border});
    if (chosen.kind == MEDIAN)
        return pel_median_blur(queue, source, destination,
                               &(pel_median_blur_options){.size = width, .border = border});
    if (chosen.kind == GRADIENT) {
        pel_image *outputs[4] = {NULL};
        outputs[height] = destination;
        return pel_gradient(queue, source, outputs[0], outputs[1], outputs[2], outputs[3],
                            &(pel_gradient_options){.kernel = width, .border = border});
    }
    float weights[30];
    for (size_t i = 0; i < PEL_COUNT(weights); i++)
        weights[i] = (float)((int)(i * 5 % 7) - 2) / 10;
    return pel_correlate(queue, source, destination,
                         &(pel_correlate_options){.weights = weights,
                                                  .width = width,
                                                  .height = height,
                                                  .anchor_x = -1,
                                                  .border = border});
}

static pel_image random_source(pel_queue *queue, uint64_t *seed, pel_type type) {
    const int32_t width = random_between(seed, 3, 200), height = random_between(seed, 3, 40);
    return random_image(queue, seed, width, height, type, layouts[random_between(seed, 0, 3)]);
}

static void check_tiles(pel_queue *queue, uint64_t *seed, filter chosen, pel_border border,
                        pel_type type) {
    pel_image source = random_source(queue, seed, type), whole = {0};
    assert_ok(apply(queue, chosen, border, &source, &whole));
    guarded_image tiled =
        guarded_create(queue, seed, whole.width, whole.height, whole.type, whole.layout);

    /* The last column of tiles is one pixel wide, so that its neighbour's margin is narrower than
     * most windows. */
    const int32_t xs[] = {0, random_between(seed, 1, source.width - 2), source.width - 1,
                          source.width};
    const int32_t ys[] = {0, random_between(seed, 1, source.height - 1), source.height};
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 3; column++) {
            const pel_rect tile = {xs[column], ys[row], xs[column + 1] - xs[column],
                                   ys[row + 1] - ys[row]};
            pel_image from, to;
            assert_ok(pel_image_view(&source, tile, &from));
            assert_ok(pel_image_view(&tiled.image, tile, &to));
            assert_ok(apply(queue, chosen, border, &from, &to));
        }
    }
    assert_same_pixels(queue, &tiled.image, &whole);
    guarded_check_and_free(queue, &tiled);
    pel_image_free(&whole);
    pel_image_free(&source);
}

static void tiles_equal_the_whole(void **state) {
    uint64_t seed = 1;
    for (size_t i = 0; i < PEL_COUNT(filters); i++)
        for (int mode = PEL_BORDER_REFLECT101; mode <= PEL_BORDER_CONSTANT; mode++)
            for (size_t type = 0; type < PEL_COUNT(types); type++)
                check_tiles(*state, &seed, filters[i],
                            (pel_border){.mode = mode, .value = {9, 250, 0, 77}}, types[type]);
}

static void an_isolated_view_equals_its_copy(void **state) {
    uint64_t seed = 2;
    pel_image parent = random_image(*state, &seed, 60, 50, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image view, copy = {0};
    assert_ok(pel_image_view(&parent, (pel_rect){7, 5, 41, 30}, &view));
    assert_ok(pel_copy(*state, &view, &copy));
    for (size_t i = 0; i < PEL_COUNT(filters); i++) {
        pel_image isolated = {0}, expected = {0};
        assert_ok(apply(*state, filters[i], (pel_border){.isolated = true}, &view, &isolated));
        assert_ok(apply(*state, filters[i], (pel_border){0}, &copy, &expected));
        assert_same_pixels(*state, &isolated, &expected);
        pel_image_free(&isolated);
        pel_image_free(&expected);
    }
    pel_image_free(&copy);
    pel_image_free(&parent);
}

static void check_against_cpu(pel_queue *queue, pel_queue *cpu, filter chosen,
                              const pel_image *source, const pel_image *result) {
    pel_image host = to_host(queue, source), expected = {0};
    assert_ok(apply(cpu, chosen, (pel_border){0}, &host, &expected));
    assert_same_pixels(queue, result, &expected);
    pel_image_free(&expected);
    pel_image_free(&host);
}

static void back_ends_agree_to_the_bit_in_floats_too(void **state) {
    uint64_t seed = 3;
    pel_queue *cpu = create_reference_queue(1);
    for (size_t i = 0; i < PEL_COUNT(filters); i++) {
        for (size_t type = 0; type < PEL_COUNT(types); type++) {
            pel_image source = random_source(*state, &seed, types[type]), result = {0};
            assert_ok(apply(*state, filters[i], (pel_border){0}, &source, &result));
            check_against_cpu(*state, cpu, filters[i], &source, &result);
            pel_image_free(&result);
            pel_image_free(&source);
        }
    }
    pel_queue_destroy(&cpu);
}

/* Noise fills the last rows, which lie past 4 GiB. Zeros above them stand in for the rest. */
static void offsets_reach_past_four_gigabytes(void **state) {
    enum { WIDTH = 30011, HEIGHT = 48000, ROWS = 8, REACH = 8 };
    pel_queue *queue = *state;
    if (!on_real_gpu(queue))
        skip();
    uint64_t seed = 4;
    pel_queue *cpu = create_reference_queue(1);
    pel_image noise = random_image(queue, &seed, WIDTH, ROWS, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image source = {0}, last;
    assert_ok(pel_image_alloc(queue, &source, WIDTH, HEIGHT, PEL_TYPE_U8, PEL_LAYOUT_RGB, 0));
    assert_ok(pel_image_view(&source, (pel_rect){0, HEIGHT - ROWS, WIDTH, ROWS}, &last));
    assert_ok(pel_copy(queue, &noise, &last));

    const pel_rect end = {0, HEIGHT - ROWS - REACH, WIDTH, ROWS + REACH};
    assert_ok(pel_image_view(&source, end, &last));
    static const filter chosen[] = {
        {BOX, 3, 3}, {GAUSSIAN, 13, 9}, {MEDIAN, 3, 3}, {CORRELATE, 3, 3}, {GRADIENT, 1, 1}};
    for (size_t i = 0; i < PEL_COUNT(chosen); i++) {
        pel_image result = {0}, result_end;
        assert_ok(apply(queue, chosen[i], (pel_border){0}, &source, &result));
        assert_ok(pel_image_view(&result, end, &result_end));
        check_against_cpu(queue, cpu, chosen[i], &last, &result_end);
        pel_image_free(&result);
    }
    pel_image_free(&source);
    pel_image_free(&noise);
    pel_queue_destroy(&cpu);
    assert_ok(pel_queue_trim(queue));
}

static void wrong_images_are_named(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 5;
    const pel_border none = {0};
    pel_image source = random_image(queue, &seed, 16, 8, PEL_TYPE_F32, PEL_LAYOUT_GRAY);
    pel_image small = random_image(queue, &seed, 15, 8, PEL_TYPE_F32, PEL_LAYOUT_GRAY);
    pel_image narrow = source, elsewhere = source, halves = source, left, right, empty = {0};
    narrow.pitch = 16;
    elsewhere.memory = on_gpu(queue) ? PEL_MEMORY_HOST : PEL_MEMORY_DEVICE;
    halves.type = PEL_TYPE_F16;
    assert_ok(pel_image_view(&source, (pel_rect){0, 0, 8, 8}, &left));
    assert_ok(pel_image_view(&source, (pel_rect){8, 0, 8, 8}, &right));

    for (size_t i = 0; i < PEL_COUNT(filters); i++) {
        const filter chosen = filters[i];
        const pel_status wrong = PEL_ERROR_ARGUMENT;
        assert_fails(apply(queue, chosen, none, &narrow, &empty), wrong, "pitch");
        assert_fails(apply(queue, chosen, none, &elsewhere, &empty), wrong, "different device");
        assert_fails(apply(queue, chosen, none, &halves, &empty), wrong, "f16");
        assert_fails(apply(queue, chosen, none, &source, &small), wrong, "sizes differ");
        assert_fails(apply(queue, chosen, none, &source, &source), wrong, "overlap");
        assert_fails(apply(queue, chosen, none, &left, &right), wrong, "overlap");
        assert_fails(apply(queue, chosen, none, &source, NULL), wrong, "NULL");
        assert_fails(apply(queue, chosen, (pel_border){.mode = 9}, &source, &empty), wrong,
                     "border.mode");
        assert_null(empty.data);
        assert_ok(apply(queue, chosen, (pel_border){.isolated = true}, &left, &right));
    }
    pel_image_free(&small);
    pel_image_free(&source);
}

static void wrong_options_are_named(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 6;
    const pel_status wrong = PEL_ERROR_ARGUMENT;
    pel_image source = random_image(queue, &seed, 16, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY), out = {0};
    pel_image floats = random_image(queue, &seed, 16, 8, PEL_TYPE_F32, PEL_LAYOUT_GRAY);
    assert_fails(pel_box_blur(queue, &source, &floats, NULL), wrong, "types differ");
    assert_fails(pel_box_blur(queue, &source, &out, &(pel_box_blur_options){.width = -3}), wrong,
                 "-3");
    assert_fails(pel_box_blur(queue, &source, &out, &(pel_box_blur_options){.width = INT32_MAX}),
                 PEL_ERROR_LIMIT, "max_size");
    assert_fails(pel_box_blur(queue, &source, &out, &(pel_box_blur_options){.max_size = 1 << 15}),
                 wrong, "32767");
    assert_fails(pel_box_blur(queue, &source, &out, &(pel_box_blur_options){.reserved = {1}}),
                 wrong, "reserved");
    assert_fails(pel_correlate(queue, &source, &out, NULL), wrong, "weights");
    assert_fails(pel_gradient(queue, &source, &out, &out, NULL, NULL, NULL), wrong,
                 "x and y overlap");
    assert_fails(pel_gradient(queue, &source, &out, NULL, NULL, &source, NULL), wrong, "angle");
    assert_null(out.data);
    pel_image_free(&floats);
    pel_image_free(&source);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_equal_the_whole),
        cmocka_unit_test(an_isolated_view_equals_its_copy),
        cmocka_unit_test(back_ends_agree_to_the_bit_in_floats_too),
        cmocka_unit_test(offsets_reach_past_four_gigabytes),
        cmocka_unit_test(wrong_images_are_named),
        cmocka_unit_test(wrong_options_are_named),
    };
    return RUN_SUITE(tests, argc, argv);
}
