#include "codecs/jpeg/decode/plan.h"

#include "codecs/options.h"

static bool is_like_pillow(const pel_decode_options *options) {
    return options->like == PEL_LIKE_PILLOW || options->like == PEL_LIKE_PILLOW_13;
}

static pel_rect orient_axes(pel_rect rect, int orientation) {
    return pel_swaps_axes(orientation) ? (pel_rect){rect.y, rect.x, rect.height, rect.width} : rect;
}

/* As libjpeg-turbo: in a shrunk decode a larger inverse DCT stands in for doubling, where both axes
 * allow it. Only doubling is interpolated, and not at an eighth or for very narrow components. */
static pel_sample_grid plan_grid(const pel_jpeg_header *header, int component, int shrink) {
    const pel_jpeg_component *sampling = &header->info.components[component];
    pel_sample_grid grid = {.block_size = 8 / shrink,
                            .ratio_x = header->max_horizontal / sampling->horizontal,
                            .ratio_y = header->max_vertical / sampling->vertical};
    while (grid.block_size < 8 && grid.ratio_x % 2 == 0 && grid.ratio_y % 2 == 0) {
        grid.block_size *= 2;
        grid.ratio_x /= 2;
        grid.ratio_y /= 2;
    }
    grid.width = PEL_CEIL_DIV(header->info.width, shrink * grid.ratio_x);
    grid.height = PEL_CEIL_DIV(header->info.height, shrink * grid.ratio_y);
    grid.interpolated = shrink < 8 && (grid.ratio_x == 2 ? grid.ratio_y <= 2 && grid.width > 2
                                                         : grid.ratio_x == 1 && grid.ratio_y == 2);
    return grid;
}

pel_status pel_plan_decode(const pel_jpeg_header *header, const pel_decode_options *options,
                           pel_decode_plan *plan) {
    const pel_jpeg_info *info = &header->info;
    const bool luma_only = options->layout == PEL_LAYOUT_GRAY &&
                           pel_gray_is_luma(info->color_space, is_like_pillow(options));
    *plan = (pel_decode_plan){.width = PEL_CEIL_DIV(info->width, options->shrink),
                              .height = PEL_CEIL_DIV(info->height, options->shrink),
                              .orientation = pel_jpeg_applied_orientation(header, options),
                              .color_space = info->color_space,
                              .component_count = luma_only ? 1 : info->component_count};
    for (int i = 0; i < info->component_count; i++)
        plan->grids[i] = plan_grid(header, i, options->shrink);

    plan->source = (pel_rect){0, 0, plan->width, plan->height};
    if (pel_rect_is_unset(options->region))
        return PEL_OK;
    const pel_rect upright = orient_axes(plan->source, plan->orientation);
    PEL_TRY(pel_check_rect(options->region, upright.width, upright.height, "options.region"));
    plan->source = orient_axes(options->region, plan->orientation);
    if (pel_mirrors_x(plan->orientation))
        plan->source.x = plan->width - plan->source.x - plan->source.width;
    if (pel_mirrors_y(plan->orientation))
        plan->source.y = plan->height - plan->source.y - plan->source.height;
    return PEL_OK;
}

static pel_status choose_layout(const pel_decode_plan *plan, const pel_decode_options *options,
                                const pel_image *destination, pel_layout *layout) {
    *layout = options->layout;
    if (*layout == PEL_LAYOUT_NATIVE || options->planes == PEL_PLANES_SUBSAMPLED)
        *layout = plan->color_space;
    if (*layout != PEL_LAYOUT_DEFAULT)
        return PEL_OK;
    *layout = plan->color_space == PEL_LAYOUT_GRAY ? PEL_LAYOUT_GRAY : PEL_LAYOUT_RGB;
    if (options->planes != PEL_PLANES_INTERLEAVED || !destination->data)
        return PEL_OK;
    PEL_TRY(pel_check_image(destination, "the destination"));
    *layout = destination->layout;
    if (*layout == plan->color_space || *layout == PEL_LAYOUT_GRAY ||
        (*layout >= PEL_LAYOUT_RGB && *layout <= PEL_LAYOUT_BGRA))
        return PEL_OK;
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "the destination is %s, but the file decodes to gray, rgb, bgr, rgba, bgra or "
                    "its own %s",
                    pel_layout_name(*layout), pel_layout_name(plan->color_space));
}

