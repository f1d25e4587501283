/* Generated PNGs against libpng, and damaged ones against the CPU back end. */
#include "support/png_samples.h"
#include "support/suite.h"

#include <isopel/helpers.h>

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_FILES = 100 };

typedef struct png_batch {
    size_t count;
    pel_buffer buffers[MAX_FILES];
    pel_bytes files[MAX_FILES];
    pel_image images[MAX_FILES];
    pel_result results[MAX_FILES];
} png_batch;

static const pel_decode_options as_stored = {.layout = PEL_LAYOUT_NATIVE, .max_pixels = 1 << 24};

static pel_buffer *add_png(png_batch *batch, png_recipe recipe) {
    assert_true(batch->count < MAX_FILES);
    batch->buffers[batch->count] = make_png(recipe);
    return &batch->buffers[batch->count++];
}

static void decode(pel_queue *queue, png_batch *batch, const pel_decode_options *options) {
    for (size_t i = 0; i < batch->count; i++)
        batch->files[i] = (pel_bytes){batch->buffers[i].data, batch->buffers[i].size};
    pel_decode_batch(queue, batch->files, batch->count, batch->images, batch->results, options);
}

static void empty(png_batch *batch) {
    for (; batch->count > 0; batch->count--) {
        pel_image_free(&batch->images[batch->count - 1]);
        pel_buffer_free(&batch->buffers[batch->count - 1]);
    }
}

static void check_file(pel_queue *queue, const png_batch *batch, size_t index, pel_route route,
                       bool as_gray) {
    const pel_result *result = &batch->results[index];
    if (result->status != PEL_OK || result->route != (on_gpu(queue) ? route : PEL_ROUTE_CPU))
        fail_msg("file %zu: status %d, route %d: %s", index, result->status, result->route,
                 result->message);
    const pel_image expected = read_with_libpng(batch->files[index], as_gray);
    assert_non_null(expected.data);
    assert_same_pixels(queue, &batch->images[index], &expected);
    free(expected.data);
}

static void check_and_empty(pel_queue *queue, png_batch *batch, pel_route route) {
    decode(queue, batch, &as_stored);
    for (size_t i = 0; i < batch->count; i++)
        check_file(queue, batch, i, route, false);
    empty(batch);
}

static png_recipe photo(int32_t width, int32_t height) {
    return (png_recipe){.seed = (uint64_t)width,
                        .width = width,
                        .height = height,
                        .depth = 8,
                        .color_type = 2,
                        .filter = PNG_ANY_FILTER,
                        .level = 6};
}

static void every_kind_of_small_file(void **state) {
    uint64_t seed = 1;
    png_batch batch = {0};
    for (int turn = 0; turn < (on_emulator(*state) ? 2 : 30); turn++) {
        while (batch.count < 70) {
            png_recipe recipe = random_png_recipe(&seed, 70);
            recipe.width = (int32_t)batch.count + 1;
            add_png(&batch, recipe);
        }
        check_and_empty(*state, &batch, PEL_ROUTE_GPU);
    }
}

static void every_content_by_every_packer(void **state) {
    uint64_t seed = 2;
    png_batch batch = {0};
    for (int turn = 0; turn < (on_real_gpu(*state) ? 12 : 1); turn++) {
        for (int i = 0; i < PNG_CONTENTS * PNG_PACKERS; i++) {
            png_recipe recipe = turn ? random_png_recipe(&seed, 900) : photo(211 + i, 140);
            recipe.content = (png_content)(i % PNG_CONTENTS);
            recipe.packer = (png_packer)(i / PNG_CONTENTS);
            add_png(&batch, recipe);
        }
        check_and_empty(*state, &batch, PEL_ROUTE_GPU);
    }
}

static void every_level_and_strategy(void **state) {
    png_batch batch = {0};
    for (int i = 0; i < 10 * (Z_FIXED + 1); i += on_emulator(*state) ? 3 : 1) {
        png_recipe recipe = photo(100 + i, 100);
        recipe.level = i / (Z_FIXED + 1);
        recipe.strategy = i % (Z_FIXED + 1);
        recipe.memory_level = 6 + i % 4;
        recipe.flush_size = i % 2 ? 5000 : 0;
        add_png(&batch, recipe);
    }
    check_and_empty(*state, &batch, PEL_ROUTE_GPU);
}

