/* Padding, cropping, flipping, rotating, splitting and merging. */
#include "ops/pixel/move.h"

#include "ops/arguments.h"
#include "ops/element_math.h"

#include <isopel/pixel.h>

static pel_status run_padding(pel_queue *queue, const pel_padding *plan) {
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_pad_cuda(queue, plan);
    pel_pad_cpu(queue, plan);
    return PEL_OK;
}

static pel_status copy_pixels(pel_queue *queue, const pel_image *source,
                              const pel_image *destination) {
    return run_padding(queue, &(pel_padding){.source = *source,
                                             .destination = *destination,
                                             .pixel_size = (int)pel_pixel_size(source),
                                             .end = source->width});
}

static void repeat_constant(pel_padding *plan, const float *value) {
    const int size = (int)pel_type_size(plan->source.type);
    for (int byte = 0; byte < (int)sizeof plan->fill; byte += size) {
        const float channel = value[byte % plan->pixel_size / size];
        plan->fill[byte / 4] |= pel_element_bits(channel, plan->source.type) << 8 * (byte % 4);
    }
}

static pel_status check_padding(const pel_image *source, pel_margins size) {
    const int64_t width = (int64_t)size.left + source->width + size.right;
    const int64_t height = (int64_t)size.top + source->height + size.bottom;
    if ((size.left | size.top | size.right | size.bottom) < 0 ||
        PEL_MAX(width, height) > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.size is %d left, %d top, %d right and %d bottom: none may be "
                        "negative, nor take a side past %d",
                        size.left, size.top, size.right, size.bottom, PEL_MAX_SIDE);
    return PEL_OK;
}

pel_status pel_pad(pel_queue *queue, const pel_image *source, pel_image *destination,
                   const pel_pad_options *options) {
    const pel_pad_options chosen = options ? *options : (pel_pad_options){0};
    const pel_margins size = chosen.size;
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(PEL_CHECK_RESERVED(&chosen));
    PEL_TRY(pel_check_border(&chosen.border, source->type));
    PEL_TRY(check_padding(source, size));
    PEL_TRY(pel_check_disjoint(source, !chosen.border.isolated, destination));

    const pel_margins margins = pel_border_margins(source, &chosen.border);
    pel_padding plan = {
        .source = *source,
        .pixel_size = (int)pel_pixel_size(source),
        .left = size.left,
        .top = size.top,
        .begin = size.left - PEL_MIN(size.left, margins.left),
        .end = size.left + source->width + PEL_MIN(size.right, margins.right),
        .margins = margins,
        .mode = chosen.border.mode,
    };
    repeat_constant(&plan, chosen.border.value);
    pel_shape shape = pel_image_shape(source);
    shape.width += size.left + size.right;
    shape.height += size.top + size.bottom;
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    plan.destination = *destination;
    return pel_finish_destination(destination, allocated, run_padding(queue, &plan));
}

pel_status pel_crop(pel_queue *queue, const pel_image *source, pel_image *destination,
                    pel_rect rect) {
    pel_image view;
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(pel_image_view(source, rect, &view));
    return pel_orient(queue, &view, destination, 1);
}

static pel_image upside_down(const pel_image *image) {
    pel_image turned = *image;
    turned.data = pel_image_row(image, image->height - 1);
    turned.pitch = -image->pitch;
    return turned;
}

static pel_status run_orientation(pel_queue *queue, const pel_image *source,
                                  const pel_image *destination, int32_t orientation) {
    const bool reads_upwards = pel_mirrors_y(orientation);
    const pel_turn plan = {reads_upwards ? upside_down(source) : *source,
                           orientation >= 7 ? upside_down(destination) : *destination,
                           pel_swaps_axes(orientation)};
    if (orientation == 1 || orientation == 4)
        return copy_pixels(queue, &plan.source, &plan.destination);
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_turn_cuda(queue, &plan);
    pel_turn_cpu(queue, &plan);
    return PEL_OK;
}

pel_status pel_orient(pel_queue *queue, const pel_image *source, pel_image *destination,
                      int32_t orientation) {
    PEL_TRY(pel_check_source(queue, source, "source"));
    if (orientation < 1 || orientation > 8)
        return pel_fail(PEL_ERROR_ARGUMENT, "orientation is %d: EXIF's are 1 to 8", orientation);
    PEL_TRY(pel_check_disjoint(source, false, destination));
    pel_shape shape = pel_image_shape(source);
    if (pel_swaps_axes(orientation)) {
        shape.width = source->height;
        shape.height = source->width;
    }
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    return pel_finish_destination(destination, allocated,
                                  run_orientation(queue, source, destination, orientation));
}

