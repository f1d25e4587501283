/* The usual sample in one pass: OpenCV's linear resize of RGB bytes, straight into float planes. */
#include "ops/resize/linear_strip.cuh"
#include "ops/tensor/tensor_math.h"

enum { CHANNELS = 3, THREADS = WARP * WARPS };

struct linear_sample {
    pel_sample_job write; /* whose pixels are those of the source */
    linear_sizes sizes;
};

template <pel_type TYPE, typename Element>
PEL_DEVICE void resize_into_planes(const linear_sample &given, uint32_t block) {
    __shared__ uint32_t of_byte[CHANNELS][256];
    const pel_sample_job &write = given.write;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
#pragma unroll
        for (int first = 0; first < 256; first += THREADS)
            of_byte[c][first + threadIdx.x] =
                pel_tensor_bits(&write, c, (float)(first + threadIdx.x), TYPE);
    pel_resize_job job;
    const int2 corner = open_linear_strip(write.pixels, write.pitch, given.sizes, block, job);
    __syncthreads();
    if (corner.y >= write.height)
        return;

    const int32_t x =
        pel_tensor_source_index(corner.x + pel_lane(), write.width, write.flip_horizontal, 0);
    const int32_t top = pel_tensor_source_index(corner.y, write.height, write.flip_vertical, 0);
    const int32_t row = write.sample.pitch / sizeof(Element), plane = row * write.height;
    const int32_t down = write.flip_vertical ? -row : row;
    Element *column = (Element *)in_device_memory(write.sample.data) + top * row + x;
    typedef byte_window<PEL_BLEND_LINEAR, CHANNELS, 2> window;
    const auto finish = [&](const window_taps<window> &taps, const tap_weights<2> &weights,
                            int32_t y) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            const Element element = of_byte[c][blend_byte<PEL_BLEND_LINEAR>(taps[c], weights, 0)];
            if (pel_lane() < job.x.length)
                column[c * plane + y * down] = element;
        }
    };
    if (job.y.length == MAX_ROWS)
        sweep_strip<window, true>(job, pel_lane(), 0, finish);
    else
        sweep_strip<window, false>(job, pel_lane(), 0, finish);
}

bool pel_sample_is_linear(const pel_sample_plan *plan) {
    const pel_sample_job &write = plan->write;
    return !write.pixels && write.planar && write.channels == CHANNELS &&
           write.place.width == write.width && write.place.height == write.height &&
           (write.sample.type == PEL_TYPE_F32 || write.sample.type == PEL_TYPE_F16) &&
           write.sample.pitch * write.sample.height <= INT32_MAX &&
           pel_resize_is_plain_linear(plan->resize);
}

pel_status pel_linear_sample_launch(pel_jobs *jobs, const pel_sample_plan *plan) {
    linear_sample job = {plan->write, sizes_of(plan->resize)};
    job.write.pixels = plan->resize.source;
    job.write.pitch = plan->resize.source_pitch;
    const auto add = job.write.sample.type == PEL_TYPE_F32
                         ? pel_jobs_add<resize_into_planes<PEL_TYPE_F32, uint32_t>, THREADS, 8,
                                        PEL_COMPILED_ONCE>
                         : pel_jobs_add<resize_into_planes<PEL_TYPE_F16, uint16_t>, THREADS, 8,
                                        PEL_COMPILED_ONCE>;
    return add(jobs, job, blocks_of_strips(job.sizes), 0, PEL_RESIZE_DONE);
}
