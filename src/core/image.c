/* Describing, allocating, freeing and viewing images. */
#include "core/image.h"

#include <string.h>

int(pel_layout_channels)(pel_layout layout) {
    return pel_inline_layout_channels(layout);
}

size_t(pel_type_size)(pel_type type) {
    return pel_inline_type_size(type);
}

const char *pel_layout_name(pel_layout layout) {
    static const char *const names[] = {
        [PEL_LAYOUT_DEFAULT] = "default", [PEL_LAYOUT_NATIVE] = "native",
        [PEL_LAYOUT_GRAY] = "gray",       [PEL_LAYOUT_GRAY_ALPHA] = "gray-alpha",
        [PEL_LAYOUT_RGB] = "rgb",         [PEL_LAYOUT_BGR] = "bgr",
        [PEL_LAYOUT_RGBA] = "rgba",       [PEL_LAYOUT_BGRA] = "bgra",
        [PEL_LAYOUT_YCBCR] = "ycbcr",     [PEL_LAYOUT_YCRCB] = "ycrcb",
        [PEL_LAYOUT_YUV] = "yuv",         [PEL_LAYOUT_HSV] = "hsv",
        [PEL_LAYOUT_LAB] = "lab",         [PEL_LAYOUT_CMYK] = "cmyk",
        [PEL_LAYOUT_YCCK] = "ycck",       [PEL_LAYOUT_UV] = "uv",
    };
    return (size_t)layout < PEL_COUNT(names) ? names[layout] : NULL;
}

const char *pel_type_name(pel_type type) {
    static const char *const names[] = {
        [PEL_TYPE_DEFAULT] = "default", [PEL_TYPE_U8] = "u8",     [PEL_TYPE_U16] = "u16",
        [PEL_TYPE_S16] = "s16",         [PEL_TYPE_F32] = "f32",   [PEL_TYPE_F16] = "f16",
        [PEL_TYPE_S32] = "s32",         [PEL_TYPE_BF16] = "bf16",
    };
    return (size_t)type < PEL_COUNT(names) ? names[type] : NULL;
}

const char *pel_like_name(pel_like like) {
    static const char *const names[] = {"opencv", "pillow-12", "pillow-13",
                                        "torch",  "opencv-4",  "opencv-5"};
    return (size_t)like < PEL_COUNT(names) ? names[like] : NULL;
}

size_t pel_image_row_size(const pel_image *image) {
    return image && image->width > 0 ? (size_t)image->width * pel_pixel_size(image) : 0;
}

pel_status pel_image_acquire(pel_queue *queue, pel_image *image, pel_shape shape,
                             pel_memory memory) {
    PEL_TRY(pel_check_shape(shape, "the new image"));
    if ((unsigned)memory > PEL_MEMORY_DEVICE)
        return pel_fail(PEL_ERROR_ARGUMENT, "memory is %d, which is no pel_memory", (int)memory);
    memory = pel_queue_resolve_memory(queue, memory);
    const size_t pitch =
        (size_t)shape.width * pel_type_size(shape.type) * (size_t)pel_layout_channels(shape.layout);
    pel_block *block;
    PEL_TRY(pel_scratch_acquire(queue, memory, pitch * (size_t)shape.height, &block));
    *image = (pel_image){.data = block->data,
                         .width = shape.width,
                         .height = shape.height,
                         .pitch = pitch,
                         .type = shape.type,
                         .layout = shape.layout,
                         .memory = memory,
                         .device = memory == PEL_MEMORY_DEVICE ? queue->gpu.device : 0,
                         .pooled = {block, block->ticket}};
    return PEL_OK;
}

pel_status pel_image_alloc(pel_queue *queue, pel_image *image, int32_t width, int32_t height,
                           pel_type type, pel_layout layout, pel_memory memory) {
    PEL_TRY(pel_queue_check(queue));
    if (!image || image->data)
        return pel_fail(PEL_ERROR_ARGUMENT, "image is %s",
                        image ? "not empty: free it first, or start from {0}" : "NULL");
    PEL_TRY(pel_image_acquire(queue, image, (pel_shape){width, height, type, layout}, memory));
    const size_t size = image->pitch * (size_t)height;
    if (image->memory == PEL_MEMORY_DEVICE)
        return pel_finish_destination(
            image, true, pel_gpu_fill(&queue->gpu, queue->stream, image->data, 0, size));
    memset(image->data, 0, size);
    return PEL_OK;
}

void pel_image_free(pel_image *image) {
    if (!image)
        return;
    if (image->pooled.block && !(image->pooled.ticket & PEL_TICKET_BORROWED))
        pel_pool_release(image->pooled.block, image->pooled.ticket);
    *image = (pel_image){0};
}

pel_status pel_image_view(const pel_image *parent, pel_rect rect, pel_image *view) {
    PEL_TRY(pel_check_image(parent, "parent"));
    if (!view)
        return pel_fail(PEL_ERROR_ARGUMENT, "view is NULL");
    if (view == parent && parent->pooled.block && !(parent->pooled.ticket & PEL_TICKET_BORROWED))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "view is the parent, whose memory would be lost: use a second struct");
    PEL_TRY(pel_check_rect(rect, parent->width, parent->height, "the rectangle"));
    pel_image result = *parent;
    result.data = pel_image_row(parent, rect.y) + (size_t)rect.x * pel_pixel_size(parent);
    result.width = rect.width;
    result.height = rect.height;
    result.margins.left += rect.x;
    result.margins.top += rect.y;
    result.margins.right += parent->width - rect.x - rect.width;
    result.margins.bottom += parent->height - rect.y - rect.height;
    result.pooled.ticket |= PEL_TICKET_BORROWED;
    *view = result;
    return PEL_OK;
}
