/* The loader's threads. Worker w makes batches w, w + prefetch, ... and holds one at a time. */
#include "loader/loader.h"

#include "codecs/options.h"
#include "core/process.h"
#include "core/result.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PREFETCH = 4, MAX_PREFETCH = 64, MAX_BATCH_SIZE = PEL_MAX_SIDE };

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

static void assign(pel_loader *loader, size_t batch) {
    if (batch >= pel_loader_batch_count(loader))
        return;
    worker *member = &loader->workers[batch % loader->worker_count];
    pthread_mutex_lock(&loader->lock);
    member->batch = batch;
    member->busy = true;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
}

/* Waits for the worker's batch to be queued, and makes the caller's queue follow that work. */
static pel_status collect(pel_loader *loader, worker *member) {
    pthread_mutex_lock(&loader->lock);
    while (member->busy)
        pthread_cond_wait(&loader->changed, &loader->lock);
    pthread_mutex_unlock(&loader->lock);
    if (!member->output.tensor.data)
        return PEL_OK;
    return pel_queue_after_stream(loader->plan.queue, pel_queue_stream(member->space.queue));
}

static void drop_batches(pel_loader *loader) {
    for (size_t i = 0; i < loader->worker_count; i++) {
        worker *member = &loader->workers[i];
        if (collect(loader, member) < 0)
            (void)pel_queue_wait(member->space.queue);
        pel_tensor_free(&member->output.tensor);
    }
}

static pel_status check_range(const float range[2], const char *name, float highest) {
    if (range[0] > 0 && range[0] <= range[1] && range[1] <= highest && isfinite(range[1]))
        return PEL_OK;
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "options.%s is %g to %g: give a rising range above 0, up to %g", name, range[0],
                    range[1], highest);
}

static pel_status check_pixels(const pel_loader_options *options) {
    const pel_tensor_options *tensor = &options->tensor;
    if (tensor->width <= 0 || tensor->height <= 0 ||
        (int64_t)tensor->width * tensor->height > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.tensor is %dx%d: give a width and height, of up to %d pixels",
                        tensor->width, tensor->height, PEL_MAX_SIDE);
    if (options->decode.planes || options->decode.layout == PEL_LAYOUT_NATIVE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.decode asks for planes or the native layout: a batch needs one "
                        "layout for all files, and options.tensor.order makes it planar");
    pel_decode_options settled;
    PEL_TRY(pel_settle_decode_options(&options->decode, &settled));
    pel_rect placement;
    return pel_tensor_get_placement(tensor->width, tensor->height, &placement, tensor);
}

static pel_status check_options(const pel_loader_options *options) {
    PEL_TRY(PEL_CHECK_RESERVED(options));
    if (options->batch_size < 1 || options->batch_size > MAX_BATCH_SIZE)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.batch_size is %d: use 1 to %d",
                        options->batch_size, MAX_BATCH_SIZE);
    if (options->prefetch < 1 || options->prefetch > MAX_PREFETCH)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.prefetch is %d: use 1 to %d",
                        options->prefetch, MAX_PREFETCH);
    if (options->rank < 0 || options->rank >= options->world_size)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.rank is %d and options.world_size is %d: the rank counts from 0 "
                        "and stays below the world size",
                        options->rank, options->world_size);
    PEL_TRY(check_range(options->crop_area, "crop_area", 1));
    PEL_TRY(check_range(options->crop_ratio, "crop_ratio", INFINITY));
    return check_pixels(options);
}

static void default_range(float range[2], float low, float high) {
    if (range[0] == 0 && range[1] == 0) {
        range[0] = low;
        range[1] = high;
    }
}

static pel_loader_options with_defaults(const pel_queue *queue, pel_loader_options options) {
    options.batch_size = options.batch_size ? options.batch_size : 1;
    options.world_size = options.world_size ? options.world_size : 1;
    if (!options.prefetch)
        options.prefetch = PEL_MIN(DEFAULT_PREFETCH, queue->threads);
    default_range(options.crop_area, 0.08f, 1);
    default_range(options.crop_ratio, 3.0f / 4, 4.0f / 3);
    options.tensor.type = options.tensor.type ? options.tensor.type : PEL_TYPE_F32;
    options.decode.layout = options.decode.layout ? options.decode.layout : PEL_LAYOUT_RGB;
    options.decode.eight_bit = true;
    return options;
}

