/* The first, horizontal pass of u8 with many taps. Neighbouring output pixels then read far apart,
 * so a block stages 32 rows in shared memory, a chunk of columns at a time, and a warp's threads
 * make one output pixel of a row each: they share its weights, and never a memory bank. */
#include "ops/resize/window.cuh"

enum { WARPS = 8, THREADS = WARP * WARPS, ROWS = WARP, RUN = 4, PIXELS = WARPS * RUN, GROUP = 4 };

/* A staged row starts at a 16-byte boundary of the source. Its last group of taps reads past it. */
enum { VECTORS = 64, CHUNK_BYTES = 16 * (VECTORS - 1), PITCH = 4 * VECTORS + GROUP + 1 };
static_assert(PITCH % 2 == 1, "rows in different banks");

struct chunk {
    int32_t top, start, end; /* the first row, and columns in pixels */
};

static __host__ __device__ __forceinline__ tiling wide_tiling(const pel_resize_job &job) {
    return {PEL_CEIL_DIV((uint32_t)job.x.length, PIXELS),
            PEL_CEIL_DIV((uint32_t)job.y.source, ROWS)};
}

/* Rows past the last one repeat it. */
PEL_DEVICE uintptr_t row_address(const pel_resize_job &job, const chunk &chunk, int32_t row) {
    return (uintptr_t)job.source + min(chunk.top + row, job.y.source - 1) * job.source_pitch +
           chunk.start * job.channels;
}

PEL_DEVICE void stage(const pel_resize_job &job, const chunk &chunk, uint32_t (*staged)[PITCH]) {
    constexpr int STEP = THREADS / VECTORS;
    const uint32_t vector = threadIdx.x % VECTORS, size = (chunk.end - chunk.start) * job.channels;
    uint4 loaded[ROWS / STEP] = {};
#pragma unroll
    for (int i = 0; i < ROWS / STEP; i++) {
        const uintptr_t address = row_address(job, chunk, threadIdx.x / VECTORS + i * STEP);
        if (16 * vector < (uint32_t)address % 16 + size)
            loaded[i] = __ldg((const uint4 *)(address & ~(uintptr_t)15) + vector);
    }
#pragma unroll
    for (int i = 0; i < ROWS / STEP; i++)
        pel_unpack_vector(&staged[threadIdx.x / VECTORS + i * STEP][4 * vector], loaded[i]);
}

/* Adds the taps of output pixel `x` that lie in the chunk. */
template <int CHANNELS, typename Sum>
PEL_DEVICE void add_chunk(const pel_resize_job &job, const chunk &chunk, const uint32_t *row,
                          int32_t x, Sum sums[CHANNELS]) {
    const pel_span span = job.x_table[x];
    const int32_t start = max(span.first, chunk.start),
                  end = min(span.first + span.count, chunk.end);
    if (start >= end)
        return;
    const uint32_t offset =
        (uint32_t)row_address(job, chunk, pel_lane()) % 16 + (start - chunk.start) * CHANNELS;
    const pel_weight *weights =
        in_device_memory(pel_axis_weights(&job.x, job.x_table, x)) + (start - span.first);
    const uint32_t *from = row + offset / 4;
    uint32_t next = *from;
#pragma unroll 2
    for (int32_t left = end - start; left > 0; left -= GROUP, weights += GROUP) {
        tap_weights<GROUP> group;
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            group.of[k].fixed = k < left ? weights[k].fixed : 0;
        uint32_t words[CHANNELS];
#pragma unroll
        for (int i = 0; i < CHANNELS; i++) {
            const uint32_t word = next;
            next = *++from;
            words[i] = __funnelshift_r(word, next, 8 * offset);
        }
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            sums[c] = add_taps<CHANNELS>(sums[c], words, c, group);
    }
}

PEL_DEVICE uint32_t between_bits(pel_blend, float sum) {
    return __float_as_uint(sum);
}

PEL_DEVICE uint32_t between_bits(pel_blend blend, uint32_t sum) {
    return pel_blend_between(blend, sum);
}

/* Stores the block's results, which lie in `staged` by row, a warp to a row. */
PEL_DEVICE void store_rows(const pel_resize_job &job, int32_t left, int32_t top,
                           const uint32_t (*staged)[PITCH]) {
    const int32_t values = min(job.x.length - left, PIXELS) * job.channels;
    for (int32_t row = threadIdx.x / WARP; row < min(job.y.source - top, ROWS); row += WARPS) {
        const size_t first = ((size_t)(top + row) * job.x.length + left) * job.channels;
        for (int32_t i = pel_lane(); i < values; i += WARP) {
            if (job.blend == PEL_BLEND_PILLOW)
                job.between[first + i] = (uint8_t)staged[row][i];
            else
                ((uint32_t *)job.between)[first + i] = staged[row][i];
        }
    }
}

template <int CHANNELS, typename Sum>
PEL_DEVICE void resample_block(const pel_resize_job &job, int32_t left, int32_t top,
                               uint32_t (*staged)[PITCH]) {
    const int32_t last = min(left + PIXELS, job.x.length) - 1, own = threadIdx.x / WARP;
    const int32_t end = min(job.x_table[last].first + job.x.taps, job.x.source);
    Sum sums[RUN][CHANNELS] = {};
    for (int32_t start = job.x_table[left].first; start < end; start += CHUNK_BYTES / CHANNELS) {
        const chunk chunk = {top, start, min(start + CHUNK_BYTES / CHANNELS, end)};
        stage(job, chunk, staged);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (left + own + i * WARPS <= last)
                add_chunk<CHANNELS>(job, chunk, staged[pel_lane()], left + own + i * WARPS,
                                    sums[i]);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < RUN * CHANNELS; i++)
        staged[pel_lane()][(own + i / CHANNELS * WARPS) * CHANNELS + i % CHANNELS] =
            between_bits(job.blend, sums[i / CHANNELS][i % CHANNELS]);
    __syncthreads();
    store_rows(job, left, top, staged);
}

template <int CHANNELS, typename Sum>
PEL_DEVICE void resize_wide(const pel_resize_job &given, uint32_t tile) {
    __shared__ uint32_t staged[ROWS][PITCH];
    pel_resize_job job = given;
    job.channels = CHANNELS;
    const tiling tiles = wide_tiling(job);
    resample_block<CHANNELS, Sum>(job, tile % tiles.across * PIXELS, tile / tiles.across * ROWS,
                                  staged);
}

template <int CHANNELS> static const pel_kernel *wide_kernel(pel_blend blend) {
    return blend == PEL_BLEND_FLOAT
               ? pel_kernel_of<resize_wide<CHANNELS, float>, THREADS, 4, PEL_COMPILED_ONCE>()
               : pel_kernel_of<resize_wide<CHANNELS, uint32_t>, THREADS, 4, PEL_COMPILED_ONCE>();
}

pel_status pel_resize_add_wide(pel_jobs *jobs, const pel_resize_job &job) {
    const tiling tiles = wide_tiling(job);
    return pel_jobs_add_blocks(jobs, PEL_FOR_CHANNELS(job.channels, wide_kernel, job.blend),
                               {tiles.across * tiles.down, 0, PEL_RESIZE_FIRST_PASS}, &job);
}
