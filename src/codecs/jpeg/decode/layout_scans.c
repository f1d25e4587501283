/* The jobs that find every block of a file's scans. */
#include "codecs/jpeg/decode/layout.h"

typedef struct lookup_set {
    const uint8_t *tables[2 * PEL_MAX_PLANES];
    pel_table_use uses[2 * PEL_MAX_PLANES];
    uint32_t count;
} lookup_set;

/* Equal tables must share a lookup, for the period to be the true one. */
static uint32_t find_lookup(lookup_set *set, const uint8_t *table, pel_table_use use) {
    const size_t size = pel_table_size(table);
    for (uint32_t i = 0; i < set->count; i++)
        if (set->uses[i] == use && memcmp(set->tables[i], table, PEL_CODE_LENGTHS) == 0 &&
            memcmp(set->tables[i], table, size) == 0)
            return i;
    set->tables[set->count] = table;
    set->uses[set->count] = use;
    return set->count++;
}

static size_t add_lookups(pel_layout_state *state, const lookup_set *set) {
    const size_t lookups =
        pel_take_room(&state->used.work, set->count * sizeof(pel_huffman_lookup));
    state->used.most_lookups = PEL_MAX(state->used.most_lookups, set->count);
    for (uint32_t i = 0; state->chunk && i < set->count; i++) {
        pel_table_job table = {.lookup = lookups + i * sizeof(pel_huffman_lookup),
                               .use = set->uses[i]};
        memcpy(table.table, set->tables[i], pel_table_size(set->tables[i]));
        pel_put_job(state->chunk, &state->chunk->jobs.tables, state->used.tables + i, &table,
                    sizeof table, 0);
    }
    state->used.tables += set->count;
    return lookups;
}

static uint32_t shortest_period(const pel_scan_job *job) {
    for (uint32_t period = 1; period < job->mcu_blocks; period++) {
        const uint32_t mask = (1U << 3 * (job->mcu_blocks - period)) - 1;
        if (job->mcu_blocks % period == 0 &&
            job->dc_lookups >> 3 * period == (job->dc_lookups & mask) &&
            job->ac_lookups >> 3 * period == (job->ac_lookups & mask))
            return period;
    }
    return job->mcu_blocks;
}

/* Appends the code of symbol 0, which is no change as a DC and the end of the block as an AC. */
static bool append_zero_symbol(const uint8_t *table, pel_blank_pattern *pattern) {
    const uint8_t *symbols = table + PEL_CODE_LENGTHS;
    const uint8_t *zero = memchr(symbols, 0, pel_table_size(table) - PEL_CODE_LENGTHS);
    if (!zero)
        return false;
    uint32_t code = 0, length = 1, rank = (uint32_t)(zero - symbols);
    for (; rank >= table[length - 1]; length++) {
        rank -= table[length - 1];
        code = 2 * (code + table[length - 1]);
    }
    if (pattern->bits + length > 32 * PEL_BLANK_WORDS)
        return false;
    const uint64_t placed = (uint64_t)(code + rank) << (64 - length - pattern->bits % 32);
    pattern->words[pattern->bits / 32] |= (uint32_t)(placed >> 32);
    pattern->words[pattern->bits / 32 + 1] |= (uint32_t)placed;
    pattern->bits += length;
    return true;
}

static pel_blank_pattern blank_pattern(const lookup_set *set, const pel_scan_job *job) {
    pel_blank_pattern pattern = {0};
    for (uint32_t i = 0; i < job->period; i++) {
        if (!append_zero_symbol(set->tables[pel_field_at(job->dc_lookups, i)], &pattern) ||
            (job->band.last > 0 &&
             !append_zero_symbol(set->tables[pel_field_at(job->ac_lookups, i)], &pattern)))
            return (pel_blank_pattern){0};
        pattern.starts[i + 1] = pattern.bits;
    }
    for (uint32_t from = 0, to = pattern.bits; from < 32; from++, to++)
        pattern.words[to / 32] |= pattern.words[0] << from >> 31 << (31 - to % 32);
    return pattern;
}

static pel_band band_of(const pel_jpeg_scan *scan) {
    return (pel_band){(uint8_t)scan->first, (uint8_t)scan->last, (uint8_t)scan->low_bit,
                      (uint8_t)scan->kind};
}

/* Of the component at `place` in the scan. */
static pel_block_order order_of(const pel_jpeg_frame *frame, const pel_jpeg_scan *scan, int place) {
    pel_block_order order = {(uint32_t)scan->mcu_columns, (uint8_t)pel_scan_mcu_blocks(frame, scan),
                             0, 1, 1};
    for (int i = 0; scan->component_count > 1 && i <= place; i++) {
        const pel_jpeg_component *sampling = &frame->header.info.components[scan->components[i]];
        order.first_in_mcu += i > 0 ? order.horizontal * order.vertical : 0;
        order.horizontal = (uint8_t)sampling->horizontal;
        order.vertical = (uint8_t)sampling->vertical;
    }
    return order;
}

