#include "kernels.h"

static __device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __global__ void delay(uint64_t duration) {
    for (const uint64_t start = nanoseconds(); nanoseconds() - start < duration;)
        __nanosleep(1000);
}

static __global__ void copy(const uint8_t *source, uint8_t *destination, size_t size) {
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size)
        destination[i] = source[i];
}

void launch_delay(void *stream, int milliseconds) {
    delay<<<1, 1, 0, (cudaStream_t)stream>>>((uint64_t)milliseconds * 1000000);
}

void launch_copy(void *stream, const void *source, void *destination, size_t size) {
    copy<<<(size + 255) / 256, 256, 0, (cudaStream_t)stream>>>((const uint8_t *)source,
                                                               (uint8_t *)destination, size);
}
