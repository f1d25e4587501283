/* The formats that are coded on the host: PNG, PNM and NPY. Thread-safe. */
#ifndef PEL_CODECS_FORMATS_H
#define PEL_CODECS_FORMATS_H

#include "core/image.h"

#include <isopel/io.h>

/* Pixels in ordinary memory, which are either `owned` or borrowed from a file's bytes. */
typedef struct pel_raster {
    pel_image image;
    void *owned;
} pel_raster;

/* Uninitialised, with packed rows. */
pel_status pel_raster_alloc(pel_raster *raster, pel_shape shape);
void pel_raster_free(pel_raster *raster);

/* Describes packed rows in ordinary memory. */
pel_image pel_host_image(const void *data, pel_shape shape);

typedef struct pel_file_header {
    pel_file_info info;
    size_t metadata_size;
} pel_file_header;

/* Headers are read whatever size they claim. Pixels are read only after the caller has checked
 * the limits, as stored, and the caller frees the raster whatever the outcome. */
typedef struct pel_reader {
    pel_status (*read_header)(pel_bytes file, pel_file_header *header);
    pel_status (*read_pixels)(pel_bytes file, const pel_decode_options *options,
                              pel_raster *raster);
} pel_reader;

extern const pel_reader pel_png_reader, pel_pnm_reader, pel_npy_reader;

/* NULL for JPEG. */
const pel_reader *pel_format_reader(pel_format format);

pel_status pel_png_get_icc_profile(pel_bytes file, pel_buffer *profile);

/* These take a u8 or u16 image in host memory. */
pel_status pel_png_write(const pel_image *image, pel_bytes icc_profile, pel_buffer *file);
pel_status pel_pnm_write(const pel_image *image, pel_buffer *file);

/* The header for one image: height x width x channels. */
void pel_npy_write_header(const pel_image *image, uint8_t header[PEL_NPY_HEADER_SIZE]);

#define PEL_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

/* The layout that a file means by one to four channels. */
static inline pel_layout pel_stored_layout(int channels) {
    const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                  PEL_LAYOUT_RGBA};
    return layouts[channels - 1];
}

/* Of a file with no orientation and no profile. */
static inline pel_file_header pel_plain_header(pel_format format, pel_shape shape,
                                               size_t metadata_size) {
    return (pel_file_header){.info = {.format = format,
                                      .width = shape.width,
                                      .height = shape.height,
                                      .type = shape.type,
                                      .layout = shape.layout,
                                      .orientation = 1},
                             .metadata_size = metadata_size};
}

#endif
