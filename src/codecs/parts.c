#include "codecs/parts.h"

#include "core/result.h"
#include "core/streaming.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WANTED_PARTS = 8, DELIVERY_SLICE = 128 << 10, LEAST_STREAMED = 4 << 20 };
enum { FEWEST_MAPPED_BYTES = 64 << 10 };

/* Goes through the batch twice, the second time for the images that are kept apart. */
typedef struct planner {
    const pel_part_encoder *encoder;
    const pel_encode_request *batch;
    size_t next;
    pel_encode_cost limit;
} planner;

static planner plan_parts(const pel_queue *queue, const pel_encode_request *batch,
                          const pel_part_encoder *encoder) {
    size_t work = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->results[i].status == PEL_OK)
            work += encoder->cost(&batch->images[i], &batch->options).work;
    return (planner){
        encoder,
        batch,
        0,
        {.work = PEL_CLAMP(work / WANTED_PARTS, encoder->least_work, encoder->most_work),
         .memory = queue->batch_memory / PEL_LANES}};
}

/* Gives the part its images, if any are left. Returns whether one alone needs too much memory. */
static bool fill_part(planner *plan, pel_part *part) {
    const pel_encode_request *batch = plan->batch;
    pel_encode_cost total = {0};
    for (; plan->next < 2 * batch->count; plan->next++) {
        const bool apart = plan->next >= batch->count;
        const size_t item = plan->next - (apart ? batch->count : 0);
        if (part->count == PEL_MAX_PART_IMAGES || (part->count && item == 0))
            break;
        if (batch->results[item].status < 0)
            continue;
        const pel_encode_cost cost = plan->encoder->cost(&batch->images[item], &batch->options);
        if (cost.apart != apart)
            continue;
        if (part->count && (total.work + cost.work > plan->limit.work ||
                            total.memory + cost.memory > plan->limit.memory))
            break;
        total.work += cost.work;
        total.memory += cost.memory;
        part->items[part->count++] = item;
    }
    return total.memory > plan->limit.memory;
}

pel_status pel_part_reserve_host(pel_part *part, size_t size) {
    const size_t bodies = pel_append_array(&size, part->count, sizeof(pel_body));
    if (!part->host || size > part->host_size) {
        pel_scratch_release(&part->host);
        part->host_size = size;
        PEL_TRY(pel_scratch_acquire(part->lane, PEL_MEMORY_PINNED, size, &part->host));
    }
    part->bodies = pel_block_at(part->host, bodies);
    return PEL_OK;
}

/* Empties the part. An error becomes the result of all its images. */
static void end_part(pel_part *part, pel_status status) {
    if (status < 0) {
        for (size_t i = 0; i < part->count; i++)
            pel_result_set(&part->batch->results[part->items[i]], status, PEL_ROUTE_NONE);
        /* The caller may free the images as soon as the call returns. */
        if (part->lane)
            (void)pel_queue_wait(part->lane);
    }
    pel_scratch_release(&part->device);
    pel_scratch_release(&part->output);
    pel_scratch_release(&part->staging);
    part->count = 0;
}

/* Stream 0 is the queue's own, so a small batch needs no other. */
static pel_status code(const pel_part_encoder *encoder, pel_part *part, int stream) {
    part->lane = stream ? NULL : part->queue;
    PEL_TRY(pel_queue_check_interrupt(part->queue));
    if (stream)
        PEL_TRY(pel_queue_lane(part->queue, stream - 1, &part->lane));
    return encoder->code(part);
}

static size_t output_size(const pel_part *part) {
    return part->bodies[part->count - 1].offset + part->bodies[part->count - 1].size;
}

static pel_status download(const pel_part_encoder *encoder, pel_part *part) {
    if (!part->count)
        return PEL_OK;
    pel_queue *lane = part->lane;
    PEL_TRY(pel_queue_wait(lane));
    const size_t size = output_size(part);
    PEL_TRY(pel_scratch_acquire(lane, PEL_MEMORY_DEVICE, size, &part->output));
    PEL_TRY(pel_scratch_acquire(lane, PEL_MEMORY_PINNED, size, &part->staging));
    PEL_TRY(encoder->write(part, part->output->data, size));
    return pel_queue_copy_bytes(lane, part->output->data, part->staging->data, size);
}

/* Gives each file its place and its header. One that has failed gets no place. */
static void open_files(const pel_part_encoder *encoder, pel_part *part) {
    const pel_encode_request *batch = part->batch;
    const pel_file_allocator *allocator = batch->allocator;
    size_t count = 0;
    for (size_t i = 0; i < part->count; i++) {
        const size_t item = part->items[i], body_size = part->bodies[i].size;
        pel_buffer *file = &batch->files[item];
        const pel_status status = encoder->begin_file(part, i, allocator ? 0 : body_size, file);
        pel_result_set(&batch->results[item], status, PEL_ROUTE_GPU);
        if (status < 0)
            continue;
        part->places[count] = (pel_file_place){batch->first_index + item, file->size + body_size,
                                               allocator ? NULL : file->data};
        file->size += allocator ? 0 : body_size;
        part->place_bodies[count++] = part->bodies[i];
    }
    part->place_count = count;
    if (allocator && count)
        allocator->allocate(allocator->context, part->places, count);
    for (size_t i = 0; allocator && i < count; i++) {
        const size_t item = part->places[i].index - batch->first_index;
        pel_move_to_place(&batch->files[item], &part->places[i], &batch->results[item]);
    }
}

static size_t slices_for_each_thread(const pel_part *part) {
    return PEL_CEIL_DIV(output_size(part), DELIVERY_SLICE * (size_t)part->queue->threads);
}

