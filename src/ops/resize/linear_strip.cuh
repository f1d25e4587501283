/* Strips of OpenCV's linear resize that need no tables from the host. Each warp builds the few
 * entries that its own strip needs. */
#ifndef PEL_OPS_RESIZE_LINEAR_STRIP_CUH
#define PEL_OPS_RESIZE_LINEAR_STRIP_CUH

#include "ops/resize/strip.cuh"

struct linear_sizes {
    uint16_t source_width, source_height, width, height;
};

static inline linear_sizes sizes_of(const pel_resize_job &job) {
    return {(uint16_t)job.x.source, (uint16_t)job.y.source, (uint16_t)job.x.length,
            (uint16_t)job.y.length};
}

static inline uint32_t blocks_of_strips(linear_sizes sizes) {
    return PEL_CEIL_DIV(PEL_CEIL_DIV(sizes.width, WARP) * PEL_CEIL_DIV(sizes.height, MAX_ROWS),
                        WARPS);
}

template <int LENGTH> struct alignas(16) linear_table {
    pel_span spans[LENGTH];
    tap_weights<2> weights[LENGTH];
};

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

/* Makes the warp's strip a job of its own, but for the destination, and returns where it starts in
 * the result. For a warp that is left over that is below the result. */
PEL_DEVICE int2 open_linear_strip(const uint8_t *source, uint32_t pitch, linear_sizes sizes,
                                  uint32_t block, pel_resize_job &job) {
    __shared__ linear_table<WARP> x_tables[WARPS];
    __shared__ linear_table<MAX_ROWS> y_tables[WARPS];
    pel_span *x_table = x_tables[threadIdx.x / WARP].spans,
             *y_table = y_tables[threadIdx.x / WARP].spans;
    const uint32_t strip = pel_warp_of_job<WARPS>(block);
    const uint32_t across = PEL_CEIL_DIV((uint32_t)sizes.width, WARP);
    const int32_t left = strip % across * WARP, top = strip / across * MAX_ROWS;
    job = {};
    job.source = source;
    job.source_pitch = pitch;
    job.x = part_of_axis(sizes.source_width, sizes.width, left, WARP, true);
    job.y = part_of_axis(sizes.source_height, sizes.height, top, MAX_ROWS, false);
    job.x_table = x_table;
    job.y_table = y_table;
    job.type = PEL_TYPE_U8;
    job.piece_rows = MAX_ROWS;
    if (pel_lane() < job.x.length)
        pel_axis_write_entry(&job.x, x_table, pel_lane(), 0);
    if (pel_lane() < job.y.length)
        pel_axis_write_entry(&job.y, y_table, pel_lane(), 0);
    __syncwarp();
    return make_int2(left, top);
}

#endif
