/* What both routes derive from a file's header and the options. */
#ifndef PEL_CODECS_PNG_DECODE_PLAN_H
#define PEL_CODECS_PNG_DECODE_PLAN_H

#include "codecs/png/decode/gamma.h"
#include "codecs/png/decode/pixel_math.h"
#include "codecs/png/header.h"

typedef struct pel_png_plan {
    pel_png_header header;
    pel_png_format format;
    pel_shape shape;     /* of the expanded pixels */
    bool is_verbatim;    /* those are the unfiltered rows themselves */
    size_t pixel_size;   /* as the filters count it: at least one byte */
    pel_png_gamma gamma; /* unless its value is 0, the expanded colours then become gray by it */
} pel_png_plan;

pel_status pel_png_make_plan(pel_bytes file, const pel_decode_options *options, pel_png_plan *plan);

/* Of so many pixels, without the byte that names the filter. */
static inline size_t pel_png_row_size(const pel_png_plan *plan, size_t width) {
    return PEL_CEIL_DIV(width * plan->format.samples * plan->format.depth, 8);
}

/* Indices past the file's colours give opaque black. */
void pel_png_fill_palette(const pel_png_header *header, uint32_t palette[PEL_PNG_PALETTE_SIZE]);

/* The compressed stream is the data of consecutive IDAT chunks, from header.pixels on. */
static inline bool pel_png_next_pixels(pel_bytes file, pel_png_chunk *chunk) {
    return pel_png_next_chunk(file, chunk) && pel_png_chunk_is(chunk, "IDAT");
}

#endif