/* `stored` is the image's size before its orientation. */
static pel_channel_target aim_at(const pel_image *image, pel_rect stored, int orientation) {
    const int64_t pixel = pel_layout_channels(image->layout), pitch = (int64_t)image->pitch;
    pel_channel_target target = {image->data, pel_swaps_axes(orientation) ? pitch : pixel,
                                 pel_swaps_axes(orientation) ? pixel : pitch};
    if (pel_mirrors_x(orientation)) {
        target.origin += (stored.width - 1) * target.step_x;
        target.step_x = -target.step_x;
    }
    if (pel_mirrors_y(orientation)) {
        target.origin += (stored.height - 1) * target.step_y;
        target.step_y = -target.step_y;
    }
    return target;
}

static pel_status open_image(pel_queue *queue, const pel_decode_plan *plan, pel_rect stored,
                             pel_layout layout, int index, pel_decode_output *output) {
    const pel_rect upright = orient_axes(stored, plan->orientation);
    const pel_shape shape = {upright.width, upright.height, PEL_TYPE_U8, layout};
    PEL_TRY(pel_prepare_destination(queue, &output->images[index], "the destination", shape,
                                    &output->allocated[index]));
    output->target.channels[index] = aim_at(&output->images[index], stored, plan->orientation);
    return PEL_OK;
}

static pel_status open_interleaved(pel_queue *queue, const pel_decode_plan *plan,
                                   pel_decode_output *output) {
    pel_pixel_target *target = &output->target;
    PEL_TRY(open_image(queue, plan, plan->source, target->layout, 0, output));
    for (int i = 1; i < target->channel_count; i++) {
        target->channels[i] = target->channels[0];
        target->channels[i].origin += i;
    }
    target->plain_rows = !pel_mirrors_x(plan->orientation) && !pel_swaps_axes(plan->orientation);
    return PEL_OK;
}

static pel_status open_planes(pel_queue *queue, const pel_decode_plan *plan, bool subsampled,
                              pel_decode_output *output) {
    for (int i = 0; i < output->target.channel_count; i++) {
        const pel_rect own = {0, 0, plan->grids[i].width, plan->grids[i].height};
        PEL_TRY(
            open_image(queue, plan, subsampled ? own : plan->source, PEL_LAYOUT_GRAY, i, output));
    }
    return PEL_OK;
}

pel_status pel_open_output(pel_queue *queue, const pel_decode_plan *plan,
                           const pel_decode_options *options, pel_image *images,
                           pel_decode_output *output) {
    *output = (pel_decode_output){.images = images};
    pel_pixel_target *target = &output->target;
    PEL_TRY(choose_layout(plan, options, images, &target->layout));
    target->channel_count = pel_layout_channels(target->layout);
    target->like_pillow = is_like_pillow(options);
    target->swaps_axes = pel_swaps_axes(plan->orientation);
    const pel_status status =
        options->planes == PEL_PLANES_INTERLEAVED
            ? open_interleaved(queue, plan, output)
            : open_planes(queue, plan, options->planes == PEL_PLANES_SUBSAMPLED, output);
    if (status < 0)
        pel_abandon_output(output);
    return status;
}

void pel_abandon_output(pel_decode_output *output) {
    for (int i = 0; i < PEL_MAX_PLANES; i++) {
        if (output->allocated[i])
            pel_image_free(&output->images[i]);
        output->allocated[i] = false;
    }
}
