/* Helpers of all the decoder's kernels. */
#ifndef PEL_CODECS_JPEG_DECODE_JOBS_CUH
#define PEL_CODECS_JPEG_DECODE_JOBS_CUH

#include "codecs/jpeg/decode/jobs.h"
#include "core/jobs.cuh"

template <typename T> PEL_DEVICE T *in_arena(uint8_t *arena, size_t offset) {
    return (T *)(arena + offset);
}

/* The whole block, of THREADS threads, copies SIZE bytes. */
template <int THREADS, size_t SIZE, typename Unit = uint32_t>
PEL_DEVICE void copy_together(void *to, const void *from) {
#pragma unroll
    for (uint32_t first = 0; first < SIZE / sizeof(Unit); first += THREADS)
        if (first + threadIdx.x < SIZE / sizeof(Unit))
            ((Unit *)to)[first + threadIdx.x] = __ldg((const Unit *)from + first + threadIdx.x);
}

/* Copies the block's job into shared memory, and returns the block's number within that job. */
template <int THREADS, typename Job>
PEL_DEVICE uint32_t load_job(uint8_t *arena, pel_job_list list, Job *job) {
    const pel_job_place place =
        pel_find_job(in_arena<uint32_t>(arena, list.ends), list.count, blockIdx.x);
    copy_together<THREADS, sizeof(Job)>(job, in_arena<Job>(arena, list.jobs) + place.job);
    __syncthreads();
    return place.block;
}

/* Four values, each clamped to a byte. */
PEL_DEVICE uint32_t pack_clamped(int a, int b, int c, int d) {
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
