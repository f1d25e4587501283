/* The fast kernels for u8 and small windows. A lane owns one 16-byte chunk of each result row and
 * walks down its warp's rows, computing on pairs of 16-bit values in each register. */
#ifndef PEL_OPS_FILTER_BYTE_TILE_CUH
#define PEL_OPS_FILTER_BYTE_TILE_CUH

#include "ops/filter/tile.cuh"

enum { BYTE_WARPS = 4, BYTE_THREADS = BYTE_WARPS * WARP, FEWEST_WARP_ROWS = 4 };

/* Rows for each warp. Low tiles keep more loads in flight; high ones repeat less arithmetic. */
enum warp_rows { BOUND_BY_MEMORY = 8, BOUND_BY_ARITHMETIC = 16 };

struct byte_grid {
    tile_grid tiles;
    /* Result rows are not aligned. Lanes then pass bytes to their neighbours and store aligned
     * chunks all the same, and tiles overlap by a lane to supply the first of them. */
    bool overlapped;
};

static inline bool rows_aligned(const pel_surface &image) {
    return !image.data || ((uintptr_t)image.data | image.pitch) % CHUNK == 0;
}

/* A chunk of neighbours lies on either side of a row's results, of which a lane has LANE. */
template <int LANE> constexpr int BYTE_STRIDE = 2 * CHUNK + (WARP * LANE);

template <int LANE>
static byte_grid byte_grid_over(const pel_window &window, int32_t rows, bool aligned) {
    const int32_t step = (aligned ? WARP : WARP - 1) * LANE;
    return {tile_grid_over(pel_window_columns(&window), window.view.height, step, rows), !aligned};
}

template <typename Plan> using byte_job = tiled_job<Plan, byte_grid>;

/* A few small images get lower tiles, so as to fill the GPU. */
template <auto BODY, int LANE, typename Plan>
static pel_status add_byte_tiles(pel_jobs *jobs, const Plan &plan, bool aligned, warp_rows rows) {
    const size_t enough = 4 * pel_jobs_queue(jobs)->gpu.multiprocessors;
    byte_grid grid = byte_grid_over<LANE>(plan.window, BYTE_WARPS * rows, aligned);
    while (grid.tiles.row_step > BYTE_WARPS * FEWEST_WARP_ROWS &&
           grid.tiles.count * pel_jobs_images(jobs) < enough)
        grid = byte_grid_over<LANE>(plan.window, grid.tiles.row_step / 2, aligned);
    const size_t shared_size = BYTE_STRIDE<LANE> * (grid.tiles.row_step + plan.window.height - 1);
    return pel_jobs_add<BODY, BYTE_THREADS>(jobs, {plan, grid}, grid.tiles.count, shared_size);
}

/* A lane's part of the tile. */
struct lane_strip {
    const uint8_t *bytes; /* in shared memory: its columns of the top row that it reads */
    int32_t x, y, rows;   /* of its results; warps below the image have no rows */
};

template <int LANE>
PEL_DEVICE lane_strip load_strip(pel_window window, byte_grid grid, uint32_t block,
                                 int32_t channels, int32_t radius) {
    /* What the kernel was compiled for becomes constant in the loader too. */
    window.type = PEL_TYPE_U8;
    window.element_size = 1;
    window.channels = channels;
    pel_window_make_square(&window, radius);
    constexpr int stride = BYTE_STRIDE<LANE>;
    const tile_place place =
        place_tile(window, grid.tiles, block, WARP * LANE, CHUNK, stride / CHUNK);
    load_tile(window, pel_shared_memory(), stride, place);

    const int32_t rows = grid.tiles.row_step / BYTE_WARPS;
    const int32_t x = threadIdx.x % WARP * LANE, y = threadIdx.x / WARP * rows;
    return {pel_shared_memory() + y * stride + CHUNK + x, place.x + x, place.y + y,
            min(rows, place.rows - y)};
}

