/* Resize on host threads. Each goes down a band of output rows, and keeps the source rows that it
 * has prepared for the vertical pass in a ring. */
#include "ops/resize/rows.h"

/* A band's values, of source and result together, below which a thread does not repay waking. */
enum { LEAST_BAND_VALUES = 1 << 17, BANDS_OF_THREAD = 4, LINE = 64 };

/* A thread's memory. */
typedef struct workspace {
    const void **taps;
    void *sums;
    uint8_t *bytes; /* a row as wide as the source */
    uint8_t *ring;
    size_t ring_pitch;
    int32_t ring_rows;
    size_t size;
} workspace;

static size_t padded(size_t size) {
    return PEL_ROUND_UP(size + PEL_SUMS_SLACK, LINE);
}

/* With no memory, only measures. */
static workspace workspace_of(const pel_resize_job *job, uint8_t *memory) {
    const size_t source_values = (size_t)job->x.source * job->channels;
    const size_t values =
        job->vertical_first ? source_values : (size_t)job->x.length * job->channels;
    const size_t sums = padded(job->y.taps * sizeof(void *));
    const size_t bytes =
        sums + padded(PEL_MAX(values, (size_t)job->x.length * job->channels) * sizeof(float));
    const size_t ring = bytes + (job->blend == PEL_BLEND_PILLOW ? padded(source_values) : 0);
    workspace space = {
        .ring_pitch = padded(values * (job->blend == PEL_BLEND_PILLOW ? 1 : sizeof(float))),
        .ring_rows = PEL_MIN(job->y.taps, job->y.source),
    };
    space.size = ring + space.ring_pitch * space.ring_rows;
    if (memory) {
        space.taps = (const void **)memory;
        space.sums = memory + sums;
        space.bytes = memory + bytes;
        space.ring = memory + ring;
    }
    return space;
}

static const uint8_t *source_row(const pel_resize_job *job, int32_t y) {
    return job->source + y * job->source_pitch;
}

static uint8_t *result_row(const pel_resize_job *job, int32_t y) {
    return job->destination + y * job->destination_pitch;
}

PEL_INLINE void map_colors(const uint8_t *from, int32_t pixels, int channels, bool multiplies,
                           uint8_t *to) {
    for (int32_t i = 0; i < pixels * channels; i += channels) {
        const uint8_t alpha = from[i + channels - 1];
        for (int c = 0; c < channels - 1; c++)
            to[i + c] = multiplies ? pel_premultiply(from[i + c], alpha)
                                   : pel_unpremultiply(from[i + c], alpha);
        to[i + channels - 1] = alpha;
    }
}

PEL_VECTORIZED static const uint8_t *premultiply(const pel_resize_job *job, const uint8_t *row,
                                                 uint8_t *result) {
    if (job->channels == 4)
        map_colors(row, job->x.source, 4, true, result);
    else
        map_colors(row, job->x.source, 2, true, result);
    return result;
}

static void resample_to_bytes(const pel_resize_job *job, const uint8_t *row, void *sums,
                              uint8_t *result) {
    pel_resample_row(job, row, sums);
    pel_round_sums(sums, job->x.length * job->channels, result);
}

static void prepare_row(const pel_resize_job *job, const workspace *space, const uint8_t *row,
                        uint8_t *slot) {
    if (job->blend != PEL_BLEND_PILLOW)
        pel_resample_row(job, row, slot);
    else if (job->vertical_first)
        premultiply(job, row, slot);
    else
        resample_to_bytes(job, job->premultiplies ? premultiply(job, row, space->bytes) : row,
                          space->sums, slot);
}

/* Rows before `*prepared` are in the ring, or no longer needed. */
static pel_row_taps gather_taps(const pel_resize_job *job, const workspace *space, int32_t y,
                                int32_t *prepared) {
    const pel_span span = job->y_table[y];
    const bool as_they_are = job->vertical_first && !job->premultiplies;
    for (int32_t k = 0; k < span.count; k++) {
        const int32_t row = PEL_CLAMP(span.first + k, 0, job->y.source - 1);
        uint8_t *slot = space->ring + row % space->ring_rows * space->ring_pitch;
        space->taps[k] = as_they_are ? source_row(job, row) : slot;
        if (!as_they_are && row >= *prepared) {
            prepare_row(job, space, source_row(job, row), slot);
            *prepared = row + 1;
        }
    }
    return (pel_row_taps){space->taps, pel_axis_weights(&job->y, job->y_table, y), span.count,
                          (job->vertical_first ? job->x.source : job->x.length) * job->channels};
}

static void blend_band(const pel_resize_job *job, int32_t first, int32_t end, uint8_t *memory) {
    const workspace space = workspace_of(job, memory);
    int32_t prepared = 0;
    for (int32_t y = first; y < end; y++) {
        const pel_row_taps taps = gather_taps(job, &space, y, &prepared);
        uint8_t *result = result_row(job, y);
        pel_blend_rows(job, taps, y, space.sums, job->vertical_first ? space.bytes : result);
        if (job->vertical_first)
            resample_to_bytes(job, space.bytes, space.sums, result);
        if (job->premultiplies)
            map_colors(result, job->x.length, job->channels, false, result);
    }
}

