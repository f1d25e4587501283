/* Both passes through shared memory, where output rows share their source rows. A block makes a
 * tile of COLUMNS windows by piece_rows rows: it resamples each source row once, into a slot, a
 * column to a thread, and then blends slots, four neighbouring values to a thread. */
#include "ops/resize/fused.cuh"

enum { COLUMNS = 4 * WARP, THREADS = 256, IN_FLIGHT = 4, SLOTS = 24, MAX_ROWS = 64 };

/* From this many uses of each source row on, tiles are quicker than strips. */
#define LEAST_SHARING 2.0

/* More slots repeat fewer rows between tiles, but leave less room for blocks and for the cache. */
static constexpr __host__ __device__ int slots_for(int taps) {
    return taps < 8 ? SLOTS : 32;
}

template <int TAPS> struct row_plan {
    tap_weights<TAPS> weights[MAX_ROWS];
    int32_t first_slots[MAX_ROWS];
};

struct tile {
    int32_t column, columns; /* in windows */
    int32_t row, rows;
    int32_t source_row, slots;
};

template <int TAPS>
PEL_DEVICE void plan_rows(const pel_resize_job &job, const tile &tile, row_plan<TAPS> &plan) {
    const int32_t row = threadIdx.x;
    if (row < tile.rows) {
        plan.weights[row] = load_weights<TAPS>(job.y, job.y_table, tile.row + row);
        plan.first_slots[row] = __ldg(&job.y_table[tile.row + row].first) - tile.source_row;
    }
}

