/* Lays a file out in its chunk's arena and writes its jobs. The same code first runs with no chunk,
 * to measure. */
#include "codecs/jpeg/coefficients.h"
#include "codecs/jpeg/decode/batch.h"

#include <string.h>

enum { ALIGNMENT = 128 };

/* Taller tiles share the cost of finding their job, once there are enough to fill the GPU. */
enum { TALL_TILE = 4 * PEL_TILE_ROWS, MANY_PIXELS = 4 << 20 };

typedef struct layout {
    pel_decode_file *file;
    const pel_chunk *chunk; /* NULL while measuring */
    pel_chunk_usage used;   /* from the arena's start */
    pel_idct_job idcts[PEL_MAX_PLANES];
} layout;

static size_t take(size_t *used, size_t size) {
    const size_t offset = *used;
    *used += PEL_ROUND_UP(size, ALIGNMENT);
    return offset;
}

static size_t take_input(layout *state, int index, size_t size) {
    if (!state->chunk)
        state->file->inputs[index] = state->used.input;
    return take(&state->used.input, size);
}

static void *staged(const pel_chunk *chunk, size_t offset) {
    return (uint8_t *)chunk->staging->data + offset;
}

static void put_job(const pel_chunk *chunk, const pel_job_list *list, uint32_t index,
                    const void *job, size_t size, uint32_t end) {
    memcpy(staged(chunk, list->jobs + index * size), job, size);
    ((uint32_t *)staged(chunk, list->ends))[index] = end;
}

typedef struct lookup_set {
    const uint8_t *tables[2 * PEL_MAX_PLANES];
    bool is_dc[2 * PEL_MAX_PLANES];
    uint32_t count;
} lookup_set;

/* Equal tables must share a lookup, for the period to be the true one. */
static uint32_t find_lookup(lookup_set *set, const uint8_t *table, bool is_dc) {
    const size_t size = pel_table_size(table);
    for (uint32_t i = 0; i < set->count; i++)
        if (set->is_dc[i] == is_dc && memcmp(set->tables[i], table, PEL_CODE_LENGTHS) == 0 &&
            memcmp(set->tables[i], table, size) == 0)
            return i;
    set->tables[set->count] = table;
    set->is_dc[set->count] = is_dc;
    return set->count++;
}

static void add_lookups(layout *state, const lookup_set *set, pel_scan_job *job) {
    job->lookup_count = set->count;
    job->lookups = take(&state->used.work, set->count * sizeof(pel_huffman_lookup));
    state->used.most_lookups = PEL_MAX(state->used.most_lookups, set->count);
    for (uint32_t i = 0; state->chunk && i < set->count; i++) {
        pel_table_job table = {.lookup = job->lookups + i * sizeof(pel_huffman_lookup),
                               .is_dc = set->is_dc[i]};
        memcpy(table.table, set->tables[i], pel_table_size(set->tables[i]));
        put_job(state->chunk, &state->chunk->jobs.tables, state->used.tables + i, &table,
                sizeof table, 0);
    }
    state->used.tables += set->count;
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
            !append_zero_symbol(set->tables[pel_field_at(job->ac_lookups, i)], &pattern))
            return (pel_blank_pattern){0};
        pattern.starts[i + 1] = pattern.bits;
    }
    for (uint32_t from = 0, to = pattern.bits; from < 32; from++, to++)
        pattern.words[to / 32] |= pattern.words[0] << from >> 31 << (31 - to % 32);
    return pattern;
}

static void describe_mcu(layout *state, const pel_jpeg_scan *scan, pel_scan_job *job) {
    lookup_set set = {0};
    for (int place = 0; place < scan->component_count; place++) {
        const int component = scan->components[place];
        const pel_jpeg_component *sampling = &state->file->frame.header.info.components[component];
        const uint32_t dc = find_lookup(&set, scan->dc_tables[place], true);
        const uint32_t ac = find_lookup(&set, scan->ac_tables[place], false);
        pel_idct_job *idct = &state->idcts[component];
        idct->horizontal = scan->component_count > 1 ? (uint32_t)sampling->horizontal : 1;
        idct->vertical = scan->component_count > 1 ? (uint32_t)sampling->vertical : 1;
        idct->first_in_mcu = job->mcu_blocks;
        for (uint32_t i = 0; i < idct->horizontal * idct->vertical; i++, job->mcu_blocks++) {
            job->dc_lookups |= dc << 3 * job->mcu_blocks;
            job->ac_lookups |= ac << 3 * job->mcu_blocks;
            job->components |= (uint32_t)place << 3 * job->mcu_blocks;
        }
    }
    job->period = shortest_period(job);
    if (state->chunk)
        job->blank = blank_pattern(&set, job);
    add_lookups(state, &set, job);
}