/* Long chunks are staged in slices, and long files resolved in stretches. */
static void large_files(void **state) {
    png_batch batch = {0};
    const int32_t scale = on_real_gpu(*state) ? 8 : 1;
    for (int i = 0; i < PNG_CONTENTS; i++) {
        png_recipe recipe = photo(2500, 36 * scale * (i == PNG_PERIODIC ? 2 : 1));
        recipe.content = (png_content)i;
        recipe.level = i == PNG_NESTED ? 0 : 3;
        recipe.chunk_size = i == PNG_NOISE ? 100000 : 0;
        add_png(&batch, recipe);
        check_and_empty(*state, &batch, PEL_ROUTE_GPU);
    }
}

static void small_batch_memory(void **state) {
    pel_queue *queue = create_queue(&(pel_queue_options){.batch_memory = 100000, .threads = 3});
    png_batch batch = {0};
    (void)state;
    for (int i = 0; i < 12; i++)
        add_png(&batch, photo(40 + i, 50));
    check_and_empty(queue, &batch, PEL_ROUTE_GPU);
    pel_queue_destroy(&queue);
}

static void rare_files_go_to_the_host(void **state) {
    uint64_t seed = 3;
    png_batch batch = {0};
    while (batch.count < 90) {
        png_recipe recipe = random_png_recipe(&seed, 20);
        recipe.interlaced = true;
        add_png(&batch, recipe);
    }
    png_recipe tiny_blocks = photo(50, 50);
    tiny_blocks.flush_size = 30;
    add_png(&batch, tiny_blocks);
    add_png(&batch, photo(1, 40000));
    check_and_empty(*state, &batch, PEL_ROUTE_CPU);
}

static void gray_is_libpng_s(void **state) {
    static const uint32_t gammas[] = {0, 1, 35000, 45455, 94000, 95100, 100000, 105100, 250000};
    uint64_t seed = 4;
    png_batch batch = {0};
    pel_route routes[MAX_FILES];
    while (batch.count < (on_emulator(*state) ? 45 : MAX_FILES)) {
        png_recipe recipe = random_png_recipe(&seed, 30);
        if (!(recipe.color_type & 2))
            continue;
        recipe.gamma = gammas[batch.count % PEL_COUNT(gammas)];
        recipe.significant_bits = recipe.depth == 16 ? (uint8_t)random_between(&seed, 0, 16) : 0;
        routes[batch.count] = recipe.gamma % 100000 ? PEL_ROUTE_CPU : PEL_ROUTE_GPU;
        add_png(&batch, recipe);
    }
    decode(*state, &batch, &(pel_decode_options){.layout = PEL_LAYOUT_GRAY});
    for (size_t i = 0; i < batch.count; i++)
        check_file(*state, &batch, i, routes[i], true);
    empty(&batch);
}

static pel_decode_options random_options(uint64_t *seed, const png_recipe *recipe) {
    static const pel_layout layouts[] = {PEL_LAYOUT_NATIVE, PEL_LAYOUT_GRAY, PEL_LAYOUT_RGB,
                                         PEL_LAYOUT_BGR,    PEL_LAYOUT_RGBA, PEL_LAYOUT_BGRA};
    const uint32_t dice = random_next(seed);
    const int32_t side = PEL_MIN(recipe->width, recipe->height), x = (side - 1) / 3;
    return (pel_decode_options){.layout = layouts[random_next(seed) % PEL_COUNT(layouts)],
                                .like = dice & 1 ? PEL_LIKE_PILLOW : PEL_LIKE_OPENCV,
                                .eight_bit = dice & 2,
                                .planes = dice & 12 ? PEL_PLANES_INTERLEAVED : PEL_PLANES_FULL,
                                .region = dice & 16 ? (pel_rect){x, x / 2, side - x, side / 2 + 1}
                                                    : (pel_rect){0}};
}

