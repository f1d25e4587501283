/* The phased interface, and the memory that decoding takes. */
#include "core/queue.h"
#include "support/decoding.h"

#include <stdlib.h>
#include <string.h>

static const pel_decode_options rgb = {.layout = PEL_LAYOUT_RGB};

/* Stages copies of the files, and ruins those at once. */
static void stage_fleeting(pel_jpeg_decoder *decoder, const sample_batch *batch) {
    pel_bytes *copies = calloc(batch->count, sizeof *copies);
    for (size_t i = 0; i < batch->count; i++) {
        const size_t size = batch->files[i].size;
        copies[i] = (pel_bytes){memcpy(malloc(size), batch->files[i].data, size), size};
    }
    assert_ok(pel_jpeg_stage(decoder, copies, batch->count, &rgb));
    for (size_t i = 0; i < batch->count; i++)
        free(memset((void *)copies[i].data, 0, copies[i].size));
    free(copies);
}

static void batches_keep_their_order_through_any_overlap(void **state) {
    enum { BATCHES = 12 };
    pel_jpeg_decoder *decoder = NULL;
    sample_batch batches[BATCHES];
    uint64_t seed = 1;
    assert_ok(pel_jpeg_decoder_create(&decoder, *state));
    for (size_t i = 0; i < BATCHES; i++)
        batches[i] = make_random_batch(&seed, 1 + i % 5 * 3, 90);
    for (int staged = 0, transferred = 0, launched = 0, collected = 0; collected < BATCHES;) {
        const uint32_t phase = random_next(&seed) % 5;
        if (phase >= 3 && staged < BATCHES && staged - collected < PEL_JPEG_MAX_BATCHES) {
            stage_fleeting(decoder, &batches[staged++]);
        } else if (phase == 2 && transferred < staged) {
            assert_ok(pel_jpeg_transfer(decoder));
            transferred++;
        } else if (phase == 1 && launched < transferred) {
            assert_ok(pel_jpeg_launch(decoder, batches[launched++].images));
        } else if (phase == 0 && collected < launched) {
            assert_ok(pel_jpeg_collect(decoder, batches[collected].results));
            check_batch(*state, &batches[collected], PEL_LAYOUT_RGB, 1);
            free_batch(&batches[collected++]);
        }
    }
    pel_jpeg_decoder_destroy(&decoder);
    assert_null(decoder);
}

static void phases_out_of_turn_are_named(void **state) {
    pel_jpeg_decoder *decoder = NULL;
    sample_batch batch = make_batch(&(jpeg_recipe){30, 20, .seed = 1}, 1);
    assert_ok(pel_jpeg_decoder_create(&decoder, *state));
    assert_fails(pel_jpeg_transfer(decoder), PEL_ERROR_ARGUMENT, "call pel_jpeg_stage()");
    for (int i = 0; i < PEL_JPEG_MAX_BATCHES; i++)
        assert_ok(pel_jpeg_stage(decoder, batch.files, 1, &rgb));
    assert_fails(pel_jpeg_stage(decoder, batch.files, 1, &rgb), PEL_ERROR_ARGUMENT, "under way");
    assert_fails(pel_jpeg_launch(decoder, batch.images), PEL_ERROR_ARGUMENT, "pel_jpeg_transfer()");
    assert_ok(pel_jpeg_transfer(decoder));
    assert_ok(pel_jpeg_transfer(decoder));
    assert_fails(pel_jpeg_collect(decoder, NULL), PEL_ERROR_ARGUMENT, "pel_jpeg_launch()");
    assert_ok(pel_jpeg_launch(decoder, batch.images));
    pel_jpeg_decoder_destroy(&decoder); /* with a batch in every phase */
    jpeg_reference reference = read_reference(batch.files[0], PEL_LAYOUT_RGB, 1);
    check_reference(*state, &batch.images[0], &reference);
    free_batch(&batch);
}

static void an_empty_batch_is_fine(void **state) {
    pel_jpeg_decoder *decoder = NULL;
    assert_ok(pel_jpeg_decode(*state, NULL, 0, NULL, NULL, NULL));
    assert_ok(pel_jpeg_decoder_create(&decoder, *state));
    assert_ok(pel_jpeg_stage(decoder, NULL, 0, NULL));
    assert_ok(pel_jpeg_transfer(decoder));
    assert_ok(pel_jpeg_launch(decoder, NULL));
    assert_ok(pel_jpeg_collect(decoder, NULL));
    pel_jpeg_decoder_destroy(&decoder);
}

static void one_call_allocates_nothing_the_second_time(void **state) {
    uint64_t seed = 2;
    sample_batch batch = make_random_batch(&seed, 40, 60);
    decode_and_check(*state, &batch, PEL_LAYOUT_RGB, 1);
    const uint64_t before = usage_of(*state).allocations;
    assert_ok(pel_jpeg_decode(*state, batch.files, batch.count, batch.images, NULL, &rgb));
    assert_int_equal(usage_of(*state).allocations, before);
    free_batch(&batch);
}

