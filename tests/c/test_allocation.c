/* Running out of resources, and giving them all back. ISOPEL_LONG_TESTS=1 gives the full counts. */
#include "faults/faults.h"
#include "support/workload.h"

#include "core/common.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const pel_queue_options few_threads = {.threads = 3};

static bool long_run(void) {
    const char *setting = getenv("ISOPEL_LONG_TESTS");
    return setting && strcmp(setting, "1") == 0;
}

static long open_files(void) {
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* AddressSanitizer keeps freed memory aside, so this says nothing under it. */
static long resident_bytes(void) {
#ifdef __SANITIZE_ADDRESS__
    return 0;
#else
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
#endif
}

/* On a new queue, since a used one has pooled what the job needs. Says whether the job got as far
 * as the refusal. */
static bool refuse_one_request(const job *chosen, const samples *in, uint64_t expected,
                               long granted, bool persistent, long *errors) {
    const long held = faults_held();
    pel_queue *queue = create_queue(&few_threads);
    outputs out = {0};
    faults_arm(granted, persistent);
    const pel_status status = chosen->run(queue, in, &out);
    const bool reached = faults_disarm();
    *errors += status < 0;
    check_right_or_out_of_memory(queue, chosen, status, &out, expected);
    if (job_digest(queue, chosen, in) != expected)
        fail_msg("%s: the queue no longer works after request %ld failed: %s", chosen->name,
                 granted, pel_last_error());
    pel_queue_destroy(&queue);
    if (faults_held() != held)
        fail_msg("%s leaks %ld resources when request %ld fails", chosen->name,
                 faults_held() - held, granted);
    return reached;
}

/* A pool that is refused once frees its cache and asks again, so only a lasting shortage reaches
 * every error path. A single refusal reaches the paths that carry on. */
static void each_request_of_each_job_can_fail(void **state) {
    samples *in = samples_create(*state, false);
    uint64_t *expected = reference_digests(in);
    assert_ok(pel_queue_trim(*state)); /* or a refused queue would take back its cache */
    const long files = open_files();
    const bool both_ways = long_run() || !on_gpu(*state);
    long total = 0;
    for (size_t i = 0; i < job_count; i++) {
        long errors = 0;
        for (int persistent = !both_ways; persistent <= 1; persistent++)
            for (long granted = 0;
                 refuse_one_request(&jobs[i], in, expected[i], granted, persistent, &errors);
                 granted++)
                total++;
        if (errors == 0)
            fail_msg("%s never failed, so its requests are not being seen", jobs[i].name);
    }
    print_message("%ld refusals in %zu jobs\n", total, job_count);
    assert_int_equal(open_files(), files);
    free(expected);
    samples_destroy(in);
}

static void each_request_of_a_new_queue_can_fail(void **state) {
    const pel_queue_options options = {.backend = pel_queue_backend(*state)};
    const long held = faults_held();
    long granted = 0;
    for (bool reached = true; reached; granted++) {
        pel_queue *queue;
        faults_arm(granted, false);
        const pel_status status = pel_queue_create(&queue, &options);
        reached = faults_disarm();
        assert_fails(status, reached ? PEL_ERROR_MEMORY : PEL_OK, reached ? "memory" : "");
        assert_int_equal(queue == NULL, reached);
        pel_queue_destroy(&queue);
        assert_int_equal(faults_held(), held);
    }
    assert_true(granted > 1);
}

/* The results outlive their queue. */
static void creating_and_destroying_leaves_nothing(void **state) {
    samples *in = samples_create(*state, false);
    const size_t cycles = long_run() ? 1000 : 2 * job_count, settled = cycles / 2;
    const long held = faults_held();
    long resident = 0, files = 0;
    for (size_t cycle = 0; cycle < cycles; cycle++) {
        pel_queue *queue = create_queue(&few_threads);
        outputs out = {0};
        assert_ok(jobs[cycle % job_count].run(queue, in, &out));
        pel_queue_destroy(&queue);
        outputs_free(&out);
        assert_int_equal(faults_held(), held);
        if (cycle == settled)
            resident = resident_bytes(), files = open_files();
    }
    if (!on_emulator(*state)) /* which keeps the stacks of every thread that has launched */
        assert_in_range(resident_bytes(), 0, resident + (8 << 20));
    assert_int_equal(open_files(), files);
    samples_destroy(in);
}

enum { MIXED_FILES = 256 };

static void encode_mixed_sizes(pel_queue *queue, int32_t longest, pel_buffer *buffers,
                               pel_bytes *files) {
    uint64_t seed = 9;
    pel_image noise = random_image(queue, &seed, longest, longest, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (int i = 0; i < MIXED_FILES; i++) {
        const int32_t most = i % 16 ? longest / 4 : longest;
        const pel_rect part = {0, 0, random_between(&seed, 1, most),
                               random_between(&seed, 1, most)};
        pel_image view;
        assert_ok(pel_image_view(&noise, part, &view));
        assert_ok(pel_encode(queue, &view, &buffers[i],
                             &(pel_encode_options){.quality = 50, .subsampling = i % 4}));
        files[i] = (pel_bytes){buffers[i].data, buffers[i].size};
    }
    pel_image_free(&noise);
}

/* Each pass takes all the files, in the same batches of uneven sizes. */
static void decode_passes(pel_queue *queue, const pel_bytes *files, long passes) {
    static const size_t ends[] = {1, 8, 61, MIXED_FILES};
    static pel_image images[MIXED_FILES];
    for (long pass = 0; pass < passes; pass++) {
        for (size_t i = 0, first = 0; i < PEL_COUNT(ends); first = ends[i++]) {
            assert_ok(pel_decode_batch(queue, files + first, ends[i] - first, images, NULL, NULL));
            for (size_t image = 0; image < ends[i] - first; image++)
                pel_image_free(&images[image]);
        }
    }
    assert_ok(pel_queue_wait(queue));
}

static size_t pooled_bytes(pel_queue *queue) {
    pel_memory_usage usage;
    assert_ok(pel_queue_get_usage(queue, &usage));
    return usage.host_bytes + usage.pinned_bytes + usage.device_bytes;
}

static void decoding_leaves_memory_flat(void **state) {
    const bool slow = on_emulator(*state);
    const long passes = long_run() ? PEL_CEIL_DIV(1000000, MIXED_FILES) : slow ? 1 : 20;
    pel_buffer buffers[MIXED_FILES] = {0};
    pel_bytes files[MIXED_FILES];
    encode_mixed_sizes(*state, slow ? 40 : 256, buffers, files);

    pel_queue *queue = create_queue(NULL);
    decode_passes(queue, files, slow ? 1 : 10);
    const long held = faults_held(), resident = resident_bytes();
    const size_t pooled = pooled_bytes(queue);
    decode_passes(queue, files, passes);
    print_message("after %ld more decodes: %+ld resources, %+ld pooled and %+ld resident bytes\n",
                  passes * MIXED_FILES, faults_held() - held, (long)(pooled_bytes(queue) - pooled),
                  resident_bytes() - resident);
    /* How many blocks are in use at once depends a little on how threads and the GPU interleave. */
    const bool exact = pel_queue_threads(queue) == 1 || slow;
    assert_in_range(faults_held(), 0, held + (exact ? 0 : 32));
    assert_in_range(pooled_bytes(queue), 0, pooled + (exact ? 0 : pooled / 4));
    assert_in_range(resident_bytes(), 0, resident + (8 << 20));
    pel_queue_destroy(&queue);
    for (int i = 0; i < MIXED_FILES; i++)
        pel_buffer_free(&buffers[i]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_request_of_each_job_can_fail),
        cmocka_unit_test(each_request_of_a_new_queue_can_fail),
        cmocka_unit_test(creating_and_destroying_leaves_nothing),
        cmocka_unit_test(decoding_leaves_memory_flat),
    };
    return RUN_SUITE(tests, argc, argv);
}
