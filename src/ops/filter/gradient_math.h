#ifndef PEL_OPS_FILTER_GRADIENT_MATH_H
#define PEL_OPS_FILTER_GRADIENT_MATH_H

#include "ops/filter/window.h"

PEL_BEGIN_DECLS

typedef struct pel_gradients {
    pel_window window;
    pel_surface x, y, magnitude, angle; /* empty where they are not wanted */
    int32_t side, centre;               /* the weights across the difference */
    pel_norm norm;
    bool shorts; /* from u8 to s16 and without the angle, so 16-bit arithmetic serves */
} pel_gradients;

/* From the three differences along one axis. */
PEL_INLINE float pel_gradient_smooth(float before, float middle, float after, float side,
                                     float centre) {
    return (before + after) * side + middle * centre;
}

PEL_INLINE float pel_gradient_magnitude(float x, float y, pel_norm norm) {
    return norm == PEL_NORM_L1 ? fabsf(x) + fabsf(y) : sqrtf(x * x + y * y);
}

/* atan2 within 1e-6, from 0 to 2 pi. Unlike the platforms' own it is the same on both back ends,
 * and it vectorises. The polynomial is the minimax fit to atan between 0 and 1. */
PEL_INLINE float pel_gradient_angle(float x, float y) {
    const float pi = 3.14159265f, width = fabsf(x), height = fabsf(y);
    const float longer = PEL_MAX(width, height);
    const float t = PEL_MIN(width, height) / (longer > 0 ? longer : 1), s = t * t;
    float angle = 0.00681177938f * s - 0.03360418f;
    angle = (angle * s + 0.0796236277f) * s - 0.132333398f;
    angle = (angle * s + 0.19807815f) * s - 0.33317368f;
    angle = (angle * s + 0.999996112f) * t;
    angle = fabsf((height > width ? pi / 2 : 0) - angle);
    angle = fabsf((x < 0 ? pi : 0) - angle);
    return fabsf((y < 0 ? 2 * pi : 0) - angle);
}

pel_status pel_gradient_cpu(pel_jobs *jobs, void *plan);
pel_status pel_gradient_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
