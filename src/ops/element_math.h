/* Elements of every type, as bits and as floats. Each of them but an s32 is exact in an f32. */
#ifndef PEL_OPS_ELEMENT_MATH_H
#define PEL_OPS_ELEMENT_MATH_H

#include "core/common.h"

#include <isopel/image.h>
#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

PEL_INLINE uint32_t pel_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PEL_INLINE float pel_f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Rounds half to even. Every NaN becomes the one that a GPU gives. */
PEL_INLINE uint16_t pel_f16_bits(float value) {
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__float2half_rn(value));
#else
    const uint32_t bits = pel_f32_bits(value), size = bits & 0x7fffffff;
    /* The last place of 0.5 is worth f16's smallest step, so the addition does the rounding. */
    const uint32_t subnormal = pel_f32_bits(fabsf(value) + 0.5f) - 0x3f000000;
    const uint32_t normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t small = -(uint32_t)(size < 0x38800000);
    const uint32_t rounded = (subnormal & small) | (PEL_MIN(normal, 0x7c00u) & ~small);
    return (uint16_t)(rounded | (size > 0x7f800000 ? 0x3ff : bits >> 16 & 0x8000));
#endif
}

PEL_INLINE float pel_f16_from_bits(uint16_t bits) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const uint32_t size = bits & 0x7fffu, sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t rebiased = pel_f32_bits(pel_f32_from_bits(size << 13) * 0x1p112f);
    return pel_f32_from_bits(sign | rebiased | (size >= 0x7c00 ? 0x7f800000 : 0));
#endif
}

/* Rounds half to even. Every NaN becomes the same one. */
PEL_INLINE uint16_t pel_bf16_bits(float value) {
    const uint32_t bits = pel_f32_bits(value);
    return (uint16_t)((bits & 0x7fffffff) > 0x7f800000 ? 0x7fff
                                                       : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Rounds half to even and saturates. NaN gives 0. */
PEL_INLINE int32_t pel_round_s32(double value) {
    if (value > INT32_MIN && value < INT32_MAX)
        return (int32_t)rint(value);
    return value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
}

/* Half to even, for magnitudes below 2^22. Unlike lrintf() it vectorises. */
PEL_INLINE int32_t pel_round_small(float value) {
    return (int32_t)(pel_f32_bits(value + 0x1.8p23f) - 0x4b400000);
}

/* Rounds into [low, high], which holds 0. NaN gives 0. */
PEL_INLINE int32_t pel_round_clamped(float value, int32_t low, int32_t high) {
#ifdef __CUDA_ARCH__
    const float number = low < 0 && isnan(value) ? 0 : value;
    return pel_round_small(fminf(fmaxf(number, (float)low), (float)high));
#else
    const int32_t rounded = pel_round_small(value);
    const int32_t inside = -(int32_t)((value >= (float)low) & (value <= (float)high));
    return (rounded & inside) | (value < (float)low ? low : 0) | (value > (float)high ? high : 0);
#endif
}

PEL_INLINE bool pel_type_is_float(pel_type type) {
    return type == PEL_TYPE_F32 || type == PEL_TYPE_F16 || type == PEL_TYPE_BF16;
}

/* The element of `type` nearest to `value`, in the low bits. */
PEL_INLINE uint32_t pel_element_bits(float value, pel_type type) {
    switch (type) {
    case PEL_TYPE_U8:
        return (uint32_t)pel_round_clamped(value, 0, UINT8_MAX);
    case PEL_TYPE_U16:
        return (uint32_t)pel_round_clamped(value, 0, UINT16_MAX);
    case PEL_TYPE_S16:
        return (uint16_t)pel_round_clamped(value, INT16_MIN, INT16_MAX);
    case PEL_TYPE_F16:
        return pel_f16_bits(value);
    case PEL_TYPE_S32:
        return (uint32_t)pel_round_s32(value);
    case PEL_TYPE_BF16:
        return pel_bf16_bits(value);
    default:
        return pel_f32_bits(value);
    }
}

PEL_INLINE float pel_element_value(uint32_t bits, pel_type type) {
    switch (type) {
    case PEL_TYPE_U8:
    case PEL_TYPE_U16:
    case PEL_TYPE_S32:
        return (float)(int32_t)bits;
    case PEL_TYPE_S16:
        return (float)(int16_t)bits;
    case PEL_TYPE_F16:
        return pel_f16_from_bits((uint16_t)bits);
    case PEL_TYPE_BF16:
        return pel_f32_from_bits(bits << 16);
    default:
        return pel_f32_from_bits(bits);
    }
}

PEL_INLINE float pel_nearest_element(float value, pel_type type) {
    return pel_element_value(pel_element_bits(value, type), type);
}

/* From one row to the same place in another. */
PEL_INLINE void pel_copy_element(const uint8_t *from, uint8_t *to, size_t index, pel_type type) {
    if (type == PEL_TYPE_U8)
        to[index] = from[index];
    else if (type == PEL_TYPE_F32 || type == PEL_TYPE_S32)
        ((uint32_t *)to)[index] = ((const uint32_t *)from)[index];
    else
        ((uint16_t *)to)[index] = ((const uint16_t *)from)[index];
}

/* White, and an opaque alpha. */
PEL_INLINE float pel_full_scale(pel_type type) {
    return pel_type_is_float(type) ? 1.0f : pel_nearest_element(INFINITY, type);
}

#endif
