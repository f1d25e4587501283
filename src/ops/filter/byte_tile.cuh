/* The fast kernels for u8 and small windows. A lane owns one 16-byte chunk of each result row and
 * walks down a strip of rows, computing on pairs of 16-bit values in each register.
 *
 * A lone image has tiles one warp wide. Most images of a batch are so narrow that such tiles would
 * leave many lanes idle, so theirs are FITTED: a row of any number of lanes, in as many strips as
 * the block has threads for. Those are loaded unshifted. */
#ifndef PEL_OPS_FILTER_BYTE_TILE_CUH
#define PEL_OPS_FILTER_BYTE_TILE_CUH

#include "ops/filter/unshifted_tile.cuh"

enum { BYTE_WARPS = 4, BYTE_THREADS = BYTE_WARPS * WARP, FEWEST_WARP_ROWS = 4 };

/* Rows for each warp. Low tiles keep more loads in flight; high ones repeat less arithmetic. */
enum warp_rows { BOUND_BY_MEMORY = 8, BOUND_BY_ARITHMETIC = 16 };

enum { FEWEST_FITTED_LANES = 8, MOST_FITTED_LANES = 64 };

struct byte_grid {
    tile_grid tiles;
    /* Result rows are not aligned. Lanes then pass bytes to their neighbours and store aligned
     * chunks all the same. Tiles that are not fitted overlap by a lane to supply the first. */
    bool shifts;
    int32_t lanes, strip_rows; /* of fitted tiles */
};

static inline bool rows_aligned(const pel_surface &image) {
    return !image.data || ((uintptr_t)image.data | image.pitch) % CHUNK == 0;
}

template <int LANE>
static byte_grid byte_grid_over(const pel_window &window, int32_t rows, bool aligned) {
    const int32_t step = (aligned ? WARP : WARP - 1) * LANE;
    return {tile_grid_over(pel_window_columns(&window), window.view.height, step, rows), !aligned,
            WARP, rows / BYTE_WARPS};
}

template <typename Plan> using byte_job = tiled_job<Plan, byte_grid>;

/* Takes the fewest tiles across, unless one of the next few counts keeps an eighth more lanes busy.
 */
template <int LANE>
static byte_grid fitted_grid_over(const pel_window &window, uint32_t rows, bool aligned) {
    const uint32_t chunks = PEL_CEIL_DIV((uint32_t)pel_window_columns(&window), CHUNK),
                   height = window.view.height;
    constexpr uint32_t PER_CHUNK = CHUNK / LANE;
    const uint32_t fewest = PEL_CEIL_DIV(chunks * PER_CHUNK, MOST_FITTED_LANES);
    uint32_t across = 1, lanes = 0, strips = 0;
    for (uint32_t tried = fewest;
         tried < fewest + 3 && 9 * chunks * PER_CHUNK * strips < 8 * across * BYTE_THREADS;
         tried++) {
        const uint32_t its_lanes =
            PEL_MAX(PEL_CEIL_DIV(chunks, tried) * PER_CHUNK, (uint32_t)FEWEST_FITTED_LANES);
        const uint32_t its_strips = BYTE_THREADS / its_lanes;
        if ((uint64_t)its_strips * across * 8 > (uint64_t)strips * tried * 9)
            across = tried, lanes = its_lanes, strips = its_strips;
    }
    rows = PEL_CEIL_DIV(height, PEL_CEIL_DIV(height, strips * rows) * strips);
    return {tile_grid_over(pel_window_columns(&window), height, lanes * LANE, strips * rows),
            !aligned, (int32_t)lanes, (int32_t)rows};
}

/* The bytes of a tile's row in shared memory. */
PEL_INLINE int32_t byte_tile_stride(int32_t columns, bool fitted) {
    return columns + (fitted ? 3 : 2) * CHUNK;
}

/* BODY and FITTED_BODY are one function template. A small image gets lower tiles, so as to fill the
 * GPU. RESIDENT is for the fitted kernel, whose job takes registers. */
template <auto BODY, auto FITTED_BODY, int LANE, int RESIDENT = 0, typename Plan>
static pel_status add_byte_tiles(pel_jobs *jobs, const Plan &plan, bool aligned, warp_rows rows,
                                 int32_t stage = 0) {
    const pel_window &window = plan.window;
    const size_t images = pel_jobs_images(jobs),
                 enough = 4 * pel_jobs_queue(jobs)->gpu.multiprocessors;
    byte_grid grid;
    for (int32_t lower = images > 1 ? BOUND_BY_ARITHMETIC : rows;; lower /= 2) {
        grid = images > 1 ? fitted_grid_over<LANE>(window, lower, aligned)
                          : byte_grid_over<LANE>(window, BYTE_WARPS * lower, aligned);
        if (lower <= FEWEST_WARP_ROWS || grid.tiles.count * images >= enough)
            break;
    }
    const size_t shared_size = (size_t)byte_tile_stride(grid.lanes * LANE, images > 1) *
                               (grid.tiles.row_step + window.height - 1);
    if (images > 1)
        return pel_jobs_add<FITTED_BODY, BYTE_THREADS, RESIDENT, PEL_COMPILED_ONCE>(
            jobs, {plan, grid}, grid.tiles.count * window.layers, shared_size, stage);
    return pel_jobs_add<BODY, BYTE_THREADS, 0, PEL_JOB_ALONE>(jobs, {plan, grid}, grid.tiles.count,
                                                              shared_size, stage);
}

