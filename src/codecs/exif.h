#ifndef PEL_CODECS_EXIF_H
#define PEL_CODECS_EXIF_H

#include <stddef.h>
#include <stdint.h>

/* The orientation in EXIF data that starts at its TIFF header: 1 to 8, and 1 if it has none. */
int pel_exif_orientation(const uint8_t *tiff, size_t size);

#endif
