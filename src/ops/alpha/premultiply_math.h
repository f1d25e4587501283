/* Colours times their alpha and back, with Pillow's roundings. */
#ifndef PEL_OPS_ALPHA_PREMULTIPLY_MATH_H
#define PEL_OPS_ALPHA_PREMULTIPLY_MATH_H

#include "ops/element_math.h"
#include "ops/op.h"

PEL_BEGIN_DECLS

typedef struct pel_premultiply_job {
    pel_surface source, destination;
    int32_t channels;
    bool is_opaque, undo;
} pel_premultiply_job;

PEL_INLINE uint32_t pel_weigh(uint32_t color, uint32_t alpha, uint32_t white, bool undo) {
    if (!undo)
        return (color * alpha + white / 2) / white;
    return alpha == 0 ? color : PEL_MIN(white * color / alpha, white);
}

PEL_INLINE void pel_premultiply_pixel(const pel_premultiply_job *job, size_t x, size_t y) {
    const uint8_t *from = pel_surface_row(&job->source, (int64_t)y);
    uint8_t *to = pel_surface_row(&job->destination, (int64_t)y);
    const size_t first = x * job->channels, alpha = first + job->channels - 1;
    for (size_t i = first; i <= alpha; i++) {
        if (i == alpha || job->is_opaque) {
            pel_copy_element(from, to, i, job->source.type);
        } else if (job->source.type == PEL_TYPE_U8) {
            to[i] = (uint8_t)pel_weigh(from[i], from[alpha], UINT8_MAX, job->undo);
        } else if (job->source.type == PEL_TYPE_U16) {
            const uint16_t *row = (const uint16_t *)from;
            ((uint16_t *)to)[i] = (uint16_t)pel_weigh(row[i], row[alpha], UINT16_MAX, job->undo);
        } else {
            const float color = ((const float *)from)[i], weight = ((const float *)from)[alpha];
            ((float *)to)[i] = !job->undo ? color * weight : weight == 0 ? color : color / weight;
        }
    }
}

pel_status pel_premultiply_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
