/* What every .cu file includes. Kernels start through pel_launch() and name no CUDA header, so that
 * tests/emulator can run them on a machine without a GPU. */
#ifndef PEL_CORE_LAUNCH_CUH
#define PEL_CORE_LAUNCH_CUH

#include "core/queue.h"

#ifdef PEL_EMULATED_GPU
#include "emulator/device.h"
#else
#include <cuda_fp16.h>
#include <cuda_runtime.h>

/* The block's dynamic shared memory, aligned to 16 bytes. */
static __device__ __forceinline__ uint8_t *pel_shared_memory() {
    extern __shared__ __align__(16) uint8_t pel_dynamic_shared[];
    return pel_dynamic_shared;
}

/* For pel_launch_early(): returns once earlier work is done, and lets the next kernel get ready. */
static __device__ __forceinline__ void pel_await_earlier_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <bool EARLY = false, typename... Parameters, typename... Arguments>
static pel_status pel_launch(const pel_queue *queue, void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, size_t shared_size, Arguments... arguments) {
    /* Static shared memory counts against the 48 KiB that a block has without asking. */
    const size_t surely_granted = 16 << 10;
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {grid, block, shared_size, (cudaStream_t)queue->stream, &early, 0};
    pel_gpu_enter(&queue->gpu);
    cudaError_t error = cudaSuccess;
    if (EARLY || shared_size > surely_granted) {
        cudaFuncAttributes attributes;
        error = cudaFuncGetAttributes(&attributes, kernel);
        config.numAttrs = EARLY && error == cudaSuccess && attributes.ptxVersion >= 90;
        /* Always the most there is: the setting is shared with other threads' launches. */
        if (error == cudaSuccess && (size_t)attributes.maxDynamicSharedSizeBytes < shared_size)
            error = cudaFuncSetAttribute(
                kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                (int)(queue->gpu.max_shared_memory - attributes.sharedSizeBytes));
    }
    if (error == cudaSuccess)
        error = cudaLaunchKernelEx(&config, kernel, arguments...);
    const pel_status status = pel_gpu_status(error, "launch a kernel");
    pel_gpu_leave(&queue->gpu);
    return status;
}

/* From Hopper on, the kernel may start while the one before it ends, which hides its start-up. It
 * must call pel_await_earlier_work() before it touches memory that other kernels use, and must not
 * read such memory through __ldg() or __restrict__, which let loads move ahead of that call. */
template <typename... Arguments> static pel_status pel_launch_early(Arguments... arguments) {
    return pel_launch<true>(arguments...);
}
#endif

#define PEL_FULL_WARP 0xffffffffu

#endif
