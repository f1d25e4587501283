#ifndef PEL_OPS_FILTER_MEDIAN_H
#define PEL_OPS_FILTER_MEDIAN_H

#include "ops/filter/window.h"

PEL_BEGIN_DECLS

typedef struct pel_median {
    pel_window window;
    pel_image destination;
} pel_median;

pel_status pel_median_cpu(pel_queue *queue, const pel_median *job);
pel_status pel_median_cuda(pel_queue *queue, const pel_median *job);

PEL_END_DECLS
#endif
