/* Rewrites VP9 pictures for NVDEC, which reports no damage in them. Where a damaged tile needs more
 * bytes than it has, NVDEC reads what an earlier picture left in its buffer, and then stops, which
 * leaves the rest of the surface as it was. */
#ifndef PEL_VIDEO_VP9_H
#define PEL_VIDEO_VP9_H

#include "video/units.h"

/* Its data is a header, a table of probabilities and the tiles. The rest is from that header. */
typedef struct pel_vp9_picture {
    pel_bytes data;
    unsigned header_size, probabilities_size;
    uint16_t width, height;
    uint8_t log2_tile_columns, log2_tile_rows;
} pel_vp9_picture;

/* The same picture with zeros after each tile, as libavcodec imagines them. False if libavcodec
 * would refuse the tiles, or if memory runs out. */
bool pel_vp9_pad_tiles(const pel_vp9_picture *picture, pel_byte_stream *padded);

/* A gray picture that goes with this keyframe's header. */
bool pel_vp9_make_blank(const pel_vp9_picture *keyframe, pel_byte_stream *blank);

#endif
