/* A case's memory, and the comparison of images. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct bench_owned {
    struct bench_owned *next;
    pel_image image;
    max_align_t bytes[];
} bench_owned;

static bench_owned *own(bench *b, size_t size) {
    bench_owned *owned = calloc(1, sizeof *owned + size);
    if (!owned)
        bench_fail(b, "out of host memory");
    owned->next = b->owned;
    return b->owned = owned;
}

void *bench_alloc(bench *b, size_t count, size_t size) {
    return own(b, count * size)->bytes;
}

void bench_free_owned(bench *b) {
    while (b->owned) {
        bench_owned *owned = b->owned;
        b->owned = owned->next;
        pel_image_free(&owned->image);
        free(owned);
    }
}

pel_image bench_image(bench *b, pel_queue *queue, int width, int height, pel_type type,
                      pel_layout layout) {
    pel_image *whole = &own(b, 0)->image, view = {0};
    const int skew = b->settings.unaligned;
    const int allocated = skew ? (width + 2) | 1 : width;
    bench_must(b,
               pel_image_alloc(queue, whole, allocated, height, type, layout, PEL_MEMORY_DEFAULT));
    bench_must(b, pel_image_view(whole, (pel_rect){skew, 0, width, height}, &view));
    view.margins = (pel_margins){0};
    return view;
}

pel_image bench_copy(bench *b, pel_queue *queue, const pel_image *image) {
    pel_image copy = bench_image(b, queue, image->width, image->height, image->type, image->layout);
    bench_must(b, pel_copy(queue, image, &copy));
    return copy;
}

int bench_length(const bench *b, int length) {
    if (b->settings.small)
        length = PEL_ROUND_UP(length / 32, 4);
    return b->settings.odd ? (length - 1) | 1 : length;
}

size_t bench_count(const bench *b, size_t count) {
    return b->settings.small ? PEL_CEIL_DIV(count, 64) : count;
}

double bench_image_bytes(const pel_image *image) {
    return (double)pel_image_row_size(image) * image->height;
}

typedef struct difference {
    double mean, largest;
} difference;

static double sample(const void *row, size_t i, pel_type type) {
    if (type == PEL_TYPE_F32)
        return ((const float *)row)[i];
    return type == PEL_TYPE_S16 ? ((const int16_t *)row)[i] : ((const uint8_t *)row)[i];
}

static difference compare(bench *b, const pel_image *image, const pel_image *expected) {
    if (image->width != expected->width || image->height != expected->height)
        bench_fail(b, "the result is %dx%d, not %dx%d", image->width, image->height,
                   expected->width, expected->height);
    pel_image host = {.memory = PEL_MEMORY_HOST};
    bench_must(b, pel_copy(b->queue, image, &host));
    bench_must(b, pel_queue_wait(b->queue));
    const size_t row_size = pel_image_row_size(image);
    const size_t samples = row_size / pel_type_size(image->type);
    double sum = 0, largest = 0;
#pragma omp parallel for reduction(+ : sum) reduction(max : largest) if (host.height > 1000)
    for (int y = 0; y < host.height; y++) {
        const char *row = (const char *)host.data + y * host.pitch;
        const char *other = (const char *)expected->data + y * expected->pitch;
        if (memcmp(row, other, row_size) == 0)
            continue;
        for (size_t i = 0; i < samples; i++) {
            const double gap = fabs(sample(row, i, host.type) - sample(other, i, host.type));
            sum += gap;
            largest = fmax(largest, isnan(gap) ? INFINITY : gap);
        }
    }
    pel_image_free(&host);
    return (difference){sum / ((double)samples * image->height), largest};
}

double bench_mean_difference(bench *b, const pel_image *image, const pel_image *expected) {
    return compare(b, image, expected).mean;
}

void bench_check(bench *b, const pel_image *image, const pel_image *expected, const char *source) {
    const difference found = compare(b, image, expected);
    if (found.largest > (image->type == PEL_TYPE_F32 ? 1e-5 : 0))
        snprintf(b->result->error, sizeof b->result->error,
                 "wrong output: it differs from %s's by up to %g, and %.3g on average", source,
                 found.largest, found.mean);
}
