#include "ops/alpha/flatten_math.h"

#include <isopel/alpha.h>

static void flatten_rows(const void *context, int32_t first_row, int32_t end_row, void *scratch) {
    const pel_flatten_job job = *(const pel_flatten_job *)context;
    (void)scratch;
    for (int32_t y = first_row; y < end_row; y++)
        for (int32_t x = 0; x < job.source.width; x++)
            pel_flatten_pixel(&job, (size_t)x, (size_t)y);
}

static pel_status add_rows(pel_jobs *jobs, void *plan) {
    const pel_flatten_job *job = plan;
    const pel_rows_work work = {flatten_rows, job->source.height,
                                .row_cost = 8 * pel_surface_row_size(&job->source)};
    return pel_jobs_add_rows(jobs, work, job, sizeof *job);
}

static pel_status shape(const pel_item *item, pel_shapes *shapes) {
    const int32_t *background = ((const pel_flatten_options *)item->options)->background;
    const bool is_gray = background[0] == background[1] && background[1] == background[2];
    const pel_layout layout = item->sources[0]->layout;
    if (layout == PEL_LAYOUT_GRAY_ALPHA)
        shapes->of[0].layout = is_gray ? PEL_LAYOUT_GRAY : PEL_LAYOUT_RGB;
    else if (layout == PEL_LAYOUT_RGBA || layout == PEL_LAYOUT_BGRA)
        shapes->of[0].layout = layout == PEL_LAYOUT_RGBA ? PEL_LAYOUT_RGB : PEL_LAYOUT_BGR;
    return PEL_OK;
}

static void plan_job(const pel_item *item, void *plan) {
    const int32_t *background = ((const pel_flatten_options *)item->options)->background;
    const pel_layout layout = item->sources[0]->layout;
    pel_flatten_job *job = plan;
    *job = (pel_flatten_job){.is_opaque = !pel_has_alpha(layout),
                             .source = pel_surface_of(item->sources[0]),
                             .destination = pel_surface_of(item->destinations[0]),
                             .source_channels = pel_layout_channels(layout),
                             .channels = pel_layout_channels(item->destinations[0]->layout)};
    for (int c = 0; c < 3; c++)
        job->background[c] = (uint32_t)background[pel_is_blue_first(layout) ? 2 - c : c];
}

static const pel_parameter parameters[] = {
    {.name = "background",
     .summary = "The colour, in 8-bit values whatever the image's type.",
     .default_text = "0",
     PEL_FIELD(pel_flatten_options, background),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_COLOR,
     .maximum = UINT8_MAX,
     .positional = true},
};

const pel_operation pel_flatten_operation = {
    .name = "flatten",
    .summary = "Lays an image with alpha over a plain colour. The result has no alpha, and an "
               "image without one is copied.",
    .equals = "Pillow's alpha_composite",
    PEL_OPTIONS(pel_flatten_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_BIT(PEL_TYPE_U8) | PEL_BIT(PEL_TYPE_U16) | PEL_BIT(PEL_TYPE_F32),
    PEL_ONE_TO_ONE,
    .implementation = &(const pel_implementation){.shape = shape,
                                                  .plan = plan_job,
                                                  .cpu = add_rows,
                                                  PEL_LAUNCH(pel_flatten_launch),
                                                  .is_pointwise = true,
                                                  PEL_RESERVED(pel_flatten_options)},
};

pel_status pel_flatten(pel_queue *queue, const pel_image *source, pel_image *destination,
                       const pel_flatten_options *options) {
    return pel_apply_one(queue, &pel_flatten_operation, source, destination, options);
}
