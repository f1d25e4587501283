/* A file's scans and tables, checked well enough to decode them without libjpeg-turbo. */
#ifndef PEL_CODECS_JPEG_FRAME_H
#define PEL_CODECS_JPEG_FRAME_H

#include "codecs/jpeg/header.h"
#include "codecs/jpeg/stuffing.h"

enum { PEL_PIECE_SIZE = 64 << 10 };

/* Entropy-coded bytes with no marker among them. Long restart segments are cut into several pieces,
 * so that threads can share them. */
typedef struct pel_jpeg_piece {
    const uint8_t *data;
    uint32_t size, length; /* with and without stuffing */
    /* Its place in the scan's stream: the segments unstuffed, each padded with zeros to 4 bytes. */
    uint32_t offset;
    bool ends_segment;
} pel_jpeg_piece;

typedef struct pel_jpeg_scan {
    pel_scan_kind kind;
    int component_count;
    int components[PEL_MAX_PLANES]; /* indexes into the frame's */
    /* Valid Huffman tables (format.h) for each of those; NULL if the scan uses none. */
    const uint8_t *dc_tables[PEL_MAX_PLANES], *ac_tables[PEL_MAX_PLANES];
    int first, last;               /* coefficients, in zigzag order */
    int high_bit, low_bit;         /* of successive approximation */
    int32_t mcu_columns, mcu_rows; /* with one component, an MCU is one block */
    uint32_t segment_mcus;         /* the restart interval, or else all MCUs */
    uint32_t segment_count;        /* every one of them is there, though maybe cut short */
    size_t first_piece, piece_count;
    uint32_t stream_size;
} pel_jpeg_scan;

/* Start from {0}. Parsing into it again reuses its memory. It points into the file. */
typedef struct pel_jpeg_frame {
    pel_bytes file;
    pel_jpeg_header header;
    /* Only libjpeg-turbo knows what to make of the file, and the fields below mean nothing: its
     * structure is damaged, or it is progressive and incomplete, which calls for smoothing. */
    bool irregular;
    /* Where the data of the only scan starts, if pel_jpeg_skim() has not read it; else NULL. The
     * scan has no pieces yet, and its stream_size is an upper bound. */
    const uint8_t *unread;
    const char *warning;                       /* or NULL */
    uint16_t quantization[PEL_MAX_PLANES][64]; /* by component, in zigzag order */
    pel_buffer scans, pieces;
} pel_jpeg_frame;

/* Motion JPEG leaves these out. By class (DC, AC) and slot. */
typedef struct pel_standard_tables {
    uint8_t tables[2][2][PEL_MAX_TABLE_SIZE];
} pel_standard_tables;

/* Measuring the data is nearly all of parsing. This does it ahead, on any thread, for the file's
 * `index`th stretch of PEL_PIECE_SIZE bytes. */
pel_stuffed_run pel_survey_stretch(pel_bytes file, size_t index);

/* `options` has its limits' defaults filled in. Fails for files past them, and for kinds of JPEG
 * that cannot be decoded. `survey` is NULL, or has each whole stretch of the file. */
pel_status pel_jpeg_parse(pel_bytes file, const pel_decode_options *options,
                          const pel_standard_tables *standard, const pel_stuffed_run *survey,
                          pel_jpeg_frame *frame);

/* The same, but it leaves the data unread where the file seems to hold one sequential Huffman scan
 * and nothing after it, which saves a pass over its bytes. Of a progressive Huffman file it reads
 * the header alone. */
pel_status pel_jpeg_skim(pel_bytes file, const pel_decode_options *options,
                         const pel_standard_tables *standard, pel_jpeg_frame *frame);

/* Reads that data while it writes the scan's stream for upload. False if the file is not as it
 * seemed, or memory runs out; the scan then has no pieces, and the file must be parsed again. */
bool pel_jpeg_unstuff_unread(pel_jpeg_frame *frame, uint8_t *stream);

void pel_jpeg_frame_free(pel_jpeg_frame *frame);

static inline bool pel_is_progressive_huffman(const pel_jpeg_info *info) {
    return info->process == PEL_JPEG_PROGRESSIVE && !info->arithmetic;
}

static inline const pel_jpeg_scan *pel_frame_scans(const pel_jpeg_frame *frame) {
    return (const pel_jpeg_scan *)frame->scans.data;
}

static inline size_t pel_frame_scan_count(const pel_jpeg_frame *frame) {
    return frame->scans.size / sizeof(pel_jpeg_scan);
}

static inline uint32_t pel_scan_mcu_blocks(const pel_jpeg_frame *frame, const pel_jpeg_scan *scan) {
    int blocks = 0;
    for (int place = 0; place < scan->component_count; place++) {
        const pel_jpeg_component *own = &frame->header.info.components[scan->components[place]];
        blocks += own->horizontal * own->vertical;
    }
    return scan->component_count > 1 ? (uint32_t)blocks : 1;
}

static inline const pel_jpeg_piece *pel_scan_pieces(const pel_jpeg_frame *frame,
                                                    const pel_jpeg_scan *scan) {
    return (const pel_jpeg_piece *)frame->pieces.data + scan->first_piece;
}

/* The data between two restart markers, or all of a scan that has none, in the scan's stream. */
typedef struct pel_jpeg_segment {
    uint32_t offset, length;
} pel_jpeg_segment;

/* The segment that starts with piece `*next`, which moves past it. */
static inline pel_jpeg_segment pel_next_segment(const pel_jpeg_piece **next) {
    const pel_jpeg_piece *first = *next, *last = first;
    while (!last->ends_segment)
        last++;
    *next = last + 1;
    return (pel_jpeg_segment){first->offset, last->offset + last->length - first->offset};
}

/* Writes the pieces from `first` to before `end` at their places in the scan's stream. */
void pel_scan_unstuff(const pel_jpeg_frame *frame, const pel_jpeg_scan *scan, size_t first,
                      size_t end, pel_unstuffer unstuff, uint8_t *stream);

static inline size_t pel_table_size(const uint8_t *table) {
    size_t size = PEL_CODE_LENGTHS;
    for (int i = 0; i < PEL_CODE_LENGTHS; i++)
        size += table[i];
    return size;
}

#endif
