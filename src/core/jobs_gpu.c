/* The batch engine on a GPU: jobs are grouped by stage and kernel, and each group is one launch. */
#include "core/jobs_state.h"

#include <stdlib.h>
#include <string.h>

typedef struct group {
    const pel_kernel *kernel;
    int32_t stage;
    pel_job_group launch;
    pel_buffer jobs, ends;
} group;

static group *groups_of(const pel_jobs *jobs) {
    return (group *)jobs->groups.data;
}

static group *open_group(pel_jobs *jobs, const pel_kernel *kernel, pel_blocks_work work) {
    if (jobs->groups_in_use * sizeof(group) == jobs->groups.size) {
        group *added = pel_buffer_extend(&jobs->groups, sizeof *added);
        if (!added)
            return NULL;
        *added = (group){0};
    }
    group *opened = &groups_of(jobs)[jobs->groups_in_use++];
    opened->kernel = kernel;
    opened->stage = work.stage;
    opened->launch = (pel_job_group){.blocks_each = work.blocks};
    opened->jobs.size = opened->ends.size = 0;
    return opened;
}

/* A grid holds up to INT32_MAX blocks. */
static group *find_group(pel_jobs *jobs, const pel_kernel *kernel, pel_blocks_work work) {
    for (size_t i = jobs->groups_in_use; i-- > 0;) {
        group *found = &groups_of(jobs)[i];
        if (found->kernel == kernel && found->stage == work.stage &&
            work.blocks <= INT32_MAX - found->launch.blocks)
            return found;
    }
    return open_group(jobs, kernel, work);
}

pel_status pel_jobs_add_blocks(pel_jobs *jobs, const pel_kernel *kernel, pel_blocks_work work,
                               const void *job) {
    if (work.blocks == 0)
        return PEL_OK;
    group *found = find_group(jobs, kernel, work);
    void *copy = found ? pel_buffer_extend(&found->jobs, kernel->job_size) : NULL;
    uint32_t *end = copy ? pel_buffer_extend(&found->ends, sizeof *end) : NULL;
    if (!end)
        return PEL_ERROR_MEMORY;
    memcpy(copy, job, kernel->job_size);
    pel_job_group *launch = &found->launch;
    launch->count++;
    *end = launch->blocks += work.blocks;
    if (work.blocks != launch->blocks_each)
        launch->blocks_each = 0;
    launch->shared_size = PEL_MAX(launch->shared_size, work.shared_size);
    jobs->bytes_held += kernel->job_size;
    return PEL_OK;
}

static size_t padded(const pel_buffer *buffer) {
    return PEL_ROUND_UP(buffer->size, 16);
}

static bool needs_upload(const group *each) {
    return each->launch.count > each->kernel->jobs_in_arguments;
}

pel_status pel_jobs_stage_groups(pel_jobs *jobs) {
    group *groups = groups_of(jobs);
    size_t size = 0;
    for (size_t i = 0; i < jobs->groups_in_use; i++)
        size += needs_upload(&groups[i]) ? padded(&groups[i].jobs) + padded(&groups[i].ends) : 0;
    if (size == 0)
        return PEL_OK;
    void *on_host, *on_device;
    PEL_TRY(pel_jobs_constant(jobs, size, &on_host, &on_device));
    for (size_t i = 0, offset = 0; i < jobs->groups_in_use; i++) {
        group *each = &groups[i];
        if (!needs_upload(each))
            continue;
        memcpy((uint8_t *)on_host + offset, each->jobs.data, each->jobs.size);
        each->launch.jobs_on_device = (uint8_t *)on_device + offset;
        offset += padded(&each->jobs);
        memcpy((uint8_t *)on_host + offset, each->ends.data, each->ends.size);
        each->launch.ends_on_device = (const uint32_t *)((uint8_t *)on_device + offset);
        offset += padded(&each->ends);
    }
    return PEL_OK;
}

static int by_stage(const void *a, const void *b) {
    return ((const group *)a)->stage - ((const group *)b)->stage;
}

pel_status pel_jobs_launch_groups(pel_jobs *jobs) {
    group *groups = groups_of(jobs);
    if (jobs->groups_in_use > 1)
        qsort(groups, jobs->groups_in_use, sizeof *groups, by_stage);
    for (size_t i = 0; i < jobs->groups_in_use; i++) {
        groups[i].launch.jobs = groups[i].jobs.data;
        groups[i].launch.ends = (const uint32_t *)groups[i].ends.data;
        PEL_TRY(groups[i].kernel->launch(jobs->queue, &groups[i].launch));
    }
    return PEL_OK;
}

void pel_jobs_free_groups(pel_jobs *jobs) {
    for (size_t i = 0; i < jobs->groups.size / sizeof(group); i++) {
        pel_buffer_free(&groups_of(jobs)[i].jobs);
        pel_buffer_free(&groups_of(jobs)[i].ends);
    }
    pel_buffer_free(&jobs->groups);
}
