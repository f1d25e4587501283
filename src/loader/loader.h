/* The loader's parts: options.c turns the options into a recipe, sampling.c orders the samples of a
 * source, batch.c makes one batch of them, and loader.c runs the threads. */
#ifndef PEL_LOADER_LOADER_H
#define PEL_LOADER_LOADER_H

#include "core/image.h"
#include "loader/source.h"

/* What the workers read. It changes only while all of them are idle. */
typedef struct pel_loader_plan {
    pel_loader_options options; /* with the defaults filled in */
    pel_recipe *recipe;         /* all that happens after decoding */
    int32_t channels;           /* of the tensor */
    bool decodes_regions;       /* a leading crop is left to the decoder */
    pel_loader_source *source;
    size_t *order; /* the epoch of all ranks, as places in the source */
    uint64_t epoch;
} pel_loader_plan;

/* Checks the options, and fills the plan's first four fields. */
pel_status pel_loader_settle(pel_loader_plan *plan, const pel_queue *queue,
                             const pel_loader_options *given);

/* Samples in one rank's epoch, and in one of its batches. */
size_t pel_loader_sample_count(const pel_loader_plan *plan);
size_t pel_loader_batch_size(const pel_loader_plan *plan, size_t batch);

/* Fills plan->order for plan->epoch. */
void pel_loader_draw_order(pel_loader_plan *plan);

/* The place in the source of a batch's `member`-th sample. */
size_t pel_loader_index(const pel_loader_plan *plan, size_t batch, size_t member);

/* The place of the `attempt`-th sample to try for a batch whose own are all bad. As many attempts
 * as the source has samples reach each of them once. */
size_t pel_loader_stand_in(const pel_loader_plan *plan, size_t batch, size_t attempt);

/* A batch on its way to the caller. The arrays have room for a whole batch. */
typedef struct pel_loader_output {
    pel_result outcome;
    pel_tensor tensor; /* from the caller's queue, so that it may outlive the loader */
    int64_t *indices;
    pel_result *results;
    size_t file_count;
} pel_loader_output;

/* One worker's queue and memory, reused from batch to batch. */
typedef struct pel_loader_workspace {
    pel_queue *queue;
    pel_event *tensor_ready; /* the caller's queue is done with the tensor's memory */
    size_t capacity;         /* of each array */
    size_t file_memory;      /* for the files' bytes */
    struct pel_loader_file *files;
    pel_result *stand_in_results;
    /* The part of the batch that is being decoded. */
    size_t *origins; /* places in `files` */
    pel_bytes *contents;
    pel_rect *regions;
    uint64_t *samples;
    pel_image *images;
    pel_result *results;
} pel_loader_workspace;

/* `share` is the worker's part of the caller's batch_memory. On failure the workspace must still be
 * freed. */
pel_status pel_loader_workspace_init(pel_loader_workspace *space, size_t capacity,
                                     const pel_queue *caller, int32_t threads, size_t share);
void pel_loader_workspace_free(pel_loader_workspace *space);

/* Queues the batch on the workspace's queue, into the output's tensor, whose count it lowers to the
 * number of samples written. */
void pel_loader_make_batch(const pel_loader_plan *plan, size_t batch, pel_loader_workspace *space,
                           pel_loader_output *output);

#endif
