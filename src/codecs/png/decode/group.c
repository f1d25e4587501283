/* A group's memory, and its way through the GPU. */
#include "codecs/png/decode/batch.h"

enum { ALIGNMENT = 128 };

/* Kernels read a word past the literals and past the rows. */
enum { READ_AHEAD = 4 };

/* A stretch's marks may lead back through all the earlier ones, so a file has only so many. */
enum { MAX_STRETCHES = 64 };

/* A file that needs more segments or unguessed headers than about this has so many tiny blocks that
 * the host is quicker. */
enum { CELLS_PER_SPARE_HEADER = 4, LEAST_SPARE_HEADERS = 32 };

/* zlib's smallest usual blocks are about this long, and each should have a thread block. */
enum { BYTES_PER_WALKING_BLOCK = 11 << 10 };

/* Hands out memory from `base`. Without one it only counts. */
typedef struct arena {
    uint8_t *base;
    size_t used;
} arena;

static void *take(arena *memory, size_t size) {
    const size_t start = memory->used;
    memory->used += PEL_ROUND_UP(size, ALIGNMENT);
    return memory->base ? memory->base + start : NULL;
}

static void place_arrays(pel_png_job *job, arena *uploaded, arena *zeroed, arena *scratch) {
    job->stream = take(uploaded, pel_png_palette_offset(job));
    job->palette = take(uploaded, job->format.is_indexed ? 4 * PEL_PNG_PALETTE_SIZE : 0);

    const size_t size = PEL_ROUND_UP((size_t)job->inflated_size, PEL_PNG_TILE_SIZE);
    const size_t upper_bands = (job->height - 1) / PEL_PNG_BAND_ROWS;
    job->progress = take(zeroed, sizeof *job->progress);
    job->found = take(zeroed, job->cells * sizeof *job->found);
    job->match_starts = take(zeroed, size / 8);
    job->open_matches = take(zeroed, size / PEL_PNG_WARP_SIZE * sizeof *job->open_matches);
    job->last_rows =
        take(zeroed, upper_bands * PEL_CEIL_DIV(job->row_size, 4) * sizeof *job->last_rows);
    job->literals = job->rows =
        take(zeroed, PEL_MAX(size, (size_t)job->pitch * job->height) + READ_AHEAD);

    const size_t segments = job->segment_capacity;
    job->headers = take(scratch, (job->cells + job->spare_headers) * sizeof *job->headers);
    job->segments = take(scratch, segments * sizeof *job->segments);
    job->parts = take(scratch, segments * PEL_PNG_WALKERS * sizeof *job->parts);
    job->marked = take(scratch, (size - PEL_MIN(size, job->stretch_size)) * sizeof *job->marked);
    job->filtered = take(scratch, size);
}

pel_png_memory pel_png_measure(pel_png_file *file, size_t stretch_size) {
    const pel_png_plan *plan = &file->plan;
    pel_png_job *job = &file->job;
    if (file->piece_count == 0)
        return (pel_png_memory){0};
    job->format = plan->format;
    job->is_verbatim = plan->is_verbatim && job->arrangement.is_crop;
    job->pixel_size = (uint32_t)plan->pixel_size;
    job->row_size = (uint32_t)pel_png_row_size(plan, (size_t)plan->header.width);
    job->pitch = PEL_ROUND_UP(job->row_size + 12, 16);
    job->height = (uint32_t)plan->header.height;
    job->inflated_size = (job->row_size + 1) * job->height;
    const size_t stretches = PEL_MIN(PEL_CEIL_DIV(job->inflated_size, stretch_size), MAX_STRETCHES);
    job->stretch_size =
        (uint32_t)PEL_ROUND_UP(PEL_CEIL_DIV(job->inflated_size, stretches), PEL_DEFLATE_WINDOW);
    job->cells = job->stream_size / PEL_PNG_CELL_SIZE + 1;
    job->spare_headers = LEAST_SPARE_HEADERS + job->cells / CELLS_PER_SPARE_HEADER;
    job->segment_capacity = job->cells + job->spare_headers;
    arena uploaded = {0}, zeroed = {0}, scratch = {0};
    place_arrays(job, &uploaded, &zeroed, &scratch);
    return (pel_png_memory){uploaded.used, zeroed.used, scratch.used};
}

/* The jobs, and the ends of their blocks for each way of sharing. */
size_t pel_png_jobs_size(size_t count) {
    const size_t each = sizeof(pel_png_job) + PEL_PNG_SHARINGS * sizeof(uint32_t);
    return PEL_ROUND_UP(count * each, ALIGNMENT);
}

