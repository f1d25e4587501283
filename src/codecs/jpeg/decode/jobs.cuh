/* How a thread block finds its job, and other helpers of all the decoder's kernels. */
#ifndef PEL_CODECS_JPEG_DECODE_JOBS_CUH
#define PEL_CODECS_JPEG_DECODE_JOBS_CUH

#include "codecs/jpeg/decode/jobs.h"
#include "core/launch.cuh"

template <typename T> static __device__ __forceinline__ T *in_arena(uint8_t *arena, size_t offset) {
    return (T *)(arena + offset);
}

/* The whole block, of THREADS threads, copies SIZE bytes. */
template <int THREADS, size_t SIZE, typename Unit = uint32_t>
static __device__ __forceinline__ void copy_together(void *to, const void *from) {
#pragma unroll
    for (uint32_t first = 0; first < SIZE / sizeof(Unit); first += THREADS)
        if (first + threadIdx.x < SIZE / sizeof(Unit))
            ((Unit *)to)[first + threadIdx.x] = __ldg((const Unit *)from + first + threadIdx.x);
}

/* Copies the block's job into shared memory, and returns the block's number within that job. The
 * threads compare all the ends at once, which takes one trip to memory where a search takes many.
 */
template <int THREADS, typename Job>
static __device__ __forceinline__ uint32_t fetch_job(uint8_t *arena, pel_job_list list, Job *job) {
    const uint32_t *ends = in_arena<uint32_t>(arena, list.ends);
    uint32_t index = 0;
    for (uint32_t first = 0; first + 1 < list.count; first += THREADS) {
        const uint32_t i = first + threadIdx.x;
        index += __syncthreads_count(i < list.count && ends[i] <= blockIdx.x);
    }
    const uint32_t number = blockIdx.x - (index ? ends[index - 1] : 0);
    copy_together<THREADS, sizeof(Job)>(job, in_arena<Job>(arena, list.jobs) + index);
    __syncthreads();
    return number;
}

/* Four values, each clamped to a byte. */
static __device__ __forceinline__ uint32_t pack_clamped(int a, int b, int c, int d) {
#ifdef PEL_EMULATED_GPU
    return PEL_CLAMP(a, 0, 255) | PEL_CLAMP(b, 0, 255) << 8 | PEL_CLAMP(c, 0, 255) << 16 |
           (uint32_t)PEL_CLAMP(d, 0, 255) << 24;
#else
    uint32_t high, packed;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(d), "r"(c));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(packed) : "r"(b), "r"(a), "r"(high));
    return packed;
#endif
}

#endif
