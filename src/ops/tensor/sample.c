/* to_tensor's row of the table. The visible part of a picture is resized into scratch memory, by
 * resize's own jobs, and one more pass writes its sample of the tensor. A GPU does the usual case
 * in one pass. */
#include "ops/tensor/placement.h"
#include "ops/tensor/tensor_math.h"

static bool normalizes(const pel_tensor_options *options) {
    for (int c = 0; c < 4; c++)
        if (options->mean[c] != 0 || (options->std[c] != 0 && options->std[c] != 1))
            return true;
    return options->full_scale != 0 && options->full_scale != 1;
}

static pel_status check_type(const pel_tensor_options *options, pel_type type) {
    if (type == PEL_TYPE_U8 && normalizes(options))
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "a u8 tensor is not normalised: use f32 or f16, or leave out mean, std and full_scale");
    return PEL_OK;
}

static pel_status check(const void *given) {
    const pel_tensor_options *options = given;
    if (options->shorter_side && options->fit != PEL_FIT_CENTER_CROP)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "shorter_side is %d: give a positive length, and only with the centre crop",
                        options->shorter_side);
    return check_type(options, options->type);
}

/* The item's options, with what they leave to a filled destination. */
static pel_tensor_options settled_options(const pel_item *item) {
    pel_tensor_options options = *(const pel_tensor_options *)item->options;
    const pel_image *source = item->sources[0], *sample = item->destinations[0];
    const int planes = options.order == PEL_TENSOR_NCHW ? pel_layout_channels(source->layout) : 1;
    options.width = options.width || !sample->data ? options.width : sample->width;
    options.height = options.height || !sample->data ? options.height : sample->height / planes;
    options.type = pel_result_type(options.type, item, PEL_TYPE_F32);
    if (pel_rect_is_unset(options.crop))
        options.crop = (pel_rect){0, 0, source->width, source->height};
    return options;
}

enum {
    TYPES = PEL_BIT(PEL_TYPE_F32) | PEL_BIT(PEL_TYPE_F16) | PEL_BIT(PEL_TYPE_BF16) |
            PEL_BIT(PEL_TYPE_U8)
};
#define TYPES_ADVICE "use f32, f16 or u8; bf16 works too"

static pel_shape sample_shape(const pel_tensor_options *options, pel_layout layout) {
    return options->order == PEL_TENSOR_NCHW
               ? (pel_shape){options->width, options->height * pel_layout_channels(layout),
                             options->type, PEL_LAYOUT_GRAY}
               : (pel_shape){options->width, options->height, options->type, layout};
}

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    const pel_tensor_options options = settled_options(item);
    const pel_image *source = item->sources[0];
    if (!(TYPES & PEL_BIT(options.type)))
        return pel_fail(PEL_ERROR_ARGUMENT, "the destination is %s: " TYPES_ADVICE,
                        pel_type_name(options.type));
    if (options.type == PEL_TYPE_U8 && source->type != PEL_TYPE_U8)
        return pel_fail(PEL_ERROR_ARGUMENT, "a u8 tensor takes u8 images, not %s: use f32 or f16",
                        pel_type_name(source->type));
    pel_rect placement;
    PEL_TRY(check_type(&options, options.type));
    PEL_TRY(pel_check_rect(options.crop, source->width, source->height, "the rectangle"));
    PEL_TRY(pel_tensor_place(options.crop.width, options.crop.height, &options, &placement));
    shapes->of[0] = sample_shape(&options, source->layout);
    return PEL_OK;
}

static void plan_writing(const pel_item *item, const pel_tensor_options *options, pel_rect place,
                         pel_sample_job *job) {
    const pel_image *source = item->sources[0];
    const float full_scale = options->type == PEL_TYPE_U8 ? 1 : pel_full_scale(source->type);
    *job =
        (pel_sample_job){.place = place,
                         .sample = pel_surface_of(item->destinations[0]),
                         .channels = pel_layout_channels(source->layout),
                         .height = options->height,
                         .width = options->width,
                         .planar = options->order == PEL_TENSOR_NCHW,
                         .flip_horizontal = options->flip_horizontal,
                         .flip_vertical = options->flip_vertical,
                         .source_type = source->type,
                         .full_scale = options->full_scale != 0 ? options->full_scale : full_scale};
    for (int c = 0; c < job->channels; c++) {
        job->mean[c] = options->mean[c];
        job->std[c] = options->std[c] != 0 ? options->std[c] : 1;
        job->fill[c] = pel_nearest_element(options->fill[c], source->type);
    }
}

