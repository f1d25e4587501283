/* Progressive JPEGs on the GPU route. test_progressive.c holds the host's decoder to
 * libjpeg-turbo's coefficients, so that serves as the reference where those are too large for its
 * IDCT. ISOPEL_MUTATIONS sets how many mutated files are tried. */
#include "core/buffer.h"
#include "core/common.h"
#include "support/decoding.h"
#include "support/progressive_samples.h"

#include <stdlib.h>

/* NULL leaves the choice to the decoder. */
static void force_route(const char *route) {
    assert_int_equal(route ? setenv("ISOPEL_JPEG_PROGRESSIVE", route, 1)
                           : unsetenv("ISOPEL_JPEG_PROGRESSIVE"),
                     0);
}

static void need_gpu(const pel_queue *queue) {
    if (!on_gpu(queue))
        skip();
}

static void put_file(sample_batch *batch, size_t i, pel_buffer file) {
    batch->buffers[i] = file;
    batch->files[i] = bytes_of(&file);
}

/* Both routes give the same outcome and pixels. Returns how many files stayed on the GPU's. */
static size_t compare_routes(pel_queue *queue, sample_batch *batch, pel_decode_options options) {
    sample_batch host = allocate_batch(batch->count);
    size_t on_gpu_route = 0;
    options.layout = PEL_LAYOUT_NATIVE;
    force_route("gpu");
    pel_jpeg_decode(queue, batch->files, batch->count, batch->images, batch->results, &options);
    force_route("hybrid");
    pel_jpeg_decode(queue, batch->files, batch->count, host.images, host.results, &options);
    assert_ok(pel_queue_wait(queue));
    for (size_t i = 0; i < batch->count; i++) {
        assert_int_not_equal(batch->results[i].status, PEL_ERROR_DEVICE);
        assert_int_equal(batch->results[i].status, host.results[i].status);
        assert_string_equal(batch->results[i].message, host.results[i].message);
        assert_int_equal(batch->images[i].data != NULL, host.results[i].status >= 0);
        if (host.results[i].status >= 0)
            assert_same_pixels(queue, &batch->images[i], &host.images[i]);
        on_gpu_route += batch->results[i].route == PEL_ROUTE_GPU;
    }
    free_batch(&host);
    return on_gpu_route;
}

static void any_scans_with_and_without_restarts(void **state) {
    enum { COUNT = 15 };
    need_gpu(*state);
    uint64_t seed = 1;
    for (int round = 0; round < (on_emulator(*state) ? 4 : 40); round++) {
        sample_batch batch = allocate_batch(COUNT);
        for (size_t i = 0; i < COUNT; i++)
            put_file(&batch, i, make_progressive(&seed, random_outline(&seed, i % 8 ? 60 : 300)));
        const pel_decode_options options = {.shrink = round % 2 ? 1 << round / 2 % 4 : 1};
        assert_int_equal(compare_routes(*state, &batch, options), COUNT);
        free_batch(&batch);
    }
}

/* Codes of 16 bits, several groups, several series of segments, and the longest end-of-band runs.
 */
static void large_files(void **state) {
    const outline outlines[] = {
        {601, 403, 3, .busy_blocks = 256, .scans = SCANS_LIBJPEG},
        {500, 400, 1, .restart_interval = 700, .busy_blocks = 256, .scans = SCANS_MOZJPEG},
        {500, 400, 3, .restart_interval = 7, .busy_blocks = 64, .scans = SCANS_LIBJPEG},
        {1600, 1400, 1, .busy_blocks = 0, .scans = SCANS_LIBJPEG},
        {700, 700, 1, .busy_blocks = 1, .scans = SCANS_LIBJPEG},
    };
    need_gpu(*state);
    uint64_t seed = 2;
    sample_batch batch = allocate_batch(PEL_COUNT(outlines));
    for (size_t i = 0; i < batch.count; i++)
        put_file(&batch, i, make_progressive(&seed, outlines[i]));
    assert_int_equal(compare_routes(*state, &batch, (pel_decode_options){0}), batch.count);
    free_batch(&batch);
}

static void pictures_of_every_kind_are_libjpeg_turbos(void **state) {
    enum { COUNT = 24 };
    static const pel_layout layouts[] = {PEL_LAYOUT_RGB, PEL_LAYOUT_GRAY};
    uint64_t seed = 3;
    force_route("gpu");
    for (int round = 0; round < (on_real_gpu(*state) ? 8 : 2); round++) {
        jpeg_recipe recipes[COUNT];
        for (int i = 0; i < COUNT; i++) {
            recipes[i] = random_recipe(&seed, i % 8 ? 100 : on_real_gpu(*state) ? 1500 : 400);
            recipes[i].progressive = i % 6 < 5;
            recipes[i].arithmetic = false;
        }
        recipes[0].picture = round % 2 ? PICTURE_GRID : PICTURE_CHECKS;
        recipes[0].seed = 16;
        sample_batch batch = make_batch(recipes, COUNT);
        decode_and_check(*state, &batch, layouts[round % 2], 1 << round / 2);
        for (int i = 0; on_gpu(*state) && i < COUNT; i++)
            assert_int_equal(batch.results[i].route, PEL_ROUTE_GPU);
        free_batch(&batch);
    }
}

