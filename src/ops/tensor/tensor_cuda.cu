#include "core/launch.cuh"
#include "ops/tensor/tensor_math.h"

/* A thread writes RUN pixels of a column; a block first works out what each u8 value becomes. */
enum { WARP = 32, WARPS = 8, THREADS = WARP * WARPS, RUN = 4, COLUMNS = 256, ROWS = WARPS * RUN };
static_assert(THREADS == 256, "a thread for each value of a byte");

template <typename Element, bool FROM_BYTES>
static __global__ void __launch_bounds__(THREADS) write_tensor(pel_tensor_job job) {
    __shared__ uint32_t of_byte[4][256];
    const auto normalized = [&](int c, float value) {
        const pel_type type = sizeof(Element) == 4   ? PEL_TYPE_F32
                              : sizeof(Element) == 2 ? PEL_TYPE_F16
                                                     : PEL_TYPE_U8;
        return pel_tensor_bits(value, job.full_scale, job.mean[c], job.std[c], type);
    };
    const pel_tensor_picture picture = job.pictures[blockIdx.y];
    if (FROM_BYTES) {
        const int value = threadIdx.y * WARP + threadIdx.x;
#pragma unroll
        for (int c = 0; c < 4; c++)
            if (c < job.channels)
                of_byte[c][value] = picture.pixels ? normalized(c, (float)value) : 0;
        __syncthreads();
    }
    const uint32_t across = PEL_CEIL_DIV(job.width, COLUMNS);
    const int32_t left = blockIdx.x % across * COLUMNS, right = min(left + COLUMNS, job.width);
    const int32_t top = blockIdx.x / across * ROWS + threadIdx.y * RUN;
    const size_t area = (size_t)job.width * job.height;
    const size_t channel_step = job.planar ? area : 1, pixel_step = job.planar ? 1 : job.channels;
    const size_t pitch = (size_t)picture.place.width * job.channels *
                         (FROM_BYTES                        ? 1
                          : job.source_type == PEL_TYPE_F32 ? 4
                                                            : 2);
    Element *sample = (Element *)job.data + blockIdx.y * area * job.channels;
    for (int32_t x = left + threadIdx.x; x < right; x += WARP) {
        const uint32_t column =
            pel_tensor_source_index(x, job.width, picture.flip_horizontal, picture.place.x);
        uint32_t values[RUN][4];
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const uint32_t row = pel_tensor_source_index(top + i, job.height, picture.flip_vertical,
                                                         picture.place.y);
            const bool inside =
                column < (uint32_t)picture.place.width && row < (uint32_t)picture.place.height;
            const uint8_t *source = (const uint8_t *)((uintptr_t)picture.pixels + row * pitch);
#pragma unroll
            for (int c = 0; c < 4; c++) {
                const bool reads = inside && c < job.channels;
                const uint32_t index = column * job.channels + c;
                if (FROM_BYTES)
                    values[i][c] = reads ? source[index] : (uint32_t)job.fill[c];
                else
                    values[i][c] = __float_as_uint(
                        reads ? pel_load_value(source, index, job.source_type) : job.fill[c]);
            }
        }
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            Element *to = sample + ((size_t)(top + i) * job.width + x) * pixel_step;
#pragma unroll
            for (int c = 0; c < 4; c++)
                if (top + i < job.height && c < job.channels)
                    to[c * channel_step] = FROM_BYTES ? of_byte[c][values[i][c]]
                                           : picture.pixels
                                               ? normalized(c, __uint_as_float(values[i][c]))
                                               : 0;
        }
    }
}

template <typename Element> static auto kernel_for(pel_type source_type) {
    return source_type == PEL_TYPE_U8 ? write_tensor<Element, true> : write_tensor<Element, false>;
}

pel_status pel_tensor_write_cuda(const pel_queue *queue, const pel_tensor_job *job) {
    const auto kernel = job->type == PEL_TYPE_F32   ? kernel_for<uint32_t>(job->source_type)
                        : job->type == PEL_TYPE_F16 ? kernel_for<uint16_t>(job->source_type)
                                                    : write_tensor<uint8_t, true>;
    const dim3 grid(PEL_CEIL_DIV(job->width, COLUMNS) * PEL_CEIL_DIV(job->height, ROWS),
                    job->count);
    return pel_launch(queue, kernel, grid, dim3(WARP, WARPS), 0, *job);
}
