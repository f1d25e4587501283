#include "core/workers.h"

#include "core/process.h"
#include "core/queue.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Loops often follow each other closely, and waking a thread costs about this much. */
enum { POLL_NANOSECONDS = 100000 };

/* A band of rows is worth another thread from about this many bytes on. */
enum { MIN_BAND_COST = 128 << 10, BANDS_PER_THREAD = 4 };

/* Wakes threads all at once. Those of a condition variable would queue up for its mutex. */
typedef struct bell {
    atomic_uint rings, sleepers;
} bell;

typedef struct worker {
    pel_workers *team;
    int number;
    pthread_t thread;
} worker;

typedef struct loop {
    /* Read only by a thread that has claimed an index, so never while they change. */
    pel_task task;
    void *context;
    size_t count;

    atomic_size_t unclaimed, unfinished;
} loop;

struct pel_workers {
    loop foreground, background;
    atomic_bool stopping;
    bell work_came, work_done;
    int started;
    worker members[];
};

static void ring(bell *cue, size_t wanted) {
    atomic_fetch_add(&cue->rings, 1);
    if (atomic_load(&cue->sleepers) > 0)
        syscall(SYS_futex, &cue->rings, FUTEX_WAKE_PRIVATE, (int)PEL_MIN(wanted, INT_MAX));
}

/* False if every task has been claimed. */
static bool run_task(pel_workers *team, loop *tasks, int number) {
    size_t unclaimed = atomic_load(&tasks->unclaimed);
    while (unclaimed > 0 &&
           !atomic_compare_exchange_weak(&tasks->unclaimed, &unclaimed, unclaimed - 1)) {
    }
    if (unclaimed == 0)
        return false;
    tasks->task(tasks->context, tasks->count - unclaimed, number);
    if (atomic_fetch_sub(&tasks->unfinished, 1) == 1)
        ring(&team->work_done, 1);
    return true;
}

static bool is_called(pel_workers *team) {
    return atomic_load(&team->foreground.unclaimed) > 0 ||
           atomic_load(&team->background.unclaimed) > 0 || atomic_load(&team->stopping);
}

static bool is_done(pel_workers *team) {
    return atomic_load(&team->foreground.unfinished) == 0;
}

static bool is_background_done(pel_workers *team) {
    return atomic_load(&team->background.unfinished) == 0;
}

static void wait_until(pel_workers *team, bool (*condition)(pel_workers *), bell *cue) {
    const int64_t deadline = pel_monotonic_nanoseconds() + POLL_NANOSECONDS;
    while (pel_monotonic_nanoseconds() < deadline) {
        if (condition(team))
            return;
        pel_pause();
    }
    atomic_fetch_add(&cue->sleepers, 1);
    for (unsigned rings = atomic_load(&cue->rings); !condition(team);
         rings = atomic_load(&cue->rings))
        syscall(SYS_futex, &cue->rings, FUTEX_WAIT_PRIVATE, rings, NULL);
    atomic_fetch_sub(&cue->sleepers, 1);
}

static void *serve(void *argument) {
    const worker *self = argument;
    pel_workers *team = self->team;
    while (!atomic_load(&team->stopping))
        if (!run_task(team, &team->foreground, self->number) &&
            !run_task(team, &team->background, self->number))
            wait_until(team, is_called, &team->work_came);
    return NULL;
}

/* Fewer threads than asked for, or none, still get the work done. */
static pel_workers *start_workers(int count) {
    pel_workers *team = calloc(1, sizeof *team + (size_t)count * sizeof(worker));
    if (!team)
        return NULL;
    for (; team->started < count; team->started++) {
        worker *member = &team->members[team->started];
        *member = (worker){.team = team, .number = team->started + 1};
        if (!pel_start_thread(&member->thread, serve, member))
            break;
    }
    return team;
}

void pel_workers_destroy(pel_workers **workers) {
    pel_workers *team = *workers;
    if (!team)
        return;
    atomic_store(&team->stopping, true);
    ring(&team->work_came, SIZE_MAX);
    for (int i = 0; i < team->started; i++)
        pthread_join(team->members[i].thread, NULL);
    free(team);
    *workers = NULL;
}

/* False if there are no threads to share the tasks with. */
static bool hand_out(pel_queue *queue, bool background, size_t count, size_t helpers, pel_task task,
                     void *context) {
    if (helpers > 0 && queue->threads > 1 && !queue->workers)
        queue->workers = start_workers(queue->threads - 1);
    pel_workers *team = queue->workers;
    if (helpers == 0 || !team)
        return false;
    loop *tasks = background ? &team->background : &team->foreground;
    tasks->task = task;
    tasks->context = context;
    tasks->count = count;
    atomic_store(&tasks->unfinished, count);
    atomic_store(&tasks->unclaimed, count);
    ring(&team->work_came, helpers);
    return true;
}

void pel_parallel_beside(pel_queue *queue, size_t count, pel_task task, void (*own_work)(void *),
                         void *context) {
    const bool shared =
        hand_out(queue, false, count, own_work || !count ? count : count - 1, task, context);
    if (own_work)
        own_work(context);
    if (!shared) {
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }
    while (run_task(queue->workers, &queue->workers->foreground, 0)) {
    }
    wait_until(queue->workers, is_done, &queue->workers->work_done);
}

void pel_parallel_for(pel_queue *queue, size_t count, pel_task task, void *context) {
    pel_parallel_beside(queue, count, task, NULL, context);
}

void pel_background_start(pel_queue *queue, size_t count, pel_task task, void *context) {
    if (!hand_out(queue, true, count, count, task, context))
        for (size_t i = 0; i < count; i++)
            task(context, i, 0);
}

void pel_background_finish(pel_queue *queue) {
    if (!queue->workers)
        return;
    while (run_task(queue->workers, &queue->workers->background, 0)) {
    }
    wait_until(queue->workers, is_background_done, &queue->workers->work_done);
}

typedef struct banded_job {
    pel_band_task task;
    void *context;
    size_t rows, bands;
} banded_job;

static void run_band(void *context, size_t band, int number) {
    const banded_job *job = context;
    job->task(job->context, (int32_t)(job->rows * band / job->bands),
              (int32_t)(job->rows * (band + 1) / job->bands), number);
}

void pel_parallel_rows(pel_queue *queue, int32_t rows, size_t row_cost, pel_band_task task,
                       void *context) {
    const size_t most = queue->threads == 1 ? 1 : (size_t)queue->threads * BANDS_PER_THREAD;
    const size_t repaid = PEL_CLAMP((size_t)rows * row_cost / MIN_BAND_COST, 1, most);
    banded_job job = {task, context, (size_t)rows, PEL_MIN(repaid, (size_t)rows)};
    pel_parallel_for(queue, job.bands, run_band, &job);
}
