/* Where bands lie in the zlib stream, the bits that they become, and where the stream lies in
 * the file's body, which is everything after IHDR. */
#ifndef PEL_CODECS_PNG_ENCODE_STREAM_H
#define PEL_CODECS_PNG_ENCODE_STREAM_H

#include "codecs/png/encode/parse_math.h"

enum {
    PEL_PNG_ZLIB_HEADER = 0x0178, /* a window of 32 KiB and the fastest level, first byte lowest */
    PEL_PNG_STORED_OVERHEAD = 5,
    PEL_PNG_HEADER_WORDS = 76, /* 74 bits, and at most 7 for each symbol */
    PEL_PNG_IDAT_SIZE = 65536,
};

/* Codes and headers have their first bit lowest. */
typedef struct pel_png_block {
    uint32_t codes[PEL_PNG_SYMBOLS]; /* each with its length from bit 16 on */
    uint32_t header[PEL_PNG_HEADER_WORDS];
    uint32_t header_bits;
} pel_png_block;

typedef struct pel_png_bits {
    uint32_t value, count;
} pel_png_bits;

/* At most 28 bits. */
PEL_INLINE pel_png_bits pel_png_token_bits(const uint32_t *codes, uint32_t token) {
    uint32_t symbol = token, above_least = 0;
    if (token > PEL_PNG_DISTANCE_TOKEN) {
        symbol = pel_png_distance_symbol(token - PEL_PNG_DISTANCE_TOKEN);
        above_least = token - PEL_PNG_DISTANCE_TOKEN - 1;
    } else if (token >= PEL_DEFLATE_FIRST_LENGTH) {
        symbol = pel_png_length_symbol(token - PEL_PNG_LENGTH_TOKEN);
        above_least = token - PEL_DEFLATE_FIRST_LENGTH;
    }
    const uint32_t code = codes[symbol], extra = pel_png_extra_bits(symbol);
    const pel_png_bits bits = {(code & 0xffff) | (above_least & ~(~0U << extra)) << (code >> 16),
                               (code >> 16) + extra};
    return bits;
}

/* A stored band is a block of its own. From the bit at which it starts, it has three bits of
 * header, and zeros up to this byte. There stands pel_png_stored_size(), and then its bytes. */
PEL_INLINE uint64_t pel_png_stored_byte(uint64_t start) {
    return PEL_CEIL_DIV(start + 3, 8);
}

PEL_INLINE uint32_t pel_png_stored_size(uint32_t size) {
    return ~size << 16 | size;
}

/* The stream so far. Start from PEL_PNG_EMPTY_STREAM. */
typedef struct pel_png_stream {
    uint64_t bits;
    uint32_t adler_low, adler_high;
} pel_png_stream;

#define PEL_PNG_EMPTY_STREAM                                                                       \
    { 8 * PEL_ZLIB_HEADER_SIZE, 1, 0 }

/* Appends a band of `size` filtered bytes. */
PEL_INLINE void pel_png_append(pel_png_stream *stream, uint32_t size, uint32_t bits,
                               uint32_t sums) {
    stream->bits = bits ? stream->bits + bits : 8 * (pel_png_stored_byte(stream->bits) + 4 + size);
    stream->adler_high =
        (stream->adler_high + size * stream->adler_low + (sums >> 16)) % PEL_ADLER_MODULUS;
    stream->adler_low = (stream->adler_low + (sums & 0xffff)) % PEL_ADLER_MODULUS;
}

/* In bytes, with the checksum at its end. */
PEL_INLINE uint64_t pel_png_stream_size(const pel_png_stream *stream) {
    return PEL_CEIL_DIV(stream->bits, 8) + PEL_ZLIB_TRAILER_SIZE;
}

PEL_INLINE uint32_t pel_png_adler(const pel_png_stream *stream) {
    return stream->adler_high << 16 | stream->adler_low;
}

/* Each IDAT chunk has 8 bytes before its share of the stream and 4 after it. */
PEL_INLINE uint64_t pel_png_place_in_body(uint64_t stream_byte) {
    return 8 + stream_byte + stream_byte / PEL_PNG_IDAT_SIZE * 12;
}

/* With IEND. */
PEL_INLINE uint64_t pel_png_body_size(uint64_t stream_size) {
    return pel_png_place_in_body(stream_size - 1) + 1 + 4 + 12;
}

typedef struct pel_png_idat {
    uint8_t *data;
    uint32_t size;
    bool is_last;
} pel_png_idat;

PEL_INLINE pel_png_idat pel_png_find_idat(uint8_t *body, uint64_t stream_size, uint64_t index) {
    const uint64_t first = index * PEL_PNG_IDAT_SIZE, left = stream_size - first;
    const pel_png_idat idat = {body + pel_png_place_in_body(first),
                               (uint32_t)PEL_MIN(left, (uint64_t)PEL_PNG_IDAT_SIZE),
                               left <= PEL_PNG_IDAT_SIZE};
    return idat;
}

/* The CRC-32 of the four letters, from which a chunk's goes on. */
#define PEL_PNG_IDAT_CRC 0x35af061eU

/* Writes what stands around a chunk's data, and IEND after the last. */
PEL_INLINE void pel_png_frame_idat(pel_png_idat idat, uint32_t crc) {
    pel_png_store_u32(idat.data - 8, idat.size);
    pel_png_store_u32(idat.data - 4, 0x49444154); /* IDAT */
    pel_png_store_u32(idat.data + idat.size, crc);
    if (idat.is_last) {
        pel_png_store_u32(idat.data + idat.size + 4, 0);
        pel_png_store_u32(idat.data + idat.size + 8, 0x49454e44); /* IEND, and its CRC */
        pel_png_store_u32(idat.data + idat.size + 12, 0xae426082);
    }
}

#endif
