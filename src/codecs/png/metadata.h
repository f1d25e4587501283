/* The entries of PNG's row that read and write its side chunks. */
#ifndef PEL_CODECS_PNG_METADATA_H
#define PEL_CODECS_PNG_METADATA_H

#include "codecs/codec.h"

pel_status pel_png_read_metadata(pel_bytes file, pel_metadata *metadata);
pel_status pel_png_add_metadata(pel_buffer *file, pel_metadata *metadata);

#endif
