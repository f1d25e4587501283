#include "ops/alpha/flatten_math.h"

#include <isopel/alpha.h>

static void flatten_rows(const void *context, int32_t first_row, int32_t end_row, void *scratch) {
    const pel_flatten_job job = *(const pel_flatten_job *)context;
    (void)scratch;
    for (int32_t y = first_row; y < end_row; y++)
        for (int32_t x = 0; x < job.width; x++)
            pel_flatten_pixel(&job, (size_t)x, (size_t)y);
}

static pel_status choose_layout(const pel_image *source, const int32_t *background,
                                pel_layout *layout) {
    const bool is_gray = background[0] == background[1] && background[1] == background[2];
    if (source->layout == PEL_LAYOUT_GRAY_ALPHA)
        *layout = is_gray ? PEL_LAYOUT_GRAY : PEL_LAYOUT_RGB;
    else if (source->layout == PEL_LAYOUT_RGBA || source->layout == PEL_LAYOUT_BGRA)
        *layout = source->layout == PEL_LAYOUT_RGBA ? PEL_LAYOUT_RGB : PEL_LAYOUT_BGR;
    else
        return pel_fail(PEL_ERROR_ARGUMENT, "source is %s, which has no alpha to flatten",
                        pel_layout_name(source->layout));
    return PEL_OK;
}

static pel_status run(pel_queue *queue, const pel_image *source, const pel_image *destination,
                      const int32_t *background) {
    pel_flatten_job job = {source->data,
                           destination->data,
                           source->pitch,
                           destination->pitch,
                           source->width,
                           source->height,
                           source->type,
                           pel_layout_channels(source->layout),
                           pel_layout_channels(destination->layout),
                           {0}};
    for (int c = 0; c < 3; c++)
        job.background[c] = (uint32_t)background[pel_is_blue_first(source->layout) ? 2 - c : c];
    const pel_rows_work work = {flatten_rows, job.height,
                                .row_cost = 2 * pel_image_row_size(source)};
    pel_jobs *jobs;
    PEL_TRY(pel_jobs_begin(queue, 1, &jobs));
    return pel_jobs_end(jobs, PEL_HAS_GPU && queue->on_gpu
                                  ? pel_flatten_launch(jobs, &job)
                                  : pel_jobs_add_rows(jobs, work, &job, sizeof job));
}

pel_status pel_flatten(pel_queue *queue, const pel_image *source, pel_image *destination,
                       const pel_flatten_options *options) {
    const pel_flatten_options settled = options ? *options : (pel_flatten_options){0};
    PEL_TRY(PEL_CHECK_RESERVED(&settled));
    PEL_TRY(pel_check_source(queue, source, "source"));
    if (source->type != PEL_TYPE_U8 && source->type != PEL_TYPE_U16 && source->type != PEL_TYPE_F32)
        return pel_fail(PEL_ERROR_ARGUMENT, "source is %s: flattening takes u8, u16 or f32",
                        pel_type_name(source->type));
    for (int c = 0; c < 3; c++)
        if ((uint32_t)settled.background[c] > UINT8_MAX)
            return pel_fail(PEL_ERROR_ARGUMENT, "options.background has %d: use 0 to 255",
                            settled.background[c]);
    pel_shape shape = pel_image_shape(source);
    PEL_TRY(choose_layout(source, settled.background, &shape.layout));
    PEL_TRY(pel_check_disjoint(source, false, destination));
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    return pel_finish_destination(destination, allocated,
                                  run(queue, source, destination, settled.background));
}
