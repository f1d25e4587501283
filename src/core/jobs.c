/* The batch engine's list of jobs, and the memory that they point to. */
#include "core/jobs_state.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, SMALLEST_SHARED_CHUNK = 64 << 10 };
enum { LARGEST_SHARED_CONSTANTS = 4 << 20, LARGEST_SHARED_SCRATCH = 64 << 20 };

/* Building less than this takes no longer than waking other threads. */
enum { FEWEST_SHARED_TABLE_BYTES = 16 << 10 };

typedef struct chunk {
    pel_block *block;
    pel_block *staging; /* what the host fills in place of a GPU's block */
    size_t size, used;
} chunk;

typedef struct table_request {
    pel_table_builder build;
    void *on_host, *address;
    size_t size;
    uint64_t key[PEL_TABLE_KEY_SIZE / sizeof(uint64_t)];
} table_request;

static chunk *first_chunk(const pel_job_memory *memory) {
    return (chunk *)memory->chunks.data;
}

static size_t chunk_count(const pel_job_memory *memory) {
    return memory->chunks.size / sizeof(chunk);
}

static void release_chunks(pel_job_memory *memory) {
    for (size_t i = 0; i < chunk_count(memory); i++) {
        pel_scratch_release(&first_chunk(memory)[i].staging);
        pel_scratch_release(&first_chunk(memory)[i].block);
    }
    memory->chunks.size = 0;
}

/* With room for the other images' pieces too. Powers of two let ragged batches reuse the blocks. */
static size_t shared_chunk_size(const pel_jobs *jobs, const pel_job_memory *memory, size_t piece) {
    const size_t most =
        PEL_MIN(jobs->queue->batch_memory / 8,
                memory->filled_by_host ? LARGEST_SHARED_CONSTANTS : LARGEST_SHARED_SCRATCH);
    if (jobs->images <= 1 || piece > most / 2)
        return piece;
    size_t size = SMALLEST_SHARED_CHUNK;
    while (size < most && size / jobs->images < piece)
        size *= 2;
    return PEL_MIN(size, most);
}

static pel_status add_chunk(pel_jobs *jobs, pel_job_memory *memory, size_t size) {
    pel_queue *queue = jobs->queue;
    chunk *added = pel_buffer_extend(&memory->chunks, sizeof *added);
    if (!added)
        return PEL_ERROR_MEMORY;
    *added = (chunk){0};
    PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_DEFAULT, size, &added->block));
    if (memory->filled_by_host && queue->on_gpu)
        PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_PINNED, size, &added->staging));
    added->size = size;
    jobs->bytes_held += size;
    return PEL_OK;
}

static pel_status take(pel_jobs *jobs, pel_job_memory *memory, size_t size, bool is_last,
                       void **on_host, void **address) {
    size = PEL_ROUND_UP(size, ALIGNMENT);
    const size_t count = chunk_count(memory);
    chunk *last = count ? &first_chunk(memory)[count - 1] : NULL;
    if (!last || last->size - last->used < size) {
        PEL_TRY(add_chunk(jobs, memory, is_last ? size : shared_chunk_size(jobs, memory, size)));
        last = &first_chunk(memory)[count];
    }
    *address = (uint8_t *)last->block->data + last->used;
    *on_host = last->staging ? (uint8_t *)last->staging->data + last->used : *address;
    last->used += size;
    return PEL_OK;
}

pel_status pel_jobs_constant(pel_jobs *jobs, size_t size, void **on_host, void **address) {
    return take(jobs, &jobs->constants, size, true, on_host, address);
}

pel_status pel_jobs_scratch(pel_jobs *jobs, size_t size, void **scratch) {
    void *on_host;
    return take(jobs, &jobs->scratch, size, false, &on_host, scratch);
}

pel_status pel_jobs_copy(pel_jobs *jobs, const void *data, size_t size, const void **copy) {
    if (jobs->last_copy.data != data || jobs->last_copy.size != size) {
        void *on_host, *address;
        PEL_TRY(take(jobs, &jobs->constants, size, false, &on_host, &address));
        memcpy(on_host, data, size);
        jobs->last_copy.data = data;
        jobs->last_copy.size = size;
        jobs->last_copy.copy = address;
    }
    *copy = jobs->last_copy.copy;
    return PEL_OK;
}

