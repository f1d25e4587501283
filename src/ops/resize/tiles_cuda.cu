/* Both passes through shared memory, where output rows share their source rows. A block makes a
 * tile of COLUMNS windows by piece_rows rows: it resamples each source row once, into a slot, a
 * column to a thread, and then blends slots, four neighbouring values to a thread. */
#include "ops/resize/fused.cuh"

enum { COLUMNS = 4 * WARP, THREADS = 256, LEAST_BLOCKS = 4, MAX_ROWS = 64 };

/* From this many uses of each source row on, tiles are quicker than strips. */
#define LEAST_SHARING 1.25

/* As many as fit 48 KiB, up to 32. `values` are a window's. */
static constexpr __host__ __device__ int slots_for(int values) {
    return values < 4 ? 32 : 24;
}

static int values_of_window(const pel_resize_job &job) {
    return job.type == PEL_TYPE_U8 ? job.channels : 1;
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
        plan.first_slots[row] = job.y_table[tile.row + row].first - tile.source_row;
    }
}

/* The last round repeats the last row into spare slots. */
template <typename Window>
PEL_DEVICE void fill_slots(const pel_resize_job &job, const Window &window, const tile &tile,
                           uint4 *slots) {
    constexpr int VALUES = Window::VALUES, STEP = THREADS / COLUMNS;
    constexpr int IN_FLIGHT = Window::TAPS <= 4 ? slots_for(VALUES) / 4 : 4;
    static_assert(slots_for(VALUES) % (STEP * IN_FLIGHT) == 0, "whole rounds");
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

/* A thread's four values in each part of the tile's row. A part is COLUMNS values. */
template <typename Window> struct quads {
    const uint4 *first;
    tap_weights<Window::TAPS> weights;
    typename Window::value *to;
    int32_t index;

    __device__ __forceinline__ void load(int part, uint32_t (&taps)[4][Window::TAPS]) const {
#pragma unroll
        for (int k = 0; k < Window::TAPS; k++) {
            const uint4 quad = first[(k * Window::VALUES + part) * WARP];
            taps[0][k] = quad.x, taps[1][k] = quad.y, taps[2][k] = quad.z, taps[3][k] = quad.w;
        }
    }
};

/* store_bytes() for a whole row of a tile, whose parts join up. */
template <int PARTS> PEL_DEVICE void store_shifted(uint8_t *to, const uint32_t (&words)[PARTS]) {
    const uint32_t lane = pel_lane(), to_word = -(uint32_t)(uintptr_t)to & 3;
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        const uint32_t offered = lane == 0 ? words[(part + 1) % PARTS] : words[part];
        const uint32_t next = __shfl_sync(PEL_FULL_WARP, offered, (lane + 1) % WARP);
        if (part + 1 < PARTS || lane < WARP - 1)
            *(uint32_t *)(to + to_word + part * COLUMNS) =
                __funnelshift_r(words[part], next, 8 * to_word);
    }
    if (lane == 0 || lane == WARP - 1) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            to[(lane ? (PARTS - 1) * COLUMNS : 0) + i] =
                (uint8_t)((lane ? words[PARTS - 1] : words[0]) >> 8 * i);
    }
}

template <typename Window>
PEL_DEVICE void blend_bytes(const pel_resize_job &job, const quads<Window> &quads,
                            int32_t columns) {
    constexpr int PARTS = Window::VALUES;
    uint32_t words[PARTS];
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        uint32_t taps[4][Window::TAPS];
        quads.load(part, taps);
        words[part] =
            blend_word<Window::BLEND>(job, taps, quads.weights, quads.index + part * COLUMNS);
    }
    if (columns < COLUMNS) {
#pragma unroll
        for (int part = 0; part < PARTS; part++)
            store_bytes<4>(quads.to + part * COLUMNS, words[part],
                           columns * PARTS - part * COLUMNS - 4 * pel_lane());
    } else if ((uintptr_t)quads.to % 4) {
        store_shifted(quads.to, words);
    } else {
#pragma unroll
        for (int part = 0; part < PARTS; part++)
            ((uint32_t *)quads.to)[part * WARP] = words[part];
    }
}

