/* The 3x3 Laplacians of gray bytes, on pairs of 16-bit values. */
#include "ops/filter/byte_tile.cuh"
#include "ops/filter/correlate_math.h"

enum { LANE = 8, PAIRS = LANE / 2 };

struct short_laplacian {
    pel_window window;
    pel_surface destination;
    int32_t corner, side, centre;
};

template <bool FITTED>
PEL_DEVICE void laplacian_shorts(const byte_job<short_laplacian> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, 1, 1);
    lane_writer writer = open_writer(job.destination, grid, strip, job.window.view.width, 2);
    uint32_t one_row[PAIRS] = {}, two_rows[PAIRS] = {}; /* sums that have had so many */
#pragma unroll 2
    for (int32_t row = 0; row < strip.rows + 2; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
        uint32_t results[PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            const uint32_t own = pair_at(bytes, 2 * i),
                           beside = pair_at(bytes, 2 * i - 1) + pair_at(bytes, 2 * i + 1);
            const uint32_t outer = beside * job.corner + own * job.side;
            results[i] = settle_signs(two_rows[i] + outer);
            two_rows[i] = one_row[i] + beside * job.side + own * job.centre;
            one_row[i] = outer;
        }
        if (row >= 2)
            write_chunk<FITTED>(writer, pel_pack_vector(results));
    }
}

pel_status pel_laplacian_launch(pel_jobs *jobs, void *plan) {
    const pel_correlation *job = (const pel_correlation *)plan;
    if (!pel_laplacian_has_shorts(job) || job->window.channels > 1)
        return pel_correlate_launch(jobs, plan);
    const short_laplacian shorts = {job->window, job->destination, (int32_t)job->weights[0],
                                    (int32_t)job->weights[1], (int32_t)job->weights[4]};
    return add_byte_tiles<laplacian_shorts<false>, laplacian_shorts<true>, LANE>(
        jobs, shorts, rows_aligned(job->destination), BOUND_BY_MEMORY);
}
