/* How weighted sums become pixels, with OpenCV's and Pillow's roundings. Integer sums are unsigned,
 * since Lanczos can overflow them, in OpenCV too. */
#ifndef PEL_OPS_RESIZE_RESIZE_MATH_H
#define PEL_OPS_RESIZE_RESIZE_MATH_H

#include "ops/element_math.h"
#include "ops/resize/job.h"

/* Rounds half to even, then saturates. No blend of integers reaches pel_round_small()'s limit. */
PEL_INLINE int32_t pel_round_within(float value, int32_t low, int32_t high) {
    const int32_t rounded = pel_round_small(value);
    return PEL_CLAMP(rounded, low, high);
}

/* The end of PEL_BLEND_FIXED, and of each pass of PEL_BLEND_PILLOW. */
PEL_INLINE int32_t pel_blend_fixed(uint32_t sum) {
    const int32_t rounded = (int32_t)(sum + (1 << 21)) >> 22;
    return PEL_CLAMP(rounded, 0, 255);
}

/* What the first pass of an integer blend hands to the second. */
PEL_INLINE int32_t pel_blend_between(pel_blend blend, uint32_t sum) {
    if (blend == PEL_BLEND_PILLOW)
        return pel_blend_fixed(sum);
    return (int32_t)(blend == PEL_BLEND_LINEAR ? sum >> 4 : sum);
}

/* ((w0 * h0 >> 16) + (w1 * h1 >> 16) + 2) >> 2, in four instructions. */
PEL_INLINE int32_t pel_blend_linear(uint32_t h0, uint32_t h1, uint32_t w0, uint32_t w1) {
    return (int32_t)((w1 * h1 + ((w0 * h0 + (2 << 16)) & 0xffff0000u)) >> 18);
}

/* OpenCV's vector code sums a row's first `float_values` so; the rest go as PEL_BLEND_FIXED. */
PEL_INLINE int32_t pel_blend_cubic(const int32_t h[4], const float w[4]) {
    return pel_round_within((float)h[0] * w[0] +
                                ((float)h[1] * w[1] + ((float)h[2] * w[2] + (float)h[3] * w[3])),
                            0, 255);
}

PEL_INLINE float pel_cubic_weight(int32_t fixed) {
    return (float)fixed * (1.0f / (1 << 22));
}

PEL_INLINE int32_t pel_blend_mean(uint32_t sum, float gain) {
    return pel_round_within((float)(int32_t)sum * gain, 0, 255);
}

/* PEL_BLEND_MEAN of output pixel (x, y), where blocks may be cut short. */
PEL_INLINE int32_t pel_blend_cut_mean(const pel_resize_job *job, uint32_t sum, int32_t x,
                                      int32_t y) {
    const int32_t area = pel_axis_block(&job->x, x) * pel_axis_block(&job->y, y);
    if (area < (int32_t)job->x.scale * (int32_t)job->y.scale)
        return pel_round_within((float)(int32_t)sum / (float)area, 0, 255);
    return job->halves ? (int32_t)(sum + 2) >> 2 : pel_blend_mean(sum, job->gain);
}

/* A tap of no weight adds nothing, even where the pixel is infinite or not a number. */
PEL_INLINE float pel_add_tap(float sum, float value, float weight) {
    return weight == 0 ? sum : sum + value * weight;
}

PEL_INLINE float pel_load_value(const uint8_t *row, int32_t index, pel_type type) {
    if (type == PEL_TYPE_F32)
        return ((const float *)row)[index];
    if (type == PEL_TYPE_U8)
        return row[index];
    return type == PEL_TYPE_U16 ? ((const uint16_t *)row)[index] : ((const int16_t *)row)[index];
}

/* The end of PEL_BLEND_FLOAT. */
PEL_INLINE void pel_store_blended(uint8_t *row, int32_t index, pel_type type, float sum) {
    if (type == PEL_TYPE_F32)
        ((float *)row)[index] = sum;
    else if (type == PEL_TYPE_U8)
        row[index] = (uint8_t)pel_round_within(sum, 0, UINT8_MAX);
    else if (type == PEL_TYPE_U16)
        ((uint16_t *)row)[index] = (uint16_t)pel_round_within(sum, 0, UINT16_MAX);
    else
        ((int16_t *)row)[index] = (int16_t)pel_round_within(sum, INT16_MIN, INT16_MAX);
}

PEL_INLINE int32_t pel_premultiply_byte(int32_t color, int32_t alpha) {
    const int32_t product = color * alpha + 128;
    return (product + (product >> 8)) >> 8;
}

PEL_INLINE int32_t pel_unpremultiply_byte(int32_t color, int32_t alpha) {
    return alpha == 0 ? color : PEL_MIN(255 * color / alpha, 255);
}

#endif
