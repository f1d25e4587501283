/* Work that the lanes of a whole warp do together. */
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

#endif
