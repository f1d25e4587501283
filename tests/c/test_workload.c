/* Each kind of work once, small enough to run under compute-sanitizer. */
#include "support/workload.h"

static void every_job_gives_the_cpus_results(void **state) {
    pel_queue *cpu = create_reference_queue(1);
    for (int large = 0; large < 1 + !on_emulator(*state); large++) {
        samples *ours = samples_create(*state, large), *theirs = samples_create(cpu, large);
        for (size_t i = 0; i < job_count; i++) {
            const uint64_t expected = job_digest(cpu, &jobs[i], theirs);
            if (expected == 0 || job_digest(*state, &jobs[i], ours) != expected)
                fail_msg("%s differs, or failed: %s", jobs[i].name, pel_last_error());
        }
        samples_destroy(ours);
        samples_destroy(theirs);
    }
    pel_queue_destroy(&cpu);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_job_gives_the_cpus_results)};
    return RUN_SUITE(tests, argc, argv);
}
