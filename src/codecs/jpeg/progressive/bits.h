/* Reads the bits of one restart segment, from a copy without stuffed bytes. */
#ifndef PEL_CODECS_JPEG_PROGRESSIVE_BITS_H
#define PEL_CODECS_JPEG_PROGRESSIVE_BITS_H

#include "core/common.h"

#include <string.h>

/* Readable bytes past the end, more than a block or an MCU takes. Overruns are noticed after it. */
enum { PEL_BITS_PADDING = 320 };

/* A refill gives at least 57 bits. No more than PEL_BITS_READY are consumed before the next one, so
 * that a lookup need not wait for it. */
enum { PEL_LOOKUP_BITS = 11, PEL_BITS_READY = 57 - PEL_LOOKUP_BITS };

typedef struct pel_bits {
    const uint8_t *data;
    size_t position, end; /* in bits */
    uint64_t window;      /* the next bit on top */
} pel_bits;

PEL_INLINE void pel_bits_refill(pel_bits *bits) {
    uint64_t word;
    memcpy(&word, bits->data + bits->position / 8, sizeof word);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    bits->window = word << bits->position % 8;
}

PEL_INLINE pel_bits pel_bits_open(const uint8_t *data, size_t size) {
    pel_bits bits = {.data = data, .end = 8 * size};
    pel_bits_refill(&bits);
    return bits;
}

PEL_INLINE void pel_bits_skip(pel_bits *bits, size_t count) {
    bits->window <<= count;
    bits->position += count;
}

/* Appends the top `count` bits of a window, which may be none, to `earlier`. */
PEL_INLINE uint64_t pel_bits_append(uint64_t earlier, uint64_t window, size_t count) {
    return earlier << count | window >> 1 >> (~count & 63);
}

/* Refills, and appends up to 63 bits to `earlier`. */
PEL_INLINE uint64_t pel_bits_take(pel_bits *bits, uint64_t earlier, size_t count) {
    pel_bits_refill(bits);
    if (__builtin_expect(count > PEL_BITS_READY, 0)) {
        earlier = pel_bits_append(earlier, bits->window, PEL_BITS_READY);
        bits->position += PEL_BITS_READY;
        count -= PEL_BITS_READY;
        pel_bits_refill(bits);
    }
    earlier = pel_bits_append(earlier, bits->window, count);
    pel_bits_skip(bits, count);
    return earlier;
}

PEL_INLINE bool pel_bits_overrun(const pel_bits *bits) {
    return bits->position > bits->end;
}

/* The last byte has been started, and nothing after it. */
PEL_INLINE bool pel_bits_finished(const pel_bits *bits) {
    return bits->end - bits->position < 8;
}

#endif
