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

static void summarize_part(const pel_summary_plan *plan, int64_t index) {
    const pel_surface *source = &plan->source;
    const int channels = pel_layout_channels(source->layout);
    const size_t pixel_size = pel_surface_pixel_size(source);
    pel_summary total = pel_empty_summary();
    _Alignas(32) lanes spread = {0};
    _Alignas(32) float values[4 * PEL_SPAN];
    for (int i = 0; i < LANES; i++) {
        spread.minimum[i] = INFINITY;
        spread.maximum[i] = -INFINITY;
    }
    const int32_t end_row = (int32_t)(source->height * (index + 1) / plan->part_count);
    for (int32_t y = (int32_t)(source->height * index / plan->part_count); y < end_row; y++)
        for (int32_t x = 0; x < source->width; x += PEL_SPAN) {
            const int count = PEL_MIN(source->width - x, PEL_SPAN);
            pel_span_to_floats(pel_surface_row(source, y) + (size_t)x * pixel_size, source->type,
                               values, count * channels);
            add_values(&spread, values, count * channels);
            add_pixels(&total, values, count, channels, x, y);
        }
    for (int i = 0; i < LANES; i++)
        pel_add_channel_summary(&total.channels[i % channels],
                                &(pel_channel_summary){spread.sum[i], spread.squares[i],
                                                       spread.nonzero[i], spread.minimum[i],
                                                       spread.maximum[i]});
    plan->parts[index] = total;
}

static void summarize_parts(const void *job, int32_t first, int32_t end, void *scratch) {
    (void)scratch;
    for (int32_t index = first; index < end; index++)
        summarize_part(job, index);
}

static void add_up_parts(const void *job, int32_t first, int32_t end, void *scratch) {
    (void)first, (void)end, (void)scratch;
    const pel_summary_plan *plan = job;
    pel_summary total = pel_empty_summary();
    for (uint32_t i = 0; i < plan->part_count; i++)
        pel_add_summary(&total, &plan->parts[i]);
    pel_report_summary(plan, &total);
}

pel_status pel_statistics_cpu(pel_jobs *jobs, void *plan) {
    pel_summary_plan *job = plan;
    job->part_count = pel_count_parts(&job->source, MAX_PARTS);
    void *parts;
    PEL_TRY(pel_jobs_scratch(jobs, job->part_count * sizeof(pel_summary), &parts));
    job->parts = parts;
    const size_t size = pel_surface_row_size(&job->source) * (size_t)job->source.height;
    const pel_rows_work each_part = {.function = summarize_parts,
                                     .rows = (int32_t)job->part_count,
                                     .row_cost = 4 * size / job->part_count};
    PEL_TRY(pel_jobs_add_rows(jobs, each_part, job, sizeof *job));
    return pel_jobs_add_rows(jobs, (pel_rows_work){.function = add_up_parts, .rows = 1, .stage = 1},
                             job, sizeof *job);
}
