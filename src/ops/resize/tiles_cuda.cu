/* Both passes in one kernel. A block makes a tile of COLUMNS windows by tile_rows rows: it
 * resamples each source row that the tile needs into a slot of shared memory, a column to a thread,
 * and then blends slots, four neighbouring values to a thread. */
#include "ops/resize/window.cuh"

enum { WARP = 32, COLUMNS = 4 * WARP, THREADS = 256, IN_FLIGHT = 4, MAX_ROWS = 64, MAX_TAPS = 8 };

/* More slots repeat fewer rows between tiles, but leave less room for blocks and for the cache. */
static constexpr __host__ __device__ int slots_for(int taps) {
    return taps < MAX_TAPS ? 24 : 32;
}

/* Slots' values are integers or floats, as bits. */
struct alignas(16) quad {
    uint32_t of[4];
};

template <int TAPS> struct row_plan {
    size_t source_offsets[slots_for(TAPS)];
    tap_weights<TAPS> weights[MAX_ROWS];
    int32_t first_slots[MAX_ROWS];
};

struct tile {
    int32_t column, columns; /* in windows */
    int32_t row, rows;
    int32_t slots;
};

static __host__ __device__ __forceinline__ int32_t windows_across(const pel_resize_job &job) {
    return job.x.length * (job.type == PEL_TYPE_U8 ? 1 : job.channels);
}

static __host__ __device__ __forceinline__ tiling tiling_of(const pel_resize_job &job) {
    return {PEL_CEIL_DIV((uint32_t)windows_across(job), COLUMNS),
            PEL_CEIL_DIV((uint32_t)job.y.length, (uint32_t)job.tile_rows)};
}

/* Asks for the tile's part of a source row at once, ahead of the loads. */
template <typename Window>
static __device__ __forceinline__ void prefetch_row(const pel_resize_job &job, const tile &tile,
                                                    size_t row_offset) {
#if __CUDA_ARCH__ >= 900
    const uint32_t windows_of_pixel = Window::VALUES == 1 ? job.channels : 1;
    const int32_t pixel_size = job.channels * sizeof(typename Window::value);
    const int32_t first = job.x_table[tile.column / windows_of_pixel].first;
    const int32_t end =
        job.x_table[(tile.column + tile.columns - 1) / windows_of_pixel].first + Window::TAPS;
    const uintptr_t row = (uintptr_t)job.source + row_offset;
    const uintptr_t from = (row + (size_t)first * pixel_size) & ~(uintptr_t)15;
    const size_t size = PEL_ROUND_UP(row + (size_t)end * pixel_size - from, 16);
    if (size <= COLUMNS * 32) /* beyond that the taps skip whole sectors */
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"((uint32_t)size));
#else
    (void)job, (void)tile, (void)row_offset;
#endif
}

/* Fills the plan, and gives the number of slots. Those beyond it repeat the last one's row. */
template <typename Window>
static __device__ __forceinline__ int32_t plan_rows(const pel_resize_job &job, const tile &tile,
                                                    row_plan<Window::TAPS> &plan) {
    constexpr int TAPS = Window::TAPS;
    const pel_span *spans = job.y_table + tile.row;
    const int32_t top = spans[0].first, thread = threadIdx.x;
    const int32_t slots =
        job.rows_apart ? tile.rows * TAPS : spans[tile.rows - 1].first - top + TAPS;
    if (thread < slots_for(TAPS)) {
        const uint32_t slot = min(thread, slots - 1);
        const int32_t row = job.rows_apart ? spans[slot / TAPS].first + slot % TAPS : top + slot;
        const size_t offset = min(max(row, 0), job.y.source - 1) * job.source_pitch;
        plan.source_offsets[thread] = offset;
        if (thread < slots)
            prefetch_row<Window>(job, tile, offset);
    }
    const int32_t row = THREADS - 1 - thread; /* other warps than the above */
    if (row < tile.rows) {
        plan.weights[row] = load_weights<TAPS>(job.y, job.y_table, tile.row + row);
        plan.first_slots[row] = job.rows_apart ? row * TAPS : spans[row].first - top;
    }
    return slots;
}

