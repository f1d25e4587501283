/* Every operation of one source and one result meets every kind of wrong image, and names it. */
#include "support/suite.h"

#include "core/common.h"

enum { SIDE = 24 };

typedef pel_status (*operation)(pel_queue *queue, const pel_image *source, pel_image *destination);

/* Each gives a u8 gray image of its source's size. */
#define OPERATION(name, call)                                                                      \
    static pel_status name(pel_queue *queue, const pel_image *in, pel_image *out) {                \
        return call;                                                                               \
    }

OPERATION(resize, pel_resize(queue, in, out, &(pel_resize_options){.width = SIDE, .height = SIDE}))
OPERATION(box_blur, pel_box_blur(queue, in, out, NULL))
OPERATION(gaussian_blur,
          pel_gaussian_blur(queue, in, out, &(pel_gaussian_blur_options){.width = 3}))
OPERATION(median_blur, pel_median_blur(queue, in, out, NULL))
OPERATION(convert_color,
          pel_convert_color(queue, in, out, &(pel_color_options){.layout = PEL_LAYOUT_GRAY}))
OPERATION(convert_yuv,
          pel_convert_yuv(queue, in, 1, out, &(pel_yuv_options){.layout = PEL_LAYOUT_GRAY}))
OPERATION(compare, pel_compare(queue, in, in, out, PEL_COMPARE_LE))
OPERATION(compare_value, pel_compare_value(queue, in, out, PEL_COMPARE_LE, 9))
OPERATION(absdiff, pel_absdiff(queue, in, in, out))
OPERATION(threshold, pel_threshold(queue, in, out, NULL))
OPERATION(convert_type, pel_convert_type(queue, in, out, &(pel_type_options){.type = PEL_TYPE_U8}))
OPERATION(pad, pel_pad(queue, in, out, NULL))
OPERATION(crop, pel_crop(queue, in, out, (pel_rect){0, 0, SIDE, SIDE}))
OPERATION(flip, pel_flip(queue, in, out, PEL_FLIP_HORIZONTAL))
OPERATION(rotate, pel_rotate(queue, in, out, 90))
OPERATION(orient, pel_orient(queue, in, out, 7))
OPERATION(split, pel_split(queue, in, out, 1))
OPERATION(merge, pel_merge(queue, in, 1, out, PEL_LAYOUT_GRAY))

