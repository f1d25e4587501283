/* What a PNG says before its pixels, judged as libpng judges it. */
#ifndef PEL_CODECS_PNG_HEADER_H
#define PEL_CODECS_PNG_HEADER_H

#include "codecs/png/chunks.h"

PEL_BEGIN_DECLS

/* The bits of a colour type. */
enum { PEL_PNG_PALETTE = 1, PEL_PNG_COLOR = 2, PEL_PNG_ALPHA = 4 };

typedef struct pel_png_header {
    int32_t width, height;
    int depth, color_type;
    bool interlaced;
    pel_bytes palette;      /* of a palette file only: three bytes for each colour */
    pel_bytes transparency; /* tRNS, if it is valid */
    pel_png_chunk pixels;   /* the first IDAT */
} pel_png_header;

pel_status pel_png_read_header(pel_bytes file, pel_png_header *header);

/* The same, but a file that ends within its header gives PEL_END. */
pel_status pel_png_try_header(pel_bytes file, pel_png_header *header);

/* The chunk is whole and its checksum holds. */
bool pel_png_is_intact(const pel_png_chunk *chunk);

PEL_END_DECLS
#endif
