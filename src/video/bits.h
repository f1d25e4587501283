/* Reads the fields of an H.264 or HEVC unit. */
#ifndef PEL_VIDEO_BITS_H
#define PEL_VIDEO_BITS_H

#include "video/units.h"

#include <libavutil/intreadwrite.h>

typedef struct pel_bits {
    const uint8_t *data;
    int size, byte, bit;
    bool invalid; /* a field lay past the end or out of its range */
} pel_bits;

static inline pel_bits pel_bits_of_unit(const pel_units *units) {
    return (pel_bits){.data = units->data, .size = units->size};
}

/* Gives the last 32 of them. Past the end all are 1. A 3 after two zero bytes is only stuffing. */
static inline uint32_t pel_read_bits(pel_bits *in, int count) {
    uint32_t value = 0;
    for (; count > 0; count--) {
        if (in->bit == 0 && in->byte >= 2 && in->byte < in->size &&
            AV_RB24(in->data + in->byte - 2) == 3)
            in->byte++;
        in->invalid |= in->byte >= in->size;
        value = value << 1 | (in->byte < in->size ? in->data[in->byte] >> (7 - in->bit) & 1 : 1);
        in->bit = (in->bit + 1) % 8;
        in->byte += in->bit == 0;
    }
    return value;
}

static inline bool pel_read_flag(pel_bits *in) {
    return pel_read_bits(in, 1);
}

/* An exponential Golomb code. A signed one has the same length. */
static inline uint32_t pel_read_code(pel_bits *in) {
    int zeros = 0;
    while (zeros < 31 && !pel_read_flag(in))
        zeros++;
    return (1U << zeros) - 1 + pel_read_bits(in, zeros);
}

static inline void pel_skip_codes(pel_bits *in, int count) {
    while (count-- > 0)
        pel_read_code(in);
}

/* A code that must be below `limit`. Any other is invalid, and gives 0. */
static inline int pel_read_below(pel_bits *in, int limit) {
    const uint32_t value = pel_read_code(in);
    in->invalid |= value >= (uint32_t)limit;
    return value < (uint32_t)limit ? (int)value : 0;
}

#endif
