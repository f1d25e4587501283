/* Resize's launchers. Each runs a group of jobs that one kernel serves. */
#ifndef PEL_OPS_RESIZE_RESIZE_CUDA_H
#define PEL_OPS_RESIZE_RESIZE_CUDA_H

#include "ops/resize/job.h"

PEL_BEGIN_DECLS

typedef struct pel_resize_group {
    pel_resize_job *jobs; /* on the host */
    /* Their copy on the device, or NULL where they travel as kernel arguments. */
    const pel_resize_job *on_device;
    uint32_t count;
} pel_resize_group;

/* Fused kernels read all their taps from a row, and step by 32-bit pitches. */
static inline bool pel_resize_fits_windows(const pel_resize_job *job, int32_t taps) {
    return taps <= job->x.source &&
           PEL_MAX(job->source_pitch, job->destination_pitch) <= UINT32_MAX;
}

/* If a fused kernel serves the job, pads its taps to that kernel's. */
bool pel_resize_fuse(pel_resize_job *job);

/* Each cuts a fused job into its pieces, tiles only where they pay. A job is one of `count`. */
bool pel_resize_plan_tiles(pel_resize_job *job);
void pel_resize_plan_strips(const pel_queue *queue, pel_resize_job *job, size_t count);

pel_status pel_resize_launch_tiles(const pel_queue *queue, pel_resize_group group);
pel_status pel_resize_launch_strips(const pel_queue *queue, pel_resize_group group);

/* Up to PEL_MAX_LISTED_JOBS with one number of channels, which need no tables or other memory. The
 * limit on a result's sides bounds the blocks that smaller jobs leave idle. */
enum { PEL_MAX_LISTED_SIDE = 1024 };
bool pel_resize_can_list(const pel_resize_job *job);
pel_status pel_resize_launch_listed(const pel_queue *queue, pel_resize_group group);

/* A kernel for each pass, through `between`. The first is the wide one for PEL_KERNEL_WIDE. */
size_t pel_resize_between_size(const pel_resize_job *job);
pel_status pel_resize_launch_wide(const pel_queue *queue, pel_resize_group group);
pel_status pel_resize_launch_pass(const pel_queue *queue, pel_resize_group group, bool second);

pel_status pel_resize_launch_nearest(const pel_queue *queue, pel_resize_group group);

/* Builds the tables that do not need the host. */
pel_status pel_resize_launch_tables(const pel_queue *queue, pel_resize_group group);

PEL_END_DECLS
#endif
