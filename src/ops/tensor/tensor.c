/* pel_to_tensor(): the visible part of each picture is resized into scratch memory, by the code
 * behind pel_resize(), and one more pass writes the tensor. */
#include "ops/tensor/tensor.h"

#include "ops/resize/batch.h"
#include "ops/tensor/placement.h"
#include "ops/tensor/tensor_math.h"

enum { MAX_PART = 65535 }; /* a grid's height */

typedef struct tensor_request {
    pel_queue *queue;
    const pel_image *sources;
    const pel_tensor_item *items;
    size_t count;
    pel_tensor_options options; /* with the defaults filled in */
    const pel_image *model;     /* the first valid source, if any */
    pel_batch_report report;
} tensor_request;

static pel_status check_filled(const pel_tensor *tensor, const pel_tensor_options *options,
                               size_t count) {
    if ((size_t)tensor->count != count)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the tensor holds %d images, but there are %zu: give one of that length",
                        tensor->count, count);
    if (tensor->width != options->width || tensor->height != options->height)
        return pel_fail(PEL_ERROR_ARGUMENT, "the tensor's size is %dx%d, but %dx%d was asked for",
                        tensor->width, tensor->height, options->width, options->height);
    if (tensor->type != options->type)
        return pel_fail(PEL_ERROR_ARGUMENT, "the tensor's type is not the %s that was asked for",
                        pel_type_name(options->type));
    if (tensor->channels < 1 || tensor->channels > 4)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the tensor has %d channels, not 1 to 4: check its order of axes",
                        tensor->channels);
    return PEL_OK;
}

static bool normalizes(const pel_tensor_options *options) {
    for (int c = 0; c < 4; c++)
        if (options->mean[c] != 0 || (options->std[c] != 0 && options->std[c] != 1))
            return true;
    return options->full_scale != 0 && options->full_scale != 1;
}

static pel_status settle_options(pel_tensor_options *options, const pel_tensor *tensor,
                                 size_t count) {
    if (tensor->data) {
        options->width = options->width ? options->width : tensor->width;
        options->height = options->height ? options->height : tensor->height;
        options->type = options->type ? options->type : tensor->type;
        options->order = tensor->order;
    }
    options->type = options->type ? options->type : PEL_TYPE_F32;
    PEL_TRY(pel_check_tensor_options(options));
    if (!pel_type_is_float(options->type) && options->type != PEL_TYPE_U8)
        return pel_fail(PEL_ERROR_ARGUMENT, "the tensor's type is %s: use f32, f16 or u8",
                        pel_type_size(options->type) ? pel_type_name(options->type) : "unknown");
    if (options->type == PEL_TYPE_U8 && normalizes(options))
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "a u8 tensor is not normalised: use f32 or f16, or leave out mean, std and full_scale");
    if ((unsigned)options->order > PEL_TENSOR_NHWC)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the tensor's order is %d: use PEL_TENSOR_NCHW or PEL_TENSOR_NHWC",
                        (int)options->order);
    return tensor->data ? check_filled(tensor, options, count) : PEL_OK;
}

/* The tensor's memory as a gray image, so that it is allocated and checked like one. */
static pel_status flat_shape(size_t count, int32_t channels, const pel_tensor_options *options,
                             pel_shape *shape) {
    const int64_t width = (int64_t)options->width * channels,
                  rows = (int64_t)count * options->height;
    if (PEL_MAX(width, rows) > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "a tensor of %zu images of %dx%d is too large: keep its rows, and a row's "
                        "values, within %d",
                        count, options->width, options->height, PEL_MAX_SIDE);
    *shape = (pel_shape){(int32_t)width, (int32_t)rows, options->type, PEL_LAYOUT_GRAY};
    return PEL_OK;
}

pel_status pel_tensor_acquire(pel_queue *queue, pel_tensor *tensor, size_t count, int32_t channels,
                              const pel_tensor_options *options) {
    pel_shape shape;
    PEL_TRY(flat_shape(count, channels, options, &shape));
    pel_image storage = {0};
    PEL_TRY(pel_image_acquire(queue, &storage, shape, PEL_MEMORY_DEFAULT));
    *tensor = (pel_tensor){.data = storage.data,
                           .count = (int32_t)count,
                           .channels = channels,
                           .height = options->height,
                           .width = options->width,
                           .type = options->type,
                           .order = options->order,
                           .memory = storage.memory,
                           .device = storage.device,
                           .storage = storage};
    return PEL_OK;
}

