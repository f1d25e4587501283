/* From the samples of an unfiltered row to a pixel's channels, as libpng expands them. */
#ifndef PEL_CODECS_PNG_DECODE_PIXEL_MATH_H
#define PEL_CODECS_PNG_DECODE_PIXEL_MATH_H

#include "core/common.h"

enum { PEL_PNG_PALETTE_SIZE = 256 };

/* Of red, green and blue, in 32768ths: what imread asks of libpng. */
enum { PEL_PNG_RED_WEIGHT = 9797, PEL_PNG_GREEN_WEIGHT = 19234, PEL_PNG_BLUE_WEIGHT = 3737 };

typedef struct pel_png_format {
    uint8_t depth, samples; /* in the file */
    uint8_t channels;       /* of the result */
    bool is_indexed;
    bool has_key; /* pixels that equal the key are transparent */
    bool is_wide; /* the result has 16 bits */
    bool to_gray;
    uint16_t key[3];
} pel_png_format;

PEL_INLINE uint32_t pel_png_sample(const uint8_t *row, size_t index, int depth) {
    if (depth == 8)
        return row[index];
    if (depth == 16)
        return (uint32_t)row[2 * index] << 8 | row[2 * index + 1];
    const size_t bit = index * (size_t)depth;
    return row[bit / 8] >> (8 - depth - (int)(bit % 8)) & ((1U << depth) - 1);
}

/* Sets at least the format's channels. A palette's entries are RGBA, with red lowest. */
PEL_INLINE void pel_png_expand(const pel_png_format *format, const uint32_t *palette,
                               const uint8_t *row, size_t x, uint32_t pixel[4]) {
    const int depth = format->depth, samples = format->samples;
    for (int c = 0; c < 4; c++)
        pixel[c] = c < samples ? pel_png_sample(row, x * (size_t)samples + (size_t)c, depth) : 0;
    if (format->is_indexed) {
        const uint32_t color = palette[pixel[0]];
        for (int c = 0; c < 4; c++)
            pixel[c] = color >> 8 * c & 255;
    } else {
        if (format->has_key) {
            const bool is_key = pixel[0] == format->key[0] && pixel[1] == format->key[1] &&
                                pixel[2] == format->key[2];
            pixel[3] = is_key ? 0 : depth == 16 ? 65535 : 255;
            pixel[1] = samples == 1 ? pixel[3] : pixel[1];
        }
        if (depth < 8)
            pixel[0] *= depth == 1 ? 255 : depth == 2 ? 85 : 17;
        if (depth == 16 && !format->is_wide)
            for (int c = 0; c < 4; c++)
                pixel[c] >>= 8;
    }
    if (format->to_gray) {
        pixel[0] = (PEL_PNG_RED_WEIGHT * pixel[0] + PEL_PNG_GREEN_WEIGHT * pixel[1] +
                    PEL_PNG_BLUE_WEIGHT * pixel[2] + (depth == 16 ? 1 << 14 : 0)) >>
                   15;
        pixel[1] = pixel[3];
    }
}

#endif
