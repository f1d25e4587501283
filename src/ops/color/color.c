#include "ops/color/color.h"

#include "ops/arguments.h"

#include <isopel/color.h>

typedef struct arrangement {
    pel_color_model model;
    uint8_t slots[4]; /* the working channel of each channel in memory */
} arrangement;

static arrangement arrangement_of(pel_layout layout) {
    switch (layout) {
    case PEL_LAYOUT_GRAY:
    case PEL_LAYOUT_GRAY_ALPHA:
        return (arrangement){PEL_MODEL_GRAY, {0, PEL_SLOT_ALPHA}};
    case PEL_LAYOUT_RGB:
    case PEL_LAYOUT_RGBA:
        return (arrangement){PEL_MODEL_RGB, {0, 1, 2, PEL_SLOT_ALPHA}};
    case PEL_LAYOUT_BGR:
    case PEL_LAYOUT_BGRA:
        return (arrangement){PEL_MODEL_RGB, {2, 1, 0, PEL_SLOT_ALPHA}};
    case PEL_LAYOUT_YCBCR:
        return (arrangement){PEL_MODEL_YCBCR, {0, 1, 2}};
    case PEL_LAYOUT_YCRCB:
        return (arrangement){PEL_MODEL_YCBCR, {0, 2, 1}};
    case PEL_LAYOUT_YUV:
        return (arrangement){PEL_MODEL_YUV, {0, 1, 2}};
    case PEL_LAYOUT_HSV:
        return (arrangement){PEL_MODEL_HSV, {0, 1, 2}};
    case PEL_LAYOUT_LAB:
        return (arrangement){PEL_MODEL_LAB, {0, 1, 2}};
    default:
        return (arrangement){PEL_MODEL_NONE, {0, 1, 2, 3}};
    }
}

static pel_color_plan make_plan(const pel_image *source, pel_layout layout) {
    const arrangement in = arrangement_of(source->layout), out = arrangement_of(layout);
    pel_color_plan plan = {
        .source = *source,
        .source_channels = pel_layout_channels(source->layout),
        .destination_channels = pel_layout_channels(layout),
        .opaque = pel_element_bits(pel_full_scale(source->type), source->type),
    };
    /* Working channels that are not named read channel 0, which turns gray into RGB. */
    for (int c = 0; c < plan.source_channels; c++)
        plan.gather[in.slots[c]] = (uint8_t)c;
    for (int c = 0; c < plan.destination_channels; c++) {
        const bool new_alpha = out.slots[c] == PEL_SLOT_ALPHA && !plan.gather[PEL_SLOT_ALPHA];
        plan.scatter[c] = new_alpha ? PEL_SLOT_OPAQUE : out.slots[c];
    }
    if (in.model != out.model) {
        plan.from = in.model == PEL_MODEL_GRAY ? PEL_MODEL_RGB : in.model;
        plan.to = out.model;
    }
    return plan;
}

static pel_status check_conversion(const pel_image *source, pel_layout layout) {
    if (!pel_layout_channels(layout))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.layout is %d: name a layout of pixels, such as PEL_LAYOUT_RGB",
                        (int)layout);
    if (layout == source->layout)
        return PEL_OK;
    const pel_color_model from = arrangement_of(source->layout).model,
                          to = arrangement_of(layout).model;
    const char *from_name = pel_layout_name(source->layout), *to_name = pel_layout_name(layout);
    if (from == PEL_MODEL_NONE || to == PEL_MODEL_NONE)
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "there is no conversion from the source's layout %s to %s: use gray, rgb, bgr, "
            "those with alpha, ycbcr, ycrcb, yuv, hsv or lab (the decoder turns cmyk into rgb)",
            from_name, to_name);
    if (from != to && PEL_MAX(from, to) > PEL_MODEL_GRAY && source->type != PEL_TYPE_U8 &&
        source->type != PEL_TYPE_F32)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "source has type %s, but %s to %s takes u8 or f32: convert the type first",
                        pel_type_name(source->type), from_name, to_name);
    return PEL_OK;
}

static pel_status run(pel_queue *queue, pel_color_plan *plan) {
    if (plan->from == PEL_MODEL_LAB || plan->to == PEL_MODEL_LAB)
        PEL_TRY(pel_get_lab_table(queue, plan->source.type, plan->to == PEL_MODEL_LAB, plan->linear,
                                  &plan->table));
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_convert_color_cuda(queue, plan);
    pel_convert_color_cpu(queue, plan);
    return PEL_OK;
}

pel_status pel_convert_color(pel_queue *queue, const pel_image *source, pel_image *destination,
                             const pel_color_options *options) {
    const pel_color_options chosen = options ? *options : (pel_color_options){0};
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(PEL_CHECK_RESERVED(&chosen));
    pel_shape shape = pel_image_shape(source);
    shape.layout = pel_result_layout(chosen.layout, destination, PEL_LAYOUT_RGB);
    PEL_TRY(check_conversion(source, shape.layout));
    PEL_TRY(pel_check_same_or_disjoint(source, destination));

    pel_color_plan plan = make_plan(source, shape.layout);
    plan.linear = chosen.linear;
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    plan.destination = *destination;
    return pel_finish_destination(destination, allocated, run(queue, &plan));
}
