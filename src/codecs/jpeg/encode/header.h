#ifndef PEL_CODECS_JPEG_ENCODE_HEADER_H
#define PEL_CODECS_JPEG_ENCODE_HEADER_H

#include "codecs/jpeg/encode/tables.h"

/* Makes `file` the segments that libjpeg-turbo writes before the entropy-coded bytes, with room
 * for `body_size` more. */
pel_status pel_write_jpeg_header(pel_buffer *file, size_t body_size, const pel_image *image,
                                 const pel_encode_options *options,
                                 const pel_quality_tables *tables, const pel_code_lists *lists);

#endif
