/* The last steps of pel_to_tensor(): placing, flipping and normalising resized pictures. */
#ifndef PEL_OPS_TENSOR_TENSOR_MATH_H
#define PEL_OPS_TENSOR_TENSOR_MATH_H

#include "ops/resize/resize_math.h"

PEL_BEGIN_DECLS

/* The visible part of one resized picture. */
typedef struct pel_tensor_picture {
    const uint8_t *pixels; /* packed rows; NULL for a bad image, which gives zeros */
    pel_rect place;        /* in the tensor, before the flips */
    bool flip_horizontal, flip_vertical;
} pel_tensor_picture;

/* Consecutive samples of a tensor. */
typedef struct pel_tensor_job {
    uint8_t *data;
    const pel_tensor_picture *pictures; /* where the queue computes */
    int32_t count, channels, height, width;
    bool planar;
    pel_type source_type, type;
    float full_scale, mean[4], std[4], fill[4];
} pel_tensor_job;

/* torchvision's ToTensor and Normalize, rounding for rounding. */
PEL_INLINE uint32_t pel_tensor_bits(float value, float full_scale, float mean, float std,
                                    pel_type type) {
    return pel_element_bits((value / full_scale - mean) / std, type);
}

/* The picture's column or row for the tensor's; beyond its ends where there is only fill. */
PEL_INLINE int32_t pel_tensor_source_index(int32_t index, int32_t length, bool flips,
                                           int32_t start) {
    return (flips ? length - 1 - index : index) - start;
}

void pel_tensor_write_cpu(pel_queue *queue, const pel_tensor_job *job);
pel_status pel_tensor_write_cuda(const pel_queue *queue, const pel_tensor_job *job);

PEL_END_DECLS
#endif
