#include "ops/filter/gradient_math.h"
#include "ops/spans.h"

/* The span's place in an s16 destination, or work if that one is not wanted. */
static int16_t *short_row(const pel_surface *image, const pel_row_span *span, int slot) {
    if (image->data)
        return (int16_t *)pel_surface_row(image, span->y) + span->x;
    return (int16_t *)span->work + (size_t)slot * span->count;
}

PEL_VECTORIZED static void gradient_shorts(const void *context, const pel_row_span *span) {
    const pel_gradients *job = context;
    const uint8_t *above = span->rows[0], *level = span->rows[1], *below = span->rows[2];
    const ptrdiff_t middle = job->window.channels, right = 2 * middle, count = span->count;
    const int16_t side = (int16_t)job->side, centre = (int16_t)job->centre;
    int16_t *x = short_row(&job->x, span, 0), *y = short_row(&job->y, span, 1);
    PEL_IN_PLACE_LOOP
    for (ptrdiff_t i = 0; i < count; i++) {
        const int16_t falling = below[i + right] - above[i], rising = above[i + right] - below[i];
        x[i] = (falling + rising) * side + (level[i + right] - level[i]) * centre;
        y[i] = (falling - rising) * side + (below[i + middle] - above[i + middle]) * centre;
    }
    if (!job->magnitude.data)
        return;
    const pel_norm norm = job->norm;
    float *magnitudes = (float *)span->work + count;
    for (ptrdiff_t i = 0; i < count; i++)
        magnitudes[i] = pel_gradient_magnitude(x[i], y[i], norm);
    pel_row_store(&job->magnitude, span, magnitudes);
}

PEL_VECTORIZED static void gradient_floats(const void *context, const pel_row_span *span) {
    const pel_gradients *job = context;
    const float *above = span->rows[0], *level = span->rows[1], *below = span->rows[2];
    const ptrdiff_t middle = job->window.channels, right = 2 * middle, count = span->count;
    const float side = (float)job->side, centre = (float)job->centre;
    float *x = span->work, *y = x + count, *derived = y + count;
    PEL_IN_PLACE_LOOP
    for (ptrdiff_t i = 0; i < count; i++) {
        x[i] = pel_gradient_smooth(above[i + right] - above[i], level[i + right] - level[i],
                                   below[i + right] - below[i], side, centre);
        y[i] = pel_gradient_smooth(below[i] - above[i], below[i + middle] - above[i + middle],
                                   below[i + right] - above[i + right], side, centre);
    }
    if (job->x.data)
        pel_row_store(&job->x, span, x);
    if (job->y.data)
        pel_row_store(&job->y, span, y);
    if (job->magnitude.data) {
        const pel_norm norm = job->norm;
        for (ptrdiff_t i = 0; i < count; i++)
            derived[i] = pel_gradient_magnitude(x[i], y[i], norm);
        pel_row_store(&job->magnitude, span, derived);
    }
    if (job->angle.data) {
        for (ptrdiff_t i = 0; i < count; i++)
            derived[i] = pel_gradient_angle(x[i], y[i]);
        pel_row_store(&job->angle, span, derived);
    }
}

pel_status pel_gradient_cpu(pel_jobs *jobs, void *plan) {
    const pel_gradients *job = plan;
    if (job->shorts)
        return pel_window_add_rows(jobs, PEL_TYPE_U8, gradient_shorts, job, sizeof *job);
    return pel_window_add_rows(jobs, PEL_TYPE_F32, gradient_floats, job, sizeof *job);
}