static void copy_band(const pel_resize_job *job, int32_t first, int32_t end) {
    const size_t row_size = job->x.length * pel_type_size(job->type) * job->channels;
    for (int32_t y = first; y < end; y++) {
        const int32_t row = job->y_table[y].first;
        if (y > first && row == job->y_table[y - 1].first)
            memcpy(result_row(job, y), result_row(job, y - 1), row_size);
        else
            pel_resample_row_nearest(job, source_row(job, row), result_row(job, y));
    }
}

static void halve_band(const pel_resize_job *job, int32_t first, int32_t end) {
    for (int32_t y = first; y < end; y++) {
        const uint8_t *upper =
            source_row(job, 2 * (job->y.offset + y)) + 2 * job->x.offset * job->channels;
        pel_halve_rows(job, upper, upper + job->source_pitch, result_row(job, y));
    }
}

static void run_band(const pel_resize_job *job, int32_t first, int32_t end, uint8_t *memory) {
    if (job->blend == PEL_BLEND_NONE)
        copy_band(job, first, end);
    else if (job->blend == PEL_BLEND_LINEAR && job->halves)
        halve_band(job, first, end);
    else
        blend_band(job, first, end, memory);
}

/* Tasks and their memory: a share for each thread, or for each task if those are fewer. */
typedef struct task_list {
    pel_resize_job *jobs;
    size_t tasks, share_size;
    bool share_of_task;
    uint8_t *memory;
} task_list;

static uint8_t *share_of(const task_list *work, size_t task, int worker) {
    return work->memory + (work->share_of_task ? task : (size_t)worker) * work->share_size;
}

static pel_status run_work(pel_queue *queue, task_list work, pel_task task) {
    work.share_of_task = work.tasks <= (size_t)queue->threads;
    pel_block *memory = NULL;
    PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_HOST,
                                PEL_MIN(work.tasks, (size_t)queue->threads) * work.share_size,
                                &memory));
    work.memory = memory->data;
    pel_parallel_for(queue, work.tasks, task, &work);
    pel_scratch_release(&memory);
    return PEL_OK;
}

static void band_task(void *context, size_t band, int worker) {
    const task_list *work = context;
    const size_t rows = work->jobs->y.length;
    run_band(work->jobs, rows * band / work->tasks, rows * (band + 1) / work->tasks,
             share_of(work, band, worker));
}

static size_t cost_of(const pel_resize_job *job) {
    return ((size_t)job->x.source * job->y.source + (size_t)job->x.length * job->y.length) *
           job->channels;
}

/* Several bands to a thread even out the load, while they repeat few of each other's rows. */
static size_t bands_of(const pel_queue *queue, const pel_resize_job *job) {
    const size_t threads = queue->threads;
    const size_t unshared = job->y.source / (16 * (size_t)job->y.taps * threads);
    const size_t wanted = threads == 1 ? 1 : threads * PEL_CLAMP(unshared, 1, BANDS_OF_THREAD);
    const size_t repaying = cost_of(job) / LEAST_BAND_VALUES + 1;
    return PEL_MIN(PEL_MIN(wanted, repaying), (size_t)job->y.length);
}

static pel_status run_in_bands(pel_queue *queue, pel_resize_job *job) {
    PEL_TRY(pel_resize_use_cached_tables(queue, job));
    const task_list bands = {
        .jobs = job, .tasks = bands_of(queue, job), .share_size = workspace_of(job, NULL).size};
    return run_work(queue, bands, band_task);
}

/* A whole job's share holds its workspace, then its tables. */
static void job_task(void *context, size_t index, int worker) {
    const task_list *work = context;
    pel_resize_job job = work->jobs[index];
    uint8_t *memory = share_of(work, index, worker);
    uint8_t *x_table = memory + workspace_of(&job, NULL).size;
    uint8_t *y_table = x_table + pel_axis_table_size(&job.x);
    pel_axis_build(&job.x, x_table);
    pel_axis_build(&job.y, y_table);
    job.x_table = (const pel_span *)x_table;
    job.y_table = (const pel_span *)y_table;
    run_band(&job, 0, job.y.length, memory);
}

/* A job that is more than a thread's part of the batch goes in bands, and the others go whole. */
pel_status pel_resize_run_cpu(pel_queue *queue, pel_resize_job *jobs, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += cost_of(&jobs[i]);
    task_list whole = {.jobs = jobs};
    for (size_t i = 0; i < count; i++) {
        pel_resize_job job = jobs[i];
        if (cost_of(&job) >= total / queue->threads) {
            PEL_TRY(run_in_bands(queue, &job));
            continue;
        }
        const size_t size = workspace_of(&job, NULL).size + pel_axis_table_size(&job.x) +
                            pel_axis_table_size(&job.y);
        whole.share_size = PEL_MAX(whole.share_size, PEL_ROUND_UP(size, LINE));
        jobs[whole.tasks++] = job;
    }
    return whole.tasks ? run_work(queue, whole, job_task) : PEL_OK;
}
