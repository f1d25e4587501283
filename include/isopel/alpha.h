/* Operations on transparency. */
#ifndef ISOPEL_ALPHA_H
#define ISOPEL_ALPHA_H

#include "image.h"

PEL_BEGIN_DECLS

typedef struct pel_flatten_options {
    int32_t background[3]; /* red, green and blue, from 0 to 255 at any depth */
    uint64_t reserved[4];
} pel_flatten_options;

/* Lays a GRAY_ALPHA, RGBA or BGRA image of u8, u16 or f32 over a plain colour, as Pillow's
 * alpha_composite does. The result has no alpha. Gray stays gray if the background is. Here and
 * below, an image without alpha is copied. */
PEL_API pel_status pel_flatten(pel_queue *queue, const pel_image *source, pel_image *destination,
                               const pel_flatten_options *options);

typedef struct pel_premultiply_options {
    bool undo; /* divide instead, except where alpha is zero */
    uint64_t reserved[4];
} pel_premultiply_options;

/* Multiplies the colours of a GRAY_ALPHA, RGBA or BGRA image by their alpha. Works in place. */
PEL_API pel_status pel_premultiply(pel_queue *queue, const pel_image *source,
                                   pel_image *destination, const pel_premultiply_options *options);

PEL_END_DECLS
#endif
