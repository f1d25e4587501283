/* Takes all of the GPU's memory for a moment, so nothing else should use the GPU meanwhile. */
#include "support/workload.h"

#include <stdlib.h>

enum { MAX_HOARD = 4096, ROW = 1024 };

/* Images of halving sizes, down to the pool's smallest, each as often as it fits. */
static size_t take_all_memory(pel_queue *queue, pel_image *hoard, size_t count) {
    for (int32_t rows = 1 << 24; rows > 0; rows /= 2) {
        pel_status status;
        while ((status = pel_image_alloc(queue, &hoard[count], ROW, rows, PEL_TYPE_U8,
                                         PEL_LAYOUT_GRAY, PEL_MEMORY_DEVICE)) == PEL_OK)
            assert_in_range(++count, 1, MAX_HOARD - 1);
        assert_fails(status, PEL_ERROR_MEMORY, "GPU memory");
    }
    return count;
}

static void a_full_gpu_is_an_error_that_passes(void **state) {
    if (!on_real_gpu(*state))
        skip();
    static pel_image hoard[MAX_HOARD];
    samples *in = samples_create(*state, true);
    uint64_t *expected = reference_digests(in);
    pel_queue *queue = create_queue(NULL), *hoarder = create_queue(NULL);

    size_t count = 0, errors = 0;
    for (size_t i = 0; i < job_count; i++) {
        /* Again each time: the driver and other processes give memory back when they please. */
        assert_ok(pel_queue_trim(queue));
        count = take_all_memory(hoarder, hoard, count);
        outputs out = {0};
        const pel_status status = jobs[i].run(queue, in, &out);
        errors += status < 0;
        check_right_or_out_of_memory(queue, &jobs[i], status, &out, expected[i]);
    }
    pel_queue_destroy(&hoarder);
    for (size_t i = 0; i < count; i++)
        pel_image_free(&hoard[i]);
    print_message("%zu of %zu jobs ran out of memory\n", errors, job_count);
    assert_true(errors > job_count / 2);

    for (size_t i = 0; i < job_count; i++)
        if (job_digest(queue, &jobs[i], in) != expected[i])
            fail_msg("%s no longer works: %s", jobs[i].name, pel_last_error());
    pel_queue_destroy(&queue);
    free(expected);
    samples_destroy(in);
}

static void a_png_that_finds_no_room_is_encoded_on_the_host(void **state) {
    if (!on_real_gpu(*state))
        skip();
    static pel_image hoard[MAX_HOARD];
    const pel_encode_options png = {.format = PEL_FORMAT_PNG};
    pel_queue *queue = create_queue(NULL);
    uint64_t seed = 1;
    pel_image image = random_image(queue, &seed, 3000, 3000, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_buffer expected = {0}, file = {0};
    pel_result result;
    assert_ok(pel_encode(queue, &image, &expected, &png));
    const size_t count = take_all_memory(queue, hoard, 0);
    assert_ok(pel_encode_batch(queue, &image, 1, &file, &result, &png));
    assert_int_equal(result.route, PEL_ROUTE_CPU);
    assert_int_equal(file.size, expected.size);
    assert_memory_equal(file.data, expected.data, file.size);
    for (size_t i = 0; i < count; i++)
        pel_image_free(&hoard[i]);
    pel_buffer_free(&file);
    pel_buffer_free(&expected);
    pel_image_free(&image);
    pel_queue_destroy(&queue);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_gpu_is_an_error_that_passes),
        cmocka_unit_test(a_png_that_finds_no_room_is_encoded_on_the_host)};
    return RUN_SUITE(tests, argc, argv);
}
