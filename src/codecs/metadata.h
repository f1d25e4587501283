/* What the formats share for writing metadata. */
#ifndef PEL_CODECS_METADATA_H
#define PEL_CODECS_METADATA_H

#include "codecs/codec.h"

/* Whether the bytes start with an ICC profile's header. */
bool pel_is_icc_profile(pel_bytes profile);

/* Whether it is an ICC profile that does not describe pixels of this layout. */
bool pel_is_for_other_colors(pel_bytes profile, pel_layout layout);

/* Replaces `removed` bytes of the file, from `offset` on, by `records`. */
pel_status pel_splice(pel_buffer *file, size_t offset, size_t removed, const pel_buffer *records);

#endif
