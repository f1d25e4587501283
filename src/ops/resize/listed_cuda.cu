/* Linear strips for a short batch, in a single launch with no upload: the jobs travel as kernel
 * arguments. */
#include "ops/resize/linear_strip.cuh"

struct listed_job {
    const uint8_t *source;
    uint8_t *destination;
    uint32_t source_pitch, destination_pitch;
    linear_sizes sizes;
};

template <int CHANNELS> PEL_DEVICE void resize_listed(const listed_job &listed, uint32_t block) {
    pel_resize_job job;
    const int2 corner =
        open_linear_strip(listed.source, listed.source_pitch, listed.sizes, block, job);
    if (corner.y >= listed.sizes.height)
        return;
    job.destination =
        listed.destination + (size_t)corner.y * listed.destination_pitch + corner.x * CHANNELS;
    job.destination_pitch = listed.destination_pitch;
    typedef byte_window<PEL_BLEND_LINEAR, CHANNELS, 2> window;
    if (job.x.length == WARP && job.y.length == MAX_ROWS &&
        ((uintptr_t)job.destination | job.destination_pitch) % 4 == 0)
        resize_strip<window, true>(job, pel_lane(), 0);
    else
        resize_strip<window, false>(job, pel_lane(), 0);
}

template <int CHANNELS> static pel_status add(pel_jobs *jobs, const listed_job &job) {
    return pel_jobs_add<resize_listed<CHANNELS>, WARP * WARPS, 0,
                        PEL_STARTS_EARLY | PEL_JOBS_LISTED>(jobs, job, blocks_of_strips(job.sizes),
                                                            0, PEL_RESIZE_FIRST_PASS);
}

pel_status pel_resize_add_listed(pel_jobs *jobs, const pel_resize_job &job) {
    const listed_job listed = {job.source, job.destination, (uint32_t)job.source_pitch,
                               (uint32_t)job.destination_pitch, sizes_of(job)};
    return (job.channels == 1 ? add<1> : job.channels == 3 ? add<3> : add<4>)(jobs, listed);
}
