#include "core/buffer.h"

#include "core/common.h"

#include <stdlib.h>
#include <string.h>

pel_status pel_buffer_reserve(pel_buffer *buffer, size_t capacity) {
    if (capacity <= buffer->capacity)
        return PEL_OK;
    capacity = PEL_MAX(capacity, buffer->capacity + buffer->capacity / 2);
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for %zu bytes", capacity);
    buffer->data = data;
    buffer->capacity = capacity;
    return PEL_OK;
}

pel_status pel_buffer_append(pel_buffer *buffer, const void *data, size_t size) {
    if (size == 0)
        return PEL_OK;
    PEL_TRY(pel_buffer_reserve(buffer, buffer->size + size));
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return PEL_OK;
}

void pel_buffer_free(pel_buffer *buffer) {
    if (!buffer)
        return;
    free(buffer->data);
    *buffer = (pel_buffer){0};
}
