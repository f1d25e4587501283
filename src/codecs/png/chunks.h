/* Steps through a PNG's chunks. */
#ifndef PEL_CODECS_PNG_CHUNKS_H
#define PEL_CODECS_PNG_CHUNKS_H

#include "codecs/codec.h"

/* A chunk is its data's size, its type, the data, and a checksum of the type and the data. */
enum { PEL_PNG_SIGNATURE_SIZE = 8, PEL_PNG_CHUNK_OVERHEAD = 12 };

typedef struct pel_png_chunk {
    const uint8_t *type; /* four letters, which the data follows */
    const uint8_t *data;
    size_t size;
    bool cut; /* by the file's end: `size` is what is left, and there is no checksum */
} pel_png_chunk;

static inline uint32_t pel_png_u32(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline bool pel_png_chunk_is(const pel_png_chunk *chunk, const char *type) {
    return memcmp(chunk->type, type, 4) == 0;
}

static inline bool pel_png_has_valid_type(const pel_png_chunk *chunk) {
    for (int i = 0; i < 4; i++)
        if ((unsigned)((chunk->type[i] | ('a' - 'A')) - 'a') > 'z' - 'a')
            return false;
    return true;
}

/* Start with a zeroed chunk. False after IEND, and at the file's end. Verifies no checksum. */
static inline bool pel_png_next_chunk(pel_bytes file, pel_png_chunk *chunk) {
    const uint8_t *bytes = (const uint8_t *)file.data;
    const size_t at = chunk->type ? (size_t)(chunk->data - bytes) + chunk->size + 4
                                  : (size_t)PEL_PNG_SIGNATURE_SIZE;
    if (at + 8 > file.size || (chunk->type && pel_png_chunk_is(chunk, "IEND")))
        return false;
    const size_t size = pel_png_u32(bytes + at), left = file.size - at - 8;
    chunk->type = bytes + at + 4;
    chunk->data = bytes + at + 8;
    chunk->size = PEL_MIN(size, left);
    chunk->cut = size + 4 > left;
    return true;
}

#endif
