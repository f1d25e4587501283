/* A conversion of video planes as the back ends see it. */
#ifndef PEL_OPS_YUV_H
#define PEL_OPS_YUV_H

#include "ops/color/yuv_math.h"
#include "ops/op.h"

PEL_BEGIN_DECLS

typedef struct pel_yuv_plan {
    pel_surface planes[3], destination;
    int count;            /* of planes; 1 also when the result needs no chroma */
    int channels;         /* of the result */
    int x_shift, y_shift; /* from luma's coordinates to chroma's */
    pel_yuv_weights weights;
} pel_yuv_plan;

pel_status pel_yuv_cpu(pel_jobs *jobs, void *plan);
pel_status pel_yuv_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
