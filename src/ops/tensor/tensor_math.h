/* The last steps of pel_to_tensor(): placing, flipping and normalising resized pictures. */
#ifndef PEL_OPS_TENSOR_TENSOR_MATH_H
#define PEL_OPS_TENSOR_TENSOR_MATH_H

#include "ops/resize/resize_math.h"

PEL_BEGIN_DECLS

/* Writes one sample from the visible part of its resized picture. */
typedef struct pel_sample_job {
    const uint8_t *pixels;
    size_t pitch;
    pel_rect place;     /* in the sample, before the flips */
    pel_surface sample; /* planar: the channels one below the other */
    int32_t channels, height, width;
    bool planar, flip_horizontal, flip_vertical;
    pel_type source_type;
    float scale, full_scale, mean[4], std[4], fill[4];
} pel_sample_job;

typedef struct pel_sample_plan {
    pel_resize_job resize;
    pel_sample_job write; /* which has pixels from the start if they need no resizing */
} pel_sample_plan;

/* torchvision's ToTensor and Normalize, rounding for rounding. */
PEL_INLINE uint32_t pel_tensor_bits(const pel_sample_job *job, int channel, float value,
                                    pel_type type) {
    return pel_element_bits(
        (value * job->scale / job->full_scale - job->mean[channel]) / job->std[channel], type);
}

/* The picture's column or row for the tensor's; beyond its ends where there is only fill. */
PEL_INLINE int32_t pel_tensor_source_index(int32_t index, int32_t length, bool flips,
                                           int32_t start) {
    return (flips ? length - 1 - index : index) - start;
}

/* Gives the resized picture its memory and its jobs, unless the source serves as it is. */
pel_status pel_sample_add_resize(pel_jobs *jobs, pel_sample_plan *plan,
                                 pel_status (*resize)(pel_jobs *, void *));

/* Whether a GPU resizes and writes the sample in one pass. */
bool pel_sample_is_linear(const pel_sample_plan *plan);
pel_status pel_linear_sample_launch(pel_jobs *jobs, const pel_sample_plan *plan);

pel_status pel_sample_cpu(pel_jobs *jobs, void *plan);
pel_status pel_sample_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
