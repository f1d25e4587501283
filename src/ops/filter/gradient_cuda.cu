#include "ops/filter/byte_tile.cuh"
#include "ops/filter/float_tile.cuh"
#include "ops/filter/gradient_math.h"

enum { LANE = 8, PAIRS = LANE / 2 };

PEL_DEVICE uint32_t magnitude_pair(uint32_t x, uint32_t y, pel_norm norm) {
    uint32_t halves[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const uint32_t selector = i ? 0x7432 : 0x7410;
        const float magnitude =
            pel_gradient_magnitude(unpack_float(x ^ 0x80008000, selector, 32768),
                                   unpack_float(y ^ 0x80008000, selector, 32768), norm);
        halves[i] = __float_as_uint(magnitude + 8388608.0f);
    }
    return __byte_perm(halves[0], halves[1], 0x5410);
}

template <int CHANNELS, bool FITTED>
PEL_DEVICE void gradient_shorts(const byte_job<pel_gradients> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, CHANNELS, 1);
    const int32_t columns = job.window.view.width * CHANNELS;
    lane_writer x_writer = open_writer(job.x, grid, strip, columns, 2);
    lane_writer y_writer = open_writer(job.y, grid, strip, columns, 2);
    lane_writer magnitude_writer = open_writer(job.magnitude, grid, strip, columns, 2);
    const uint32_t side = job.side, centre = job.centre;
    /* Of the two rows above: right minus left, and the row smoothed. */
    uint32_t differences[PAIRS][2] = {}, smoothed[PAIRS][2] = {};

#pragma unroll 2
    for (int32_t row = 0; row < strip.rows + 2; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
        uint32_t x[PAIRS], y[PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            const uint32_t left = pair_at(bytes, 2 * i - CHANNELS);
            const uint32_t right = pair_at(bytes, 2 * i + CHANNELS);
            const uint32_t difference = right - left;
            const uint32_t smooth = (left + right) * side + pair_at(bytes, 2 * i) * centre;
            x[i] =
                settle_signs((differences[i][0] + difference) * side + differences[i][1] * centre);
            y[i] = settle_signs(smooth - smoothed[i][0]);
            differences[i][0] = differences[i][1], differences[i][1] = difference;
            smoothed[i][0] = smoothed[i][1], smoothed[i][1] = smooth;
        }
        if (row < 2)
            continue;
        if (job.x.data)
            write_chunk<FITTED>(x_writer, pel_pack_vector(x));
        if (job.y.data)
            write_chunk<FITTED>(y_writer, pel_pack_vector(y));
        if (job.magnitude.data) {
#pragma unroll
            for (int i = 0; i < PAIRS; i++)
                x[i] = magnitude_pair(x[i], y[i], job.norm);
            write_chunk<FITTED>(magnitude_writer, pel_pack_vector(x));
        }
    }
}

PEL_DEVICE void store_wanted(const pel_surface &image, int32_t x, int32_t y, float value) {
    if (image.data)
        pel_element_set(pel_surface_row(&image, y), x, image.type, value);
}

PEL_DEVICE void gradient_tile(const float_job<pel_gradients> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const column_run run = load_run(job.window, grid, block);
    const int32_t step = job.window.channels;
    const float side = job.side, centre = job.centre;
    const float *values = run.corner + run.offset;
    float above[3] = {}, level[3] = {};
#pragma unroll 3
    for (int32_t row = -2; row < run.rows; row++, values += grid.stride) {
        const float below[3] = {values[0], values[step], values[2 * step]};
        const float x = pel_gradient_smooth(above[2] - above[0], level[2] - level[0],
                                            below[2] - below[0], side, centre);
        const float y = pel_gradient_smooth(below[0] - above[0], below[1] - above[1],
                                            below[2] - above[2], side, centre);
#pragma unroll
        for (int k = 0; k < 3; k++)
            above[k] = level[k], level[k] = below[k];
        if (row < 0)
            continue;
        store_wanted(job.x, run.x, run.y + row, x);
        store_wanted(job.y, run.x, run.y + row, y);
        if (job.magnitude.data)
            store_wanted(job.magnitude, run.x, run.y + row, pel_gradient_magnitude(x, y, job.norm));
        if (job.angle.data)
            ((float *)pel_surface_row(&job.angle, run.y + row))[run.x] = pel_gradient_angle(x, y);
    }
}

template <int CHANNELS> static pel_status add_shorts(pel_jobs *jobs, const pel_gradients &job) {
    const bool aligned = rows_aligned(job.x) && rows_aligned(job.y) && rows_aligned(job.magnitude);
    return add_byte_tiles<gradient_shorts<CHANNELS, false>, gradient_shorts<CHANNELS, true>, LANE>(
        jobs, job, aligned, BOUND_BY_MEMORY);
}

pel_status pel_gradient_launch(pel_jobs *jobs, void *plan) {
    const pel_gradients &job = *(const pel_gradients *)plan;
    if (job.shorts)
        return PEL_FOR_CHANNELS(job.window.channels, add_shorts, jobs, job);
    return add_float_tiles<gradient_tile>(jobs, job, float_grid_over(job.window));
}
