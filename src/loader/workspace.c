/* The memory of the loader's workers, and of the batches that they make. */
#include "core/result.h"
#include "loader/loader.h"

#include <stdlib.h>

pel_status pel_loader_workspace_init(pel_loader_workspace *space, const pel_queue *caller,
                                     int32_t threads, size_t share) {
    *space = (pel_loader_workspace){.file_memory = share};
    /* Half of the share holds decoded pictures, and half serves the decoder and then the steps.
     * A GPU waits for all its work to give memory back, so more of it stays cached there. */
    const pel_queue_options options = {.backend = pel_queue_backend(caller),
                                       .device = PEL_MAX(pel_queue_device(caller), 0),
                                       .threads = threads,
                                       .batch_memory = PEL_CEIL_DIV(share, 2),
                                       .cache_memory = caller->on_gpu ? 2 * share : share};
    PEL_TRY(pel_queue_create(&space->queue, &options));
    return pel_event_create(&space->tensor_ready, space->queue);
}

static void free_arrays(pel_loader_workspace *space) {
    for (size_t i = 0; i < space->capacity; i++)
        for (int file = 0; file < PEL_SAMPLE_FILES; file++) {
            pel_buffer_free(&space->items[i].files[file].buffer);
            pel_buffer_free(&space->locations[file][i].copy);
        }
    free(space->items);
    space->items = NULL;
    space->capacity = 0;
}

void pel_loader_workspace_free(pel_loader_workspace *space) {
    pel_queue_destroy(&space->queue);
    pel_event_destroy(&space->tensor_ready);
    free_arrays(space);
}

pel_status pel_loader_workspace_reserve(pel_loader_workspace *space, size_t count) {
    if (count <= space->capacity)
        return PEL_OK;
    free_arrays(space);
    const size_t for_file = sizeof(pel_location) + sizeof(pel_image) + sizeof(pel_result);
    space->items =
        calloc(count, sizeof(pel_loader_item) + sizeof(int64_t) + sizeof(pel_result) +
                          sizeof(size_t) + sizeof(pel_bytes) + sizeof(pel_rect) + sizeof(uint64_t) +
                          sizeof(pel_image) + PEL_SAMPLE_FILES * for_file);
    if (!space->items)
        return pel_fail_batch_memory(count);
    space->capacity = count;
    space->indices = (int64_t *)(space->items + count);
    space->stand_in_results = (pel_result *)(space->indices + count);
    space->origins = (size_t *)(space->stand_in_results + count);
    space->contents = (pel_bytes *)(space->origins + count);
    space->regions = (pel_rect *)(space->contents + count);
    space->numbers = (void *)(space->regions + count);
    space->borrowed = (pel_image *)(space->numbers + count);
    void *rest = space->borrowed + count;
    for (int file = 0; file < PEL_SAMPLE_FILES; file++) {
        space->locations[file] = rest;
        space->images[file] = (pel_image *)(space->locations[file] + count);
        space->results[file] = (pel_result *)(space->images[file] + count);
        rest = space->results[file] + count;
    }
    return PEL_OK;
}

void pel_loader_output_free(pel_loader_output *output) {
    for (size_t i = 0; i < output->capacity; i++)
        pel_shard_sample_free(&output->shard_samples[i]);
    free(output->tensors);
    free(output->indices);
    free(output->samples);
    free(output->results);
    free(output->shard_samples);
    free(output->frame_indices);
    *output = (pel_loader_output){0};
}

pel_status pel_loader_output_reserve(pel_loader_output *output, const pel_loader_plan *plan,
                                     size_t count) {
    if (count <= output->capacity)
        return PEL_OK;
    pel_loader_output_free(output);
    output->tensors = calloc(plan->view_count * plan->sample_files, sizeof *output->tensors);
    output->indices = calloc(count, sizeof *output->indices);
    output->samples = calloc(count, sizeof *output->samples);
    output->results = calloc(count, sizeof *output->results);
    output->shard_samples = calloc(count, sizeof *output->shard_samples);
    output->frame_indices = calloc(count, plan->frames * sizeof *output->frame_indices);
    if (!output->tensors || !output->frame_indices || !output->indices || !output->samples ||
        !output->results || !output->shard_samples)
        return pel_fail_batch_memory(count);
    output->capacity = count;
    return PEL_OK;
}
