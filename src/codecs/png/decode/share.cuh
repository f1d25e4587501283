/* A thread block's share of a file. */
#ifndef PEL_CODECS_PNG_DECODE_SHARE_CUH
#define PEL_CODECS_PNG_DECODE_SHARE_CUH

#include "codecs/png/decode/kernels.h"
#include "core/jobs.cuh"

struct file_share {
    const pel_png_job &job;
    uint32_t block, blocks; /* this one's number, among those of the file */
};

PEL_DEVICE file_share find_share(const pel_png_jobs &all, pel_png_sharing sharing) {
    const pel_job_place place = pel_find_job(all.ends[sharing], all.count, blockIdx.x);
    return {all.jobs[place.job], place.block,
            all.ends[sharing][place.job] - (blockIdx.x - place.block)};
}

/* Tells the compiler where a job's pointer leads, which gives quicker instructions. */
template <typename T> PEL_DEVICE T *in_global(T *pointer) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

#endif
