#include "core/image.h"

pel_status pel_check_shape(pel_shape shape, const char *name) {
    if (shape.width < 1 || shape.height < 1 || shape.width > PEL_MAX_SIDE ||
        shape.height > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT, "the size of %s is %dx%d: each side must be 1 to %d",
                        name, shape.width, shape.height, PEL_MAX_SIDE);
    if (pel_type_size(shape.type) == 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the type of %s is %d: use an element type such as PEL_TYPE_U8", name,
                        (int)shape.type);
    if (pel_layout_channels(shape.layout) == 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the layout of %s is %d: use a channel layout such as PEL_LAYOUT_RGB", name,
                        (int)shape.layout);
    return PEL_OK;
}

pel_status pel_check_rect(pel_rect rect, int32_t width, int32_t height, const char *name) {
    if (rect.x < 0 || rect.y < 0 || rect.width < 1 || rect.height < 1 ||
        rect.width > width - rect.x || rect.height > height - rect.y)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s %dx%d%+d%+d is empty or outside the %dx%d image",
                        name, rect.width, rect.height, rect.x, rect.y, width, height);
    return PEL_OK;
}

static pel_status check_addressing(const pel_image *image, const char *name) {
    const size_t element = pel_type_size(image->type);
    const size_t pixel_size = element * (size_t)pel_layout_channels(image->layout);
    const size_t row_size = (size_t)image->width * pixel_size;
    const pel_margins margins = image->margins;
    if (image->pitch < row_size)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the pitch of %s is %zu, smaller than a row of %zu bytes: pitch counts "
                        "bytes, not pixels or elements",
                        name, image->pitch, row_size);
    size_t size;
    if (__builtin_mul_overflow(image->pitch, (size_t)image->height, &size) || size > (size_t)1
                                                                                         << 48)
        return pel_fail(PEL_ERROR_ARGUMENT, "the pitch of %s is %zu, more than any memory holds",
                        name, image->pitch);
    if (((uintptr_t)image->data | image->pitch) & (element - 1))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the address or pitch of %s is not a multiple of %zu, the size of a %s",
                        name, element, pel_type_name(image->type));
    const int64_t parent_width = (int64_t)margins.left + image->width + margins.right;
    const int64_t parent_height = (int64_t)margins.top + image->height + margins.bottom;
    if ((margins.left | margins.top | margins.right | margins.bottom) < 0 ||
        PEL_MAX(parent_width, parent_height) > PEL_MAX_SIDE ||
        (size_t)parent_width * pixel_size > image->pitch)
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "the margins of %s do not fit its pitch: zero them, or use pel_image_view()", name);
    return PEL_OK;
}

pel_status pel_check_image(const pel_image *image, const char *name) {
    if (!image || !image->data)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is %s", name,
                        image ? "empty: it was never filled, or has been freed" : "NULL");
    PEL_TRY(pel_check_shape(pel_image_shape(image), name));
    if (image->memory < PEL_MEMORY_HOST || image->memory > PEL_MEMORY_DEVICE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the memory of %s is %d: say where it lives, such as PEL_MEMORY_HOST", name,
                        (int)image->memory);
    if (image->pooled.block &&
        !pel_pool_ticket_valid(image->pooled.block, image->pooled.ticket & ~PEL_TICKET_BORROWED))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is a copy or view of an image that has been freed",
                        name);
    return check_addressing(image, name);
}

static pel_status check_device(const pel_queue *queue, const pel_image *image, const char *name) {
    if (image->memory != PEL_MEMORY_DEVICE)
        return queue->on_gpu ? pel_fail(PEL_ERROR_ARGUMENT,
                                        "%s is in host memory and the queue on a different device, "
                                        "GPU %d: move it with pel_copy()",
                                        name, queue->gpu.device)
                             : PEL_OK;
    if (!queue->on_gpu)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%s is on GPU %d and the queue on a different device, the CPU: move it "
                        "with pel_copy() on a queue of that GPU",
                        name, image->device);
    if (image->device != queue->gpu.device)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%s is on GPU %d and the queue on a different device, GPU %d: move it with "
                        "pel_copy()",
                        name, image->device, queue->gpu.device);
    if (!image->pooled.block && !pel_gpu_can_reach(&queue->gpu, image->data))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%s is marked PEL_MEMORY_DEVICE, but GPU %d has no memory at %p", name,
                        image->device, image->data);
    return PEL_OK;
}

pel_status pel_check_source(const pel_queue *queue, const pel_image *image, const char *name) {
    PEL_TRY(pel_queue_check(queue));
    PEL_TRY(pel_check_image(image, name));
    return check_device(queue, image, name);
}

pel_status pel_check_same_shape(const pel_image *a, const char *a_name, const pel_image *b,
                                const char *b_name) {
    if (a->width != b->width || a->height != b->height)
        return pel_fail(PEL_ERROR_ARGUMENT, "the sizes differ: %s is %dx%d and %s is %dx%d", a_name,
                        a->width, a->height, b_name, b->width, b->height);
    if (a->type != b->type)
        return pel_fail(PEL_ERROR_ARGUMENT, "the types differ: %s is %s and %s is %s", a_name,
                        pel_type_name(a->type), b_name, pel_type_name(b->type));
    if (pel_layout_channels(a->layout) != pel_layout_channels(b->layout))
        return pel_fail(PEL_ERROR_ARGUMENT, "the channels differ: %s is %s and %s is %s", a_name,
                        pel_layout_name(a->layout), b_name, pel_layout_name(b->layout));
    return PEL_OK;
}

pel_status pel_prepare_destination(pel_queue *queue, pel_image *destination, const char *name,
                                   pel_shape shape, bool *allocated) {
    *allocated = false;
    if (!destination)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", name);
    if (!destination->data) {
        PEL_TRY(pel_image_acquire(queue, destination, shape, PEL_MEMORY_DEFAULT));
        *allocated = true;
        return PEL_OK;
    }
    PEL_TRY(pel_check_source(queue, destination, name));
    return pel_check_fit(destination, name, shape);
}

pel_status pel_check_fit(const pel_image *destination, const char *name, pel_shape shape) {
    const pel_image result = {
        .width = shape.width, .height = shape.height, .type = shape.type, .layout = shape.layout};
    PEL_TRY(pel_check_same_shape(destination, name, &result, "the result"));
    if (destination->layout != shape.layout)
        return pel_fail(PEL_ERROR_ARGUMENT, "the layouts differ: %s is %s and the result is %s",
                        name, pel_layout_name(destination->layout), pel_layout_name(shape.layout));
    return PEL_OK;
}

pel_status pel_finish_destination(pel_image *destination, bool allocated, pel_status status) {
    if (status < 0 && allocated)
        pel_image_free(destination);
    return status;
}