static pel_resize_options method_of(const pel_tensor_options *options) {
    return (pel_resize_options){
        .filter = options->filter, .like = options->like, .antialias = options->antialias};
}

static void plan_placed(const pel_item *item, pel_surface picture, const pel_placed_options *placed,
                        pel_sample_plan *sample) {
    const pel_tensor_options *options = &placed->tensor;
    const pel_rect all = placed->placement;
    pel_rect place = {.x = PEL_MAX(all.x, 0), .y = PEL_MAX(all.y, 0)};
    place.width = PEL_MIN(all.x + all.width, options->width) - place.x;
    place.height = PEL_MIN(all.y + all.height, options->height) - place.y;
    const pel_resize_target target = {
        .width = all.width,
        .height = all.height,
        .window = {place.x - all.x, place.y - all.y, place.width, place.height}};
    plan_writing(item, options, place, &sample->write);
    sample->write.scale = placed->scale != 0 ? placed->scale : 1;
    if (options->filter == PEL_FILTER_NEAREST && all.width == picture.width &&
        all.height == picture.height) {
        sample->write.pixels = pel_surface_part(picture, target.window).data;
        sample->write.pitch = picture.pitch;
        return;
    }
    const pel_resize_options method = method_of(options);
    pel_resize_plan(&sample->resize, &picture, &target, &method);
    sample->write.pitch = sample->resize.destination_pitch =
        place.width * pel_surface_pixel_size(&picture);
}

static void plan_sample(const pel_item *item, void *plan) {
    pel_placed_options placed = {.tensor = settled_options(item)};
    const pel_surface picture =
        pel_surface_part(pel_surface_of(item->sources[0]), placed.tensor.crop);
    pel_tensor_place(picture.width, picture.height, &placed.tensor, &placed.placement);
    plan_placed(item, picture, &placed, plan);
}

pel_status pel_sample_add_resize(pel_jobs *jobs, pel_sample_plan *plan,
                                 pel_status (*resize)(pel_jobs *, void *)) {
    if (plan->write.pixels)
        return PEL_OK;
    void *pixels;
    PEL_TRY(pel_jobs_scratch(jobs, plan->write.pitch * plan->write.place.height, &pixels));
    plan->write.pixels = plan->resize.destination = pixels;
    return resize(jobs, &plan->resize);
}

static bool blends_colors(const pel_image *source, const void *options) {
    const pel_resize_options method = method_of(options);
    return pel_resize_blends_colors(source, &method);
}

static const char *const fits[] = {"stretch", "center-crop", "letterbox"};
static const char *const orders[] = {"nchw", "nhwc"};

#define DIVISOR                                                                                    \
    PEL_FINITE,                                                                                    \
        .advice = "std and full_scale are divisors: both are finite, and neither can be 0",        \
        .refuses_zero = true

