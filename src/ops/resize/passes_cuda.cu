/* The kernels that take any job: one pass at a time, and nearest. */
#include "ops/resize/launch.cuh"

/* A thread makes RUN values that share their weights: in as many rows when it resamples across,
 * and a warp's width apart when it resamples down. */
enum { WARPS = 8, RUN = 4, NEAREST_RUN = 8 };

struct pass {
    const uint8_t *source;
    uint8_t *destination;
    size_t source_pitch, destination_pitch;
    int32_t values, rows; /* of the result */
    bool down;
};

static __host__ __device__ __forceinline__ pass pass_of(const pel_resize_job &job, bool second) {
    const int32_t between_values =
        (job.vertical_first ? job.x.source : job.x.length) * job.channels;
    const size_t between_pitch = (size_t)between_values * (job.blend == PEL_BLEND_PILLOW ? 1 : 4);
    if (second)
        return {job.between,
                job.destination,
                between_pitch,
                job.destination_pitch,
                job.x.length * job.channels,
                job.y.length,
                !job.vertical_first};
    return {job.source,        job.between,    job.source_pitch,
            between_pitch,     between_values, job.vertical_first ? job.y.length : job.y.source,
            job.vertical_first};
}

static __host__ __device__ __forceinline__ tiling pass_tiling(const pass &pass) {
    return {(uint32_t)PEL_CEIL_DIV(pass.values, pass.down ? WARP * RUN : WARP),
            (uint32_t)PEL_CEIL_DIV(pass.rows, pass.down ? WARPS : WARPS * RUN)};
}

/* Where a thread's values lie, and their taps. Threads beyond the edge repeat the last value's
 * work, so that warps stay whole, and store nothing. */
template <typename Value> struct taps {
    const Value *origins[RUN]; /* of the row or column that each value draws on */
    size_t step;               /* bytes from one pixel of it to the next */
    int32_t last_pixel;
    pel_span span;
    const pel_weight *weights;

    __device__ __forceinline__ size_t offset(int32_t k) const {
        return (size_t)min(max(span.first + k, 0), last_pixel) * step;
    }

    __device__ __forceinline__ const Value *at(int run, size_t offset) const {
        return (const Value *)((const uint8_t *)origins[run] + offset);
    }
};

template <typename Value>
PEL_DEVICE taps<Value> taps_of(const pel_resize_job &job, const pass &pass, int32_t x, int32_t y) {
    const int32_t column = min(x, pass.values - 1), pixel = column / job.channels;
    const int32_t index = pass.down ? min(y, pass.rows - 1) : pixel;
    taps<Value> found;
    found.step = pass.down ? pass.source_pitch : job.channels * sizeof(Value);
    found.last_pixel = (pass.down ? job.y.source : job.x.source) - 1;
    found.span = (pass.down ? job.y_table : job.x_table)[index];
    found.weights = pass.down ? pel_axis_weights(&job.y, job.y_table, index)
                              : pel_axis_weights(&job.x, job.x_table, index);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const size_t row = pass.down ? 0 : min(y + i, pass.rows - 1);
        found.origins[i] =
            (const Value *)(pass.source + row * pass.source_pitch) +
            (pass.down ? min(x + i * WARP, pass.values - 1) : column - pixel * job.channels);
    }
    return found;
}

template <typename Value> PEL_DEVICE void sum_taps(const taps<Value> &taps, float sums[RUN]) {
    for (int32_t k = 0; k < taps.span.count; k++) {
        const size_t offset = taps.offset(k);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            sums[i] = pel_add_tap(sums[i], (float)*taps.at(i, offset), taps.weights[k].real);
    }
}

template <typename Value> PEL_DEVICE void sum_taps(const taps<Value> &taps, uint32_t sums[RUN]) {
    for (int32_t k = 0; k < taps.span.count; k++) {
        const size_t offset = taps.offset(k);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            sums[i] += (uint32_t)*taps.at(i, offset) * (uint32_t)taps.weights[k].fixed;
    }
}