/* One call maps fresh pages sooner than a fault for each. If it fails, the faults do it. */
static void map_pages(uint8_t *bytes, size_t size) {
#ifdef MADV_POPULATE_WRITE
    const size_t lead = (uintptr_t)bytes % (size_t)getpagesize();
    if (size >= FEWEST_MAPPED_BYTES)
        (void)madvise(bytes - lead, lead + size, MADV_POPULATE_WRITE);
#else
    (void)bytes, (void)size;
#endif
}

/* Slices ignore where files end, so that one large file also keeps all threads busy. Those that are
 * copied at the same time lie far apart, or fresh pages would queue up for one page table's lock.
 * An allocator's pages are mostly fresh, and so are in the cache from being cleared. */
static void deliver_slice(void *context, size_t turn, int worker) {
    (void)worker;
    const pel_part *part = context;
    const size_t threads = (size_t)part->queue->threads;
    const size_t slice = turn % threads * slices_for_each_thread(part) + turn / threads;
    const bool streams = !part->batch->allocator && output_size(part) >= LEAST_STREAMED;
    const size_t begin = slice * DELIVERY_SLICE, end = begin + DELIVERY_SLICE;
    for (size_t i = 0; i < part->place_count && part->place_bodies[i].offset < end; i++) {
        const pel_file_place *place = &part->places[i];
        const pel_body body = part->place_bodies[i];
        const size_t body_end = body.offset + body.size;
        if (body_end <= begin || !place->data)
            continue;
        const size_t from = PEL_MAX(begin, body.offset), to = PEL_MIN(end, body_end);
        uint8_t *target = (uint8_t *)place->data + place->size - (body_end - from);
        if (part->batch->allocator)
            map_pages(target, to - from);
        if (streams)
            pel_stream_bytes(target, pel_block_at(part->staging, from), to - from);
        else
            memcpy(target, pel_block_at(part->staging, from), to - from);
    }
    pel_finish_streaming();
}

static void deliver(const pel_part_encoder *encoder, pel_part *part) {
    if (!part->count)
        return;
    open_files(encoder, part);
    const pel_status status = pel_queue_wait(part->lane);
    const size_t rounds = slices_for_each_thread(part);
    const size_t turns = rounds > 1 ? rounds * (size_t)part->queue->threads
                                    : PEL_CEIL_DIV(output_size(part), DELIVERY_SLICE);
    if (status == PEL_OK)
        pel_parallel_for(part->queue, turns, deliver_slice, part);
    end_part(part, status);
}

static void retry_on_host(const pel_part_encoder *encoder, const pel_part *part, size_t item) {
    pel_image copy = {.memory = PEL_MEMORY_HOST};
    pel_status status = pel_copy(part->queue, &part->batch->images[item], &copy);
    if (status == PEL_OK)
        status = encoder->encode_on_host(part->queue, &copy, &part->batch->files[item]);
    pel_result_set(&part->batch->results[item], status, PEL_ROUTE_CPU);
    pel_image_free(&copy);
}

static void end_if_failed(const pel_part_encoder *encoder, pel_part *part, pel_status status) {
    const size_t count = part->count;
    if (status < 0)
        end_part(part, status);
    for (size_t i = 0; status == PEL_ERROR_MEMORY && encoder->encode_on_host && i < count; i++)
        retry_on_host(encoder, part, part->items[i]);
}

static void run_parts(planner plan, pel_part *parts) {
    const pel_part_encoder *encoder = plan.encoder;
    for (int turn = 0;; turn = (turn + 1) % PEL_PARTS_UNDER_WAY) {
        pel_part *part = &parts[turn], *older = &parts[(turn + 1) % PEL_PARTS_UNDER_WAY];
        pel_part *newer = &parts[(turn + 2) % PEL_PARTS_UNDER_WAY];
        const bool runs_alone = fill_part(&plan, part);
        if (!part->count && !newer->count && !older->count)
            return;
        if (part->count && !runs_alone)
            end_if_failed(encoder, part, code(encoder, part, turn));
        end_if_failed(encoder, newer, download(encoder, newer));
        deliver(encoder, older);
        if (runs_alone) {
            deliver(encoder, newer);
            end_if_failed(encoder, part, code(encoder, part, 0));
            end_if_failed(encoder, part, download(encoder, part));
            deliver(encoder, part);
        }
    }
}

static void destroy_parts(void *state) {
    pel_part *parts = state;
    for (int i = 0; i < PEL_PARTS_UNDER_WAY; i++)
        pel_scratch_release(&parts[i].host);
    free(parts);
}

static pel_status get_parts(pel_queue *queue, pel_part **parts) {
    pel_attachment *attachment = &queue->attachments[PEL_ATTACHMENT_ENCODER_PARTS];
    if (!attachment->state) {
        void *state = calloc(PEL_PARTS_UNDER_WAY, sizeof(pel_part));
        if (!state)
            return pel_fail(PEL_ERROR_MEMORY, "out of host memory for the encoder");
        *attachment = (pel_attachment){state, destroy_parts};
    }
    *parts = attachment->state;
    return PEL_OK;
}

void pel_encode_in_parts(pel_queue *queue, const pel_encode_request *batch,
                         const pel_part_encoder *encoder, void *states, size_t state_size) {
    pel_part *parts = NULL;
    pel_status status = get_parts(queue, &parts);
    /* The other streams must not start before the pixels are there. */
    if (status == PEL_OK && batch->count > 1)
        status = pel_queue_wait(queue);
    if (status < 0) {
        pel_fail_remaining(batch, status);
        return;
    }
    for (int i = 0; i < PEL_PARTS_UNDER_WAY; i++) {
        parts[i].batch = batch;
        parts[i].queue = queue;
        parts[i].state = (uint8_t *)states + i * state_size;
    }
    run_parts(plan_parts(queue, batch, encoder), parts);
}
