/* What the host tells the decoder's kernels. docs/jpeg-decoder.md explains the stages.
 *
 * The files that share a launch live in one piece of device memory, the arena, and every size_t
 * below is an offset into it. */
#ifndef PEL_CODECS_JPEG_DECODE_JOBS_H
#define PEL_CODECS_JPEG_DECODE_JOBS_H

#include "codecs/jpeg/damage.h"
#include "codecs/jpeg/decode/pixel_math.h"
#include "codecs/jpeg/format.h"
#include "core/queue.h"

PEL_BEGIN_DECLS

/* A thread decodes a subsequence of a scan. An odd number of words puts neighbouring threads in
 * different banks of shared memory. */
enum { PEL_SUBSEQUENCE_WORDS = 33, PEL_SUBSEQUENCE_BITS = 32 * PEL_SUBSEQUENCE_WORDS };

/* A thread block decodes a group of subsequences, after a lead-in from the group before it that
 * nearly always brings it into step. */
enum {
    PEL_GROUP_THREADS = 256,
    PEL_GROUP_LEAD = 16,
    PEL_GROUP_SIZE = PEL_GROUP_THREADS - PEL_GROUP_LEAD
};

enum { PEL_IDCT_THREADS = 128 };
enum { PEL_TILE_WIDTH = 256, PEL_TILE_ROWS = 8 };

/* A lookup covers codes of up to 10 bits, and longer ones that start with seven ones. */
enum { PEL_LOOKUP_SIZE = 1536 };

/* A group's subsequences, the longest block's overhang, the walk's look ahead, and alignment. */
enum { PEL_GROUP_WORDS = PEL_ROUND_UP(PEL_GROUP_THREADS * PEL_SUBSEQUENCE_WORDS + 62 + 8, 4) };

/* A scan's lookups share a block's shared memory with those words and the threads' states. A scan
 * has up to eight; sm_75 has room for four. */
static inline size_t pel_lookups_that_fit(const pel_gpu *gpu) {
    const size_t others = 4 * PEL_GROUP_WORDS + 24 * PEL_GROUP_THREADS;
    return (PEL_MAX(gpu->max_shared_memory, others) - others) / (4 * PEL_LOOKUP_SIZE);
}

typedef struct pel_huffman_lookup {
    uint32_t strides[PEL_LOOKUP_SIZE]; /* to pass several symbols at once; a band's are single */
    union {                            /* for decoding them */
        uint16_t symbols[PEL_LOOKUP_SIZE];
        uint32_t steps[PEL_LOOKUP_SIZE]; /* of PEL_TABLE_AC */
    };
    uint8_t table[PEL_MAX_TABLE_SIZE]; /* for the codes that are in neither */
} pel_huffman_lookup;

typedef enum pel_table_use {
    PEL_TABLE_DC,
    PEL_TABLE_AC,
    PEL_TABLE_LONE_DC, /* of a progressive scan, where the DC is all of a block */
    PEL_TABLE_BAND,    /* of a progressive AC scan, where one code can end many blocks */
} pel_table_use;

typedef struct pel_table_job {
    uint8_t table[PEL_MAX_TABLE_SIZE];
    size_t lookup;
    pel_table_use use;
} pel_table_job;

/* The data between two restart markers, or all of a scan that has none. */
typedef struct pel_segment {
    uint32_t first_word, bits;
    uint32_t first_subsequence;
    uint32_t decoded_blocks; /* the GPU lowers it where the data runs out; later blocks are zero */
} pel_segment;

/* Where a block's AC coefficients start. */
typedef struct pel_block_entry {
    uint32_t position;
    uint16_t dc;      /* relative to the subsequence in which the block starts, plus 2^15 */
    uint16_t dc_bits; /* from the block's start to `position` */
} pel_block_entry;

/* In a progressive AC scan a block's entry is one word: four times the position of its bits, plus
 * this unless an earlier block's end-of-band run covers it. */
enum { PEL_BLOCK_HAS_CODES = 1 };

/* Keeps such entries, and a round of the refining walk more, within 31 bits. */
enum { PEL_MAX_BAND_STREAM_SIZE = 1 << 25 };

/* The coefficients, in zigzag order, and the lowest of their bits that a scan gives. */
typedef struct pel_band {
    uint8_t first, last, low_bit;
    uint8_t kind; /* pel_scan_kind */
} pel_band;

/* A blank block repeats the DC value and has no AC. These are the codes of one period of them. */
enum { PEL_BLANK_WORDS = 3 };
typedef struct pel_blank_pattern {
    uint32_t words[PEL_BLANK_WORDS + 1];    /* the period over and over */
    uint8_t starts[PEL_MAX_MCU_BLOCKS + 1]; /* of each block in it, then its end */
    uint8_t bits;                           /* 0 if the tables lack those codes, or they are long */
} pel_blank_pattern;