/* One large file is the host's even beside many small ones, which are the GPU's. */
static void each_file_goes_where_it_is_done_sooner(void **state) {
    enum { COUNT = 25 };
    need_gpu(*state);
    jpeg_recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] = (jpeg_recipe){i == 7 ? 1200 : 160, i == 7 ? 900 : 120, .seed = (uint32_t)i,
                                   .sampling = "22", .progressive = true};
    sample_batch batch = make_batch(recipes, COUNT);
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 1});
    force_route(NULL);
    decode_and_check(queue, &batch, PEL_LAYOUT_RGB, 1);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(batch.results[i].route, i == 7 ? PEL_ROUTE_HYBRID : PEL_ROUTE_GPU);
    pel_queue_destroy(&queue);
    free_batch(&batch);
}

/* Either pass may start first. The sequential file with a comment before its end is only found out
 * while it is staged. */
static void passes_in_either_order(void **state) {
    enum { COUNT = 40 };
    force_route("gpu");
    pel_queue *queue = create_queue(&(pel_queue_options){.threads = 2});
    (void)state;
    for (int place = 0; place < COUNT; place += COUNT - 1) {
        jpeg_recipe recipes[COUNT];
        for (int i = 0; i < COUNT; i++)
            recipes[i] = (jpeg_recipe){20 + i, 20, .seed = (uint32_t)i, .progressive = i == place};
        sample_batch batch = make_batch(recipes, COUNT);
        batch.buffers[5].size -= 2;
        assert_ok(pel_buffer_append(&batch.buffers[5], "\xff\xfe\0\4hi\xff\xd9", 8));
        batch.files[5] = bytes_of(&batch.buffers[5]);
        decode_and_check(queue, &batch, PEL_LAYOUT_RGB, 1);
        assert_int_equal(batch.results[place].route, on_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU);
        free_batch(&batch);
    }
    pel_queue_destroy(&queue);
}

/* Every fourth file is left whole. Half the others get a flipped bit, which mostly leaves the
 * markers in order and so reaches the kernels. */
static void mutations_among_good_files(void **state) {
    enum { COUNT = 100, ORIGINALS = 5 };
    need_gpu(*state);
    const long batches = PEL_CEIL_DIV(count_mutations(300), 75);
    uint64_t seed = seed_of_mutations(4);
    size_t kept = 0;
    for (long round = 0; round < batches; round++) {
        sample_batch batch = allocate_batch(COUNT);
        for (size_t i = 0; i < ORIGINALS; i++) {
            outline wanted = random_outline(&seed, round % 8 == 7 ? 160 : 40);
            wanted.scans = on_emulator(*state) && i > 0 ? (scan_style)(1 + i % 2) : wanted.scans;
            put_file(&batch, i, make_progressive(&seed, wanted));
        }
        for (size_t i = COUNT; i-- > 0;) {
            pel_buffer *file = &batch.buffers[i];
            if (i >= ORIGINALS)
                assert_ok(pel_buffer_append(file, batch.files[i % ORIGINALS].data,
                                            batch.files[i % ORIGINALS].size));
            if (i % 4 && random_next(&seed) % 2)
                mutate_jpeg(file, &seed);
            else if (i % 4)
                file->data[random_next(&seed) % file->size] ^=
                    (uint8_t)(1 << random_next(&seed) % 8);
            batch.files[i] = bytes_of(file);
        }
        kept += compare_routes(
            *state, &batch, (pel_decode_options){.max_pixels = 1 << 18, .strict = round % 4 == 3});
        for (size_t i = 0; i < COUNT; i += 4)
            assert_int_equal(batch.results[i].route, PEL_ROUTE_GPU);
        free_batch(&batch);
    }
    print_message("%ld mutated and %ld whole files, %zu kept on the GPU route\n", 75 * batches,
                  25 * batches, kept);
    assert_in_range(kept, 30 * batches, 80 * batches);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_scans_with_and_without_restarts),
        cmocka_unit_test(large_files),
        cmocka_unit_test(pictures_of_every_kind_are_libjpeg_turbos),
        cmocka_unit_test(each_file_goes_where_it_is_done_sooner),
        cmocka_unit_test(passes_in_either_order),
        cmocka_unit_test(mutations_among_good_files),
    };
    return RUN_SUITE(tests, argc, argv);
}
