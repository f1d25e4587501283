/* The batch engine on the CPU: each stage is one parallel loop over bands of its jobs' rows. */
#include "core/jobs_state.h"

#include <string.h>

/* A band of rows is worth another thread from about this many bytes on. */
enum { LEAST_BAND_COST = 128 << 10, BANDS_PER_THREAD = 4, CACHE_LINE = 64 };

typedef struct row_job {
    pel_rows_work work;
    size_t offset; /* of the job in row_job_bytes */
    size_t bands;  /* 0 outside the stage that is running */
    size_t end;    /* the bands up to and with this job's */
} row_job;

typedef struct stage_loop {
    pel_queue *queue;
    row_job *jobs;
    size_t count, bands;
    const uint8_t *job_bytes;
    uint8_t *scratch;
    size_t scratch_size;
    bool scratch_by_band; /* there are fewer bands than threads */
} stage_loop;

pel_status pel_jobs_add_rows(pel_jobs *jobs, pel_rows_work work, const void *job, size_t job_size) {
    const size_t offset = jobs->row_job_bytes.size;
    void *copy =
        pel_buffer_extend(&jobs->row_job_bytes, PEL_ROUND_UP(job_size, _Alignof(max_align_t)));
    row_job *added = copy ? pel_buffer_extend(&jobs->row_jobs, sizeof *added) : NULL;
    if (!added)
        return PEL_ERROR_MEMORY;
    memcpy(copy, job, job_size);
    *added = (row_job){.work = work, .offset = offset};
    jobs->bytes_held += job_size + sizeof *added;
    return PEL_OK;
}

static size_t cost_of(const pel_rows_work *work) {
    return (size_t)work->rows * work->row_cost;
}

/* A job gets its share of the bands, so that a large one among small ones is still divided. */
static size_t bands_of(const pel_rows_work *work, size_t total_cost, int threads) {
    if (threads == 1)
        return 1;
    const double share = (double)cost_of(work) / (double)total_cost;
    size_t bands = (size_t)(share * threads * BANDS_PER_THREAD + 0.5);
    bands = PEL_MIN(bands, cost_of(work) / LEAST_BAND_COST);
    if (work->most_bands)
        bands = PEL_MIN(bands, (size_t)work->most_bands);
    return PEL_CLAMP(bands, 1, (size_t)work->rows);
}

static void cut_into_bands(stage_loop *loop, int32_t stage, int threads) {
    size_t total_cost = 1;
    for (size_t i = 0; i < loop->count; i++)
        total_cost += loop->jobs[i].work.stage == stage ? cost_of(&loop->jobs[i].work) : 0;
    for (size_t i = 0; i < loop->count; i++) {
        row_job *job = &loop->jobs[i];
        job->bands = job->work.stage == stage ? bands_of(&job->work, total_cost, threads) : 0;
        job->end = loop->bands += job->bands;
        if (job->bands)
            loop->scratch_size = PEL_MAX(loop->scratch_size, job->work.scratch_size);
    }
    loop->scratch_size = PEL_ROUND_UP(loop->scratch_size, CACHE_LINE);
    loop->scratch_by_band = loop->bands < (size_t)threads;
}

static void run_band(void *context, size_t index, int worker) {
    const stage_loop *loop = context;
    if (pel_queue_check_interrupt(loop->queue) < 0)
        return;
    size_t low = 0;
    for (size_t high = loop->count - 1; low < high;) {
        const size_t middle = (low + high) / 2;
        if (loop->jobs[middle].end <= index)
            low = middle + 1;
        else
            high = middle;
    }
    const row_job *job = &loop->jobs[low];
    const size_t band = index - (job->end - job->bands), rows = (size_t)job->work.rows;
    const size_t share = loop->scratch_by_band ? index : (size_t)worker;
    job->work.function(loop->job_bytes + job->offset, (int32_t)(rows * band / job->bands),
                       (int32_t)(rows * (band + 1) / job->bands),
                       loop->scratch ? loop->scratch + share * loop->scratch_size : NULL);
}

static pel_status run_stage(stage_loop loop, int32_t stage) {
    pel_queue *queue = loop.queue;
    cut_into_bands(&loop, stage, queue->threads);
    pel_block *scratch = NULL;
    if (loop.scratch_size) {
        const size_t shares = PEL_MIN(loop.bands, (size_t)queue->threads);
        PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_HOST, shares * loop.scratch_size, &scratch));
        loop.scratch = scratch->data;
    }
    pel_parallel_for(queue, loop.bands, run_band, &loop);
    pel_scratch_release(&scratch);
    return pel_queue_check_interrupt(queue);
}

pel_status pel_jobs_run_rows(pel_jobs *jobs) {
    const stage_loop loop = {.queue = jobs->queue,
                             .jobs = (row_job *)jobs->row_jobs.data,
                             .count = jobs->row_jobs.size / sizeof(row_job),
                             .job_bytes = jobs->row_job_bytes.data};
    int32_t stages = 0;
    for (size_t i = 0; i < loop.count; i++)
        stages = PEL_MAX(stages, loop.jobs[i].work.stage + 1);
    for (int32_t stage = 0; stage < stages; stage++)
        PEL_TRY(run_stage(loop, stage));
    return PEL_OK;
}
