/* The facts of deflate (RFC 1951), of its zlib wrapper (RFC 1950) and of PNG's row filters, for the
 * decoder and the encoder on both back ends. */
#ifndef PEL_CODECS_PNG_DEFLATE_H
#define PEL_CODECS_PNG_DEFLATE_H

#include "core/common.h"

enum { PEL_ZLIB_HEADER_SIZE = 2, PEL_ZLIB_TRAILER_SIZE = 4, PEL_ADLER_MODULUS = 65521 };

enum { PEL_DEFLATE_STORED, PEL_DEFLATE_FIXED, PEL_DEFLATE_DYNAMIC }; /* a block's type */

enum {
    PEL_DEFLATE_WINDOW = 32768,
    PEL_DEFLATE_MIN_MATCH = 3,
    PEL_DEFLATE_MAX_MATCH = 258,
    PEL_DEFLATE_MAX_RATIO = 1032, /* a longest match in two bits */

    /* One alphabet holds the literals, the end of a block, and the lengths of matches. */
    PEL_DEFLATE_END_OF_BLOCK = 256,
    PEL_DEFLATE_FIRST_LENGTH = 257,
    PEL_DEFLATE_SYMBOLS = 286,
    PEL_DEFLATE_DISTANCES = 30,
    PEL_DEFLATE_MAX_CODE_BITS = 15,

    /* The precode is the Huffman code in which a block's header gives its codes' lengths. */
    PEL_DEFLATE_PRECODE_SYMBOLS = 19,
    PEL_DEFLATE_MAX_PRECODE_BITS = 7,
};

/* The precode's symbols, in the order in which a header gives their lengths. */
#define PEL_DEFLATE_PRECODE_ORDER                                                                  \
    { 16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15 }

/* A symbol stands for `base` plus the number in the `extra_bits` that follow it. */
typedef struct pel_deflate_range {
    uint32_t base, extra_bits;
} pel_deflate_range;

/* `index` counts from PEL_DEFLATE_FIRST_LENGTH. */
PEL_INLINE pel_deflate_range pel_deflate_length_range(uint32_t index) {
    const uint32_t extra_bits = index < 8 || index == 28 ? 0 : index / 4 - 1;
    const uint32_t above_least = index < 8 ? index : (4 + index % 4) << extra_bits;
    const pel_deflate_range range = {index == 28 ? (uint32_t)PEL_DEFLATE_MAX_MATCH
                                                 : PEL_DEFLATE_MIN_MATCH + above_least,
                                     extra_bits};
    return range;
}

PEL_INLINE pel_deflate_range pel_deflate_distance_range(uint32_t symbol) {
    const uint32_t extra_bits = symbol < 4 ? 0 : symbol / 2 - 1;
    const pel_deflate_range range = {1 + (symbol < 4 ? symbol : (2 + symbol % 2) << extra_bits),
                                     extra_bits};
    return range;
}

/* Adler-32 of `size` bytes, from their sum and the sum of each times its distance from the end, in
 * which the last byte counts once. Either sum may have been reduced by PEL_ADLER_MODULUS. */
PEL_INLINE uint32_t pel_adler_from_sums(uint64_t sum, uint64_t weighted_sum, uint64_t size) {
    return (uint32_t)((weighted_sum + size) % PEL_ADLER_MODULUS << 16 |
                      (sum + 1) % PEL_ADLER_MODULUS);
}

/* PNG and zlib put the highest byte first. */
PEL_INLINE void pel_png_store_u32(uint8_t *bytes, uint32_t value) {
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

enum { PEL_PNG_NONE, PEL_PNG_SUB, PEL_PNG_UP, PEL_PNG_AVERAGE, PEL_PNG_PAETH, PEL_PNG_FILTERS };

/* Whichever neighbour is nearest to left + above - corner, with ties settled in that order. The
 * standard's three distances reduce to where one threshold lies among the first two. */
PEL_INLINE int pel_png_paeth(int left, int above, int corner) {
    const int low = PEL_MIN(left, above), high = PEL_MAX(left, above);
    const int threshold = 3 * corner - above - left;
    return threshold <= low ? high : threshold >= high ? low : corner;
}

#endif
