/* What resizing promises in C. tests/python holds its pixels to OpenCV's and Pillow's. */
#include "support/suite.h"

#include <math.h>

enum { BATCH = 12 };

static const pel_type types[] = {PEL_TYPE_U8,  PEL_TYPE_U8,  PEL_TYPE_U8,
                                 PEL_TYPE_U16, PEL_TYPE_S16, PEL_TYPE_F32};
static const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                     PEL_LAYOUT_RGBA};

static pel_image any_image(pel_queue *queue, uint64_t *seed) {
    const int32_t width = random_between(seed, 1, 150), height = random_between(seed, 1, 40);
    const pel_type type = types[random_between(seed, 0, 5)];
    return random_image(queue, seed, width, height, type, layouts[random_between(seed, 0, 3)]);
}

static pel_resize_options any_method(uint64_t *seed) {
    pel_resize_options options = {.filter = random_between(seed, 0, PEL_FILTER_HAMMING)};
    options.like = random_between(seed, 0, 2) ? PEL_LIKE_OPENCV : PEL_LIKE_PILLOW;
    options.antialias = random_between(seed, 0, 3) == 0;
    return options;
}

/* The result equals that of a lone call on one CPU thread. */
static void check_result(pel_queue *queue, const pel_image *source, const pel_image *result,
                         const pel_resize_options *options) {
    pel_queue *cpu = create_reference_queue(1);
    pel_image copy = to_host(queue, source), expected = {0};
    assert_ok(pel_resize(cpu, &copy, &expected, options));
    assert_same_pixels(queue, result, &expected);
    pel_image_free(&expected);
    pel_image_free(&copy);
    pel_queue_destroy(&cpu);
}

static void back_ends_agree_within_guards(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        pel_image source = any_image(queue, &seed);
        pel_resize_options options = any_method(&seed);
        options.width = random_between(&seed, 1, 150);
        options.height = random_between(&seed, 1, 40);
        guarded_image result =
            guarded_create(queue, &seed, options.width, options.height, source.type, source.layout);
        assert_ok(pel_resize(queue, &source, &result.image, &options));
        check_result(queue, &source, &result.image, &options);
        guarded_check_and_free(queue, &result);
        pel_image_free(&source);
    }
}

static void bands_join_without_seams(void **state) {
    (void)state;
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 5});
    uint64_t seed = 2;
    pel_image source = random_image(queue, &seed, 400, 600, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (pel_resize_filter filter = 0; pel_resize_filter_name(filter); filter++) {
        const pel_resize_options options = {
            .width = 33, .height = 97 + 20 * (int)filter, .filter = filter};
        pel_image result = {0};
        assert_ok(pel_resize(queue, &source, &result, &options));
        check_result(queue, &source, &result, &options);
        pel_image_free(&result);
    }
    pel_image_free(&source);
    pel_queue_destroy(&queue);
}

static void run_batches(pel_queue *queue) {
    uint64_t seed = 3;
    for (int round = 0; round < 10; round++) {
        pel_image sources[BATCH], results[BATCH] = {{0}};
        pel_resize_options options = any_method(&seed);
        options.scale_x = 0.3 + 0.15 * round;
        for (int i = 0; i < BATCH; i++)
            sources[i] = any_image(queue, &seed);
        assert_ok(pel_resize_batch(queue, sources, BATCH, results, NULL, &options));
        for (int i = 0; i < BATCH; i++) {
            check_result(queue, &sources[i], &results[i], &options);
            pel_image_free(&results[i]);
            pel_image_free(&sources[i]);
        }
    }
}

static void a_batch_equals_lone_calls(void **state) {
    run_batches(*state);
}

static void a_batch_beyond_its_memory_is_split(void **state) {
    (void)state;
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = 20000});
    run_batches(queue);
    pel_queue_destroy(&queue);
}

