/* How stored pixels become what the decoding options ask for, for the host and for kernels. */
#ifndef PEL_CODECS_ARRANGE_MATH_H
#define PEL_CODECS_ARRANGE_MATH_H

#include "core/image.h"

#include <isopel/codec.h>

/* Where a channel of the result comes from, if not from one of the stored channels. */
enum { PEL_FROM_LUMA = -1, PEL_FROM_OPAQUE = -2 };

typedef struct pel_stored_place {
    int32_t x, y;
} pel_stored_place;

typedef struct pel_arrangement {
    pel_stored_place origin;       /* the stored pixel that comes out first */
    pel_stored_place across, down; /* the steps to the one that comes out next to it, and below */
    pel_shape shape;
    int sources[PEL_MAX_PLANES];
    uint32_t luma_weights[3];
    bool is_crop; /* the result is a rectangle of the stored pixels, as they are */
} pel_arrangement;

PEL_INLINE uint32_t pel_arranged_luma(const pel_arrangement *plan, uint32_t red, uint32_t green,
                                      uint32_t blue) {
    const uint32_t *weights = plan->luma_weights;
    return (weights[0] * red + weights[1] * green + weights[2] * blue + (1 << 15)) >> 16;
}

#endif