template <typename Window>
static __device__ __forceinline__ void fill_slots(const Window &window, const tile &tile,
                                                  const row_plan<Window::TAPS> &plan, quad *slots) {
    constexpr int VALUES = Window::VALUES, STEP = THREADS / COLUMNS;
    static_assert(slots_for(Window::TAPS) % (STEP * IN_FLIGHT) == 0, "whole rounds");
    uint32_t *column = (uint32_t *)slots + threadIdx.x % COLUMNS * VALUES;
#pragma unroll 1
    for (int32_t slot = threadIdx.x / COLUMNS; slot < tile.slots; slot += STEP * IN_FLIGHT) {
        typename Window::fetched rows[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            rows[i] = window.fetch(plan.source_offsets[slot + i * STEP]);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            uint32_t sums[VALUES];
            window.sum(rows[i], sums);
#pragma unroll
            for (int c = 0; c < VALUES; c++)
                column[(slot + i * STEP) * COLUMNS * VALUES + c] = sums[c];
        }
    }
}

template <int TAPS>
static __device__ __forceinline__ uint32_t sum_fixed(const quad *taps, int i,
                                                     const tap_weights<TAPS> &weights) {
    uint32_t sum = 0;
#pragma unroll
    for (int k = 0; k < TAPS; k++)
        sum += taps[k].of[i] * (uint32_t)weights.of[k].fixed;
    return sum;
}

template <typename Value, int TAPS>
static __device__ __forceinline__ float sum_float(const quad *taps, int i,
                                                  const tap_weights<TAPS> &weights) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
        const float value = __uint_as_float(taps[k].of[i]), weight = weights.of[k].real;
        if (sizeof(Value) == sizeof(float))
            sum = pel_add_tap(sum, value, weight);
        else /* finite, so the same */
            sum = k ? sum + value * weight : value * weight;
    }
    return sum;
}

/* Value `i` of the quad, as a byte. */
template <pel_blend BLEND, int TAPS>
static __device__ __forceinline__ uint32_t blend_byte(const quad *taps, int i,
                                                      const tap_weights<TAPS> &weights,
                                                      float gain) {
    if constexpr (BLEND == PEL_BLEND_LINEAR) {
        return pel_blend_linear(taps[0].of[i], taps[1].of[i], weights.of[0].fixed,
                                weights.of[1].fixed);
    } else if constexpr (BLEND == PEL_BLEND_CUBIC) {
        int32_t values[4];
        float real[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            values[k] = taps[k].of[i];
            real[k] = pel_cubic_weight(weights.of[k].fixed);
        }
        return pel_blend_cubic(values, real);
    } else if constexpr (BLEND == PEL_BLEND_FLOAT) {
        return pel_round_within(sum_float<uint8_t>(taps, i, weights), 0, 255);
    } else {
        const uint32_t sum = sum_fixed(taps, i, weights);
        return BLEND == PEL_BLEND_MEAN ? pel_blend_mean(sum, gain) : pel_blend_fixed(sum);
    }
}

template <pel_blend BLEND, int TAPS>
static __device__ __forceinline__ uint32_t blend_word(const quad *taps,
                                                      const tap_weights<TAPS> &weights,
                                                      float gain) {
    uint32_t bytes[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        bytes[i] = blend_byte<BLEND>(taps, i, weights, gain);
    return __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40),
                       0x5410);
}

/* A whole warp stores neighbouring words at any alignment. The row has `room` bytes from `to` on.
 */
