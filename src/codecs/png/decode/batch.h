/* Files on their way through the GPU. They are cut into groups, which share an upload and each
 * launch, and which overlap with each other on the queue's lanes. */
#ifndef PEL_CODECS_PNG_DECODE_BATCH_H
#define PEL_CODECS_PNG_DECODE_BATCH_H

#include "codecs/png/decode/kernels.h"
#include "codecs/png/decode/plan.h"

#include <stdatomic.h>

/* A thread stages about this much at a time. */
enum { PEL_PNG_PIECE_SIZE = 96 << 10 };

/* Consecutive whole IDAT chunks, or a slice of a long one. */
typedef struct pel_png_piece {
    struct pel_png_file *file;
    pel_png_chunk chunk; /* the first */
    size_t chunks;       /* the whole ones */
    size_t skipped;      /* of a sliced chunk's data */
    size_t offset, size; /* within the stream */
    bool is_slice;
    /* Set by staging: a slice's checksum, or whether one of whole chunks is wrong. */
    uint32_t checksum;
    bool is_damaged;
} pel_png_piece;

/* Bytes of a group's device memory, which holds these three in turn. */
typedef struct pel_png_memory {
    size_t uploaded, zeroed, scratch;
} pel_png_memory;

typedef struct pel_png_file {
    pel_decode_item *item;
    pel_png_plan plan;
    pel_png_job job;
    pel_png_piece *pieces;
    size_t piece_count; /* 0 if the file is left to the host */
    struct pel_png_group *group;
    pel_png_memory start; /* its place in each part of the group's memory */
    bool allocated[PEL_MAX_PLANES];
} pel_png_file;

typedef struct pel_png_group {
    pel_png_file *files;
    size_t count;
    pel_png_memory memory;
    uint8_t *staging; /* pinned: the part that is uploaded */
    atomic_size_t pieces_left;
} pel_png_group;

/* staging.c: the host's work on a file, on any thread. */

static inline size_t pel_png_most_pieces(pel_bytes file) {
    return 3 * file.size / PEL_PNG_PIECE_SIZE + 1;
}

/* A file uploads its stream, zeros, and then its palette if it has one. */
static inline size_t pel_png_palette_offset(const pel_png_job *job) {
    return PEL_ROUND_UP((size_t)job->stream_size + PEL_PNG_STREAM_PADDING, 128);
}

/* Plans the file and cuts its stream into pieces. */
void pel_png_survey(pel_png_file *file);

void pel_png_stage(pel_png_piece *piece);

/* Once all its pieces are staged: the chunks' checksums and zlib's header are right. */
bool pel_png_is_staged_whole(const pel_png_file *file);

/* group.c: a group's memory and its way through the GPU. */

/* What a group of so many files uploads before their streams. */
size_t pel_png_jobs_size(size_t count);

/* What a surveyed file needs. A thread block resolves about `stretch_size` of its bytes. */
pel_png_memory pel_png_measure(pel_png_file *file, size_t stretch_size);

/* Queues the decoding of a staged group on `lane`, and records `judged` where the verdicts are in.
 */
pel_status pel_png_launch_group(pel_queue *queue, pel_queue *lane, void *judged,
                                const pel_png_group *group);

#endif