static void describe_mcu(pel_layout_state *state, const pel_jpeg_scan *scan, pel_scan_job *job) {
    const bool is_sequential = scan->kind == PEL_SCAN_SEQUENTIAL;
    lookup_set set = {0};
    for (int place = 0; place < scan->component_count; place++) {
        const uint32_t dc = scan->first > 0
                                ? 0
                                : find_lookup(&set, scan->dc_tables[place],
                                              is_sequential ? PEL_TABLE_DC : PEL_TABLE_LONE_DC);
        const uint32_t ac = scan->last == 0
                                ? 0
                                : find_lookup(&set, scan->ac_tables[place],
                                              is_sequential ? PEL_TABLE_AC : PEL_TABLE_BAND);
        const pel_block_order order = order_of(&state->file->frame, scan, place);
        for (int i = 0; i < order.horizontal * order.vertical; i++, job->mcu_blocks++) {
            job->dc_lookups |= dc << 3 * job->mcu_blocks;
            job->ac_lookups |= ac << 3 * job->mcu_blocks;
            job->components |= (uint32_t)place << 3 * job->mcu_blocks;
        }
    }
    job->period = shortest_period(job);
    if (state->chunk && scan->first == 0)
        job->blank = blank_pattern(&set, job);
    job->lookup_count = set.count;
    job->lookups = add_lookups(state, &set);
}

/* Returns how many subsequences they have. Data that is still unread gets the most there can be,
 * and data that could not be read gets segments without blocks. */
static uint32_t describe_segments(pel_layout_state *state, const pel_jpeg_scan *scan,
                                  uint32_t segment_blocks, size_t *segments) {
    const pel_jpeg_frame *frame = &state->file->frame;
    *segments = pel_take_room(&state->used.input, scan->segment_count * sizeof(pel_segment));
    pel_segment *out = state->chunk ? pel_staged_at(state->chunk, *segments) : NULL;
    if (scan->piece_count == 0) {
        if (out)
            memset(out, 0, scan->segment_count * sizeof *out);
        return out ? 0 : scan->stream_size / (PEL_SUBSEQUENCE_BITS / 8) + scan->segment_count;
    }
    const pel_jpeg_piece *next = pel_scan_pieces(frame, scan);
    uint32_t subsequences = 0;
    for (uint32_t i = 0; i < scan->segment_count; i++) {
        const pel_jpeg_segment segment = pel_next_segment(&next);
        if (out)
            out[i] =
                (pel_segment){segment.offset / 4, 8 * segment.length, subsequences, segment_blocks};
        subsequences += PEL_MAX(PEL_CEIL_DIV(8 * segment.length, PEL_SUBSEQUENCE_BITS), 1);
    }
    return subsequences;
}

/* A component's way through a progressive file's scans. */
typedef struct progression {
    uint32_t refinements; /* of AC, that are still to come */
    size_t next_scan, histories;
    bool has_band, is_refined;
} progression;

/* One scan of the file. */
typedef struct scan_place {
    const pel_jpeg_scan *scan;
    size_t stream;
    uint32_t file;
    progression *components;
} scan_place;

static void add_later_scan(pel_layout_state *state, scan_place at, size_t lookup, size_t entries) {
    const pel_jpeg_scan *scan = at.scan;
    for (int place = 0; state->chunk && place < scan->component_count; place++) {
        const pel_block_order order = order_of(&state->file->frame, scan, place);
        size_t *next = &at.components[scan->components[place]].next_scan;
        *(pel_later_scan *)pel_staged_at(state->chunk, *next) =
            (pel_later_scan){at.stream,
                             lookup,
                             entries,
                             scan->stream_size / 4,
                             scan->segment_mcus * order.mcu_blocks,
                             order,
                             band_of(scan)};
        *next += sizeof(pel_later_scan);
    }
}

static size_t take_histories(pel_layout_state *state, const progression *own, uint32_t blocks) {
    return own->refinements > 0 ? pel_take_room(&state->used.zeroed, blocks * sizeof(uint64_t)) : 0;
}

