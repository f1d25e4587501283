#include "ops/pixel/statistics.h"

#include <isopel/pixel.h>

/* The number of parts does not depend on the threads, so neither do the roundings of float sums. */
enum { PART_SIZE = 32 << 10, HOST_PARTS = 256 };

static pel_statistics report(const pel_image *source, const pel_summary *parts, int count) {
    pel_summary total = pel_empty_summary();
    for (int i = 0; i < count; i++)
        pel_add_summary(&total, &parts[i]);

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

static pel_status summarize(pel_queue *queue, const pel_image *source, pel_summary *parts,
                            int count) {
    if (PEL_HAS_GPU && queue->on_gpu) {
        PEL_TRY(pel_summarize_cuda(queue, source, parts, count));
        return pel_queue_wait(queue);
    }
    pel_summarize_cpu(queue, source, parts, count);
    return PEL_OK;
}

pel_status pel_get_statistics(pel_queue *queue, const pel_image *source,
                              pel_statistics *statistics) {
    if (!statistics)
        return pel_fail(PEL_ERROR_ARGUMENT, "statistics is NULL");
    *statistics = (pel_statistics){0};
    PEL_TRY(pel_check_source(queue, source, "source"));
    const size_t wanted =
        PEL_CEIL_DIV(pel_image_row_size(source) * (size_t)source->height, PART_SIZE);
    const size_t most =
        queue->on_gpu ? (size_t)queue->gpu.multiprocessors * PEL_SUMMARY_BLOCKS : HOST_PARTS;
    const int count = (int)PEL_MIN(wanted, most);

    pel_block *parts = NULL;
    PEL_TRY(
        pel_scratch_acquire(queue, PEL_MEMORY_PINNED, (size_t)count * sizeof(pel_summary), &parts));
    const pel_status status = summarize(queue, source, parts->data, count);
    if (status >= 0)
        *statistics = report(source, parts->data, count);
    pel_scratch_release(&parts);
    return status;
}
