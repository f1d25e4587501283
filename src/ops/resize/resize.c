/* The public calls of resize: their checks, and the result's size. */
#include "core/result.h"
#include "ops/resize/batch.h"

#include <string.h>

enum { FIRST_WAVE = 64 };

static const pel_resize_options defaults;

const char *pel_resize_filter_name(pel_resize_filter filter) {
    static const char *const names[] = {"linear",   "nearest", "linear-exact", "cubic",
                                        "area",     "lanczos", "catmull-rom",  "b-spline",
                                        "mitchell", "b05c03",  "box",          "hamming"};
    return (size_t)filter < PEL_COUNT(names) ? names[filter] : NULL;
}

pel_status pel_check_resize_method(pel_resize_filter filter, pel_like like) {
    if (!pel_resize_filter_name(filter))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.filter is %d: use a PEL_FILTER_ value",
                        (int)filter);
    if ((unsigned)like > PEL_LIKE_PILLOW_13)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.like is %d: use a PEL_LIKE_ value", (int)like);
    return PEL_OK;
}

pel_status pel_check_resize_source(const pel_queue *queue, const pel_image *source) {
    PEL_TRY(pel_check_source(queue, source, "source"));
    if (source->type == PEL_TYPE_F16)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "source is f16, but resizing takes u8, u16, s16 or f32: convert it first");
    return PEL_OK;
}

static bool has_scale(const pel_resize_options *options) {
    return options->scale_x != 0 || options->scale_y != 0;
}

static pel_status check_options(const pel_resize_options *options) {
    PEL_TRY(PEL_CHECK_RESERVED(options));
    if (options->width < 0 || options->height < 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the size is %dx%d: give positive sides, or 0 to keep the aspect ratio",
                        options->width, options->height);
    if (!(options->scale_x >= 0 && options->scale_y >= 0))
        return pel_fail(PEL_ERROR_ARGUMENT, "the scale is %g by %g: give positive factors",
                        options->scale_x, options->scale_y);
    if ((options->width || options->height) && has_scale(options))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "there is both a size (%dx%d) and a scale (%g by %g): give one of them",
                        options->width, options->height, options->scale_x, options->scale_y);
    return pel_check_resize_method(options->filter, options->like);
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

pel_status pel_resize_get_size(int32_t width, int32_t height, int32_t *new_width,
                               int32_t *new_height, const pel_resize_options *options) {
    options = options ? options : &defaults;
    PEL_TRY(check_options(options));
    if (!new_width || !new_height)
        return pel_fail(PEL_ERROR_ARGUMENT, "new_width or new_height is NULL");
    if (width < 1 || height < 1)
        return pel_fail(PEL_ERROR_ARGUMENT, "the picture is %dx%d: give positive sides", width,
                        height);
    pel_resize_target target;
    PEL_TRY(find_target(width, height, options, &target));
    *new_width = target.width;
    *new_height = target.height;
    return PEL_OK;
}

static pel_status prepare(pel_queue *queue, const pel_image *source, pel_image *destination,
                          const pel_resize_options *options, pel_resize_job *job, bool *allocated) {
    PEL_TRY(pel_check_resize_source(queue, source));
    if (!destination)
        return pel_fail(PEL_ERROR_ARGUMENT, "destination is NULL: pass an image, empty or filled");
    PEL_TRY(pel_check_disjoint(source, false, destination));
    pel_resize_target target = {.width = destination->width,
                                .height = destination->height,
                                .window = {0, 0, destination->width, destination->height}};
    if (options->width || options->height || has_scale(options) || !destination->data)
        PEL_TRY(find_target(source->width, source->height, options, &target));
    const pel_shape shape = {target.width, target.height, source->type, source->layout};
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, allocated));
    pel_resize_plan(job, source, &target, options);
    job->destination = destination->data;
    job->destination_pitch = destination->pitch;
    return PEL_OK;
}

pel_status pel_resize_run(pel_queue *queue, pel_resize_job *jobs, size_t count) {
    if (count == 0)
        return PEL_OK;
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_resize_run_gpu(queue, jobs, count);
    return pel_resize_run_cpu(queue, jobs, count);
}

pel_status pel_resize(pel_queue *queue, const pel_image *source, pel_image *destination,
                      const pel_resize_options *options) {
    options = options ? options : &defaults;
    PEL_TRY(check_options(options));
    pel_resize_job job;
    bool allocated = false;
    PEL_TRY(prepare(queue, source, destination, options, &job, &allocated));
    return pel_finish_destination(destination, allocated, pel_resize_run(queue, &job, 1));
}

static pel_status start_batch(pel_queue *queue, const pel_image *sources, size_t count,
                              const pel_image *destinations, const pel_resize_options *options,
                              pel_block **workspace) {
    PEL_TRY(pel_queue_check(queue));
    PEL_TRY(check_options(options));
    PEL_TRY(pel_check_batch(sources, "sources", count));
    PEL_TRY(pel_check_batch(destinations, "destinations", count));
    return pel_scratch_acquire(queue, PEL_MEMORY_HOST,
                               (count + 1) * (sizeof(pel_resize_job) + sizeof(bool)), workspace);
}

/* Checking and planning a small image takes half as long as a GPU takes to resize it. So the GPU
 * starts on a short wave, and two longer ones keep it busy while the rest is planned. */
static size_t end_of_wave(const pel_queue *queue, size_t start, size_t count) {
    const size_t length = start == 0 ? FIRST_WAVE : PEL_MAX_LISTED_JOBS;
    return queue->on_gpu && start <= FIRST_WAVE + PEL_MAX_LISTED_JOBS
               ? PEL_MIN(start + length, count)
               : count;
}

pel_status pel_resize_batch(pel_queue *queue, const pel_image *sources, size_t count,
                            pel_image *destinations, pel_result *results,
                            const pel_resize_options *options) {
    options = options ? options : &defaults;
    pel_block *workspace = NULL;
    pel_status status = start_batch(queue, sources, count, destinations, options, &workspace);
    if (status < 0)
        return pel_results_fail(results, count, status);
    pel_resize_job *jobs = workspace->data;
    bool *allocated = (bool *)(jobs + count);
    pel_batch_report report = {.results = results};
    memset(allocated, 0, count);
    for (size_t i = 0; i < count && status >= 0;) {
        size_t planned = 0;
        for (const size_t end = end_of_wave(queue, i, count); i < end; i++)
            planned += pel_batch_note(&report, queue, i,
                                      prepare(queue, &sources[i], &destinations[i], options,
                                              &jobs[planned], &allocated[i]));
        status = pel_resize_run(queue, jobs, planned);
    }
    for (size_t i = 0; status < 0 && i < count; i++)
        pel_finish_destination(&destinations[i], allocated[i], status);
    pel_scratch_release(&workspace);
    return status < 0 ? pel_results_fail(results, count, status) : pel_batch_status(&report);
}
