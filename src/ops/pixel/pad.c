/* Padding, and the plain copy that it is with nothing to add. */
#include "ops/element_math.h"
#include "ops/pixel/move.h"

#include <isopel/pixel.h>

void pel_plan_copy(pel_move *move, pel_surface source, pel_surface destination) {
    move->kind = PEL_MOVE_PAD;
    move->padding = (pel_padding){.source = source,
                                  .destination = destination,
                                  .pixel_size = (int)pel_surface_pixel_size(&source),
                                  .end = source.width};
}

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    const pel_pad_options *options = item->options;
    const pel_margins size = options->size;
    pel_shape *padded = &shapes->of[0];
    padded->width += size.left + size.right;
    padded->height += size.top + size.bottom;
    if (PEL_MAX(padded->width, padded->height) > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.size would make the image %dx%d: keep each side within %d",
                        padded->width, padded->height, PEL_MAX_SIDE);
    return PEL_OK;
}

static void repeat_constant(pel_padding *plan, const float *value) {
    const int size = (int)pel_type_size(plan->source.type);
    for (int byte = 0; byte < (int)sizeof plan->fill; byte += size) {
        const float channel = value[byte % plan->pixel_size / size];
        plan->fill[byte / 4] |= pel_element_bits(channel, plan->source.type) << 8 * (byte % 4);
    }
}

static void plan_padding(const pel_item *item, void *plan) {
    const pel_pad_options *options = item->options;
    const pel_image *source = item->sources[0];
    const pel_margins size = options->size, margins = pel_border_margins(source, &options->border);
    pel_plan_copy(plan, pel_surface_of(source), pel_surface_of(item->destinations[0]));
    pel_padding *padding = &((pel_move *)plan)->padding;
    padding->left = size.left;
    padding->top = size.top;
    padding->begin = size.left - PEL_MIN(size.left, margins.left);
    padding->end = size.left + source->width + PEL_MIN(size.right, margins.right);
    padding->margins = margins;
    padding->mode = options->border.mode;
    if (padding->mode == PEL_BORDER_CONSTANT)
        repeat_constant(padding, options->border.value);
}

static const pel_parameter parameters[] = {
    {.name = "size",
     .summary = "The pixels to add at each edge.",
     PEL_FIELD(pel_pad_options, size),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_MARGINS,
     .maximum = PEL_MAX_SIDE,
     .positional = true},
    PEL_BORDER_PARAMETERS(pel_pad_options, "reflect101"),
};

const pel_operation pel_pad_operation = {
    .name = "pad",
    .summary = "Adds a border at the edges.",
    .equals = "cv2.copyMakeBorder",
    PEL_OPTIONS(pel_pad_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_ALL_TYPES,
    PEL_ONE_TO_ONE,
    .step = "pad",
    .step_syntax = "size",
    .step_summary = "Adds SIZE pixels of the border at each edge, or LEFT,TOP,RIGHT,BOTTOM.",
    .implementation = &(const pel_implementation){.shape = shape,
                                                  .plan = plan_padding,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_pad_options)},
};

pel_status pel_pad(pel_queue *queue, const pel_image *source, pel_image *destination,
                   const pel_pad_options *options) {
    return pel_apply_one(queue, &pel_pad_operation, source, destination, options);
}
