#include "ops/filter/correlate_math.h"
#include "ops/filter/float_tile.cuh"

template <bool FUSED>
PEL_DEVICE void add_window(float *sums, const pel_correlation &job, const float *values,
                           int32_t stride) {
    const float *weights = job.weights;
    for (int32_t y = 0; y < job.window.height; y++, values += stride) {
#pragma unroll 1
        for (int32_t x = 0; x < job.window.width; x++) {
            const float weight = __ldg(weights++), *column = values + x * job.window.channels;
            if (weight == 0)
                continue;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = pel_correlate_step(sums[i], weight, column[i * stride], FUSED);
        }
    }
}

PEL_DEVICE void correlate_tile(const float_job<pel_correlation> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const column_run run = load_run(job.window, grid, block);
    if (run.rows <= 0)
        return;
    float sums[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        sums[i] = job.offset;
    if (run.x < job.unfused_from)
        add_window<true>(sums, job, run.corner + run.offset, grid.stride);
    else
        add_window<false>(sums, job, run.corner + run.offset, grid.stride);
    store_run(job.destination, run, sums);
}

struct direct_job {
    pel_correlation plan;
    int32_t first_column;
};

/* A thread for each result from `first_column` on, reading through the cache. For a window too
 * large for shared memory, and for the tail of the small kernel's rows. */
PEL_DEVICE void correlate_direct(const direct_job &direct, uint32_t block) {
    const auto &[job, first_column] = direct;
    const pel_window &window = job.window;
    const int32_t columns = pel_window_columns(&window) - first_column;
    const int64_t index = (int64_t)block * TILE_COLUMNS + threadIdx.x;
    const int32_t column = first_column + index % columns, top = index / columns;
    if (top >= window.view.height)
        return;
    const int32_t first = column / window.channels - window.left,
                  channel = column % window.channels;
    const float *weights = job.weights;
    float sum = job.offset;
    for (int32_t y = 0; y < window.height; y++) {
        const uint8_t *row = pel_window_row(&window, top - window.top + y);
        for (int32_t x = 0; x < window.width; x++) {
            const float weight = __ldg(weights++);
            if (weight != 0)
                sum = pel_correlate_step(
                    sum, weight,
                    pel_window_read(&window, row, pel_window_locate(&window, first + x, channel)),
                    column < job.unfused_from);
        }
    }
    pel_element_set(pel_surface_row(&job.destination, top), column, job.destination.type, sum);
}

static pel_status add_from(pel_jobs *jobs, const pel_correlation &job, int32_t first_column) {
    const float_grid grid = float_grid_over(job.window);
    if (first_column == 0 && grid.size <= pel_jobs_queue(jobs)->gpu.max_shared_memory)
        return add_float_tiles<correlate_tile>(jobs, job, grid);
    const int64_t count =
        (int64_t)(pel_window_columns(&job.window) - first_column) * job.window.view.height;
    const int32_t after_the_small_kernel = 1;
    return pel_jobs_add<correlate_direct, TILE_COLUMNS, 0, PEL_COMPILED_ONCE>(
        jobs, {job, first_column}, (uint32_t)PEL_CEIL_DIV(count, TILE_COLUMNS), 0,
        after_the_small_kernel);
}

pel_status pel_correlate_launch(pel_jobs *jobs, void *plan) {
    pel_correlation *job = (pel_correlation *)plan;
    int32_t done = 0;
    if (job->unfused_from > 0 && pel_small_correlation_fits(job)) {
        PEL_TRY(pel_small_correlation_launch(jobs, job));
        done = job->unfused_from;
    }
    if (done >= pel_window_columns(&job->window))
        return PEL_OK;
    const void *weights;
    PEL_TRY(pel_jobs_copy(jobs, job->weights,
                          sizeof(float) * job->window.width * job->window.height, &weights));
    job->weights = (const float *)weights;
    return add_from(jobs, *job, done);
}
