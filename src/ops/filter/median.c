#include "ops/filter/median.h"

pel_status pel_median_blur(pel_queue *queue, const pel_image *source, pel_image *destination,
                           const pel_median_blur_options *options) {
    pel_median_blur_options given = options ? *options : (pel_median_blur_options){0};
    if (given.border.mode == PEL_BORDER_DEFAULT)
        given.border.mode = PEL_BORDER_REPLICATE;
    const int32_t size = given.size ? given.size : 3;
    pel_median job;
    PEL_TRY(PEL_CHECK_RESERVED(&given));
    PEL_TRY(pel_window_open(&job.window, queue, source, &given.border));
    if (size != 3 && size != 5)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.size is %d: the median takes 3 or 5", size);
    PEL_TRY(pel_window_resize(&job.window, size, size, 0));

    bool allocated;
    PEL_TRY(pel_window_prepare(queue, source, &given.border, destination, "destination",
                               source->type, &allocated));
    job.destination = *destination;
    return pel_finish_destination(destination, allocated,
                                  PEL_HAS_GPU && queue->on_gpu ? pel_median_cuda(queue, &job)
                                                               : pel_median_cpu(queue, &job));
}
