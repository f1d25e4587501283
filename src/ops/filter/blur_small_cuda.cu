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
PEL_DEVICE void blur_rows_first(const pel_small_blur &blur, const lane_strip &strip,
                                lane_writer &writer) {
    column_sums<RADIUS, NARROW> sums[PAIRS] = {};
#pragma unroll 1
    for (int32_t row = 0; row < strip.rows + 2 * RADIUS; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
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

/* In a gray row a pair's sums are neighbours, so one product takes two taps. */
template <int RADIUS, bool FITTED>
PEL_DEVICE void blur_columns_first(const pel_small_blur &blur, const lane_strip &strip,
                                   lane_writer &writer) {
    constexpr int LEAD = PEL_CEIL_DIV(RADIUS, 2), WIDE_PAIRS = PAIRS + 2 * LEAD;
    const auto tap_at = [&](int distance) {
        distance = distance < 0 ? -distance : distance;
        return distance <= RADIUS ? blur.x_taps[distance] : 0;
    };
    column_sums<RADIUS, true> sums[WIDE_PAIRS] = {};
#pragma unroll 1
    for (int32_t row = 0; row < strip.rows + 2 * RADIUS; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
        uint32_t columns[WIDE_PAIRS], results[LANE], pairs[PAIRS];
#pragma unroll
        for (int i = 0; i < WIDE_PAIRS; i++)
            columns[i] = push_row(sums[i], 0, pair_at(bytes, 2 * (i - LEAD)), blur.y_taps);
        if (row < 2 * RADIUS)
            continue;
#pragma unroll
        for (int x = 0; x < LANE; x++) {
            results[x] = WIDE_TOTAL / 2;
#pragma unroll
            for (int k = 0; k <= RADIUS; k++) {
                const int i = (x - RADIUS + 2 * LEAD) / 2 + k, distance = 2 * (i - LEAD) - x;
                results[x] =
                    __dp2a_lo(columns[i], tap_at(distance) | tap_at(distance + 1) << 8, results[x]);
            }
        }
#pragma unroll
        for (int i = 0; i < PAIRS; i++)
            pairs[i] = __byte_perm(results[2 * i], results[2 * i + 1], 0x0602);
        write_chunk<FITTED>(writer, pack_pairs(pairs));
    }
}

template <int CHANNELS, int RADIUS, bool NARROW, bool FITTED>
PEL_DEVICE void blur_small(const byte_job<small_plan> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, CHANNELS, RADIUS);
    lane_writer writer =
        open_writer(job.destination, grid, strip, job.window.view.width * CHANNELS, 1);
    if constexpr (CHANNELS == 1 && !NARROW)
        blur_columns_first<RADIUS, FITTED>(job.small, strip, writer);
    else
        blur_rows_first<CHANNELS, RADIUS, NARROW, FITTED>(job.small, strip, writer);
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

/* Few sigmas give narrow sums. In a batch they would cost the others a launch. */
static bool has_narrow_sums(const pel_jobs *jobs, const pel_blur &blur) {
    const uint32_t across = total_of(blur.small.x_taps), down = total_of(blur.small.y_taps);
    const bool is_one_of_many = blur.kernel.sigma_x != 0 && blur.window.layers == 1 &&
                                pel_jobs_images(jobs) > 1 && PEL_MIN(across, down) > 1;
    return across * down <= AXIS_TOTAL && !is_one_of_many;
}

template <int CHANNELS, int RADIUS> static pel_status add(pel_jobs *jobs, const pel_blur &blur) {
    small_plan plan = {blur.window, blur.destination, blur.small};
    const bool aligned = rows_aligned(plan.destination);
    if (has_narrow_sums(jobs, blur))
        return add_byte_tiles<blur_small<CHANNELS, RADIUS, true, false>,
                              blur_small<CHANNELS, RADIUS, true, true>, LANE, (RADIUS < 3 ? 6 : 0)>(
            jobs, plan, aligned, RADIUS < 3 ? BOUND_BY_MEMORY : BOUND_BY_ARITHMETIC);
    widen(plan.small.x_taps);
    widen(plan.small.y_taps);
    return add_byte_tiles<blur_small<CHANNELS, RADIUS, false, false>,
                          blur_small<CHANNELS, RADIUS, false, true>, LANE, (RADIUS < 3 ? 5 : 0)>(
        jobs, plan, aligned, BOUND_BY_ARITHMETIC);
}

template <int CHANNELS> static pel_status add_any_radius(pel_jobs *jobs, const pel_blur &blur) {
    const int32_t radius = blur.window.left;
    return (radius == 1   ? add<CHANNELS, 1>
            : radius == 2 ? add<CHANNELS, 2>
                          : add<CHANNELS, 3>)(jobs, blur);
}

pel_status pel_small_blur_launch(pel_jobs *jobs, const pel_blur *blur) {
    return PEL_FOR_CHANNELS(blur->window.channels, add_any_radius, jobs, *blur);
}
