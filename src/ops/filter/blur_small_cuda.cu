/* Box and Gaussian blur of u8 up to 7x7. */
#include "ops/filter/blur_math.h"
#include "ops/filter/byte_tile.cuh"

enum { LANE = 16, PAIRS = LANE / 2 };

/* Where sums are not narrow the taps are scaled to this total, so that the result is a sum's third
 * byte. */
enum { AXIS_TOTAL = 256, WIDE_TOTAL = AXIS_TOTAL * AXIS_TOTAL };

struct small_plan {
    pel_window window;
    pel_surface destination;
    pel_small_blur small;
};

/* Sums down a column, as a pipeline: each row adds to every result that it is part of, and the
 * oldest comes out finished. A narrow one holds a pair in each register. */
template <int RADIUS, bool NARROW> struct column_sums {
    uint32_t partial[NARROW ? 1 : 2][2 * RADIUS];
};

template <int RADIUS, bool NARROW>
PEL_DEVICE uint32_t push_row(column_sums<RADIUS, NARROW> &sums, int half, uint32_t pair,
                             const uint32_t *taps) {
    uint32_t *partial = sums.partial[half], finished = 0;
#pragma unroll
    for (int k = 0; k <= 2 * RADIUS; k++) {
        const uint32_t tap = taps[k < RADIUS ? RADIUS - k : k - RADIUS];
        const uint32_t carried = k < 2 * RADIUS ? partial[k] : NARROW ? 0 : WIDE_TOTAL / 2;
        (k ? partial[k - 1] : finished) =
            NARROW ? pair * tap + carried : __dp2a_lo(pair, tap << 8 * half, carried);
    }
    return finished;
}

template <int CHANNELS, int RADIUS>
PEL_DEVICE uint32_t row_sum(const lane_bytes<LANE> &bytes, int column, const uint32_t *taps) {
    uint32_t sum = pair_at(bytes, column) * taps[0];
#pragma unroll
    for (int k = 1; k <= RADIUS; k++)
        sum += (pair_at(bytes, column - k * CHANNELS) + pair_at(bytes, column + k * CHANNELS)) *
               taps[k];
    return sum;
}

template <int CHANNELS, int RADIUS, bool NARROW, bool FITTED>
PEL_DEVICE void blur_small(const byte_job<small_plan> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const pel_small_blur &blur = job.small;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, CHANNELS, RADIUS);
    lane_writer writer =
        open_writer(job.destination, grid, strip, job.window.view.width * CHANNELS, 1);
    column_sums<RADIUS, NARROW> sums[PAIRS] = {};

#pragma unroll 1
    for (int32_t row = 0; row < strip.rows + 2 * RADIUS; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip.bytes + row * strip.stride);
        uint32_t first[PAIRS], second[PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            const uint32_t pair = row_sum<CHANNELS, RADIUS>(bytes, 2 * i, blur.x_taps);
            first[i] = push_row(sums[i], 0, pair, blur.y_taps);
            second[i] = NARROW ? 0 : push_row(sums[i], 1, pair, blur.y_taps);
        }
        if (row < 2 * RADIUS)
            continue;
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            first[i] = NARROW
                           ? __byte_perm((first[i] & 0xffff) * blur.multiplier + blur.addend,
                                         (first[i] >> 16) * blur.multiplier + blur.addend, 0x0703)
                           : __byte_perm(first[i], second[i], 0x0602);
        }
        write_chunk<FITTED>(writer, pack_pairs(first));
    }
}

static uint32_t total_of(const uint32_t *taps) {
    uint32_t total = taps[0];
    for (int k = 1; k <= PEL_SMALL_RADIUS; k++)
        total += 2 * taps[k];
    return total;
}

/* Only a Gaussian gets here, whose totals are powers of two from 2 on. */
static void widen(uint32_t *taps) {
    const uint32_t factor = AXIS_TOTAL / total_of(taps);
    for (int k = 0; k <= PEL_SMALL_RADIUS; k++)
        taps[k] *= factor;
}

template <int CHANNELS, int RADIUS> static pel_status add(pel_jobs *jobs, small_plan plan) {
    const bool aligned = rows_aligned(plan.destination);
    if (total_of(plan.small.x_taps) * total_of(plan.small.y_taps) <= AXIS_TOTAL)
        return add_byte_tiles<blur_small<CHANNELS, RADIUS, true, false>,
                              blur_small<CHANNELS, RADIUS, true, true>, LANE, (RADIUS < 3 ? 6 : 0)>(
            jobs, plan, aligned, RADIUS < 3 ? BOUND_BY_MEMORY : BOUND_BY_ARITHMETIC);
    widen(plan.small.x_taps);
    widen(plan.small.y_taps);
    return add_byte_tiles<blur_small<CHANNELS, RADIUS, false, false>,
                          blur_small<CHANNELS, RADIUS, false, true>, LANE, (RADIUS < 3 ? 5 : 0)>(
        jobs, plan, aligned, BOUND_BY_ARITHMETIC);
}

template <int CHANNELS> static pel_status add_any_radius(pel_jobs *jobs, const small_plan &plan) {
    const int32_t radius = plan.window.left;
    return (radius == 1   ? add<CHANNELS, 1>
            : radius == 2 ? add<CHANNELS, 2>
                          : add<CHANNELS, 3>)(jobs, plan);
}

pel_status pel_small_blur_launch(pel_jobs *jobs, const pel_blur *blur) {
    const small_plan plan = {blur->window, blur->destination, blur->small};
    return PEL_FOR_CHANNELS(plan.window.channels, add_any_radius, jobs, plan);
}
