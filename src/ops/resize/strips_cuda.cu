/* Strips, for jobs whose tables are in device memory. */
#include "ops/resize/strip.cuh"

enum { MAX_TAPS = 8, WAVES = 2 };

template <typename Window>
static __global__ void __launch_bounds__(WARP *WARPS)
    resize_strips(pel_resize_job lone, const pel_resize_job *jobs) {
    const pel_resize_job job = early_job_of_block(lone, jobs);
    const uint32_t strips = job.pieces_across * job.pieces_down;
    for (uint32_t strip = pel_warp_in_grid(); strip < strips; strip += gridDim.x * WARPS)
        resize_strip<Window, false>(job, strip % job.pieces_across * WARP + pel_lane(),
                                    strip / job.pieces_across * job.piece_rows);
}

template <typename Window> struct strip_family {
    static constexpr fused_kernel kernel = resize_strips<Window>;
};

bool pel_resize_fuse(pel_resize_job *job) {
    if (job->vertical_first || job->premultiplies || job->cut_blocks)
        return false;
    for (int32_t taps = 2; taps <= MAX_TAPS && pel_resize_fits_windows(job, taps); taps++) {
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
    return pel_launch_early(queue, kernel_of<strip_family>(*group.jobs, group.jobs->x.taps), grid,
                            dim3(WARP * WARPS), 0, *group.jobs, group.on_device);
}
