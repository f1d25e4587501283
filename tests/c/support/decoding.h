/* Batches of generated JPEGs, checked against libjpeg-turbo. */
#ifndef TESTS_SUPPORT_DECODING_H
#define TESTS_SUPPORT_DECODING_H

#include "support/jpeg_samples.h"
#include "support/suite.h"

typedef struct sample_batch {
    size_t count;
    jpeg_recipe *recipes;
    pel_buffer *buffers;
    pel_bytes *files;
    pel_image *images;
    pel_result *results;
} sample_batch;

sample_batch allocate_batch(size_t count); /* for the caller to fill */
sample_batch make_batch(const jpeg_recipe *recipes, size_t count);
sample_batch make_random_batch(uint64_t *seed, size_t count, int max_side);
void free_batch(sample_batch *batch);

/* Each result is PEL_OK by the route that its kind should take, and each image libjpeg-turbo's.
 * Frees the images. */
void check_batch(pel_queue *queue, sample_batch *batch, pel_layout layout, int shrink);

/* pel_jpeg_decode(), then check_batch(). */
void decode_and_check(pel_queue *queue, sample_batch *batch, pel_layout layout, int shrink);

/* The image has the reference's pixels. Frees the reference. */
void check_reference(pel_queue *queue, const pel_image *image, jpeg_reference *reference);

#endif
