/* How the encoder cuts up an image. Both back ends follow these headers, and so write one file.
 *
 * The filtered rows, each after the byte that names its filter, are cut into bands of up to
 * 32 KiB. A band has one filter, and is parsed into tokens by itself. Neighbouring bands with
 * few tokens share a deflate block. Nothing reaches across the edge of a stripe of bands, so the
 * CPU needs memory for only one stripe at a time. */
#ifndef PEL_CODECS_PNG_ENCODE_BAND_H
#define PEL_CODECS_PNG_ENCODE_BAND_H

#include "codecs/png/deflate.h"

enum {
    PEL_PNG_BAND_SIZE = 32768,
    PEL_PNG_STRIPE_BANDS = 128,
    PEL_PNG_OVERREAD = 320, /* so many bytes after the filtered rows are read, to no effect */

    /* Arrays over symbols hold both of deflate's alphabets. */
    PEL_PNG_FIRST_DISTANCE = 288,
    PEL_PNG_SYMBOLS = PEL_PNG_FIRST_DISTANCE + 32,
};

typedef struct pel_png_source {
    const uint8_t *pixels;
    size_t pitch;
    uint32_t row_size, height;
    uint8_t pixel_size, sample_size;
    bool blue_first;
    /* A band is whole rows, or a piece of a longer one, so one of these two is 1. */
    uint32_t rows_in_band, bands_in_row;
    uint32_t bands;
    uint32_t slot_size; /* room for a band's tokens, counted in tokens */
} pel_png_source;

typedef struct pel_png_band {
    uint16_t counts[PEL_PNG_SYMBOLS];
    uint32_t token_count;
    uint32_t sums;  /* Adler-32, from zero */
    uint32_t bits;  /* with its block's header and end, if it has them; 0 if it is stored */
    uint32_t block; /* the band that starts its block */
    uint64_t start; /* its first bit in the zlib stream */
    bool searched;  /* which of its two parses won */
    bool ends_block;
} pel_png_band;

/* The part of the filtered rows that is one band. */
typedef struct pel_png_extent {
    uint64_t offset;
    uint32_t size;
    uint32_t row, rows;
    uint32_t column; /* 0 is the byte that names the filter */
} pel_png_extent;

/* Pieces of a long row end where a longest match would, if the row is one run. */
enum { PEL_PNG_ROW_PIECE_SIZE = 127 * PEL_DEFLATE_MAX_MATCH };

PEL_INLINE pel_png_extent pel_png_extent_of(const pel_png_source *source, uint32_t band) {
    const uint32_t line = source->row_size + 1, piece = band % source->bands_in_row;
    pel_png_extent extent;
    extent.row = band / source->bands_in_row * source->rows_in_band;
    extent.rows = PEL_MIN(source->rows_in_band, source->height - extent.row);
    extent.column = piece ? 2 + piece * PEL_PNG_ROW_PIECE_SIZE : 0;
    extent.size =
        PEL_MIN(extent.rows * line, 2 + (piece + 1) * PEL_PNG_ROW_PIECE_SIZE) - extent.column;
    extent.offset = (uint64_t)extent.row * line + extent.column;
    return extent;
}

/* Where a band's stripe starts in the filtered rows. */
PEL_INLINE uint64_t pel_png_stripe_offset(const pel_png_source *source, uint32_t band) {
    return pel_png_extent_of(source, band - band % PEL_PNG_STRIPE_BANDS).offset;
}

/* The place of the highest set bit of a value that is not 0. */
PEL_INLINE uint32_t pel_png_top_bit(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 31 - (uint32_t)__clz((int)value);
#else
    return 31 - (uint32_t)__builtin_clz(value);
#endif
}

/* Estimates count in 256ths of a bit. They use no floats, so that both back ends agree. */
enum { PEL_PNG_BIT = 256 };

PEL_INLINE uint32_t pel_png_log2(uint32_t value) {
    const uint32_t top = pel_png_top_bit(value), fraction = value << (31 - top) >> 19 & 4095;
    return top * PEL_PNG_BIT + ((fraction + (fraction * (4096 - fraction) * 355 >> 22)) >> 4);
}

/* About what a Huffman code spends on `count` of its `total` symbols. */
PEL_INLINE uint32_t pel_png_symbol_cost(uint32_t count, uint32_t total) {
    const uint32_t each = count ? pel_png_log2(total) - pel_png_log2(count) : 0;
    return count * PEL_MAX(each, (uint32_t)PEL_PNG_BIT);
}

#endif
