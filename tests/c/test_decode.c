/* Valid JPEGs of every kind against libjpeg-turbo, into every kind of destination. */
#include "core/common.h"
#include "support/decoding.h"

#include <stdlib.h>

static const jpeg_recipe common_kinds[] = {{.color_space = PEL_LAYOUT_GRAY},
                                           {.sampling = "11"},
                                           {.sampling = "21"},
                                           {.sampling = "22"},
                                           {.sampling = "12"}};

static const pel_layout layouts[] = {PEL_LAYOUT_RGB,  PEL_LAYOUT_BGR,  PEL_LAYOUT_RGBA,
                                     PEL_LAYOUT_BGRA, PEL_LAYOUT_GRAY, PEL_LAYOUT_NATIVE};

static void check_recipes(pel_queue *queue, const jpeg_recipe *recipes, size_t count) {
    sample_batch batch = make_batch(recipes, count);
    decode_and_check(queue, &batch, PEL_LAYOUT_RGB, 1);
    free_batch(&batch);
}

/* The emulator takes each width and each height, but not each pair. */
static void every_small_size(void **state) {
    enum { SIDES = 40 };
    const int shifts = on_emulator(*state) ? 1 : SIDES;
    for (size_t kind = 0; kind < PEL_COUNT(common_kinds); kind++)
        for (int shift = 0; shift < shifts; shift++) {
            jpeg_recipe recipes[SIDES];
            for (int i = 0; i < SIDES; i++) {
                recipes[i] = common_kinds[kind];
                recipes[i].width = 1 + i;
                recipes[i].height = 1 + (7 * i + shift) % SIDES;
                recipes[i].picture = PICTURE_NOISE;
                recipes[i].restart_interval = (i + shift) % 3;
            }
            check_recipes(*state, recipes, SIDES);
        }
}

static void flat_striped_and_noisy_pictures(void **state) {
    static const int qualities[] = {1, 50, 100};
    const int side = on_real_gpu(*state) ? 1000 : 150;
    for (size_t kind = 0; kind < PEL_COUNT(common_kinds); kind++) {
        jpeg_recipe recipes[18];
        for (int i = 0; i < 18; i++) {
            recipes[i] = common_kinds[kind];
            recipes[i].width = side + i;
            recipes[i].height = side - i;
            recipes[i].seed = (uint32_t)i;
            recipes[i].picture = (picture_kind)(PICTURE_FLAT + i % 3);
            recipes[i].quality = qualities[i / 3 % 3];
            recipes[i].optimize = i / 9;
        }
        check_recipes(*state, recipes, 18);
    }
}

/* Periodic data never synchronises, so the seams between groups have to be mended. */
static void streams_of_many_groups(void **state) {
    const jpeg_recipe recipes[] = {
        {1400, 900, PICTURE_STRIPES, 1, .sampling = "22", .quality = 100},
        {1100, 700, PICTURE_STRIPES, 2, .sampling = "21", .restart_interval = 3000},
        {400, 300, PICTURE_NOISE, 3, .sampling = "22", .quality = 100, .optimize = true},
        {700, 500, PICTURE_PHOTO, 4, .color_space = PEL_LAYOUT_CMYK},
        {900, 600, PICTURE_PHOTO, 5, .sampling = "22", .restart_interval = 1},
    };
    check_recipes(*state, recipes, PEL_COUNT(recipes));
}

/* Guesses find the true track in some of these, and only a hint does in others. */
static void periodic_pictures(void **state) {
    const int scale = on_real_gpu(*state) ? 5 : 1;
    jpeg_recipe recipes[] = {
        {500, 300, PICTURE_GRID, 16, .sampling = "22"},
        {500, 300, PICTURE_GRID, 8, .sampling = "22", .quality = 75},
        {500, 300, PICTURE_GRID, 20, .sampling = "22", .optimize = true},
        {500, 300, PICTURE_CHECKS, .sampling = "22"},
        {500, 300, PICTURE_CHECKS, .sampling = "22", .optimize = true},
        {500, 300, PICTURE_CHECKS, .sampling = "11", .restart_interval = 700},
        {500, 300, PICTURE_CHECKS, .color_space = PEL_LAYOUT_GRAY},
    };
    for (size_t i = 0; i < PEL_COUNT(recipes); i++) {
        recipes[i].width *= scale;
        recipes[i].height *= scale;
    }
    check_recipes(*state, recipes, PEL_COUNT(recipes));
}

