/* Every scan has a bit stream of its own, so all of them can advance together, a row of MCUs at a
 * time. The row stays in the cache until its last scan is done, and goes to memory once. */
#include "codecs/jpeg/progressive/progressive.h"

#include "codecs/jpeg/progressive/scans.h"
#include "core/buffer.h"

typedef struct scan_reader {
    const pel_jpeg_scan *scan;
    const pel_codes *codes;
    const uint8_t *stream;
    const pel_jpeg_piece *next_piece;
    uint32_t mcus_left; /* in the segment */
    pel_scan_state state;
} scan_reader;

typedef struct frame_reader {
    const pel_jpeg_info *info;
    int component_count;
    const pel_coefficient_plane *planes;
    uint64_t *bitmaps[PEL_MAX_PLANES]; /* of the current row of MCUs */
    scan_reader *scans;
    size_t scan_count;
    pel_instruction_set instructions;
} frame_reader;

static int table_count(const pel_jpeg_scan *scan) {
    return scan->kind == PEL_SCAN_DC_REFINE ? 0 : scan->component_count;
}

static size_t blocks_in_mcu_row(const frame_reader *reader, int component) {
    return (size_t)reader->planes[component].columns *
           (size_t)reader->info->components[component].vertical;
}

static int16_t *block_at(const frame_reader *reader, int component, size_t x, size_t y) {
    const pel_coefficient_plane *plane = &reader->planes[component];
    return plane->blocks + 64 * (y * (size_t)plane->columns + x);
}

/* The scratch holds the scans' readers, the bitmaps, the tables and the streams, in that order. */
static pel_status open_scans(frame_reader *reader, const pel_jpeg_frame *frame,
                             pel_buffer *scratch) {
    const pel_jpeg_scan *scans = pel_frame_scans(frame);
    size_t size = reader->scan_count * sizeof(scan_reader) + PEL_BITS_PADDING, tables = 0;
    for (int i = 0; i < reader->component_count; i++)
        size += blocks_in_mcu_row(reader, i) * sizeof(uint64_t);
    for (size_t i = 0; i < reader->scan_count; i++) {
        tables += (size_t)table_count(&scans[i]);
        size += scans[i].stream_size;
    }
    PEL_TRY(pel_buffer_reserve(scratch, size + tables * sizeof(pel_codes)));

    reader->scans = (scan_reader *)scratch->data;
    uint64_t *bitmaps = (uint64_t *)(reader->scans + reader->scan_count);
    for (int i = 0; i < reader->component_count; i++) {
        reader->bitmaps[i] = bitmaps;
        bitmaps += blocks_in_mcu_row(reader, i);
    }
    pel_codes *codes = (pel_codes *)bitmaps;
    uint8_t *stream = (uint8_t *)(codes + tables);
    for (size_t i = 0; i < reader->scan_count; i++) {
        const pel_jpeg_scan *scan = &scans[i];
        reader->scans[i] = (scan_reader){.scan = scan,
                                         .codes = codes,
                                         .stream = stream,
                                         .next_piece = pel_scan_pieces(frame, scan)};
        for (int place = 0; place < table_count(scan); place++)
            pel_codes_build(codes++, scan->first ? scan->ac_tables[place] : scan->dc_tables[place],
                            scan->kind, scan->low_bit);
        pel_scan_unstuff(frame, scan, 0, scan->piece_count, pel_unstuff, stream);
        stream += scan->stream_size;
    }
    memset(stream, 0, PEL_BITS_PADDING);
    return PEL_OK;
}

/* False unless the segment before it was used up exactly. */
static bool next_segment(scan_reader *reader) {
    if (!pel_bits_finished(&reader->state.bits))
        return false;
    const pel_jpeg_segment segment = pel_next_segment(&reader->next_piece);
    reader->mcus_left = reader->scan->segment_mcus;
    reader->state =
        (pel_scan_state){.bits = pel_bits_open(reader->stream + segment.offset, segment.length)};
    return true;
}

