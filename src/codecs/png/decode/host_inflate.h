/* Inflates a PNG's pixels on the host, and gives the verdict on a damaged file for both routes. */
#ifndef PEL_CODECS_PNG_DECODE_HOST_INFLATE_H
#define PEL_CODECS_PNG_DECODE_HOST_INFLATE_H

#include "codecs/png/decode/plan.h"

/* Writes at most `size` bytes, and sets `written`. A stream that ends early, or that goes on past
 * that size, gives a warning. */
pel_status pel_png_inflate(pel_bytes file, const pel_png_header *header, uint8_t *bytes,
                           size_t size, size_t *written);

#endif