#define ENTRY(name, in_place)                                                                      \
    { #name, name, in_place }

static const struct {
    const char *name;
    operation run;
    bool in_place;
} operations[] = {
    ENTRY(resize, false),      ENTRY(box_blur, false),     ENTRY(gaussian_blur, false),
    ENTRY(median_blur, false), ENTRY(convert_color, true), ENTRY(convert_yuv, false),
    ENTRY(compare, true),      ENTRY(compare_value, true), ENTRY(absdiff, true),
    ENTRY(threshold, true),    ENTRY(convert_type, true),  ENTRY(pad, false),
    ENTRY(crop, false),        ENTRY(flip, false),         ENTRY(rotate, false),
    ENTRY(orient, false),      ENTRY(split, false),        ENTRY(merge, false),
};

#define all_refuse(queue, source, destination, words)                                              \
    check_all(queue, source, destination, words, __LINE__)

/* The operation's name stands in for the file's in a failure's report. */
static void check_all(pel_queue *queue, const pel_image *source, pel_image *destination,
                      const char *words, int line) {
    const void *before = destination ? destination->data : NULL;
    for (size_t i = 0; i < PEL_COUNT(operations); i++) {
        check_status(operations[i].run(queue, source, destination), PEL_ERROR_ARGUMENT, words,
                     operations[i].name, line);
        assert_ptr_equal(destination ? destination->data : NULL, before);
    }
}

static pel_image gray(pel_queue *queue, int32_t width, int32_t height) {
    uint64_t seed = 1;
    return random_image(queue, &seed, width, height, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
}

static void missing_images(void **state) {
    pel_image source = gray(*state, SIDE, SIDE), empty = {0}, stale = source;
    all_refuse(NULL, &source, &empty, "queue is NULL");
    all_refuse(*state, &source, NULL, "NULL");
    all_refuse(*state, NULL, &empty, "NULL");
    all_refuse(*state, &(pel_image){0}, &empty, "is empty");
    pel_image_free(&source);
    all_refuse(*state, &stale, &empty, "has been freed");
}

static void pitch_smaller_than_a_row(void **state) {
    pel_image a = gray(*state, SIDE, SIDE), b = gray(*state, SIDE, SIDE), narrow = b;
    narrow.pitch = SIDE - 1;
    all_refuse(*state, &narrow, &a, "is 23, smaller than a row of 24 bytes");
    all_refuse(*state, &a, &narrow, "is 23, smaller than a row of 24 bytes");
    pel_image_free(&a);
    pel_image_free(&b);
}

static void destination_of_another_shape(void **state) {
    static const struct {
        int32_t height;
        pel_type type;
        pel_layout layout;
        const char *words;
    } cases[] = {
        {SIDE + 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY, "sizes differ"},
        {SIDE, PEL_TYPE_U16, PEL_LAYOUT_GRAY, "types differ"},
        {SIDE, PEL_TYPE_U8, PEL_LAYOUT_RGB, "channels differ"},
    };
    pel_image source = gray(*state, SIDE, SIDE);
    for (size_t i = 0; i < PEL_COUNT(cases); i++) {
        pel_image wrong = {0};
        assert_ok(pel_image_alloc(*state, &wrong, SIDE, cases[i].height, cases[i].type,
                                  cases[i].layout, PEL_MEMORY_DEFAULT));
        all_refuse(*state, &source, &wrong, cases[i].words);
        assert_fails(pel_absdiff(*state, &source, &wrong, &(pel_image){0}), PEL_ERROR_ARGUMENT,
                     cases[i].words);
        assert_fails(pel_compare(*state, &wrong, &source, &(pel_image){0}, PEL_COMPARE_EQ),
                     PEL_ERROR_ARGUMENT, cases[i].words);
        pel_image_free(&wrong);
    }
    pel_image_free(&source);
}

static void images_on_different_devices(void **state) {
    pel_image here = gray(*state, SIDE, SIDE), other = gray(*state, SIDE, SIDE), there = other;
    there.memory = PEL_MEMORY_DEVICE;
    there.device = pel_queue_device(*state) + 1;
    for (int round = 0; round < (on_gpu(*state) ? 2 : 1); round++) {
        all_refuse(*state, &here, &there, "different device");
        all_refuse(*state, &there, &here, "different device");
        assert_fails(pel_absdiff(*state, &here, &there, &(pel_image){0}), PEL_ERROR_ARGUMENT,
                     "different device");
        assert_fails(pel_get_statistics(*state, &there, &(pel_statistics){0}), PEL_ERROR_ARGUMENT,
                     "different device");
        there.memory = PEL_MEMORY_HOST;
    }
    pel_image_free(&here);
    pel_image_free(&other);
}

static pel_image isolated_tile(const pel_image *parent, int32_t x, int32_t y) {
    pel_image tile;
    assert_ok(pel_image_view(parent, (pel_rect){x, y, SIDE, SIDE}, &tile));
    tile.margins = (pel_margins){0};
    return tile;
}

static void overlap(void **state) {
    pel_image parent = gray(*state, 2 * SIDE, 2 * SIDE);
    pel_image tile = isolated_tile(&parent, 0, 0), beside = isolated_tile(&parent, SIDE, 0);
    pel_image on_a_corner = isolated_tile(&parent, SIDE - 1, SIDE - 1);
    all_refuse(*state, &tile, &on_a_corner, "overlap");
    for (size_t i = 0; i < PEL_COUNT(operations); i++) {
        const bool works = operations[i].in_place;
        check_status(operations[i].run(*state, &tile, &beside), PEL_OK, "", operations[i].name,
                     __LINE__);
        check_status(operations[i].run(*state, &tile, &tile), works ? PEL_OK : PEL_ERROR_ARGUMENT,
                     works ? "" : "overlap", operations[i].name, __LINE__);
    }
    assert_fails(pel_absdiff(*state, &tile, &on_a_corner, &tile), PEL_ERROR_ARGUMENT, "overlap");
    pel_image_free(&parent);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_images),
        cmocka_unit_test(pitch_smaller_than_a_row),
        cmocka_unit_test(destination_of_another_shape),
        cmocka_unit_test(images_on_different_devices),
        cmocka_unit_test(overlap),
    };
    return RUN_SUITE(tests, argc, argv);
}