static const pel_parameter parameters[] = {
    {.name = "size",
     .summary = "Of a sample; by default the destination's.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, width),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_SIZE,
     .minimum = 1,
     .maximum = PEL_MAX_SIDE,
     .positional = true},
    {.name = "fit",
     .summary = "center-crop is torchvision's Resize(shorter_side) and CenterCrop(size), and "
                "letterbox keeps all of the picture and pads it with fill.",
     .default_text = "'stretch'",
     PEL_FIELD(pel_tensor_options, fit),
     PEL_CHOICES(fits)},
    {.name = "shorter_side",
     .summary = "For the centre crop; by default just enough to cover the sample.",
     .default_text = "0",
     PEL_FIELD(pel_tensor_options, shorter_side),
     .kind = PEL_PARAMETER_INTEGER,
     .maximum = PEL_MAX_SIDE},
    {.name = "crops",
     .summary = "The part of the image to take first; by default all of it.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, crop),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_RECT,
     .listed = true},
    {.name = "flip_horizontal",
     .summary = "Left and right change places.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, flip_horizontal),
     .listed = true},
    {.name = "flip_vertical",
     .summary = "Top and bottom change places.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, flip_vertical),
     .listed = true},
    PEL_RESIZE_METHOD_PARAMETERS(pel_tensor_options, false),
    {.name = "fill",
     .summary = "The source value where the picture does not reach.",
     .default_text = "0.0",
     PEL_FIELD(pel_tensor_options, fill),
     .kind = PEL_PARAMETER_FLOAT,
     .form = PEL_FORM_CHANNELS,
     PEL_FINITE},
    {.name = "mean",
     .summary = "Is subtracted from value / full_scale.",
     .default_text = "0.0",
     PEL_FIELD(pel_tensor_options, mean),
     .kind = PEL_PARAMETER_FLOAT,
     .form = PEL_FORM_CHANNELS,
     PEL_FINITE},
    {.name = "std",
     .summary = "Divides that difference.",
     .default_text = "1.0",
     PEL_FIELD(pel_tensor_options, std),
     .kind = PEL_PARAMETER_FLOAT,
     .form = PEL_FORM_CHANNELS,
     DIVISOR},
    {.name = "full_scale",
     .summary = "By default the largest value of the image's integer type, or 1 for floats.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, full_scale),
     .kind = PEL_PARAMETER_FLOAT,
     DIVISOR},
    {.name = "dtype",
     .summary = "The tensor's type; by default the destination's, or else f32. A u8 tensor holds "
                "the pixels without normalising.",
     .default_text = "None",
     PEL_FIELD(pel_tensor_options, type),
     .kind = PEL_PARAMETER_TYPE,
     .allowed = TYPES,
     .advice = TYPES_ADVICE},
    {.name = "order",
     .summary = "Of the tensor's axes.",
     .default_text = "'nchw'",
     PEL_FIELD(pel_tensor_options, order),
     PEL_CHOICES(orders)},
};

const pel_operation pel_to_tensor_operation = {
    .name = "to_tensor",
    .summary = "Turns images of any sizes into one normalised tensor. Each is cropped, resized, "
               "flipped, and stored as (value / full_scale - mean) / std.",
    .equals = "those steps one by one, and so torchvision's ToTensor and Normalize",
    PEL_OPTIONS(pel_tensor_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_FILTER_TYPES,
    .sources = 1,
    .destinations = 1,
    .source_names = {"images"},
    .gives = PEL_GIVES_SAMPLE,
    .implementation = &(const pel_implementation){.check = check,
                                                  .shape = shape,
                                                  .plan = plan_sample,
                                                  .cpu = pel_sample_cpu,
                                                  PEL_LAUNCH(pel_sample_launch),
                                                  .blends_colors = blends_colors,
                                                  .starts_in_waves = true,
                                                  PEL_RESERVED(pel_tensor_options)},
};

static pel_status shape_as_placed(const pel_item *item, pel_shapes *shapes) {
    const pel_placed_options *placed = item->options;
    shapes->of[0] = sample_shape(&placed->tensor, item->sources[0]->layout);
    return PEL_OK;
}

static void plan_as_placed(const pel_item *item, void *plan) {
    plan_placed(item, pel_surface_of(item->sources[0]), item->options, plan);
}

const pel_operation pel_placed_operation = {
    .name = "to_tensor",
    PEL_OPTIONS(pel_placed_options),
    .types = PEL_FILTER_TYPES,
    PEL_ONE_TO_ONE,
    .gives = PEL_GIVES_SAMPLE,
    .implementation = &(const pel_implementation){.shape = shape_as_placed,
                                                  .plan = plan_as_placed,
                                                  .cpu = pel_sample_cpu,
                                                  PEL_LAUNCH(pel_sample_launch)},
};

_Static_assert(sizeof(pel_sample_plan) <= PEL_MAX_PLAN_SIZE, "the largest plan");
