/* One batch of the loader: read, decode, and through the recipe into the tensor.
 *
 * Two allowances bound its memory. Small files are all read at once, and large ones in stretches
 * that fit the allowance for files. A stretch is decoded in parts that fit the one for pixels. */
#include "core/result.h"
#include "loader/loader.h"

#include <isopel/io.h>
#include <stdlib.h>

typedef struct pel_loader_file {
    uint64_t index; /* in the source */
    pel_buffer buffer;
    pel_bytes contents;
    bool postponed; /* it is large, and only its size is known yet */
    pel_rect region;
    size_t pixel_bytes;
} pel_loader_file;

typedef struct batch_work {
    const pel_loader_plan *plan;
    pel_loader_workspace *space;
    pel_loader_output *output;
    pel_result *results; /* of the files being tried */
    size_t first;        /* of the stretch being read */
    size_t written;      /* samples in the tensor so far */
} batch_work;

pel_status pel_loader_workspace_init(pel_loader_workspace *space, size_t capacity,
                                     const pel_queue *caller, int32_t threads, size_t share) {
    *space = (pel_loader_workspace){.capacity = capacity,
                                    .file_memory = share,
                                    .files = calloc(capacity, sizeof *space->files),
                                    .stand_in_results = calloc(capacity, sizeof(pel_result)),
                                    .origins = calloc(capacity, sizeof *space->origins),
                                    .contents = calloc(capacity, sizeof *space->contents),
                                    .regions = calloc(capacity, sizeof *space->regions),
                                    .samples = calloc(capacity, sizeof *space->samples),
                                    .images = calloc(capacity, sizeof *space->images),
                                    .results = calloc(capacity, sizeof *space->results)};
    if (!space->files || !space->stand_in_results || !space->origins || !space->contents ||
        !space->regions || !space->samples || !space->images || !space->results)
        return pel_fail_batch_memory(capacity);
    /* Half of the share holds decoded pictures, and half serves the decoder and then the steps. */
    const pel_queue_options options = {.backend = pel_queue_backend(caller),
                                       .device = PEL_MAX(pel_queue_device(caller), 0),
                                       .threads = threads,
                                       .batch_memory = PEL_CEIL_DIV(share, 2),
                                       .cache_memory = share};
    PEL_TRY(pel_queue_create(&space->queue, &options));
    return pel_event_create(&space->tensor_ready, space->queue);
}

void pel_loader_workspace_free(pel_loader_workspace *space) {
    pel_queue_destroy(&space->queue);
    pel_event_destroy(&space->tensor_ready);
    for (size_t i = 0; space->files && i < space->capacity; i++)
        pel_buffer_free(&space->files[i].buffer);
    free(space->files);
    free(space->stand_in_results);
    free(space->origins);
    free(space->contents);
    free(space->regions);
    free(space->samples);
    free(space->images);
    free(space->results);
}

/* Half of the allowance for files is for small ones, a quarter for a stretch of large ones, and a
 * quarter for the buffers that earlier large ones left. */
static size_t small_file_size(const pel_loader_workspace *space) {
    return space->file_memory / 2 / space->capacity;
}

static size_t stretch_size(const pel_loader_workspace *space) {
    return space->file_memory / 4;
}

static void trim_buffers(pel_loader_workspace *space, size_t done) {
    size_t kept = 0;
    for (size_t i = 0; i < space->capacity; i++) {
        pel_loader_file *file = &space->files[i];
        if (file->buffer.capacity <= small_file_size(space))
            continue;
        const bool in_use = i >= done && file->contents.data;
        if (!in_use && kept + file->buffer.capacity > stretch_size(space))
            pel_buffer_free(&file->buffer);
        kept += file->buffer.capacity;
    }
}

static pel_recipe_run_options run_options(const pel_loader_plan *plan, const uint64_t *samples) {
    return (pel_recipe_run_options){.seed = plan->options.seed,
                                    .epoch = plan->epoch,
                                    .samples = samples,
                                    .max_pixels = plan->options.decode.max_pixels};
}

