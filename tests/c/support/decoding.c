#include "support/decoding.h"

#include <stdlib.h>
#include <string.h>

sample_batch allocate_batch(size_t count) {
    return (sample_batch){count,
                          calloc(count, sizeof(jpeg_recipe)),
                          calloc(count, sizeof(pel_buffer)),
                          calloc(count, sizeof(pel_bytes)),
                          calloc(count, sizeof(pel_image)),
                          calloc(count, sizeof(pel_result))};
}

static void cook(sample_batch *batch, size_t index, jpeg_recipe recipe) {
    batch->recipes[index] = recipe;
    batch->buffers[index] = make_jpeg(recipe);
    batch->files[index] = bytes_of(&batch->buffers[index]);
}

sample_batch make_batch(const jpeg_recipe *recipes, size_t count) {
    sample_batch batch = allocate_batch(count);
    for (size_t i = 0; i < count; i++)
        cook(&batch, i, recipes[i]);
    return batch;
}

sample_batch make_random_batch(uint64_t *seed, size_t count, int max_side) {
    sample_batch batch = allocate_batch(count);
    for (size_t i = 0; i < count; i++)
        cook(&batch, i, random_recipe(seed, max_side));
    return batch;
}

void free_batch(sample_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        pel_buffer_free(&batch->buffers[i]);
        pel_image_free(&batch->images[i]);
    }
    free(batch->recipes);
    free(batch->buffers);
    free(batch->files);
    free(batch->images);
    free(batch->results);
}

void check_reference(pel_queue *queue, const pel_image *image, jpeg_reference *reference) {
    assert_true(reference->status >= 0);
    assert_same_pixels(queue, image, &reference->image);
    free(reference->image.data);
}

void check_batch(pel_queue *queue, sample_batch *batch, pel_layout layout, int shrink) {
    for (size_t i = 0; i < batch->count; i++) {
        const jpeg_recipe *recipe = &batch->recipes[i];
        /* A progressive file goes where it is decoded sooner. */
        const bool host_entropy =
            recipe->arithmetic || (recipe->progressive && batch->results[i].route != PEL_ROUTE_GPU);
        assert_string_equal(batch->results[i].message, "");
        assert_int_equal(batch->results[i].status, PEL_OK);
        assert_int_equal(batch->results[i].route, !on_gpu(queue) ? PEL_ROUTE_CPU
                                                  : host_entropy ? PEL_ROUTE_HYBRID
                                                                 : PEL_ROUTE_GPU);
        jpeg_reference reference = read_reference(batch->files[i], layout, shrink);
        check_reference(queue, &batch->images[i], &reference);
        pel_image_free(&batch->images[i]);
    }
}

void decode_and_check(pel_queue *queue, sample_batch *batch, pel_layout layout, int shrink) {
    assert_ok(pel_jpeg_decode(queue, batch->files, batch->count, batch->images, batch->results,
                              &(pel_decode_options){.layout = layout, .shrink = shrink}));
    check_batch(queue, batch, layout, shrink);
}
