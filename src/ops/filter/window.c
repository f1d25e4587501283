#include "ops/filter/window.h"

static pel_status check_type(pel_type type, const char *name) {
    if (type == PEL_TYPE_U8 || type == PEL_TYPE_U16 || type == PEL_TYPE_S16 || type == PEL_TYPE_F32)
        return PEL_OK;
    if (!pel_type_size(type))
        return pel_fail(PEL_ERROR_ARGUMENT, "the type of %s is %d: use a PEL_TYPE_ value", name,
                        (int)type);
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "the type of %s is %s: filters work with u8, u16, s16 and f32", name,
                    pel_type_name(type));
}

pel_status pel_window_open(pel_window *window, const pel_queue *queue, const pel_image *source,
                           const pel_border *border) {
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(check_type(source->type, "source"));
    PEL_TRY(pel_check_border(border, source->type));
    const pel_margins margins = pel_border_margins(source, border);
    *window = (pel_window){
        .origin = pel_image_row(source, -margins.top) - margins.left * pel_pixel_size(source),
        .pitch = source->pitch,
        .parent_width = margins.left + source->width + margins.right,
        .parent_height = margins.top + source->height + margins.bottom,
        .view = {margins.left, margins.top, source->width, source->height},
        .type = source->type,
        .element_size = (int32_t)pel_type_size(source->type),
        .channels = pel_layout_channels(source->layout),
        .width = 1,
        .height = 1,
        .mode = border->mode,
    };
    for (int32_t channel = 0; channel < window->channels; channel++)
        window->constant[channel] = pel_nearest_element(border->value[channel], source->type);
    return PEL_OK;
}

pel_status pel_window_resize(pel_window *window, int32_t width, int32_t height, int32_t max_size) {
    if (max_size < 0 || max_size > PEL_LARGEST_KERNEL_SIZE)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.max_size is %d: use 1 to %d", max_size,
                        PEL_LARGEST_KERNEL_SIZE);
    if (width < 1 || height < 1)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the kernel's width and height are %dx%d: both must be at least 1", width,
                        height);
    const int32_t limit = max_size ? max_size : PEL_DEFAULT_MAX_KERNEL_SIZE;
    if (width > limit || height > limit)
        return pel_fail(PEL_ERROR_LIMIT,
                        "the kernel is %dx%d, past the limit of %d a side: use a smaller one or "
                        "raise max_size",
                        width, height, limit);
    window->width = width;
    window->height = height;
    window->left = width / 2;
    window->top = height / 2;
    return PEL_OK;
}

pel_status pel_window_prepare(pel_queue *queue, const pel_image *source, const pel_border *border,
                              pel_image *destination, const char *name, pel_type type,
                              bool *allocated) {
    PEL_TRY(check_type(type, name));
    const pel_shape shape = {source->width, source->height, type, source->layout};
    PEL_TRY(pel_prepare_destination(queue, destination, name, shape, allocated));
    return *allocated ? PEL_OK : pel_check_disjoint(source, !border->isolated, destination);
}
