/* Resize's families of kernels. Each of these adds one job; resize_cuda.cu chooses among them. */
#ifndef PEL_OPS_RESIZE_LAUNCH_CUH
#define PEL_OPS_RESIZE_LAUNCH_CUH

#include "ops/resize/resize_math.h"
#include "ops/runs.cuh"

enum { WARP = 32 };

/* Tiles across and down. An image that fits in memory has fewer than 2^31 in all. */
struct tiling {
    uint32_t across, down;
};

/* Fused kernels read all their taps from a row, and step by 32-bit pitches. */
static inline bool pel_resize_fits_windows(const pel_resize_job &job, int32_t taps) {
    return taps <= job.x.source && PEL_MAX(job.source_pitch, job.destination_pitch) <= UINT32_MAX;
}

/* If a fused kernel serves the job, pads its taps to that kernel's. */
bool pel_resize_fuse(pel_resize_job &job);

/* Tiles pay where output rows share many source rows. This cuts a fused job into them if so. */
bool pel_resize_plan_tiles(pel_resize_job &job);
pel_status pel_resize_add_tiles(pel_jobs *jobs, const pel_resize_job &job);
pel_status pel_resize_add_strips(pel_jobs *jobs, pel_resize_job &job);

/* Cuts the result into strips of `columns` pixels. Long ones repay their set-up best, so they are
 * halved from `most_rows` only until each multiprocessor has `warps` of them. */
void pel_resize_cut_strips(const pel_jobs *jobs, pel_resize_job &job, int32_t columns,
                           int32_t most_rows, int32_t least_rows, int32_t warps);

/* Whether a fused job is an enlargement whose rows are whole words. */
bool pel_resize_can_enlarge(const pel_resize_job &job);
pel_status pel_resize_add_enlargement(pel_jobs *jobs, pel_resize_job &job);

/* If the kernel for Pillow's blend serves the job, pads its horizontal taps to whole groups. */
bool pel_resize_plan_like_pillow(pel_resize_job &job);
pel_status pel_resize_add_like_pillow(pel_jobs *jobs, pel_resize_job &job);

/* Such a job needs no tables or other memory, so those of a short batch can be listed. */
static inline bool pel_resize_is_plain_linear(const pel_resize_job &job) {
    enum { LONGEST_SIDE = 1024 }; /* a larger result repays tables of its own */
    return job.blend == PEL_BLEND_LINEAR && job.x.sampling == PEL_SAMPLING_LINEAR &&
           job.from_sizes && job.channels != 2 &&
           PEL_MAX(job.x.source, job.y.source) <= UINT16_MAX &&
           PEL_MAX(job.x.length, job.y.length) <= LONGEST_SIDE && pel_resize_fits_windows(job, 2);
}

pel_status pel_resize_add_listed(pel_jobs *jobs, const pel_resize_job &job);

/* A kernel for each pass, through `between`. The wide one is a quicker first pass for u8 that goes
 * across and has no alpha to mind. */
size_t pel_resize_between_size(const pel_resize_job &job);
pel_status pel_resize_add_wide(pel_jobs *jobs, const pel_resize_job &job);
pel_status pel_resize_add_pass(pel_jobs *jobs, const pel_resize_job &job, bool second);

pel_status pel_resize_add_nearest(pel_jobs *jobs, const pel_resize_job &job);

#endif
