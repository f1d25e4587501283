/* The loader's threads. Worker w makes batches w, w + prefetch, ... and holds one at a time.
 *
 * Only the caller's thread touches the caller's queue, whose stream may be under capture. */
#include "loader/loader.h"

#include "core/process.h"
#include "core/result.h"
#include "ops/tensor/tensor.h"

#include <isopel/background.h>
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
    uint64_t turn; /* to gather its samples */
    pel_loader_workspace space;
    pel_loader_output output;
} worker;

struct pel_loader {
    pel_queue *queue;
    pel_loader_plan plan;
    worker *workers;
    size_t worker_count;
    size_t batch_count; /* of the epoch, from where it was started */
    size_t reported;    /* files of the next batch whose errors the caller has had */
    bool started;
    pel_loader_output delivered;
    unsigned fork_generation;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Written under the lock, like the sampler's place in an epoch. */
    size_t next_batch;
    bool ended, closing;
    uint64_t turns_given, turns_done;
    atomic_bool dropping; /* interrupts the batches that are under way */
};

static pel_status first_warning(const pel_loader_output *output) {
    for (size_t i = 0; i < output->file_count; i++)
        if (output->results[i].status != PEL_OK)
            return pel_fail(PEL_WARNING, "%s", output->results[i].message);
    return PEL_OK;
}

static void make_batch(worker *self) {
    pel_loader *loader = self->loader;
    pel_loader_output *output = &self->output;
    pel_batch_work work = {&loader->plan, self->batch, &self->space, output,
                           .results = output->results};
    pel_status status = pel_loader_gather(&work);
    pthread_mutex_lock(&loader->lock);
    loader->turns_done++;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    if (status == PEL_OK)
        status = pel_loader_make_batch(&work);
    pel_result_set(&output->outcome, status < 0 ? status : first_warning(output), PEL_ROUTE_NONE);
}