static uint32_t count_blocks(const pel_png_job *job, pel_png_sharing sharing) {
    const pel_shape *shape = &job->arrangement.shape;
    const uint32_t blocks[] = {
        [PEL_PNG_BY_SEARCH] = job->stream_size / PEL_PNG_SEARCH_SIZE + 1,
        [PEL_PNG_BY_SEGMENT] = job->stream_size / BYTES_PER_WALKING_BLOCK + 1,
        [PEL_PNG_BY_STRETCH] = PEL_CEIL_DIV(job->inflated_size, job->stretch_size),
        [PEL_PNG_BY_BAND] = PEL_CEIL_DIV(job->height, PEL_PNG_BAND_ROWS),
        [PEL_PNG_BY_PIXELS] =
            PEL_CEIL_DIV((uint32_t)shape->width * (uint32_t)shape->height, PEL_PNG_BLOCK_PIXELS)};
    return blocks[sharing];
}

/* Every plane is checked before any is written. */
static pel_status open_destinations(pel_queue *queue, pel_png_file *file) {
    pel_png_job *job = &file->job;
    pel_image *images = file->item->images;
    const bool is_planar = file->item->options.planes != PEL_PLANES_INTERLEAVED;
    pel_shape shape = job->arrangement.shape;
    const size_t channels = (size_t)pel_layout_channels(shape.layout);
    shape.layout = is_planar ? PEL_LAYOUT_GRAY : shape.layout;
    for (size_t c = 0; c < channels; c++) {
        pel_image *image = &images[is_planar ? c : 0];
        if (is_planar || c == 0)
            PEL_TRY(pel_prepare_destination(queue, image, "image", shape, &file->allocated[c]));
        job->planes[c].data =
            (uint8_t *)image->data + (is_planar ? 0 : c * pel_type_size(shape.type));
        job->planes[c].pitch = image->pitch;
    }
    job->pixel_step = (uint32_t)pel_pixel_size(images);
    return PEL_OK;
}

/* Writes the jobs of the files that can be launched at the start of the staged bytes. */
static pel_png_jobs list_jobs(pel_queue *queue, const pel_png_group *group, uint8_t *memory) {
    pel_png_jobs list = {.jobs = (const pel_png_job *)memory};
    const size_t ends_start = group->count * sizeof(pel_png_job);
    uint32_t *ends = (uint32_t *)(group->staging + ends_start);
    uint8_t *zeros = memory + group->memory.uploaded, *rest = zeros + group->memory.zeroed;
    for (pel_png_file *file = group->files; file < group->files + group->count; file++) {
        if (file->piece_count == 0 || !pel_png_is_staged_whole(file) ||
            open_destinations(queue, file) < 0)
            continue;
        place_arrays(&file->job, &(arena){memory, file->start.uploaded},
                     &(arena){zeros, file->start.zeroed}, &(arena){rest, file->start.scratch});
        ((pel_png_job *)group->staging)[list.count] = file->job;
        for (size_t way = 0; way < PEL_PNG_SHARINGS; way++)
            ends[way * group->count + list.count] = list.blocks[way] +=
                count_blocks(&file->job, (pel_png_sharing)way);
        list.count++;
    }
    for (size_t way = 0; way < PEL_PNG_SHARINGS; way++)
        list.ends[way] = (const uint32_t *)(memory + ends_start) + way * group->count;
    return list;
}

static pel_status launch(pel_queue *queue, pel_queue *lane, void *judged,
                         const pel_png_group *group, uint8_t *memory) {
    const pel_png_jobs jobs = list_jobs(queue, group, memory);
    if (!PEL_HAS_GPU || jobs.count == 0)
        return PEL_OK;
    PEL_TRY(pel_queue_copy_bytes(lane, group->staging, memory, group->memory.uploaded));
    PEL_TRY(pel_gpu_fill(&lane->gpu, lane->stream, memory + group->memory.uploaded, 0,
                         group->memory.zeroed));
    PEL_TRY(pel_png_launch_search(lane, &jobs));
    PEL_TRY(pel_png_launch_segments(lane, &jobs));
    PEL_TRY(pel_png_launch_matches(lane, &jobs));
    PEL_TRY(pel_png_launch_unfiltering(lane, &jobs));
    PEL_TRY(pel_gpu_event_record(&lane->gpu, judged, lane->stream));
    /* Only now does the group touch memory that the queue's earlier work may use. */
    PEL_TRY(pel_queue_after_stream(lane, queue->stream));
    return pel_png_launch_pictures(lane, &jobs);
}

pel_status pel_png_launch_group(pel_queue *queue, pel_queue *lane, void *judged,
                                const pel_png_group *group) {
    const pel_png_memory *size = &group->memory;
    pel_block *memory = NULL;
    PEL_TRY(pel_scratch_acquire(lane, PEL_MEMORY_DEVICE,
                                size->uploaded + size->zeroed + size->scratch, &memory));
    const pel_status status = launch(queue, lane, judged, group, memory->data);
    if (status < 0)
        (void)pel_queue_wait(lane); /* it may still be using the pinned memory */
    pel_scratch_release(&memory);
    return status;
}
