/* The checks that every item of every operation goes through. */
#ifndef PEL_OPS_ITEM_H
#define PEL_OPS_ITEM_H

#include "ops/op.h"

/* The options that NULL stands for. */
extern const uint64_t pel_default_options[PEL_MAX_OPTIONS_SIZE / sizeof(uint64_t)];

/* Whether the item's work reads beyond a view's edges. */
bool pel_reads_margins(const pel_operation *operation, const void *options);

/* Whether the options of a batch's items need only pel_check_parameters(), with a bit in `which`
 * for each parameter that differs among them. */
bool pel_find_varying(const pel_operation *operation, const void *options, size_t count,
                      uint32_t *which);
pel_status pel_check_parameters(const pel_operation *operation, const void *options,
                                uint32_t which);

/* Checks an item whose options are checked, and fills its empty destinations. Sets bit i of
 * `allocated` for destination i. A failure leaves them as they were. `previous` is an item that has
 * just passed, or NULL. */
pel_status pel_prepare_item(pel_queue *queue, const pel_operation *operation, const pel_item *item,
                            const pel_item *previous, uint8_t *allocated);

/* Whether `image` is the one after `last` in an N x H x W x C array. Either may be NULL. */
bool pel_continues_stack(const pel_image *last, const pel_image *image);

/* Runs a batch as a single job, if its images make stacks and the operation can take those. Else,
 * and for any item that is wrong, it leaves `*done` false and has done nothing. */
pel_status pel_apply_stack(pel_queue *queue, const pel_operation *operation,
                           const pel_image *sources, size_t count, pel_image *destinations,
                           const void *options, bool *done);

void pel_free_allocated(const pel_item *item, uint8_t allocated);

/* Item `index` of pel_apply()'s arrays. */
void pel_get_item(const pel_operation *operation, const pel_image *sources, pel_image *destinations,
                  size_t index, const void *options, pel_item *item);

/* Room for any operation's plan. */
typedef struct pel_plan {
    _Alignas(max_align_t) uint8_t bytes[PEL_MAX_PLAN_SIZE];
} pel_plan;

/* Hands it to the back end of the jobs' queue. */
static inline pel_status pel_add_plan(pel_jobs *jobs, const pel_operation *operation,
                                      pel_plan *plan) {
    const pel_implementation *implementation = operation->implementation;
    return (pel_jobs_queue(jobs)->on_gpu ? implementation->launch : implementation->cpu)(jobs,
                                                                                         plan);
}

#endif
