/* The kernels that take any job: one pass at a time, nearest, and a batch's tables. */
#include "ops/resize/group.cuh"

/* A thread makes RUN values that share their weights: in as many rows when it resamples across,
 * and a warp's width apart when it resamples down. */
enum { WARPS = 8, RUN = 4, NEAREST_RUN = 8, TABLE_THREADS = 128 };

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
            sums[i] += (uint32_t)pel_premultiply(*value, to_alpha ? value[to_alpha] : 255) *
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
        const uint32_t alpha_lane = threadIdx.x | (job.channels - 1);
        const int32_t alpha = __shfl_sync(PEL_FULL_WARP, value, alpha_lane);
        value = threadIdx.x == alpha_lane ? value : pel_unpremultiply(value, alpha);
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

template <typename Value, typename Sum>
static __global__ void __launch_bounds__(WARP *WARPS)
    resize_pass(pel_resize_job lone, const pel_resize_job *jobs, bool second) {
    const pel_resize_job job = job_of_block(lone, jobs);
    const pass pass = pass_of(job, second);
    const tiling tiles = pass_tiling(pass);
    for (uint32_t tile = blockIdx.x; tile < tiles.across * tiles.down; tile += gridDim.x) {
        const int32_t x = tile % tiles.across * (pass.down ? WARP * RUN : WARP) + threadIdx.x;
        const int32_t y = (tile / tiles.across * WARPS + threadIdx.y) * (pass.down ? 1 : RUN);
        const taps<Value> taps = taps_of<Value>(job, pass, x, y);
        Sum sums[RUN] = {};
        sum_pass(job, pass, second, taps, x, sums);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            finish(job, pass, second, taps, i, sums[i], pass.down ? x + i * WARP : x,
                   pass.down ? y : y + i);
    }
}

typedef void (*pass_kernel)(pel_resize_job, const pel_resize_job *, bool);

static pass_kernel pass_kernel_of(const pel_resize_job &job, bool second) {
    if (job.blend != PEL_BLEND_FLOAT)
        return job.blend != PEL_BLEND_PILLOW ? resize_pass<int32_t, uint32_t>
                                             : resize_pass<uint8_t, uint32_t>;
    if (second || job.type == PEL_TYPE_F32)
        return resize_pass<float, float>;
    return job.type == PEL_TYPE_U16 ? resize_pass<uint16_t, float> : resize_pass<int16_t, float>;
}

size_t pel_resize_between_size(const pel_resize_job *job) {
    const pass first = pass_of(*job, false);
    return first.destination_pitch * (size_t)first.rows;
}

pel_status pel_resize_launch_pass(const pel_queue *queue, pel_resize_group group, bool second) {
    const dim3 grid = grid_of(
        group, [=](const pel_resize_job &job) { return pass_tiling(pass_of(job, second)); });
    return pel_launch(queue, pass_kernel_of(*group.jobs, second), grid, dim3(WARP, WARPS), 0,
                      *group.jobs, group.on_device, second);
}

static __host__ __device__ __forceinline__ tiling nearest_tiling(const pel_resize_job &job) {
    return {(uint32_t)PEL_CEIL_DIV(job.x.length * job.channels, WARP * WARPS),
            (uint32_t)PEL_CEIL_DIV(job.y.length, NEAREST_RUN)};
}

template <typename Value>
static __global__ void __launch_bounds__(WARP *WARPS)
    resize_nearest(pel_resize_job lone, const pel_resize_job *jobs) {
    const pel_resize_job job = job_of_block(lone, jobs);
    const tiling tiles = nearest_tiling(job);
    for (uint32_t tile = blockIdx.x; tile < tiles.across * tiles.down; tile += gridDim.x) {
        const int32_t x = tile % tiles.across * (WARP * WARPS) + threadIdx.x;
        const int32_t y = tile / tiles.across * NEAREST_RUN, pixel = x / job.channels;
        if (pixel >= job.x.length)
            continue;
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
}

pel_status pel_resize_launch_nearest(const pel_queue *queue, pel_resize_group group) {
    const size_t size = pel_type_size(group.jobs->type);
    const auto kernel = size == 1   ? resize_nearest<uint8_t>
                        : size == 2 ? resize_nearest<uint16_t>
                                    : resize_nearest<uint32_t>;
    return pel_launch(queue, kernel, grid_of(group, nearest_tiling), dim3(WARP * WARPS), 0,
                      *group.jobs, group.on_device);
}

static __global__ void __launch_bounds__(TABLE_THREADS) resize_tables(const pel_resize_job *jobs) {
    const pel_resize_job *job = &jobs[blockIdx.y];
    const pel_axis axis = blockIdx.z ? job->y : job->x;
    pel_span *table = (pel_span *)(blockIdx.z ? job->y_table : job->x_table);
    if (pel_axis_needs_host(&axis))
        return;
    for (int32_t i = blockIdx.x * TABLE_THREADS + threadIdx.x; i < axis.length;
         i += gridDim.x * TABLE_THREADS)
        pel_axis_write_entry(&axis, table, i, 0);
}

pel_status pel_resize_launch_tables(const pel_queue *queue, pel_resize_group group) {
    dim3 grid = grid_of(group, [](const pel_resize_job &job) {
        return tiling{(uint32_t)PEL_CEIL_DIV(PEL_MAX(job.x.length, job.y.length), TABLE_THREADS),
                      1};
    });
    grid.z = 2;
    return pel_launch(queue, resize_tables, grid, dim3(TABLE_THREADS), 0, group.on_device);
}
