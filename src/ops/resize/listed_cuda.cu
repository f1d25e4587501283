/* Linear strips for a short batch, in a single launch with no upload: the jobs travel as kernel
 * arguments, and each warp builds the few table entries that its strip needs. */
#include "ops/resize/strip.cuh"

struct listed_job {
    const uint8_t *source;
    uint8_t *destination;
    uint32_t source_pitch, destination_pitch;
    uint16_t source_width, source_height, width, height;
};

/* A larger result repays tables of its own. */
enum { LONGEST_SIDE = 1024 };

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

template <int CHANNELS> PEL_DEVICE void resize_listed(const listed_job &listed, uint32_t block) {
    __shared__ linear_table<WARP> x_tables[WARPS];
    __shared__ linear_table<MAX_ROWS> y_tables[WARPS];
    pel_span *x_table = x_tables[threadIdx.x / WARP].spans,
             *y_table = y_tables[threadIdx.x / WARP].spans;
    const tiling strips = strips_of(listed.width, listed.height);
    const uint32_t strip = pel_warp_of_job<WARPS>(block);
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

bool pel_resize_can_list(const pel_resize_job &job) {
    return job.blend == PEL_BLEND_LINEAR && job.x.sampling == PEL_SAMPLING_LINEAR &&
           job.from_sizes && job.channels != 2 &&
           PEL_MAX(job.x.source, job.y.source) <= UINT16_MAX &&
           PEL_MAX(job.x.length, job.y.length) <= LONGEST_SIDE && pel_resize_fits_windows(job, 2);
}

template <int CHANNELS> static pel_status add(pel_jobs *jobs, const listed_job &job) {
    const tiling strips = strips_of(job.width, job.height);
    return pel_jobs_add<resize_listed<CHANNELS>, WARP * WARPS, 0,
                        PEL_STARTS_EARLY | PEL_JOBS_LISTED>(
        jobs, job, PEL_CEIL_DIV(strips.across * strips.down, WARPS), 0, PEL_RESIZE_FIRST_PASS);
}

pel_status pel_resize_add_listed(pel_jobs *jobs, const pel_resize_job &job) {
    const listed_job listed = {job.source,
                               job.destination,
                               (uint32_t)job.source_pitch,
                               (uint32_t)job.destination_pitch,
                               (uint16_t)job.x.source,
                               (uint16_t)job.y.source,
                               (uint16_t)job.x.length,
                               (uint16_t)job.y.length};
    return (job.channels == 1 ? add<1> : job.channels == 3 ? add<3> : add<4>)(jobs, listed);
}
