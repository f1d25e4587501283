/* A batch of images of any sizes as one normalised tensor, in a number of launches that does not
 * grow with the batch.
 *
 * Each image goes through these steps, and the result equals doing them one by one:
 * crop, resize, centre crop or letterbox, flip, (value / full_scale - mean) / std in f32. */
#ifndef ISOPEL_TENSOR_H
#define ISOPEL_TENSOR_H

#include "resize.h"

PEL_BEGIN_DECLS

typedef enum pel_tensor_order {
    PEL_TENSOR_NCHW = 0,
    PEL_TENSOR_NHWC,
} pel_tensor_order;

/* Packed elements. As with images, an empty tensor (`= {0}`) is allocated and a filled one is
 * checked, then written. To wrap your own memory fill in the fields up to `device`, and zero the
 * rest. */
typedef struct pel_tensor {
    void *data;
    int32_t count, channels, height, width;
    pel_type type; /* F32, F16, BF16 or U8 */
    pel_tensor_order order;
    pel_memory memory;
    int32_t device;
    pel_image storage; /* owns `data` when the library allocated it */
    uint64_t reserved[3];
} pel_tensor;

/* How a picture meets the tensor's width and height. */
typedef enum pel_fit {
    PEL_FIT_STRETCH = 0,
    /* Shorter side to `shorter_side`, then the middle: torchvision's Resize(n) and CenterCrop, with
     * their rounding. */
    PEL_FIT_CENTER_CROP,
    PEL_FIT_LETTERBOX, /* all of it, as large as fits, in the middle of `fill` */
} pel_fit;

/* What differs from one image of the batch to the next. */
typedef struct pel_tensor_item {
    pel_rect crop; /* default: the whole image */
    bool flip_horizontal, flip_vertical;
    uint64_t reserved[2];
} pel_tensor_item;

typedef struct pel_tensor_options {
    int32_t width, height;  /* default: a filled tensor's */
    pel_type type;          /* default: a filled tensor's, else F32. U8 is not normalised. */
    pel_tensor_order order; /* of an empty tensor; a filled one keeps its own */
    pel_fit fit;
    int32_t shorter_side; /* for PEL_FIT_CENTER_CROP; default: just enough to cover the tensor */
    pel_resize_filter filter; /* these three as in pel_resize_options */
    pel_like like;
    bool antialias;
    float fill[4];    /* where the picture does not reach: a source value for each channel */
    float full_scale; /* default: 255 for u8, 65535 for u16, 32767 for s16, 1 for f32 */
    float mean[4];
    float std[4];  /* default: 1 */
    pel_rect crop; /* these three as in pel_tensor_item, for images that have no item */
    bool flip_horizontal, flip_vertical;
    uint64_t reserved[3];
} pel_tensor_options;

/* The images share the layout of the first valid one, and may differ in type. `items` and `results`
 * have `count` entries or are NULL. A bad image, an empty one too, gets an error in `results` and
 * zeros in the tensor, which then holds the others although the call returns that error. When the
 * call itself is wrong, or no image is valid, an empty tensor stays empty. */
PEL_API pel_status pel_to_tensor(pel_queue *queue, const pel_image *sources,
                                 const pel_tensor_item *items, size_t count, pel_tensor *tensor,
                                 pel_result *results, const pel_tensor_options *options);

/* Where a picture (or crop) of this size lies in the tensor once resized, before any flip: for
 * mapping boxes and points. It reaches beyond the tensor where it is cropped. Thread-safe. */
PEL_API pel_status pel_tensor_get_placement(int32_t width, int32_t height, pel_rect *placement,
                                            const pel_tensor_options *options);

/* Gives an empty tensor uninitialised memory where the queue computes, for the count, channels,
 * height, width, type and order that it states. Thread-safe. */
PEL_API pel_status pel_tensor_alloc(pel_queue *queue, pel_tensor *tensor);

/* Writes a view of each sample: for NHWC an image of this layout, and for NCHW its gray planes one
 * below the other. They serve as sources and destinations of pel_apply(). Thread-safe. */
PEL_API pel_status pel_tensor_get_samples(const pel_tensor *tensor, pel_layout layout,
                                          pel_image *samples);

/* As pel_image_free(). */
PEL_API void pel_tensor_free(pel_tensor *tensor);

PEL_END_DECLS
#endif
