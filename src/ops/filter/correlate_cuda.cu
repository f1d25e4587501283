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

static __global__ void __launch_bounds__(FLOAT_THREADS)
    correlate_tile(pel_correlation job, float_grid grid) {
    const column_run run = load_run(job.window, grid);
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

/* A thread for each result from `first_column` on, reading through the cache. For a window too
 * large for shared memory, and for the tail of the small kernel's rows. */
static __global__ void __launch_bounds__(TILE_COLUMNS)
    correlate_direct(pel_correlation job, int32_t first_column) {
    const pel_window &window = job.window;
    const int32_t columns = pel_window_columns(&window) - first_column;
    const int64_t index = (int64_t)blockIdx.x * TILE_COLUMNS + threadIdx.x;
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
    pel_element_set(pel_image_row(&job.destination, top), column, job.destination.type, sum);
}

static pel_status launch(pel_queue *queue, const pel_correlation &job, int32_t first_column) {
    const float_grid grid = float_grid_over(job.window);
    if (first_column == 0 && grid.size <= queue->gpu.max_shared_memory)
        return pel_launch(queue, correlate_tile, grid.tiles.count, FLOAT_THREADS, grid.size, job,
                          grid);
    const int64_t count =
        (int64_t)(pel_window_columns(&job.window) - first_column) * job.window.view.height;
    return pel_launch(queue, correlate_direct, (uint32_t)PEL_CEIL_DIV(count, TILE_COLUMNS),
                      TILE_COLUMNS, 0, job, first_column);
}

pel_status pel_correlate_cuda(pel_queue *queue, const pel_correlation *job) {
    int32_t done = 0;
    if (job->unfused_from > 0 && pel_small_correlation_fits(job)) {
        PEL_TRY(pel_small_correlation_cuda(queue, job));
        done = job->unfused_from;
    }
    if (done >= pel_window_columns(&job->window))
        return PEL_OK;
    pel_block *weights;
    PEL_TRY(pel_scratch_upload(queue, job->weights,
                               sizeof(float) * job->window.width * job->window.height, &weights));
    pel_correlation uploaded = *job;
    uploaded.weights = (const float *)weights->data;
    const pel_status status = launch(queue, uploaded, done);
    pel_scratch_release(&weights);
    return status;
}
