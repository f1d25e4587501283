/* Images, views, copies and their pools. */
#include "support/suite.h"

#include <string.h>

static void copies_cross_every_kind_of_memory(void **state) {
    pel_queue *queue = *state;
    const pel_memory kinds[] = {PEL_MEMORY_HOST, PEL_MEMORY_PINNED, PEL_MEMORY_DEFAULT};
    uint64_t seed = 1;
    /* Taller than a staging band, so that pageable copies take several. */
    pel_image original = random_image(queue, &seed, 1501, 2000, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (int i = 0; i < 9; i++) {
        pel_image from = {.memory = kinds[i / 3]}, to = {.memory = kinds[i % 3]};
        assert_ok(pel_copy(queue, &original, &from));
        assert_ok(pel_copy(queue, &from, &to));
        assert_same_pixels(queue, &original, &to);
        pel_image_free(&from);
        pel_image_free(&to);
    }
    pel_image_free(&original);
}

static void copies_keep_within_the_width(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 2;
    pel_image parent = random_image(queue, &seed, 50, 40, PEL_TYPE_S16, PEL_LAYOUT_RGB), view;
    assert_ok(pel_image_view(&parent, (pel_rect){3, 5, 31, 17}, &view));
    guarded_image out = guarded_create(queue, &seed, 31, 17, PEL_TYPE_S16, PEL_LAYOUT_RGB);
    assert_ok(pel_copy(queue, &view, &out.image));
    assert_same_pixels(queue, &view, &out.image);
    guarded_check_and_free(queue, &out);
    pel_image_free(&parent);
}

static void views_remember_their_parent(void **state) {
    pel_image parent = {0}, view, inner;
    assert_ok(pel_image_alloc(*state, &parent, 20, 10, PEL_TYPE_F32, PEL_LAYOUT_GRAY, 0));
    assert_ok(pel_image_view(&parent, (pel_rect){2, 1, 10, 8}, &view));
    assert_ok(pel_image_view(&view, (pel_rect){1, 2, 4, 3}, &inner));
    assert_memory_equal(&inner.margins, &((pel_margins){3, 3, 13, 4}), sizeof(pel_margins));
    assert_ptr_equal(inner.data, (uint8_t *)parent.data + 3 * parent.pitch + 3 * sizeof(float));
    assert_fails(pel_image_view(&view, (pel_rect){7, 0, 4, 1}, &inner), PEL_ERROR_ARGUMENT,
                 "4x1+7+0 is empty or outside the 10x8");
    assert_fails(pel_image_view(&parent, (pel_rect){0, 0, 1, 1}, &parent), PEL_ERROR_ARGUMENT,
                 "would be lost");
    pel_image_free(&parent);
}

static void overlap_is_judged_by_bytes(void **state) {
    pel_image parent = {0}, left, right, middle;
    assert_ok(pel_image_alloc(*state, &parent, 20, 10, PEL_TYPE_U8, PEL_LAYOUT_RGB, 0));
    assert_ok(pel_image_view(&parent, (pel_rect){0, 0, 10, 9}, &left));
    assert_ok(pel_image_view(&parent, (pel_rect){10, 1, 10, 9}, &right));
    assert_ok(pel_image_view(&parent, (pel_rect){9, 1, 10, 9}, &middle));
    assert_ok(pel_copy(*state, &left, &right));
    assert_fails(pel_copy(*state, &left, &middle), PEL_ERROR_ARGUMENT, "overlap");
    pel_image_free(&parent);
}

static void stale_copies_are_harmless(void **state) {
    pel_queue *queue = *state;
    uint64_t seed = 3;
    pel_image image = random_image(queue, &seed, 8, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image stale = image, view, out = {0};
    assert_ok(pel_image_view(&image, (pel_rect){0, 0, 2, 2}, &view));
    pel_image_free(&image);
    pel_image_free(&image);
    assert_fails(pel_copy(queue, &view, &out), PEL_ERROR_ARGUMENT, "has been freed");
    assert_null(out.data);

    pel_image heir = random_image(queue, &seed, 8, 8, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    pel_image_free(&stale);
    assert_ok(pel_copy(queue, &heir, &out));
    assert_ptr_not_equal(out.data, heir.data);
    pel_image_free(&heir);
    pel_image_free(&out);
}

static void images_outlive_their_queue(void **state) {
    pel_queue *first = create_queue(NULL);
    uint64_t seed = 4, same_seed = 4;
    pel_image orphan = random_image(first, &seed, 33, 9, PEL_TYPE_U16, PEL_LAYOUT_RGBA);
    pel_queue_destroy(&first);
    assert_null(first);
    pel_image twin = random_image(*state, &same_seed, 33, 9, PEL_TYPE_U16, PEL_LAYOUT_RGBA);
    assert_same_pixels(*state, &orphan, &twin);
    pel_image_free(&orphan);
    pel_image_free(&twin);
}

static void reused_memory_starts_at_zero(void **state) {
    static const uint8_t zeros[64 * 64];
    uint64_t seed = 5;
    pel_image image = random_image(*state, &seed, 64, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
    const void *address = image.data;
    pel_image_free(&image);
    assert_ok(pel_image_alloc(*state, &image, 64, 64, PEL_TYPE_U8, PEL_LAYOUT_GRAY, 0));
    assert_ptr_equal(image.data, address);
    pel_image host = to_host(*state, &image);
    assert_memory_equal(host.data, zeros, sizeof zeros);
    pel_image_free(&host);
    pel_image_free(&image);
}

static void the_cache_is_bounded_and_can_be_trimmed(void **state) {
    (void)state;
    pel_queue *queue = create_queue(&(pel_queue_options){.cache_memory = 1 << 20});
    pel_memory_usage usage;
    for (int32_t side = 100; side < 1200; side += 37) {
        pel_image image = {0};
        assert_ok(pel_image_alloc(queue, &image, side, side, PEL_TYPE_U8, PEL_LAYOUT_GRAY, 0));
        pel_image_free(&image);
        assert_ok(pel_queue_get_usage(queue, &usage));
        assert_in_range(usage.device_bytes + usage.host_bytes, 1, 1 << 20);
    }
    assert_ok(pel_queue_trim(queue));
    assert_ok(pel_queue_get_usage(queue, &usage));
    assert_int_equal(usage.device_bytes + usage.host_bytes, 0);
    pel_queue_destroy(&queue);
}

/* Allocates so many images at once and frees them. Returns how often it asked the system. */
static uint64_t cycle_images(pel_queue *queue, int count, int32_t side) {
    pel_image images[64] = {{0}};
    const uint64_t before = usage_of(queue).allocations;
    for (int i = 0; i < count; i++)
        assert_ok(pel_image_alloc(queue, &images[i], side, side, PEL_TYPE_U8, PEL_LAYOUT_GRAY, 0));
    for (int i = 0; i < count; i++)
        pel_image_free(&images[i]);
    return usage_of(queue).allocations - before;
}

static void the_cache_follows_a_change_to_larger_images(void **state) {
    (void)state;
    pel_queue *queue = create_queue(&(pel_queue_options){.cache_memory = 1 << 20});
    assert_int_equal(cycle_images(queue, 48, 128), 48);
    cycle_images(queue, 12, 256);
    cycle_images(queue, 12, 256);
    assert_int_equal(cycle_images(queue, 12, 256), 0);
    pel_queue_destroy(&queue);
}

static void wrong_descriptions_are_named(void **state) {
    float pixels[48] = {0};
    const pel_image good = {.data = pixels,
                            .width = 4,
                            .height = 4,
                            .pitch = 48,
                            .type = PEL_TYPE_F32,
                            .layout = PEL_LAYOUT_RGB,
                            .memory = PEL_MEMORY_HOST};
    pel_image bad = good, out = {0};
    bad.pitch = 12;
    assert_fails(pel_copy(*state, &bad, &out), PEL_ERROR_ARGUMENT, "pitch of source is 12");
    bad.pitch = 49;
    assert_fails(pel_copy(*state, &bad, &out), PEL_ERROR_ARGUMENT, "not a multiple of 4");
    bad = good;
    bad.memory = PEL_MEMORY_DEFAULT;
    assert_fails(pel_copy(*state, &bad, &out), PEL_ERROR_ARGUMENT, "where it lives");
    bad = good;
    bad.margins.left = 1;
    assert_fails(pel_copy(*state, &bad, &out), PEL_ERROR_ARGUMENT, "margins");
    assert_fails(pel_image_alloc(*state, &out, 1 << 28, 1 << 28, PEL_TYPE_F32, PEL_LAYOUT_RGBA, 0),
                 PEL_ERROR_MEMORY, "out of");
    assert_ok(pel_image_alloc(*state, &out, 4, 4, PEL_TYPE_F32, PEL_LAYOUT_BGR, 0));
    assert_fails(pel_copy(*state, &good, &out), PEL_ERROR_ARGUMENT, "layouts differ");
    pel_image_free(&out);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_cross_every_kind_of_memory),
        cmocka_unit_test(copies_keep_within_the_width),
        cmocka_unit_test(views_remember_their_parent),
        cmocka_unit_test(overlap_is_judged_by_bytes),
        cmocka_unit_test(stale_copies_are_harmless),
        cmocka_unit_test(images_outlive_their_queue),
        cmocka_unit_test(reused_memory_starts_at_zero),
        cmocka_unit_test(the_cache_is_bounded_and_can_be_trimmed),
        cmocka_unit_test(the_cache_follows_a_change_to_larger_images),
        cmocka_unit_test(wrong_descriptions_are_named),
    };
    return RUN_SUITE(tests, argc, argv);
}