static size_t hash_of(const table_request *request) {
    uint64_t hash = 0;
    for (size_t i = 0; i < PEL_COUNT(request->key); i++)
        hash = (hash ^ hash >> 29 ^ request->key[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash >> 32) % PEL_RECENT_TABLES;
}

pel_status pel_jobs_table(pel_jobs *jobs, pel_table_builder build, const void *key, size_t key_size,
                          size_t size, const void **table) {
    if (jobs->images <= 1)
        return pel_queue_table(jobs->queue, build, key, key_size, size, table);
    table_request wanted = {.build = build, .size = size};
    memcpy(wanted.key, key, key_size);
    const table_request *all = (const table_request *)jobs->tables.data;
    const size_t count = jobs->tables.size / sizeof wanted;
    uint32_t *recent = &jobs->recent_tables[hash_of(&wanted)];
    if (*recent < count && all[*recent].build == build &&
        memcmp(all[*recent].key, wanted.key, sizeof wanted.key) == 0) {
        *table = all[*recent].address;
        return PEL_OK;
    }
    PEL_TRY(take(jobs, &jobs->constants, size, false, &wanted.on_host, &wanted.address));
    table_request *added = pel_buffer_extend(&jobs->tables, sizeof wanted);
    if (!added)
        return PEL_ERROR_MEMORY;
    *added = wanted;
    *recent = (uint32_t)count;
    *table = wanted.address;
    return PEL_OK;
}

static void build_table(void *context, size_t index, int worker) {
    (void)worker;
    const table_request *request = (const table_request *)context + index;
    request->build(request->key, request->on_host);
}

static void build_tables(const pel_jobs *jobs) {
    table_request *all = (table_request *)jobs->tables.data;
    const size_t count = jobs->tables.size / sizeof *all;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += all[i].size;
    if (bytes >= FEWEST_SHARED_TABLE_BYTES)
        pel_parallel_for(jobs->queue, count, build_table, all);
    else
        for (size_t i = 0; i < count; i++)
            build_table(all, i, 0);
}

static pel_status run(pel_jobs *jobs) {
    build_tables(jobs);
    if (!jobs->queue->on_gpu)
        return pel_jobs_run_rows(jobs);
    PEL_TRY(pel_jobs_stage_groups(jobs));
    for (size_t i = 0; i < chunk_count(&jobs->constants); i++) {
        const chunk *staged = &first_chunk(&jobs->constants)[i];
        PEL_TRY(pel_queue_copy_bytes(jobs->queue, staged->staging->data, staged->block->data,
                                     staged->used));
    }
    return pel_jobs_launch_groups(jobs);
}

static void clear(pel_jobs *jobs) {
    release_chunks(&jobs->constants);
    release_chunks(&jobs->scratch);
    jobs->tables.size = jobs->row_jobs.size = jobs->row_job_bytes.size = 0;
    jobs->groups_in_use = jobs->bytes_held = 0;
    jobs->last_copy.data = NULL;
}

static void destroy(void *state) {
    pel_jobs *jobs = state;
    pel_jobs_free_groups(jobs);
    pel_buffer_free(&jobs->constants.chunks);
    pel_buffer_free(&jobs->scratch.chunks);
    pel_buffer_free(&jobs->tables);
    pel_buffer_free(&jobs->row_jobs);
    pel_buffer_free(&jobs->row_job_bytes);
    free(jobs);
}

pel_status pel_jobs_begin(pel_queue *queue, size_t images, pel_jobs **jobs) {
    pel_attachment *attachment = &queue->attachments[PEL_ATTACHMENT_JOBS];
    if (!attachment->state)
        *attachment = (pel_attachment){calloc(1, sizeof(pel_jobs)), destroy};
    *jobs = attachment->state;
    if (!*jobs)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a batch's jobs");
    (*jobs)->queue = queue;
    (*jobs)->images = images;
    (*jobs)->constants.filled_by_host = true;
    return PEL_OK;
}

pel_status pel_jobs_run(pel_jobs *jobs, size_t images) {
    const pel_status status = run(jobs);
    clear(jobs);
    jobs->images = images;
    return status;
}

pel_status pel_jobs_end(pel_jobs *jobs, pel_status status) {
    if (status >= 0)
        return pel_jobs_run(jobs, 0);
    clear(jobs);
    return status;
}

/* Half leaves room for the next image, whose needs are not known yet. */
bool pel_jobs_are_full(const pel_jobs *jobs) {
    return jobs->bytes_held >= jobs->queue->batch_memory / 2;
}

pel_queue *pel_jobs_queue(const pel_jobs *jobs) {
    return jobs->queue;
}

size_t pel_jobs_images(const pel_jobs *jobs) {
    return jobs->images;
}
