/* Lays a file out in its chunk's arena and writes its jobs. The same code first runs with no chunk,
 * to measure. */
#ifndef PEL_CODECS_JPEG_DECODE_LAYOUT_H
#define PEL_CODECS_JPEG_DECODE_LAYOUT_H

#include "codecs/jpeg/decode/batch.h"

#include <string.h>

typedef struct pel_layout_state {
    pel_decode_file *file;
    const pel_chunk *chunk; /* NULL while measuring */
    pel_chunk_usage used;   /* from the arena's start */
    pel_idct_job idcts[PEL_MAX_PLANES];
} pel_layout_state;

static inline size_t pel_take_room(size_t *used, size_t size) {
    const size_t offset = *used;
    *used += PEL_ROUND_UP(size, PEL_ARENA_ALIGNMENT);
    return offset;
}

static inline void *pel_staged_at(const pel_chunk *chunk, size_t offset) {
    return (uint8_t *)chunk->staging->data + offset;
}

static inline void pel_put_job(const pel_chunk *chunk, const pel_job_list *list, uint32_t index,
                               const void *job, size_t size, uint32_t end) {
    memcpy(pel_staged_at(chunk, list->jobs + index * size), job, size);
    ((uint32_t *)pel_staged_at(chunk, list->ends))[index] = end;
}

/* layout_scans.c: the scans of a file on the GPU route, which is the `index`th of its batch. Tells
 * each component's job in `idcts` where its coefficients come from. */
void pel_describe_scans(pel_layout_state *state, uint32_t index);

#endif
