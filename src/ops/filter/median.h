#ifndef PEL_OPS_FILTER_MEDIAN_H
#define PEL_OPS_FILTER_MEDIAN_H

#include "ops/filter/window.h"

PEL_BEGIN_DECLS

typedef struct pel_median {
    pel_window window;
    pel_surface destination;
} pel_median;

pel_status pel_median_cpu(pel_jobs *jobs, void *plan);
pel_status pel_median_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