/* A lane's part of the tile. */
struct lane_strip {
    const uint8_t *top;     /* in shared memory: the first row that it reads */
    int32_t stride, column; /* from there to the next row, and to its own bytes */
    bool unshifted;         /* rows start with a shift to add to that */
    int32_t x, y;           /* of its results */
    int32_t rows;           /* that its warp computes; warps below the image have none */
    int32_t own_rows;       /* that it stores */
    bool is_first, is_last; /* of the lanes that share its warp and its strip */
};

template <int LANE, bool FITTED>
PEL_DEVICE lane_strip load_strip(pel_window window, byte_grid grid, uint32_t block,
                                 int32_t channels, int32_t radius) {
    /* What the kernel was compiled for becomes constant in the loader too. */
    window.type = PEL_TYPE_U8;
    window.element_size = 1;
    window.channels = channels;
    pel_window_make_square(&window, radius);
    const uint32_t lanes = FITTED ? grid.lanes : WARP,
                   layer = FITTED ? block / grid.tiles.count : 0;
    const int32_t stride = byte_tile_stride(lanes * LANE, FITTED),
                  above = layer * window.view.height;
    window.origin += (size_t)above * window.pitch;
    const tile_place place = place_tile(window, grid.tiles, block - layer * grid.tiles.count,
                                        lanes * LANE, CHUNK, stride / CHUNK);
    if (FITTED)
        load_unshifted(window, pel_shared_memory(), place);
    else
        load_tile(window, pel_shared_memory(), stride, place);

    const uint32_t column = threadIdx.x % lanes;
    const int32_t x = column * LANE, y = threadIdx.x / lanes * grid.strip_rows;
    const int32_t warp_y = FITTED ? threadIdx.x / WARP * WARP / lanes * grid.strip_rows : y;
    /* Threads that are left over follow the first strip, and store nothing. */
    const int32_t top = !FITTED || y < grid.tiles.row_step ? y : 0;
    return {pel_shared_memory() + top * stride,
            stride,
            CHUNK + x,
            FITTED && has_shifted_rows(window),
            place.x + x,
            above + place.y + y,
            min(grid.strip_rows, place.rows - warp_y),
            place.rows - y,
            column == 0 || pel_lane() == 0,
            column == lanes - 1 || pel_lane() == WARP - 1};
}

/* A lane's bytes of one row, and as many again on either side. */
template <int LANE> struct lane_bytes { uint32_t words[3 * LANE / 4]; };

template <int LANE> PEL_DEVICE lane_bytes<LANE> read_aligned(const uint8_t *at);

template <> __device__ __forceinline__ lane_bytes<16> read_aligned<16>(const uint8_t *at) {
    const uint4 *chunks = (const uint4 *)at;
    const uint4 a = chunks[-1], b = chunks[0], c = chunks[1];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w}};
}

template <> __device__ __forceinline__ lane_bytes<8> read_aligned<8>(const uint8_t *at) {
    const uint2 *halves = (const uint2 *)at;
    const uint2 a = halves[-1], b = halves[0], c = halves[1];
    return {{a.x, a.y, b.x, b.y, c.x, c.y}};
}

/* Only the words that the caller uses are read. */
template <int LANE> PEL_DEVICE lane_bytes<LANE> read_lane(const lane_strip &strip, int32_t row) {
    const uint8_t *start = strip.top + row * strip.stride;
    if (!strip.unshifted)
        return read_aligned<LANE>(start + strip.column);
    const uint32_t shift = *start % CHUNK; /* any byte, in a row below the image */
    const uint32_t *words = (const uint32_t *)(start + strip.column - LANE) + shift / 4;
    lane_bytes<LANE> bytes;
#pragma unroll
    for (int i = 0; i < 3 * LANE / 4; i++)
        bytes.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
    return bytes;
}

/* The bytes at `column` and the next, in the low and high halves. `column` is a constant. */
template <int LANE> PEL_DEVICE uint32_t pair_at(const lane_bytes<LANE> &bytes, int column) {
    const int word = (LANE + column) / 4, byte = (LANE + column) % 4;
    if (byte < 3)
        return __byte_perm(bytes.words[word], 0, 0x4140 + 0x101 * byte);
    return __byte_perm(bytes.words[word], bytes.words[word + 1], 0x0403) & 0x00ff00ff;
}

/* Pairs are added and multiplied as whole words, so a negative low half has borrowed from the high
 * one. Lifting both above zero pays it back. */
