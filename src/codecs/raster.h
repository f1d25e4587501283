/* Pixels in ordinary memory, on their way between a file and an image. Thread-safe. */
#ifndef PEL_CODECS_RASTER_H
#define PEL_CODECS_RASTER_H

#include "core/image.h"

PEL_BEGIN_DECLS

#define PEL_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

/* The pixels are either `owned`, and then from malloc(), or borrowed from a file's bytes. */
typedef struct pel_raster {
    pel_image image;
    void *owned;
} pel_raster;

/* Uninitialised, with packed rows. */
pel_status pel_raster_alloc(pel_raster *raster, pel_shape shape);
void pel_raster_free(pel_raster *raster);

/* Describes packed rows in ordinary memory. */
pel_image pel_host_image(const void *data, pel_shape shape);

/* The layout that a file means by one to four channels. */
static inline pel_layout pel_stored_layout(int channels) {
    const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                  PEL_LAYOUT_RGBA};
    return layouts[channels - 1];
}

PEL_END_DECLS
#endif
