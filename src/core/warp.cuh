/* Work that the lanes of a whole warp, or the warps of a block, do together. */
#ifndef PEL_CORE_WARP_CUH
#define PEL_CORE_WARP_CUH

#include "core/launch.cuh"

/* The sum of the values of this lane and those before it. */
template <typename T> static __device__ __forceinline__ T warp_sum_through(T value) {
#pragma unroll
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const T earlier = __shfl_up_sync(PEL_FULL_WARP, value, distance);
        value += threadIdx.x % 32 >= distance ? earlier : 0;
    }
    return value;
}

/* The sum of all lanes' values. */
template <typename T> static __device__ __forceinline__ T warp_sum(T value) {
    return __shfl_sync(PEL_FULL_WARP, warp_sum_through(value), 31);
}

template <typename T> struct block_sum {
    T before, total; /* of the threads before this one, and of all */
};

/* For a whole block of whole warps. It has barriers. */
template <typename T> static __device__ __forceinline__ block_sum<T> sum_over_block(T value) {
    __shared__ T warp_totals[32];
    const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const T through = warp_sum_through(value);
    if (lane == 31)
        warp_totals[warp] = through;
    __syncthreads();
    const T of_warp = lane < blockDim.x / 32 ? warp_totals[lane] : 0;
    __syncthreads();
    const T through_warp = warp_sum_through(of_warp);
    return {__shfl_sync(PEL_FULL_WARP, through_warp - of_warp, (int)warp) + through - value,
            __shfl_sync(PEL_FULL_WARP, through_warp, 31)};
}

#endif
