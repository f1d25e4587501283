#include "codecs/png/encode/band_cpu.h"
#include "codecs/png/encode/filter_math.h"

#include <string.h>

/* Some columns of a band's rows in PNG's order of bytes, with the row above them and the pixel
 * to their left. Those are zeros at the image's edges. */
typedef struct lines {
    const uint8_t *first;
    size_t pitch, pixel_size;
    uint32_t rows, size;
} lines;

PEL_INLINE void reorder_pixels(const uint8_t *restrict from, size_t count, uint8_t *restrict to,
                               uint8_t pixel_size, uint8_t sample_size, bool blue_first) {
    const pel_png_source kind = {
        .pixel_size = pixel_size, .sample_size = sample_size, .blue_first = blue_first};
    for (size_t i = 0; i < count * pixel_size; i += pixel_size)
#pragma GCC unroll 8
        for (uint32_t x = 0; x < pixel_size; x++)
            to[i + x] = from[i + pel_png_stored_column(&kind, x)];
}

PEL_VECTORIZED static void copy_pixels(const pel_png_source *source, const uint8_t *from,
                                       size_t size, uint8_t *to) {
    if (!source->blue_first && source->sample_size == 1)
        memcpy(to, from, size);
    else if (!source->blue_first)
        reorder_pixels(from, size / 2, to, 2, 2, false);
    else if (source->pixel_size == 3)
        reorder_pixels(from, size / 3, to, 3, 1, true);
    else if (source->pixel_size == 4)
        reorder_pixels(from, size / 4, to, 4, 1, true);
    else if (source->pixel_size == 6)
        reorder_pixels(from, size / 6, to, 6, 2, true);
    else
        reorder_pixels(from, size / 8, to, 8, 2, true);
}

static lines gather(const pel_png_source *source, pel_png_extent extent, pel_png_columns columns,
                    uint8_t *scratch) {
    const size_t pixel = source->pixel_size, first = columns.first / pixel * pixel;
    const size_t size = PEL_ROUND_UP(columns.first + columns.count, pixel) - first;
    const size_t pitch = pixel + size, left = first ? pixel : 0;
    for (size_t i = 0; i <= extent.rows; i++) {
        uint8_t *line = scratch + i * pitch;
        const bool exists = extent.row + i > 0;
        memset(line, 0, exists ? pixel : pitch);
        if (exists)
            copy_pixels(source,
                        source->pixels + (extent.row + i - 1) * source->pitch + first - left,
                        left + size, line + pixel - left);
    }
    memset(scratch + (extent.rows + 1) * pitch, 0, PEL_PNG_PATCH_SIZE);
    return (lines){scratch + pitch + pixel + (columns.first - first), pitch, pixel, extent.rows,
                   columns.count};
}

PEL_INLINE void filter_bytes(int filter, const lines *from, const uint8_t *restrict bytes,
                             size_t count, uint8_t *restrict residuals) {
    const uint8_t *left = bytes - from->pixel_size, *above = bytes - from->pitch;
    const uint8_t *corner = above - from->pixel_size;
    for (size_t i = 0; i < count; i++)
        residuals[i] = pel_png_residual(filter, bytes[i], left[i], above[i], corner[i]);
}

/* Returns whether any of the first `size` residuals is not zero. */
PEL_INLINE bool filter_patch(int filter, const lines *from, const uint8_t *bytes, uint8_t size,
                             uint8_t residuals[PEL_PNG_PATCH_SIZE]) {
    filter_bytes(filter, from, bytes, PEL_PNG_PATCH_SIZE, residuals);
    uint8_t any = 0;
    if (size == PEL_PNG_PATCH_SIZE)
        for (size_t i = 0; i < PEL_PNG_PATCH_SIZE; i++)
            any |= residuals[i];
    else
        for (size_t i = 0; i < size; i++)
            any |= residuals[i];
    return any;
}