/* The working memory of these files together is several times the bound. */
static void check_bounded(int threads) {
    enum { COUNT = 100, BOUND = 2 << 20 };
    jpeg_recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] =
            (jpeg_recipe){100 + i % 30, 80, .seed = (uint32_t)i, .progressive = i % 9 == 0};
    sample_batch batch = make_batch(recipes, COUNT);
    pel_queue *queue =
        create_queue(&(pel_queue_options){.batch_memory = BOUND, .threads = threads});
    for (int i = 0; i < COUNT; i++)
        assert_ok(pel_image_alloc(queue, &batch.images[i], recipes[i].width, recipes[i].height,
                                  PEL_TYPE_U8, PEL_LAYOUT_RGB, PEL_MEMORY_DEFAULT));
    const size_t results = usage_of(queue).device_bytes;
    assert_ok(pel_jpeg_decode(queue, batch.files, COUNT, batch.images, NULL, &rgb));

    pel_jpeg_decoder *decoder = NULL;
    assert_ok(pel_jpeg_decoder_create(&decoder, queue));
    assert_ok(pel_jpeg_stage(decoder, batch.files, COUNT, &rgb));
    assert_ok(pel_jpeg_transfer(decoder));
    assert_ok(pel_jpeg_launch(decoder, batch.images));
    assert_ok(pel_jpeg_collect(decoder, batch.results));
    assert_in_range(usage_of(queue).peak_device_bytes - results, on_gpu(queue), BOUND);
    check_batch(queue, &batch, PEL_LAYOUT_RGB, 1);
    decode_and_check(queue, &batch, PEL_LAYOUT_RGB, 1);
    pel_jpeg_decoder_destroy(&decoder);
    pel_queue_destroy(&queue);
    free_batch(&batch);
}

/* The number of threads decides the progressive files' route, and so the sizes of the chunks. */
static void a_batch_past_its_memory_runs_in_parts(void **state) {
    (void)state;
    check_bounded(2);
    check_bounded(16);
}

/* Each file alone is past the bound, so they go one at a time, through the same memory. */
static void oversized_pictures_take_turns(void **state) {
    enum { COUNT = 10, SIDE = 256, COEFFICIENTS = SIDE * SIDE * 2 };
    jpeg_recipe recipes[COUNT];
    (void)state;
    for (uint32_t i = 0; i < COUNT; i++)
        recipes[i] = (jpeg_recipe){SIDE, SIDE, .seed = i, .color_space = PEL_LAYOUT_GRAY,
                                   .progressive = true};
    sample_batch batch = make_batch(recipes, COUNT);
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = COEFFICIENTS});
    const pel_decode_options corner = {.region = {0, 0, 8, 8}};
    assert_ok(pel_jpeg_decode(queue, batch.files, COUNT, batch.images, NULL, &corner));
    const pel_memory_usage usage = usage_of(queue);
    assert_in_range(usage.pinned_bytes, 0, 5 * COEFFICIENTS);
    assert_in_range(usage.peak_device_bytes, 0, 2 * COEFFICIENTS);
    assert_in_range(usage.allocations, COUNT, COUNT + 5);
    for (int i = 0; i < COUNT; i++)
        pel_image_free(&batch.images[i]);
    decode_and_check(queue, &batch, PEL_LAYOUT_GRAY, 1);
    pel_queue_destroy(&queue);
    free_batch(&batch);
}

static void tables_that_outgrow_shared_memory_go_to_the_host(void **state) {
    sample_batch batch = make_batch(&(jpeg_recipe){40, 30, .optimize = true}, 1);
    pel_queue *queue = create_queue(NULL);
    (void)state;
    queue->gpu.max_shared_memory = 58 << 10; /* room for three of its four */
    assert_ok(pel_jpeg_decode(queue, batch.files, 1, batch.images, batch.results, NULL));
    assert_int_equal(batch.results[0].route, on_gpu(queue) ? PEL_ROUTE_HYBRID : PEL_ROUTE_CPU);
    jpeg_reference reference = read_reference(batch.files[0], PEL_LAYOUT_RGB, 1);
    check_reference(queue, &batch.images[0], &reference);
    pel_queue_destroy(&queue);
    free_batch(&batch);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_keep_their_order_through_any_overlap),
        cmocka_unit_test(phases_out_of_turn_are_named),
        cmocka_unit_test(an_empty_batch_is_fine),
        cmocka_unit_test(one_call_allocates_nothing_the_second_time),
        cmocka_unit_test(a_batch_past_its_memory_runs_in_parts),
        cmocka_unit_test(oversized_pictures_take_turns),
        cmocka_unit_test(tables_that_outgrow_shared_memory_go_to_the_host),
    };
    return RUN_SUITE(tests, argc, argv);
}
