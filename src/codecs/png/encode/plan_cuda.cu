/* Gives the blocks their codes, and then every band and every body its place. */
#include "codecs/png/encode/block.h"
#include "codecs/png/encode/kernels.h"
#include "core/jobs.cuh"

enum { MOST_PLACING_THREADS = 1024 };
static_assert(int(PEL_MAX_PART_IMAGES) <= MOST_PLACING_THREADS, "a thread places a body");

static __global__ void __launch_bounds__(32) plan_blocks(const pel_png_encode_part part) {
    __shared__ pel_png_block_work work;
    const pel_job_place place = pel_find_job(part.band_ends, part.job_count, blockIdx.x);
    const pel_png_encode_job &job = part.jobs[place.job];
    const pel_png_source source = job.source;
    pel_png_plan_block(&source, place.block, &job.bands[place.block], &job.blocks[place.block],
                       &work);
}

/* A stored band's size depends on where it starts, so a warp goes through them in turn. */
PEL_DEVICE void place_bands(pel_png_encode_job &job) {
    const uint32_t lane = threadIdx.x % 32;
    const pel_png_source source = job.source;
    pel_png_stream stream = PEL_PNG_EMPTY_STREAM;
    for (uint32_t first = 0; first < source.bands; first += 32) {
        const uint32_t count = min(source.bands - first, 32U), own = first + min(lane, count - 1);
        pel_png_band &band = job.bands[own];
        const uint32_t size = pel_png_extent_of(&source, own).size;
        const uint32_t bits = band.bits, sums = band.sums;
        uint64_t start = 0;
#pragma unroll 8
        for (uint32_t i = 0; i < count; i++) {
            start = i == lane ? stream.bits : start;
            pel_png_append(&stream, __shfl_sync(PEL_FULL_WARP, size, (int)i),
                           __shfl_sync(PEL_FULL_WARP, bits, (int)i),
                           __shfl_sync(PEL_FULL_WARP, sums, (int)i));
        }
        if (lane < count)
            band.start = start;
    }
    if (lane == 0)
        job.stream = stream;
}

/* One thread block. Bodies start on whole words. */
static __global__ void __launch_bounds__(MOST_PLACING_THREADS)
    place_bodies(const pel_png_encode_part part) {
    for (uint32_t job = threadIdx.x / 32; job < part.job_count; job += blockDim.x / 32)
        place_bands(part.jobs[job]);
    __syncthreads();
    const bool has_job = threadIdx.x < part.job_count;
    pel_png_encode_job &job = part.jobs[has_job ? threadIdx.x : 0];
    const uint64_t size = has_job ? pel_png_body_size(pel_png_stream_size(&job.stream)) : 0;
    const uint64_t offset = sum_over_block<uint64_t>(PEL_ROUND_UP(size, 4)).before;
    if (has_job) {
        job.body_offset = offset;
        part.bodies[threadIdx.x] = {offset, size};
    }
}

pel_status pel_png_launch_plan(const pel_queue *queue, const pel_png_encode_part *part) {
    PEL_TRY(pel_launch(queue, plan_blocks, dim3(part->band_count), dim3(32), 0, *part));
    const dim3 placers(PEL_MIN(32 * part->job_count, (uint32_t)MOST_PLACING_THREADS));
    return pel_launch(queue, place_bodies, dim3(1), placers, 0, *part);
}
