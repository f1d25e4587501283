/* Box and Gaussian blur are one operation: taps down the columns, taps along the rows, a scale. */
#ifndef PEL_OPS_FILTER_BLUR_MATH_H
#define PEL_OPS_FILTER_BLUR_MATH_H

#include "ops/filter/window.h"

PEL_BEGIN_DECLS

enum { PEL_SMALL_RADIUS = 3 };

/* A u8 blur with an odd, square window, in integers. The result is the top byte of the 32-bit
 * sum * multiplier + addend. */
typedef struct pel_small_blur {
    uint32_t x_taps[PEL_SMALL_RADIUS + 1], y_taps[PEL_SMALL_RADIUS + 1]; /* from the centre out */
    uint32_t multiplier, addend;
    bool
        narrow; /* the sum over the whole window fits 16 bits, as a row's or column's always does */
    /* The same division of a narrow sum, for 16-bit lanes: add `half`, then take the high half of
     * the product with `reciprocal`, and of that with `lowering`. */
    uint16_t half, reciprocal, lowering;
} pel_small_blur;

/* A result is (sum + bias) * factor. Sums of integers are exact, so their order does not matter. */
typedef struct pel_blur_scale {
    double factor;
    float single_factor, bias;
    bool truncate;       /* rather than round */
    int32_t double_from; /* the column from which the product is taken in double precision */
} pel_blur_scale;

typedef struct pel_blur {
    pel_window window;
    pel_image destination;
    const float *taps; /* window.width along the row, then window.height down the column */
    bool integer_box;  /* every tap is 1, and sums fit an int32_t */
    bool double_sums;  /* floats would lose digits */
    pel_blur_scale scale;
    bool is_small;
    pel_small_blur small;
} pel_blur;

PEL_INLINE float pel_blur_result_single(const pel_blur_scale *scale, float sum) {
    const float value = (sum + scale->bias) * scale->single_factor;
    return scale->truncate ? (float)(int32_t)value : value;
}

PEL_INLINE float pel_blur_result_double(const pel_blur *blur, double sum) {
    const double value = (sum + blur->scale.bias) * blur->scale.factor;
    if (blur->scale.truncate)
        return (float)(int32_t)value;
    return (float)(blur->window.type == PEL_TYPE_F32 ? value : rint(value));
}

PEL_INLINE float pel_blur_result(const pel_blur *blur, double sum, int32_t column) {
    return column < blur->scale.double_from ? pel_blur_result_single(&blur->scale, (float)sum)
                                            : pel_blur_result_double(blur, sum);
}

pel_status pel_blur_cpu(pel_queue *queue, const pel_blur *blur);
pel_status pel_blur_cuda(pel_queue *queue, const pel_blur *blur);
pel_status pel_small_blur_cuda(pel_queue *queue, const pel_blur *blur);
bool pel_medium_blur_fits(const pel_queue *queue, const pel_blur *blur);
pel_status pel_medium_blur_cuda(pel_queue *queue, const pel_blur *blur);

PEL_END_DECLS
#endif
