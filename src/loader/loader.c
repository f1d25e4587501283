/* The loader's threads. Worker w makes batches w, w + prefetch, ... and holds one at a time.
 *
 * Only the caller's thread touches the caller's queue, whose stream may be under capture. */
#include "loader/loader.h"

#include "core/process.h"
#include "core/result.h"
#include "ops/tensor/tensor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* How often a waiting caller asks whether it is interrupted. */
enum { POLL_NANOSECONDS = 20 * 1000 * 1000, SECOND = 1000 * 1000 * 1000 };

typedef struct worker {
    pel_loader *loader;
    pthread_t thread;
    bool running;
    bool busy; /* under the lock; while it is set the rest is the worker's, else the caller's */
    size_t batch;
    pel_loader_workspace space;
    pel_loader_output output;
} worker;

struct pel_loader {
    pel_queue *queue;
    pel_loader_plan plan;
    worker *workers;
    size_t worker_count;
    size_t next_batch;
    bool started;
    pel_loader_output delivered;
    unsigned fork_generation;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closing;
    atomic_bool dropping; /* interrupts the batches that are under way */
};

static void *serve(void *context) {
    worker *self = context;
    pel_loader *loader = self->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->closing) {
        if (!self->busy) {
            pthread_cond_wait(&loader->changed, &loader->lock);
            continue;
        }
        pthread_mutex_unlock(&loader->lock);
        pel_loader_make_batch(&loader->plan, self->batch, &self->space, &self->output);
        pthread_mutex_lock(&loader->lock);
        self->busy = false;
        pthread_cond_broadcast(&loader->changed);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

static bool is_dropping(void *loader) {
    return ((pel_loader *)loader)->dropping;
}

static pel_status allocate_tensor(pel_loader *loader, worker *member, size_t batch) {
    const pel_loader_plan *plan = &loader->plan;
    const pel_recipe_info *recipe = pel_recipe_get_info(plan->recipe);
    const pel_tensor_options shape = {.width = recipe->width,
                                      .height = recipe->height,
                                      .type = recipe->tensor_type,
                                      .order = recipe->tensor_order};
    PEL_TRY(pel_tensor_acquire(loader->queue, &member->output.tensor,
                               pel_loader_batch_size(plan, batch), plan->channels, &shape));
    return pel_event_record(member->space.tensor_ready, loader->queue);
}

/* A batch that cannot start has its failure ready for when its turn comes. */
static void assign(pel_loader *loader, size_t batch) {
    if (batch >= pel_loader_batch_count(loader))
        return;
    worker *member = &loader->workers[batch % loader->worker_count];
    const pel_status status = allocate_tensor(loader, member, batch);
    pel_result_set(&member->output.outcome, status, PEL_ROUTE_NONE);
    pthread_mutex_lock(&loader->lock);
    member->batch = batch;
    member->busy = status == PEL_OK;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

/* Says whether the worker became idle within a short while. */
static bool await_worker(pel_loader *loader, const worker *member) {
    const int64_t until = pel_monotonic_nanoseconds() + POLL_NANOSECONDS;
    const struct timespec deadline = {until / SECOND, until % SECOND};
    pthread_mutex_lock(&loader->lock);
    while (member->busy &&
           pthread_cond_clockwait(&loader->changed, &loader->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    const bool idle = !member->busy;
    pthread_mutex_unlock(&loader->lock);
    return idle;
}

/* Waits for the worker's batch to be queued, and makes the caller's queue follow that work. */
static pel_status collect(pel_loader *loader, worker *member) {
    while (!await_worker(loader, member))
        if (!loader->dropping)
            PEL_TRY(pel_queue_check_interrupt(loader->queue));
    if (!member->output.tensor.data)
        return PEL_OK;
    return pel_queue_after_stream(loader->queue, pel_queue_stream(member->space.queue));
}

static void drop_batches(pel_loader *loader) {
    loader->dropping = true;
    for (size_t i = 0; i < loader->worker_count; i++) {
        worker *member = &loader->workers[i];
        if (collect(loader, member) < 0)
            (void)pel_queue_wait(member->space.queue);
        pel_tensor_free(&member->output.tensor);
    }
    loader->dropping = false;
}

static pel_status output_init(pel_loader_output *output, size_t capacity) {
    output->indices = calloc(capacity, sizeof *output->indices);
    output->results = calloc(capacity, sizeof *output->results);
    return output->indices && output->results ? PEL_OK : pel_fail_batch_memory(capacity);
}

static void output_free(pel_loader_output *output) {
    free(output->indices);
    free(output->results);
}

static pel_status start_thread(worker *member) {
    member->running = pel_start_thread(&member->thread, serve, member);
    return member->running ? PEL_OK
                           : pel_fail(PEL_ERROR_MEMORY, "the system refused the loader a thread");
}

static pel_status create_workers(pel_loader *loader) {
    const pel_queue *queue = loader->queue;
    const pel_loader_plan *plan = &loader->plan;
    const size_t count = (size_t)plan->options.prefetch;
    const size_t capacity = PEL_MIN((size_t)plan->options.batch_size, plan->source->count);
    PEL_TRY(output_init(&loader->delivered, capacity));
    loader->workers = calloc(count, sizeof *loader->workers);
    if (!loader->workers)
        return pel_fail_batch_memory(capacity);
    loader->worker_count = count;
    for (size_t i = 0; i < count; i++) {
        worker *member = &loader->workers[i];
        member->loader = loader;
        PEL_TRY(output_init(&member->output, capacity));
        PEL_TRY(pel_loader_workspace_init(&member->space, capacity, queue,
                                          PEL_CEIL_DIV(queue->threads, (int32_t)count),
                                          PEL_CEIL_DIV(queue->batch_memory, count)));
        PEL_TRY(pel_queue_set_interrupt(member->space.queue, is_dropping, loader));
        PEL_TRY(start_thread(member));
    }
    return PEL_OK;
}

static pel_status create(pel_loader **loader, pel_queue *queue, pel_loader_source **source,
                         const pel_loader_options *options) {
    PEL_TRY(pel_queue_check(queue));
    if (!source || !*source)
        return pel_fail(PEL_ERROR_ARGUMENT, "source is NULL");
    pel_loader *self = *loader = malloc(sizeof *self);
    if (!self)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a loader");
    *self = (pel_loader){.queue = queue,
                         .plan.source = *source,
                         .fork_generation = pel_fork_generation(),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    *source = NULL;
    PEL_TRY(pel_loader_settle(&self->plan, queue, options));
    self->plan.order = calloc(self->plan.source->count, sizeof *self->plan.order);
    if (!self->plan.order)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for the order of %zu files",
                        self->plan.source->count);
    return create_workers(self);
}

pel_status pel_loader_create_from(pel_loader **loader, pel_queue *queue, pel_loader_source **source,
                                  const pel_loader_options *options) {
    if (loader)
        *loader = NULL;
    const pel_status status = loader ? create(loader, queue, source, options)
                                     : pel_fail(PEL_ERROR_ARGUMENT, "loader is NULL");
    pel_loader_source_destroy(source);
    if (status < 0)
        pel_loader_destroy(loader);
    return status;
}

pel_status pel_loader_create(pel_loader **loader, pel_queue *queue, const char *const *paths,
                             size_t count, const pel_loader_options *options) {
    if (loader)
        *loader = NULL;
    pel_loader_source *source = NULL;
    PEL_TRY(pel_loader_source_create(&source, paths, NULL, count));
    return pel_loader_create_from(loader, queue, &source, options);
}

void pel_loader_destroy(pel_loader **loader) {
    if (!loader || !*loader)
        return;
    pel_loader *self = *loader;
    *loader = NULL;
    if (self->fork_generation != pel_fork_generation())
        return; /* its threads belong to the parent */
    drop_batches(self);
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < self->worker_count; i++) {
        if (self->workers[i].running)
            pthread_join(self->workers[i].thread, NULL);
        pel_loader_workspace_free(&self->workers[i].space);
        output_free(&self->workers[i].output);
    }
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    output_free(&self->delivered);
    free(self->workers);
    free(self->plan.order);
    pel_recipe_destroy(&self->plan.recipe);
    pel_loader_source_destroy(&self->plan.source);
    free(self);
}

size_t pel_loader_batch_count(const pel_loader *loader) {
    if (!loader)
        return 0;
    const size_t batch_size = (size_t)loader->plan.options.batch_size;
    return PEL_CEIL_DIV(pel_loader_sample_count(&loader->plan), batch_size);
}

const pel_recipe *pel_loader_recipe(const pel_loader *loader) {
    return loader ? loader->plan.recipe : NULL;
}

static pel_status check_loader(const pel_loader *loader) {
    if (!loader)
        return pel_fail(PEL_ERROR_ARGUMENT, "loader is NULL: make one with pel_loader_create()");
    return pel_queue_check(loader->queue);
}

pel_status pel_loader_start(pel_loader *loader, uint64_t epoch) {
    PEL_TRY(check_loader(loader));
    drop_batches(loader);
    loader->plan.epoch = epoch;
    pel_loader_draw_order(&loader->plan);
    loader->next_batch = 0;
    loader->started = true;
    for (size_t batch = 0; batch < loader->worker_count; batch++)
        assign(loader, batch);
    return PEL_OK;
}

pel_status pel_loader_next(pel_loader *loader, pel_batch *batch) {
    if (!batch)
        return pel_fail(PEL_ERROR_ARGUMENT, "batch is NULL");
    *batch = (pel_batch){0};
    PEL_TRY(check_loader(loader));
    if (!loader->started)
        PEL_TRY(pel_loader_start(loader, 0));
    if (loader->next_batch == pel_loader_batch_count(loader))
        return PEL_END;
    worker *member = &loader->workers[loader->next_batch % loader->worker_count];
    PEL_TRY(collect(loader, member));
    pel_loader_output ready = member->output;
    member->output = loader->delivered;
    loader->delivered = (pel_loader_output){.indices = ready.indices, .results = ready.results};
    if (ready.outcome.status < 0 || ready.tensor.count == 0)
        pel_tensor_free(&ready.tensor);
    assign(loader, loader->next_batch++ + loader->worker_count);
    if (ready.outcome.status >= 0)
        *batch = (pel_batch){ready.tensor, ready.indices, ready.results, ready.file_count, {0}};
    return ready.outcome.status == PEL_OK
               ? PEL_OK
               : pel_fail(ready.outcome.status, "%s", ready.outcome.message);
}
