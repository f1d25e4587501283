/* The choice of a band's filter: the one whose residuals have the least entropy. The usual sum
 * of their sizes goes wrong on masks, dithering and noise. */
#ifndef PEL_CODECS_PNG_ENCODE_FILTER_MATH_H
#define PEL_CODECS_PNG_ENCODE_FILTER_MATH_H

#include "codecs/png/encode/band.h"

/* Residuals are counted in patches of a row. A patch that is all zeros is left out, since a run
 * makes it nearly free. One patch in PEL_PNG_PATCH_STEP is tried first, and all of them if that
 * leaves the winner fewer than PEL_PNG_ENOUGH_RESIDUALS. */
enum { PEL_PNG_PATCH_SIZE = 32, PEL_PNG_PATCH_STEP = 7, PEL_PNG_ENOUGH_RESIDUALS = 1024 };

/* The bytes of each of its rows by which a band chooses. The pieces of a long row must agree, so
 * they all look at its middle. */
typedef struct pel_png_columns {
    uint32_t first, count;
} pel_png_columns;

PEL_INLINE pel_png_columns pel_png_sampled_columns(const pel_png_source *source) {
    const uint32_t count = PEL_MIN(source->row_size, PEL_PNG_BAND_SIZE - 1U);
    const pel_png_columns columns = {(source->row_size - count) / 2, count};
    return columns;
}

/* Where an image keeps byte `x` of a PNG's row, which has red first and the high byte first. */
PEL_INLINE uint32_t pel_png_stored_column(const pel_png_source *source, uint32_t x) {
    const uint32_t shift = source->sample_size - 1U, sample = x >> shift;
    if (!source->blue_first)
        return x ^ shift;
    const uint32_t channel = source->pixel_size >> shift == 3 ? sample % 3 : sample % 4;
    return (x ^ shift) + ((channel % 2 ? 0 : 2 - 2 * channel) << shift);
}

PEL_INLINE uint8_t pel_png_residual(int filter, int value, int left, int above, int corner) {
    return (uint8_t)(value - (filter == PEL_PNG_SUB       ? left
                              : filter == PEL_PNG_UP      ? above
                              : filter == PEL_PNG_AVERAGE ? (left + above) >> 1
                              : filter == PEL_PNG_PAETH   ? pel_png_paeth(left, above, corner)
                                                          : 0));
}

/* Sub, which OpenCV always takes, gives way only to a filter that is clearly better, or to one that
 * leaves nothing at all. */
PEL_INLINE int pel_png_best_filter(const uint32_t costs[PEL_PNG_FILTERS]) {
    if (!costs[PEL_PNG_NONE] || !costs[PEL_PNG_UP])
        return costs[PEL_PNG_NONE] ? PEL_PNG_UP : PEL_PNG_NONE;
    const uint32_t sub = costs[PEL_PNG_SUB];
    uint32_t least = sub - PEL_MIN(sub, sub / 64 + 48 * PEL_PNG_BIT);
    int best = PEL_PNG_SUB;
    for (int filter = 0; filter < PEL_PNG_FILTERS; filter++) {
        if (costs[filter] < least) {
            least = costs[filter];
            best = filter;
        }
    }
    return best;
}

#endif