/* Finds from the header which part of the picture is needed, and how much memory. */
static pel_status measure(const pel_loader_plan *plan, pel_loader_file *file) {
    const pel_decode_options *decode = &plan->options.decode;
    pel_file_info info;
    PEL_TRY(pel_get_info(file->contents, &info));
    const bool takes_u16 = !decode->eight_bit;
    if (pel_get_format_info(info.format)->holds_arrays && info.type != PEL_TYPE_U8 &&
        !(takes_u16 && info.type == PEL_TYPE_U16))
        return pel_fail(PEL_ERROR_UNSUPPORTED, "the array is %s, and this loader takes %s",
                        pel_type_name(info.type), takes_u16 ? "u8 and u16" : "u8");
    const bool turned = pel_swaps_axes(pel_applied_orientation(&info, decode));
    /* A size that no image can have is the decoder's to refuse. */
    const int32_t across = PEL_CLAMP(info.width, 1, PEL_MAX_SIDE);
    const int32_t down = PEL_CLAMP(info.height, 1, PEL_MAX_SIDE);
    const pel_image whole = {.width = turned ? down : across,
                             .height = turned ? across : down,
                             .type = takes_u16 ? info.type : PEL_TYPE_U8,
                             .layout = decode->layout};
    const pel_recipe_run_options options = run_options(plan, &file->index);
    pel_recipe_forecast forecast;
    const pel_status status = pel_recipe_predict(plan->recipe, &whole, &forecast, &options);
    file->region = forecast.region;
    file->pixel_bytes = forecast.peak_pixels * pel_pixel_size(&whole);
    return plan->decodes_regions ? status : PEL_OK;
}

static void read_file(const batch_work *work, size_t number, size_t room) {
    const pel_loader_source *source = work->plan->source;
    pel_loader_file *file = &work->space->files[number];
    pel_result *result = &work->results[number];
    const pel_sample_request request = {file->index, &work->plan->options.decode, room,
                                        &file->buffer};
    pel_status status = pel_queue_check_interrupt(work->space->queue);
    if (status == PEL_OK)
        status = source->read(source, &request, &file->contents);
    file->postponed = status == PEL_END;
    if (status != PEL_OK) {
        pel_result_set(result, file->postponed ? PEL_OK : status, PEL_ROUTE_NONE);
        return;
    }
    pel_result_set(result, measure(work->plan, file), PEL_ROUTE_NONE);
    if (result->status != PEL_OK)
        source->blame(source, file->index, result);
}

static void read_if_small(void *context, size_t number, int worker) {
    (void)worker;
    const batch_work *work = context;
    read_file(work, number, small_file_size(work->space));
}

static void read_if_postponed(void *context, size_t number, int worker) {
    (void)worker;
    const batch_work *work = context;
    if (work->space->files[work->first + number].postponed)
        read_file(work, work->first + number, SIZE_MAX);
}

/* Gives a bad file's error, unless the loader goes on without the file. The options were checked
 * long ago, so a wrong argument is a step that does not fit this picture. */
static pel_status fail_unless_skipped(const batch_work *work, const pel_result *result) {
    const bool is_bad_file =
        pel_is_input_error(result->status) || result->status == PEL_ERROR_ARGUMENT;
    return result->status >= 0 || (is_bad_file && work->plan->options.skip_errors)
               ? PEL_OK
               : pel_fail(result->status, "%s", result->message);
}

/* Where the tensor's next `count` samples go. */
static pel_tensor next_samples(const batch_work *work, size_t count) {
    pel_tensor part = work->output->tensor;
    const size_t values = (size_t)part.channels * (size_t)part.height * (size_t)part.width;
    part.data = (uint8_t *)part.data + work->written * values * pel_type_size(part.type);
    part.count = (int32_t)count;
    part.storage = (pel_image){0};
    return part;
}

