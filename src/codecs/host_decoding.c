#include "codecs/host_decoding.h"

#include "codecs/arrange.h"
#include "core/result.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FILES_PER_THREAD = 16 };

typedef struct pel_host_pixels {
    pel_raster stored, arranged[PEL_MAX_PLANES];
    atomic_bool ready; /* decoded, and not yet delivered */
} pel_host_pixels;

static void decode(const pel_queue *queue, const pel_decode_item *item, pel_host_pixels *pixels) {
    const pel_codec *codec = pel_codec_of(item->header.info.format);
    pel_status status = pel_queue_check_interrupt(queue);
    if (status == PEL_OK)
        status = codec->read_pixels(*item->file, &item->options, &pixels->stored);
    if (status == PEL_WARNING && item->options.strict)
        status = PEL_ERROR_DATA;
    pel_result_set(item->result, status, PEL_ROUTE_CPU);
    if (status < 0)
        return;
    status =
        pel_arrange(&pixels->stored.image, &item->header.info, &item->options, pixels->arranged);
    if (status < 0)
        pel_result_set(item->result, status, PEL_ROUTE_NONE);
}

/* Every plane is checked before any is written. */
static pel_status copy_planes(pel_queue *queue, const pel_raster *planes, pel_image *destinations) {
    size_t count = 0;
    while (count < PEL_MAX_PLANES && planes[count].image.data)
        count++;
    bool allocated[PEL_MAX_PLANES] = {false};
    pel_status status = PEL_OK;
    for (size_t i = 0; i < count && status == PEL_OK; i++)
        status = pel_prepare_destination(queue, &destinations[i], "image",
                                         pel_image_shape(&planes[i].image), &allocated[i]);
    for (size_t i = 0; i < count && status == PEL_OK; i++)
        status = pel_copy(queue, &planes[i].image, &destinations[i]);
    for (size_t i = 0; i < count; i++)
        (void)pel_finish_destination(&destinations[i], allocated[i], status);
    return status;
}

static void deliver_ready(pel_queue *queue, const pel_host_group *group) {
    for (size_t i = 0; i < group->count; i++) {
        const pel_decode_item *item = group->items[i];
        pel_host_pixels *pixels = &group->pixels[i];
        if (!atomic_load(&pixels->ready))
            continue;
        atomic_store(&pixels->ready, false);
        if (item->result->status >= 0) {
            const pel_status status = copy_planes(queue, pixels->arranged, item->images);
            if (status < 0)
                pel_result_set(item->result, status, PEL_ROUTE_NONE);
        }
        pel_raster_free(&pixels->stored);
        for (int plane = 0; plane < PEL_MAX_PLANES; plane++)
            pel_raster_free(&pixels->arranged[plane]);
    }
}

/* Only the queue's own thread may fill destinations. It does so between its files, so that the
 * copies overlap the others' decoding and the rasters' memory is reused while it is warm. */
static void decode_task(void *context, size_t index, int worker) {
    const pel_host_decoding *work = context;
    const pel_host_group *group = &work->running;
    decode(work->queue, group->items[index], &group->pixels[index]);
    atomic_store(&group->pixels[index].ready, true);
    if (worker == 0)
        deliver_ready(work->queue, group);
}

/* At most four channels, both as stored and as arranged. */
static size_t memory_for(const pel_decode_item *item) {
    const pel_file_info *info = &item->header.info;
    return (size_t)info->width * (size_t)info->height * pel_type_size(info->type) * 2 *
           PEL_MAX_PLANES;
}

/* Starts as many files as fit the batch's memory, and at least one. */
static void start_group(pel_host_decoding *work, bool has_other_work) {
    const size_t most = PEL_MIN((size_t)(work->end - work->waiting),
                                FILES_PER_THREAD * (size_t)work->queue->threads);
    pel_host_group *group = &work->running;
    *group = (pel_host_group){.items = work->waiting};
    for (size_t bytes = 0; group->count < most; group->count++) {
        bytes += memory_for(group->items[group->count]);
        if (group->count > 0 && bytes > work->queue->batch_memory)
            break;
    }
    if (group->count == 0)
        return;
    group->pixels = calloc(group->count, sizeof *group->pixels);
    if (!group->pixels) {
        const pel_status status = pel_fail_batch_memory(group->count);
        for (group->count = 0; work->waiting < work->end; work->waiting++)
            pel_result_set((*work->waiting)->result, status, PEL_ROUTE_NONE);
    }
    work->waiting += group->count;
    if (group->count == 1 && !has_other_work)
        decode_task(work, 0, 0); /* spares waking a thread */
    else
        pel_background_start(work->queue, group->count, decode_task, work);
}

static int larger_first(const void *a, const void *b) {
    const size_t first = (*(const pel_decode_item *const *)a)->file->size;
    const size_t second = (*(const pel_decode_item *const *)b)->file->size;
    return (first < second) - (first > second);
}

void pel_host_decoding_start(pel_host_decoding *work, pel_queue *queue, pel_decode_item **items,
                             size_t count, bool has_other_work) {
    *work = (pel_host_decoding){.queue = queue, .waiting = items, .end = items + count};
    /* With the quickest files last, the threads finish together. */
    qsort(items, count, sizeof *items, larger_first);
    start_group(work, has_other_work);
}

void pel_host_decoding_finish(pel_host_decoding *work) {
    for (; work->running.count > 0; start_group(work, false)) {
        pel_background_finish(work->queue);
        deliver_ready(work->queue, &work->running);
        free(work->running.pixels);
    }
}
