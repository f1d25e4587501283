/* Every kind of work, interrupted at ever later points. */
#include "support/workload.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool count_down(void *context) {
    return atomic_fetch_sub((atomic_int *)context, 1) <= 0;
}

/* Whether the job ended early. If not, its results must be right. */
static bool is_interrupted(pel_queue *queue, const job *chosen, const samples *in, int questions,
                           uint64_t expected) {
    atomic_int left = questions;
    outputs out = {0};
    assert_ok(pel_queue_set_interrupt(queue, count_down, &left));
    const pel_status status = chosen->run(queue, in, &out);
    assert_ok(pel_queue_set_interrupt(queue, NULL, NULL));
    if (status == PEL_ERROR_INTERRUPTED)
        outputs_free(&out);
    else if (status != PEL_OK || outputs_digest(queue, &out) != expected)
        fail_msg("%s, interrupted after %d questions, gave %s or wrong results", chosen->name,
                 questions, pel_status_name(status));
    return status == PEL_ERROR_INTERRUPTED;
}

static void a_job_is_right_or_says_that_it_was_interrupted(void **state) {
    samples *in = samples_create(*state, false);
    uint64_t *expected = reference_digests(in);
    size_t interruptions = 0;
    for (size_t i = 0; i < job_count; i++)
        for (int questions = 0; is_interrupted(*state, &jobs[i], in, questions, expected[i]);
             questions += 1 + questions / 2) {
            assert_true(questions < 100000);
            interruptions++;
        }
    assert_true(interruptions >= SAMPLE_COUNT);
    free(expected);
    samples_destroy(in);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_right_or_says_that_it_was_interrupted)};
    return RUN_SUITE(tests, argc, argv);
}