/* The GPU passes blank stretches by arithmetic, within groups and across them. */
static void blank_stretches(void **state) {
    enum { COUNT = 24 };
    const int rounds = on_real_gpu(*state) ? 4 : 1;
    uint64_t seed = 3;
    for (int round = 0; round < rounds; round++) {
        jpeg_recipe recipes[COUNT];
        for (int i = 0; i < COUNT; i++) {
            recipes[i] = random_recipe(&seed, on_real_gpu(*state) ? 3000 : 800);
            recipes[i].picture = i % 4 ? PICTURE_PAGE : PICTURE_FLAT;
            recipes[i].restart_interval *= 50;
            recipes[i].progressive = recipes[i].arithmetic = false;
        }
        check_recipes(*state, recipes, COUNT);
    }
    /* Its own tables code a blank block as zeros, which fit any phase. */
    check_recipes(*state,
                  &(jpeg_recipe){2900, 2300, PICTURE_FLAT, .sampling = "22", .optimize = true}, 1);
}

/* Their long codes, of DC and of AC, are in no lookup. */
static void sparse_huffman_codes(void **state) {
    jpeg_recipe recipes[2 * PEL_COUNT(common_kinds)];
    for (size_t i = 0; i < PEL_COUNT(recipes); i++) {
        recipes[i] = common_kinds[i / 2];
        recipes[i].width = recipes[i].height = 90;
        recipes[i].picture = i % 2 ? PICTURE_NOISE : PICTURE_PHOTO;
        recipes[i].seed = (uint32_t)i;
        recipes[i].sparse_codes = true;
    }
    check_recipes(*state, recipes, PEL_COUNT(recipes));
}

static void large_pictures(void **state) {
    const jpeg_recipe recipes[] = {
        {6000, 4773, PICTURE_PHOTO, 1, .color_space = PEL_LAYOUT_YCCK, .sampling = "22111122"},
        {65500, 20, PICTURE_PHOTO, 2, .sampling = "22"},
        {20, 65500, PICTURE_PHOTO, 3, .sampling = "22"},
        {5000, 4000, PICTURE_FLAT, 4, .sampling = "22"},
    };
    if (on_emulator(*state))
        check_recipes(*state, recipes + 1, 1);
    else
        check_recipes(*state, recipes, PEL_COUNT(recipes));
}

static void every_kind_layout_and_scale(void **state) {
    uint64_t seed = 1;
    for (size_t i = 0; i < 4 * PEL_COUNT(layouts); i++) {
        sample_batch batch =
            make_random_batch(&seed, on_real_gpu(*state) ? 100 : 20, i % 2 ? 300 : 30);
        decode_and_check(*state, &batch, layouts[i / 4], 1 << i % 4);
        free_batch(&batch);
    }
}

/* EXIF says which sides the stored first row and first column are. */
static const uint8_t *stored_pixel(const pel_image *stored, int orientation, int x, int y) {
    const int right = stored->width - 1, bottom = stored->height - 1;
    const int columns[] = {x, right - x, right - x, x, y, y, right - y, right - y};
    const int rows[] = {y, y, bottom - y, bottom - y, x, bottom - x, bottom - x, x};
    return (const uint8_t *)stored->data + (size_t)rows[orientation - 1] * stored->pitch +
           columns[orientation - 1] * pel_layout_channels(stored->layout);
}

/* `image` holds the region's channels from `first_channel` on. */
static void check_region(pel_queue *queue, const pel_image *image, const pel_image *stored,
                         int orientation, pel_rect region, int first_channel) {
    pel_image host = to_host(queue, image);
    const int channels = pel_layout_channels(image->layout);
    for (int y = 0; y < region.height; y++)
        for (int x = 0; x < region.width; x++)
            assert_memory_equal((uint8_t *)host.data + (size_t)y * host.pitch + x * channels,
                                stored_pixel(stored, orientation, region.x + x, region.y + y) +
                                    first_channel,
                                channels);
    pel_image_free(&host);
}

static pel_rect random_region(uint64_t *seed, int width, int height) {
    if (random_next(seed) % 4 == 0)
        return (pel_rect){0, 0, width, height};
    const int x = random_between(seed, 0, width - 1), y = random_between(seed, 0, height - 1);
    const int region_width = random_between(seed, 1, width - x);
    return (pel_rect){x, y, region_width, random_between(seed, 1, height - y)};
}

