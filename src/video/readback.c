#include <isopel/helpers.h>

#include <isopel/video.h>
#include <stdlib.h>
#include <string.h>

typedef struct transfer {
    pel_event *done;
    /* A copy to pageable memory would wait, so it goes through this and is finished on the host. */
    pel_image staging;
    pel_image destination;
} transfer;

struct pel_readback {
    pel_queue *queue;
    transfer transfers[PEL_MAX_READBACKS];
    uint64_t started, finished;
};

pel_status pel_readback_create(pel_readback **readback, pel_queue *queue) {
    if (!readback)
        return pel_fail(PEL_ERROR_ARGUMENT, "readback is NULL");
    pel_readback *self = *readback = calloc(1, sizeof *self);
    if (!self)
        return pel_fail(PEL_ERROR_MEMORY, "out of memory for a readback");
    self->queue = queue;
    pel_status status = PEL_OK;
    for (int i = 0; status >= 0 && i < PEL_MAX_READBACKS; i++)
        status = pel_event_create(&self->transfers[i].done, queue);
    if (status < 0)
        pel_readback_destroy(readback);
    return status;
}

void pel_readback_destroy(pel_readback **readback) {
    pel_readback *self = readback ? *readback : NULL;
    if (!self)
        return;
    for (; self->finished < self->started; self->finished++)
        pel_event_wait(self->transfers[self->finished % PEL_MAX_READBACKS].done);
    for (int i = 0; i < PEL_MAX_READBACKS; i++) {
        pel_event_destroy(&self->transfers[i].done);
        pel_image_free(&self->transfers[i].staging);
    }
    free(self);
    *readback = NULL;
}

static pel_status stage(pel_queue *queue, const pel_image *source, pel_image *destination,
                        transfer *next) {
    if (destination->data && (!pel_is_same_shape(source, destination) ||
                              destination->pitch < pel_image_row_size(source)))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "destination is %dx%d with a pitch of %zu: give it the source's size "
                        "(%dx%d), type and layout, or leave it empty",
                        destination->width, destination->height, destination->pitch, source->width,
                        source->height);
    if (!pel_is_same_shape(source, &next->staging))
        pel_image_free(&next->staging);
    next->staging.memory = PEL_MEMORY_PINNED;
    PEL_TRY(pel_copy(queue, source, &next->staging));
    if (!destination->data)
        PEL_TRY(pel_image_alloc(queue, destination, source->width, source->height, source->type,
                                source->layout, PEL_MEMORY_HOST));
    next->destination = *destination;
    return PEL_OK;
}

pel_status pel_readback_start(pel_readback *readback, const pel_image *source,
                              pel_image *destination) {
    if (!readback || !source || !destination)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL",
                        !readback ? "readback" : (source ? "destination" : "source"));
    if (destination->memory == PEL_MEMORY_DEVICE)
        return pel_fail(PEL_ERROR_ARGUMENT, "destination is in device memory: use pel_copy()");
    if (readback->started - readback->finished == PEL_MAX_READBACKS)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%d copies are under way already: call pel_readback_finish() first",
                        PEL_MAX_READBACKS);
    transfer *next = &readback->transfers[readback->started % PEL_MAX_READBACKS];
    pel_image result = *destination;
    if (!result.data && result.memory == PEL_MEMORY_DEFAULT)
        result.memory = PEL_MEMORY_PINNED;
    next->destination = (pel_image){0};
    if (result.memory == PEL_MEMORY_HOST && source->memory == PEL_MEMORY_DEVICE)
        PEL_TRY(stage(readback->queue, source, &result, next));
    else
        PEL_TRY(pel_copy(readback->queue, source, &result));
    const pel_status status = pel_event_record(next->done, readback->queue);
    if (status < 0 && !destination->data)
        pel_image_free(&result);
    PEL_TRY(status);
    *destination = result;
    readback->started++;
    return PEL_OK;
}

pel_status pel_readback_finish(pel_readback *readback) {
    if (!readback)
        return pel_fail(PEL_ERROR_ARGUMENT, "readback is NULL");
    if (readback->finished == readback->started)
        return PEL_END;
    const transfer *oldest = &readback->transfers[readback->finished++ % PEL_MAX_READBACKS];
    PEL_TRY(pel_event_wait(oldest->done));
    const pel_image *from = &oldest->staging, *to = &oldest->destination;
    for (int32_t y = 0; y < to->height; y++)
        memcpy((uint8_t *)to->data + y * to->pitch, (const uint8_t *)from->data + y * from->pitch,
               pel_image_row_size(to));
    return PEL_OK;
}
