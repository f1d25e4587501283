/* One batch of the loader: read, decode, and on to the tensor. */
#include "codecs/decode.h"
#include "core/result.h"
#include "io/path.h"
#include "loader/loader.h"
#include "ops/tensor/tensor.h"

#include <stdlib.h>

typedef struct pel_loader_file {
    size_t index;
    pel_buffer contents;
    size_t decoded_size;
} pel_loader_file;

typedef struct job {
    const pel_loader_plan *plan;
    pel_loader_workspace *space;
    pel_loader_output *output;
    size_t samples; /* written to the tensor so far */
} job;

pel_status pel_loader_workspace_init(pel_loader_workspace *space, size_t capacity,
                                     const pel_queue_options *options) {
    *space = (pel_loader_workspace){.files = calloc(capacity, sizeof *space->files),
                                    .contents = calloc(capacity, sizeof *space->contents),
                                    .images = calloc(capacity, sizeof *space->images),
                                    .items = calloc(capacity, sizeof *space->items),
                                    .results = calloc(capacity, sizeof *space->results),
                                    .origins = calloc(capacity, sizeof *space->origins),
                                    .capacity = capacity};
    if (!space->files || !space->contents || !space->images || !space->items || !space->results ||
        !space->origins)
        return pel_fail_batch_memory(capacity);
    return pel_queue_create(&space->queue, options);
}

void pel_loader_workspace_free(pel_loader_workspace *space) {
    pel_queue_destroy(&space->queue);
    for (size_t i = 0; space->files && i < space->capacity; i++)
        pel_buffer_free(&space->files[i].contents);
    free(space->files);
    free(space->contents);
    free(space->images);
    free(space->items);
    free(space->results);
    free(space->origins);
}

static pel_status measure(const pel_loader_plan *plan, pel_loader_file *file) {
    pel_file_info info;
    PEL_TRY(pel_get_info((pel_bytes){file->contents.data, file->contents.size}, &info));
    if (info.format == PEL_FORMAT_NPY && info.type != PEL_TYPE_U8)
        return pel_fail(PEL_ERROR_UNSUPPORTED, "the array is %s, and a loader takes u8",
                        pel_type_name(info.type));
    pel_rect placement; /* a sliver may be too long once its shorter side is resized */
    if (pel_tensor_get_placement(info.width, PEL_MAX(info.height, 1), &placement,
                                 &plan->options.tensor) < 0)
        return PEL_ERROR_LIMIT;
    file->decoded_size = (size_t)info.width * (size_t)info.height *
                         (size_t)pel_layout_channels(plan->options.decode.layout);
    return PEL_OK;
}

static void read_task(void *context, size_t number, int worker) {
    (void)worker;
    const job *work = context;
    pel_loader_file *file = &work->space->files[number];
    const char *path = work->plan->paths[file->index];
    pel_status status = pel_read_file(path, &file->contents);
    if (status == PEL_OK)
        status = pel_blame_path(path, measure(work->plan, file));
    pel_result_set(&work->output->results[number], status, PEL_ROUTE_NONE);
}

/* Gives a bad file's error, unless the loader goes on without the file. */
static pel_status judge(const job *work, const pel_result *result) {
    const bool skipped = work->plan->options.skip_errors && pel_is_input_error(result->status);
    return result->status >= 0 || skipped ? PEL_OK
                                          : pel_fail(result->status, "%s", result->message);
}

/* The memory comes from the caller's queue, so that it is freed like any other tensor of that
 * queue, and may outlive the loader. */
static pel_status allocate_tensor(const job *work) {
    const pel_loader_options *options = &work->plan->options;
    PEL_TRY(pel_tensor_acquire(work->plan->queue, &work->output->tensor, work->output->file_count,
                               pel_layout_channels(options->decode.layout), &options->tensor));
    return pel_queue_after_stream(work->space->queue, pel_queue_stream(work->plan->queue));
}

