/* Runs an operation: checks each item, plans it, and hands its jobs to the batch engine. */
#include "core/pool_hints.h"
#include "core/result.h"
#include "ops/item.h"

#include <string.h>

enum { FIRST_WAVE = 64 };

static pel_status add_jobs(pel_jobs *jobs, const pel_operation *operation, const pel_item *item) {
    pel_plan plan;
    operation->implementation->plan(item, &plan);
    return pel_add_plan(jobs, operation, &plan);
}

pel_status pel_apply_item(pel_queue *queue, const pel_operation *operation, pel_item item) {
    item.options = item.options ? item.options : pel_default_options;
    PEL_TRY(pel_queue_check(queue));
    PEL_TRY(pel_operation_check(operation, item.options));
    uint8_t allocated;
    PEL_TRY(pel_prepare_item(queue, operation, &item, NULL, &allocated));
    pel_jobs *jobs;
    pel_status status = pel_jobs_begin(queue, 1, &jobs);
    if (status >= 0)
        status = pel_jobs_end(jobs, add_jobs(jobs, operation, &item));
    if (status < 0)
        pel_free_allocated(&item, allocated);
    return status;
}

pel_status pel_apply_one(pel_queue *queue, const pel_operation *operation, const pel_image *source,
                         pel_image *destination, const void *options) {
    return pel_apply_item(queue, operation, (pel_item){{source}, 1, {destination}, options});
}

pel_status pel_apply_planes(pel_queue *queue, const pel_operation *operation,
                            const pel_image *planes, size_t count, pel_image *destination,
                            const void *options) {
    pel_item item = {.source_count = count, .destinations = {destination}, .options = options};
    for (size_t i = 0; i < count; i++)
        item.sources[i] = &planes[i];
    return pel_apply_item(queue, operation, item);
}

pel_status pel_fail_image(const pel_result *result, size_t index, size_t count) {
    return count == 1 ? pel_fail(result->status, "%s", result->message)
                      : pel_fail(result->status, "image %zu: %s", index, result->message);
}

typedef struct batch {
    pel_queue *queue;
    const pel_operation *operation;
    const pel_image *sources;
    pel_image *destinations;
    size_t count;
    const uint8_t *options;
    size_t options_step; /* 0 where the items share theirs */
    bool checks_varying; /* and not all of each item's options */
    uint32_t varying;
    pel_result *results;
    uint8_t *allocated; /* for each item */
    size_t first_bad;   /* `count` while there is none */
    pel_result first_error;
} batch;

static void get_item(const batch *self, size_t index, pel_item *item) {
    pel_get_item(self->operation, self->sources, self->destinations, index,
                 self->options + index * self->options_step, item);
}

static pel_route route_of(const batch *self) {
    return self->queue->on_gpu ? PEL_ROUTE_GPU : PEL_ROUTE_CPU;
}

static bool reads_margins(const void *context, size_t index) {
    const batch *self = context;
    return pel_reads_margins(self->operation, self->options + index * self->options_step);
}

static pel_status check_call(const batch *self, size_t options_count) {
    const pel_operation *operation = self->operation;
    PEL_TRY(pel_queue_check(self->queue));
    if (self->count > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT, "count is %zu: a batch holds at most %d images",
                        self->count, PEL_MAX_SIDE);
    if (options_count > 1 && options_count != self->count)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options_count is %zu: give one for all %zu images, or one for each",
                        options_count, self->count);
    if (!operation || !self->options_step)
        PEL_TRY(pel_operation_check(operation, self->options));
    if (self->count && (!self->sources || !self->destinations))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL: pass an array for %zu images",
                        self->sources ? "destinations" : "sources", self->count);
    return PEL_OK;
}

/* Records the item's outcome, and says whether it is good. */
static bool admit(batch *self, size_t index, const pel_item *item, const pel_item *previous) {
    pel_status status = PEL_OK;
    if (self->checks_varying)
        status = pel_check_parameters(self->operation, item->options, self->varying);
    else if (self->options_step)
        status = pel_operation_check(self->operation, item->options);
    if (status >= 0)
        status =
            pel_prepare_item(self->queue, self->operation, item, previous, &self->allocated[index]);
    if (self->results)
        pel_result_set(&self->results[index], status, route_of(self));
    if (status < 0 && self->first_bad == self->count) {
        pel_result_set(&self->first_error, status, PEL_ROUTE_NONE);
        self->first_bad = index;
    }
    return status >= 0;
}

