/* A staged chunk's way through the GPU. */
#include "codecs/jpeg/decode/batch.h"

void pel_chunk_fail(const pel_jpeg_batch *batch, pel_chunk *chunk, pel_status status) {
    for (size_t i = chunk->first_file; i < chunk->end_file; i++)
        pel_batch_report(batch, i, status);
    if (chunk->arena)
        (void)pel_queue_wait(chunk->lane); /* it may still be reading the staging memory */
    pel_scratch_release(&chunk->arena);
    chunk->failed = true;
}

static pel_status copy_staged(const pel_chunk *chunk, size_t size) {
    return pel_queue_copy_bytes(chunk->lane, chunk->staging->data, chunk->arena->data, size);
}

static pel_status upload(pel_chunk *chunk) {
    PEL_TRY(pel_scratch_acquire(chunk->lane, PEL_MEMORY_DEVICE, chunk->arena_size, &chunk->arena));
    return copy_staged(chunk, chunk->input_size);
}

void pel_chunk_upload(pel_jpeg_batch *batch, pel_chunk *chunk) {
    const pel_status status = chunk->failed ? PEL_OK : upload(chunk);
    if (status < 0)
        pel_chunk_fail(batch, chunk, status);
}

static pel_status launch_kernels(const pel_jpeg_batch *batch, pel_chunk *chunk) {
    pel_queue *lane = chunk->lane;
    const pel_chunk_jobs *jobs = &chunk->jobs;
    uint8_t *arena = chunk->arena->data;
    if (chunk->zeroed_size > 0)
        PEL_TRY(pel_gpu_fill(&lane->gpu, lane->stream, arena + chunk->input_size, 0,
                             chunk->zeroed_size));
    if (PEL_HAS_GPU && jobs->scans.count) {
        PEL_TRY(pel_launch_lookups(lane, arena, jobs));
        PEL_TRY(pel_launch_indexing(lane, arena, jobs, batch->damage->data));
    }
    if (PEL_HAS_GPU && jobs->refinements.count)
        PEL_TRY(pel_launch_refinements(lane, arena, jobs, batch->damage->data));
    PEL_TRY(pel_gpu_event_record(&lane->gpu, chunk->checked, lane->stream));
    chunk->in_flight = true;
    if (PEL_HAS_GPU && jobs->idcts.count)
        PEL_TRY(pel_launch_idcts(lane, arena, jobs));
    /* Only now does the chunk touch memory that the queue's earlier work may use. */
    PEL_TRY(pel_queue_after_stream(lane, batch->queue->stream));
    return PEL_HAS_GPU && jobs->pictures.count ? pel_launch_pictures(lane, arena, jobs) : PEL_OK;
}

void pel_chunk_launch(pel_jpeg_batch *batch, pel_chunk *chunk, pel_image *images) {
    if (!chunk->failed && pel_queue_check_interrupt(batch->queue) < 0)
        pel_chunk_fail(batch, chunk, PEL_ERROR_INTERRUPTED);
    if (chunk->failed)
        return;
    for (size_t i = chunk->first_file; i < chunk->end_file; i++)
        pel_batch_open_output(batch, i, images);
    pel_chunk_describe_pictures(batch, chunk);
    /* After an earlier transfer only the pictures' jobs, which come first, are news. */
    pel_status status = chunk->arena ? copy_staged(chunk, chunk->jobs.tables.jobs) : upload(chunk);
    if (status == PEL_OK)
        status = launch_kernels(batch, chunk);
    if (status < 0)
        pel_chunk_fail(batch, chunk, status);
    pel_scratch_release(&chunk->arena);
}

/* Only libjpeg-turbo knows the pixels of a damaged progressive file. */
static pel_status status_of(const pel_decode_file *file, pel_damage damage) {
    const pel_status status = pel_damage_status(damage);
    return status != PEL_OK && pel_is_progressive_huffman(&file->frame.header.info) ? PEL_POSTPONED
                                                                                    : status;
}

void pel_chunk_collect(pel_jpeg_batch *batch, pel_chunk *chunk) {
    if (!chunk->in_flight)
        return;
    chunk->in_flight = false;
    const pel_status status = pel_gpu_event_wait(&batch->queue->gpu, chunk->checked);
    const pel_damage *damage = batch->damage->data;
    for (size_t i = chunk->first_file; i < chunk->end_file; i++)
        pel_batch_report(batch, i, status < 0 ? status : status_of(&batch->files[i], damage[i]));
}
