/* Each thread has a queue of its own and takes a batch at a time through reading, decoding, the
 * steps, encoding and writing. The stages overlap because the threads are at different ones.
 *
 * Memory is bounded by two budgets, for files and for pixels, which a thread takes in that order.
 * A batch is as many images as fit a thread's share; a larger image makes the others wait. */
#include "images.h"

#include "path.h"
#include "report.h"
#include "threads.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MEMORY ((size_t)2 << 30)

enum {
    CPU_BATCH = 2, /* for each thread of a queue: the pixels stay in cache from stage to stage */
    GPU_BATCH = 32,
    GPU_WORKERS = 8,
    LARGE_BLOCK = 8 << 20,
    /* A pixel's elements that are alive at once: a step's source and result, or the decoder's
     * coefficients and its result. */
    ELEMENTS_PER_PIXEL = 8,
};

typedef struct crew {
    const arguments *args;
    const job *jobs;
    size_t count, next;
    pthread_mutex_t next_lock;
    size_t batch_size, share;
    pel_queue_options queue;
    budget file_memory, pixel_memory;
    tally *outcome;
} crew;

/* A batch's arrays run in parallel, and hold only the jobs whose files could be read. */
typedef struct worker {
    crew *shared;
    pipeline steps;
    size_t count;
    const job *jobs[MAX_BATCH];
    pel_buffer contents[MAX_BATCH], profiles[MAX_BATCH], encoded[MAX_BATCH];
    pel_bytes files[MAX_BATCH];
    size_t costs[MAX_BATCH];
    pel_image images[MAX_BATCH];
    pel_result results[MAX_BATCH];
} worker;

static bool holds_profile(pel_format format) {
    return format == PEL_FORMAT_JPEG || format == PEL_FORMAT_PNG;
}

/* An ICC profile's header names the colour space that it is for. */
static bool profile_describes(const pel_buffer *profile, pel_layout layout) {
    enum { SPACE_OFFSET = 16, SPACE_SIZE = 4 };
    const bool is_gray = layout == PEL_LAYOUT_GRAY || layout == PEL_LAYOUT_GRAY_ALPHA;
    const bool is_rgb = layout >= PEL_LAYOUT_RGB && layout <= PEL_LAYOUT_BGRA;
    return (is_gray || is_rgb) && profile->size >= SPACE_OFFSET + SPACE_SIZE &&
           memcmp(profile->data + SPACE_OFFSET, is_gray ? "GRAY" : "RGB ", SPACE_SIZE) == 0;
}

static bool must_stop(const crew *shared) {
    return interrupted() || shared->outcome->stopped;
}

static void finish(const worker *self, const job *done, pel_status status, const char *message) {
    tally *outcome = self->shared->outcome;
    outcome->written += report_status(done->input, status, message);
    progress_show(++outcome->finished, outcome->total, "files");
}

/* Takes the next jobs that have one output format, and says how large their files are. */
static size_t claim(crew *shared, const job **first, size_t *bytes) {
    pthread_mutex_lock(&shared->next_lock);
    const job *jobs = *first = shared->jobs + shared->next;
    const size_t limit = PEL_MIN(shared->batch_size, shared->count - shared->next);
    size_t count = 0;
    for (*bytes = 0; count < limit; *bytes += jobs[count++].input_size)
        if (count > 0 && (jobs[count].output_format != jobs[0].output_format ||
                          *bytes + jobs[count].input_size > shared->share))
            break;
    shared->next += count;
    pthread_mutex_unlock(&shared->next_lock);
    return count;
}

