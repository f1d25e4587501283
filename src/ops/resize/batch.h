/* The checks and outcomes that batched resizing and tensors share. */
#ifndef PEL_OPS_RESIZE_BATCH_H
#define PEL_OPS_RESIZE_BATCH_H

#include "core/result.h"
#include "ops/resize/job.h"

/* Keeps the first error itself, as the caller need not pass results. */
typedef struct pel_batch_report {
    pel_result *results;
    pel_result first_error;
    size_t first_index;
} pel_batch_report;

static inline pel_status pel_check_batch(const void *array, const char *name, size_t count) {
    if (count > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT, "count is %zu: a batch holds at most %d images", count,
                        PEL_MAX_SIDE);
    if (count && !array)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL: pass an array of %zu", name, count);
    return PEL_OK;
}

/* Records an item's outcome, and says whether it is good. */
static inline bool pel_batch_note(pel_batch_report *report, const pel_queue *queue, size_t index,
                                  pel_status status) {
    const pel_route route = queue->on_gpu ? PEL_ROUTE_GPU : PEL_ROUTE_CPU;
    if (report->results)
        pel_result_set(&report->results[index], status, route);
    if (status < 0 && report->first_error.status == PEL_OK) {
        pel_result_set(&report->first_error, status, PEL_ROUTE_NONE);
        report->first_index = index;
    }
    return status >= 0;
}

static inline pel_status pel_batch_status(const pel_batch_report *report) {
    if (report->first_error.status == PEL_OK)
        return PEL_OK;
    return pel_fail(report->first_error.status, "image %zu: %s", report->first_index,
                    report->first_error.message);
}

#endif
