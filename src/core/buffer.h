#ifndef PEL_CORE_BUFFER_H
#define PEL_CORE_BUFFER_H

#include <isopel/codec.h>

PEL_BEGIN_DECLS

/* Makes room for `capacity` bytes and keeps the contents. Growth is geometric. */
pel_status pel_buffer_reserve(pel_buffer *buffer, size_t capacity);

pel_status pel_buffer_append(pel_buffer *buffer, const void *data, size_t size);

/* Adds `size` uninitialised bytes at the end and gives them, or NULL if memory has run out. */
static inline void *pel_buffer_extend(pel_buffer *buffer, size_t size) {
    const size_t end = buffer->size + size;
    if (end > buffer->capacity && pel_buffer_reserve(buffer, end) < 0)
        return NULL;
    buffer->size = end;
    return buffer->data + end - size;
}

PEL_END_DECLS
#endif
