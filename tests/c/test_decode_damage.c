/* Untidy, damaged and hostile JPEGs. ISOPEL_MUTATIONS sets how many mutated files are tried. */
#include "codecs/jpeg/decode/batch.h"
#include "core/buffer.h"
#include "core/common.h"
#include "support/decoding.h"

#include <stdlib.h>
#include <string.h>

#define BYTES(text) ((pel_bytes){text, sizeof(text) - 1})

static size_t find(const pel_buffer *file, const char *marker) {
    const uint8_t *at = memmem(file->data, file->size, marker, 2);
    assert_non_null(at);
    return (size_t)(at - file->data);
}

static void splice(pel_buffer *file, size_t at, size_t removed, pel_bytes added) {
    assert_ok(pel_buffer_reserve(file, file->size + added.size));
    memmove(file->data + at + added.size, file->data + at + removed, file->size - at - removed);
    memcpy(file->data + at, added.data, added.size);
    file->size += added.size - removed;
}

/* The file has libjpeg-turbo's pixels and this status, and is decoded on the GPU if there is one.
 */
static void check_file(pel_queue *queue, pel_buffer *buffer, pel_status status, const char *words) {
    const pel_bytes file = bytes_of(buffer);
    jpeg_reference reference = read_reference(file, PEL_LAYOUT_RGB, 1);
    pel_image image = {0};
    pel_result result;
    assert_int_equal(reference.status, status);
    assert_fails(pel_jpeg_decode(queue, &file, 1, &image, &result, NULL), status,
                 on_gpu(queue) ? words : "");
    assert_int_equal(result.route, on_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU);
    check_reference(queue, &image, &reference);
    pel_image_free(&image);
    assert_int_equal(
        pel_jpeg_decode(queue, &file, 1, &image, NULL, &(pel_decode_options){.strict = true}),
        status == PEL_OK ? PEL_OK : PEL_ERROR_DATA);
    assert_int_equal(image.data != NULL, status == PEL_OK);
    pel_image_free(&image);
    pel_buffer_free(buffer);
}

static pel_buffer photo(int restart_interval) {
    return make_jpeg((jpeg_recipe){90, 70, .sampling = "22", .restart_interval = restart_interval});
}

static void check_insertion(pel_queue *queue, const char *marker, pel_bytes added,
                            pel_status status, const char *words) {
    pel_buffer file = photo(4);
    splice(&file, find(&file, marker), 0, added);
    check_file(queue, &file, status, words);
}

static void untidy_markers(void **state) {
    check_insertion(*state, "\xff\xdb", BYTES("\xff\xff\xff"), PEL_OK, "");
    check_insertion(*state, "\xff\xd1", BYTES("\xff\xff"), PEL_OK, "");
    check_insertion(*state, "\xff\xd9", BYTES("\xff\xd7\xff\xfe\0\4hi"), PEL_OK, "");
    check_insertion(*state, "\xff\xdb", BYTES("\xff\xee\0\22Adobe\0d\0\0\0\0\1more"), PEL_OK, "");
    check_insertion(*state, "\xff\xc4", BYTES("junk\xff\0"), PEL_WARNING, "junk");
    check_insertion(*state, "\xff\xd2", BYTES("twenty bytes too many"), PEL_WARNING, "spare bytes");
    check_insertion(*state, "\xff\xd9", BYTES("twenty bytes too many"), PEL_WARNING, "spare bytes");
}

static void other_pictures_in_the_file(void **state) {
    pel_buffer other = make_jpeg((jpeg_recipe){16, 8, .seed = 3}), file = photo(0);
    const uint8_t exif[] = {
        0xff, 0xe1, (other.size + 8) >> 8, (other.size + 8) & 255, 'E', 'x', 'i', 'f', 0, 0};
    splice(&file, 2, 0, bytes_of(&other)); /* a thumbnail */
    splice(&file, 2, 0, (pel_bytes){exif, sizeof exif});
    while (file.size < 1 << 20) /* and more pictures after the end, as in MPO */
        assert_ok(pel_buffer_append(&file, other.data, other.size));
    check_file(*state, &file, PEL_OK, "");
    pel_buffer_free(&other);
}

static void motion_jpeg_has_no_huffman_tables(void **state) {
    pel_buffer file = photo(0);
    const size_t first = find(&file, "\xff\xc4");
    splice(&file, first, find(&file, "\xff\xda") - first, BYTES(""));
    check_file(*state, &file, PEL_OK, "");
}

/* The first look at a file takes its scan to reach the last two bytes, which here it does not. */
static void a_scan_that_ends_before_it_seems_to(void **state) {
    pel_buffer other = photo(0), file = photo(3);
    assert_ok(pel_buffer_append(&file, other.data, other.size));
    check_file(*state, &file, PEL_OK, "");
    check_insertion(*state, "\xff\xd9", BYTES("\xff\xfe\0\4hi"), PEL_OK, "");
    pel_buffer_free(&other);
}

