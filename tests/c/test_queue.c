/* Creating queues, and what they refuse. */
#include "core/queue.h"
#include "support/suite.h"

#include <stdatomic.h>

static void device_names(void **state) {
    const char *wrong[] = {"", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"};
    pel_queue_options options = {0};
    (void)state;
    assert_ok(pel_device_parse("cuda:12", &options));
    assert_true(options.backend == PEL_BACKEND_CUDA && options.device == 12);
    assert_ok(pel_device_parse("cpu", &options));
    assert_true(options.backend == PEL_BACKEND_CPU && options.device == 0);
    for (size_t i = 0; i < PEL_COUNT(wrong); i++)
        assert_fails(pel_device_parse(wrong[i], &options), PEL_ERROR_ARGUMENT, "cuda:N");
}

static void a_named_gpu_that_is_missing_is_an_error(void **state) {
    const pel_queue_options options = {.backend = PEL_BACKEND_CUDA, .device = pel_device_count()};
    pel_queue *queue = *state;
    assert_int_equal(pel_queue_create(&queue, &options), PEL_ERROR_DEVICE);
    assert_null(queue);
    assert_ok(pel_queue_create(&queue, NULL));
    assert_int_equal(on_gpu(queue), pel_device_count() > 0);
    pel_queue_destroy(&queue);
    pel_queue_destroy(&queue);
    assert_fails(pel_queue_wait(queue), PEL_ERROR_ARGUMENT, "queue is NULL");
}

static void wrong_options_are_named(void **state) {
    pel_queue *queue = NULL;
    assert_fails(pel_queue_create(&queue, &(pel_queue_options){.threads = -1}), PEL_ERROR_ARGUMENT,
                 "options.threads is -1");
    assert_fails(pel_queue_create(&queue, &(pel_queue_options){.stream = state}),
                 PEL_ERROR_ARGUMENT, "use_stream");
    assert_fails(pel_queue_create(&queue, &(pel_queue_options){.reserved[5] = 1}),
                 PEL_ERROR_ARGUMENT, "reserved");
}

static void an_event_outlives_its_queue(void **state) {
    pel_queue *queue = create_queue(NULL);
    pel_event *event = NULL;
    assert_ok(pel_event_create(&event, queue));
    assert_ok(pel_event_wait(event));
    assert_ok(pel_event_record(event, queue));
    pel_queue_destroy(&queue);
    assert_ok(pel_queue_after_event(*state, event));
    assert_ok(pel_event_wait(event));
    pel_event_destroy(&event);
    assert_fails(pel_event_wait(event), PEL_ERROR_ARGUMENT, "event is NULL");
}

static void add_index(void *context, size_t index, int worker) {
    atomic_fetch_add((atomic_size_t *)context, worker < 5 ? index + 1 : 0);
}

static void each_task_runs_once(void **state) {
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 5});
    (void)state;
    for (size_t count = 0; count < 300; count++) {
        atomic_size_t sum = 0;
        pel_parallel_for(queue, count, add_index, &sum);
        assert_int_equal(sum, count * (count + 1) / 2);
    }
    pel_queue_destroy(&queue);
}

static void caches_are_trimmed_from_outside_their_queue(void **state) {
    pel_queue *idle = create_queue(NULL);
    pel_image freed = {0}, kept = {0};
    (void)state;
    assert_ok(pel_image_alloc(idle, &freed, 1024, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY, 0));
    assert_ok(pel_image_alloc(idle, &kept, 1024, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY, 0));
    pel_image_free(&freed);
    pel_trim_caches();
    assert_int_equal(usage_of(idle).host_bytes + usage_of(idle).device_bytes, 1024);
    pel_queue_destroy(&idle);
    pel_trim_caches();
    pel_image_free(&kept);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(device_names),
        cmocka_unit_test(a_named_gpu_that_is_missing_is_an_error),
        cmocka_unit_test(wrong_options_are_named),
        cmocka_unit_test(an_event_outlives_its_queue),
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(caches_are_trimmed_from_outside_their_queue),
    };
    return RUN_SUITE(tests, argc, argv);
}
