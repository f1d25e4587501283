/* Gray from the colours of a file that states its gamma. OpenCV leaves that to libpng, which mixes
 * them in linear light; this follows the arithmetic of libpng 1.6. */
#ifndef PEL_CODECS_PNG_DECODE_GAMMA_H
#define PEL_CODECS_PNG_DECODE_GAMMA_H

#include "codecs/png/header.h"

typedef struct pel_png_gamma {
    int32_t value;    /* in 100000ths; 0 if the file states none, or one near 1 */
    int ignored_bits; /* of 16-bit samples: those that sBIT calls insignificant, up to 8 */
} pel_png_gamma;

pel_png_gamma pel_png_find_gamma(pel_bytes file, const pel_png_header *header);

/* Turns a packed RGB or RGBA image into a packed gray one, in place. */
pel_status pel_png_gray_by_gamma(pel_png_gamma gamma, pel_image *image);

#endif
