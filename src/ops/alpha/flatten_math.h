#ifndef PEL_OPS_ALPHA_FLATTEN_MATH_H
#define PEL_OPS_ALPHA_FLATTEN_MATH_H

#include "ops/element_math.h"
#include "ops/op.h"

#include <math.h>

PEL_BEGIN_DECLS

typedef struct pel_flatten_job {
    pel_surface source, destination;
    int32_t source_channels, channels;
    uint32_t background[3]; /* in the destination's order */
    bool is_opaque;
} pel_flatten_job;

pel_status pel_flatten_launch(pel_jobs *jobs, void *plan);

/* Rounded to the nearest, which Pillow's fixed point also comes to on an opaque ground. */
PEL_INLINE uint32_t pel_blend(uint32_t color, uint32_t alpha, uint32_t ground, uint32_t white) {
    return (color * alpha + ground * (white - alpha) + white / 2) / white;
}

PEL_INLINE void pel_flatten_pixel(const pel_flatten_job *job, size_t x, size_t y) {
    const uint8_t *from = pel_surface_row(&job->source, (int64_t)y);
    uint8_t *to = pel_surface_row(&job->destination, (int64_t)y);
    const size_t first = x * job->source_channels, alpha = first + job->source_channels - 1;
    for (int c = 0; c < job->channels; c++) {
        const size_t color = first + (job->source_channels == 2 ? 0 : c),
                     out = x * job->channels + c;
        if (job->is_opaque) {
            pel_copy_element(from, to, out, job->source.type);
            continue;
        }
        const uint32_t ground = job->background[c];
        if (job->source.type == PEL_TYPE_U8) {
            to[out] = (uint8_t)pel_blend(from[color], from[alpha], ground, UINT8_MAX);
        } else if (job->source.type == PEL_TYPE_U16) {
            const uint16_t *row = (const uint16_t *)from;
            ((uint16_t *)to)[out] =
                (uint16_t)pel_blend(row[color], row[alpha], ground * 257, UINT16_MAX);
        } else {
            const float *row = (const float *)from;
            ((float *)to)[out] =
                fmaf(row[color], row[alpha], (float)ground / UINT8_MAX * (1 - row[alpha]));
        }
    }
}

PEL_END_DECLS
#endif