static void truncation_anywhere_in_the_scan(void **state) {
    const pel_buffer whole = photo(0);
    for (size_t size = whole.size - 1; size >= find(&whole, "\xff\xda") + 14;
         size -= size % 37 + 1) {
        pel_buffer file = {0};
        assert_ok(pel_buffer_append(&file, whole.data, size));
        const bool ends_properly = size % 2 && size < whole.size - 2;
        if (ends_properly)
            assert_ok(pel_buffer_append(&file, "\xff\xd9", 2));
        check_file(*state, &file, PEL_WARNING, "truncated");
    }
    free(whole.data);
}

/* Moves the first such pair in the scan to just after, across and just before a border. */
static void check_borders(pel_queue *queue, const pel_buffer *whole, const char *pair) {
    enum { PAST_HEADERS = 1000 };
    static uint8_t comment[PEL_PIECE_SIZE] = {0xff, 0xfe};
    assert_true(whole->size > (size_t)PEL_MIN_SHARED_PIECES * PEL_PIECE_SIZE);
    const pel_buffer data = {.data = whole->data + PAST_HEADERS,
                             .size = whole->size - PAST_HEADERS};
    for (size_t before = 0; before < 3; before++) {
        const size_t size =
            PEL_PIECE_SIZE - (PAST_HEADERS + find(&data, pair) + before) % PEL_PIECE_SIZE;
        assert_in_range(size, 4, sizeof comment);
        comment[2] = (uint8_t)((size - 2) >> 8);
        comment[3] = (uint8_t)(size - 2);
        pel_buffer file = {0};
        assert_ok(pel_buffer_append(&file, whole->data, whole->size));
        splice(&file, 2, 0, (pel_bytes){comment, size});
        check_file(queue, &file, PEL_OK, "");
    }
}

/* A large file is measured in stretches: by several threads, or with restart markers by one. */
static void pairs_at_the_border_of_a_stretch(void **state) {
    for (int interval = 0; interval <= 400; interval += 400) {
        pel_buffer whole = make_jpeg((jpeg_recipe){360, 300, PICTURE_NOISE, .sampling = "11",
                                                   .quality = 100, .restart_interval = interval});
        check_borders(*state, &whole, "\xff\0");
        check_borders(*state, &whole, "\xff\xd9");
        if (interval)
            check_borders(*state, &whole, "\xff\xd3");
        pel_buffer_free(&whole);
    }
}

static void levels_far_out_of_range_at_an_eighth(void **state) {
    sample_batch batch = make_batch(&(jpeg_recipe){90, 70, .quality = 100}, 1);
    batch.buffers[0].data[find(&batch.buffers[0], "\xff\xdb") + 5] = 20; /* luma's DC step */
    decode_and_check(*state, &batch, PEL_LAYOUT_RGB, 8);
    free_batch(&batch);
}

static void the_gpu_never_walks_more_than_a_picture_can_need(void **state) {
    static const uint8_t zeros[1 << 20];
    pel_buffer buffer = photo(0);
    splice(&buffer, buffer.size - 2, 0, (pel_bytes){zeros, sizeof zeros});
    const pel_bytes file = bytes_of(&buffer);
    jpeg_reference reference = read_reference(file, PEL_LAYOUT_RGB, 1);
    pel_image image = {0};
    pel_result result;
    assert_int_equal(pel_jpeg_decode(*state, &file, 1, &image, &result, NULL), PEL_WARNING);
    assert_int_equal(result.route, PEL_ROUTE_CPU);
    check_reference(*state, &image, &reference);
    pel_image_free(&image);
    pel_buffer_free(&buffer);
}

static void check_refusal(pel_queue *queue, pel_buffer *buffer, pel_decode_options options,
                          pel_status status, const char *words) {
    const pel_bytes file = bytes_of(buffer);
    pel_image image = {0};
    assert_fails(pel_jpeg_decode(queue, &file, 1, &image, NULL, &options), status, words);
    assert_null(image.data);
    pel_buffer_free(buffer);
}

static void check_frame_edit(pel_queue *queue, size_t offset, pel_bytes edit, pel_status status,
                             const char *words) {
    pel_buffer file = photo(0);
    splice(&file, find(&file, "\xff\xc0") + offset, edit.size, edit);
    check_refusal(queue, &file, (pel_decode_options){0}, status, words);
}

