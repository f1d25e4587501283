#include "ops/filter/correlate_math.h"

static pel_status place_anchor(int32_t *before, int32_t size, int32_t anchor, const char *name) {
    if (anchor < -*before || anchor >= size - *before)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.%s is %d, outside the kernel: use %d to %d, from its centre", name,
                        anchor, -*before, size - 1 - *before);
    *before += anchor;
    return PEL_OK;
}

pel_status pel_correlate(pel_queue *queue, const pel_image *source, pel_image *destination,
                         const pel_correlate_options *options) {
    if (!options || !options->weights)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.weights is NULL: give the kernel's weights, width and height");
    pel_correlation job = {.weights = options->weights, .offset = options->offset};
    pel_window *window = &job.window;
    PEL_TRY(PEL_CHECK_RESERVED(options));
    PEL_TRY(pel_window_open(window, queue, source, &options->border));
    PEL_TRY(pel_window_resize(window, options->width, options->height, options->max_size));
    PEL_TRY(place_anchor(&window->left, window->width, options->anchor_x, "anchor_x"));
    PEL_TRY(place_anchor(&window->top, window->height, options->anchor_y, "anchor_y"));
    job.unfused_from = pel_window_tail(window, 4);

    if (!destination)
        return pel_fail(PEL_ERROR_ARGUMENT, "destination is NULL");
    pel_type type = options->type;
    if (!type)
        type = destination->data ? destination->type : source->type;
    bool allocated;
    PEL_TRY(pel_window_prepare(queue, source, &options->border, destination, "destination", type,
                               &allocated));
    job.destination = *destination;
    return pel_finish_destination(destination, allocated,
                                  PEL_HAS_GPU && queue->on_gpu ? pel_correlate_cuda(queue, &job)
                                                               : pel_correlate_cpu(queue, &job));
}