static void options_into_guarded_destinations(void **state) {
    pel_queue *queue = *state, *reference = create_reference_queue(1);
    uint64_t seed = 5;
    for (int turn = 0; turn < (on_emulator(queue) ? 80 : 1000); turn++) {
        png_recipe recipe = random_png_recipe(&seed, 40);
        recipe.orientation = turn % 2 ? (uint8_t)random_between(&seed, 1, 8) : 0;
        pel_decode_options options = random_options(&seed, &recipe);
        if (turn % 8 == 0) {
            recipe = photo(50 + turn / 8, 40);
            options = (pel_decode_options){.region = {turn / 8 % 5, 1, 45, 33}};
        }
        pel_buffer buffer = make_png(recipe);
        const pel_bytes file = {buffer.data, buffer.size};
        pel_image expected[PEL_MAX_PLANES] = {0}, images[PEL_MAX_PLANES] = {0};
        guarded_image guarded[PEL_MAX_PLANES];
        assert_ok(pel_decode(reference, file, expected, &options));
        for (int c = 0; c < PEL_MAX_PLANES && expected[c].data; c++) {
            guarded[c] = guarded_create(queue, &seed, expected[c].width, expected[c].height,
                                        expected[c].type, expected[c].layout);
            images[c] = guarded[c].image;
        }
        pel_result result;
        assert_ok(pel_decode_batch(queue, &file, 1, images, &result, &options));
        assert_int_equal(result.route, on_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU);
        for (int c = 0; c < PEL_MAX_PLANES && expected[c].data; c++) {
            assert_same_pixels(queue, &images[c], &expected[c]);
            guarded_check_and_free(queue, &guarded[c]);
            pel_image_free(&expected[c]);
        }
        pel_buffer_free(&buffer);
    }
    pel_queue_destroy(&reference);
}

static void check_verdict(pel_queue *queue, pel_buffer *file, pel_status status,
                          const char *words) {
    pel_image image = {0};
    const pel_bytes bytes = {file->data, file->size};
    assert_fails(pel_decode(queue, bytes, &image, &(pel_decode_options){.strict = true}),
                 PEL_ERROR_DATA, words);
    assert_null(image.data);
    assert_fails(pel_decode(queue, bytes, &image, NULL), status, words);
    pel_image_free(&image);
    pel_buffer_free(file);
}

enum { LAST_CRC = 13, ADLER = 17, FIRST_STREAM_BYTE = 41 }; /* the first two from the file's end */

static void checksums_are_verified(void **state) {
    for (int32_t height = 10; height < 1000; height *= 30) {
        pel_buffer file = make_png(photo(200, height));
        file.data[file.size - LAST_CRC] ^= 1;
        check_verdict(*state, &file, PEL_ERROR_DATA, "CRC");
        file = make_png(photo(200, height));
        file.data[file.size - ADLER] ^= 1;
        const uint8_t *type = file.data + FIRST_STREAM_BYTE - 4;
        const uint32_t crc = __builtin_bswap32(
            (uint32_t)crc32_z(0, type, (size_t)(file.data + file.size - ADLER + 1 - type)));
        memcpy(file.data + file.size - ADLER + 1, &crc, sizeof crc);
        check_verdict(*state, &file, PEL_ERROR_DATA, "data check");
    }
}

static void other_damage_is_named(void **state) {
    png_recipe recipe = photo(40, 40);
    recipe.filter = 7;
    pel_buffer file = make_png(recipe);
    check_verdict(*state, &file, PEL_ERROR_DATA, "filter");
    recipe = photo(40, 40);
    file = make_png(recipe);
    file.data[FIRST_STREAM_BYTE]++;
    repair_png(file.data, file.size);
    check_verdict(*state, &file, PEL_ERROR_DATA, "header check");
    recipe.spare_bytes = -1;
    file = make_png(recipe);
    check_verdict(*state, &file, PEL_WARNING, "ends early");
}

/* Its last checksum is wrong, which only inflating all of it would show. */
static void a_stream_is_stopped_at_its_picture(void **state) {
    png_recipe recipe = photo(40, 40);
    recipe.spare_bytes = 4 << 20;
    recipe.chunk_size = 1000;
    pel_buffer file = make_png(recipe);
    file.data[file.size - ADLER] ^= 1;
    repair_png(file.data, file.size);
    check_verdict(*state, &file, PEL_WARNING, "more data");
}

static void a_cut_file_gives_its_whole_rows(void **state) {
    png_recipe recipe = photo(10, 20);
    recipe.level = 0;
    pel_buffer file = make_png(recipe);
    const size_t first_row = FIRST_STREAM_BYTE + 2 + 5, row_size = 30;
    for (size_t size = first_row; size <= file.size - LAST_CRC; size++) {
        const size_t rows = (size - first_row) / (row_size + 1);
        pel_image image = {0};
        assert_fails(pel_decode(*state, (pel_bytes){file.data, size}, &image, NULL),
                     rows ? PEL_WARNING : PEL_ERROR_DATA, "truncated");
        if (rows == 0)
            continue;
        const pel_image expected = read_with_libpng((pel_bytes){file.data, file.size}, false);
        memset((uint8_t *)expected.data + rows * row_size, 0, (20 - rows) * row_size);
        assert_same_pixels(*state, &image, &expected);
        free(expected.data);
        pel_image_free(&image);
    }
    pel_buffer_free(&file);
}