static void describe_segments(layout *state, const pel_jpeg_scan *scan, pel_scan_job *job) {
    const pel_jpeg_piece *pieces = pel_scan_pieces(&state->file->frame, scan);
    job->segments = take(&state->used.input, scan->segment_count * sizeof(pel_segment));
    pel_segment *next = state->chunk ? staged(state->chunk, job->segments) : NULL;
    uint32_t start = 0;
    for (size_t i = 0; i < scan->piece_count; i++) {
        if (!pieces[i].ends_segment)
            continue;
        const uint32_t end = pieces[i].offset + pieces[i].length, bits = 8 * (end - start);
        if (next)
            *next++ = (pel_segment){start / 4, bits, job->subsequence_count, job->segment_blocks};
        job->subsequence_count += PEL_MAX(PEL_CEIL_DIV(bits, PEL_SUBSEQUENCE_BITS), 1);
        start = PEL_ROUND_UP(end, 4);
    }
}

static void describe_scan(layout *state, int number, size_t file_index) {
    const pel_jpeg_scan *scan = &pel_frame_scans(&state->file->frame)[number];
    pel_chunk_usage *used = &state->used;
    /* The walk loads up to two words past the end, and masks them. */
    pel_scan_job job = {.stream = take_input(state, number, scan->stream_size + 8),
                        .stream_words = scan->stream_size / 4,
                        .segment_count = scan->segment_count,
                        .mcu_columns = (uint32_t)scan->mcu_columns,
                        .file = (uint32_t)file_index};
    describe_mcu(state, scan, &job);
    job.block_count = job.mcu_columns * (uint32_t)scan->mcu_rows * job.mcu_blocks;
    job.segment_blocks = scan->segment_mcus * job.mcu_blocks;
    describe_segments(state, scan, &job);
    job.states = take(&used->work, job.subsequence_count * sizeof(uint32_t));
    job.block_counts = take(&used->work, job.subsequence_count * sizeof(uint32_t));
    job.dc_sums = take(&used->work, job.subsequence_count * sizeof(uint64_t));
    const uint32_t groups = PEL_CEIL_DIV(job.subsequence_count, PEL_GROUP_SIZE);
    job.summaries = take(&used->work, groups * sizeof(uint64_t));
    job.group_dc_sums = take(&used->work, groups * sizeof(uint64_t));
    job.indexed_groups = take(&used->work, sizeof(uint32_t));
    job.entries = take(&used->work, job.block_count * sizeof(pel_block_entry));
    used->groups += groups;
    if (state->chunk)
        put_job(state->chunk, &state->chunk->jobs.scans, used->scans, &job, sizeof job,
                used->groups);
    used->scans++;
    for (int place = 0; place < scan->component_count; place++)
        state->idcts[scan->components[place]].scan = job;
}

/* The blocks that hold the source's samples and their neighbours. Threads read eight pixels at a
 * time, so both sides are rounded out to eight samples. */
static pel_rect needed_blocks(const pel_sample_grid *grid, pel_rect source) {
    const int32_t reach = grid->interpolated, size = grid->block_size;
    const int32_t left = PEL_MAX(source.x / 8 * 8 / grid->ratio_x - reach, 0) / 8 * 8;
    const int32_t last = (PEL_ROUND_UP(source.x + source.width, 8) - 1) / grid->ratio_x + reach;
    const int32_t right = PEL_ROUND_UP(PEL_MIN(last + 1, grid->width), 8);
    const int32_t top = PEL_MAX(source.y / grid->ratio_y - reach, 0) / size;
    const int32_t bottom =
        PEL_MIN((source.y + source.height - 1) / grid->ratio_y + reach, grid->height - 1) / size;
    return (pel_rect){left / size, top, (right - left) / size, bottom + 1 - top};
}

static void set_plane(layout *state, int component, int64_t origin, int32_t pitch) {
    const pel_sample_grid *grid = &state->file->plan.grids[component];
    state->file->planes[component] = (pel_sample_plane){
        origin, pitch, grid->width, grid->height, grid->ratio_x, grid->ratio_y, grid->interpolated};
}

static void describe_idct(layout *state, int component) {
    const pel_decode_file *file = state->file;
    const pel_sample_grid *grid = &file->plan.grids[component];
    pel_idct_job *job = &state->idcts[component];
    const int64_t size = job->block_size = grid->block_size;
    const pel_rect blocks = job->blocks = needed_blocks(grid, file->plan.source);
    const int64_t pitch = blocks.width * size;
    job->real_columns = PEL_CEIL_DIV(grid->width, grid->block_size);
    job->samples = take(&state->used.work, (size_t)(pitch * blocks.height * size));
    state->used.idct_blocks +=
        (uint32_t)PEL_CEIL_DIV(blocks.width * blocks.height, PEL_IDCT_THREADS);
    if (state->chunk) {
        memcpy(job->quantization, file->frame.quantization[component], sizeof job->quantization);
        put_job(state->chunk, &state->chunk->jobs.idcts, state->used.idcts, job, sizeof *job,
                state->used.idct_blocks);
    }
    state->used.idcts++;
    set_plane(state, component, (int64_t)job->samples - size * (blocks.y * pitch + blocks.x),
              (int32_t)pitch);
}