/* Long enough for every wave, with images that each path of linear takes. */
static void a_long_linear_batch(void **state) {
    enum { LONG = 400 };
    pel_queue *queue = *state;
    uint64_t seed = 8;
    static pel_image sources[LONG];
    static guarded_image guarded[LONG];
    pel_image results[LONG];
    for (int i = 0; i < LONG; i++) {
        sources[i] = any_image(queue, &seed);
        guarded[i] = guarded_create(queue, &seed, 1 + i % 71, 1 + i % 19, sources[i].type,
                                    sources[i].layout);
        results[i] = guarded[i].image;
    }
    assert_ok(pel_resize_batch(queue, sources, LONG, results, NULL, NULL));
    for (int i = 0; i < LONG; i++) {
        check_result(queue, &sources[i], &results[i],
                     &(pel_resize_options){.width = results[i].width, .height = results[i].height});
        guarded_check_and_free(queue, &guarded[i]);
        pel_image_free(&sources[i]);
    }
}

/* On a GPU a call starts before the previous one has ended. */
static void chained_calls_see_finished_pixels(void **state) {
    pel_queue *queue = *state, *cpu = create_reference_queue(0);
    const int32_t side = on_real_gpu(queue) ? 300 : 30;
    uint64_t seed = 9;
    for (int round = 0; round < 2; round++) { /* the second finds its tables ready */
        pel_image images[2][2] = {
            {random_image(queue, &seed, side, side, PEL_TYPE_U8, PEL_LAYOUT_RGB)}};
        images[1][0] = to_host(queue, &images[0][0]);
        for (int reference = 0; reference < 2; reference++) {
            pel_image *pair = images[reference];
            for (int step = 0; step < 20; step++) {
                const pel_resize_options options = {.width = step % 2 ? side : 3 * side,
                                                    .filter = PEL_FILTER_CUBIC};
                assert_ok(pel_resize(reference ? cpu : queue, &pair[step % 2], &pair[1 - step % 2],
                                     &options));
            }
        }
        assert_same_pixels(queue, &images[0][0], &images[1][0]);
        for (int i = 0; i < 4; i++)
            pel_image_free(&images[i / 2][i % 2]);
    }
    pel_queue_destroy(&cpu);
}

