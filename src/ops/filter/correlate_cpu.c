#include "ops/filter/correlate_math.h"

static float unfused_sum(const pel_row_kernel *kernel, int32_t i) {
    const float *weight = kernel->weights;
    float sum = kernel->start;
    for (int32_t y = 0; y < kernel->height; y++) {
        const float *values = (const float *)kernel->rows[y] + i;
        for (int32_t x = 0; x < kernel->width; x++, weight++)
            if (*weight != 0)
                sum = pel_correlate_step(sum, *weight, values[x * kernel->step], false);
    }
    return sum;
}

static void correlate_row(const void *context, const pel_row_span *span) {
    const pel_correlation *job = context;
    const pel_window *window = &job->window;
    const pel_row_kernel kernel = {span->rows,     job->weights,     window->width,
                                   window->height, window->channels, job->offset};
    const int32_t fused = PEL_CLAMP(job->unfused_from - span->x, 0, span->count);
    float *sums = span->work;
    pel_row_sums(&kernel, sums, fused);
    for (int32_t i = fused; i < span->count; i++)
        sums[i] = unfused_sum(&kernel, i);
    pel_row_store(&job->destination, span, sums);
}

pel_status pel_correlate_cpu(pel_jobs *jobs, void *plan) {
    const pel_correlation *job = plan;
    return pel_window_add_rows(jobs, PEL_TYPE_F32, correlate_row, job, sizeof *job);
}
