#include "ops/filter/correlate_math.h"

PEL_VECTORIZED static void correlate_row(const void *context, const pel_row_span *span) {
    const pel_correlation *job = context;
    const pel_window *window = &job->window;
    const int32_t fused = PEL_CLAMP(job->unfused_from - span->x, 0, span->count);
    float *restrict sums = span->work;
    for (int32_t i = 0; i < span->count; i++)
        sums[i] = job->offset;

    const float *weight = job->weights;
    for (int32_t y = 0; y < window->height; y++) {
        const float *values = span->rows[y];
        for (int32_t x = 0; x < window->width; x++, weight++, values += window->channels) {
            if (*weight == 0)
                continue;
            pel_row_add_product(sums, values, *weight, fused);
            for (int32_t i = fused; i < span->count; i++)
                sums[i] = pel_correlate_step(sums[i], *weight, values[i], false);
        }
    }
    pel_row_store(&job->destination, span, sums);
}

pel_status pel_correlate_cpu(pel_queue *queue, const pel_correlation *job) {
    return pel_window_run_cpu(queue, &job->window, PEL_TYPE_F32, correlate_row, job);
}