static pel_status convert_part(batch_work *work, size_t count) {
    const pel_loader_plan *plan = work->plan;
    pel_loader_workspace *space = work->space;
    pel_decode_options decode = plan->options.decode;
    decode.regions = plan->decodes_regions ? space->regions : NULL;
    (void)pel_decode_batch(space->queue, space->contents, count, space->images, space->results,
                           &decode);
    pel_recipe_run_options options = run_options(plan, space->samples);
    options.cropped = plan->decodes_regions;
    pel_tensor part = next_samples(work, count);
    pel_status status = pel_queue_after_event(space->queue, space->tensor_ready);
    if (status == PEL_OK)
        (void)pel_recipe_to_tensor(space->queue, plan->recipe, space->images, count, &part,
                                   space->results, &options);
    for (size_t i = 0; i < count; i++) {
        pel_image_free(&space->images[i]);
        pel_result *result = &work->results[space->origins[i]];
        *result = space->results[i];
        if (result->status != PEL_OK)
            plan->source->blame(plan->source, space->samples[i], result);
        if (result->status >= 0)
            work->output->indices[work->written++] = (int64_t)space->samples[i];
    }
    for (size_t i = 0; i < count && status == PEL_OK; i++)
        status = fail_unless_skipped(work, &work->results[space->origins[i]]);
    return status;
}

static pel_status convert_stretch(batch_work *work, size_t end) {
    pel_loader_workspace *space = work->space;
    size_t count = 0, bytes = 0;
    for (size_t i = work->first; i < end; i++) {
        const pel_loader_file *file = &space->files[i];
        PEL_TRY(fail_unless_skipped(work, &work->results[i]));
        if (work->results[i].status < 0)
            continue;
        if (count > 0 && bytes + file->pixel_bytes > space->queue->batch_memory) {
            PEL_TRY(convert_part(work, count));
            count = bytes = 0;
        }
        space->origins[count] = i;
        space->contents[count] = file->contents;
        space->regions[count] = file->region;
        space->samples[count++] = file->index;
        bytes += file->pixel_bytes;
    }
    return count > 0 ? convert_part(work, count) : PEL_OK;
}

/* Takes the workspace's first `count` files into the tensor. */
static pel_status convert_files(batch_work *work, size_t count) {
    pel_loader_workspace *space = work->space;
    pel_parallel_for(space->queue, count, read_if_small, work);
    pel_status status = PEL_OK;
    for (size_t end = 0; end < count && status == PEL_OK;) {
        size_t bytes = 0;
        for (work->first = end; end < count; end++) {
            const size_t size = space->files[end].postponed ? space->files[end].contents.size : 0;
            if (bytes > 0 && size > 0 && bytes + size > stretch_size(space))
                break;
            bytes += size;
        }
        if (bytes > 0)
            pel_parallel_for(space->queue, end - work->first, read_if_postponed, work);
        status = convert_stretch(work, end);
        trim_buffers(space, end == count || status < 0 ? space->capacity : end);
    }
    return status;
}

/* A rank that missed a batch would leave the others waiting for it. The stand-ins' own faults are
 * not reported, since each has its turn in the epoch. */
static pel_status convert_stand_ins(batch_work *work, size_t batch) {
    const size_t total = work->plan->source->count;
    work->results = work->space->stand_in_results;
    for (size_t tried = 0, count; tried < total && work->written == 0; tried += count) {
        count = PEL_MIN(work->output->file_count, total - tried);
        for (size_t i = 0; i < count; i++)
            work->space->files[i].index = pel_loader_stand_in(work->plan, batch, tried + i);
        PEL_TRY(convert_files(work, count));
    }
    return work->written > 0 ? PEL_OK
                             : pel_fail(PEL_ERROR_DATA, "none of the %zu files is usable: %s",
                                        total, work->output->results[0].message);
}

static pel_status first_warning(const pel_loader_output *output) {
    for (size_t i = 0; i < output->file_count; i++)
        if (output->results[i].status != PEL_OK)
            return pel_fail(PEL_WARNING, "%s", output->results[i].message);
    return PEL_OK;
}

void pel_loader_make_batch(const pel_loader_plan *plan, size_t batch, pel_loader_workspace *space,
                           pel_loader_output *output) {
    output->file_count = pel_loader_batch_size(plan, batch);
    for (size_t i = 0; i < output->file_count; i++)
        space->files[i].index = pel_loader_index(plan, batch, i);
    batch_work work = {plan, space, output, .results = output->results};
    pel_status status = convert_files(&work, output->file_count);
    if (status == PEL_OK && work.written == 0 && plan->options.world_size > 1)
        status = convert_stand_ins(&work, batch);
    output->tensor.count = (int32_t)work.written;
    pel_result_set(&output->outcome, status < 0 ? status : first_warning(output), PEL_ROUTE_NONE);
}