/* Notes each file's outcome, and moves the good images to the front. Gives how many those are. */
static size_t keep_decoded(const job *work, size_t count, pel_status *status) {
    pel_loader_workspace *space = work->space;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t index = space->files[space->origins[i]].index;
        pel_result *result = &work->output->results[space->origins[i]];
        *result = space->results[i];
        pel_blame_result(work->plan->paths[index], result);
        if (result->status < 0)
            continue;
        const pel_image image = space->images[i];
        space->images[i] = (pel_image){0};
        space->images[kept] = image;
        space->items[kept] = pel_loader_draw_item(work->plan, index, image.width, image.height);
        work->output->indices[work->samples + kept++] = (int64_t)index;
    }
    for (size_t i = 0; i < count && *status == PEL_OK; i++)
        *status = judge(work, &work->output->results[space->origins[i]]);
    return kept;
}

static pel_status append_samples(job *work, size_t count) {
    if (!work->output->tensor.data)
        PEL_TRY(allocate_tensor(work));
    pel_tensor part = work->output->tensor;
    const size_t values = (size_t)part.channels * (size_t)part.height * (size_t)part.width;
    part.data = (uint8_t *)part.data + work->samples * values * pel_type_size(part.type);
    part.count = (int32_t)count;
    part.storage = (pel_image){0};
    work->samples += count;
    return pel_to_tensor(work->space->queue, work->space->images, work->space->items, count, &part,
                         NULL, &work->plan->options.tensor);
}

static pel_status convert_part(job *work, size_t count) {
    pel_loader_workspace *space = work->space;
    (void)pel_decode_batch(space->queue, space->contents, count, space->images, space->results,
                           &work->plan->options.decode);
    pel_status status = PEL_OK;
    const size_t kept = keep_decoded(work, count, &status);
    if (status == PEL_OK && kept > 0)
        status = append_samples(work, kept);
    for (size_t i = 0; i < kept; i++)
        pel_image_free(&space->images[i]);
    return status;
}

/* Decoded pictures are working memory here, so a batch of large ones goes in parts. */
static pel_status convert_files(job *work) {
    pel_loader_workspace *space = work->space;
    size_t count = 0, bytes = 0;
    for (size_t i = 0; i < work->output->file_count; i++) {
        const pel_loader_file *file = &space->files[i];
        PEL_TRY(judge(work, &work->output->results[i]));
        if (work->output->results[i].status < 0)
            continue;
        if (count > 0 && bytes + file->decoded_size > space->queue->batch_memory) {
            PEL_TRY(convert_part(work, count));
            count = bytes = 0;
        }
        space->contents[count] = (pel_bytes){file->contents.data, file->contents.size};
        space->origins[count++] = i;
        bytes += file->decoded_size;
    }
    return count > 0 ? convert_part(work, count) : PEL_OK;
}

static pel_status first_warning(const pel_loader_output *output) {
    for (size_t i = 0; i < output->file_count; i++)
        if (output->results[i].status != PEL_OK)
            return pel_fail(PEL_WARNING, "%s", output->results[i].message);
    return PEL_OK;
}

void pel_loader_make_batch(const pel_loader_plan *plan, size_t number, pel_loader_workspace *space,
                           pel_loader_output *output) {
    const size_t batch_size = (size_t)plan->options.batch_size, first = number * batch_size;
    const size_t remaining = pel_loader_sample_count(plan) - first;
    output->file_count = PEL_MIN(batch_size, remaining);
    for (size_t i = 0; i < output->file_count; i++)
        space->files[i].index = pel_loader_index(plan, first + i);
    job work = {plan, space, output, 0};
    pel_parallel_for(space->queue, output->file_count, read_task, &work);
    const pel_status status = convert_files(&work);
    output->tensor.count = (int32_t)work.samples;
    pel_result_set(&output->outcome, status < 0 ? status : first_warning(output), PEL_ROUTE_NONE);
}
