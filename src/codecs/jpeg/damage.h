/* What counts as damage in a regular file's entropy-coded data, on either back end. */
#ifndef PEL_CODECS_JPEG_DAMAGE_H
#define PEL_CODECS_JPEG_DAMAGE_H

#include "core/common.h"

#include <isopel/codec.h>

PEL_BEGIN_DECLS

/* Each is set to 1 when it is found. */
typedef struct pel_damage {
    uint8_t short_data, bad_code, extra_data;
} pel_damage;

/* PEL_OK, or a warning that names the damage. */
pel_status pel_damage_status(pel_damage damage);

/* Looks for the same damage as the GPU does, in a regular sequential Huffman frame. libjpeg-turbo
 * cannot be asked: its fast path passes over invalid codes, and whether it notices spare bytes
 * depends on how far it has read ahead. `scratch` belongs to the calling thread. */
struct pel_jpeg_frame;
pel_status pel_check_sequential_data(const struct pel_jpeg_frame *frame, pel_buffer *scratch);

PEL_END_DECLS
#endif