template <typename Window>
PEL_DEVICE void blend_values(const quads<Window> &quads, int32_t columns) {
    typedef typename Window::value value;
    struct alignas(4 * sizeof(value)) vector {
        value of[4];
    } quad;
    const int32_t room = columns - 4 * pel_lane();
    const bool whole = room >= 4 && (uintptr_t)quads.to % sizeof quad == 0;
    uint32_t taps[4][Window::TAPS];
    quads.load(0, taps);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        store_value(&quad.of[i], blend_floats<value>(taps[i], quads.weights));
        if (!whole && i < room)
            quads.to[i] = quad.of[i];
    }
    if (whole)
        *(vector *)quads.to = quad;
}

template <typename Window>
PEL_DEVICE void blend_slots(const pel_resize_job &job, const tile &tile,
                            const row_plan<Window::TAPS> &plan, const uint4 *slots) {
    typedef typename Window::value value;
    const int32_t index = tile.column * Window::VALUES + 4 * pel_lane();
    uint8_t *origin = in_device_memory(job.destination) + index * sizeof(value);
#pragma unroll 1
    for (uint32_t row = threadIdx.x / WARP; row < (uint32_t)tile.rows; row += THREADS / WARP) {
        const quads<Window> quads = {
            slots + plan.first_slots[row] * (WARP * Window::VALUES) + pel_lane(), plan.weights[row],
            (value *)(origin + (size_t)(tile.row + row) * (uint32_t)job.destination_pitch), index};
        if constexpr (sizeof(value) == 1)
            blend_bytes(job, quads, tile.columns);
        else
            blend_values(quads, tile.columns);
    }
}

template <typename Window> PEL_DEVICE void resize_tile(const pel_resize_job &job, uint32_t index) {
    __shared__ row_plan<Window::TAPS> plan;
    uint4 *slots = (uint4 *)pel_shared_memory();
    await_tables(job);
    tile tile;
    tile.column = index % job.pieces_across * COLUMNS;
    tile.columns = min(windows_across(job) - tile.column, COLUMNS);
    tile.row = index / job.pieces_across * job.piece_rows;
    tile.rows = min(job.y.length - tile.row, job.piece_rows);
    tile.source_row = job.y_table[tile.row].first;
    tile.slots = job.y_table[tile.row + tile.rows - 1].first + Window::TAPS - tile.source_row;
    const int32_t column = threadIdx.x % COLUMNS;
    const Window window(job, tile.column + min(column, tile.columns - 1));
    plan_rows(job, tile, plan);
    pel_await_earlier_work();
    if (column < tile.columns)
        fill_slots(job, window, tile, slots);
    __syncthreads();
    blend_slots<Window>(job, tile, plan, slots);
}

template <typename Window> struct tile_family {
    static fused_kernel kernel() {
        return pel_kernel_of<resize_tile<Window>, THREADS, LEAST_BLOCKS, FUSED_OPTIONS>();
    }
};

bool pel_resize_plan_tiles(pel_resize_job &job) {
    const int32_t taps = job.y.taps, warps = THREADS / WARP;
    /* How far a row's first tap can stray from its place, by rounding to float above all. */
    const double straying = 0.01 + job.y.source * 0x1p-22;
    if (taps <= LEAST_SHARING * job.y.scale || straying > taps)
        return false;
    const double rows = (slots_for(values_of_window(job)) - taps - straying) / job.y.scale + 1;
    job.piece_rows = (int32_t)fmin(rows, (double)MAX_ROWS);
    if (job.piece_rows > 2 * warps)
        job.piece_rows -= job.piece_rows % warps;
    job.pieces_across = PEL_CEIL_DIV(windows_across(job), COLUMNS);
    job.pieces_down = PEL_CEIL_DIV(job.y.length, job.piece_rows);
    return true;
}

pel_status pel_resize_add_tiles(pel_jobs *jobs, const pel_resize_job &job) {
    const int values = values_of_window(job);
    const pel_blocks_work work = {job.pieces_across * job.pieces_down,
                                  slots_for(values) * COLUMNS * values * sizeof(uint32_t),
                                  PEL_RESIZE_FIRST_PASS};
    return pel_jobs_add_blocks(jobs, kernel_of<tile_family>(job, job.x.taps), work, &job);
}
