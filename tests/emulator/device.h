/* The part of CUDA's device language that the kernels use, for a host C++ compiler. */
#ifndef PEL_EMULATOR_DEVICE_H
#define PEL_EMULATOR_DEVICE_H

#include "emulator/scheduler.h"

#include <math.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __thread

#define threadIdx (emu_here.thread)
#define blockIdx (emu_here.block)
#define blockDim (emu_here.block_size)
#define gridDim (emu_here.grid_size)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
        : x(width), y(height), z(depth) {}
};

static inline uint8_t *pel_shared_memory() {
    return emu_here.shared_memory;
}

template <typename... Parameters, typename... Arguments>
static pel_status pel_launch(const pel_queue *, void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, size_t shared_size, Arguments... arguments) {
    auto call = [&] { kernel(arguments...); };
    return emu_run(
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_size,
        [](void *context) { (*(decltype(call) *)context)(); }, &call);
}

#define pel_launch_early pel_launch
static inline void pel_await_earlier_work() {}

#include "emulator/arithmetic.h"
#include "emulator/cooperation.h"

#endif