static void refusals_name_their_cause(void **state) {
    check_frame_edit(*state, 1, BYTES("\xc3"), PEL_ERROR_UNSUPPORTED, "lossless");
    check_frame_edit(*state, 1, BYTES("\xc5"), PEL_ERROR_UNSUPPORTED, "hierarchical");
    check_frame_edit(*state, 4, BYTES("\x0c"), PEL_ERROR_UNSUPPORTED, "12-bit");
    check_frame_edit(*state, 5, BYTES("\0\0"), PEL_ERROR_UNSUPPORTED, "DNL");
    check_frame_edit(*state, 14, BYTES("\x31"), PEL_ERROR_UNSUPPORTED, "fractional");
    check_frame_edit(*state, 5, BYTES("\xff\xdc\xff\xdc"), PEL_ERROR_LIMIT, "65500x65500");

    pel_buffer file = make_jpeg((jpeg_recipe){8, 8, .progressive = true});
    for (int i = 0; i < 10000; i++)
        splice(&file, file.size - 2, 0, BYTES("\xff\xda\0\x08\1\1\0\1\x3f\0\0"));
    check_refusal(*state, &file, (pel_decode_options){0}, PEL_ERROR_LIMIT, "500 scans");
    file = photo(0);
    check_refusal(*state, &file, (pel_decode_options){.max_metadata = 100}, PEL_ERROR_LIMIT,
                  "max_metadata");
    check_refusal(*state, &file, (pel_decode_options){0}, PEL_ERROR_DATA, "empty");
    file = photo(0);
    splice(&file, 2, 0, BYTES("\xff\xde\0\x0b\x08\0\x46\0\x5a\1\1\x11\0"));
    check_refusal(*state, &file, (pel_decode_options){0}, PEL_ERROR_UNSUPPORTED, "hierarchical");
}

static void check_mutant(pel_queue *queue, const sample_batch *batch, size_t i, size_t *compared) {
    const pel_result *result = &batch->results[i];
    if (result->status == PEL_ERROR_LIMIT)
        return;
    jpeg_reference reference = read_reference(batch->files[i], PEL_LAYOUT_RGB, 1);
    if ((result->status < 0) != (reference.status < 0) && result->status != PEL_ERROR_UNSUPPORTED)
        fail_msg("ours: %s \"%s\"; libjpeg-turbo's: %s", pel_status_name(result->status),
                 result->message, pel_status_name(reference.status));
    assert_int_equal(batch->images[i].data != NULL, result->status >= 0);
    if (result->status >= 0 && reference.in_range) {
        assert_same_pixels(queue, &batch->images[i], &reference.image);
        ++*compared;
    }
    free(reference.image.data);
}

/* After a changed byte the true decode can stay out of step with what looks like blank blocks. */
static void damage_in_a_blank_stretch(void **state) {
    enum { COUNT = 30 };
    jpeg_recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] = (jpeg_recipe){i ? 600 : 2000, i ? 400 : 1200, PICTURE_FLAT,
                                   .sampling = i % 2 ? "21" : "22", .quality = 100};
    sample_batch batch = make_batch(recipes, COUNT);
    uint64_t seed = 4;
    for (int i = 0; i < COUNT; i++)
        batch.buffers[i].data[find(&batch.buffers[i], "\xff\xda") + 200 + i] =
            (uint8_t)random_between(&seed, 0, 254);
    pel_jpeg_decode(*state, batch.files, COUNT, batch.images, batch.results, NULL);
    size_t compared = 0;
    for (size_t i = 0; i < COUNT; i++)
        check_mutant(*state, &batch, i, &compared);
    assert_true(compared > COUNT / 2);
    free_batch(&batch);
}

/* Every fourth file is left whole. The batch is decoded twice, into memory with different pasts. */
static size_t check_mutated_batch(pel_queue *queue, uint64_t *seed) {
    enum { COUNT = 100 };
    const pel_decode_options options = {.layout = PEL_LAYOUT_RGB, .max_pixels = 1 << 18};
    sample_batch batch = make_random_batch(seed, COUNT, random_next(seed) % 8 ? 64 : 256);
    pel_image again[COUNT] = {0};
    pel_result *second = calloc(COUNT, sizeof *second);
    size_t compared = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if (i % 4)
            mutate_jpeg(&batch.buffers[i], seed);
        batch.files[i] = bytes_of(&batch.buffers[i]);
    }
    pel_jpeg_decode(queue, batch.files, COUNT, batch.images, batch.results, &options);
    pel_jpeg_decode(queue, batch.files, COUNT, again, second, &options);
    assert_ok(pel_queue_wait(queue));
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_not_equal(second[i].status, PEL_ERROR_DEVICE);
        assert_int_equal(second[i].status, i % 4 ? batch.results[i].status : PEL_OK);
        assert_string_equal(second[i].message, batch.results[i].message);
        if (second[i].status >= 0)
            assert_same_pixels(queue, &again[i], &batch.images[i]);
        check_mutant(queue, &batch, i, &compared);
        pel_image_free(&again[i]);
    }
    free(second);
    free_batch(&batch);
    return compared;
}

