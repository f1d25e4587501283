/* A file's coefficients, samples and pictures. */
#include "codecs/jpeg/decode/layout.h"

#include "codecs/jpeg/coefficients.h"

/* Taller tiles share the cost of finding their job, once there are enough to fill the GPU. */
enum { TALL_TILE = 4 * PEL_TILE_ROWS, MANY_PIXELS = 4 << 20 };

static size_t take_input(pel_layout_state *state, int index, size_t size) {
    if (!state->chunk)
        state->file->inputs[index] = state->used.input;
    return pel_take_room(&state->used.input, size);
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

static void set_plane(pel_layout_state *state, int component, int64_t origin, int32_t pitch) {
    const pel_sample_grid *grid = &state->file->plan.grids[component];
    state->file->planes[component] = (pel_sample_plane){
        origin, pitch, grid->width, grid->height, grid->ratio_x, grid->ratio_y, grid->interpolated};
}

static void describe_idct(pel_layout_state *state, int component) {
    const pel_decode_file *file = state->file;
    const pel_sample_grid *grid = &file->plan.grids[component];
    pel_idct_job *job = &state->idcts[component];
    const int64_t size = job->block_size = grid->block_size;
    const pel_rect blocks = job->blocks = needed_blocks(grid, file->plan.source);
    const int64_t pitch = blocks.width * size;
    job->real_columns = PEL_CEIL_DIV(grid->width, grid->block_size);
    job->samples = pel_take_room(&state->used.work, (size_t)(pitch * blocks.height * size));
    state->used.idct_blocks +=
        (uint32_t)PEL_CEIL_DIV(blocks.width * blocks.height, PEL_IDCT_THREADS);
    if (state->chunk) {
        memcpy(job->quantization, file->frame.quantization[component], sizeof job->quantization);
        pel_put_job(state->chunk, &state->chunk->jobs.idcts, state->used.idcts, job, sizeof *job,
                    state->used.idct_blocks);
    }
    state->used.idcts++;
    set_plane(state, component, (int64_t)job->samples - size * (blocks.y * pitch + blocks.x),
              (int32_t)pitch);
}

static void describe_coefficients(pel_layout_state *state, int component) {
    const pel_jpeg_header *header = &state->file->frame.header;
    pel_idct_job *job = &state->idcts[component];
    job->coefficient_columns = pel_coefficient_grid(header, component).columns;
    job->coefficients = take_input(state, component, pel_coefficient_size(header, component));
}

static void describe_host_samples(pel_layout_state *state, int component) {
    const pel_sample_grid *grid = &state->file->plan.grids[component];
    const int32_t pitch = PEL_ROUND_UP(grid->width, 8);
    const size_t offset = take_input(state, component, (size_t)pitch * (size_t)grid->height);
    set_plane(state, component, (int64_t)offset, pitch);
}

static void describe_file(pel_layout_state *state, size_t index) {
    const pel_decode_file *file = state->file;
    if (file->route == PEL_ROUTE_GPU)
        pel_describe_scans(state, (uint32_t)index);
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
    pel_layout_state state = {.file = file};
    describe_file(&state, 0);
    file->usage = state.used;
    file->usage.pictures =
        options->planes == PEL_PLANES_SUBSAMPLED ? (uint32_t)file->plan.component_count : 1;
}

void pel_file_describe(pel_decode_file *file, size_t index, const pel_chunk *chunk) {
    pel_layout_state state = {.file = file, .chunk = chunk, .used = file->start};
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
            pel_put_job(chunk, list, list->count++, &job, sizeof job, list->blocks);
        }
    }
}