/* About the most memory that the image needs at once; none if decoding will refuse it. */
static size_t estimate_cost(const arguments *args, const pel_file_info *info) {
    const uint64_t limit = PEL_MIN(args->decode.max_pixels, UINT64_C(1) << 48);
    if ((uint64_t)info->width * (uint64_t)info->height > limit)
        return 0;
    const bool turned = pel_swaps_axes(pel_applied_orientation(info, &args->decode));
    const uint64_t pixels = steps_peak_pixels(&args->steps, turned ? info->height : info->width,
                                              turned ? info->width : info->height);
    return PEL_MIN(pixels, limit) * ELEMENTS_PER_PIXEL * pel_type_size(info->type);
}

static pel_status read_input(worker *self, const job *next) {
    const arguments *args = self->shared->args;
    const size_t i = self->count;
    PEL_TRY(pel_read_file(next->input, &self->contents[i]));
    const pel_bytes file = {self->contents[i].data, self->contents[i].size};
    pel_file_info info;
    PEL_TRY(pel_get_info(file, &info));
    self->profiles[i].size = 0;
    if (info.icc_profile_size && holds_profile(next->output_format) &&
        steps_keep_profile(&args->steps))
        PEL_TRY(pel_get_icc_profile(file, &self->profiles[i]));
    self->jobs[i] = next;
    self->files[i] = file;
    self->costs[i] = estimate_cost(args, &info);
    self->count++;
    return PEL_OK;
}

static void write_result(worker *self, const job *done, const pel_buffer *file,
                         const pel_result *encoding) {
    if (must_stop(self->shared))
        return;
    if (encoding->status >= 0 && write_output(done->output, file) < 0) {
        if (done->output_kind == OUTPUT_STDOUT)
            self->shared->outcome->stopped = true;
        finish(self, done, PEL_ERROR_FILE, pel_last_error());
    } else {
        finish(self, done, encoding->status, encoding->message);
    }
}

