/* How a match waits among the literals until it is resolved. */
#ifndef PEL_CODECS_PNG_DECODE_MATCHES_CUH
#define PEL_CODECS_PNG_DECODE_MATCHES_CUH

#include "codecs/png/decode/share.cuh"

/* Its length and distance fit the three bytes that the shortest match leaves free. Above them, an
 * open match has how many of its bytes have gone by, which is never 0. */
enum { MATCH_BITS = 23 };

PEL_DEVICE uint32_t pack_match(uint32_t length, uint32_t distance) {
    return (length - PEL_DEFLATE_MIN_MATCH) | (distance - 1) << 8;
}

PEL_DEVICE int match_length(uint32_t match) {
    return (int)(match & 255) + PEL_DEFLATE_MIN_MATCH;
}

PEL_DEVICE int match_distance(uint32_t match) {
    return (int)(match >> 8 & (PEL_DEFLATE_WINDOW - 1)) + 1;
}

#endif
