/* The checks that every call makes on its images. `name` is the argument's, for messages. */
#ifndef PEL_CORE_IMAGE_H
#define PEL_CORE_IMAGE_H

#include "core/elements.h"
#include "core/queue.h"

PEL_BEGIN_DECLS

/* Set in the ticket of a view, which does not own its block. */
#define PEL_TICKET_BORROWED UINT64_C(1)

typedef struct pel_shape {
    int32_t width, height;
    pel_type type;
    pel_layout layout;
} pel_shape;

static inline pel_shape pel_image_shape(const pel_image *image) {
    const pel_shape shape = {image->width, image->height, image->type, image->layout};
    return shape;
}

static inline size_t pel_pixel_size(const pel_image *image) {
    return pel_type_size(image->type) * (size_t)pel_layout_channels(image->layout);
}

PEL_INLINE uint8_t *pel_image_row(const pel_image *image, int64_t y) {
    return (uint8_t *)image->data + y * (int64_t)image->pitch;
}

pel_status pel_check_shape(pel_shape shape, const char *name);

/* The rectangle is not empty, and lies within an image of this size. */
pel_status pel_check_rect(pel_rect rect, int32_t width, int32_t height, const char *name);

/* The struct describes pixels that have not been freed, wherever they live. */
pel_status pel_check_image(const pel_image *image, const char *name);

/* pel_queue_check(), pel_check_image(), and the image lives where the queue computes. */
pel_status pel_check_source(const pel_queue *queue, const pel_image *image, const char *name);

/* The two have one size, type and number of channels. */
pel_status pel_check_same_shape(const pel_image *a, const char *a_name, const pel_image *b,
                                const char *b_name);

/* Whether two checked images share a byte, counting the first one's margins if asked. */
bool pel_images_overlap(const pel_image *a, bool with_margins, const pel_image *b);

/* The destination shares no byte with the source. Tiles side by side in one parent do not overlap.
 * An empty destination passes. */
pel_status pel_check_disjoint(const pel_image *source, const pel_image *destination);

/* A batch's images, item after item. Empty ones stand for unused places. */
typedef struct pel_batch_images {
    size_t count;
    const pel_image *sources, *destinations;
    size_t sources_each, destinations_each;
    bool (*reads_margins)(const void *context, size_t item); /* NULL if no item does */
    const void *context;
} pel_batch_images;

/* No item's destination shares a byte with another item's source or destination. What is wrong
 * within one item, or with one image, is left to that item's own checks. */
pel_status pel_check_batch_disjoint(pel_queue *queue, const pel_batch_images *batch);

/* A filled destination has the result's size, type and layout. */
pel_status pel_check_fit(const pel_image *destination, const char *name, pel_shape shape);

/* Gives an empty destination uninitialised memory, or checks a filled one against `shape`. Make it
 * the last check, and pass the outcome of the work through pel_finish_destination(). */
pel_status pel_prepare_destination(pel_queue *queue, pel_image *destination, const char *name,
                                   pel_shape shape, bool *allocated);

/* Frees a destination that was allocated for work that failed. Returns `status`. */
pel_status pel_finish_destination(pel_image *destination, bool allocated, pel_status status);

/* Uninitialised, for intermediate images and for results about to be written whole. */
pel_status pel_image_acquire(pel_queue *queue, pel_image *image, pel_shape shape,
                             pel_memory memory);

PEL_END_DECLS
#endif
