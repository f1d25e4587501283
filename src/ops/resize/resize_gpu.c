/* Groups jobs by kernel, and gives them their tables and working memory on the GPU. */
#include "ops/resize/resize_cuda.h"

#include <string.h>

#if PEL_HAS_GPU

enum { MAX_PART = 65535, /* a grid's height */ SHARING_REACH = 64 };

/* Jobs that run together. Their memory is: the jobs, the tables that the host builds, the other
 * tables, and the images between passes. The first two are staged in pinned memory. */
typedef struct batch_part {
    pel_resize_job *jobs;
    uint32_t count;
    size_t staged_size, size;
    uint8_t *staging, *device;
} batch_part;

static void choose_kernel(const pel_queue *queue, pel_resize_job *job, size_t count) {
    if (job->blend == PEL_BLEND_NONE) {
        job->kernel = PEL_KERNEL_NEAREST;
    } else if (count > 1 && count <= PEL_MAX_LISTED_JOBS && pel_resize_can_list(job)) {
        job->kernel = PEL_KERNEL_LISTED;
    } else if (!pel_resize_fuse(job)) {
        const bool plain = job->type == PEL_TYPE_U8 && !job->vertical_first && !job->premultiplies;
        job->kernel = plain ? PEL_KERNEL_WIDE : PEL_KERNEL_PASSES;
    } else if (pel_resize_plan_tiles(job)) {
        job->kernel = PEL_KERNEL_TILES;
    } else {
        job->kernel = PEL_KERNEL_STRIPS;
        pel_resize_plan_strips(queue, job, count);
    }
}

static bool takes_two_passes(const pel_resize_job *job) {
    return job->kernel == PEL_KERNEL_WIDE || job->kernel == PEL_KERNEL_PASSES;
}

static bool same_kernel(const pel_resize_job *a, const pel_resize_job *b) {
    if (a->kernel != b->kernel || a->blend != b->blend || a->type != b->type)
        return false;
    if (a->kernel == PEL_KERNEL_NEAREST || a->kernel == PEL_KERNEL_PASSES)
        return true;
    return a->channels == b->channels && (a->kernel == PEL_KERNEL_WIDE || a->x.taps == b->x.taps);
}

static pel_status launch_group(const pel_queue *queue, pel_resize_group group) {
    switch (group.jobs->kernel) {
    case PEL_KERNEL_NEAREST:
        return pel_resize_launch_nearest(queue, group);
    case PEL_KERNEL_STRIPS:
        return pel_resize_launch_strips(queue, group);
    case PEL_KERNEL_TILES:
        return pel_resize_launch_tiles(queue, group);
    case PEL_KERNEL_LISTED:
        return pel_resize_launch_listed(queue, group);
    case PEL_KERNEL_WIDE:
        PEL_TRY(pel_resize_launch_wide(queue, group));
        break;
    default:
        PEL_TRY(pel_resize_launch_pass(queue, group, false));
    }
    return pel_resize_launch_pass(queue, group, true);
}

static pel_status run_lone(pel_queue *queue, pel_resize_job *job) {
    PEL_TRY(pel_resize_use_cached_tables(queue, job));
    pel_block *between = NULL;
    if (takes_two_passes(job)) {
        PEL_TRY(
            pel_scratch_acquire(queue, PEL_MEMORY_DEVICE, pel_resize_between_size(job), &between));
        job->between = between->data;
    }
    const pel_status status = launch_group(queue, (pel_resize_group){job, NULL, 1});
    pel_scratch_release(&between);
    return status;
}

static size_t between_size(const pel_resize_job *job) {
    return takes_two_passes(job) ? PEL_ROUND_UP(pel_resize_between_size(job), 16) : 0;
}

static size_t staged_table_size(const pel_axis *axis) {
    return pel_axis_needs_host(axis) ? pel_axis_table_size(axis) : 0;
}

static size_t jobs_size(uint32_t count) {
    return PEL_ROUND_UP(count * sizeof(pel_resize_job), 16);
}

/* As many jobs as the queue's batch memory holds, and at least one. */
static batch_part next_part(const pel_queue *queue, pel_resize_job *jobs, size_t count) {
    batch_part next = {.jobs = jobs};
    for (; next.count < PEL_MIN(count, MAX_PART); next.count++) {
        const pel_resize_job *job = &jobs[next.count];
        const size_t size =
            pel_axis_table_size(&job->x) + pel_axis_table_size(&job->y) + between_size(job);
        if (next.count && jobs_size(next.count + 1) + next.size + size > queue->batch_memory)
            break;
        next.size += size;
        next.staged_size += staged_table_size(&job->x) + staged_table_size(&job->y);
    }
    next.size += jobs_size(next.count);
    next.staged_size += jobs_size(next.count);
    return next;
}

static void swap_jobs(pel_resize_job *a, pel_resize_job *b) {
    if (a != b) {
        const pel_resize_job other = *a;
        *a = *b;
        *b = other;
    }
}

