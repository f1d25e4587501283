/* Linear strips for a short batch, in a single launch with no upload: the jobs travel as kernel
 * arguments, and each warp builds the few table entries that its strip needs. */
#include "ops/resize/strip.cuh"

struct listed_job {
    const uint8_t *source;
    uint8_t *destination;
    uint32_t source_pitch, destination_pitch;
    int32_t source_width, source_height, width, height;
};

struct job_list {
    listed_job of[PEL_MAX_LISTED_JOBS];
};
static_assert(sizeof(job_list) <= 4096, "the most that every CUDA version passes to a kernel");

template <int LENGTH> struct alignas(16) linear_table {
    pel_span spans[LENGTH];
    tap_weights<2> weights[LENGTH];
};

static __host__ __device__ __forceinline__ tiling strips_of(int32_t width, int32_t height) {
    return {PEL_CEIL_DIV((uint32_t)width, WARP), PEL_CEIL_DIV((uint32_t)height, MAX_ROWS)};
}

/* At most a warp's length of an axis, from `offset` on. */
PEL_DEVICE pel_axis part_of_axis(int32_t source, int32_t size, int32_t offset, int32_t most,
                                 bool horizontal) {
    const double zoom = (double)size / source;
    return {1 / zoom,
            zoom,
            source,
            offset,
            min(size - offset, most),
            2,
            PEL_UNIT_OPENCV,
            PEL_SAMPLING_LINEAR,
            0,
            false,
            horizontal};
}

template <int CHANNELS>
static __global__ void __launch_bounds__(WARP *WARPS)
    resize_listed(const __grid_constant__ job_list list) {
    __shared__ linear_table<WARP> x_tables[WARPS];
    __shared__ linear_table<MAX_ROWS> y_tables[WARPS];
    pel_span *x_table = x_tables[threadIdx.x / WARP].spans,
             *y_table = y_tables[threadIdx.x / WARP].spans;
    const listed_job &listed = list.of[blockIdx.y];
    const tiling strips = strips_of(listed.width, listed.height);
    const uint32_t strip = pel_warp_in_grid();
    if (strip >= strips.across * strips.down)
        return;
    const int32_t left = strip % strips.across * WARP, top = strip / strips.across * MAX_ROWS;
    pel_resize_job job = {};
    job.source = listed.source;
    job.destination = listed.destination + (size_t)top * listed.destination_pitch + left * CHANNELS;
    job.source_pitch = listed.source_pitch;
    job.destination_pitch = listed.destination_pitch;
    job.x = part_of_axis(listed.source_width, listed.width, left, WARP, true);
    job.y = part_of_axis(listed.source_height, listed.height, top, MAX_ROWS, false);
    job.x_table = x_table;
    job.y_table = y_table;
    job.type = PEL_TYPE_U8;
    job.piece_rows = MAX_ROWS;
    if (pel_lane() < job.x.length)
        pel_axis_write_entry(&job.x, x_table, pel_lane(), 0);
    if (pel_lane() < job.y.length)
        pel_axis_write_entry(&job.y, y_table, pel_lane(), 0);
    __syncwarp();
    typedef byte_window<PEL_BLEND_LINEAR, CHANNELS, 2> window;
    if (job.x.length == WARP && job.y.length == MAX_ROWS &&
        ((uintptr_t)job.destination | job.destination_pitch) % 4 == 0)
        resize_strip<window, true>(job, pel_lane(), 0);
    else
        resize_strip<window, false>(job, pel_lane(), 0);
}

bool pel_resize_can_list(const pel_resize_job *job) {
    return job->blend == PEL_BLEND_LINEAR && job->x.sampling == PEL_SAMPLING_LINEAR &&
           job->from_sizes && job->channels != 2 &&
           PEL_MAX(job->x.length, job->y.length) <= PEL_MAX_LISTED_SIDE &&
           pel_resize_fits_windows(job, 2);
}

pel_status pel_resize_launch_listed(const pel_queue *queue, pel_resize_group group) {
    job_list list = {};
    uint32_t most = 0;
    for (uint32_t i = 0; i < group.count; i++) {
        const pel_resize_job &job = group.jobs[i];
        list.of[i] = {job.source,
                      job.destination,
                      (uint32_t)job.source_pitch,
                      (uint32_t)job.destination_pitch,
                      job.x.source,
                      job.y.source,
                      job.x.length,
                      job.y.length};
        const tiling strips = strips_of(job.x.length, job.y.length);
        most = PEL_MAX(most, strips.across * strips.down);
    }
    const int32_t channels = group.jobs->channels;
    const auto kernel = channels == 1   ? resize_listed<1>
                        : channels == 3 ? resize_listed<3>
                                        : resize_listed<4>;
    return pel_launch_early(queue, kernel, dim3(PEL_CEIL_DIV(most, WARPS), group.count),
                            dim3(WARP * WARPS), 0, list);
}