static pel_status check_memory(const tensor_request *request, const pel_tensor *tensor) {
    pel_shape shape;
    PEL_TRY(flat_shape(request->count, tensor->channels, &request->options, &shape));
    const pel_image flat = {.data = tensor->data,
                            .width = shape.width,
                            .height = shape.height,
                            .pitch = shape.width * pel_type_size(shape.type),
                            .type = shape.type,
                            .layout = shape.layout,
                            .memory = tensor->memory,
                            .device = tensor->device,
                            .pooled = tensor->storage.pooled};
    PEL_TRY(pel_check_source(request->queue, &flat, "the tensor"));
    for (size_t i = 0; i < request->count; i++)
        if (pel_check_image(&request->sources[i], "source") >= 0)
            PEL_TRY(pel_check_disjoint(&request->sources[i], false, &flat));
    return PEL_OK;
}

static pel_status prepare_tensor(const tensor_request *request, pel_tensor *tensor) {
    const pel_tensor_options *options = &request->options;
    const pel_image *model = request->model;
    const int32_t channels = model ? pel_layout_channels(model->layout) : tensor->channels;
    if (model && options->type == PEL_TYPE_U8 && model->type != PEL_TYPE_U8)
        return pel_fail(PEL_ERROR_ARGUMENT, "a u8 tensor takes u8 images, not %s: use f32 or f16",
                        pel_type_name(model->type));
    if (tensor->data && tensor->channels != channels)
        return pel_fail(PEL_ERROR_ARGUMENT, "the tensor has %d channels, but the images have %d",
                        tensor->channels, channels);
    return tensor->data
               ? check_memory(request, tensor)
               : pel_tensor_acquire(request->queue, tensor, request->count, channels, options);
}

static pel_status crop_source(const tensor_request *request, size_t index,
                              const pel_tensor_item *item, pel_image *view) {
    const pel_image *source = &request->sources[index], *model = request->model;
    PEL_TRY(pel_check_resize_source(request->queue, source));
    PEL_TRY(PEL_CHECK_RESERVED(item));
    if (model && (source->type != model->type || source->layout != model->layout))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "source is %s %s, but the batch's first is %s %s: convert them to one kind",
                        pel_type_name(source->type), pel_layout_name(source->layout),
                        pel_type_name(model->type), pel_layout_name(model->layout));
    if (!pel_rect_is_unset(item->crop))
        return pel_image_view(source, item->crop, view);
    *view = *source;
    return PEL_OK;
}

/* Plans the resize of what is visible into `pixels`. Leaves `picture` alone if it fails. */
static pel_status plan_item(const tensor_request *request, size_t index, uint8_t *pixels,
                            pel_resize_job *job, pel_tensor_picture *picture) {
    const pel_tensor_options *options = &request->options;
    const pel_tensor_item item = request->items ? request->items[index] : (pel_tensor_item){0};
    pel_image view = {0};
    pel_rect all;
    PEL_TRY(crop_source(request, index, &item, &view));
    PEL_TRY(pel_tensor_place(view.width, view.height, options, &all));
    const pel_rect place = {PEL_MAX(all.x, 0), PEL_MAX(all.y, 0),
                            PEL_MIN(all.width, options->width),
                            PEL_MIN(all.height, options->height)};
    const pel_resize_target target = {
        .width = all.width,
        .height = all.height,
        .window = {place.x - all.x, place.y - all.y, place.width, place.height}};
    const pel_resize_options method = {
        .filter = options->filter, .like = options->like, .antialias = options->antialias};
    pel_resize_plan(job, &view, &target, &method);
    job->destination = pixels;
    job->destination_pitch = place.width * pel_pixel_size(&view);
    *picture = (pel_tensor_picture){pixels, place, item.flip_horizontal, item.flip_vertical};
    return PEL_OK;
}

static pel_tensor_job writer_of(const tensor_request *request, const pel_tensor *tensor) {
    const pel_tensor_options *options = &request->options;
    const pel_type source_type = request->model ? request->model->type : PEL_TYPE_U8;
    const float full_scale = tensor->type == PEL_TYPE_U8 ? 1 : pel_full_scale(source_type);
    pel_tensor_job job = {.data = tensor->data,
                          .channels = tensor->channels,
                          .height = tensor->height,
                          .width = tensor->width,
                          .planar = tensor->order == PEL_TENSOR_NCHW,
                          .source_type = source_type,
                          .type = tensor->type,
                          .full_scale =
                              options->full_scale != 0 ? options->full_scale : full_scale};
    for (int c = 0; c < 4; c++) {
        job.mean[c] = options->mean[c];
        job.std[c] = options->std[c] != 0 ? options->std[c] : 1;
        job.fill[c] = pel_nearest_element(options->fill[c], source_type);
    }
    return job;
}

