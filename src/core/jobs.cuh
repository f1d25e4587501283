/* The batch engine's side of a kernel: how a thread block finds its job.
 *
 * A kernel is written once, as a function of its job and of the block's number within that job:
 *
 *     PEL_DEVICE void invert(const invert_job &job, uint32_t block) { ... }
 *     ...
 *     return pel_jobs_add<invert, THREADS>(jobs, job, blocks, shared_size);
 *
 * A codec that lays out and uploads its own memory, jobs included, calls pel_find_job() itself. */
#ifndef PEL_CORE_JOBS_CUH
#define PEL_CORE_JOBS_CUH

#include "core/jobs.h"
#include "core/launch.cuh"

#include <string.h>

#define PEL_DEVICE static __device__ __forceinline__

struct pel_job_place {
    uint32_t job, block; /* which job, and the block's number within it */
};

/* Job i has the blocks from ends[i - 1] up to ends[i], which may be none. Every thread of a warp
 * calls this with the same `block`, and they compare 32 ends at a time. It has no barrier. */
PEL_DEVICE pel_job_place pel_find_job(const uint32_t *ends, uint32_t count, uint32_t block) {
    uint32_t first = 0;
    for (uint32_t left = count; left > 1;) {
        const uint32_t step = PEL_CEIL_DIV(left, 32), i = first + (threadIdx.x % 32 + 1) * step - 1;
        first += step * __popc(__ballot_sync(PEL_FULL_WARP, i < count && __ldg(ends + i) <= block));
        left = step;
    }
    return {first, block - (first ? __ldg(ends + first - 1) : 0)};
}

/* Options of a kernel. */
enum : unsigned {
    /* It starts as by pel_launch_early(), and may read its job before it waits. */
    PEL_STARTS_EARLY = 1,
    /* By default it is compiled twice, because a lone job's fields cost no registers where they are
     * the kernel's arguments. This compiles it once, for families of many kernels. */
    PEL_COMPILED_ONCE = 2,
    /* Its jobs are so small that PEL_MAX_LISTED_JOBS fit in its arguments. It never gets more. */
    PEL_JOBS_LISTED = 4,
    /* It is added only where pel_jobs_images() is 1, so it needs no version for batches. */
    PEL_JOB_ALONE = 8,
};

