#include "loader/clip_team.h"

#include "core/process.h"
#include "core/queue.h"
#include "core/result.h"

#include <stdlib.h>

typedef struct job {
    size_t batch, count, claimed, finished;
    pel_clip_task task;
    void *context;
    struct job *next;
} job;

typedef struct member {
    pel_clip_team *team;
    pel_clip_thread tools;
    pthread_t thread;
    bool running;
} member;

struct pel_clip_team {
    pthread_mutex_t lock;
    pthread_cond_t work_came, work_done;
    job *jobs; /* those with unclaimed clips, by their batches */
    bool closing;
    int32_t count;
    member members[];
};

static void *serve(void *context) {
    member *self = context;
    pel_clip_team *team = self->team;
    pthread_mutex_lock(&team->lock);
    while (!team->closing) {
        job *first = team->jobs;
        if (!first) {
            pthread_cond_wait(&team->work_came, &team->lock);
            continue;
        }
        const size_t number = first->claimed++;
        if (first->claimed == first->count)
            team->jobs = first->next;
        pthread_mutex_unlock(&team->lock);
        first->task(first->context, number, &self->tools);
        pthread_mutex_lock(&team->lock);
        if (++first->finished == first->count)
            pthread_cond_broadcast(&team->work_done);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

void pel_clip_team_run(pel_clip_team *team, size_t batch, size_t count, pel_clip_task task,
                       void *context) {
    if (count == 0)
        return;
    pthread_mutex_lock(&team->lock);
    job **link = &team->jobs;
    while (*link && (*link)->batch < batch)
        link = &(*link)->next;
    job own = {.batch = batch, .count = count, .task = task, .context = context, .next = *link};
    *link = &own;
    pthread_cond_broadcast(&team->work_came);
    while (own.finished < count)
        pthread_cond_wait(&team->work_done, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

static pel_status start_member(member *self, const pel_queue *caller,
                               const pel_clip_team_options *options) {
    const size_t share = PEL_CEIL_DIV(caller->batch_memory, (size_t)options->threads);
    const pel_queue_options own = {.backend = pel_queue_backend(caller),
                                   .device = PEL_MAX(pel_queue_device(caller), 0),
                                   .threads = 1,
                                   .batch_memory = PEL_CEIL_DIV(share, 2),
                                   .cache_memory = 2 * share};
    pel_clip_thread *tools = &self->tools;
    tools->frames = calloc(options->frames, 2 * sizeof(pel_image) + sizeof(uint64_t));
    if (!tools->frames)
        return pel_fail_batch_memory(options->frames);
    PEL_TRY(pel_queue_create(&tools->queue, &own));
    PEL_TRY(pel_queue_set_interrupt(tools->queue, options->is_interrupted, options->context));
    self->running = pel_start_thread(&self->thread, serve, self);
    return self->running ? PEL_OK
                         : pel_fail(PEL_ERROR_MEMORY, "the system refused the loader a thread");
}

pel_status pel_clip_team_create(pel_clip_team **team, const pel_queue *caller,
                                const pel_clip_team_options *options) {
    pel_clip_team *self = *team = malloc(sizeof *self + (size_t)options->threads * sizeof(member));
    if (!self)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a loader");
    *self = (pel_clip_team){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .work_came = PTHREAD_COND_INITIALIZER,
                            .work_done = PTHREAD_COND_INITIALIZER};
    while (self->count < options->threads) {
        member *next = &self->members[self->count];
        *next = (member){.team = self, .tools.number = self->count++};
        PEL_TRY(start_member(next, caller, options));
    }
    return PEL_OK;
}

void pel_clip_team_destroy(pel_clip_team **team) {
    pel_clip_team *self = *team;
    if (!self)
        return;
    *team = NULL;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->work_came);
    pthread_mutex_unlock(&self->lock);
    for (member *each = self->members; each < self->members + self->count; each++) {
        if (each->running)
            pthread_join(each->thread, NULL);
        pel_queue_destroy(&each->tools.queue);
        pel_buffer_free(&each->tools.file);
        free(each->tools.frames);
    }
    pthread_cond_destroy(&self->work_came);
    pthread_cond_destroy(&self->work_done);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