static void *serve(void *context) {
    worker *self = context;
    pel_loader *loader = self->loader;
    pthread_mutex_lock(&loader->lock);
    while (!loader->closing) {
        if (!self->busy || self->turn != loader->turns_done) {
            pthread_cond_wait(&loader->changed, &loader->lock);
            continue;
        }
        pthread_mutex_unlock(&loader->lock);
        make_batch(self);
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

static size_t count_tensors(const pel_loader_plan *plan) {
    return plan->view_count * plan->sample_files;
}

static pel_status allocate_tensors(pel_loader *loader, worker *member, size_t count) {
    const pel_loader_plan *plan = &loader->plan;
    PEL_TRY(pel_loader_output_reserve(&member->output, plan, count));
    member->output.file_count = count;
    for (size_t i = 0; i < count_tensors(plan); i++) {
        const pel_loader_view *view = &plan->views[i % plan->view_count];
        const pel_recipe_info *recipe = pel_recipe_get_info(view->recipe);
        const bool is_mask = i >= plan->view_count;
        const pel_type mask_type = plan->options.float_masks ? PEL_TYPE_F32 : PEL_TYPE_U8;
        const pel_tensor_options shape = {.width = recipe->width,
                                          .height = recipe->height,
                                          .type = is_mask ? mask_type : recipe->tensor_type,
                                          .order = recipe->tensor_order};
        PEL_TRY(pel_tensor_acquire(loader->queue, &member->output.tensors[i], count * plan->frames,
                                   is_mask ? 1 : view->channels, &shape));
    }
    return pel_event_record(member->space.tensor_ready, loader->queue);
}

static void free_tensors(const pel_loader_plan *plan, pel_loader_output *output) {
    for (size_t i = 0; output->tensors && i < count_tensors(plan); i++)
        pel_tensor_free(&output->tensors[i]);
}

/* A batch that cannot start has its failure ready for when its turn comes. */
static void assign(pel_loader *loader, size_t batch) {
    if (batch >= loader->batch_count)
        return;
    worker *member = &loader->workers[batch % loader->worker_count];
    const pel_status status =
        allocate_tensors(loader, member, pel_sampler_batch_size(&loader->plan.sampler, batch));
    pel_result_set(&member->output.outcome, status, PEL_ROUTE_NONE);
    if (status < 0)
        free_tensors(&loader->plan, &member->output);
    pthread_mutex_lock(&loader->lock);
    member->batch = batch;
    member->busy = status == PEL_OK;
    member->turn = loader->turns_given;
    loader->turns_given += member->busy;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

/* Says whether the worker became idle within a short while. */
static bool await_worker(pel_loader *loader, const worker *member) {
    const int64_t until = pel_monotonic_nanoseconds() + POLL_NANOSECONDS;
    const struct timespec deadline = {until / SECOND, until % SECOND};
    pthread_mutex_lock(&loader->lock);
    const bool waits = member->busy;
    if (waits)
        pel_background_wait_begin();
    while (member->busy &&
           pthread_cond_clockwait(&loader->changed, &loader->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    const bool idle = !member->busy;
    pthread_mutex_unlock(&loader->lock);
    if (waits)
        pel_background_wait_end();
    return idle;
}

/* Waits for the worker's batch to be queued, and makes the caller's queue follow that work. */
static pel_status collect(pel_loader *loader, worker *member) {
    while (!await_worker(loader, member))
        if (!loader->dropping)
            PEL_TRY(pel_queue_check_interrupt(loader->queue));
    if (!member->output.tensors || !member->output.tensors->data)
        return PEL_OK;
    return pel_queue_after_stream(loader->queue, pel_queue_stream(member->space.queue));
}

static void drop_batches(pel_loader *loader) {
    loader->dropping = true;
    for (size_t i = 0; i < loader->worker_count; i++) {
        worker *member = &loader->workers[i];
        if (collect(loader, member) < 0)
            (void)pel_queue_wait(member->space.queue);
        free_tensors(&loader->plan, &member->output);
    }
    loader->dropping = false;
    loader->started = false;
    pel_shard_stream_destroy(&loader->plan.stream);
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
    loader->workers = calloc(count, sizeof *loader->workers);
    if (!loader->workers)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a loader");
    loader->worker_count = count;
    for (size_t i = 0; i < count; i++) {
        worker *member = &loader->workers[i];
        member->loader = loader;
        PEL_TRY(pel_loader_workspace_init(&member->space, queue,
                                          PEL_CEIL_DIV(queue->threads, (int32_t)count),
                                          PEL_CEIL_DIV(queue->batch_memory, count)));
        PEL_TRY(pel_queue_set_interrupt(member->space.queue, is_dropping, loader));
        PEL_TRY(start_thread(member));
    }
    const size_t under_way = count * (size_t)plan->options.batch_size;
    const pel_clip_team_options team = {(int32_t)PEL_MIN((size_t)queue->threads, under_way),
                                        plan->frames, is_dropping, loader};
    return plan->clips ? pel_clip_team_create(&loader->plan.clip_team, queue, &team) : PEL_OK;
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
    if ((*source)->decoder) {
        self->plan.clips = *source;
        self->plan.source = pel_loader_source_share((*source)->files);
    }
    *source = NULL;
    PEL_TRY(pel_loader_settle(&self->plan, queue, options));
    PEL_TRY(pel_sampler_init(&self->plan.sampler, &self->plan.options, self->plan.source));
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
        pel_loader_output_free(&self->workers[i].output);
    }
    pel_clip_team_destroy(&self->plan.clip_team);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    pel_loader_output_free(&self->delivered);
    free(self->workers);
    pel_sampler_free(&self->plan.sampler);
    for (size_t i = 0; i < self->plan.view_count; i++)
        pel_recipe_destroy(&self->plan.views[i].recipe);
    pel_loader_source_destroy(&self->plan.masks);
    pel_loader_source_destroy(&self->plan.clips);
    pel_loader_source_destroy(&self->plan.source);
    free(self);
}

size_t pel_loader_batch_count(const pel_loader *loader) {
    if (!loader)
        return 0;
    if (loader->fork_generation != pel_fork_generation()) /* a lost thread may hold the lock */
        return pel_sampler_batch_count(&loader->plan.sampler, 0);
    pthread_mutex_t *lock = (pthread_mutex_t *)&loader->lock;
    pthread_mutex_lock(lock);
    const size_t count = pel_sampler_batch_count(&loader->plan.sampler, 0);
    pthread_mutex_unlock(lock);
    return count;
}

const pel_recipe *pel_loader_view_recipe(const pel_loader *loader, size_t view) {
    return loader && view < loader->plan.view_count ? loader->plan.views[view].recipe : NULL;
}

const pel_recipe *pel_loader_recipe(const pel_loader *loader) {
    return pel_loader_view_recipe(loader, 0);
}

static pel_status check_loader(const pel_loader *loader) {
    if (!loader)
        return pel_fail(PEL_ERROR_ARGUMENT, "loader is NULL: make one with pel_loader_create()");
    return pel_queue_check(loader->queue);
}

static pel_status start_at(pel_loader *loader, uint64_t epoch, size_t place) {
    pel_loader_plan *plan = &loader->plan;
    drop_batches(loader);
    pthread_mutex_lock(&loader->lock);
    pel_sampler_start(&plan->sampler, epoch, place);
    loader->next_batch = 0;
    loader->ended = false;
    pthread_mutex_unlock(&loader->lock);
    if (plan->source->shard_options)
        PEL_TRY(pel_shard_stream_create(&plan->stream, &plan->sampler));
    loader->batch_count = pel_sampler_batch_count(&plan->sampler, place);
    loader->reported = 0;
    loader->started = true;
    for (size_t batch = 0; batch < loader->worker_count; batch++)
        assign(loader, batch);
    return PEL_OK;
}

pel_status pel_loader_start(pel_loader *loader, uint64_t epoch) {
    PEL_TRY(check_loader(loader));
    return start_at(loader, epoch, 0);
}

pel_status pel_loader_set_order(pel_loader *loader, const int64_t *indices, size_t count,
                                uint32_t share) {
    PEL_TRY(check_loader(loader));
    drop_batches(loader);
    pthread_mutex_lock(&loader->lock);
    const pel_status status = pel_sampler_set_order(&loader->plan.sampler, indices, count, share);
    loader->plan.sampler.start = loader->next_batch = 0;
    pthread_mutex_unlock(&loader->lock);
    return status;
}

pel_status pel_loader_get_state(pel_loader *loader, char state[PEL_LOADER_STATE_SIZE]) {
    PEL_TRY(check_loader(loader));
    if (!state)
        return pel_fail(PEL_ERROR_ARGUMENT, "state is NULL");
    pthread_mutex_lock(&loader->lock);
    pel_sampler_print_state(&loader->plan.sampler, loader->next_batch, loader->ended, state);
    pthread_mutex_unlock(&loader->lock);
    return PEL_OK;
}

pel_status pel_loader_resume(pel_loader *loader, const char *state) {
    PEL_TRY(check_loader(loader));
    uint64_t epoch;
    size_t place;
    pel_result parsed;
    pel_result_set(&parsed, pel_sampler_parse_state(&loader->plan.sampler, state, &epoch, &place),
                   PEL_ROUTE_NONE);
    if (parsed.status >= 0)
        PEL_TRY(start_at(loader, epoch, place));
    return pel_results_summarize(&parsed, 1);
}

/* Without skip_errors, each bad member that a batch of shards went on without is an error first. */
static pel_status report_bad_member(pel_loader *loader, pel_loader_output *output) {
    while (!loader->plan.options.skip_errors && output->outcome.status == PEL_WARNING &&
           loader->reported < output->file_count) {
        const pel_result *result = &output->results[loader->reported++];
        if (result->status < 0)
            return pel_fail(result->status, "%s", result->message);
    }
    loader->reported = 0;
    return PEL_OK;
}

static pel_batch describe_batch(const pel_loader_plan *plan, const pel_loader_output *output) {
    return (pel_batch){.tensor = plan->options.view_count ? (pel_tensor){0} : output->tensors[0],
                       .indices = output->indices,
                       .results = output->results,
                       .file_count = output->file_count,
                       .samples = output->samples,
                       .views = plan->options.view_count ? output->tensors : NULL,
                       .masks = plan->sample_files > 1 ? output->tensors + plan->view_count : NULL};
}

/* Gives the number of the batch that the caller has just had, or has found to be missing. */
static size_t advance(pel_loader *loader) {
    pthread_mutex_lock(&loader->lock);
    const size_t batch = loader->next_batch;
    loader->ended = batch == loader->batch_count;
    loader->next_batch += !loader->ended;
    pthread_mutex_unlock(&loader->lock);
    return batch;
}

pel_status pel_loader_next(pel_loader *loader, pel_batch *batch) {
    if (!batch)
        return pel_fail(PEL_ERROR_ARGUMENT, "batch is NULL");
    *batch = (pel_batch){0};
    PEL_TRY(check_loader(loader));
    const pel_loader_plan *plan = &loader->plan;
    if (!loader->started)
        PEL_TRY(start_at(loader, plan->sampler.epoch + loader->ended, plan->sampler.start));
    if (loader->next_batch == loader->batch_count) {
        (void)advance(loader);
        return PEL_END;
    }
    worker *member = &loader->workers[loader->next_batch % loader->worker_count];
    PEL_TRY(collect(loader, member));
    PEL_TRY(report_bad_member(loader, &member->output));
    pel_loader_output *ready = &loader->delivered;
    const pel_loader_output spent = *ready;
    *ready = member->output;
    member->output = spent;
    for (size_t i = 0; spent.tensors && i < count_tensors(plan); i++)
        spent.tensors[i] = (pel_tensor){0}; /* they are the caller's */
    if (ready->outcome.status < 0 || ready->tensors->count == 0)
        free_tensors(plan, ready);
    assign(loader, advance(loader) + loader->worker_count);
    if (ready->outcome.status >= 0)
        *batch = describe_batch(plan, ready);
    return ready->outcome.status == PEL_OK
               ? PEL_OK
               : pel_fail(ready->outcome.status, "%s", ready->outcome.message);
}