static pel_status write_samples(pel_queue *queue, pel_tensor_job writer) {
    if (!PEL_HAS_GPU || !queue->on_gpu) {
        pel_tensor_write_cpu(queue, &writer);
        return PEL_OK;
    }
    pel_block *pictures = NULL;
    PEL_TRY(pel_scratch_upload(queue, writer.pictures, writer.count * sizeof *writer.pictures,
                               &pictures));
    writer.pictures = pictures->data;
    const pel_status status = pel_tensor_write_cuda(queue, &writer);
    pel_scratch_release(&pictures);
    return status;
}

/* Scratch for `capacity` samples at a time. */
typedef struct workspace {
    size_t capacity, picture_size;
    pel_block *plans, *pixels;
} workspace;

static pel_status run_parts(tensor_request *request, pel_tensor_job writer,
                            const workspace *space) {
    const size_t sample_size =
        (size_t)writer.width * writer.height * writer.channels * pel_type_size(writer.type);
    pel_resize_job *jobs = space->plans->data;
    pel_tensor_picture *pictures = (pel_tensor_picture *)(jobs + space->capacity);
    writer.pictures = pictures;
    for (size_t first = 0; first < request->count; first += space->capacity) {
        writer.count = (int32_t)PEL_MIN(space->capacity, request->count - first);
        size_t planned = 0;
        for (int32_t i = 0; i < writer.count; i++) {
            uint8_t *pixels = (uint8_t *)space->pixels->data + i * space->picture_size;
            pictures[i] = (pel_tensor_picture){0};
            const pel_status status =
                plan_item(request, first + i, pixels, &jobs[planned], &pictures[i]);
            planned += pel_batch_note(&request->report, request->queue, first + i, status);
        }
        PEL_TRY(pel_resize_run(request->queue, jobs, planned));
        PEL_TRY(write_samples(request->queue, writer));
        writer.data += writer.count * sample_size;
    }
    return PEL_OK;
}

static pel_status fill_tensor(tensor_request *request, const pel_tensor *tensor) {
    pel_queue *queue = request->queue;
    const pel_tensor_job writer = writer_of(request, tensor);
    const size_t values = (size_t)writer.width * writer.height * writer.channels;
    workspace space = {.picture_size =
                           PEL_ROUND_UP(values * pel_type_size(writer.source_type), 16)};
    const size_t fitting = PEL_CLAMP(queue->batch_memory / 2 / space.picture_size, 1, MAX_PART);
    space.capacity = PEL_MIN(fitting, request->count);
    const size_t plan_size = sizeof(pel_resize_job) + sizeof(pel_tensor_picture);
    pel_status status =
        pel_scratch_acquire(queue, PEL_MEMORY_HOST, space.capacity * plan_size, &space.plans);
    if (status >= 0)
        status = pel_scratch_acquire(queue, PEL_MEMORY_DEFAULT, space.capacity * space.picture_size,
                                     &space.pixels);
    if (status >= 0)
        status = run_parts(request, writer, &space);
    pel_scratch_release(&space.pixels);
    pel_scratch_release(&space.plans);
    return status;
}

/* Fails only if the whole call does. */
static pel_status run(tensor_request *request, pel_tensor *tensor) {
    PEL_TRY(pel_queue_check(request->queue));
    PEL_TRY(pel_check_batch(request->sources, "sources", request->count));
    if (!tensor || !request->count)
        return pel_fail(PEL_ERROR_ARGUMENT, tensor
                                                ? "there are no images: a tensor needs at least one"
                                                : "tensor is NULL: pass one, empty or filled");
    PEL_TRY(settle_options(&request->options, tensor, request->count));
    for (size_t i = 0; i < request->count && !request->model; i++)
        if (pel_check_resize_source(request->queue, &request->sources[i]) >= 0)
            request->model = &request->sources[i];
    const bool allocates = !tensor->data;
    if (allocates && !request->model) {
        for (size_t i = 0; i < request->count; i++)
            pel_batch_note(&request->report, request->queue, i,
                           pel_check_resize_source(request->queue, &request->sources[i]));
        return PEL_OK;
    }
    PEL_TRY(prepare_tensor(request, tensor));
    const pel_status status = fill_tensor(request, tensor);
    if (status < 0 && allocates)
        pel_tensor_free(tensor);
    return status;
}

pel_status pel_to_tensor(pel_queue *queue, const pel_image *sources, const pel_tensor_item *items,
                         size_t count, pel_tensor *tensor, pel_result *results,
                         const pel_tensor_options *options) {
    tensor_request request = {queue, sources, items, count, .report = {.results = results}};
    if (options)
        request.options = *options;
    const pel_status status = run(&request, tensor);
    return status < 0 ? pel_results_fail(results, count, status)
                      : pel_batch_status(&request.report);
}

void pel_tensor_free(pel_tensor *tensor) {
    if (!tensor)
        return;
    pel_image_free(&tensor->storage);
    *tensor = (pel_tensor){0};
}