static long mutation_batches(void) {
    return PEL_CEIL_DIV(count_mutations(600), 75);
}

static void mutations_among_good_files(void **state) {
    const long batches = mutation_batches();
    uint64_t seed = seed_of_mutations(1);
    size_t compared = 0;
    for (long i = 0; i < batches; i++)
        compared += check_mutated_batch(*state, &seed);
    print_message("%ld mutated and %ld whole files, %zu with pixels to compare\n", 75 * batches,
                  25 * batches, compared);
    assert_true(compared > 50 * (size_t)batches);
}

static void decode_strictly(pel_queue *queue, sample_batch *batch, pel_rect region) {
    pel_jpeg_decode(queue, batch->files, batch->count, batch->images, batch->results,
                    &(pel_decode_options){.strict = true, .region = region, .max_pixels = 1 << 18});
    for (size_t i = 0; i < batch->count; i++)
        pel_image_free(&batch->images[i]);
}

static void check_strict_refusal(pel_queue *queue, pel_buffer *file, const char *words) {
    check_refusal(queue, file, (pel_decode_options){.strict = true}, PEL_ERROR_DATA, words);
}

static void strict_finds_what_libjpeg_turbo_overlooks(void **state) {
    for (size_t spare = 1; spare < 10; spare++)
        for (int restarts = 0; restarts < 2; restarts++) {
            pel_buffer file = photo(4 * restarts);
            splice(&file, find(&file, restarts ? "\xff\xd6" : "\xff\xd9"), 0,
                   (pel_bytes){"123456789", spare});
            check_strict_refusal(*state, &file, "spare bytes");
        }
    /* A mid-gray block is 00 1010. In eight of them here an invalid code of 17 bits stands for
     * the 00, which changes no pixel. */
    pel_buffer file =
        make_jpeg((jpeg_recipe){800, 800, PICTURE_FLAT, 128, .color_space = PEL_LAYOUT_GRAY});
    uint8_t bits[21] = {0}, stuffed[2 * sizeof bits];
    size_t size = 0;
    for (size_t i = 0; i < 8 * sizeof bits; i++)
        bits[i / 8] |= (uint8_t)((i % 21 != 18 && i % 21 != 20) << (7 - i % 8));
    for (size_t i = 0; i < sizeof bits; i++)
        if ((stuffed[size++] = bits[i]) == 0xff)
            stuffed[size++] = 0;
    splice(&file, find(&file, "\xff\xda") + 10, 6, (pel_bytes){stuffed, size});
    check_strict_refusal(*state, &file, "invalid Huffman code");
}

/* Whatever the damage, and wherever it is beside the region. */
static void strict_gives_the_verdict_of_the_cpu(void **state) {
    enum { COUNT = 100 };
    pel_queue *cpu = create_reference_queue(1);
    uint64_t seed = seed_of_mutations(5);
    size_t refused = 0, batches = (size_t)mutation_batches() / (on_emulator(*state) ? 2 : 1);
    for (size_t round = 0; round < batches; round++) {
        sample_batch batch = make_random_batch(&seed, COUNT, round % 4 ? 64 : 160);
        pel_status whole[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            mutate_jpeg(&batch.buffers[i], &seed);
            batch.files[i] = bytes_of(&batch.buffers[i]);
        }
        decode_strictly(cpu, &batch, (pel_rect){0});
        for (size_t i = 0; i < COUNT; i++)
            whole[i] = batch.results[i].status;
        decode_strictly(*state, &batch, (pel_rect){0, 0, round % 2, round % 2});
        for (size_t i = 0; i < COUNT; i++) {
            assert_int_equal(batch.results[i].status, whole[i]);
            refused += whole[i] < 0;
        }
        free_batch(&batch);
    }
    assert_in_range(refused, batches * COUNT / 4, batches * (COUNT - 5));
    pel_queue_destroy(&cpu);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_markers),
        cmocka_unit_test(other_pictures_in_the_file),
        cmocka_unit_test(motion_jpeg_has_no_huffman_tables),
        cmocka_unit_test(a_scan_that_ends_before_it_seems_to),
        cmocka_unit_test(truncation_anywhere_in_the_scan),
        cmocka_unit_test(pairs_at_the_border_of_a_stretch),
        cmocka_unit_test(levels_far_out_of_range_at_an_eighth),
        cmocka_unit_test(the_gpu_never_walks_more_than_a_picture_can_need),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(damage_in_a_blank_stretch),
        cmocka_unit_test(mutations_among_good_files),
        cmocka_unit_test(strict_finds_what_libjpeg_turbo_overlooks),
        cmocka_unit_test(strict_gives_the_verdict_of_the_cpu),
    };
    return RUN_SUITE(tests, argc, argv);
}
