#include "video/engine.h"

#include <stdio.h>

/* A decoder runs a few pictures past each segment's end, which segments must be long enough to
 * repay. Shorter ones would need less memory. */
enum { MIN_SEGMENT = 48 };

typedef struct slot_list {
    pel_slot *head, *tail;
    int64_t count;
} slot_list;

struct pel_engine {
    const pel_clip *clip;
    int number;
    pel_queue *queue;
    pel_reader reader;
    bool has_reader, running;
    pel_selection selection;
    pthread_t thread;
    atomic_bool cancelled;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    slot_list ready, spare;
    pel_result failure;
};

static void push(slot_list *list, pel_slot *slot) {
    slot->next = NULL;
    *(list->head ? &list->tail->next : &list->head) = slot;
    list->tail = slot;
    list->count++;
}

static pel_slot *pop(slot_list *list) {
    pel_slot *slot = list->head;
    if (slot) {
        list->head = slot->next;
        list->count--;
    }
    return slot;
}

int64_t pel_segment_end(const pel_clip *clip, const pel_selection *selection, int64_t position) {
    if (selection->engines == 1 || selection->step < 0 || position >= selection->count)
        return selection->count;
    const int64_t picture = (selection->first + position * selection->step) / clip->fields;
    const int32_t run = pel_index_find_run(&clip->index, (int32_t)picture + MIN_SEGMENT - 1);
    const int64_t end = (int64_t)pel_index_run_end(&clip->index, run) * clip->fields;
    return PEL_MIN(PEL_CEIL_DIV(end - selection->first, selection->step), selection->count);
}

