#include "core/jobs.cuh"
#include "ops/alpha/flatten_math.h"

enum { THREADS = 256 };

PEL_DEVICE void flatten(const pel_flatten_job &job, uint32_t block) {
    const size_t pixel = (size_t)block * THREADS + threadIdx.x, y = pixel / job.width;
    if (y < (size_t)job.height)
        pel_flatten_pixel(&job, pixel % job.width, y);
}

pel_status pel_flatten_launch(pel_jobs *jobs, const pel_flatten_job *job) {
    const size_t blocks = PEL_CEIL_DIV((size_t)job->width * job->height, THREADS);
    return pel_jobs_add<flatten, THREADS>(jobs, *job, (uint32_t)blocks);
}
