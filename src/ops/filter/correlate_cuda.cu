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

/* For a window too large for shared memory: a thread for each result, reading through the cache. */
static __global__ void __launch_bounds__(TILE_COLUMNS)
    correlate_direct(pel_correlation job, tile_grid grid) {
    const pel_window &window = job.window;
    const tile_place place = place_tile(window, grid, TILE_COLUMNS, 0, 0);
    if ((int32_t)threadIdx.x >= place.columns)
        return;
    const int32_t column = place.x + threadIdx.x;
    const int32_t first = column / window.channels - window.left,
                  channel = column % window.channels;
    const float *weights = job.weights;
    float sum = job.offset;
    for (int32_t y = 0; y < window.height; y++) {
        const uint8_t *row = pel_window_row(&window, place.y - window.top + y);
        for (int32_t x = 0; x < window.width; x++) {
            const float weight = __ldg(weights++);
            if (weight != 0)
                sum = pel_correlate_step(
                    sum, weight,
                    pel_window_read(&window, row, pel_window_locate(&window, first + x, channel)),
                    column < job.unfused_from);
        }
    }
    pel_element_set(pel_image_row(&job.destination, place.y), column, job.destination.type, sum);
}

static pel_status launch(pel_queue *queue, const pel_correlation &job) {
    const float_grid grid = float_grid_over(job.window);
    if (grid.size <= queue->gpu.max_shared_memory)
        return pel_launch(queue, correlate_tile, grid.tiles.count, FLOAT_THREADS, grid.size, job,
                          grid);
    const tile_grid rows =
        tile_grid_over(pel_window_columns(&job.window), job.window.view.height, TILE_COLUMNS, 1);
    return pel_launch(queue, correlate_direct, rows.count, TILE_COLUMNS, 0, job, rows);
}

pel_status pel_correlate_cuda(pel_queue *queue, const pel_correlation *job) {
    pel_block *weights;
    PEL_TRY(pel_scratch_upload(queue, job->weights,
                               sizeof(float) * job->window.width * job->window.height, &weights));
    pel_correlation uploaded = *job;
    uploaded.weights = (const float *)weights->data;
    const pel_status status = launch(queue, uploaded);
    pel_scratch_release(&weights);
    return status;
}
