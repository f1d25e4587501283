/* All kernels are built for the same architectures, so this one speaks for them. */
#include "core/gpu_probe.h"

#include <cuda_runtime.h>

const char pel_gpu_architectures[] = PEL_ARCHITECTURES;

static __global__ void probe() {}

int pel_gpu_probe(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, probe);
}
