/* Splitting an image into planes, and merging them. */
#include "ops/pixel/move.h"

#include <isopel/pixel.h>

static void plan_weave(pel_move *move, const pel_image *whole, const pel_image *const *planes,
                       bool splits) {
    pel_weave weave = {.whole = pel_surface_of(whole),
                       .channels = pel_layout_channels(whole->layout),
                       .splits = splits};
    for (int c = 0; c < weave.channels; c++)
        weave.planes[c] = pel_surface_of(planes[c]);
    if (weave.channels == 1) {
        pel_plan_copy(move, splits ? weave.whole : weave.planes[0],
                      splits ? weave.planes[0] : weave.whole);
        return;
    }
    move->kind = PEL_MOVE_WEAVE;
    move->weave = weave;
}

static pel_status shape_planes(const pel_item *item, pel_shapes *shapes) {
    const pel_image *source = item->sources[0];
    shapes->count = (size_t)pel_layout_channels(source->layout);
    for (size_t i = 0; i < shapes->count; i++) {
        shapes->of[i] = (pel_shape){source->width, source->height, source->type, PEL_LAYOUT_GRAY};
        shapes->names[i] = pel_plane_name(i);
    }
    return PEL_OK;
}

static void plan_split(const pel_item *item, void *plan) {
    plan_weave(plan, item->sources[0], (const pel_image *const *)item->destinations, true);
}

const pel_operation pel_split_operation = {
    .name = "split",
    .summary = "Gives a gray image for each channel.",
    .equals = "cv2.split",
    .types = PEL_ALL_TYPES,
    .sources = 1,
    .destinations = 4,
    .source_names = {"image"},
    .implementation =
        &(const pel_implementation){.shape = shape_planes, .plan = plan_split, PEL_MOVE_BACK_ENDS},
};

pel_status pel_split(pel_queue *queue, const pel_image *source, pel_image *planes, size_t count) {
    PEL_TRY(pel_check_image(source, "source"));
    const int channels = pel_layout_channels(source->layout);
    if (!planes)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes is NULL");
    if (count != (size_t)channels)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "planes has %zu images, but the source has %d channels: give one for each",
                        count, channels);
    pel_item item = {.sources = {source}, .source_count = 1};
    for (size_t i = 0; i < count; i++)
        item.destinations[i] = &planes[i];
    return pel_apply_item(queue, &pel_split_operation, item);
}

static pel_status shape_merged(const pel_item *item, pel_shapes *shapes) {
    static const pel_layout usual[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                       PEL_LAYOUT_RGBA};
    const size_t count = item->source_count;
    for (size_t i = 0; i < count; i++) {
        const pel_image *plane = item->sources[i];
        if (plane->layout != PEL_LAYOUT_GRAY)
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "%s has layout %s: a plane is gray, so split it first",
                            pel_plane_name(i), pel_layout_name(plane->layout));
        PEL_TRY(
            pel_check_same_shape(item->sources[0], pel_plane_name(0), plane, pel_plane_name(i)));
    }
    const pel_layout asked = ((const pel_merge_options *)item->options)->layout;
    const pel_layout layout = shapes->of[0].layout =
        pel_result_layout(asked, item, usual[(count - 1) % PEL_COUNT(usual)]);
    if ((size_t)pel_layout_channels(layout) != count)
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "the result's layout has %d channels, but there are %zu planes: give one for each",
            pel_layout_channels(layout), count);
    return PEL_OK;
}

static void plan_merge(const pel_item *item, void *plan) {
    plan_weave(plan, item->destinations[0], item->sources, false);
}

static const pel_parameter merge_parameters[] = {
    {.name = "layout",
     .summary =
         "The result's; by default the destination's, or else gray, gray-alpha, rgb or rgba.",
     .default_text = "None",
     PEL_FIELD(pel_merge_options, layout),
     .kind = PEL_PARAMETER_LAYOUT,
     .positional = true},
};

const pel_operation pel_merge_operation = {
    .name = "merge",
    .summary = "Interleaves one to four gray images as the channels of one.",
    .equals = "cv2.merge",
    PEL_OPTIONS(pel_merge_options),
    PEL_PARAMETERS(merge_parameters),
    .types = PEL_ALL_TYPES,
    .sources = 4,
    .destinations = 1,
    .source_names = {"planes"},
    .takes_planes = true,
    .implementation = &(const pel_implementation){.shape = shape_merged,
                                                  .plan = plan_merge,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_merge_options)},
};

pel_status pel_merge(pel_queue *queue, const pel_image *planes, size_t count,
                     pel_image *destination, pel_layout layout) {
    if (!planes)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes is NULL");
    if (count < 1 || count > pel_merge_operation.sources)
        return pel_fail(PEL_ERROR_ARGUMENT, "planes has %zu images: give 1 to 4", count);
    return pel_apply_planes(queue, &pel_merge_operation, planes, count, destination,
                            &(pel_merge_options){.layout = layout});
}