/* A lane's bytes of one row, and as many again on either side. */
template <int LANE> struct lane_bytes { uint32_t words[3 * LANE / 4]; };

template <int LANE> PEL_DEVICE lane_bytes<LANE> read_lane(const uint8_t *at);

template <> __device__ __forceinline__ lane_bytes<16> read_lane<16>(const uint8_t *at) {
    const uint4 *chunks = (const uint4 *)at;
    const uint4 a = chunks[-1], b = chunks[0], c = chunks[1];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w}};
}

template <> __device__ __forceinline__ lane_bytes<8> read_lane<8>(const uint8_t *at) {
    const uint2 *halves = (const uint2 *)at;
    const uint2 a = halves[-1], b = halves[0], c = halves[1];
    return {{a.x, a.y, b.x, b.y, c.x, c.y}};
}

/* The bytes at `column` and the next, in the low and high halves. `column` is a constant. */
template <int LANE> PEL_DEVICE uint32_t pair_at(const lane_bytes<LANE> &bytes, int column) {
    const int word = (LANE + column) / 4, byte = (LANE + column) % 4;
    if (byte < 3)
        return __byte_perm(bytes.words[word], 0, 0x4140 + 0x101 * byte);
    return __byte_perm(bytes.words[word], bytes.words[word + 1], 0x0403) & 0x00ff00ff;
}

/* The low bytes of both halves of eight pairs. */
PEL_DEVICE uint4 pack_pairs(const uint32_t *pairs) {
    return make_uint4(
        __byte_perm(pairs[0], pairs[1], 0x6420), __byte_perm(pairs[2], pairs[3], 0x6420),
        __byte_perm(pairs[4], pairs[5], 0x6420), __byte_perm(pairs[6], pairs[7], 0x6420));
}

/* At the ends of rows only. */
static __device__ __attribute__((noinline)) void store_part(uint8_t *at, uint4 chunk, int32_t begin,
                                                            int32_t end) {
    const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
    for (int i = 0; i < CHUNK; i++)
        if (i >= begin && i < end)
            at[i] = (uint8_t)(words[i / 4] >> i % 4 * 8);
}

/* A lane's place in the rows of one destination. */
struct lane_writer {
    uint8_t *at;
    size_t pitch;
    int32_t before, after; /* the row's bytes on each side of `at`, up to two chunks' */
    bool overlapped, repeats;
};

PEL_DEVICE lane_writer open_writer(const pel_surface &image, byte_grid grid,
                                   const lane_strip &strip, int32_t columns, int32_t element_size) {
    return {pel_surface_row(&image, strip.y) + (int64_t)strip.x * element_size,
            image.pitch,
            min(strip.x, 2 * CHUNK) * element_size,
            min(columns - strip.x, 2 * CHUNK) * element_size,
            grid.overlapped,
            grid.overlapped && threadIdx.x % WARP == 0 && strip.x > 0};
}

/* Stores a row and moves to the next. The whole warp calls it. */
PEL_DEVICE void write_chunk(lane_writer &writer, uint4 chunk) {
    const int32_t shift = writer.overlapped ? (uintptr_t)writer.at % CHUNK : 0;
    if (shift) {
        const uint4 previous = make_uint4(
            __shfl_up_sync(PEL_FULL_WARP, chunk.x, 1), __shfl_up_sync(PEL_FULL_WARP, chunk.y, 1),
            __shfl_up_sync(PEL_FULL_WARP, chunk.z, 1), __shfl_up_sync(PEL_FULL_WARP, chunk.w, 1));
        chunk = shift_chunks(previous, chunk, CHUNK - shift);
    }
    const int32_t begin = shift - writer.before, end = shift + writer.after;
    if (!writer.repeats && end > 0) {
        if (begin <= 0 && end >= CHUNK)
            *(uint4 *)(writer.at - shift) = chunk;
        else
            store_part(writer.at - shift, chunk, begin, end);
    }
    writer.at += writer.pitch;
}

#endif
