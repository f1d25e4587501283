/* The CPU back end takes a row in spans that stay in the first cache, and passes each through a few
 * loops simple enough to vectorise. These are the loops that several operations share. */
#ifndef PEL_OPS_SPANS_H
#define PEL_OPS_SPANS_H

#include "core/image.h"

enum { PEL_SPAN = 512 };

/* Before a loop whose output may be the very same memory as its input, or else is disjoint. */
#if defined(__GNUC__) && !defined(__clang__)
#define PEL_IN_PLACE_LOOP _Pragma("GCC ivdep")
#else
#define PEL_IN_PLACE_LOOP
#endif

void pel_span_to_floats(const void *elements, pel_type type, float *values, int count);

/* Rounds and saturates. */
void pel_span_from_floats(const float *values, void *elements, pel_type type, int count);

/* Rearranges the channels of pixels. */
typedef struct pel_shuffle {
    int source_size, destination_size; /* of a pixel */
    int step;                          /* pixels that fit 16 bytes on both sides */
    int8_t from[16];                   /* for each byte written, the byte read, or -1 */
    uint8_t fill[16];                  /* the byte written in place of -1 */
} pel_shuffle;

/* Channel c of a result is the source's channel map[c], or the element `fill` if there is none. */
pel_shuffle pel_make_shuffle(int element_size, int source_channels, int destination_channels,
                             const uint8_t *map, uint32_t fill);

/* The two do not overlap. */
void pel_span_shuffle(const pel_shuffle *shuffle, const void *source, void *destination, int count);

#endif