PEL_DEVICE uint32_t settle_signs(uint32_t pair) {
    return (pair + 0x80008000) ^ 0x80008000;
}

/* The low bytes of both halves of eight pairs. */
PEL_DEVICE uint4 pack_pairs(const uint32_t *pairs) {
    return make_uint4(
        __byte_perm(pairs[0], pairs[1], 0x6420), __byte_perm(pairs[2], pairs[3], 0x6420),
        __byte_perm(pairs[4], pairs[5], 0x6420), __byte_perm(pairs[6], pairs[7], 0x6420));
}

/* At the ends of rows only. `at` is aligned, and `left` has a bit for each byte to store. */
static __device__ __attribute__((noinline)) void store_part(uint8_t *at, uint4 chunk, int32_t begin,
                                                            int32_t end) {
    const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
    uint32_t left = ~(UINT32_MAX << min(end, (int32_t)CHUNK)) & UINT32_MAX << max(begin, 0);
#pragma unroll
    for (int i = 0; i < 4; i++)
        if ((~left & 15 << 4 * i) == 0) {
            ((uint32_t *)at)[i] = words[i];
            left &= ~(15 << 4 * i);
        }
    while (left) {
        const uint32_t first = (31 - __clz((int)left)) & ~3;
        const uint32_t word =
            first & 8 ? (first & 4 ? chunk.w : chunk.z) : (first & 4 ? chunk.y : chunk.x);
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (left >> first & 1 << i)
                at[first + i] = (uint8_t)(word >> 8 * i);
        left &= ~(15 << first);
    }
}

/* A lane's place in the rows of one destination. */
struct lane_writer {
    uint8_t *at;
    size_t pitch;
    int32_t before, after; /* the row's bytes on each side of `at`, up to two chunks' */
    int32_t rows;
    bool shifts, is_first, is_last;
};

PEL_DEVICE lane_writer open_writer(const pel_surface &image, byte_grid grid,
                                   const lane_strip &strip, int32_t columns, int32_t element_size) {
    return {pel_surface_row(&image, strip.y) + (int64_t)strip.x * element_size,
            image.pitch,
            min(strip.x, 2 * CHUNK) * element_size,
            min(columns - strip.x, 2 * CHUNK) * element_size,
            strip.own_rows,
            grid.shifts,
            strip.is_first,
            strip.is_last};
}

PEL_DEVICE uint4 chunk_of_previous_lane(uint4 chunk) {
    return make_uint4(
        __shfl_up_sync(PEL_FULL_WARP, chunk.x, 1), __shfl_up_sync(PEL_FULL_WARP, chunk.y, 1),
        __shfl_up_sync(PEL_FULL_WARP, chunk.z, 1), __shfl_up_sync(PEL_FULL_WARP, chunk.w, 1));
}

PEL_DEVICE void write_overlapped(const lane_writer &writer, uint4 chunk) {
    const int32_t shift = writer.shifts ? (uintptr_t)writer.at % CHUNK : 0;
    if (shift)
        chunk = shift_chunks(chunk_of_previous_lane(chunk), chunk, CHUNK - shift);
    const int32_t begin = shift - writer.before, end = shift + writer.after;
    const bool repeats = writer.shifts && writer.is_first && writer.before > 0;
    if (repeats || end <= 0)
        return;
    if (begin <= 0 && end >= CHUNK)
        *(uint4 *)(writer.at - shift) = chunk;
    else
        store_part(writer.at - shift, chunk, begin, end);
}

/* A first lane stores only its own bytes, and a last one those too that it would have passed on. */
PEL_DEVICE void write_fitted(const lane_writer &writer, uint4 own) {
    const int32_t shift = writer.shifts ? (uintptr_t)writer.at % CHUNK : 0;
    uint4 chunk = own;
    if (writer.shifts) {
        const uint4 previous = chunk_of_previous_lane(own);
        chunk = shift ? shift_chunks(previous, own, CHUNK - shift) : own;
    }
    if (writer.rows <= 0)
        return;
    uint8_t *at = writer.at - shift;
    int32_t begin = writer.is_first ? shift : 0, end = shift + min(writer.after, (int32_t)CHUNK);
    bool has_part = begin > 0 || end < CHUNK;
    if (!has_part)
        *(uint4 *)at = chunk;
    if (writer.is_last && end > CHUNK) {
        if (has_part)
            store_part(at, chunk, begin, end);
        chunk = shift_chunks(own, own, CHUNK - shift);
        at += CHUNK, begin = 0, end -= CHUNK, has_part = true;
    }
    if (has_part && begin < end)
        store_part(at, chunk, begin, end);
}

/* Stores a row and moves to the next. The whole warp calls it. */
template <bool FITTED> PEL_DEVICE void write_chunk(lane_writer &writer, uint4 chunk) {
    if (FITTED)
        write_fitted(writer, chunk);
    else
        write_overlapped(writer, chunk);
    writer.at += writer.pitch;
    writer.rows--;
}

#endif
