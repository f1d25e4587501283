#include "ops/pixel/statistics.h"

#include <isopel/pixel.h>

static pel_statistics report(const pel_image *source, pel_summary total) {
    pel_statistics statistics = {.nonzero = total.nonzero};
    if (total.nonzero)
        statistics.bounds = (pel_rect){total.left, total.top, total.right - total.left + 1,
                                       total.bottom - total.top + 1};
    const double pixels = (double)source->width * source->height;
    for (int c = 0; c < pel_layout_channels(source->layout); c++) {
        const pel_channel_summary *channel = &total.channels[c];
        const bool has_numbers = channel->minimum <= channel->maximum;
        statistics.channels[c] = (pel_channel_statistics){
            .minimum = has_numbers ? channel->minimum : NAN,
            .maximum = has_numbers ? channel->maximum : NAN,
            .mean = channel->sum / pixels,
            .mean_square = channel->squares / pixels,
            .nonzero = channel->nonzero,
        };
    }
    return statistics;
}

pel_status pel_get_statistics(pel_queue *queue, const pel_image *source,
                              pel_statistics *statistics) {
    if (!statistics)
        return pel_fail(PEL_ERROR_ARGUMENT, "statistics is NULL");
    *statistics = (pel_statistics){0};
    PEL_TRY(pel_check_source(queue, source, "source"));
    pel_summary total;
    PEL_TRY(PEL_HAS_GPU && queue->on_gpu ? pel_summarize_cuda(queue, source, &total)
                                         : pel_summarize_cpu(queue, source, &total));
    *statistics = report(source, total);
    return PEL_OK;
}