/* With waves, a GPU starts on a short one, and two more keep it busy while the rest is planned. */
static size_t wave_length(const batch *self, size_t start) {
    const size_t left = self->count - start;
    if (!self->queue->on_gpu || !self->operation->implementation->starts_in_waves ||
        start > FIRST_WAVE + PEL_MAX_LISTED_JOBS)
        return left;
    return PEL_MIN(left, start == 0 ? FIRST_WAVE : PEL_MAX_LISTED_JOBS);
}

static pel_status add_items(batch *self, pel_jobs *jobs) {
    self->checks_varying = self->options_step && pel_find_varying(self->operation, self->options,
                                                                  self->count, &self->varying);
    pel_item items[2];
    const pel_item *previous = NULL;
    for (size_t i = 0, end = wave_length(self, 0); i < self->count; i++) {
        if (i == end || pel_jobs_are_full(jobs)) {
            end = i + wave_length(self, i);
            PEL_TRY(pel_jobs_run(jobs, end - i));
        }
        pel_item *item = &items[i % 2];
        get_item(self, i, item);
        previous = admit(self, i, item, previous) ? item : NULL;
        if (previous)
            PEL_TRY(add_jobs(jobs, self->operation, item));
    }
    return PEL_OK;
}

/* Fails only where the whole call does, and then frees what it allocated. */
static pel_status run_ragged(batch *self) {
    const pel_batch_images images = {self->count,
                                     self->sources,
                                     self->destinations,
                                     self->operation->sources,
                                     self->operation->destinations,
                                     reads_margins,
                                     self};
    PEL_TRY(pel_check_batch_disjoint(self->queue, &images));
    pel_block *allocated;
    PEL_TRY(pel_scratch_acquire(self->queue, PEL_MEMORY_HOST, self->count, &allocated));
    self->allocated = memset(allocated->data, 0, self->count);
    pel_pool *pool = self->queue->pools[pel_queue_resolve_memory(self->queue, PEL_MEMORY_DEFAULT)];
    pel_pool_begin_batch(pool);
    pel_jobs *jobs;
    pel_status status = pel_jobs_begin(self->queue, wave_length(self, 0), &jobs);
    if (status >= 0)
        status = pel_jobs_end(jobs, add_items(self, jobs));
    pel_pool_end_batch(pool);
    for (size_t i = 0; status < 0 && i < self->count; i++) {
        pel_item item;
        get_item(self, i, &item);
        pel_free_allocated(&item, self->allocated[i]);
    }
    pel_scratch_release(&allocated);
    return status;
}

static pel_status run(batch *self) {
    bool done = false;
    if (self->count > 1 && !self->options_step)
        PEL_TRY(pel_apply_stack(self->queue, self->operation, self->sources, self->count,
                                self->destinations, self->options, &done));
    for (size_t i = 0; done && self->results && i < self->count; i++)
        pel_result_set(&self->results[i], PEL_OK, route_of(self));
    return done ? PEL_OK : run_ragged(self);
}

pel_status pel_apply(pel_queue *queue, const pel_operation *operation, const pel_image *sources,
                     size_t count, pel_image *destinations, pel_result *results,
                     const void *options, size_t options_count) {
    const bool given = options && options_count;
    batch self = {.queue = queue,
                  .operation = operation,
                  .sources = sources,
                  .destinations = destinations,
                  .count = count,
                  .options = given ? options : (const void *)pel_default_options,
                  .options_step =
                      given && operation && options_count > 1 ? operation->options_size : 0,
                  .results = results,
                  .first_bad = count};
    pel_status status = check_call(&self, given ? options_count : 0);
    if (status >= 0 && count)
        status = run(&self);
    if (status < 0)
        return pel_results_fail(results, count, status);
    return self.first_bad < count ? pel_fail_image(&self.first_error, self.first_bad, count)
                                  : PEL_OK;
}