static pel_mcu_run find_mcus(const frame_reader *reader, const pel_jpeg_scan *scan, size_t x,
                             size_t y, size_t count) {
    pel_mcu_run run = {.count = count};
    for (int place = 0; place < scan->component_count; place++) {
        const int component = scan->components[place];
        const pel_jpeg_component *sampling = &reader->info->components[component];
        const size_t across = scan->component_count > 1 ? (size_t)sampling->horizontal : 1;
        const size_t down = scan->component_count > 1 ? (size_t)sampling->vertical : 1;
        for (size_t row = y * down; row < (y + 1) * down; row++)
            for (size_t column = x * across; column < (x + 1) * across; column++)
                run.members[run.member_count++] =
                    (pel_mcu_member){block_at(reader, component, column, row), 64 * across, place};
    }
    return run;
}

static bool decode_run(const frame_reader *reader, scan_reader *own, size_t x, size_t y,
                       size_t count) {
    const pel_jpeg_scan *scan = own->scan;
    if (scan->first == 0) {
        const pel_mcu_run run = find_mcus(reader, scan, x, y, count);
        return pel_decode_dc_run(scan, own->codes, &own->state, &run);
    }
    const int component = scan->components[0];
    const pel_coefficient_plane *plane = &reader->planes[component];
    const size_t rows = (size_t)reader->info->components[component].vertical;
    const pel_block_run run = {
        .blocks = block_at(reader, component, x, y),
        .bitmaps = reader->bitmaps[component] + y % rows * (size_t)plane->columns + x,
        .count = count,
        .ahead = y + rows < (size_t)plane->rows ? 64 * blocks_in_mcu_row(reader, component) : 0};
    return pel_decode_ac_run(scan, own->codes, &own->state, run, reader->instructions);
}

/* Decodes a row of the scan's own MCUs, in runs that end where segments do. */
static bool decode_row(const frame_reader *reader, scan_reader *own, size_t y) {
    for (size_t x = 0, columns = (size_t)own->scan->mcu_columns; x < columns;) {
        if (!own->mcus_left && !next_segment(own))
            return false;
        const size_t count = PEL_MIN(columns - x, own->mcus_left);
        if (!decode_run(reader, own, x, y, count))
            return false;
        own->mcus_left -= (uint32_t)count;
        x += count;
    }
    return true;
}

static bool decode_frame_row(const frame_reader *reader, size_t row) {
    const pel_jpeg_component *components = reader->info->components;
    for (int i = 0; i < reader->component_count; i++) {
        const size_t blocks = blocks_in_mcu_row(reader, i);
        memset(block_at(reader, i, 0, row * (size_t)components[i].vertical), 0,
               blocks * 64 * sizeof(int16_t));
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): each component has one */
        memset(reader->bitmaps[i], 0, blocks * sizeof(uint64_t));
    }
    for (size_t i = 0; i < reader->scan_count; i++) {
        const pel_jpeg_scan *scan = reader->scans[i].scan;
        const size_t rows =
            scan->component_count > 1 ? 1 : (size_t)components[scan->components[0]].vertical;
        for (size_t y = row * rows; y < PEL_MIN((row + 1) * rows, (size_t)scan->mcu_rows); y++)
            if (!decode_row(reader, &reader->scans[i], y))
                return false;
    }
    return true;
}

static bool decode_frame(const frame_reader *reader) {
    const int32_t rows = reader->planes[0].rows / reader->info->components[0].vertical;
    for (int32_t row = 0; row < rows; row++)
        if (!decode_frame_row(reader, (size_t)row))
            return false;
    for (size_t i = 0; i < reader->scan_count; i++)
        if (!pel_bits_finished(&reader->scans[i].state.bits))
            return false;
    return true;
}

pel_status pel_read_progressive(const pel_jpeg_frame *frame, pel_instruction_set instructions,
                                pel_buffer *scratch, const pel_coefficient_plane *planes,
                                bool *clean) {
    frame_reader reader = {.info = &frame->header.info,
                           .component_count = frame->header.info.component_count,
                           .planes = planes,
                           .scan_count = pel_frame_scan_count(frame),
                           .instructions = instructions};
    PEL_TRY(open_scans(&reader, frame, scratch));
    *clean = decode_frame(&reader);
    return PEL_OK;
}
