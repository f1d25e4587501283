/* A tile of bytes whose rows lie in shared memory as they are aligned in the source. Narrow images
 * have edges in every tile and rows of any alignment, which makes load_tile() take longer than the
 * filter. Here the whole tile is in flight at once, and its readers do the shifting.
 *
 * A row has a chunk more than load_tile()'s. Its first byte, which no window reaches, says how many
 * bytes later its elements lie. */
#ifndef PEL_OPS_FILTER_UNSHIFTED_TILE_CUH
#define PEL_OPS_FILTER_UNSHIFTED_TILE_CUH

#include "ops/filter/tile.cuh"

/* Tiles start at multiples of a chunk in the view, so this holds for all of a job or for none. */
PEL_DEVICE bool has_shifted_rows(const pel_window &window) {
    return (((uintptr_t)window.origin + window.view.x * window.channels) | window.pitch) % CHUNK;
}

PEL_DEVICE uint32_t shift_of_row(const pel_window &window, const uint8_t *row) {
    return row ? ((uintptr_t)row + window.view.x * window.channels) % CHUNK : 0;
}

PEL_DEVICE void start_unshifted(const pel_window &window, uint4 *tile, const tile_place &place) {
    const int32_t reach = window.left * window.channels, chunks = place.chunks;
    const int32_t first = window.view.x * window.channels + place.x - CHUNK;
    const int32_t begin = max(-first, CHUNK - reach);
    const int32_t end =
        min(window.parent_width * window.channels - first, CHUNK + place.columns + reach);
    const int32_t count = (place.rows + window.height - 1) * chunks;
    const int32_t rows_on = blockDim.x / chunks, columns_on = blockDim.x - rows_on * chunks;
    int32_t y = place.y - window.top + (int32_t)(threadIdx.x / chunks);
    int32_t column = threadIdx.x % chunks;
#pragma unroll 2
    for (int32_t index = threadIdx.x; index < count; index += blockDim.x) {
        const uint8_t *row = pel_window_row(&window, y);
        const int32_t offset = column * CHUNK - (int32_t)shift_of_row(window, row);
        if (row && offset + CHUNK > begin && offset < end)
            start_copy(tile + index, (const uint4 *)(row + (first + offset)));
        column += columns_on;
        y += rows_on + (column >= chunks);
        column -= column >= chunks ? chunks : 0;
    }
}

/* A thread keeps to one column, so it looks for that column's source once. */
PEL_DEVICE void patch_sides(const pel_window &window, uint8_t *corner, const tile_place &place,
                            pel_margins beyond) {
    const uint32_t width = beyond.left + beyond.right, rows_on = blockDim.x / width;
    const int32_t own = threadIdx.x % width;
    const int32_t x = own < beyond.left ? own
                                        : place.columns + (window.width - 1) * window.channels -
                                              (int32_t)width + own;
    const pel_window_column column = pel_window_locate(
        &window, (place.x + x) / window.channels - window.left, (place.x + x) % window.channels);
    if (threadIdx.x >= rows_on * width)
        return;
#pragma unroll 1
    for (int32_t y = beyond.top + threadIdx.x / width;
         y < place.rows + window.height - 1 - beyond.bottom; y += rows_on) {
        const uint8_t *row = pel_window_row(&window, place.y - window.top + y);
        corner[y * place.chunks * CHUNK + x + shift_of_row(window, row)] =
            column.index == PEL_BORDER_OUTSIDE ? (uint8_t)column.constant
                                               : __ldg(row + column.index);
    }
}

/* For a square window that reaches less than a chunk to each side. */
PEL_DEVICE void load_unshifted(const pel_window &window, uint8_t *tile, const tile_place &place) {
    const int32_t stride = place.chunks * CHUNK, rows = place.rows + window.height - 1;
    start_unshifted(window, (uint4 *)tile, place);
    await_copies();
    __syncthreads();

    if (has_shifted_rows(window))
        for (int32_t y = threadIdx.x; y < rows; y += blockDim.x)
            tile[y * stride] =
                (uint8_t)shift_of_row(window, pel_window_row(&window, place.y - window.top + y));
    const pel_margins beyond = overhang_of(window, place);
    uint8_t *corner = tile + CHUNK - window.left * window.channels;
    if (beyond.left | beyond.right)
        patch_sides(window, corner, place, beyond);
    const int32_t columns = place.columns + (window.width - 1) * window.channels;
#pragma unroll 1
    for (int side = 0; side < (beyond.top | beyond.bottom ? 2 : 0); side++)
        patch_area(window, corner, stride, place,
                   side ? pel_rect{0, rows - beyond.bottom, columns, beyond.bottom}
                        : pel_rect{0, 0, columns, beyond.top});
    __syncthreads();
}

#endif
