#include "ops/alpha/premultiply_math.h"

#include <isopel/alpha.h>

static void plan_job(const pel_item *item, void *plan) {
    *(pel_premultiply_job *)plan =
        (pel_premultiply_job){.source = pel_surface_of(item->sources[0]),
                              .destination = pel_surface_of(item->destinations[0]),
                              .channels = pel_layout_channels(item->sources[0]->layout),
                              .is_opaque = !pel_has_alpha(item->sources[0]->layout),
                              .undo = ((const pel_premultiply_options *)item->options)->undo};
}

static void premultiply_rows(const void *plan, int32_t first_row, int32_t end_row, void *scratch) {
    (void)scratch;
    const pel_premultiply_job job = *(const pel_premultiply_job *)plan;
    for (int32_t y = first_row; y < end_row; y++)
        for (int32_t x = 0; x < job.source.width; x++)
            pel_premultiply_pixel(&job, (size_t)x, (size_t)y);
}

static pel_status add_rows(pel_jobs *jobs, void *plan) {
    const pel_premultiply_job *job = plan;
    const pel_rows_work work = {.function = premultiply_rows,
                                .rows = job->source.height,
                                .row_cost = 8 * pel_surface_row_size(&job->source)};
    return pel_jobs_add_rows(jobs, work, job, sizeof *job);
}

static const pel_parameter parameters[] = {
    {.name = "undo",
     .summary = "Divides by alpha instead, except where that is zero.",
     .default_text = "False",
     PEL_FIELD(pel_premultiply_options, undo)},
};

const pel_operation pel_premultiply_operation = {
    .name = "premultiply",
    .summary = "Multiplies colours by their alpha, so that filters give them no fringe. An image "
               "without alpha is copied.",
    .equals = "Pillow's conversion between RGBA and RGBa",
    PEL_OPTIONS(pel_premultiply_options),
    PEL_PARAMETERS(parameters),
    .types = PEL_BIT(PEL_TYPE_U8) | PEL_BIT(PEL_TYPE_U16) | PEL_BIT(PEL_TYPE_F32),
    PEL_ONE_TO_ONE,
    .in_place = true,
    .implementation = &(const pel_implementation){.plan = plan_job,
                                                  .cpu = add_rows,
                                                  PEL_LAUNCH(pel_premultiply_launch),
                                                  .is_pointwise = true,
                                                  PEL_RESERVED(pel_premultiply_options)},
};

pel_status pel_premultiply(pel_queue *queue, const pel_image *source, pel_image *destination,
                           const pel_premultiply_options *options) {
    return pel_apply_one(queue, &pel_premultiply_operation, source, destination, options);
}
