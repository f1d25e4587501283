#include "ops/filter/gradient_math.h"

enum { OUTPUTS = PEL_GRADIENT_ANGLE };

static const char *const output_names[] = {NULL, "x", "y", "magnitude", "angle"};
static const char *const kernel_names[] = {"sobel", "prewitt", "scharr"};
static const char *const norm_names[] = {"l2", "l1"};

const char *pel_gradient_kernel_name(pel_gradient_kernel kernel) {
    return (size_t)kernel < PEL_COUNT(kernel_names) ? kernel_names[kernel] : NULL;
}

const char *pel_norm_name(pel_norm norm) {
    return (size_t)norm < PEL_COUNT(norm_names) ? norm_names[norm] : NULL;
}

static const pel_gradient_output *outputs_of(const pel_gradient_options *options) {
    static const pel_gradient_output usual[OUTPUTS] = {PEL_GRADIENT_X, PEL_GRADIENT_Y};
    return options->outputs[0] ? options->outputs : usual;
}

static pel_status check(const void *options) {
    const pel_gradient_output *outputs = ((const pel_gradient_options *)options)->outputs;
    for (int i = 1; i < OUTPUTS; i++) {
        if (outputs[i] && !outputs[i - 1])
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "outputs has a gap: list them from the first place on");
        for (int before = 0; outputs[i] && before < i; before++)
            if (outputs[before] == outputs[i])
                return pel_fail(PEL_ERROR_ARGUMENT, "outputs has '%s' twice",
                                output_names[outputs[i]]);
    }
    return PEL_OK;
}

/* Of all the results but the angle. */
static pel_type type_of(const pel_item *item) {
    const pel_gradient_options *options = item->options;
    const pel_gradient_output *outputs = outputs_of(options);
    if (options->type)
        return options->type;
    for (int i = 0; i < OUTPUTS && outputs[i]; i++)
        if (outputs[i] != PEL_GRADIENT_ANGLE && item->destinations[i]->data)
            return item->destinations[i]->type;
    return item->sources[0]->type == PEL_TYPE_U8 ? PEL_TYPE_S16 : PEL_TYPE_F32;
}

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    const pel_gradient_output *outputs = outputs_of(item->options);
    const pel_type type = type_of(item);
    for (size_t i = 0; i < OUTPUTS && outputs[i]; shapes->count = ++i) {
        shapes->of[i] = pel_image_shape(item->sources[0]);
        shapes->of[i].type = outputs[i] == PEL_GRADIENT_ANGLE ? PEL_TYPE_F32 : type;
        shapes->names[i] = output_names[outputs[i]];
    }
    return pel_check_filtered_type(type);
}

static void plan_gradient(const pel_item *item, void *plan) {
    static const int32_t weights[][2] = {[PEL_GRADIENT_SOBEL] = {1, 2},
                                         [PEL_GRADIENT_PREWITT] = {1, 1},
                                         [PEL_GRADIENT_SCHARR] = {3, 10}};
    const pel_gradient_options *options = item->options;
    const pel_gradient_output *outputs = outputs_of(options);
    pel_gradients *job = plan;
    *job = (pel_gradients){.window = pel_window_of(item, &options->border, 3, 3),
                           .side = weights[options->kernel][0],
                           .centre = weights[options->kernel][1],
                           .norm = options->norm};
    pel_surface *const fields[] = {NULL, &job->x, &job->y, &job->magnitude, &job->angle};
    for (int i = 0; i < OUTPUTS && outputs[i]; i++)
        *fields[outputs[i]] = pel_surface_of(item->destinations[i]);
    job->shorts =
        job->window.type == PEL_TYPE_U8 && type_of(item) == PEL_TYPE_S16 && !job->angle.data;
}

static const pel_parameter parameters[] = {
    {.name = "outputs",
     .summary = "The results to give; by default x and y. x is right minus left, y is lower minus "
                "upper, and angle is atan2(y, x) as f32 radians from 0 to 2 pi.",
     .default_text = "None",
     PEL_FIELD(pel_gradient_options, outputs),
     PEL_CHOICES(output_names),
     .form = PEL_FORM_OUTPUTS,
     .positional = true},
    {.name = "kernel",
     .summary = "The weights across the difference: 1 2 1, 1 1 1 or 3 10 3.",
     .default_text = "'sobel'",
     PEL_FIELD(pel_gradient_options, kernel),
     PEL_CHOICES(kernel_names)},
    {.name = "norm",
     .summary = "Of the magnitude.",
     .default_text = "'l2'",
     PEL_FIELD(pel_gradient_options, norm),
     PEL_CHOICES(norm_names)},
    {.name = "dtype",
     .summary = "The type of all results but the angle; by default a destination's, or else s16 "
                "from u8 and f32 from the others.",
     .default_text = "None",
     PEL_FIELD(pel_gradient_options, type),
     .kind = PEL_PARAMETER_TYPE,
     .allowed = PEL_FILTER_TYPES},
    PEL_BORDER_PARAMETERS(pel_gradient_options, "reflect101"),
};

const pel_operation pel_gradient_operation = {
    .name = "gradient",
    .summary = "The 3x3 gradient of each channel, with its magnitude and angle, in one pass.",
    .equals = "cv2.Sobel and cv2.Scharr",
    PEL_OPTIONS(pel_gradient_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_FILTER_TYPES,
    .sources = 1,
    .destinations = OUTPUTS,
    .source_names = {"image"},
    .measures = true,
    .step = "gradient",
    .step_syntax = "kernel[:outputs=magnitude]",
    .step_summary = "The 3x3 gradient of each channel. An 8-bit image gives s16, which a picture "
                    "holds as absolute values up to 255.",
    .implementation = &(const pel_implementation){.check = check,
                                                  .shape = shape,
                                                  .plan = plan_gradient,
                                                  .cpu = pel_gradient_cpu,
                                                  PEL_LAUNCH(pel_gradient_launch),
                                                  PEL_RESERVED(pel_gradient_options)},
};

pel_status pel_gradient(pel_queue *queue, const pel_image *source, pel_image *x, pel_image *y,
                        pel_image *magnitude, pel_image *angle,
                        const pel_gradient_options *options) {
    pel_gradient_options chosen = options ? *options : (pel_gradient_options){0};
    pel_image *const wanted[OUTPUTS] = {x, y, magnitude, angle};
    pel_item item = {.sources = {source}, .source_count = 1, .options = &chosen};
    size_t count = 0;
    memset(chosen.outputs, 0, sizeof chosen.outputs);
    for (int i = 0; i < OUTPUTS; i++) {
        if (!wanted[i])
            continue;
        chosen.outputs[count] = PEL_GRADIENT_X + i;
        item.destinations[count++] = wanted[i];
    }
    if (count == 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "x, y, magnitude and angle are all NULL: give at least one destination");
    return pel_apply_item(queue, &pel_gradient_operation, item);
}
