/* Every filter kernel starts by copying its tile's neighbourhood into shared memory, in 16-byte
 * chunks at any alignment and with the border resolved. What follows never meets an edge. */
#ifndef PEL_OPS_FILTER_TILE_CUH
#define PEL_OPS_FILTER_TILE_CUH

#include "ops/filter/window.h"
#include "ops/runs.cuh"

enum { CHUNK = 16, WARP = 32 };

/* Tiles are numbered row by row, because only a grid's first dimension is long enough. */
struct tile_grid {
    int32_t across, column_step, row_step;
    uint32_t count;
};

/* A filter's plan, and how it is cut into tiles. */
template <typename Plan, typename Grid> struct tiled_job {
    Plan plan;
    Grid grid;
};

/* The results that a block computes, and where its first one lies in shared memory. */
struct tile_place {
    int32_t x, y, columns, rows;
    int32_t lead, chunks; /* elements before column x in a row of shared memory, and its length */
};

static inline tile_grid tile_grid_over(int32_t columns, int32_t rows, int32_t column_step,
                                       int32_t row_step) {
    const int32_t across = PEL_CEIL_DIV(PEL_MAX(columns, 1), column_step);
    return {across, column_step, row_step, (uint32_t)across * PEL_CEIL_DIV(rows, row_step)};
}

PEL_DEVICE tile_place place_tile(const pel_window &window, tile_grid grid, uint32_t block,
                                 int32_t columns, int32_t lead, int32_t chunks) {
    const int32_t x = block % grid.across * grid.column_step;
    const int32_t y = block / grid.across * grid.row_step;
    return {x,
            y,
            min(columns, pel_window_columns(&window) - x),
            min(grid.row_step, window.view.height - y),
            lead,
            chunks};
}

/* Bytes `shift` to `shift` + 15 of two neighbouring chunks. */
PEL_DEVICE uint4 shift_chunks(uint4 low, uint4 high, uint32_t shift) {
    pel_run<CHUNK> run = {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}, (int)shift};
    pel_align_run(run);
    return pel_pack_vector(run.words);
}

PEL_DEVICE void put_chunk(uint8_t *tile, int32_t index, uint4 chunk, pel_type) {
    ((uint4 *)tile)[index] = chunk;
}

/* Two bytes of `word` as a float, by way of the mantissa: quicker than the converter. */
PEL_DEVICE float unpack_float(uint32_t word, uint32_t selector, float bias) {
    return __uint_as_float(__byte_perm(word, 0x4b000000, selector)) - (8388608.0f + bias);
}

PEL_DEVICE void put_chunk(float *tile, int32_t index, uint4 chunk, pel_type type) {
    uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
    if (type == PEL_TYPE_F32) {
        ((uint4 *)tile)[index] = chunk;
    } else if (type == PEL_TYPE_U8) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            ((float4 *)tile)[4 * index + i] =
                make_float4(unpack_float(words[i], 0x7440, 0), unpack_float(words[i], 0x7441, 0),
                            unpack_float(words[i], 0x7442, 0), unpack_float(words[i], 0x7443, 0));
    } else {
        const uint32_t signs = type == PEL_TYPE_S16 ? 0x80008000 : 0;
        const float bias = type == PEL_TYPE_S16 ? 32768 : 0;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const uint32_t low = words[2 * i] ^ signs, high = words[2 * i + 1] ^ signs;
            ((float4 *)tile)[2 * index + i] =
                make_float4(unpack_float(low, 0x7410, bias), unpack_float(low, 0x7432, bias),
                            unpack_float(high, 0x7410, bias), unpack_float(high, 0x7432, bias));
        }
    }
}

/* Where a tile's chunks come from. Only aligned chunks that hold a byte of the parent's row are
 * read, and what lies beyond that row is left undefined. */
struct tile_source {
    int64_t start;      /* of the tile in a row of the parent, in bytes */
    int32_t begin, end; /* of that row, counted from there */
    int32_t y;          /* the view's row at the top */
    uint32_t chunks, count;
};

PEL_DEVICE bool in_row(const tile_source &source, int32_t offset) {
    return offset + CHUNK > source.begin && offset < source.end;
}

/* A tile that is INSIDE its parent, here and below, needs no checks. */
template <bool INSIDE>
PEL_DEVICE const uint8_t *row_of_chunk(const pel_window &window, const tile_source &source,
                                       uint32_t index) {
    const int32_t y = source.y + (int32_t)(index / source.chunks);
    return INSIDE ? window.origin + (uint32_t)(window.view.y + y) * window.pitch
                  : pel_window_row(&window, y);
}

/* Needs no registers where the GPU can copy by itself, so that a whole tile can be in flight. */
PEL_DEVICE void start_copy(uint4 *shared, const uint4 *chunk) {
#if !defined(PEL_EMULATED_GPU) && __CUDA_ARCH__ >= 800
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(address), "l"(chunk));
#else
    *shared = __ldg(chunk);
#endif
}

