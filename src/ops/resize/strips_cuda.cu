/* Both passes in registers, for reductions. A warp makes a strip of 32 windows by piece_rows rows,
 * on its own: with no barrier, loads stay in flight all the time. A source row that two output rows
 * share is resampled twice. */
#include "ops/resize/fused.cuh"

enum { WARPS = 4, IN_FLIGHT = 8, MAX_ROWS = 16, MAX_TAPS = 8, WAVES = 2 };

/* Output rows whose source rows are fetched together. */
static constexpr __host__ __device__ int rows_of_round(int taps) {
    return PEL_MAX(IN_FLIGHT / taps, 1);
}

template <typename Window>
PEL_DEVICE void blend_row(const pel_resize_job &job, const Window &window,
                          const typename Window::fetched *rows,
                          const tap_weights<Window::TAPS> &weights, int32_t column, int32_t y) {
    typedef typename Window::value value;
    constexpr int TAPS = Window::TAPS, VALUES = Window::VALUES;
    uint32_t taps[VALUES][TAPS];
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
        uint32_t sums[VALUES];
        window.sum(rows[k], sums);
#pragma unroll
        for (int c = 0; c < VALUES; c++)
            taps[c][k] = sums[c];
    }
    const int32_t index = column * VALUES, room = windows_across(job) * VALUES - index;
    value *to =
        (value *)(job.destination + (size_t)(uint32_t)y * (uint32_t)job.destination_pitch) + index;
    if constexpr (sizeof(value) == 1)
        store_bytes<VALUES>(to, blend_word<Window::BLEND>(job, taps, weights, index), room);
    else if (room > 0)
        store_value(to, blend_floats<value>(taps[0], weights));
}

template <typename Window>
PEL_DEVICE void resize_strip(const pel_resize_job &job, int32_t column, int32_t top) {
    constexpr int TAPS = Window::TAPS, ROWS = rows_of_round(TAPS);
    const Window window(job, min(column, windows_across(job) - 1));
    const int32_t last = min(top + job.piece_rows, job.y.length) - 1;
#pragma unroll 1
    for (int32_t y = top; y <= last; y += ROWS) {
        typename Window::fetched rows[ROWS][TAPS];
        tap_weights<TAPS> weights[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const int32_t first = __ldg(&job.y_table[min(y + i, last)].first);
            weights[i] = load_weights<TAPS>(job.y, job.y_table, min(y + i, last));
#pragma unroll
            for (int k = 0; k < TAPS; k++)
                rows[i][k] = window.fetch(max(min(first + k, job.y.source - 1), 0));
        }
        /* A short round writes its last row again, which is cheaper than a branch among the loads.
         */
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            blend_row(job, window, rows[i], weights[i], column, min(y + i, last));
    }
}

template <typename Window>
static __global__ void __launch_bounds__(WARP *WARPS)
    resize_strips(pel_resize_job lone, const pel_resize_job *jobs) {
    const pel_resize_job job = job_of_block(lone, jobs);
    const uint32_t strips = job.pieces_across * job.pieces_down;
    for (uint32_t strip = pel_warp_in_grid(); strip < strips; strip += gridDim.x * WARPS)
        resize_strip<Window>(job, strip % job.pieces_across * WARP + pel_lane(),
                             strip / job.pieces_across * job.piece_rows);
}

template <typename Window> struct strip_family {
    static constexpr fused_kernel kernel = resize_strips<Window>;
};

bool pel_resize_fuse(pel_resize_job *job) {
    if (job->vertical_first || job->premultiplies || job->cut_blocks ||
        PEL_MAX(job->source_pitch, job->destination_pitch) > UINT32_MAX)
        return false;
    for (int32_t taps = 2; taps <= MAX_TAPS && taps <= job->x.source; taps *= 2) {
        if (taps >= job->x.taps && taps >= job->y.taps && kernel_of<strip_family>(*job, taps)) {
            job->x.taps = job->y.taps = taps;
            return true;
        }
    }
    return false;
}

/* Long strips repay their set-up best, as long as there are enough of them to fill the GPU. */
void pel_resize_plan_strips(const pel_queue *queue, pel_resize_job *job, size_t count) {
    const uint64_t enough = (uint64_t)queue->gpu.multiprocessors * 64 * WAVES;
    job->pieces_across = PEL_CEIL_DIV(windows_across(*job), WARP);
    const uint64_t warp_rows =
        (uint64_t)job->pieces_across * job->y.length * PEL_MIN(count, enough);
    job->piece_rows = MAX_ROWS;
    while (job->piece_rows > rows_of_round(job->y.taps) && warp_rows < enough * job->piece_rows)
        job->piece_rows /= 2;
    job->pieces_down = PEL_CEIL_DIV(job->y.length, job->piece_rows);
}

pel_status pel_resize_launch_strips(const pel_queue *queue, pel_resize_group group) {
    const dim3 grid = grid_of(group, [](const pel_resize_job &job) {
        return tiling{PEL_CEIL_DIV(job.pieces_across * job.pieces_down, WARPS), 1};
    });
    return pel_launch(queue, kernel_of<strip_family>(*group.jobs, group.jobs->x.taps), grid,
                      dim3(WARP * WARPS), 0, *group.jobs, group.on_device);
}