static void check_random_request(pel_queue *queue, uint64_t *seed, int round) {
    jpeg_recipe recipe = random_recipe(seed, round % 5 ? 70 : 330);
    recipe.orientation = 1 + round % 8;
    pel_decode_options options = {.layout = layouts[random_next(seed) % PEL_COUNT(layouts)],
                                  .ignore_orientation = round % 7 == 0,
                                  .planes = round % 3 ? PEL_PLANES_INTERLEAVED : PEL_PLANES_FULL};
    options.shrink = random_next(seed) % 2 ? 1 : 1 << random_next(seed) % 4;
    const int orientation = options.ignore_orientation ? 1 : recipe.orientation;
    pel_buffer buffer = make_jpeg(recipe);
    const pel_bytes file = bytes_of(&buffer);
    const pel_image stored = read_reference(file, options.layout, options.shrink).image;
    const pel_rect region = options.region = orientation < 5
                                                 ? random_region(seed, stored.width, stored.height)
                                                 : random_region(seed, stored.height, stored.width);

    const int count = options.planes ? pel_layout_channels(stored.layout) : 1;
    const pel_layout whole =
        options.layout == PEL_LAYOUT_NATIVE ? recipe.color_space : options.layout;
    guarded_image guarded[PEL_MAX_PLANES];
    pel_image images[PEL_MAX_PLANES] = {0};
    for (int i = 0; i < count; i++) {
        guarded[i] = guarded_create(queue, seed, region.width, region.height, PEL_TYPE_U8,
                                    options.planes ? PEL_LAYOUT_GRAY : whole);
        images[i] = guarded[i].image;
    }
    assert_ok(pel_jpeg_decode(queue, &file, 1, images, NULL, &options));
    for (int i = 0; i < count; i++) {
        check_region(queue, &images[i], &stored, orientation, region, i);
        guarded_check_and_free(queue, &guarded[i]);
    }
    free(stored.data);
    pel_buffer_free(&buffer);
}

static void regions_orientations_and_planes_in_the_callers_memory(void **state) {
    uint64_t seed = 2;
    for (int round = 0; round < (on_emulator(*state) ? 300 : 3000); round++)
        check_random_request(*state, &seed, round);
}

/* Ratios of 3 and 4 repeat their samples, so the native decode shows each plane. */
static void subsampled_planes(void **state) {
    pel_buffer buffer = make_jpeg((jpeg_recipe){101, 53, .sampling = "32", .orientation = 6});
    const pel_bytes file = bytes_of(&buffer);
    const pel_image native = read_reference(file, PEL_LAYOUT_NATIVE, 1).image;
    pel_image planes[PEL_MAX_PLANES] = {0};
    assert_ok(pel_jpeg_decode(*state, &file, 1, planes, NULL,
                              &(pel_decode_options){.planes = PEL_PLANES_SUBSAMPLED}));
    assert_null(planes[3].data);
    for (int i = 0; i < 3; i++) {
        pel_image plane = to_host(*state, &planes[i]);
        assert_int_equal(plane.width, i ? 27 : 53);
        assert_int_equal(plane.height, i ? 34 : 101);
        for (int y = 0; y < plane.height; y++)
            for (int x = 0; x < plane.width; x++)
                assert_int_equal(((uint8_t *)plane.data)[y * plane.width + x],
                                 stored_pixel(&native, 1, y * (i ? 3 : 1),
                                              (plane.width - 1 - x) * (i ? 2 : 1))[i]);
        pel_image_free(&plane);
        pel_image_free(&planes[i]);
    }
    free(native.data);
    pel_buffer_free(&buffer);
}

static void a_filled_destination_chooses_the_layout(void **state) {
    sample_batch batch = make_batch(
        (jpeg_recipe[]){{20, 10, .seed = 1}, {20, 10, .seed = 2}, {20, 10, .seed = 3}}, 3);
    assert_ok(pel_image_alloc(*state, &batch.images[0], 20, 10, PEL_TYPE_U8, PEL_LAYOUT_LAB, 0));
    assert_ok(pel_image_alloc(*state, &batch.images[1], 20, 10, PEL_TYPE_U8, PEL_LAYOUT_BGRA, 0));
    assert_ok(pel_image_alloc(*state, &batch.images[2], 21, 10, PEL_TYPE_U8, PEL_LAYOUT_RGB, 0));
    assert_fails(pel_jpeg_decode(*state, batch.files, 3, batch.images, batch.results, NULL),
                 PEL_ERROR_ARGUMENT, "item 0: the destination is lab");
    assert_int_equal(batch.results[2].status, PEL_ERROR_ARGUMENT);
    jpeg_reference reference = read_reference(batch.files[1], PEL_LAYOUT_BGRA, 1);
    check_reference(*state, &batch.images[1], &reference);
    free_batch(&batch);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_size),
        cmocka_unit_test(flat_striped_and_noisy_pictures),
        cmocka_unit_test(streams_of_many_groups),
        cmocka_unit_test(periodic_pictures),
        cmocka_unit_test(blank_stretches),
        cmocka_unit_test(sparse_huffman_codes),
        cmocka_unit_test(large_pictures),
        cmocka_unit_test(every_kind_layout_and_scale),
        cmocka_unit_test(regions_orientations_and_planes_in_the_callers_memory),
        cmocka_unit_test(subsampled_planes),
        cmocka_unit_test(a_filled_destination_chooses_the_layout),
    };
    return RUN_SUITE(tests, argc, argv);
}
