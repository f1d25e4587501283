/* A batch of every row of the operation table survives each of its requests being refused. */
#include "faults/faults.h"
#include "support/drawn_batch.h"

enum { COUNT = 3 };

/* On a new queue, since a used one has pooled what the batch needs. Says whether it got as far as
 * the refusal. A pool that is refused once asks again, so the shortage lasts. */
static bool refuse_from(const drawn_batch *batch, long granted) {
    const pel_operation *operation = batch->operation;
    const long held = faults_held();
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 2});
    pel_image *destinations = new_destinations(batch, COUNT);
    pel_result results[COUNT];
    faults_arm(granted, true);
    const pel_status status = pel_apply(queue, operation, batch->sources, COUNT, destinations,
                                        results, batch->options, COUNT);
    const bool reached = faults_disarm();
    check_status(status, reached && status < 0 ? PEL_ERROR_MEMORY : PEL_OK,
                 status < 0 ? "memory" : "", operation->name, __LINE__);
    for (size_t i = 0; i < COUNT; i++) {
        pel_image *own = &destinations[i * operation->destinations];
        if (results[i].status < 0) {
            assert_null(own->data);
            assert_ok(pel_apply(queue, operation, &batch->sources[i * operation->sources], 1, own,
                                NULL, options_of(batch, i), 1));
        }
        check_item(queue, batch, i, own);
    }
    free_destinations(batch, destinations, COUNT);
    pel_queue_destroy(&queue);
    if (faults_held() != held)
        fail_msg("%s leaks %ld resources when request %ld fails", operation->name,
                 faults_held() - held, granted);
    return reached;
}

static void each_request_of_each_row_can_fail(void **state) {
    for (size_t row = 0; pel_operation_at(row); row++) {
        drawn_batch batch = draw_batch(*state, pel_operation_at(row), row, COUNT, 9);
        assert_ok(pel_queue_trim(*state)); /* or a refusal would, and upset the count */
        long granted = 0;
        while (refuse_from(&batch, granted))
            granted++;
        assert_true(granted > COUNT);
        free_drawn_batch(&batch);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_request_of_each_row_can_fail)};
    return RUN_SUITE(tests, argc, argv);
}
