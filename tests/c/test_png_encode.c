/* The PNG encoder: libpng reads its files back, and every back end writes the same ones. */
#include "support/png_writing.h"
#include "support/suite.h"
#include <isopel/helpers.h>

#include <stdlib.h>
#include <string.h>

enum { BAND = 32768, STRIPE = 128 * BAND, IDAT = 65536, MAX_BATCH = 64 };

static const pel_encode_options png = {.format = PEL_FORMAT_PNG};

/* Encodes host pictures as one batch, from odd addresses and pitches, and frees them. */
static void check_batch(pel_queue *queue, uint64_t *seed, pel_image *pictures, size_t count) {
    guarded_image sources[MAX_BATCH];
    pel_image images[MAX_BATCH] = {0};
    pel_buffer files[MAX_BATCH] = {0}, alone = {0};
    pel_result results[MAX_BATCH];
    for (size_t i = 0; i < count; i++) {
        const pel_image *picture = &pictures[i];
        sources[i] = guarded_create(queue, seed, picture->width, picture->height, picture->type,
                                    picture->layout);
        assert_ok(pel_copy(queue, picture, &sources[i].image));
        images[i] = sources[i].image;
    }
    assert_ok(pel_encode_batch(queue, images, count, files, results, &png));
    pel_queue *reference = create_reference_queue(1);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(results[i].route, on_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU);
        assert_true(libpng_reads_back((pel_bytes){files[i].data, files[i].size}, &pictures[i]));
        assert_ok(pel_encode(reference, &pictures[i], &alone, &png));
        assert_int_equal(files[i].size, alone.size);
        assert_memory_equal(files[i].data, alone.data, alone.size);
        guarded_check_and_free(queue, &sources[i]);
        pel_buffer_free(&files[i]);
        free(pictures[i].data);
    }
    pel_buffer_free(&alone);
    pel_queue_destroy(&reference);
}

static pel_image random_picture(uint64_t *seed, size_t most_bytes) {
    uint8_t script[PNG_SCRIPT_HEADER + 200 * PNG_SCRIPT_STEP];
    const uint8_t lengths = (uint8_t)random_next(seed) | 31; /* some pictures have short steps */
    for (size_t i = 0; i < sizeof script; i++)
        script[i] = (uint8_t)random_next(seed) & (i && i % PNG_SCRIPT_STEP == 0 ? lengths : 255);
    return draw_script((pel_bytes){script, sizeof script}, most_bytes);
}

static pel_image black_picture(int32_t width, int32_t height, pel_type type, pel_layout layout) {
    pel_image picture = {.width = width,
                         .height = height,
                         .type = type,
                         .layout = layout,
                         .memory = PEL_MEMORY_HOST};
    picture.pitch = pel_image_row_size(&picture);
    picture.data = calloc(picture.pitch, (size_t)height);
    assert_non_null(picture.data);
    return picture;
}

static void add_noise(uint64_t *seed, const pel_image *picture, size_t first, size_t count,
                      uint8_t mask) {
    for (size_t i = first; i < first + count; i++)
        ((uint8_t *)picture->data)[i] = (uint8_t)random_next(seed) & mask;
}

static void random_pictures_read_back(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < (on_emulator(*state) ? 2 : 12); round++) {
        pel_image pictures[40];
        for (size_t i = 0; i < PEL_COUNT(pictures); i++)
            pictures[i] = random_picture(&seed, (size_t)random_between(&seed, 4, 7) << i % 16);
        check_batch(*state, &seed, pictures, PEL_COUNT(pictures));
    }
}