static bool same_bytes(const pel_buffer *a, const pel_buffer *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

/* Encodes, writes and frees the image at `first`, and with it the later ones that have the same
 * profile. Standard output needs them in order, so there it stops at the first that differs. */
static void save_alike(worker *self, size_t first, size_t end) {
    const pel_buffer *profile = &self->profiles[first];
    const job *jobs[MAX_BATCH];
    pel_image images[MAX_BATCH] = {0};
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        if (self->images[i].data && same_bytes(profile, &self->profiles[i])) {
            jobs[count] = self->jobs[i];
            images[count++] = self->images[i];
            self->images[i] = (pel_image){0};
        } else if (self->jobs[i]->output_kind == OUTPUT_STDOUT) {
            break;
        }
    pel_encode_options options = self->shared->args->encode;
    options.format = self->jobs[first]->output_format;
    options.icc_profile = (pel_bytes){profile->data, profile->size};
    (void)pel_encode_batch(self->steps.queue, images, count, self->encoded, self->results,
                           &options);
    for (size_t i = 0; i < count; i++) {
        pel_image_free(&images[i]);
        write_result(self, jobs[i], &self->encoded[i], &self->results[i]);
        pel_buffer_free(&self->encoded[i]);
    }
}

/* Reports how decoding and the steps went, and fits what came of them to the output. */
static void prepare_saving(worker *self, size_t i) {
    const job *next = self->jobs[i];
    const pel_result *result = &self->results[i];
    if (result->status < 0) {
        finish(self, next, result->status, result->message);
        return;
    }
    report_status(next->input, result->status, result->message);
    self->shared->outcome->routes[result->route]++;
    if (!profile_describes(&self->profiles[i], self->images[i].layout))
        self->profiles[i].size = 0;
    const pel_status status =
        fit_for_format(self->steps.queue, &self->images[i], next->output_format);
    if (status < 0)
        finish(self, next, status, pel_last_error());
}

static void convert_part(worker *self, size_t first, size_t end) {
    pel_decode_options options = self->shared->args->decode;
    options.eight_bit = self->jobs[first]->output_format == PEL_FORMAT_JPEG;
    (void)pel_decode_batch(self->steps.queue, &self->files[first], end - first,
                           &self->images[first], &self->results[first], &options);
    pipeline_apply_batch(&self->steps, &self->images[first], &self->results[first], end - first);
    for (size_t i = first; i < end; i++)
        prepare_saving(self, i);
    for (size_t i = first; i < end; i++)
        if (self->images[i].data)
            save_alike(self, i, end);
}

static void convert_batch(worker *self) {
    crew *shared = self->shared;
    for (size_t first = 0, end; first < self->count && !must_stop(shared); first = end) {
        size_t cost = self->costs[first];
        for (end = first + 1; end < self->count && cost + self->costs[end] <= shared->share; end++)
            cost += self->costs[end];
        budget_take(&shared->pixel_memory, cost);
        convert_part(self, first, end);
        if (cost > shared->share)
            (void)pel_queue_trim(self->steps.queue);
        budget_give_back(&shared->pixel_memory, cost);
    }
}

static void convert_batches(worker *self) {
    crew *shared = self->shared;
    const job *jobs;
    size_t count, bytes;
    while (!must_stop(shared) && (count = claim(shared, &jobs, &bytes)) > 0) {
        budget_take(&shared->file_memory, bytes);
        self->count = 0;
        for (size_t i = 0; i < count; i++) {
            const pel_status status = read_input(self, &jobs[i]);
            if (status < 0)
                finish(self, &jobs[i], status, pel_last_error());
        }
        convert_batch(self);
        for (size_t i = 0; i < count; i++) {
            pel_buffer_free(&self->contents[i]);
            pel_buffer_free(&self->profiles[i]);
        }
        budget_give_back(&shared->file_memory, bytes);
    }
}

/* A worker that cannot start leaves the jobs to the others. */
static void *work(void *context) {
    crew *shared = context;
    worker *self = calloc(1, sizeof *self);
    const pel_status status =
        self ? pel_queue_create(&self->steps.queue, &shared->queue) : fail_memory();
    if (report_status(NULL, status, pel_last_error()) && self) {
        self->shared = shared;
        self->steps.steps = &shared->args->steps;
        convert_batches(self);
        pipeline_reset(&self->steps);
        pel_queue_destroy(&self->steps.queue);
    }
    free(self);
    return NULL;
}

/* Left to itself, glibc lets every thread hold on to the largest block that it has freed. */
static void return_large_blocks(void) {
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
#endif
}

void convert_images(const pel_queue *queue, const job *jobs, size_t count, const arguments *args,
                    tally *outcome) {
    const bool on_gpu = pel_queue_backend(queue) == PEL_BACKEND_CUDA;
    const size_t threads = (size_t)pel_queue_threads(queue);
    const size_t memory = args->queue.batch_memory ? args->queue.batch_memory : DEFAULT_MEMORY;
    size_t workers =
        PEL_MIN(threads, on_gpu ? PEL_MIN(PEL_CEIL_DIV(count, 4), GPU_WORKERS) : count);
    if (jobs->output_kind == OUTPUT_STDOUT)
        workers = 1; /* keeps the order */
    const size_t threads_each = threads / workers;
    const size_t batch_size = on_gpu ? GPU_BATCH : PEL_MIN(CPU_BATCH * threads_each, MAX_BATCH);
    crew shared = {
        .args = args,
        .jobs = jobs,
        .count = count,
        .next_lock = PTHREAD_MUTEX_INITIALIZER,
        .batch_size = PEL_MIN(batch_size, PEL_CEIL_DIV(count, workers)),
        .share = memory / workers,
        .queue = {.backend = pel_queue_backend(queue),
                  .device = on_gpu ? pel_queue_device(queue) : 0,
                  .threads = (int32_t)threads_each,
                  .batch_memory = memory / workers,
                  .cache_memory = memory / workers},
        .file_memory = BUDGET(memory),
        .pixel_memory = BUDGET(memory),
        .outcome = outcome,
    };
    return_large_blocks();
    run_threads((int)workers, work, &shared);
}