namespace pel_engine {

template <typename Function> struct job_of;
template <typename Job> struct job_of<void (*)(const Job &, uint32_t)> { typedef Job type; };
template <auto BODY> using job_type = typename job_of<decltype(BODY)>::type;

struct block_ends {
    const uint32_t *ends;
    uint32_t count, blocks_each;
};

template <typename Job> struct listed_jobs {
    Job jobs[PEL_MAX_LISTED_JOBS];
    uint32_t ends[PEL_MAX_LISTED_JOBS];
    uint32_t count, blocks_each;
};

PEL_DEVICE pel_job_place place_of_block(block_ends all) {
    if (all.blocks_each)
        return {blockIdx.x / all.blocks_each, blockIdx.x % all.blocks_each};
    return pel_find_job(all.ends, all.count, blockIdx.x);
}

/* A multiprocessor of Turing holds only 1,024 threads. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define PEL_BOUNDS __launch_bounds__(THREADS, PEL_MIN(RESIDENT, 1024 / THREADS))
#else
#define PEL_BOUNDS __launch_bounds__(THREADS, RESIDENT)
#endif

template <auto BODY, int THREADS, int RESIDENT, typename Job>
static __global__ void PEL_BOUNDS lone(const __grid_constant__ Job job) {
    BODY(job, blockIdx.x);
}

template <auto BODY, int THREADS, int RESIDENT, typename Job>
static __global__ void PEL_BOUNDS batch(const Job *__restrict__ jobs, block_ends all) {
    const pel_job_place place = place_of_block(all);
    BODY(jobs[place.job], place.block);
}

template <auto BODY, int THREADS, int RESIDENT, typename Job>
static __global__ void PEL_BOUNDS either(Job job, const Job *jobs, block_ends all) {
    pel_job_place place = {0, blockIdx.x};
    if (jobs) {
        place = place_of_block(all);
        job = jobs[place.job];
    }
    BODY(job, place.block);
}

/* Arguments are quick only where all of a warp reads the same one, so this search is binary. */
template <auto BODY, int THREADS, int RESIDENT, typename Job>
static __global__ void PEL_BOUNDS listed(const __grid_constant__ listed_jobs<Job> list) {
    uint32_t job = list.blocks_each ? blockIdx.x / list.blocks_each : 0;
    for (uint32_t step = list.blocks_each ? 0 : 64; step > 0; step /= 2)
        job += job + step < list.count && list.ends[job + step - 1] <= blockIdx.x ? step : 0;
    BODY(list.jobs[job], blockIdx.x - (job ? list.ends[job - 1] : 0));
}

#undef PEL_BOUNDS

template <auto BODY, int THREADS, int RESIDENT, unsigned OPTIONS>
static pel_status launch(const pel_queue *queue, const pel_job_group *group) {
    typedef job_type<BODY> Job;
    const auto start = [&](auto kernel, const auto &...arguments) {
        if constexpr (OPTIONS & PEL_STARTS_EARLY)
            return pel_launch_early(queue, kernel, dim3(group->blocks), dim3(THREADS),
                                    group->shared_size, arguments...);
        else
            return pel_launch(queue, kernel, dim3(group->blocks), dim3(THREADS), group->shared_size,
                              arguments...);
    };
    const Job *first = (const Job *)group->jobs;
    [[maybe_unused]] const Job *on_device = (const Job *)group->jobs_on_device;
    [[maybe_unused]] const block_ends all = {group->ends_on_device, group->count,
                                             group->blocks_each};
    if constexpr (OPTIONS & PEL_JOBS_LISTED) {
        listed_jobs<Job> list = {{}, {}, all.count, all.blocks_each};
        static_assert(sizeof list <= 4096, "the most that every CUDA version passes to a kernel");
        memcpy(list.jobs, first, all.count * sizeof(Job));
        memcpy(list.ends, group->ends, all.count * sizeof(uint32_t));
        return start(listed<BODY, THREADS, RESIDENT, Job>, list);
    } else if constexpr (OPTIONS & PEL_JOB_ALONE) {
        return start(lone<BODY, THREADS, RESIDENT, Job>, *first);
    } else if constexpr (OPTIONS & PEL_COMPILED_ONCE) {
        return start(either<BODY, THREADS, RESIDENT, Job>, *first, on_device, all);
    } else {
        return on_device ? start(batch<BODY, THREADS, RESIDENT, Job>, on_device, all)
                         : start(lone<BODY, THREADS, RESIDENT, Job>, *first);
    }
}

} // namespace pel_engine

/* The kernel that runs BODY in blocks of THREADS, a multiple of 32. RESIDENT, unless it is 0, is
 * how many of them a multiprocessor must hold. */
template <auto BODY, int THREADS, int RESIDENT = 0, unsigned OPTIONS = 0>
static const pel_kernel *pel_kernel_of() {
    static constexpr pel_kernel kernel = {pel_engine::launch<BODY, THREADS, RESIDENT, OPTIONS>,
                                          sizeof(pel_engine::job_type<BODY>),
                                          OPTIONS & PEL_JOBS_LISTED ? PEL_MAX_LISTED_JOBS : 1};
    return &kernel;
}

template <auto BODY, int THREADS, int RESIDENT = 0, unsigned OPTIONS = 0>
static pel_status pel_jobs_add(pel_jobs *jobs, const pel_engine::job_type<BODY> &job,
                               uint32_t blocks, size_t shared_size = 0, int32_t stage = 0) {
    return pel_jobs_add_blocks(jobs, pel_kernel_of<BODY, THREADS, RESIDENT, OPTIONS>(),
                               {blocks, shared_size, stage}, &job);
}

#endif