static void describe_coefficients(layout *state, int component) {
    const pel_jpeg_header *header = &state->file->frame.header;
    pel_idct_job *job = &state->idcts[component];
    job->coefficient_columns = pel_coefficient_grid(header, component).columns;
    job->coefficients = take_input(state, component, pel_coefficient_size(header, component));
}

static void describe_host_samples(layout *state, int component) {
    const pel_sample_grid *grid = &state->file->plan.grids[component];
    const int32_t pitch = PEL_ROUND_UP(grid->width, 8);
    const size_t offset = take_input(state, component, (size_t)pitch * (size_t)grid->height);
    set_plane(state, component, (int64_t)offset, pitch);
}

static void describe_file(layout *state, size_t index) {
    const pel_decode_file *file = state->file;
    const int scans = file->route == PEL_ROUTE_GPU ? (int)pel_frame_scan_count(&file->frame) : 0;
    for (int i = 0; i < scans; i++)
        describe_scan(state, i, index);
    for (int i = 0; file->route == PEL_ROUTE_HYBRID && i < file->frame.header.info.component_count;
         i++)
        describe_coefficients(state, i);
    for (int i = 0; i < file->plan.component_count; i++)
        if (file->route == PEL_ROUTE_CPU)
            describe_host_samples(state, i);
        else
            describe_idct(state, i);
}

void pel_file_measure(pel_decode_file *file, const pel_decode_options *options) {
    layout state = {.file = file};
    describe_file(&state, 0);
    file->usage = state.used;
    file->usage.pictures =
        options->planes == PEL_PLANES_SUBSAMPLED ? (uint32_t)file->plan.component_count : 1;
}

void pel_file_describe(pel_decode_file *file, size_t index, const pel_chunk *chunk) {
    layout state = {.file = file, .chunk = chunk, .used = file->start};
    describe_file(&state, index);
}

static bool has_ratio(const pel_sample_plane *plane, int ratio) {
    return plane->ratio_x == ratio && plane->ratio_y == ratio &&
           plane->interpolated == (ratio == 2);
}

static int32_t common_chroma_ratio(const pel_picture_job *job) {
    const int ratio = job->planes[1].ratio_x;
    const bool common =
        job->color_space == PEL_LAYOUT_YCBCR && job->target.plain_rows &&
        (job->target.layout == PEL_LAYOUT_RGB || job->target.layout == PEL_LAYOUT_BGR) &&
        ratio <= 2 && has_ratio(&job->planes[0], 1) && has_ratio(&job->planes[1], ratio) &&
        has_ratio(&job->planes[2], ratio);
    return common ? ratio : 0;
}

static pel_picture_job whole_picture(const pel_decode_file *file) {
    pel_picture_job job = {.target = file->output.target,
                           .source = file->plan.source,
                           .color_space = file->plan.color_space,
                           .component_count = file->plan.component_count};
    memcpy(job.planes, file->planes, sizeof job.planes);
    job.chroma_ratio = common_chroma_ratio(&job);
    return job;
}

/* A plane at its own size is a gray picture. */
static pel_picture_job one_plane(const pel_decode_file *file, uint32_t component) {
    const pel_sample_plane plane = file->planes[component];
    const pel_channel_target channel = file->output.target.channels[component];
    return (pel_picture_job){
        .target = {.channels = {channel},
                   .layout = PEL_LAYOUT_GRAY,
                   .channel_count = 1,
                   .plain_rows = channel.step_x == 1,
                   .swaps_axes = file->output.target.swaps_axes},
        .planes = {{plane.origin, plane.pitch, plane.width, plane.height, 1, 1, false}},
        .source = {0, 0, plane.width, plane.height},
        .color_space = PEL_LAYOUT_GRAY,
        .component_count = 1};
}

void pel_chunk_describe_pictures(const pel_jpeg_batch *batch, pel_chunk *chunk) {
    pel_job_list *list = &chunk->jobs.pictures;
    const bool subsampled = batch->options.planes == PEL_PLANES_SUBSAMPLED;
    int64_t pixels = 0;
    for (size_t i = chunk->first_file; i < chunk->end_file; i++)
        if (batch->results[i].status >= 0)
            pixels +=
                (int64_t)batch->files[i].plan.source.width * batch->files[i].plan.source.height;
    chunk->jobs.tile_height = pixels >= MANY_PIXELS ? TALL_TILE : PEL_TILE_ROWS;
    list->count = list->blocks = 0;
    for (size_t i = chunk->first_file; i < chunk->end_file; i++) {
        const pel_decode_file *file = &batch->files[i];
        for (uint32_t part = 0; batch->results[i].status >= 0 && part < file->usage.pictures;
             part++) {
            pel_picture_job job = subsampled ? one_plane(file, part) : whole_picture(file);
            job.tile_columns = PEL_CEIL_DIV(job.source.x % 8 + job.source.width, PEL_TILE_WIDTH);
            list->blocks += (uint32_t)(job.tile_columns *
                                       PEL_CEIL_DIV(job.source.height, chunk->jobs.tile_height));
            put_job(chunk, list, list->count++, &job, sizeof job, list->blocks);
        }
    }
}
