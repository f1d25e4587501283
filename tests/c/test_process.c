/* The library among threads, across fork(), and at exit. */
#include "support/workload.h"

#include "core/common.h"

#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 16, ROUNDS = 2, CHILD_SECONDS = 60 };

typedef struct runner {
    pthread_t thread;
    size_t number;
    pel_queue_options options;
    const samples *in;
    const uint64_t *expected;
    pthread_barrier_t *barrier;
    outputs handed_over;
    struct runner *next;
    char complaint[600];
} runner;

/* Each thread starts at another job, so that all kinds of work meet. At the end it frees results of
 * its neighbour's, while that one destroys their queue. */
static void *run_all_jobs(void *argument) {
    runner *self = argument;
    pel_queue *queue = NULL;
    pthread_barrier_wait(self->barrier);
    pel_queue_create(&queue, &self->options);
    for (size_t turn = 0; turn < ROUNDS * job_count; turn++) {
        const size_t i = (turn + self->number * job_count / THREADS) % job_count;
        if (job_digest(queue, &jobs[i], self->in) != self->expected[i])
            snprintf(self->complaint, sizeof self->complaint, "%s: %s", jobs[i].name,
                     pel_last_error());
    }
    jobs[0].run(queue, self->in, &self->handed_over);
    pthread_barrier_wait(self->barrier);
    if (self->number % 2)
        pel_queue_destroy(&queue);
    outputs_free(&self->next->handed_over);
    pel_queue_destroy(&queue);
    return NULL;
}

static void threads_give_the_single_threaded_results(void **state) {
    static runner runners[THREADS];
    samples *in = samples_create(*state, true);
    uint64_t *expected = reference_digests(in);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        runners[i] =
            (runner){.number = i,
                     .options = {.backend = pel_queue_backend(*state), .threads = 1 + i % 3},
                     .in = in,
                     .expected = expected,
                     .barrier = &barrier,
                     .next = &runners[(i + 1) % THREADS]};
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&runners[i].thread, NULL, run_all_jobs, &runners[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(runners[i].thread, NULL);
    pthread_barrier_destroy(&barrier);
    for (size_t i = 0; i < THREADS; i++)
        assert_string_equal(runners[i].complaint, "");
    free(expected);
    samples_destroy(in);
}

static void assert_clean_exit(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void expect_in_child(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "in the child: %s: %s\n", what, pel_last_error());
    _exit(EXIT_FAILURE);
}

static bool blames_the_fork(pel_status status) {
    return status == PEL_ERROR_DEVICE && strstr(pel_last_error(), "fork");
}

static void use_after_fork(pel_queue *queue, const samples *in, outputs *inherited, bool real_gpu,
                           uint64_t expected) {
    alarm(CHILD_SECONDS);
    for (size_t i = 0; i < job_count; i++) {
        outputs out = {0};
        expect_in_child(blames_the_fork(jobs[i].run(queue, in, &out)), jobs[i].name);
        outputs_free(&out);
    }
    expect_in_child(blames_the_fork(pel_queue_wait(queue)), "wait");
    expect_in_child(blames_the_fork(pel_queue_trim(queue)), "trim");
    outputs_free(inherited);
    pel_queue_destroy(&queue);

    if (real_gpu)
        expect_in_child(blames_the_fork(pel_queue_create(
                            &queue, &(pel_queue_options){.backend = PEL_BACKEND_CUDA})),
                        "a new GPU queue");
    outputs out = {0};
    const pel_queue_options cpu = {.backend = PEL_BACKEND_CPU, .threads = 1};
    expect_in_child(pel_queue_create(&queue, &cpu) == PEL_OK &&
                        pel_decode(queue, in->files[0], out.images, NULL) == PEL_OK &&
                        outputs_digest(queue, &out) == expected,
                    "a new CPU queue");
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    _exit(EXIT_SUCCESS); /* what the child inherited would count as leaked */
#else
    exit(EXIT_SUCCESS);
#endif
}

static void a_forked_child_gets_a_clear_error(void **state) {
    samples *in = samples_create(*state, true);
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 3});
    outputs out = {0};
    assert_ok(pel_decode(queue, in->files[0], out.images, NULL));
    const uint64_t expected = outputs_digest(queue, &out);
    assert_ok(pel_decode_batch(queue, in->files, SAMPLE_COUNT, out.images, NULL, NULL));

    const bool real_gpu = on_real_gpu(queue);
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        use_after_fork(queue, in, &out, real_gpu, expected);
    assert_clean_exit(child);

    outputs_free(&out);
    assert_ok(pel_decode(queue, in->files[0], out.images, NULL));
    assert_int_equal(outputs_digest(queue, &out), expected);
    pel_queue_destroy(&queue);
    samples_destroy(in);
}

typedef struct belongings {
    pel_queue *queue;
    pel_jpeg_decoder *decoder;
    pel_event *event;
    pel_image images[2];
    pel_buffer file;
} belongings;

/* The first are never freed. The second are, after CUDA has shut down, as a C++ static would be. */
static belongings abandoned, freed_late;

static void free_late(void) {
    pel_jpeg_decoder_destroy(&freed_late.decoder);
    pel_event_destroy(&freed_late.event);
    pel_image_free(&freed_late.images[0]);
    pel_queue_destroy(&freed_late.queue);
    pel_image_free(&freed_late.images[1]);
    pel_buffer_free(&freed_late.file);
}

/* Leaves a batch launched and another staged. */
static pel_status start_work(belongings *own, const char *device) {
    pel_queue_options options = {.threads = 3};
    PEL_TRY(pel_device_parse(device, &options));
    PEL_TRY(pel_queue_create(&own->queue, &options));
    PEL_TRY(pel_image_alloc(own->queue, own->images, 64, 48, PEL_TYPE_U8, PEL_LAYOUT_RGB, 0));
    PEL_TRY(pel_encode(own->queue, own->images, &own->file, NULL));
    const pel_bytes file = {own->file.data, own->file.size}, files[] = {file, file};
    PEL_TRY(pel_event_create(&own->event, own->queue));
    PEL_TRY(pel_jpeg_decoder_create(&own->decoder, own->queue));
    PEL_TRY(pel_jpeg_stage(own->decoder, files, 2, NULL));
    PEL_TRY(pel_jpeg_transfer(own->decoder));
    PEL_TRY(pel_jpeg_launch(own->decoder, own->images));
    PEL_TRY(pel_jpeg_stage(own->decoder, files, 2, NULL));
    return pel_event_record(own->event, own->queue);
}

static int exit_in_mid_work(const char *device) {
    alarm(CHILD_SECONDS);
    atexit(free_late);
    expect_in_child(start_work(&abandoned, device) == PEL_OK, "starting work");
    expect_in_child(start_work(&freed_late, device) == PEL_OK, "starting work");
    return EXIT_SUCCESS;
}

static void exiting_with_live_objects_is_clean(void **state) {
    char *const arguments[] = {"test_process", "--exit", on_gpu(*state) ? "cuda" : "cpu", NULL};
    pid_t child;
    assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
    assert_clean_exit(child);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--exit") == 0)
        return exit_in_mid_work(argv[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_give_the_single_threaded_results),
        cmocka_unit_test(a_forked_child_gets_a_clear_error),
        cmocka_unit_test(exiting_with_live_objects_is_clean),
    };
    return RUN_SUITE(tests, argc, argv);
}
