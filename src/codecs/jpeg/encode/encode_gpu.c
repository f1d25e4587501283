/* Cuts a batch into parts and keeps three under way: while the GPU codes one, the one before
 * crosses the bus, and the host's threads copy the one before that into its files. */
#include "codecs/jpeg/encode/part.h"
#include "core/result.h"

#include <stdlib.h>

enum { STEPS = 3 };

/* A part is large enough to fill the GPU, and small enough that the steps overlap. */
enum { MIN_PART_BLOCKS = 1 << 18, MAX_PART_BLOCKS = 1 << 21, WANTED_PARTS = 8 };

typedef struct gpu_encoder {
    pel_quality_tables tables; /* of the latest quality */
    pel_part parts[STEPS];
} gpu_encoder;

/* Goes through the batch twice, for the images in colour and then for the gray ones. */
typedef struct part_planner {
    const pel_encode_request *batch;
    size_t next;
    pel_encode_cost limit;
} part_planner;

static part_planner plan_parts(const pel_queue *queue, const pel_encode_request *batch) {
    size_t blocks = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->results[i].status == PEL_OK)
            blocks += pel_cost_of_image(&batch->images[i], &batch->options).blocks;
    const pel_encode_cost limit = {
        PEL_CLAMP(blocks / WANTED_PARTS, MIN_PART_BLOCKS, MAX_PART_BLOCKS),
        queue->batch_memory / PEL_LANES};
    return (part_planner){batch, 0, limit};
}

/* Gives the part its images, if any are left. Returns whether one alone is past the memory limit.
 */
static bool fill_part(part_planner *planner, pel_part *part) {
    const pel_encode_request *batch = planner->batch;
    pel_encode_cost total = {0, 0};
    for (; planner->next < 2 * batch->count; planner->next++) {
        const bool wants_gray = planner->next >= batch->count;
        const size_t item = planner->next - (wants_gray ? batch->count : 0);
        if (part->count == PEL_MAX_PART_IMAGES || (part->count && item == 0))
            break;
        const bool gray = batch->images[item].layout == PEL_LAYOUT_GRAY;
        if (batch->results[item].status < 0 || gray != wants_gray)
            continue;
        const pel_encode_cost cost = pel_cost_of_image(&batch->images[item], &batch->options);
        if (part->count && (total.blocks + cost.blocks > planner->limit.blocks ||
                            total.memory + cost.memory > planner->limit.memory))
            break;
        total.blocks += cost.blocks;
        total.memory += cost.memory;
        part->items[part->count++] = item;
    }
    return total.memory > planner->limit.memory;
}

static void download(pel_part *part) {
    const pel_status status = part->count ? pel_part_download(part) : PEL_OK;
    if (status < 0)
        pel_part_end(part, status);
}

static void deliver(pel_part *part) {
    if (part->count)
        pel_part_end(part, pel_part_deliver(part));
}

/* Stream 0 is the queue's own, so a small batch needs no other. */
static void code(pel_part *part, int stream) {
    part->lane = stream ? NULL : part->queue;
    pel_status status = stream ? pel_queue_lane(part->queue, stream - 1, &part->lane) : PEL_OK;
    if (status == PEL_OK)
        status = pel_part_code(part);
    if (status < 0)
        pel_part_end(part, status);
}

static void run_parts(pel_queue *queue, const pel_encode_request *batch, pel_part *parts) {
    part_planner planner = plan_parts(queue, batch);
    for (size_t turn = 0;; turn++) {
        pel_part *part = &parts[turn % STEPS];
        pel_part *older = &parts[(turn + 1) % STEPS], *newer = &parts[(turn + 2) % STEPS];
        const bool runs_alone = fill_part(&planner, part);
        if (!part->count && !newer->count && !older->count)
            return;
        if (part->count && !runs_alone)
            code(part, (int)(turn % STEPS));
        download(newer);
        deliver(older);
        if (runs_alone) {
            deliver(newer);
            code(part, 0);
            download(part);
            deliver(part);
        }
    }
}

static void destroy_encoder(void *state) {
    gpu_encoder *encoder = state;
    for (int i = 0; i < STEPS; i++)
        pel_scratch_release(&encoder->parts[i].host);
    free(encoder);
}

static pel_status get_encoder(pel_queue *queue, const pel_encode_options *options,
                              gpu_encoder **encoder) {
    pel_attachment *attachment = &queue->attachments[PEL_ATTACHMENT_JPEG_ENCODER];
    if (!attachment->state) {
        void *state = calloc(1, sizeof(gpu_encoder));
        if (!state)
            return pel_fail(PEL_ERROR_MEMORY, "out of host memory for the JPEG encoder (%zu bytes)",
                            sizeof(gpu_encoder));
        *attachment = (pel_attachment){state, destroy_encoder};
    }
    *encoder = attachment->state;
    if ((*encoder)->tables.quality == options->quality)
        return PEL_OK;
    return pel_make_quality_tables(options, &(*encoder)->tables);
}

static pel_status encode(pel_queue *queue, const pel_encode_request *batch) {
    gpu_encoder *encoder = NULL;
    PEL_TRY(get_encoder(queue, &batch->options, &encoder));
    for (int i = 0; i < STEPS; i++) {
        encoder->parts[i].batch = batch;
        encoder->parts[i].tables = &encoder->tables;
        encoder->parts[i].queue = queue;
    }
    /* The other streams must not start before the pixels are there. */
    if (batch->count > 1)
        PEL_TRY(pel_queue_wait(queue));
    run_parts(queue, batch, encoder->parts);
    return PEL_OK;
}

void pel_jpeg_encode_gpu(pel_queue *queue, const pel_encode_request *batch) {
    const pel_status status = encode(queue, batch);
    for (size_t i = 0; status < 0 && i < batch->count; i++)
        if (batch->results[i].status == PEL_OK)
            pel_result_set(&batch->results[i], status, PEL_ROUTE_NONE);
}
