#ifndef PEL_CORE_BUFFER_H
#define PEL_CORE_BUFFER_H

#include <isopel/codec.h>

PEL_BEGIN_DECLS

/* Makes room for `capacity` bytes and keeps the contents. Growth is geometric. */
pel_status pel_buffer_reserve(pel_buffer *buffer, size_t capacity);

pel_status pel_buffer_append(pel_buffer *buffer, const void *data, size_t size);

PEL_END_DECLS
#endif