PEL_INLINE void count_patch(const lines *from, const uint8_t *bytes, uint8_t size,
                            uint32_t counts[PEL_PNG_FILTERS][256]) {
    uint8_t residuals[PEL_PNG_FILTERS][PEL_PNG_PATCH_SIZE];
    uint32_t busy[PEL_PNG_FILTERS];
#define FILTER(name) busy[name] = filter_patch(name, from, bytes, size, residuals[name])
    FILTER(PEL_PNG_NONE);
    FILTER(PEL_PNG_SUB);
    FILTER(PEL_PNG_UP);
    if (!busy[PEL_PNG_SUB] && !busy[PEL_PNG_UP]) {
        counts[PEL_PNG_NONE][0] += busy[PEL_PNG_NONE] * size;
        return;
    }
    FILTER(PEL_PNG_AVERAGE);
    FILTER(PEL_PNG_PAETH);
#undef FILTER
    for (size_t i = 0; i < size; i++)
#pragma GCC unroll 5
        for (int filter = 0; filter < PEL_PNG_FILTERS; filter++)
            counts[filter][residuals[filter][i]] += busy[filter];
}

/* Looks at every `step`th patch. Also gives how many residuals the winner had. */
PEL_VECTORIZED static int try_filters(const lines *from, uint32_t step, uint32_t *residuals) {
    uint32_t counts[PEL_PNG_FILTERS][256] = {{0}};
    const uint32_t width = PEL_ROUND_UP(from->size, PEL_PNG_PATCH_SIZE);
    for (uint32_t row = 0, x = 0; row < from->rows; row++, x -= width)
        for (; x < width; x += step * PEL_PNG_PATCH_SIZE)
            count_patch(from, from->first + row * from->pitch + x,
                        (uint8_t)PEL_MIN(from->size - x, PEL_PNG_PATCH_SIZE), counts);

    uint32_t totals[PEL_PNG_FILTERS] = {0}, costs[PEL_PNG_FILTERS] = {0};
    for (int filter = 0; filter < PEL_PNG_FILTERS; filter++) {
        for (int value = 0; value < 256; value++)
            totals[filter] += counts[filter][value];
        for (int value = 0; value < 256; value++)
            costs[filter] += pel_png_symbol_cost(counts[filter][value], totals[filter]);
    }
    const int best = pel_png_best_filter(costs);
    *residuals = totals[best];
    return best;
}

PEL_VECTORIZED static void filter_line(int filter, const lines *from, uint32_t row, uint8_t *to) {
    const uint8_t *bytes = from->first + row * from->pitch;
    if (filter == PEL_PNG_SUB)
        filter_bytes(PEL_PNG_SUB, from, bytes, from->size, to);
    else if (filter == PEL_PNG_UP)
        filter_bytes(PEL_PNG_UP, from, bytes, from->size, to);
    else if (filter == PEL_PNG_AVERAGE)
        filter_bytes(PEL_PNG_AVERAGE, from, bytes, from->size, to);
    else if (filter == PEL_PNG_PAETH)
        filter_bytes(PEL_PNG_PAETH, from, bytes, from->size, to);
    else
        memcpy(to, bytes, from->size);
}

void pel_png_filter_cpu(const pel_png_source *source, pel_png_extent extent, uint8_t *scratch,
                        uint8_t *filtered) {
    lines from = gather(source, extent, pel_png_sampled_columns(source), scratch);
    uint32_t residuals;
    int filter = try_filters(&from, PEL_PNG_PATCH_STEP, &residuals);
    if (residuals < PEL_PNG_ENOUGH_RESIDUALS)
        filter = try_filters(&from, 1, &residuals);

    const bool starts_row = extent.column == 0;
    if (source->bands_in_row > 1)
        from = gather(source, extent,
                      (pel_png_columns){extent.column - !starts_row, extent.size - starts_row},
                      scratch);
    for (uint32_t row = 0; row < extent.rows; row++, filtered += from.size) {
        if (starts_row)
            *filtered++ = (uint8_t)filter;
        filter_line(filter, &from, row, filtered);
    }
}