static void mutate(uint64_t *seed, pel_buffer *file) {
    for (int edits = random_between(seed, 1, 3); edits > 0; edits--) {
        const uint32_t dice = random_next(seed);
        const size_t reach = dice & 3 ? file->size : PEL_MIN(file->size, 160);
        const size_t at = random_next(seed) % reach, from = random_next(seed) % file->size;
        const size_t length = PEL_MIN(file->size - PEL_MAX(at, from), 1 + (dice >> 24));
        const uint32_t kind = dice >> 2 & 15;
        if (kind == 0)
            file->size = at + 1;
        else if (kind == 1)
            memset(file->data + at, dice & 64 ? 0 : 255, length);
        else if (kind == 2)
            memmove(file->data + at, file->data + from, length);
        else
            file->data[at] ^= (uint8_t)(1 << (dice >> 8) % 8);
    }
    if (random_next(seed) % 16)
        repair_png(file->data, file->size);
}

/* Every fourth file is whole. Returns how many of the others the first route still decoded. */
static size_t check_mutated_batch(pel_queue *queue, pel_queue *reference, uint64_t *seed) {
    png_batch batch = {0};
    while (batch.count < MAX_FILES) {
        png_recipe recipe = random_png_recipe(seed, batch.count % 33 == 1 ? 200 : 40);
        if (batch.count % 4 == 2) { /* stays a picture whatever its stream's size becomes */
            recipe.width *= recipe.height;
            recipe.height = 1;
            recipe.depth = 8;
            recipe.color_type = 0;
        }
        recipe.chunk_size *= batch.count % 4 == 0;
        pel_buffer *file = add_png(&batch, recipe);
        if (batch.count % 4 != 1)
            mutate(seed, file);
    }
    png_batch expected = batch;
    decode(queue, &batch, &as_stored);
    decode(reference, &expected, &as_stored);
    size_t decoded = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const pel_result *result = &batch.results[i];
        if (i % 4 == 0)
            check_file(queue, &batch, i, PEL_ROUTE_GPU, false);
        assert_int_equal(result->status, expected.results[i].status);
        assert_string_equal(result->message, expected.results[i].message);
        assert_int_equal(batch.images[i].data != NULL, result->status >= 0);
        if (result->status >= 0)
            assert_same_pixels(queue, &batch.images[i], &expected.images[i]);
        decoded += i % 4 && result->status == PEL_OK && result->route == batch.results[0].route;
        pel_image_free(&expected.images[i]);
    }
    empty(&batch);
    return decoded;
}

static void mutations_among_good_files(void **state) {
    const long batches = PEL_CEIL_DIV(count_mutations(150), 75);
    uint64_t seed = seed_of_mutations(1);
    pel_queue *reference = create_reference_queue(1);
    size_t decoded = 0;
    for (long i = 0; i < batches; i++)
        decoded += check_mutated_batch(*state, reference, &seed);
    print_message("%ld mutated and %ld whole files; %zu mutated ones were still sound\n",
                  75 * batches, 25 * batches, decoded);
    assert_true(decoded > 5 * (size_t)batches);
    pel_queue_destroy(&reference);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_small_file),
        cmocka_unit_test(every_content_by_every_packer),
        cmocka_unit_test(every_level_and_strategy),
        cmocka_unit_test(large_files),
        cmocka_unit_test(small_batch_memory),
        cmocka_unit_test(rare_files_go_to_the_host),
        cmocka_unit_test(gray_is_libpng_s),
        cmocka_unit_test(options_into_guarded_destinations),
        cmocka_unit_test(checksums_are_verified),
        cmocka_unit_test(other_damage_is_named),
        cmocka_unit_test(a_stream_is_stopped_at_its_picture),
        cmocka_unit_test(a_cut_file_gives_its_whole_rows),
        cmocka_unit_test(mutations_among_good_files),
    };
    return RUN_SUITE(tests, argc, argv);
}