/* Around the widths at which a row fills a band, and at which it takes a third. */
static void long_rows_are_cut_into_pieces(void **state) {
    uint64_t seed = 2;
    pel_image pictures[] = {
        black_picture(BAND - 1, 2, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
        black_picture(BAND, 3, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
        black_picture(2 * BAND - 2, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY),
        black_picture(BAND / 3 + 9, 2, PEL_TYPE_U8, PEL_LAYOUT_BGR),
        black_picture(BAND / 4 + 1, 2, PEL_TYPE_U16, PEL_LAYOUT_BGRA),
    };
    for (size_t i = 0; i < PEL_COUNT(pictures); i++) {
        uint8_t *bytes = pictures[i].data;
        const size_t pitch = pictures[i].pitch;
        for (size_t at = 0; at < pitch * (size_t)pictures[i].height; at++)
            bytes[at] = (uint8_t)(at % pitch / 50 + at % pitch % 3 * 40 + random_next(&seed) % 2);
    }
    check_batch(*state, &seed, pictures, PEL_COUNT(pictures));
}

/* Noise is stored, so these streams end on each side of a chunk's end. The checksum is split, or is
 * a chunk of its own. */
static void a_stream_may_end_anywhere_in_a_chunk(void **state) {
    uint64_t seed = 3;
    pel_image pictures[8];
    for (int i = 0; i < 8; i++) {
        pictures[i] = black_picture(IDAT - 18 + i, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
        add_noise(&seed, &pictures[i], 0, pictures[i].pitch, 255);
    }
    check_batch(*state, &seed, pictures, PEL_COUNT(pictures));
}

/* Blocks of many empty bands, of one full band and of stored ones, up to and past a stripe's
 * edge. */
static void blocks_of_all_kinds_join_across_stripes(void **state) {
    uint64_t seed = 4;
    pel_image picture = black_picture(4095, STRIPE / 4096 + 30, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    add_noise(&seed, &picture, 5 * BAND, 2 * BAND, 255);
    add_noise(&seed, &picture, 40 * BAND, BAND, 15);
    add_noise(&seed, &picture, STRIPE - 9000, 20000, 1);
    check_batch(*state, &seed, &picture, 1);
}

/* Counts that grow as Fibonacci's numbers ask for codes of 20 bits. No run or repeat spoils them,
 * since every other byte is noise. */
static void codes_are_limited_to_15_bits(void **state) {
    uint64_t seed = 5;
    pel_image picture = black_picture(BAND - 1, 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    uint8_t *bytes = picture.data;
    add_noise(&seed, &picture, 0, picture.pitch, 0x1c);
    for (size_t value = 0, count = 2, next = 3, at = 0; value < 15; value++) {
        for (size_t i = 0; i < count; i++, at = (at + 4999) % picture.pitch)
            bytes[at] = (uint8_t)(129 + 7 * value);
        next += count;
        count = next - count;
    }
    check_batch(*state, &seed, &picture, 1);
}

/* Several megabytes take another way from pinned memory into the files. */
static void large_files_arrive_whole(void **state) {
    if (on_emulator(*state))
        skip();
    uint64_t seed = 8;
    pel_image pictures[3];
    for (int i = 0; i < 3; i++) {
        pictures[i] = black_picture(1001 + i, 700, PEL_TYPE_U8, PEL_LAYOUT_RGB);
        add_noise(&seed, &pictures[i], 0, pictures[i].pitch * 700, 127);
    }
    check_batch(*state, &seed, pictures, PEL_COUNT(pictures));
}

static void a_small_batch_memory_changes_no_file(void **state) {
    (void)state;
    uint64_t seed = 6;
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = 1 << 20});
    pel_image pictures[30];
    for (size_t i = 0; i < PEL_COUNT(pictures); i++)
        pictures[i] = random_picture(&seed, i == 17 ? 60000 : 9000);
    check_batch(queue, &seed, pictures, PEL_COUNT(pictures));
    pel_queue_destroy(&queue);
}

static void a_batch_may_mix_memories_and_bad_images(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 7;
    pel_image images[4] = {random_image(queue, &seed, 30, 20, PEL_TYPE_U8, PEL_LAYOUT_RGB),
                           random_image(queue, &seed, 30, 20, PEL_TYPE_F32, PEL_LAYOUT_RGB)};
    images[2] = to_host(queue, &images[0]);
    assert_ok(pel_copy(queue, &images[0], &images[3]));
    pel_buffer files[4] = {0};
    pel_result results[4];
    assert_fails(pel_encode_batch(queue, images, 4, files, results, &png), PEL_ERROR_ARGUMENT,
                 "f32");
    assert_int_equal(files[1].size, 0);
    assert_true(libpng_reads_back((pel_bytes){files[0].data, files[0].size}, &images[2]));
    for (int i = 2; i < 4; i++) {
        assert_int_equal(files[i].size, files[0].size);
        assert_memory_equal(files[i].data, files[0].data, files[0].size);
    }
    for (int i = 0; i < 4; i++) {
        pel_buffer_free(&files[i]);
        pel_image_free(&images[i]);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_pictures_read_back),
        cmocka_unit_test(long_rows_are_cut_into_pieces),
        cmocka_unit_test(a_stream_may_end_anywhere_in_a_chunk),
        cmocka_unit_test(blocks_of_all_kinds_join_across_stripes),
        cmocka_unit_test(codes_are_limited_to_15_bits),
        cmocka_unit_test(large_files_arrive_whole),
        cmocka_unit_test(a_small_batch_memory_changes_no_file),
        cmocka_unit_test(a_batch_may_mix_memories_and_bad_images),
    };
    return RUN_SUITE(tests, argc, argv);
}