/* A scan that can be walked without knowing any other: all but the refining ones. */
typedef struct pel_scan_job {
    size_t stream, segments, lookups;
    size_t states, block_counts, dc_sums; /* one for each subsequence */
    size_t summaries, group_dc_sums;      /* one for each group */
    size_t board;                         /* pel_scan_board */
    size_t entries;                       /* one for each block */
    /* For a band of a component that is refined later, or else 0: a word for each block, with bit k
     * set if its coefficient k is not zero. */
    size_t histories;
    pel_band band;
    uint32_t stream_words, segment_count, subsequence_count, lookup_count;
    uint32_t block_count, segment_blocks, mcu_blocks;
    /* Three bits for each block of the MCU: its lookups, and its component's place in the scan. */
    uint32_t dc_lookups, ac_lookups, components;
    /* The number of blocks after which the lookups repeat. Only the place within that
     * period shows in the data, so only that can synchronise. */
    uint32_t period;
    uint32_t file; /* in the batch */
    pel_blank_pattern blank;
} pel_scan_job;

/* A block's three bits of dc_lookups, ac_lookups or components. */
PEL_INLINE uint32_t pel_field_at(uint32_t fields, uint32_t block) {
    return fields >> 3 * block & 7;
}

/* What all of a scan's groups read and write. */
typedef struct pel_scan_board {
    uint64_t hint; /* a true block's position and phase, in data that will not fall into step */
    uint32_t indexed_groups;
} pel_scan_board;

/* An AC refinement. A thread block walks a series of whole segments. */
typedef struct pel_refinement_job {
    size_t stream, segments, lookup, entries;
    size_t histories, new_histories; /* the second is 0 if no scan will read them */
    uint32_t stream_words, block_count, segment_blocks, series_blocks;
    uint32_t file;
    pel_band band;
    bool follows_refinement; /* which is writing `histories` meanwhile */
} pel_refinement_job;

PEL_INLINE uint32_t pel_series_blocks(uint32_t segment_blocks) {
    enum { ENOUGH_BLOCKS = 512 };
    return PEL_ROUND_UP(ENOUGH_BLOCKS, segment_blocks);
}

/* Where a component's blocks come in a scan. */
typedef struct pel_block_order {
    uint32_t mcu_columns;
    uint8_t mcu_blocks, first_in_mcu, horizontal, vertical;
} pel_block_order;

/* What a progressive scan adds to a component's blocks, after the first of their DC. */
typedef struct pel_later_scan {
    size_t stream, lookup, entries; /* a DC refinement has only the first */
    uint32_t stream_words, segment_blocks;
    pel_block_order order;
    pel_band band;
} pel_later_scan;

/* The inverse DCT of a rectangle of one component's blocks. */
typedef struct pel_idct_job {
    uint16_t quantization[64];
    size_t samples;
    pel_rect blocks;
    int32_t real_columns; /* blocks from there on only pad the rows of samples */
    int32_t block_size;
    /* Either the host has decoded the coefficients, */
    size_t coefficients;
    int32_t coefficient_columns; /* or this is 0, and they come from the scans. */
    uint32_t later_scan_count;
    size_t later_scans;
    pel_block_order order;
    pel_scan_job scan;
} pel_idct_job;

/* Only the samples that the picture needs are in memory. Rows start at multiples of 8. */
typedef struct pel_sample_plane {
    int64_t origin; /* the offset that sample (0, 0) would have */
    int32_t pitch, width, height;
    uint8_t ratio_x, ratio_y;
    bool interpolated;
} pel_sample_plane;

/* From samples to the destination. Tiles start at a multiple of 8 columns. */
typedef struct pel_picture_job {
    pel_pixel_target target;
    pel_sample_plane planes[PEL_MAX_PLANES];
    pel_rect source;
    pel_layout color_space;
    int32_t component_count, tile_columns;
    /* 1 or 2 for the commonest pictures: 4:4:4 or 4:2:0 YCbCr, to plain rows of RGB or BGR. */
    int32_t chroma_ratio;
} pel_picture_job;

/* Jobs of different sizes share a launch: job i has the thread blocks from ends[i - 1] to ends[i].
 */
typedef struct pel_job_list {
    size_t jobs, ends;
    uint32_t count, blocks;
} pel_job_list;

typedef struct pel_chunk_jobs {
    pel_job_list tables, scans, refinements, idcts, pictures;
    uint32_t most_lookups; /* of any scan */
    int32_t tile_height;   /* a multiple of PEL_TILE_ROWS */
} pel_chunk_jobs;

pel_status pel_launch_lookups(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs);
/* Finds every block of every scan. `damage`, in pinned memory, has an entry for each file. */
pel_status pel_launch_indexing(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs,
                               pel_damage *damage);
pel_status pel_launch_refinements(const pel_queue *queue, uint8_t *arena,
                                  const pel_chunk_jobs *jobs, pel_damage *damage);
pel_status pel_launch_idcts(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs);
pel_status pel_launch_pictures(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs);

PEL_END_DECLS
#endif