PEL_DEVICE void sum_premultiplied(const taps<uint8_t> &taps, int to_alpha, uint32_t sums[RUN]) {
#pragma unroll 1
    for (int32_t k = 0; k < taps.span.count; k++) {
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const uint8_t *value = taps.at(i, taps.offset(k));
            sums[i] += (uint32_t)pel_premultiply_byte(*value, to_alpha ? value[to_alpha] : 255) *
                       (uint32_t)taps.weights[k].fixed;
        }
    }
}

/* The second pass of OpenCV's integer blends. */
PEL_DEVICE int32_t finish_opencv(const pel_resize_job &job, const taps<int32_t> &taps, int run,
                                 uint32_t sum, int32_t x, int32_t y) {
    if (job.blend == PEL_BLEND_LINEAR)
        return pel_blend_linear(*taps.at(run, taps.offset(0)), *taps.at(run, taps.offset(1)),
                                taps.weights[0].fixed, taps.weights[1].fixed);
    if (job.blend == PEL_BLEND_MEAN)
        return job.cut_blocks ? pel_blend_cut_mean(&job, sum, x / job.channels, y)
                              : pel_blend_mean(sum, job.gain);
    if (x >= job.float_values)
        return pel_blend_fixed(sum);
    int32_t values[4];
    float weights[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        values[k] = *taps.at(run, taps.offset(k));
        weights[k] = pel_cubic_weight(taps.weights[k].fixed);
    }
    return pel_blend_cubic(values, weights);
}

/* Stores value `x` of row `y`, if the result has it. */
template <typename Value>
PEL_DEVICE void finish(const pel_resize_job &job, const pass &pass, bool second,
                       const taps<Value> &, int, float sum, int32_t x, int32_t y) {
    if (x < pass.values && y < pass.rows)
        pel_store_blended(pass.destination + y * pass.destination_pitch, x,
                          second ? job.type : PEL_TYPE_F32, sum);
}

PEL_DEVICE void finish(const pel_resize_job &job, const pass &pass, bool, const taps<int32_t> &taps,
                       int run, uint32_t sum, int32_t x, int32_t y) {
    if (x < pass.values && y < pass.rows)
        pass.destination[y * pass.destination_pitch + x] =
            (uint8_t)finish_opencv(job, taps, run, sum, x, y);
}

PEL_DEVICE void finish(const pel_resize_job &job, const pass &pass, bool second,
                       const taps<uint8_t> &, int, uint32_t sum, int32_t x, int32_t y) {
    int32_t value = pel_blend_fixed(sum);
    if (second && job.premultiplies) {
        const int alpha_lane = pel_lane() | (job.channels - 1);
        const int32_t alpha = __shfl_sync(PEL_FULL_WARP, value, alpha_lane);
        value = pel_lane() == alpha_lane ? value : pel_unpremultiply_byte(value, alpha);
    }
    if (x < pass.values && y < pass.rows)
        pass.destination[y * pass.destination_pitch + x] = (uint8_t)value;
}

template <typename Value, typename Sum>
PEL_DEVICE void sum_pass(const pel_resize_job &, const pass &, bool, const taps<Value> &taps,
                         int32_t, Sum sums[RUN]) {
    sum_taps(taps, sums);
}

PEL_DEVICE void sum_pass(const pel_resize_job &job, const pass &pass, bool second,
                         const taps<uint8_t> &taps, int32_t x, uint32_t sums[RUN]) {
    if (second || !job.premultiplies) {
        sum_taps(taps, sums);
        return;
    }
    /* A run that crosses the edge repeats the last value, an alpha, which has nothing after it. */
    ::taps<uint8_t> aligned = taps;
    const int to_alpha = (job.channels - 1) & ~min(x, pass.values - 1);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (pass.down && x + i * WARP >= pass.values)
            aligned.origins[i] = taps.origins[0];
    sum_premultiplied(aligned, to_alpha, sums);
}

struct pass_job {
    pel_resize_job job;
    bool second;
};

