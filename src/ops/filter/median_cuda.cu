/* Each thread sorts the window's rows as it meets them, and keeps them while it walks down. */
#include "ops/filter/byte_tile.cuh"
#include "ops/filter/float_tile.cuh"
#include "ops/filter/median.h"

#define MEDIAN_VALUE float
#define MEDIAN_NAME(name) name##_lines
#define MEDIAN_MIN fminf
#define MEDIAN_MAX fmaxf
#include "ops/filter/median_math.h"

#define MEDIAN_VALUE uint32_t
#define MEDIAN_NAME(name) name##_lines
#define MEDIAN_MIN __vminu2
#define MEDIAN_MAX __vmaxu2
#include "ops/filter/median_math.h"

enum { LANE = 16, PAIRS = LANE / 2 };

/* Drops the oldest line and adds the one that read(0) to read(SIZE - 1) give. */
template <int SIZE, typename Value, typename Read>
PEL_DEVICE void push_line(Value *lines, Read read) {
#pragma unroll
    for (int k = 0; k < SIZE * SIZE; k++)
        lines[k] = k < SIZE * (SIZE - 1) ? lines[k + SIZE] : read(k % SIZE);
    sort_lines(lines + SIZE * (SIZE - 1), SIZE, 1);
}

template <int SIZE, typename Value> PEL_DEVICE Value median_of(const Value *lines) {
    Value copy[SIZE * SIZE];
#pragma unroll
    for (int k = 0; k < SIZE * SIZE; k++)
        copy[k] = lines[k];
    return select_lines(copy, SIZE);
}

template <int CHANNELS, bool FITTED>
PEL_DEVICE void median_bytes(const byte_job<pel_median> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, CHANNELS, 1);
    lane_writer writer =
        open_writer(job.destination, grid, strip, job.window.view.width * CHANNELS, 1);
    uint32_t lines[PAIRS][9] = {};
#pragma unroll 3
    for (int32_t row = 0; row < strip.rows + 2; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
        uint32_t medians[PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            push_line<3>(lines[i],
                         [&](int k) { return pair_at(bytes, 2 * i + (k - 1) * CHANNELS); });
            medians[i] = median_of<3>(lines[i]);
        }
        if (row >= 2)
            write_chunk<FITTED>(writer, pack_pairs(medians));
    }
}

template <int SIZE>
PEL_DEVICE void median_tile(const float_job<pel_median> &tiled, uint32_t block) {
    const pel_median &job = tiled.plan;
    const float_grid &grid = tiled.grid;
    const column_run run = load_run(job.window, grid, block);
    if (run.rows <= 0)
        return;
    float lines[SIZE * SIZE] = {}, medians[RUN];
#pragma unroll
    for (int row = 0; row < RUN + SIZE - 1; row++) {
        const float *values = run.corner + run.offset + row * grid.stride;
        push_line<SIZE>(lines, [&](int k) { return values[k * job.window.channels]; });
        if (row >= SIZE - 1)
            medians[row - (SIZE - 1)] = median_of<SIZE>(lines);
    }
    store_run(job.destination, run, medians);
}

template <int CHANNELS> static pel_status add_bytes(pel_jobs *jobs, const pel_median &job) {
    return add_byte_tiles<median_bytes<CHANNELS, false>, median_bytes<CHANNELS, true>, LANE>(
        jobs, job, rows_aligned(job.destination), BOUND_BY_ARITHMETIC);
}

pel_status pel_median_launch(pel_jobs *jobs, void *plan) {
    const pel_median &job = *(const pel_median *)plan;
    if (job.window.width > PEL_LARGEST_SORTED_MEDIAN)
        return pel_large_median_launch(jobs, &job);
    if (job.window.type == PEL_TYPE_U8 && job.window.width == 3)
        return PEL_FOR_CHANNELS(job.window.channels, add_bytes, jobs, job);
    const float_grid grid = float_grid_over(job.window);
    return job.window.width == 3 ? add_float_tiles<median_tile<3>>(jobs, job, grid)
                                 : add_float_tiles<median_tile<5>>(jobs, job, grid);
}
