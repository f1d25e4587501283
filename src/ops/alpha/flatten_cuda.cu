#include "core/jobs.cuh"
#include "ops/alpha/flatten_math.h"

enum { THREADS = 256 };

PEL_DEVICE void flatten(const pel_flatten_job &job, uint32_t block) {
    const size_t pixel = (size_t)block * THREADS + threadIdx.x, y = pixel / job.source.width;
    if (y < (size_t)job.source.height)
        pel_flatten_pixel(&job, pixel % job.source.width, y);
}

pel_status pel_flatten_launch(pel_jobs *jobs, void *plan) {
    const pel_flatten_job &job = *(const pel_flatten_job *)plan;
    const size_t blocks = PEL_CEIL_DIV((size_t)job.source.width * job.source.height, THREADS);
    return pel_jobs_add<flatten, THREADS>(jobs, job, (uint32_t)blocks);
}
