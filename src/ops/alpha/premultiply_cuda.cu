#include "core/jobs.cuh"
#include "ops/alpha/premultiply_math.h"

enum { THREADS = 256 };

PEL_DEVICE void premultiply(const pel_premultiply_job &job, uint32_t block) {
    const size_t pixel = (size_t)block * THREADS + threadIdx.x, y = pixel / job.source.width;
    if (y < (size_t)job.source.height)
        pel_premultiply_pixel(&job, pixel % job.source.width, y);
}

pel_status pel_premultiply_launch(pel_jobs *jobs, void *plan) {
    const pel_premultiply_job &job = *(const pel_premultiply_job *)plan;
    const size_t pixels = (size_t)job.source.width * job.source.height;
    return pel_jobs_add<premultiply, THREADS>(jobs, job, (uint32_t)PEL_CEIL_DIV(pixels, THREADS));
}
