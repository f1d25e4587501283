/* The batch engine. A call turns each of its images into jobs, adds them here, and runs them all at
 * once. A GPU gets one upload, and one launch for each kernel that has jobs. The CPU runs one
 * parallel loop over bands of all the jobs' rows.
 *
 *     pel_jobs *jobs;
 *     PEL_TRY(pel_jobs_begin(queue, count, &jobs));
 *     ... pel_jobs_add<kernel>() of jobs.cuh, or pel_jobs_add_rows(), for each image ...
 *     return pel_jobs_end(jobs, status);
 *
 * Jobs of one stage may run in any order, and all of them before those of a later stage. */
#ifndef PEL_CORE_JOBS_H
#define PEL_CORE_JOBS_H

#include "core/queue.h"

PEL_BEGIN_DECLS

typedef struct pel_jobs pel_jobs;

/* The queue owns the list, and has one: end it before another call begins it. `images` is about how
 * many will be added, which decides how memory and work are cut. */
pel_status pel_jobs_begin(pel_queue *queue, size_t images, pel_jobs **jobs);

/* Runs the jobs so far, or on a GPU queues them, and empties the list for about `images` more. */
pel_status pel_jobs_run(pel_jobs *jobs, size_t images);

/* Runs the remaining jobs, unless `status` is an error, which drops them. Returns the outcome. */
pel_status pel_jobs_end(pel_jobs *jobs, pel_status status);

/* The jobs hold as much as the queue's batch memory allows: run them before adding more. */
bool pel_jobs_are_full(const pel_jobs *jobs);

pel_queue *pel_jobs_queue(const pel_jobs *jobs);
size_t pel_jobs_images(const pel_jobs *jobs);

/* Memory that jobs point to. It lies where the queue computes, is aligned to 16 bytes, and lasts
 * until they have run. */

/* Uninitialised, for what one stage hands to the next. */
pel_status pel_jobs_scratch(pel_jobs *jobs, size_t size, void **scratch);

/* A copy of host bytes, which stay as they are until the jobs have run. */
pel_status pel_jobs_copy(pel_jobs *jobs, const void *data, size_t size, const void **copy);

/* As pel_queue_table(), whose cache serves a lone image. A batch's tables are built on the queue's
 * threads just before its jobs run, and jobs with equal keys share one. */
pel_status pel_jobs_table(pel_jobs *jobs, pel_table_builder build, const void *key, size_t key_size,
                          size_t size, const void **table);

/* The CPU back end */

/* Computes some rows of a job. `scratch` is this thread's, and aligned to a cache line. */
typedef void (*pel_rows_function)(const void *job, int32_t first_row, int32_t end_row,
                                  void *scratch);

typedef struct pel_rows_work {
    pel_rows_function function;
    int32_t rows;
    size_t row_cost; /* about the bytes touched for a row */
    size_t scratch_size;
    int32_t most_bands; /* for work that neighbouring bands repeat; 0 sets no limit */
    int32_t stage;
} pel_rows_work;

/* Copies the job. */
pel_status pel_jobs_add_rows(pel_jobs *jobs, pel_rows_work work, const void *job, size_t job_size);

/* The GPU back end. Kernels use this through jobs.cuh. */

/* For PEL_JOBS_LISTED. */
enum { PEL_MAX_LISTED_JOBS = 100 };

/* The jobs of one launch. Job i has the blocks from ends[i - 1] up to ends[i]. */
typedef struct pel_job_group {
    const void *jobs;
    const uint32_t *ends;
    uint32_t count, blocks;
    uint32_t blocks_each; /* 0 unless all the jobs have as many */
    size_t shared_size;
    /* Copies of `jobs` and `ends`, or NULL where they travel in the kernel's arguments. */
    const void *jobs_on_device;
    const uint32_t *ends_on_device;
} pel_job_group;

typedef struct pel_kernel {
    pel_status (*launch)(const pel_queue *queue, const pel_job_group *group);
    uint32_t job_size;
    uint32_t jobs_in_arguments; /* so many need no upload */
} pel_kernel;

typedef struct pel_blocks_work {
    uint32_t blocks;
    size_t shared_size; /* a launch has the most that any of its jobs asks for */
    int32_t stage;
} pel_blocks_work;

/* Copies the job. */
pel_status pel_jobs_add_blocks(pel_jobs *jobs, const pel_kernel *kernel, pel_blocks_work work,
                               const void *job);

PEL_END_DECLS
#endif