template <typename Value, typename Sum>
PEL_DEVICE void resize_pass(const pass_job &given, uint32_t tile) {
    const auto &[job, second] = given;
    const pass pass = pass_of(job, second);
    const tiling tiles = pass_tiling(pass);
    const int32_t x = tile % tiles.across * (pass.down ? WARP * RUN : WARP) + pel_lane();
    const int32_t y = (tile / tiles.across * WARPS + threadIdx.x / WARP) * (pass.down ? 1 : RUN);
    const taps<Value> taps = taps_of<Value>(job, pass, x, y);
    Sum sums[RUN] = {};
    sum_pass(job, pass, second, taps, x, sums);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        finish(job, pass, second, taps, i, sums[i], pass.down ? x + i * WARP : x,
               pass.down ? y : y + i);
}

template <typename Value, typename Sum> static const pel_kernel *pass_kernel() {
    return pel_kernel_of<resize_pass<Value, Sum>, WARP * WARPS, 0, PEL_COMPILED_ONCE>();
}

static const pel_kernel *pass_kernel_of(const pel_resize_job &job, bool second) {
    if (job.blend != PEL_BLEND_FLOAT)
        return job.blend != PEL_BLEND_PILLOW ? pass_kernel<int32_t, uint32_t>()
                                             : pass_kernel<uint8_t, uint32_t>();
    if (second || job.type == PEL_TYPE_F32)
        return pass_kernel<float, float>();
    return job.type == PEL_TYPE_U16 ? pass_kernel<uint16_t, float>()
                                    : pass_kernel<int16_t, float>();
}

size_t pel_resize_between_size(const pel_resize_job &job) {
    const pass first = pass_of(job, false);
    return first.destination_pitch * (size_t)first.rows;
}

pel_status pel_resize_add_pass(pel_jobs *jobs, const pel_resize_job &job, bool second) {
    const tiling tiles = pass_tiling(pass_of(job, second));
    const pass_job added = {job, second};
    return pel_jobs_add_blocks(
        jobs, pass_kernel_of(job, second),
        {tiles.across * tiles.down, 0, second ? PEL_RESIZE_SECOND_PASS : PEL_RESIZE_FIRST_PASS},
        &added);
}

static __host__ __device__ __forceinline__ tiling nearest_tiling(const pel_resize_job &job) {
    return {(uint32_t)PEL_CEIL_DIV(job.x.length * job.channels, WARP * WARPS),
            (uint32_t)PEL_CEIL_DIV(job.y.length, NEAREST_RUN)};
}

template <typename Value> PEL_DEVICE void resize_nearest(const pel_resize_job &job, uint32_t tile) {
    const tiling tiles = nearest_tiling(job);
    const int32_t x = tile % tiles.across * (WARP * WARPS) + threadIdx.x;
    const int32_t y = tile / tiles.across * NEAREST_RUN, pixel = x / job.channels;
    if (pixel >= job.x.length)
        return;
    const int32_t from = x + (job.x_table[pixel].first - pixel) * job.channels;
    Value values[NEAREST_RUN];
#pragma unroll
    for (int i = 0; i < NEAREST_RUN; i++) {
        const int32_t row = job.y_table[min(y + i, job.y.length - 1)].first;
        values[i] = ((const Value *)(job.source + row * job.source_pitch))[from];
    }
#pragma unroll
    for (int i = 0; i < NEAREST_RUN; i++)
        if (y + i < job.y.length)
            ((Value *)(job.destination + (y + i) * job.destination_pitch))[x] = values[i];
}

template <typename Value> static pel_status add_nearest(pel_jobs *jobs, const pel_resize_job &job) {
    const tiling tiles = nearest_tiling(job);
    return pel_jobs_add<resize_nearest<Value>, WARP * WARPS, 0, PEL_COMPILED_ONCE>(
        jobs, job, tiles.across * tiles.down, 0, PEL_RESIZE_FIRST_PASS);
}

pel_status pel_resize_add_nearest(pel_jobs *jobs, const pel_resize_job &job) {
    const size_t size = pel_type_size(job.type);
    return (size == 1   ? add_nearest<uint8_t>
            : size == 2 ? add_nearest<uint16_t>
                        : add_nearest<uint32_t>)(jobs, job);
}
