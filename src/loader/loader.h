/* The loader's parts: loader.c runs the threads, batch.c makes one batch, and
 * sampling.c draws the order, crops and flips. */
#ifndef PEL_LOADER_LOADER_H
#define PEL_LOADER_LOADER_H

#include "core/image.h"

#include <isopel/loader.h>

/* What the workers read. It changes only while all of them are idle. */
typedef struct pel_loader_plan {
    pel_queue *queue;           /* the caller's: tensors come from its pool */
    pel_loader_options options; /* with the defaults filled in */
    char **paths;
    size_t count;
    size_t *order; /* the epoch of all ranks, as places in `paths` */
    uint64_t epoch;
} pel_loader_plan;

/* A batch on its way to the caller. The arrays have room for a whole batch. */
typedef struct pel_loader_output {
    pel_result outcome;
    pel_tensor tensor;
    int64_t *indices;
    pel_result *results;
    size_t file_count;
} pel_loader_output;

/* One worker's queue and memory, reused from batch to batch. */
typedef struct pel_loader_workspace {
    pel_queue *queue;
    struct pel_loader_file *files;
    pel_bytes *contents;
    pel_image *images;
    pel_tensor_item *items;
    pel_result *results;
    size_t *origins; /* the file behind each image */
    size_t capacity;
} pel_loader_workspace;

/* Samples in one rank's epoch. */
size_t pel_loader_sample_count(const pel_loader_plan *plan);

/* Fills plan->order for plan->epoch. */
void pel_loader_draw_order(pel_loader_plan *plan);

/* The place in `paths` of this rank's `sample`-th sample. */
size_t pel_loader_index(const pel_loader_plan *plan, size_t sample);

pel_tensor_item pel_loader_draw_item(const pel_loader_plan *plan, size_t index, int32_t width,
                                     int32_t height);

/* On failure the workspace must still be freed. */
pel_status pel_loader_workspace_init(pel_loader_workspace *space, size_t capacity,
                                     const pel_queue_options *options);
void pel_loader_workspace_free(pel_loader_workspace *space);

/* Queues the batch on the workspace's queue. The output may hold a tensor after a failure too. */
void pel_loader_make_batch(const pel_loader_plan *plan, size_t number, pel_loader_workspace *space,
                           pel_loader_output *output);

#endif