static __device__ __forceinline__ void store_word(uint8_t *to, uint32_t word, int32_t room) {
    const uint32_t misalignment = (uintptr_t)to & 3, lane = threadIdx.x % WARP;
    bool bytewise = room < 4;
    if (misalignment) {
        const uint32_t before = __shfl_up_sync(PEL_FULL_WARP, word, 1);
        if (lane > 0 && room >= 4)
            *(uint32_t *)(to - misalignment) = __funnelshift_l(before, word, 8 * misalignment);
        bytewise = lane == 0 || lane == WARP - 1 || room < 8;
    } else if (!bytewise) {
        *(uint32_t *)to = word;
    }
    if (bytewise) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (i < room)
                to[i] = (uint8_t)(word >> 8 * i);
    }
}

template <typename Value, int TAPS>
static __device__ __forceinline__ void store_values(uint8_t *to, pel_type type, const quad *taps,
                                                    const tap_weights<TAPS> &weights,
                                                    int32_t room) {
    float sums[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] = sum_float<Value>(taps, i, weights);
    if (sizeof(Value) == sizeof(float) && room >= 4 && (uintptr_t)to % sizeof(float4) == 0) {
        *(float4 *)to = make_float4(sums[0], sums[1], sums[2], sums[3]);
        return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (i < room)
            pel_store_blended(to, i, sizeof(Value) == sizeof(float) ? PEL_TYPE_F32 : type, sums[i]);
}

template <typename Window>
static __device__ __forceinline__ void blend_slots(const pel_resize_job &job, const tile &tile,
                                                   const row_plan<Window::TAPS> &plan,
                                                   const quad *slots) {
    typedef typename Window::value value;
    constexpr int TAPS = Window::TAPS, VALUES = Window::VALUES;
    const int32_t lane = threadIdx.x % WARP, start = tile.column * VALUES + 4 * lane;
    const int32_t values = tile.columns * VALUES;
#pragma unroll 1
    for (int32_t row = threadIdx.x / WARP; row < tile.rows; row += THREADS / WARP) {
        const tap_weights<TAPS> weights = plan.weights[row];
        const quad *first = slots + plan.first_slots[row] * (WARP * VALUES) + lane;
        uint8_t *to =
            job.destination + (tile.row + row) * job.destination_pitch + start * sizeof(value);
#pragma unroll
        for (int part = 0; part < VALUES; part++) {
            const int32_t skipped = part * COLUMNS, room = values - skipped - 4 * lane;
            if (skipped >= values)
                break;
            quad taps[TAPS];
#pragma unroll
            for (int k = 0; k < TAPS; k++)
                taps[k] = first[(k * VALUES + part) * WARP];
            if constexpr (sizeof(value) > 1) {
                store_values<value>(to, job.type, taps, weights, room);
            } else {
                uint32_t word = blend_word<Window::BLEND>(taps, weights, job.gain);
                const int32_t in_float = job.float_values - start - skipped;
                if (Window::BLEND == PEL_BLEND_CUBIC && in_float < 4) {
                    const uint32_t kept = (1u << 8 * max(in_float, 0)) - 1;
                    word = (word & kept) | (blend_word<PEL_BLEND_FIXED>(taps, weights, 0) & ~kept);
                }
                store_word(to + skipped, word, room);
            }
        }
    }
}

template <typename Window>
static __global__ void __launch_bounds__(THREADS)
    resize_tiles(pel_resize_job lone, const pel_resize_job *jobs) {
    __shared__ row_plan<Window::TAPS> plan;
    quad *slots = (quad *)pel_shared_memory();
    const pel_resize_job job = job_of_block(lone, jobs);
    const tiling tiles = tiling_of(job);
    for (uint32_t index = blockIdx.x; index < tiles.across * tiles.down; index += gridDim.x) {
        if (index != blockIdx.x)
            __syncthreads();
        tile tile;
        tile.column = index % tiles.across * COLUMNS;
        tile.columns = min(windows_across(job) - tile.column, COLUMNS);
        tile.row = index / tiles.across * job.tile_rows;
        tile.rows = min(job.y.length - tile.row, job.tile_rows);
        const int32_t column = threadIdx.x % COLUMNS;
        const Window window(job, tile.column + min(column, tile.columns - 1));
        tile.slots = plan_rows<Window>(job, tile, plan);
        __syncthreads();
        if (column < tile.columns)
            fill_slots(window, tile, plan, slots);
        __syncthreads();
        blend_slots<Window>(job, tile, plan, slots);
    }
}

typedef void (*tile_kernel)(pel_resize_job, const pel_resize_job *);

template <pel_blend BLEND, int TAPS> static tile_kernel byte_kernel(int32_t channels) {
    if (channels == 1)
        return resize_tiles<byte_window<BLEND, 1, TAPS>>;
    if (channels == 3)
        return resize_tiles<byte_window<BLEND, 3, TAPS>>;
    return channels == 4 ? resize_tiles<byte_window<BLEND, 4, TAPS>> : NULL;
}

template <typename Value> static tile_kernel value_kernel(int32_t taps) {
    return taps == 2   ? resize_tiles<value_window<Value, 2>>
           : taps == 4 ? resize_tiles<value_window<Value, 4>>
                       : resize_tiles<value_window<Value, 8>>;
}

/* The kernel with exactly this many taps, if there is one. */
static tile_kernel kernel_of(const pel_resize_job &job, int32_t taps) {
    if (job.type != PEL_TYPE_U8)
        return job.type == PEL_TYPE_F32   ? value_kernel<float>(taps)
               : job.type == PEL_TYPE_U16 ? value_kernel<uint16_t>(taps)
                                          : value_kernel<int16_t>(taps);
#define OFFER(BLEND, TAPS)                                                                         \
    if (job.blend == (BLEND) && taps == (TAPS))                                                    \
    return byte_kernel<BLEND, TAPS>(job.channels)
    OFFER(PEL_BLEND_LINEAR, 2);
    OFFER(PEL_BLEND_CUBIC, 4);
    OFFER(PEL_BLEND_FIXED, 2);
    OFFER(PEL_BLEND_FIXED, 8);
    OFFER(PEL_BLEND_MEAN, 4);
    OFFER(PEL_BLEND_PILLOW, 4);
    OFFER(PEL_BLEND_PILLOW, 8);
    OFFER(PEL_BLEND_FLOAT, 4);
    OFFER(PEL_BLEND_FLOAT, 8);
#undef OFFER
    return NULL;
}

static void plan_tile_rows(pel_resize_job *job) {
    const int32_t taps = job->y.taps, slots = slots_for(taps), warps = THREADS / WARP;
    /* How far a row's first tap can stray from its place, by rounding to float above all. */
    const double straying = 0.01 + job->y.source * 0x1p-22;
    const double sharing = (slots - taps - straying) / job->y.scale + 1;
    job->rows_apart = sharing < slots / taps + 1;
    job->tile_rows = job->rows_apart ? slots / taps : (int32_t)fmin(sharing, MAX_ROWS);
    if (job->tile_rows > 2 * warps)
        job->tile_rows -= job->tile_rows % warps;
}

void pel_resize_plan_tiles(pel_resize_job *job) {
    if (job->blend == PEL_BLEND_NONE || job->vertical_first || job->premultiplies ||
        job->cut_blocks)
        return;
    for (int32_t taps = 2; taps <= PEL_MIN((int32_t)MAX_TAPS, job->x.source); taps *= 2) {
        if (taps >= job->x.taps && taps >= job->y.taps && kernel_of(*job, taps)) {
            job->x.taps = job->y.taps = taps;
            plan_tile_rows(job);
            return;
        }
    }
}

pel_status pel_resize_launch_tiles(const pel_queue *queue, pel_resize_group group) {
    const pel_resize_job &job = *group.jobs;
    const size_t slot_size =
        sizeof(uint32_t) * COLUMNS * (job.type == PEL_TYPE_U8 ? job.channels : 1);
    return pel_launch(queue, kernel_of(job, job.x.taps), grid_of(group, tiling_of), dim3(THREADS),
                      slots_for(job.x.taps) * slot_size, job, group.on_device);
}