pel_status pel_engine_create(pel_engine **engine, const pel_clip *clip, pel_queue *queue,
                             int number) {
    pel_engine *self = *engine = av_mallocz(sizeof *self);
    if (!self)
        return pel_out_of_memory();
    *self = (pel_engine){.clip = clip,
                         .number = number,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    const bool gpu = pel_queue_backend(queue) == PEL_BACKEND_CUDA;
    const pel_queue_options options = {.backend = pel_queue_backend(queue),
                                       .device = gpu ? pel_queue_device(queue) : 0,
                                       .threads = 1,
                                       .use_stream = gpu && number == 0,
                                       .stream = number == 0 ? pel_queue_stream(queue) : NULL,
                                       /* Slots keep their memory; only old sizes are freed. */
                                       .cache_memory = 32 << 20};
    const pel_status status = pel_queue_create(&self->queue, &options);
    if (status < 0)
        av_freep(engine);
    return status;
}

static void close_reader(pel_engine *self) {
    if (self->has_reader)
        pel_reader_close(&self->reader);
    self->has_reader = false;
}

void pel_engine_destroy(pel_engine **engine) {
    pel_engine *self = *engine;
    if (!self)
        return;
    pel_engine_stop(self);
    close_reader(self);
    for (pel_slot *slot; (slot = pop(&self->spare));) {
        if (slot->used)
            pel_event_wait(slot->used);
        pel_event_destroy(&slot->used);
        pel_picture_free(&slot->picture);
        av_free(slot);
    }
    pel_queue_destroy(&self->queue);
    av_freep(engine);
}

pel_status pel_engine_reader(pel_engine *engine, pel_reader **reader) {
    *reader = &engine->reader;
    if (engine->has_reader)
        return PEL_OK;
    engine->has_reader = true;
    const pel_status status =
        pel_reader_open(*reader, engine->clip, pel_queue_stream(engine->queue), &engine->cancelled);
    if (status < 0)
        close_reader(engine);
    return status;
}

/* Waits until fewer than `limit` frames are ready. Gives NULL in `slot` if none is spare. */
static bool wait_for_room(pel_engine *self, int64_t limit, pel_slot **slot) {
    pthread_mutex_lock(&self->lock);
    while (self->ready.count >= limit && !self->cancelled)
        pthread_cond_wait(&self->changed, &self->lock);
    const bool go_on = !self->cancelled;
    *slot = go_on ? pop(&self->spare) : NULL;
    pthread_mutex_unlock(&self->lock);
    return go_on;
}

static pel_status fill(pel_engine *self, pel_slot *slot, int64_t index) {
    const int fields = self->clip->fields;
    pel_reader *reader;
    PEL_TRY(pel_engine_reader(self, &reader));
    const AVFrame *frame = NULL;
    const pel_status status = pel_reader_fetch(reader, (int32_t)(index / fields), &frame);
    if (status < 0)
        close_reader(self);
    if (status < 0 || status == PEL_END)
        return status;
    slot->damaged = status == PEL_WARNING;
    if (!slot->used)
        PEL_TRY(pel_event_create(&slot->used, self->queue));
    PEL_TRY(pel_queue_after_event(self->queue, slot->used));
    return pel_picture_store(&slot->picture, self->queue, reader, frame, (int)(index % fields));
}

/* With several engines each must hold a whole segment, or it would wait for its turn to go on. */
static pel_status decode_segment(pel_engine *self, int64_t position, int64_t end, size_t *size) {
    const pel_selection *selection = &self->selection;
    const int64_t wanted =
        selection->engines == 1 ? PEL_LOOKAHEAD : PEL_MAX(end - position, PEL_LOOKAHEAD);
    for (; position < end; position++) {
        const int64_t affordable = (int64_t)PEL_MIN(selection->memory / *size, (size_t)wanted);
        pel_slot *slot;
        if (!wait_for_room(self, PEL_MAX(affordable, 1), &slot))
            return PEL_END;
        if (!slot && !(slot = av_mallocz(sizeof *slot)))
            return pel_out_of_memory();
        const pel_status status = fill(self, slot, selection->first + position * selection->step);
        if (status == PEL_OK)
            *size = pel_picture_size(&slot->picture);
        pthread_mutex_lock(&self->lock);
        push(status == PEL_OK ? &self->ready : &self->spare, slot);
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
        if (status != PEL_OK)
            return status;
    }
    return PEL_OK;
}

static void *run(void *argument) {
    pel_engine *self = argument;
    const pel_selection *selection = &self->selection;
    pel_status status = PEL_OK;
    size_t picture_size = 1;
    for (int64_t segment = 0, start = 0; status == PEL_OK && start < selection->count; segment++) {
        const int64_t end = pel_segment_end(self->clip, selection, start);
        if (segment % selection->engines == self->number)
            status = decode_segment(self, start, end, &picture_size);
        start = end;
    }
    if (status < 0) {
        pthread_mutex_lock(&self->lock);
        self->failure.status = status;
        snprintf(self->failure.message, sizeof self->failure.message, "%s", pel_last_error());
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

pel_status pel_engine_start(pel_engine *engine, const pel_selection *selection) {
    engine->selection = *selection;
    engine->failure.status = PEL_OK;
    const int error = pthread_create(&engine->thread, NULL, run, engine);
    if (error)
        return pel_fail(PEL_ERROR_MEMORY, "cannot start a decoding thread: %s", strerror(error));
    engine->running = true;
    return PEL_OK;
}

void pel_engine_cancel(pel_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    engine->cancelled = true;
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

void pel_engine_stop(pel_engine *engine) {
    pel_engine_cancel(engine);
    if (engine->running)
        pthread_join(engine->thread, NULL);
    engine->running = false;
    engine->cancelled = false;
    while (engine->ready.head)
        push(&engine->spare, pop(&engine->ready));
}

pel_status pel_engine_peek(pel_engine *engine, pel_slot **slot) {
    pthread_mutex_lock(&engine->lock);
    while (!engine->ready.head && engine->failure.status == PEL_OK)
        pthread_cond_wait(&engine->changed, &engine->lock);
    *slot = engine->ready.head;
    pthread_mutex_unlock(&engine->lock);
    return *slot ? PEL_OK : pel_fail(engine->failure.status, "%s", engine->failure.message);
}

void pel_engine_pop(pel_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    push(&engine->spare, pop(&engine->ready));
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}