/* The pointers and their text share one allocation. */
static pel_status copy_paths(pel_loader_plan *plan, const char *const *paths) {
    size_t size = plan->count * sizeof(char *);
    for (size_t i = 0; i < plan->count; i++) {
        if (!paths[i])
            return pel_fail(PEL_ERROR_ARGUMENT, "paths[%zu] is NULL", i);
        size += strlen(paths[i]) + 1;
    }
    plan->paths = malloc(size);
    plan->order = calloc(plan->count, sizeof *plan->order);
    if (!plan->paths || !plan->order)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for %zu paths", plan->count);
    char *text = (char *)(plan->paths + plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        plan->paths[i] = text;
        text = stpcpy(text, paths[i]) + 1;
    }
    return PEL_OK;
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
    const pel_queue *queue = loader->plan.queue;
    const size_t count = (size_t)loader->plan.options.prefetch;
    const size_t capacity = PEL_MIN((size_t)loader->plan.options.batch_size, loader->plan.count);
    /* Half of a worker's memory holds decoded pictures, and half is the decoder's. */
    const pel_queue_options options = {.backend = pel_queue_backend(queue),
                                       .device = PEL_MAX(pel_queue_device(queue), 0),
                                       .threads = PEL_CEIL_DIV(queue->threads, (int32_t)count),
                                       .batch_memory = PEL_CEIL_DIV(queue->batch_memory, 2 * count),
                                       .cache_memory = PEL_CEIL_DIV(queue->batch_memory, count)};
    PEL_TRY(output_init(&loader->delivered, capacity));
    loader->workers = calloc(count, sizeof *loader->workers);
    if (!loader->workers)
        return pel_fail_batch_memory(capacity);
    loader->worker_count = count;
    for (size_t i = 0; i < count; i++) {
        worker *member = &loader->workers[i];
        member->loader = loader;
        PEL_TRY(output_init(&member->output, capacity));
        PEL_TRY(pel_loader_workspace_init(&member->space, capacity, &options));
        PEL_TRY(start_thread(member));
    }
    return PEL_OK;
}

pel_status pel_loader_create(pel_loader **loader, pel_queue *queue, const char *const *paths,
                             size_t count, const pel_loader_options *options) {
    if (!loader)
        return pel_fail(PEL_ERROR_ARGUMENT, "loader is NULL");
    *loader = NULL;
    PEL_TRY(pel_queue_check(queue));
    if (!paths || count == 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "paths is empty: a loader needs at least one file");
    const pel_loader_options settled =
        with_defaults(queue, options ? *options : (pel_loader_options){0});
    PEL_TRY(check_options(&settled));
    *loader = malloc(sizeof **loader);
    if (!*loader)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a loader");
    **loader = (pel_loader){.plan = {.queue = queue, .options = settled, .count = count},
                            .fork_generation = pel_fork_generation(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    pel_status status = copy_paths(&(*loader)->plan, paths);
    if (status == PEL_OK)
        status = create_workers(*loader);
    if (status < 0)
        pel_loader_destroy(loader);
    return status;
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
    free(self->plan.paths);
    free(self);
}

size_t pel_loader_batch_count(const pel_loader *loader) {
    if (!loader)
        return 0;
    const size_t batch_size = (size_t)loader->plan.options.batch_size;
    return PEL_CEIL_DIV(pel_loader_sample_count(&loader->plan), batch_size);
}

static pel_status check_loader(const pel_loader *loader) {
    if (!loader)
        return pel_fail(PEL_ERROR_ARGUMENT, "loader is NULL: make one with pel_loader_create()");
    return pel_queue_check(loader->plan.queue);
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
    assign(loader, loader->next_batch++ + loader->worker_count);
    if (ready.outcome.status < 0)
        pel_tensor_free(&ready.tensor);
    else
        *batch = (pel_batch){ready.tensor, ready.indices, ready.results, ready.file_count, {0}};
    return ready.outcome.status == PEL_OK
               ? PEL_OK
               : pel_fail(ready.outcome.status, "%s", ready.outcome.message);
}
