/* Chooses a job's kernels, and gives it its tables and working memory on the GPU. */
#include "ops/resize/launch.cuh"

enum { TABLE_THREADS = 128 };

struct table_job {
    pel_axis axis;
    pel_span *table;
};

PEL_DEVICE void build_table(const table_job &job, uint32_t block) {
    const int32_t index = block * TABLE_THREADS + threadIdx.x;
    if (index < job.axis.length)
        pel_axis_write_entry(&job.axis, job.table, index, 0);
}

/* A lone image's tables are cached from call to call. A batch has too many for that. */
static pel_status get_table(pel_jobs *jobs, pel_resize_job &job, const pel_axis &axis,
                            const pel_span **table) {
    if (pel_jobs_images(jobs) <= 1 || pel_axis_needs_host(&axis))
        return pel_axis_get_table(jobs, &axis, table);
    void *memory;
    PEL_TRY(pel_jobs_scratch(jobs, pel_axis_table_size(&axis), &memory));
    const table_job builder = {axis, (pel_span *)memory};
    *table = builder.table;
    job.awaits_tables = true;
    return pel_jobs_add<build_table, TABLE_THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, builder, PEL_CEIL_DIV(axis.length, TABLE_THREADS), 0, PEL_RESIZE_TABLES);
}

static pel_status add_two_passes(pel_jobs *jobs, pel_resize_job &job) {
    void *between;
    PEL_TRY(pel_jobs_scratch(jobs, pel_resize_between_size(job), &between));
    job.between = (uint8_t *)between;
    const bool is_plain = job.type == PEL_TYPE_U8 && !job.vertical_first && !job.premultiplies;
    PEL_TRY(is_plain ? pel_resize_add_wide(jobs, job) : pel_resize_add_pass(jobs, job, false));
    return pel_resize_add_pass(jobs, job, true);
}

pel_status pel_resize_launch(pel_jobs *jobs, void *plan) {
    pel_resize_job &job = *(pel_resize_job *)plan;
    const size_t images = pel_jobs_images(jobs);
    if (images > 1 && images <= PEL_MAX_LISTED_JOBS && pel_resize_is_plain_linear(job))
        return pel_resize_add_listed(jobs, job);
    const bool is_swept = pel_resize_plan_like_pillow(job);
    const bool is_fused = job.blend != PEL_BLEND_NONE && pel_resize_fuse(job);
    PEL_TRY(get_table(jobs, job, job.x, &job.x_table));
    PEL_TRY(get_table(jobs, job, job.y, &job.y_table));
    if (job.blend == PEL_BLEND_NONE)
        return pel_resize_add_nearest(jobs, job);
    if (is_swept)
        return pel_resize_add_like_pillow(jobs, job);
    if (!is_fused)
        return add_two_passes(jobs, job);
    if (pel_resize_can_enlarge(job))
        return pel_resize_add_enlargement(jobs, job);
    return pel_resize_plan_tiles(job) ? pel_resize_add_tiles(jobs, job)
                                      : pel_resize_add_strips(jobs, job);
}