PEL_DEVICE void await_copies() {
#if !defined(PEL_EMULATED_GPU) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

template <bool INSIDE>
PEL_DEVICE void copy_aligned(const pel_window &window, uint4 *tile, const tile_source &source) {
#pragma unroll 1
    for (uint32_t index = threadIdx.x; index < source.count; index += blockDim.x) {
        const uint8_t *row = row_of_chunk<INSIDE>(window, source, index);
        const int32_t offset = index % source.chunks * CHUNK;
        if (INSIDE || (row && in_row(source, offset)))
            start_copy(tile + index, (const uint4 *)(row + source.start + offset));
    }
    await_copies();
}

/* Shifts and converts on the way. */
template <bool INSIDE, typename Element>
PEL_DEVICE void copy_shifted(const pel_window &window, Element *tile, const tile_source &source) {
    constexpr int IN_FLIGHT = INSIDE ? 4 : 2;
    for (uint32_t base = threadIdx.x; base < source.count; base += IN_FLIGHT * blockDim.x) {
        uint4 low[IN_FLIGHT] = {}, high[IN_FLIGHT] = {};
        uint32_t shifts[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            const uint32_t index = min(base + k * blockDim.x, source.count - 1);
            const uint8_t *row = row_of_chunk<INSIDE>(window, source, index);
            const uintptr_t start = (uintptr_t)row + source.start;
            shifts[k] = start % CHUNK;
            const int32_t offset = (int32_t)(index % source.chunks * CHUNK - shifts[k]);
            const uint4 *chunk = (const uint4 *)(start + offset);
            if (INSIDE || (row && in_row(source, offset)))
                low[k] = __ldg(chunk);
            if (INSIDE || (row && in_row(source, offset + CHUNK)))
                high[k] = __ldg(chunk + 1);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (base + k * blockDim.x < source.count)
                put_chunk(tile, base + k * blockDim.x, shift_chunks(low[k], high[k], shifts[k]),
                          window.type);
    }
}

template <typename Element>
PEL_DEVICE void copy_chunks(const pel_window &window, Element *tile, const tile_place &place,
                            int32_t rows) {
    const int32_t size = window.element_size, far = 1 << 24;
    const int32_t first = window.view.x * window.channels + place.x - place.lead;
    const tile_source source = {(int64_t)first * size,
                                -min(first, far) * size,
                                min(window.parent_width * window.channels - first, far) * size,
                                place.y - window.top,
                                (uint32_t)place.chunks,
                                (uint32_t)(rows * place.chunks)};
    const int32_t top = window.view.y + source.y;
    const bool inside = first >= 0 && place.chunks * CHUNK < source.end && top >= 0 &&
                        top + rows <= window.parent_height;
    const bool as_it_is = (int32_t)sizeof(Element) == size &&
                          (((uintptr_t)window.origin + source.start) | window.pitch) % CHUNK == 0;
    if (as_it_is && inside)
        copy_aligned<true>(window, (uint4 *)tile, source);
    else if (as_it_is)
        copy_aligned<false>(window, (uint4 *)tile, source);
    else if (inside)
        copy_shifted<true>(window, tile, source);
    else
        copy_shifted<false>(window, tile, source);
}

/* `area` counts from the first element that the tile's first result reads, at `corner`. */
template <typename Element>
PEL_DEVICE void patch_area(const pel_window &window, Element *corner, int32_t stride,
                           const tile_place &place, pel_rect area) {
    for (int32_t i = threadIdx.x; i < area.width * area.height; i += blockDim.x) {
        const int32_t x = area.x + i % area.width, y = area.y + i / area.width;
        const int32_t pixel = (place.x + x) / window.channels - window.left;
        corner[y * stride + x] = (Element)pel_window_read(
            &window, pel_window_row(&window, place.y - window.top + y),
            pel_window_locate(&window, pixel, (place.x + x) % window.channels));
    }
}

/* How much of what a tile reads lies beyond the parent, and so is not copied. Rows of any border
 * but a constant are copied. */
PEL_DEVICE pel_margins overhang_of(const pel_window &window, const tile_place &place) {
    const int32_t x = (window.view.x - window.left) * window.channels + place.x;
    const int32_t y = window.view.y - window.top + place.y;
    const int32_t right = x + place.columns + (window.width - 1) * window.channels;
    const int32_t bottom = y + place.rows + window.height - 1;
    const bool constant = window.mode == PEL_BORDER_CONSTANT;
    return {max(-x, 0), constant ? max(-y, 0) : 0,
            max(right - window.parent_width * window.channels, 0),
            constant ? max(bottom - window.parent_height, 0) : 0};
}

/* Fills `tile` as bytes, from a u8 source, or as floats. `stride` is a row's count of them. */
template <typename Element>
PEL_DEVICE void load_tile(const pel_window &window, Element *tile, int32_t stride,
                          const tile_place &place) {
    const int32_t columns = place.columns + (window.width - 1) * window.channels;
    const int32_t rows = place.rows + window.height - 1;
    copy_chunks(window, tile, place, rows);
    __syncthreads();

    const auto [left, top, right, bottom] = overhang_of(window, place);
    if (!(left | right | top | bottom))
        return;
#pragma unroll 1
    for (int side = 0; side < 4; side++) {
        const int32_t between = rows - top - bottom;
        const pel_rect area = side == 0   ? pel_rect{0, top, left, between}
                              : side == 1 ? pel_rect{columns - right, top, right, between}
                              : side == 2 ? pel_rect{0, 0, columns, top}
                                          : pel_rect{0, rows - bottom, columns, bottom};
        patch_area(window, tile + place.lead - window.left * window.channels, stride, place, area);
    }
    __syncthreads();
}

#endif
