/* Where a pixel beyond an image's edge comes from. */
#ifndef PEL_OPS_BORDER_MATH_H
#define PEL_OPS_BORDER_MATH_H

#include "core/common.h"

#include <isopel/border.h>

PEL_BEGIN_DECLS

/* Stands for the border's constant where an index is expected. */
#define PEL_BORDER_OUTSIDE INT32_MIN

/* Refuses a constant that is not finite for an image of integers. */
pel_status pel_check_border(const pel_border *border, pel_type type);

/* The real neighbours that may be read round `image`: its margins, or none if it is isolated. */
static inline pel_margins pel_border_margins(const pel_image *image, const pel_border *border) {
    const pel_margins none = {0, 0, 0, 0};
    return border->isolated ? none : image->margins;
}

/* The index from 0 to length - 1 that `index` repeats, however far outside it lies, or
 * PEL_BORDER_OUTSIDE. PEL_BORDER_DEFAULT is reflect101 here. */
PEL_INLINE int32_t pel_border_index(int32_t index, int32_t length, pel_border_mode mode) {
    if ((uint32_t)index < (uint32_t)length)
        return index;
    if (mode == PEL_BORDER_CONSTANT)
        return PEL_BORDER_OUTSIDE;
    if (mode == PEL_BORDER_REPLICATE || length == 1)
        return index < 0 ? 0 : length - 1;
    if (mode == PEL_BORDER_WRAP) {
        const int32_t phase = index % length;
        return phase < 0 ? phase + length : phase;
    }
    const int32_t repeats_edge = mode == PEL_BORDER_REFLECT;
    const int32_t period = 2 * (length - 1 + repeats_edge);
    int32_t phase = index < 0 ? -index - repeats_edge : index;
    if (phase >= period)
        phase %= period;
    return phase < length ? phase : period - repeats_edge - phase;
}

/* The same along one axis of a view with `before` and `after` real neighbours. The result counts
 * from the view's first pixel, so it may be negative. */
PEL_INLINE int32_t pel_border_view_index(int32_t index, int32_t length, int32_t before,
                                         int32_t after, pel_border_mode mode) {
    const int32_t found = pel_border_index(index + before, before + length + after, mode);
    return found == PEL_BORDER_OUTSIDE ? found : found - before;
}

PEL_END_DECLS
#endif
