/* Resize's row of the table: its checks, and the result's size. */
#include "ops/resize/job.h"

const char *const pel_resize_filter_names[] = {"linear",   "nearest", "linear-exact", "cubic",
                                               "area",     "lanczos", "catmull-rom",  "b-spline",
                                               "mitchell", "b05c03",  "box",          "hamming"};

const char *pel_resize_filter_name(pel_resize_filter filter) {
    return (size_t)filter < PEL_COUNT(pel_resize_filter_names) ? pel_resize_filter_names[filter]
                                                               : NULL;
}

static bool has_scale(const pel_resize_options *options) {
    return options->scale_x != 0 || options->scale_y != 0;
}

static pel_status check(const void *given) {
    const pel_resize_options *options = given;
    if ((options->width || options->height) && has_scale(options))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "there is both a size (%dx%d) and a scale (%g by %g): give one of them",
                        options->width, options->height, options->scale_x, options->scale_y);
    return PEL_OK;
}

/* A side that rounds to nothing becomes one pixel, for which the scale no longer holds. */
static double scaled_side(int32_t side, double *zoom) {
    const double scaled = rint(side * *zoom);
    if (scaled < 1)
        *zoom = 0;
    return fmax(scaled, 1);
}

int64_t pel_proportional_side(int64_t side, int64_t other_to, int64_t other_from) {
    return PEL_MAX((side * other_to + other_from / 2) / other_from, 1);
}

pel_status pel_check_resized_size(double width, double height) {
    if (width > PEL_MAX_SIDE || height > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the resized picture would be %.10gx%.10g: keep each side within %d", width,
                        height, PEL_MAX_SIDE);
    return PEL_OK;
}

static pel_status find_target(int32_t source_width, int32_t source_height,
                              const pel_resize_options *options, pel_resize_target *target) {
    double width = options->width, height = options->height, zoom_x = 0, zoom_y = 0;
    if (has_scale(options)) {
        zoom_x = options->scale_x != 0 ? options->scale_x : options->scale_y;
        zoom_y = options->scale_y != 0 ? options->scale_y : options->scale_x;
        width = scaled_side(source_width, &zoom_x);
        height = scaled_side(source_height, &zoom_y);
    } else if (!options->width && !options->height) {
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "there is no size to resize to: give a width, a height, "
                        "a scale or a filled destination");
    } else if (!options->width) {
        width = (double)pel_proportional_side(source_width, options->height, source_height);
    } else if (!options->height) {
        height = (double)pel_proportional_side(source_height, options->width, source_width);
    }
    PEL_TRY(pel_check_resized_size(width, height));
    *target = (pel_resize_target){
        (int32_t)width, (int32_t)height, zoom_x, zoom_y, {0, 0, (int32_t)width, (int32_t)height}};
    return PEL_OK;
}

static pel_status target_of(const pel_item *item, pel_resize_target *target) {
    const pel_resize_options *options = item->options;
    const pel_image *source = item->sources[0], *destination = item->destinations[0];
    if (options->width || options->height || has_scale(options) || !destination->data)
        return find_target(source->width, source->height, options, target);
    *target = (pel_resize_target){.width = destination->width,
                                  .height = destination->height,
                                  .window = {0, 0, destination->width, destination->height}};
    return PEL_OK;
}

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    pel_resize_target target;
    PEL_TRY(target_of(item, &target));
    shapes->of[0].width = target.width;
    shapes->of[0].height = target.height;
    return PEL_OK;
}

static void plan_resize(const pel_item *item, void *plan) {
    const pel_surface source = pel_surface_of(item->sources[0]);
    pel_resize_target target;
    pel_resize_job *job = plan;
    target_of(item, &target);
    pel_resize_plan(job, &source, &target, item->options);
    job->destination = item->destinations[0]->data;
    job->destination_pitch = item->destinations[0]->pitch;
}

static const pel_parameter parameters[] = {
    {.name = "size",
     .summary = "Of the result. Without it, or one of the next three, that is the destination's.",
     .default_text = "None",
     PEL_FIELD(pel_resize_options, width),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_SIZE,
     .minimum = 1,
     .maximum = INT32_MAX,
     .advice = "give positive sides",
     .positional = true},
    {.name = "width",
     .summary = "Alone, it keeps the aspect ratio.",
     .default_text = "0",
     PEL_FIELD(pel_resize_options, width),
     .kind = PEL_PARAMETER_INTEGER},
    {.name = "height",
     .summary = "Alone, it keeps the aspect ratio.",
     .default_text = "0",
     PEL_FIELD(pel_resize_options, height),
     .kind = PEL_PARAMETER_INTEGER},
    {.name = "scale",
     .summary = "OpenCV's fx and fy: 0.5 halves.",
     .default_text = "None",
     PEL_FIELD(pel_resize_options, scale_x),
     .kind = PEL_PARAMETER_DOUBLE,
     .form = PEL_FORM_PAIR,
     .maximum = INFINITY,
     .advice = "give positive factors",
     .refuses_zero = true},
    PEL_RESIZE_METHOD_PARAMETERS(pel_resize_options, true),
};

const pel_operation pel_resize_operation = {
    .name = "resize",
    .summary = "Resizes an image. A view is resized as a picture of its own.",
    .equals = "cv2.resize, or Pillow's Image.resize",
    PEL_OPTIONS(pel_resize_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_FILTER_TYPES,
    PEL_ONE_TO_ONE,
    .step = "resize",
    .step_syntax = "size|scale[:filter][:antialias]",
    .step_summary = "Resizes. Wx or xH keeps the proportions, and N% scales both sides. With "
                    "antialias the filter widens when shrinking, as it always does like Pillow.",
    .implementation = &(const pel_implementation){.check = check,
                                                  .shape = shape,
                                                  .plan = plan_resize,
                                                  .cpu = pel_resize_cpu,
                                                  PEL_LAUNCH(pel_resize_launch),
                                                  .blends_colors = pel_resize_blends_colors,
                                                  .starts_in_waves = true,
                                                  PEL_RESERVED(pel_resize_options)},
};

pel_status pel_resize_get_size(int32_t width, int32_t height, int32_t *new_width,
                               int32_t *new_height, const pel_resize_options *options) {
    if (!new_width || !new_height)
        return pel_fail(PEL_ERROR_ARGUMENT, "new_width or new_height is NULL");
    PEL_TRY(pel_operation_check(&pel_resize_operation, options));
    if (width < 1 || height < 1)
        return pel_fail(PEL_ERROR_ARGUMENT, "the picture is %dx%d: give positive sides", width,
                        height);
    pel_resize_target target;
    PEL_TRY(find_target(width, height, options ? options : &(pel_resize_options){0}, &target));
    *new_width = target.width;
    *new_height = target.height;
    return PEL_OK;
}

pel_status pel_resize(pel_queue *queue, const pel_image *source, pel_image *destination,
                      const pel_resize_options *options) {
    return pel_apply_one(queue, &pel_resize_operation, source, destination, options);
}

pel_status pel_resize_batch(pel_queue *queue, const pel_image *sources, size_t count,
                            pel_image *destinations, pel_result *results,
                            const pel_resize_options *options) {
    return pel_apply(queue, &pel_resize_operation, sources, count, destinations, results, options,
                     1);
}
