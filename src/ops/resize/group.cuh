/* How a grid covers a group of jobs: a row of blocks for each, which strides over its tiles. */
#ifndef PEL_OPS_RESIZE_GROUP_CUH
#define PEL_OPS_RESIZE_GROUP_CUH

#include "ops/resize/resize_cuda.h"
#include "ops/resize/resize_math.h"
#include "ops/runs.cuh"

enum { WARP = 32 };

/* Tiles across and down. An image that fits in memory has fewer than 2^31 in all. */
struct tiling {
    uint32_t across, down;
};

PEL_DEVICE pel_resize_job job_of_block(const pel_resize_job &lone, const pel_resize_job *jobs) {
    pel_resize_job job = lone;
    if (jobs)
        job = jobs[blockIdx.y];
    return job;
}

/* Wide enough for the largest job, unless that would leave most blocks with nothing to do. */
template <typename Tiling> static dim3 grid_of(pel_resize_group group, Tiling tiling_of) {
    const uint64_t fills_gpu = 1024;
    uint64_t most = 0, total = 0;
    for (uint32_t i = 0; i < group.count; i++) {
        const tiling tiles = tiling_of(group.jobs[i]);
        const uint64_t count = (uint64_t)tiles.across * tiles.down;
        most = PEL_MAX(most, count);
        total += count;
    }
    const uint64_t enough = PEL_MAX(2 * total / group.count, fills_gpu);
    return dim3((uint32_t)PEL_MIN(most, enough), group.count);
}

#endif