static void describe_first_scan(pel_layout_state *state, scan_place at) {
    const pel_jpeg_scan *scan = at.scan;
    pel_chunk_usage *used = &state->used;
    pel_scan_job job = {.stream = at.stream,
                        .band = band_of(scan),
                        .stream_words = scan->stream_size / 4,
                        .segment_count = scan->segment_count,
                        .file = at.file};
    describe_mcu(state, scan, &job);
    job.block_count = (uint32_t)(scan->mcu_columns * scan->mcu_rows) * job.mcu_blocks;
    job.segment_blocks = scan->segment_mcus * job.mcu_blocks;
    job.subsequence_count = describe_segments(state, scan, job.segment_blocks, &job.segments);
    job.states = pel_take_room(&used->work, job.subsequence_count * sizeof(uint32_t));
    job.block_counts = pel_take_room(&used->work, job.subsequence_count * sizeof(uint32_t));
    job.dc_sums = pel_take_room(&used->work, job.subsequence_count * sizeof(uint64_t));
    const uint32_t groups = PEL_CEIL_DIV(job.subsequence_count, PEL_GROUP_SIZE);
    job.summaries = pel_take_room(&used->work, groups * sizeof(uint64_t));
    job.group_dc_sums = pel_take_room(&used->work, groups * sizeof(uint64_t));
    job.board = pel_take_room(&used->work, sizeof(pel_scan_board));
    if (scan->first > 0) {
        progression *own = &at.components[scan->components[0]];
        if (!own->has_band)
            own->histories = take_histories(state, own, job.block_count);
        own->has_band = true;
        job.histories = own->histories;
        job.entries = pel_take_room(&used->zeroed, job.block_count * sizeof(uint32_t));
        add_later_scan(state, at, job.lookups, job.entries);
    } else {
        job.entries = pel_take_room(&used->work, job.block_count * sizeof(pel_block_entry));
    }
    /* A file keeps the thread blocks that it was measured with. */
    used->groups += state->chunk && state->file->frame.unread ? state->file->usage.groups : groups;
    if (state->chunk)
        pel_put_job(state->chunk, &state->chunk->jobs.scans, used->scans, &job, sizeof job,
                    used->groups);
    used->scans++;
    for (int place = 0; scan->first == 0 && place < scan->component_count; place++) {
        pel_idct_job *idct = &state->idcts[scan->components[place]];
        idct->order = order_of(&state->file->frame, scan, place);
        idct->scan = job;
    }
}

static void describe_ac_refinement(pel_layout_state *state, scan_place at) {
    const pel_jpeg_scan *scan = at.scan;
    progression *own = &at.components[scan->components[0]];
    pel_chunk_usage *used = &state->used;
    pel_refinement_job job = {
        .stream = at.stream,
        .lookup = add_lookups(state, &(lookup_set){{scan->ac_tables[0]}, {PEL_TABLE_BAND}, 1}),
        .histories = own->histories,
        .stream_words = scan->stream_size / 4,
        .block_count = (uint32_t)(scan->mcu_columns * scan->mcu_rows),
        .segment_blocks = scan->segment_mcus,
        .series_blocks = pel_series_blocks(scan->segment_mcus),
        .file = at.file,
        .band = band_of(scan),
        .follows_refinement = own->is_refined};
    describe_segments(state, scan, job.segment_blocks, &job.segments);
    job.entries = pel_take_room(&used->work, job.block_count * sizeof(uint32_t));
    own->is_refined = true;
    own->refinements--;
    job.new_histories = own->histories = take_histories(state, own, job.block_count);
    add_later_scan(state, at, job.lookup, job.entries);
    used->series += PEL_CEIL_DIV(job.block_count, job.series_blocks);
    if (state->chunk)
        pel_put_job(state->chunk, &state->chunk->jobs.refinements, used->refinements, &job,
                    sizeof job, used->series);
    used->refinements++;
}

void pel_describe_scans(pel_layout_state *state, uint32_t index) {
    const pel_jpeg_frame *frame = &state->file->frame;
    const pel_jpeg_scan *scans = pel_frame_scans(frame), *end = scans + pel_frame_scan_count(frame);
    progression components[PEL_MAX_PLANES] = {0};
    const size_t streams = state->used.input;
    for (const pel_jpeg_scan *scan = scans; scan < end; scan++) {
        state->used.input += pel_stream_room(scan);
        for (int place = 0; place < scan->component_count; place++) {
            state->idcts[scan->components[place]].later_scan_count +=
                scan->first > 0 || scan->high_bit > 0;
            components[scan->components[place]].refinements += scan->kind == PEL_SCAN_AC_REFINE;
        }
    }
    for (int i = 0; i < frame->header.info.component_count; i++)
        components[i].next_scan = state->idcts[i].later_scans = pel_take_room(
            &state->used.input, state->idcts[i].later_scan_count * sizeof(pel_later_scan));

    /* Every first scan of a band is indexed before any refinement, whatever the file's order. */
    for (int refines = 0; refines < 2; refines++) {
        scan_place at = {scans, streams, index, components};
        for (; at.scan < end; at.stream += pel_stream_room(at.scan++))
            if (!refines && at.scan->high_bit == 0)
                describe_first_scan(state, at);
            else if (refines && at.scan->kind == PEL_SCAN_AC_REFINE)
                describe_ac_refinement(state, at);
            else if (refines && at.scan->kind == PEL_SCAN_DC_REFINE)
                add_later_scan(state, at, 0, 0);
    }
}