/* Moves the jobs that share the first one's kernel to the front, and counts them. */
static uint32_t gather_group(pel_resize_job *jobs, uint32_t count) {
    uint32_t gathered = 1;
    for (uint32_t i = 1; i < count; i++)
        if (same_kernel(&jobs[0], &jobs[i]))
            swap_jobs(&jobs[gathered++], &jobs[i]);
    return gathered;
}

/* Jobs that were gathered before stay where they are. */
static pel_status launch_groups(const pel_queue *queue, pel_resize_group all) {
    for (uint32_t i = 0; i < all.count;) {
        const pel_resize_group group = {all.jobs + i, all.on_device ? all.on_device + i : NULL,
                                        gather_group(all.jobs + i, all.count - i)};
        PEL_TRY(launch_group(queue, group));
        i += group.count;
    }
    return PEL_OK;
}

/* Axes and their tables are numbered x, y, x, y through the jobs. */
static const pel_axis *axis_at(const batch_part *part, size_t index) {
    return index % 2 ? &part->jobs[index / 2].y : &part->jobs[index / 2].x;
}

static const pel_span **table_at(const batch_part *part, size_t index) {
    return index % 2 ? &part->jobs[index / 2].y_table : &part->jobs[index / 2].x_table;
}

/* Sines are slow and photos come in few sizes, so a recent equal axis lends its table. */
static const pel_span *shared_table(const batch_part *part, size_t index) {
    for (size_t back = 2; back <= PEL_MIN(index, 2 * (size_t)SHARING_REACH); back += 2)
        if (pel_axis_equal(axis_at(part, index), axis_at(part, index - back)))
            return *table_at(part, index - back);
    return NULL;
}

/* Returns the bytes to upload, which shared tables make fewer than `staged_size`. */
static size_t assign_memory(const batch_part *part) {
    uint8_t *staged = part->device + jobs_size(part->count);
    uint8_t *rest = part->device + part->staged_size;
    for (size_t i = 0; i < 2 * (size_t)part->count; i++) {
        const pel_axis *axis = axis_at(part, i);
        const bool on_host = pel_axis_needs_host(axis);
        const pel_span *shared = on_host ? shared_table(part, i) : NULL;
        uint8_t **next = on_host ? &staged : &rest;
        *table_at(part, i) = shared ? shared : (const pel_span *)*next;
        *next += shared ? 0 : pel_axis_table_size(axis);
    }
    for (uint32_t i = 0; i < part->count; i++) {
        part->jobs[i].between = rest;
        rest += between_size(&part->jobs[i]);
    }
    return (size_t)(staged - part->device);
}

static void stage_table(void *context, size_t index, int worker) {
    (void)worker;
    const batch_part *part = context;
    const pel_axis *axis = axis_at(part, index);
    if (pel_axis_needs_host(axis) && !shared_table(part, index))
        pel_axis_build(axis,
                       part->staging + ((const uint8_t *)*table_at(part, index) - part->device));
}

static pel_status launch_part(pel_queue *queue, batch_part *part) {
    for (uint32_t i = 0; i < part->count;)
        i += gather_group(part->jobs + i, part->count - i);
    const size_t upload_size = assign_memory(part);
    if (part->staged_size > jobs_size(part->count))
        pel_parallel_for(queue, 2 * (size_t)part->count, stage_table, part);
    memcpy(part->staging, part->jobs, part->count * sizeof *part->jobs);
    PEL_TRY(pel_queue_copy_bytes(queue, part->staging, part->device, upload_size));
    const pel_resize_job *on_device = (const pel_resize_job *)part->device;
    const pel_resize_group all = {part->jobs, on_device, part->count};
    PEL_TRY(pel_resize_launch_tables(queue, all));
    return launch_groups(queue, all);
}

static pel_status run_part(pel_queue *queue, batch_part *part) {
    if (part->count == 1)
        return run_lone(queue, part->jobs);
    pel_block *staging = NULL, *device = NULL;
    pel_status status = pel_scratch_acquire(queue, PEL_MEMORY_PINNED, part->staged_size, &staging);
    if (status >= 0)
        status = pel_scratch_acquire(queue, PEL_MEMORY_DEVICE, part->size, &device);
    if (status >= 0) {
        part->staging = staging->data;
        part->device = device->data;
        status = launch_part(queue, part);
    }
    pel_scratch_release(&device);
    pel_scratch_release(&staging);
    return status;
}

pel_status pel_resize_run_gpu(pel_queue *queue, pel_resize_job *jobs, size_t count) {
    uint32_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        choose_kernel(queue, &jobs[i], count);
        if (jobs[i].kernel == PEL_KERNEL_LISTED)
            swap_jobs(&jobs[listed++], &jobs[i]);
    }
    PEL_TRY(launch_groups(queue, (pel_resize_group){jobs, NULL, listed}));
    for (size_t done = listed; done < count;) {
        batch_part next = next_part(queue, jobs + done, count - done);
        PEL_TRY(run_part(queue, &next));
        done += next.count;
    }
    return PEL_OK;
}

#endif
