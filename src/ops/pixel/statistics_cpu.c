#include "ops/pixel/statistics.h"
#include "ops/spans.h"

/* Element i of a span goes to lane i % LANES, which always holds one channel, whatever their
 * number. */
enum { LANES = 48 };
enum { MAX_PARTS = 256 };

typedef struct lanes {
    double sum[LANES], squares[LANES];
    float minimum[LANES], maximum[LANES];
    uint64_t nonzero[LANES];
} lanes;

typedef struct job {
    const pel_image *source;
    pel_summary *parts;
    int64_t count;
} job;

PEL_VECTORIZED static void add_values(lanes *restrict total, const float *restrict values,
                                      int count) {
    for (int first = 0; first < count; first += LANES) {
        const int used = PEL_MIN(count - first, LANES);
        for (int i = 0; i < used; i++) {
            const float value = values[first + i];
            total->sum[i] += value;
            total->squares[i] += (double)value * value;
            total->minimum[i] = PEL_MIN(value, total->minimum[i]);
            total->maximum[i] = PEL_MAX(value, total->maximum[i]);
            total->nonzero[i] += value != 0;
        }
    }
}

PEL_INLINE void bound_pixels(pel_summary *total, const float *values, int count, int channels,
                             int32_t x, int32_t y) {
    int32_t found = 0, first = count, last = -1;
    for (int i = 0; i < count; i++) {
        int32_t any = 0;
        for (int c = 0; c < channels; c++)
            any |= -(values[i * channels + c] != 0);
        found -= any;
        first = PEL_MIN(first, i | (~any & INT32_MAX));
        last = PEL_MAX(last, i | ~any);
    }
    total->nonzero += (uint64_t)found;
    if (found)
        pel_extend_bounds(total, x + first, y, x + last, y);
}

PEL_VECTORIZED static void add_pixels(pel_summary *total, const float *values, int count,
                                      int channels, int32_t x, int32_t y) {
    if (channels == 1)
        bound_pixels(total, values, count, 1, x, y);
    else if (channels == 2)
        bound_pixels(total, values, count, 2, x, y);
    else if (channels == 3)
        bound_pixels(total, values, count, 3, x, y);
    else
        bound_pixels(total, values, count, 4, x, y);
}

static void summarize_part(void *context, size_t index, int worker) {
    (void)worker;
    const job *work = context;
    const pel_image *source = work->source;
    const int channels = pel_layout_channels(source->layout);
    const size_t pixel_size = pel_pixel_size(source);
    pel_summary total = pel_empty_summary();
    _Alignas(32) lanes spread = {0};
    _Alignas(32) float values[4 * PEL_SPAN];
    for (int i = 0; i < LANES; i++) {
        spread.minimum[i] = INFINITY;
        spread.maximum[i] = -INFINITY;
    }
    const int32_t end_row = (int32_t)(source->height * ((int64_t)index + 1) / work->count);
    for (int32_t y = (int32_t)(source->height * (int64_t)index / work->count); y < end_row; y++)
        for (int32_t x = 0; x < source->width; x += PEL_SPAN) {
            const int count = PEL_MIN(source->width - x, PEL_SPAN);
            pel_span_to_floats(pel_image_row(source, y) + (size_t)x * pixel_size, source->type,
                               values, count * channels);
            add_values(&spread, values, count * channels);
            add_pixels(&total, values, count, channels, x, y);
        }
    for (int i = 0; i < LANES; i++)
        pel_add_channel_summary(&total.channels[i % channels],
                                &(pel_channel_summary){spread.sum[i], spread.squares[i],
                                                       spread.nonzero[i], spread.minimum[i],
                                                       spread.maximum[i]});
    work->parts[index] = total;
}

pel_status pel_summarize_cpu(pel_queue *queue, const pel_image *source, pel_summary *total) {
    const int count = pel_count_parts(source, MAX_PARTS);
    pel_block *block = NULL;
    PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_HOST, (size_t)count * sizeof *total, &block));
    job work = {source, block->data, count};
    pel_parallel_for(queue, (size_t)count, summarize_part, &work);
    *total = pel_empty_summary();
    for (int i = 0; i < count; i++)
        pel_add_summary(total, &work.parts[i]);
    pel_scratch_release(&block);
    return PEL_OK;
}
