#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, GUARD = 0xC3, GUARD_ROWS = 2 };

static pel_queue_options suite_options;

pel_queue *create_queue(const pel_queue_options *options) {
    pel_queue_options chosen = options ? *options : suite_options;
    pel_queue *queue = NULL;
    chosen.backend = suite_options.backend;
    assert_ok(pel_queue_create(&queue, &chosen));
    return queue;
}

pel_queue *create_reference_queue(int threads) {
    const pel_queue_options options = {.backend = PEL_BACKEND_CPU, .threads = threads};
    pel_queue *cpu = NULL;
    assert_ok(pel_queue_create(&cpu, &options));
    return cpu;
}

pel_memory_usage usage_of(pel_queue *queue) {
    pel_memory_usage usage;
    assert_ok(pel_queue_get_usage(queue, &usage));
    return usage;
}

static int set_up(void **state) {
    *state = create_queue(NULL);
    return 0;
}

static int tear_down(void **state) {
    pel_queue_destroy((pel_queue **)state);
    return 0;
}

int run_suite(const struct CMUnitTest *tests, size_t count, int argc, char **argv) {
    if (argc < 2 || pel_device_parse(argv[1], &suite_options) < 0) {
        print_error("usage: %s cpu|cuda [PATTERN]\n", argv[0]);
        return 2;
    }
    if (suite_options.backend == PEL_BACKEND_CUDA && pel_device_count() == 0) {
        const char *required = getenv("ISOPEL_REQUIRE_GPU");
        print_message("no GPU: %s\n", pel_last_error());
        return required && strcmp(required, "1") == 0 ? EXIT_FAILURE : EXIT_SKIPPED;
    }
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return _cmocka_run_group_tests(argv[1], tests, count, set_up, tear_down) ? EXIT_FAILURE
                                                                             : EXIT_SUCCESS;
}

bool on_gpu(const pel_queue *queue) {
    return pel_queue_backend(queue) == PEL_BACKEND_CUDA;
}

bool on_real_gpu(const pel_queue *queue) {
    pel_device_info info;
    return on_gpu(queue) && pel_device_get_info(pel_queue_device(queue), &info) == PEL_OK &&
           !strstr(info.name, "emulated");
}

bool on_emulator(const pel_queue *queue) {
    return on_gpu(queue) && !on_real_gpu(queue);
}

void check_status(pel_status actual, pel_status expected, const char *words, const char *file,
                  int line) {
    if (actual == expected && strstr(pel_last_error(), words))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", pel_status_name(expected), words,
                pel_status_name(actual), actual == PEL_OK ? "" : pel_last_error());
    _fail(file, line);
}

/* Moves an image from ordinary memory to where the queue computes. */
static pel_image hand_over(pel_queue *queue, pel_image *host) {
    pel_image image = {0};
    assert_ok(pel_copy(queue, host, &image));
    pel_image_free(host);
    return image;
}

/* Gives the seed back, which so stays in a register. */
static uint64_t fill_randomly(void *data, size_t count, pel_type type, uint64_t seed) {
    enum { HALF_ONE = 0x3C00 };
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits = random_next(&seed) >> 8;
        if (type == PEL_TYPE_F32)
            ((float *)data)[i] = (float)bits / (1 << 24);
        else if (type == PEL_TYPE_U8)
            ((uint8_t *)data)[i] = (uint8_t)bits;
        else
            ((uint16_t *)data)[i] = (uint16_t)(type == PEL_TYPE_F16 ? bits % HALF_ONE : bits);
    }
    return seed;
}

pel_image random_image(pel_queue *queue, uint64_t *seed, int32_t width, int32_t height,
                       pel_type type, pel_layout layout) {
    pel_image host = {0};
    assert_ok(pel_image_alloc(queue, &host, width, height, type, layout, PEL_MEMORY_HOST));
    *seed =
        fill_randomly(host.data, host.pitch * (size_t)height / pel_type_size(type), type, *seed);
    return hand_over(queue, &host);
}

pel_image to_host(pel_queue *queue, const pel_image *image) {
    pel_image host = {.memory = PEL_MEMORY_HOST};
    assert_ok(pel_copy(queue, image, &host));
    return host;
}

void check_same_pixels(pel_queue *queue, const pel_image *a, const pel_image *b, const char *file,
                       int line) {
    pel_image left = to_host(queue, a), right = to_host(queue, b);
    if (left.width != right.width || left.height != right.height || left.pitch != right.pitch) {
        print_error("shapes differ: %dx%d %s and %dx%d %s\n", a->width, a->height,
                    pel_layout_name(a->layout), b->width, b->height, pel_layout_name(b->layout));
        _fail(file, line);
    }
    const uint8_t *x = left.data, *y = right.data;
    if (memcmp(x, y, left.pitch * (size_t)left.height) != 0) {
        size_t i = 0;
        while (x[i] == y[i])
            i++;
        print_error("%dx%d %s: byte %zu of row %zu is %d and %d\n", a->width, a->height,
                    pel_layout_name(a->layout), i % left.pitch, i / left.pitch, x[i], y[i]);
        _fail(file, line);
    }
    pel_image_free(&left);
    pel_image_free(&right);
}

guarded_image guarded_create(pel_queue *queue, uint64_t *seed, int32_t width, int32_t height,
                             pel_type type, pel_layout layout) {
    pel_image image = {.width = width, .height = height, .type = type, .layout = layout};
    const size_t element = pel_type_size(type);
    const size_t before = element * (size_t)random_between(seed, 1, 19);
    image.pitch =
        before + pel_image_row_size(&image) + element * (size_t)random_between(seed, 1, 19);
    pel_image host = {0};
    assert_ok(pel_image_alloc(queue, &host, (int32_t)image.pitch, height + 2 * GUARD_ROWS,
                              PEL_TYPE_U8, PEL_LAYOUT_GRAY, PEL_MEMORY_HOST));
    memset(host.data, GUARD, host.pitch * (size_t)host.height);
    const pel_image storage = hand_over(queue, &host);
    image.data = (uint8_t *)storage.data + GUARD_ROWS * image.pitch + before;
    image.memory = storage.memory;
    image.device = storage.device;
    return (guarded_image){image, storage};
}

void guarded_check_and_free(pel_queue *queue, guarded_image *guarded) {
    const pel_image *image = &guarded->image;
    pel_image host = to_host(queue, &guarded->storage);
    uint8_t *bytes = host.data;
    const ptrdiff_t offset = (uint8_t *)image->data - (uint8_t *)guarded->storage.data;
    for (int32_t y = 0; y < image->height; y++)
        memset(bytes + offset + (size_t)y * image->pitch, GUARD, pel_image_row_size(image));
    for (size_t i = 0; i < host.pitch * (size_t)host.height; i++)
        if (bytes[i] != GUARD)
            fail_msg("%dx%d %s: guard byte %zu of row %d was overwritten", image->width,
                     image->height, pel_layout_name(image->layout), i % host.pitch,
                     (int)(i / host.pitch) - GUARD_ROWS);
    pel_image_free(&host);
    pel_image_free(&guarded->storage);
}

long count_mutations(long usual) {
    const char *wanted = getenv("ISOPEL_MUTATIONS");
    return wanted ? strtol(wanted, NULL, 10) : usual;
}

uint64_t seed_of_mutations(uint64_t usual) {
    const char *wanted = getenv("ISOPEL_SEED");
    return wanted ? strtoull(wanted, NULL, 10) : usual;
}
