/* What the batch engine's files share: jobs.c keeps the memory, jobs_cpu.c runs rows on threads,
 * and jobs_gpu.c launches blocks. */
#ifndef PEL_CORE_JOBS_STATE_H
#define PEL_CORE_JOBS_STATE_H

#include "core/buffer.h"
#include "core/jobs.h"

/* Hands out pieces of a few pooled blocks. */
typedef struct pel_job_memory {
    pel_buffer chunks;
    bool filled_by_host;
} pel_job_memory;

enum { PEL_RECENT_TABLES = 256 };

/* The buffers are arrays, which keep their capacity from call to call. */
struct pel_jobs {
    pel_queue *queue;
    size_t images;
    size_t bytes_held;
    pel_job_memory constants, scratch;

    pel_buffer tables;
    uint32_t recent_tables[PEL_RECENT_TABLES]; /* by a key's hash: a place in `tables` */
    struct {
        const void *data, *copy;
        size_t size;
    } last_copy;

    pel_buffer row_jobs, row_job_bytes;

    pel_buffer groups;
    size_t groups_in_use; /* the others are kept for their buffers */
};

/* Memory that the host fills through `*on_host` before the jobs run. */
pel_status pel_jobs_constant(pel_jobs *jobs, size_t size, void **on_host, void **address);

pel_status pel_jobs_run_rows(pel_jobs *jobs);

/* Copies the groups that need an upload into the constants. */
pel_status pel_jobs_stage_groups(pel_jobs *jobs);
pel_status pel_jobs_launch_groups(pel_jobs *jobs);
void pel_jobs_free_groups(pel_jobs *jobs);

#endif
