/* The outcomes of a batch's items. */
#ifndef PEL_CORE_RESULT_H
#define PEL_CORE_RESULT_H

#include "core/common.h"

PEL_BEGIN_DECLS

/* Stores `status` and, unless it is PEL_OK, the calling thread's message. */
void pel_result_set(pel_result *result, pel_status status, pel_route route);

/* Gives every item the failure of the whole call, and returns it. `results` may be NULL. */
pel_status pel_results_fail(pel_result *results, size_t count, pel_status status);

/* The first error, else the first warning, with its message as the thread's. */
pel_status pel_results_summarize(const pel_result *results, size_t count);

static inline pel_status pel_fail_batch_memory(size_t count) {
    return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a batch of %zu files", count);
}

PEL_END_DECLS
#endif