static void one_large_image_among_small_ones(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 4;
    pel_image sources[BATCH], results[BATCH] = {{0}};
    for (int i = 0; i < BATCH; i++)
        sources[i] =
            random_image(queue, &seed, 9, i == 5 ? 80000 : 7, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    const pel_resize_options options = {.scale_x = 0.9};
    assert_ok(pel_resize_batch(queue, sources, BATCH, results, NULL, &options));
    for (int i = 0; i < BATCH; i++) {
        check_result(queue, &sources[i], &results[i], &options);
        pel_image_free(&results[i]);
        pel_image_free(&sources[i]);
    }
}

static void a_bad_item_costs_no_other(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 5;
    pel_image sources[3] = {any_image(queue, &seed), {0}, any_image(queue, &seed)},
              resized[3] = {{0}};
    pel_result results[3];
    const pel_resize_options options = {.width = 9, .height = 7};
    assert_fails(pel_resize_batch(queue, sources, 3, resized, results, &options),
                 PEL_ERROR_ARGUMENT, "image 1: source is empty");
    assert_int_equal(results[1].status, PEL_ERROR_ARGUMENT);
    assert_null(resized[1].data);
    for (int i = 0; i < 3; i += 2) {
        assert_int_equal(results[i].status, PEL_OK);
        check_result(queue, &sources[i], &resized[i], &options);
        pel_image_free(&resized[i]);
        pel_image_free(&sources[i]);
    }
    assert_ok(pel_resize_batch(queue, NULL, 0, NULL, NULL, &options));
    assert_fails(pel_resize_batch(queue, NULL, 3, resized, results, &options), PEL_ERROR_ARGUMENT,
                 "sources is NULL");
    assert_int_equal(results[2].status, PEL_ERROR_ARGUMENT);
}

static void wrong_calls_are_named(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 6;
    pel_image source = random_image(queue, &seed, 20, 20, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image gray = random_image(queue, &seed, 8, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image halves = random_image(queue, &seed, 8, 8, PEL_TYPE_F16, PEL_LAYOUT_GRAY);
    pel_image empty = {0}, corner = {0}, narrow = source;
    narrow.pitch = 20;
    assert_ok(pel_image_view(&source, (pel_rect){0, 0, 8, 8}, &corner));
    const struct {
        const pel_image *source;
        pel_image *destination;
        pel_resize_options options;
        const char *words;
    } calls[] = {
        {&source, &empty, {0}, "no size"},
        {&source, NULL, {.width = 8}, "destination is NULL"},
        {&source, &corner, {0}, "overlap"},
        {&source, &gray, {0}, "gray"},
        {&narrow, &empty, {.width = 8}, "pitch"},
        {&halves, &empty, {.width = 8}, "f16"},
        {&source, &empty, {.width = -1}, "-1x0"},
        {&source, &empty, {.width = INT32_MAX}, "keep each side within"},
        {&source, &empty, {.scale_x = INFINITY}, "keep each side within"},
        {&source, &empty, {.scale_y = NAN}, "positive factors"},
        {&source, &empty, {.width = 8, .filter = 99}, "filter is 99"},
        {&source, &empty, {.width = 8, .like = 99}, "like is 99"},
        {&source, &empty, {.width = 8, .reserved = {1}}, "reserved"},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        assert_fails(pel_resize(queue, calls[i].source, calls[i].destination, &calls[i].options),
                     PEL_ERROR_ARGUMENT, calls[i].words);
        assert_null(empty.data);
    }
    pel_image_free(&halves);
    pel_image_free(&gray);
    pel_image_free(&source);
}

static void the_size_is_known_in_advance(void **state) {
    (void)state;
    int32_t width = 0, height = 0;
    assert_ok(pel_resize_get_size(500, 375, &width, &height, &(pel_resize_options){.width = 250}));
    assert_int_equal(height, 188);
    assert_ok(
        pel_resize_get_size(501, 375, &width, &height, &(pel_resize_options){.scale_x = 0.5}));
    assert_int_equal(width, 250);
    assert_int_equal(height, 188);
    assert_fails(pel_resize_get_size(500, 375, &width, &height, NULL), PEL_ERROR_ARGUMENT,
                 "no size");
}

/* The last rows of both images lie beyond 4 GiB, for each kind of kernel. */
static void offsets_have_64_bits(void **state) {
    pel_queue *queue = *state;
    if (!on_real_gpu(queue))
        skip();
    uint64_t seed = 7;
    pel_image large = {0}, corner = {0}, source = {0}, result = {0};
    assert_ok(pel_image_alloc(queue, &large, 1 << 20, 1500, PEL_TYPE_U8, PEL_LAYOUT_RGB,
                              PEL_MEMORY_DEFAULT));
    pel_image pixels = random_image(queue, &seed, 300, 1500, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    assert_ok(pel_image_view(&large, (pel_rect){5, 0, 300, 1500}, &source));
    assert_ok(pel_copy(queue, &pixels, &source));
    assert_ok(pel_image_view(&large, (pel_rect){1001, 50, 70, 1450}, &corner));
    for (pel_resize_filter filter = 0; pel_resize_filter_name(filter); filter++) {
        const pel_resize_options options = {.width = 70, .height = 1450, .filter = filter};
        assert_ok(pel_resize(queue, &source, &corner, &options));
        check_result(queue, &pixels, &corner, &options);
    }
    assert_ok(pel_resize(queue, &large, &result, &(pel_resize_options){.scale_x = 0.5}));
    assert_ok(pel_image_view(&large, (pel_rect){0, 0, 400, 1500}, &source));
    assert_ok(pel_image_view(&result, (pel_rect){0, 0, 200, 750}, &corner));
    check_result(queue, &source, &corner, &(pel_resize_options){.scale_x = 0.5});
    pel_image_free(&result);
    pel_image_free(&pixels);
    pel_image_free(&large);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(back_ends_agree_within_guards),
        cmocka_unit_test(bands_join_without_seams),
        cmocka_unit_test(a_batch_equals_lone_calls),
        cmocka_unit_test(a_batch_beyond_its_memory_is_split),
        cmocka_unit_test(a_long_linear_batch),
        cmocka_unit_test(chained_calls_see_finished_pixels),
        cmocka_unit_test(one_large_image_among_small_ones),
        cmocka_unit_test(a_bad_item_costs_no_other),
        cmocka_unit_test(wrong_calls_are_named),
        cmocka_unit_test(the_size_is_known_in_advance),
        cmocka_unit_test(offsets_have_64_bits),
    };
    return RUN_SUITE(tests, argc, argv);
}
