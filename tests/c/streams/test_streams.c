/* Ordering against a caller's own kernels and streams, on a real GPU that is kept busy. */
#include "kernels.h"
#include "support/decoding.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 24, SIDE = 900, DELAY = 50 };

/* Large enough to be cut into several chunks. */
static sample_batch make_large_batch(uint32_t seed) {
    jpeg_recipe recipes[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        recipes[i] = (jpeg_recipe){SIDE, SIDE, PICTURE_NOISE, seed + i, .sampling = "22"};
    return make_batch(recipes, COUNT);
}

static void allocate_all(pel_queue *queue, pel_image *images) {
    for (int i = 0; i < COUNT; i++)
        assert_ok(pel_image_alloc(queue, &images[i], SIDE, SIDE, PEL_TYPE_U8, PEL_LAYOUT_RGB,
                                  PEL_MEMORY_DEVICE));
}

/* Last first: that is the one that is finished last. */
static void copy_all(void *stream, const pel_image *from, pel_image *to) {
    for (int i = COUNT - 1; i >= 0; i--)
        launch_copy(stream, from[i].data, to[i].data, from[i].pitch * SIDE);
}

/* Each decode lies between kernels that read its destination, with no wait anywhere. */
static void check_sandwich(pel_queue *queue) {
    sample_batch first = make_large_batch(1), second = make_large_batch(100);
    pel_image shared[COUNT] = {0};
    pel_jpeg_decoder *decoder = NULL;
    void *stream = pel_queue_stream(queue);
    allocate_all(queue, first.images);
    allocate_all(queue, second.images);
    assert_ok(pel_jpeg_decoder_create(&decoder, queue));
    assert_ok(pel_jpeg_stage(decoder, second.files, COUNT, NULL));

    assert_ok(pel_jpeg_decode(queue, first.files, COUNT, shared, first.results, NULL));
    copy_all(stream, shared, first.images);
    copy_all(stream, first.images, second.images);
    launch_delay(stream, DELAY);
    copy_all(stream, second.images, shared); /* too late, if the next decode does not wait for it */
    assert_ok(pel_jpeg_transfer(decoder));
    assert_ok(pel_jpeg_launch(decoder, shared));
    copy_all(stream, shared, second.images);

    assert_ok(pel_jpeg_collect(decoder, second.results));
    check_batch(queue, &first, PEL_LAYOUT_RGB, 1);
    check_batch(queue, &second, PEL_LAYOUT_RGB, 1);
    pel_jpeg_decoder_destroy(&decoder);
    for (int i = 0; i < COUNT; i++)
        pel_image_free(&shared[i]);
    free_batch(&first);
    free_batch(&second);
}

static void a_kernel_after_a_decode_sees_finished_pixels(void **state) {
    check_sandwich(*state);
    check_sandwich(*state); /* now with nothing left to allocate, which can hide a missing wait */
}

static void the_callers_stream_serves_too(void **state) {
    cudaStream_t streams[] = {NULL, NULL};
    (void)state;
    assert_int_equal(cudaStreamCreate(&streams[1]), cudaSuccess);
    for (int i = 0; i < 2; i++) {
        pel_queue *queue =
            create_queue(&(pel_queue_options){.use_stream = true, .stream = streams[i]});
        assert_ptr_equal(pel_queue_stream(queue), streams[i]);
        check_sandwich(queue);
        pel_queue_destroy(&queue);
    }
    assert_int_equal(cudaStreamDestroy(streams[1]), cudaSuccess);
}

static void events_order_two_queues(void **state) {
    pel_queue *producer = *state, *consumer = create_queue(NULL);
    pel_event *event = NULL;
    uint64_t seed = 1;
    pel_image source = random_image(producer, &seed, 64, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image late = random_image(producer, &seed, 64, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image seen = random_image(consumer, &seed, 64, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    assert_ok(pel_event_create(&event, producer));
    launch_delay(pel_queue_stream(producer), DELAY);
    assert_ok(pel_copy(producer, &source, &late));
    assert_ok(pel_event_record(event, producer));
    assert_ok(pel_queue_after_event(consumer, event));
    assert_ok(pel_copy(consumer, &late, &seen));
    assert_same_pixels(consumer, &seen, &source);
    pel_event_destroy(&event);
    pel_image_free(&source);
    pel_image_free(&late);
    pel_image_free(&seen);
    pel_queue_destroy(&consumer);
}

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void a_long_wait_sleeps_and_changes_no_flags(void **state) {
    unsigned flags = 0;
    launch_delay(pel_queue_stream(*state), 1000);
    const double wall = seconds_on(CLOCK_MONOTONIC), busy = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    assert_ok(pel_queue_wait(*state));
    const double waited = seconds_on(CLOCK_MONOTONIC) - wall;
    const double used = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - busy;
    print_message("waiting %.3f s took %.4f s of processor time\n", waited, used);
    assert_true(waited > 0.9 && used < 0.1 * waited);
    assert_int_equal(cudaGetDeviceFlags(&flags), cudaSuccess);
    assert_int_equal(flags & cudaDeviceScheduleMask, cudaDeviceScheduleAuto);
}

static void host_memory_marked_as_the_gpus_is_refused(void **state) {
    uint8_t pixels[4] = {0};
    const pel_image wrong = {.data = pixels,
                             .width = 2,
                             .height = 2,
                             .pitch = 2,
                             .type = PEL_TYPE_U8,
                             .layout = PEL_LAYOUT_GRAY,
                             .memory = PEL_MEMORY_DEVICE};
    pel_image out = {0};
    assert_fails(pel_resize(*state, &wrong, &out, &(pel_resize_options){.width = 1, .height = 1}),
                 PEL_ERROR_ARGUMENT, "has no memory at");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_after_a_decode_sees_finished_pixels),
        cmocka_unit_test(the_callers_stream_serves_too),
        cmocka_unit_test(events_order_two_queues),
        cmocka_unit_test(a_long_wait_sleeps_and_changes_no_flags),
        cmocka_unit_test(host_memory_marked_as_the_gpus_is_refused),
    };
    return RUN_SUITE(tests, argc, argv);
}
