/* The hand-over from entropy decoding on the host to the GPU. */
#ifndef PEL_CODECS_JPEG_COEFFICIENTS_H
#define PEL_CODECS_JPEG_COEFFICIENTS_H

#include "codecs/jpeg/frame.h"

/* A component's blocks, row by row, padded to whole MCUs of the frame. A block is 64 quantised
 * coefficients in zigzag order. The memory is aligned to 128 bytes and starts uninitialised; blocks
 * of the padding, which hold no sample of the picture, may stay so. */
typedef struct pel_coefficient_plane {
    int16_t *blocks;
    int32_t columns, rows;
} pel_coefficient_plane;

/* A plane's size, without memory. */
static inline pel_coefficient_plane pel_coefficient_grid(const pel_jpeg_header *header,
                                                         int component) {
    const pel_jpeg_component *sampling = &header->info.components[component];
    return (pel_coefficient_plane){
        NULL, PEL_CEIL_DIV(header->info.width, 8 * header->max_horizontal) * sampling->horizontal,
        PEL_CEIL_DIV(header->info.height, 8 * header->max_vertical) * sampling->vertical};
}

static inline size_t pel_coefficient_size(const pel_jpeg_header *header, int component) {
    const pel_coefficient_plane grid = pel_coefficient_grid(header, component);
    return (size_t)grid.columns * (size_t)grid.rows * 64 * sizeof(int16_t);
}

/* Fills a plane for each component of a regular frame, with its warning or error as the status.
 * `scratch` belongs to the calling thread, and is kept between calls. */
pel_status pel_jpeg_read_coefficients(const pel_jpeg_frame *frame,
                                      const pel_decode_options *options, pel_buffer *scratch,
                                      const pel_coefficient_plane *planes);

#endif
