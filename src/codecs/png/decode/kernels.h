/* What the host and the kernels of the PNG decoder share. docs/png.md explains the stages.
 *
 * The kernels decode only what is plainly right. At anything else they give the file up, and the
 * host gives its pixels or its error. Positions in the compressed stream count bits. */
#ifndef PEL_CODECS_PNG_DECODE_KERNELS_H
#define PEL_CODECS_PNG_DECODE_KERNELS_H

#include "codecs/arrange_math.h"
#include "codecs/png/decode/pixel_math.h"
#include "codecs/png/deflate.h"
#include "core/queue.h"

PEL_BEGIN_DECLS

enum {
    /* Of the compressed stream. The search keeps one header for each cell. */
    PEL_PNG_CELL_SIZE = 1024,
    PEL_PNG_SEARCH_SIZE = 32 << 10, /* what a thread block searches */
    PEL_PNG_STREAM_PADDING = 640,   /* zeros after it: more than the longest header */
    PEL_PNG_WALKERS = 256,          /* the threads that share a segment */
    PEL_PNG_SEGMENT_BITS = PEL_PNG_WALKERS * 1055,

    /* Of the inflated bytes. A thread block resolves the matches of a stretch, tile after tile. */
    PEL_PNG_WARP_SIZE = 256, /* a warp's share of a tile */
    PEL_PNG_TILE_SIZE = 4096,

    /* Of the picture. */
    PEL_PNG_BAND_ROWS = 32,
    PEL_PNG_BLOCK_PIXELS = 8192,

    /* The most shared memory that a kernel needs. */
    PEL_PNG_SHARED_SIZE = 2 * PEL_DEFLATE_WINDOW + 1024,
};

/* The fixed code has two unused symbols in each alphabet. */
enum { PEL_PNG_SYMBOL_SLOTS = 288, PEL_PNG_DISTANCE_SLOTS = 32 };

typedef struct pel_png_block_header {
    uint32_t start, symbols_start;
    bool is_last;
    /* It has the fixed code and is not the last, so further such blocks count as part of it. */
    bool joins_fixed;
    uint8_t lengths[PEL_PNG_SYMBOL_SLOTS + PEL_PNG_DISTANCE_SLOTS];
} pel_png_block_header;

typedef enum pel_png_outcome {
    PEL_PNG_GOES_ON,
    PEL_PNG_ENDS_BLOCK,
    PEL_PNG_INVALID
} pel_png_outcome;

/* As much of one deflate block as a thread block reads at once. */
typedef struct pel_png_segment {
    uint32_t header;       /* its index, or PEL_PNG_STORED */
    uint32_t block_start;  /* where that header is */
    uint32_t start, limit; /* it has the symbols that start between these, up to the block's end */
    uint32_t entry, exit;  /* its first symbol, and what follows its last */
    uint32_t size, offset; /* of its inflated bytes; PEL_PNG_UNUSED if it was a wrong guess */
    uint32_t walkers;      /* the threads that have symbols */
    uint16_t outcome;
    bool is_last, joins_fixed;
} pel_png_segment;

#define PEL_PNG_STORED UINT32_MAX
#define PEL_PNG_UNUSED UINT32_MAX

/* Where a thread's symbols start within its part of a segment, and its bytes within the segment's.
 */
typedef struct pel_png_part {
    uint32_t entry : 6, offset : 26;
} pel_png_part;

typedef struct pel_png_progress {
    unsigned long long sum, weighted_sum; /* for Adler-32 */
    uint32_t checksum;                    /* as the stream states it */
    uint32_t segments, finished_bands, bad_bands, given_up;
} pel_png_progress;

typedef struct pel_png_job {
    const uint32_t *stream; /* the IDAT chunks' data, joined */
    uint32_t stream_size, inflated_size, stretch_size;
    uint32_t cells, spare_headers, segment_capacity;
    uint32_t row_size, height, pixel_size, pitch; /* a pixel counts as at least one byte */
    uint32_t *decoded;                            /* in pinned memory; set if all is well */

    /* These start as zeros. */
    pel_png_progress *progress;
    uint32_t *found;        /* for each cell, whether it has a header; then a list of those cells */
    uint32_t *match_starts; /* a bit for each inflated byte */
    uint32_t *open_matches; /* for each PEL_PNG_WARP_SIZE bytes, the match that runs into them */
    uint64_t *last_rows;    /* of each band: words of pixels, with a flag that they have come */
    uint8_t *literals;      /* the inflated bytes, with each match described in its first three */

    pel_png_block_header *headers; /* those of the cells, and then the spare ones */
    pel_png_segment *segments;
    pel_png_part *parts; /* PEL_PNG_WALKERS for each segment */
    uint16_t *marked;    /* from the second stretch on: a byte, or a place in the window before */
    uint8_t *filtered;   /* the inflated bytes */
    uint8_t *rows;       /* unfiltered, in the memory of `literals`; see pel_png_row_offset() */

    pel_png_format format;
    const uint32_t *palette;
    pel_arrangement arrangement;
    bool is_verbatim;    /* the destination's rows are parts of the file's */
    uint32_t pixel_step; /* in the destination, in bytes */
    struct {
        uint8_t *data;
        size_t pitch;
    } planes[PEL_MAX_PLANES]; /* one for each channel, even if they are interleaved */
} pel_png_job;

/* Unfiltering takes whole words and whole pixels at a step. */
PEL_INLINE uint32_t pel_png_step_size(uint32_t pixel_size) {
    return pixel_size % 3 == 0 ? 12 : pixel_size == 8 ? 8 : 4;
}

/* Each row of a band is a step behind the one above, and is shifted so that its stores align. */
PEL_INLINE size_t pel_png_row_offset(const pel_png_job *job, uint32_t y) {
    return (size_t)y * job->pitch + y * pel_png_step_size(job->pixel_size) % 16;
}

/* The ways in which kernels share a file among thread blocks. */
typedef enum pel_png_sharing {
    PEL_PNG_BY_SEARCH,
    PEL_PNG_BY_SEGMENT,
    PEL_PNG_BY_STRETCH,
    PEL_PNG_BY_BAND,
    PEL_PNG_BY_PIXELS,
    PEL_PNG_SHARINGS
} pel_png_sharing;

/* The files of a launch, in device memory. */
typedef struct pel_png_jobs {
    const pel_png_job *jobs;
    uint32_t count;
    const uint32_t *ends[PEL_PNG_SHARINGS]; /* for pel_find_job() */
    uint32_t blocks[PEL_PNG_SHARINGS];
} pel_png_jobs;

/* In the order in which they run. */
pel_status pel_png_launch_search(const pel_queue *queue, const pel_png_jobs *jobs);
pel_status pel_png_launch_segments(const pel_queue *queue, const pel_png_jobs *jobs);
pel_status pel_png_launch_matches(const pel_queue *queue, const pel_png_jobs *jobs);
pel_status pel_png_launch_unfiltering(const pel_queue *queue, const pel_png_jobs *jobs);
pel_status pel_png_launch_pictures(const pel_queue *queue, const pel_png_jobs *jobs);

PEL_END_DECLS
#endif
