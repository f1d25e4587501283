/* A JPEG's application segments, and what follows its picture. All but the first are entries of
 * its row in the table. */
#ifndef PEL_CODECS_JPEG_METADATA_H
#define PEL_CODECS_JPEG_METADATA_H

#include "codecs/codec.h"

size_t pel_jpeg_profile_size(pel_bytes file);

pel_status pel_jpeg_read_metadata(pel_bytes file, pel_metadata *metadata);
pel_status pel_jpeg_add_metadata(pel_buffer *file, pel_metadata *metadata);
int64_t pel_jpeg_count_frames(pel_bytes file);

#endif
