/* Box and Gaussian blur of any type and size: down the columns, then along the rows. */
#include "ops/filter/blur_math.h"
#include "ops/filter/float_tile.cuh"

/* Bytes of column sums between the two kernels for large windows: they stay in the cache. */
static const size_t band_size = 16 << 20;

PEL_DEVICE float add_product(float sum, float tap, float value) {
    return fmaf(tap, value, sum);
}

PEL_DEVICE double add_product(double sum, double tap, double value) {
    return sum + tap * value;
}

enum { SLIDE = 8 };

/* SLIDE sums one below the other, which share their reads: read(row) is called once a row. */
template <typename Sum, typename Read>
PEL_DEVICE void sum_down(Sum *sums, size_t stride, const float *taps, int32_t count, Read read) {
    Sum values[SLIDE], totals[SLIDE] = {};
#pragma unroll
    for (int i = 0; i < SLIDE - 1; i++)
        values[i] = read(i);
    for (int32_t first = 0; first < count; first += SLIDE) {
#pragma unroll
        for (int k = 0; k < SLIDE; k++) {
            if (first + k >= count)
                break;
            const Sum tap = __ldg(taps + first + k);
            values[(k + SLIDE - 1) % SLIDE] = read(first + k + SLIDE - 1);
#pragma unroll
            for (int i = 0; i < SLIDE; i++)
                totals[i] = add_product(totals[i], tap, values[(k + i) % SLIDE]);
        }
    }
#pragma unroll
    for (int i = 0; i < SLIDE; i++)
        sums[i * stride] = totals[i];
}

template <typename Sum, typename Stride>
PEL_DEVICE void sum_along(const pel_blur &blur, const column_run &run, const Sum *sums,
                          Stride stride) {
    Sum totals[RUN] = {};
    for (int32_t k = 0; k < blur.window.width; k++, sums += blur.window.channels) {
        const Sum tap = __ldg(blur.taps + k);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            totals[i] = add_product(totals[i], tap, sums[i * stride]);
    }
    float results[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        results[i] = pel_blur_result(&blur, totals[i], run.x);
    store_run(blur.destination, run, results);
}

template <typename Sum>
static __global__ void __launch_bounds__(FLOAT_THREADS) blur_tile(pel_blur blur, float_grid grid) {
    const pel_window &window = blur.window;
    const column_run run = load_run(window, grid);
    Sum *sums = (Sum *)(pel_shared_memory() + grid.size);
    const uint32_t columns = TILE_COLUMNS + (window.width - 1) * window.channels;
    for (uint32_t i = threadIdx.x; i < columns * (TILE_ROWS / SLIDE); i += FLOAT_THREADS) {
        const int32_t offset = i / columns * SLIDE * grid.stride + i % columns;
        sum_down(sums + offset, grid.stride, blur.taps + window.width, window.height,
                 [&](int32_t row) { return run.corner[offset + row * grid.stride]; });
    }
    __syncthreads();
    if (run.rows > 0)
        sum_along(blur, run, sums + run.offset, grid.stride);
}

/* A window too large for shared memory leaves its column sums in scratch, a band at a time. */
struct band {
    int32_t y, stride;
};

template <typename Sum>
static __global__ void __launch_bounds__(TILE_COLUMNS)
    blur_band_down(pel_blur blur, band band, Sum *sums) {
    const pel_window &window = blur.window;
    const int32_t x = blockIdx.x * TILE_COLUMNS + threadIdx.x, y = blockIdx.y * SLIDE;
    const pel_window_column column =
        pel_window_locate(&window, x / window.channels - window.left, x % window.channels);
    sum_down(sums + (size_t)y * band.stride + x, band.stride, blur.taps + window.width,
             window.height, [&](int32_t row) {
                 return pel_window_read(
                     &window, pel_window_row(&window, band.y + y + row - window.top), column);
             });
}

template <typename Sum>
static __global__ void __launch_bounds__(TILE_COLUMNS)
    blur_band_along(pel_blur blur, band band, const Sum *sums) {
    const int32_t x = blockIdx.x * TILE_COLUMNS + threadIdx.x, y = blockIdx.y * RUN;
    const column_run run = {NULL, 0, x, band.y + y, blur.window.view.height - band.y - y};
    if (x < pel_window_columns(&blur.window))
        sum_along(blur, run, sums + (size_t)y * band.stride + x, (size_t)band.stride);
}

template <typename Sum> static pel_status launch_bands(pel_queue *queue, const pel_blur &blur) {
    const pel_window &window = blur.window;
    const int32_t columns = pel_window_columns(&window), height = window.view.height;
    const int32_t stride =
        PEL_ROUND_UP(columns + (window.width - 1) * window.channels, TILE_COLUMNS);
    const size_t run_size = sizeof(Sum) * stride * RUN;
    const int32_t most_runs =
        PEL_CLAMP((int32_t)(band_size / run_size), 1, PEL_CEIL_DIV(height, RUN));
    pel_block *scratch;
    PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_DEVICE, run_size * most_runs, &scratch));
    Sum *sums = (Sum *)scratch->data;
    pel_status status = PEL_OK;
    for (int32_t y = 0; y < height && status == PEL_OK; y += most_runs * RUN) {
        const int32_t runs = PEL_MIN(most_runs, PEL_CEIL_DIV(height - y, RUN));
        status = pel_launch(queue, blur_band_down<Sum>,
                            dim3(stride / TILE_COLUMNS, runs * (RUN / SLIDE)), TILE_COLUMNS, 0,
                            blur, band{y, stride}, sums);
        if (status == PEL_OK)
            status = pel_launch(queue, blur_band_along<Sum>,
                                dim3(PEL_CEIL_DIV(columns, TILE_COLUMNS), runs), TILE_COLUMNS, 0,
                                blur, band{y, stride}, (const Sum *)sums);
    }
    pel_scratch_release(&scratch);
    return status;
}

template <typename Sum> static pel_status launch(pel_queue *queue, const pel_blur &blur) {
    const float_grid grid = float_grid_over(blur.window);
    const size_t shared_size = grid.size + sizeof(Sum) * grid.stride * TILE_ROWS;
    if (shared_size > queue->gpu.max_shared_memory)
        return launch_bands<Sum>(queue, blur);
    return pel_launch(queue, blur_tile<Sum>, grid.tiles.count, FLOAT_THREADS, shared_size, blur,
                      grid);
}

pel_status pel_blur_cuda(pel_queue *queue, const pel_blur *blur) {
    pel_block *taps;
    PEL_TRY(pel_scratch_upload(queue, blur->taps,
                               sizeof(float) * (blur->window.width + blur->window.height), &taps));
    pel_blur uploaded = *blur;
    uploaded.taps = (const float *)taps->data;
    const pel_status status =
        blur->double_sums ? launch<double>(queue, uploaded) : launch<float>(queue, uploaded);
    pel_scratch_release(&taps);
    return status;
}