/* The last round repeats the last row into spare slots. */
template <typename Window>
PEL_DEVICE void fill_slots(const pel_resize_job &job, const Window &window, const tile &tile,
                           uint4 *slots) {
    constexpr int VALUES = Window::VALUES, STEP = THREADS / COLUMNS;
    static_assert(slots_for(Window::TAPS) % (STEP * IN_FLIGHT) == 0, "whole rounds");
    const int32_t last_row = min(tile.source_row + tile.slots, job.y.source) - 1;
    uint32_t *column = (uint32_t *)slots + threadIdx.x % COLUMNS * VALUES;
#pragma unroll 1
    for (int32_t slot = threadIdx.x / COLUMNS; slot < tile.slots; slot += STEP * IN_FLIGHT) {
        typename Window::fetched rows[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            rows[i] = window.fetch(max(min(tile.source_row + slot + i * STEP, last_row), 0));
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

/* Four values from `index` on. With WHOLE, all are in the row and aligned for one store. */
template <typename Window, bool WHOLE>
PEL_DEVICE void blend_quad(const pel_resize_job &job, const uint4 *first,
                           const tap_weights<Window::TAPS> &weights, typename Window::value *to,
                           int32_t index, int32_t room) {
    typedef typename Window::value value;
    uint32_t taps[4][Window::TAPS];
#pragma unroll
    for (int k = 0; k < Window::TAPS; k++) {
        const uint4 quad = first[k * Window::VALUES * WARP];
        taps[0][k] = quad.x, taps[1][k] = quad.y, taps[2][k] = quad.z, taps[3][k] = quad.w;
    }
    if constexpr (sizeof(value) == 1) {
        const uint32_t word = blend_word<Window::BLEND>(job, taps, weights, index);
        if (WHOLE)
            *(uint32_t *)to = word;
        else
            store_bytes<4>(to, word, room);
    } else {
        struct alignas(4 * sizeof(value)) values {
            value of[4];
        } quad;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            store_value(&quad.of[i], blend_floats<value>(taps[i], weights));
            if (!WHOLE && i < room)
                to[i] = quad.of[i];
        }
        if (WHOLE)
            *(values *)to = quad;
    }
}

template <typename Window>
PEL_DEVICE void blend_slots(const pel_resize_job &job, const tile &tile,
                            const row_plan<Window::TAPS> &plan, const uint4 *slots) {
    typedef typename Window::value value;
    constexpr int VALUES = Window::VALUES;
    const int32_t index = tile.column * VALUES + 4 * pel_lane(), values = tile.columns * VALUES;
    uint8_t *origin = job.destination + index * sizeof(value);
#pragma unroll 1
    for (uint32_t row = threadIdx.x / WARP; row < (uint32_t)tile.rows; row += THREADS / WARP) {
        const tap_weights<Window::TAPS> weights = plan.weights[row];
        const uint4 *first = slots + plan.first_slots[row] * (WARP * VALUES) + pel_lane();
        value *to = (value *)(origin + (size_t)(tile.row + row) * (uint32_t)job.destination_pitch);
        if (tile.columns == COLUMNS && (uintptr_t)to % (4 * sizeof(value)) == 0) {
#pragma unroll
            for (int skip = 0; skip < COLUMNS * VALUES; skip += COLUMNS)
                blend_quad<Window, true>(job, first + skip / 4, weights, to + skip, index + skip,
                                         0);
        } else {
#pragma unroll
            for (int skip = 0; skip < COLUMNS * VALUES; skip += COLUMNS)
                if (skip < values)
                    blend_quad<Window, false>(job, first + skip / 4, weights, to + skip,
                                              index + skip, values - skip - 4 * pel_lane());
        }
    }
}

template <typename Window>
static __global__ void __launch_bounds__(THREADS)
    resize_tiles(pel_resize_job lone, const pel_resize_job *jobs) {
    __shared__ row_plan<Window::TAPS> plan;
    uint4 *slots = (uint4 *)pel_shared_memory();
    const pel_resize_job job = job_of_block(lone, jobs);
    const uint32_t tiles = job.pieces_across * job.pieces_down;
    for (uint32_t index = blockIdx.x; index < tiles; index += gridDim.x) {
        if (index != blockIdx.x)
            __syncthreads();
        tile tile;
        tile.column = index % job.pieces_across * COLUMNS;
        tile.columns = min(windows_across(job) - tile.column, COLUMNS);
        tile.row = index / job.pieces_across * job.piece_rows;
        tile.rows = min(job.y.length - tile.row, job.piece_rows);
        tile.source_row = __ldg(&job.y_table[tile.row].first);
        tile.slots =
            __ldg(&job.y_table[tile.row + tile.rows - 1].first) + Window::TAPS - tile.source_row;
        const int32_t column = threadIdx.x % COLUMNS;
        const Window window(job, tile.column + min(column, tile.columns - 1));
        plan_rows(job, tile, plan);
        if (column < tile.columns)
            fill_slots(job, window, tile, slots);
        __syncthreads();
        blend_slots<Window>(job, tile, plan, slots);
    }
}

template <typename Window> struct tile_family {
    static constexpr fused_kernel kernel = resize_tiles<Window>;
};

bool pel_resize_plan_tiles(pel_resize_job *job) {
    const int32_t taps = job->y.taps, warps = THREADS / WARP;
    /* How far a row's first tap can stray from its place, by rounding to float above all. */
    const double straying = 0.01 + job->y.source * 0x1p-22;
    if (taps <= LEAST_SHARING * job->y.scale || straying > taps)
        return false;
    const double rows = (slots_for(taps) - taps - straying) / job->y.scale + 1;
    job->piece_rows = (int32_t)fmin(rows, (double)MAX_ROWS);
    if (job->piece_rows > 2 * warps)
        job->piece_rows -= job->piece_rows % warps;
    job->pieces_across = PEL_CEIL_DIV(windows_across(*job), COLUMNS);
    job->pieces_down = PEL_CEIL_DIV(job->y.length, job->piece_rows);
    return true;
}

pel_status pel_resize_launch_tiles(const pel_queue *queue, pel_resize_group group) {
    const pel_resize_job &first = *group.jobs;
    const size_t slot_size =
        sizeof(uint32_t) * COLUMNS * (first.type == PEL_TYPE_U8 ? first.channels : 1);
    const dim3 grid = grid_of(group, [](const pel_resize_job &job) {
        return tiling{job.pieces_across, job.pieces_down};
    });
    return pel_launch(queue, kernel_of<tile_family>(first, first.x.taps), grid, dim3(THREADS),
                      slots_for(first.x.taps) * slot_size, first, group.on_device);
}