pel_status pel_flip(pel_queue *queue, const pel_image *source, pel_image *destination,
                    pel_flip_direction direction) {
    static const int32_t orientations[] = {[PEL_FLIP_NONE] = 1,
                                           [PEL_FLIP_HORIZONTAL] = 2,
                                           [PEL_FLIP_VERTICAL] = 4,
                                           [PEL_FLIP_BOTH] = 3};
    if ((size_t)direction >= PEL_COUNT(orientations))
        return pel_fail(PEL_ERROR_ARGUMENT, "direction is %d: use a PEL_FLIP_ value",
                        (int)direction);
    return pel_orient(queue, source, destination, orientations[direction]);
}

pel_status pel_rotate(pel_queue *queue, const pel_image *source, pel_image *destination,
                      int32_t degrees) {
    static const int32_t orientations[] = {1, 6, 3, 8};
    if (degrees % 90 != 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "degrees is %d: use a multiple of 90", degrees);
    return pel_orient(queue, source, destination, orientations[(uint32_t)(degrees / 90) % 4]);
}

static pel_status run_weave(pel_queue *queue, const pel_image *whole, const pel_image *planes,
                            bool splits) {
    pel_weave plan = {
        .whole = *whole, .channels = pel_layout_channels(whole->layout), .splits = splits};
    if (plan.channels == 1)
        return splits ? copy_pixels(queue, whole, planes) : copy_pixels(queue, planes, whole);
    memcpy(plan.planes, planes, (size_t)plan.channels * sizeof *planes);
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_weave_cuda(queue, &plan);
    pel_weave_cpu(queue, &plan);
    return PEL_OK;
}

static pel_status prepare_plane(pel_queue *queue, const pel_image *source, pel_image *planes,
                                size_t index, bool *allocated) {
    const pel_shape shape = {source->width, source->height, source->type, PEL_LAYOUT_GRAY};
    PEL_TRY(
        pel_prepare_destination(queue, &planes[index], pel_plane_name(index), shape, allocated));
    PEL_TRY(pel_check_disjoint(source, false, &planes[index]));
    for (size_t i = 0; i < index; i++)
        if (pel_check_disjoint(&planes[i], false, &planes[index]) < 0)
            return pel_fail(PEL_ERROR_ARGUMENT, "%s and %s overlap: give each its own memory",
                            pel_plane_name(i), pel_plane_name(index));
    return PEL_OK;
}

pel_status pel_split(pel_queue *queue, const pel_image *source, pel_image *planes, size_t count) {
    PEL_TRY(pel_check_source(queue, source, "source"));
    const int channels = pel_layout_channels(source->layout);
    if (!planes)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes is NULL");
    if (count != (size_t)channels)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "planes has %zu images, but the source has %d channels: give one for each",
                        count, channels);
    bool allocated[4] = {false};
    pel_status status = PEL_OK;
    for (size_t i = 0; i < count && status >= 0; i++)
        status = prepare_plane(queue, source, planes, i, &allocated[i]);
    if (status >= 0)
        status = run_weave(queue, source, planes, true);
    for (size_t i = 0; i < count; i++)
        pel_finish_destination(&planes[i], allocated[i], status);
    return status;
}

pel_status pel_merge(pel_queue *queue, const pel_image *planes, size_t count,
                     pel_image *destination, pel_layout layout) {
    static const pel_layout usual[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                       PEL_LAYOUT_RGBA};
    if (!planes)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes is NULL");
    if (count < 1 || count > PEL_COUNT(usual))
        return pel_fail(PEL_ERROR_ARGUMENT, "planes has %zu images: give 1 to 4", count);
    for (size_t i = 0; i < count; i++) {
        PEL_TRY(pel_check_source(queue, &planes[i], pel_plane_name(i)));
        if (planes[i].layout != PEL_LAYOUT_GRAY)
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "%s has layout %s: a plane is gray, so split it first",
                            pel_plane_name(i), pel_layout_name(planes[i].layout));
        PEL_TRY(pel_check_same_shape(planes, pel_plane_name(0), &planes[i], pel_plane_name(i)));
        PEL_TRY(pel_check_disjoint(&planes[i], false, destination));
    }
    pel_shape shape = pel_image_shape(planes);
    shape.layout = pel_result_layout(layout, destination, usual[count - 1]);
    if ((size_t)pel_layout_channels(shape.layout) != count)
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "the result's layout has %d channels, but there are %zu planes: give one for each",
            pel_layout_channels(shape.layout), count);
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    return pel_finish_destination(destination, allocated,
                                  run_weave(queue, destination, planes, false));
}
