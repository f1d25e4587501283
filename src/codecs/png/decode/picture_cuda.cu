/* Writes the destinations: expands, converts, turns and crops the unfiltered rows. */
#include "codecs/png/decode/share.cuh"

enum { THREADS = 256 };

/* A thread writes an aligned vector of the destination, or what a row has of it. */
PEL_DEVICE void copy_rows(const file_share &share) {
    const pel_png_job job = share.job;
    const pel_arrangement &plan = job.arrangement;
    const int size = plan.shape.width * (int)job.pixel_size;
    const uint32_t vectors = (size + 30) / 16, count = vectors * plan.shape.height;
    for (uint32_t i = share.block * THREADS + threadIdx.x; i < count; i += share.blocks * THREADS) {
        const uint32_t y = i / vectors;
        uint8_t *to = job.planes[0].data + y * job.planes[0].pitch;
        const uint8_t *from =
            job.rows + pel_png_row_offset(&job, plan.origin.y + y) + plan.origin.x * job.pixel_size;
        const int x = 16 * (int)(i % vectors) - (int)((uintptr_t)to % 16);
        if (x >= 0 && x + 16 <= size) {
            const uint32_t skew = (uintptr_t)(from + x) % 4;
            uint32_t words[5];
#pragma unroll
            for (int k = 0; k < 5; k++)
                words[k] = __ldg((const uint32_t *)(from + x - skew) + k);
#pragma unroll
            for (int k = 0; k < 4; k++)
                words[k] = __funnelshift_r(words[k], words[k + 1], 8 * skew);
            *(uint4 *)(to + x) = make_uint4(words[0], words[1], words[2], words[3]);
        } else {
            for (int k = max(x, 0); k < min(x + 16, size); k++)
                to[k] = __ldg(from + k);
        }
    }
}

PEL_DEVICE uint32_t pick_channel(const pel_arrangement &plan, const uint32_t (&pixel)[4], int c) {
    const int source = plan.sources[c];
    if (c == 0 && source == PEL_FROM_LUMA)
        return pel_arranged_luma(&plan, pixel[0], pixel[1], pixel[2]);
    if (c == 3 && source == PEL_FROM_OPAQUE)
        return UINT16_MAX;
    return source & 2 ? (source & 1 ? pixel[3] : pixel[2]) : (source & 1 ? pixel[1] : pixel[0]);
}

/* A thread writes a pixel. DEPTH and SAMPLES, unless they are 0, are those of the file. */
template <int DEPTH, int SAMPLES> PEL_DEVICE void convert_pixels(const file_share &share) {
    pel_png_job job = share.job;
    job.format.depth = DEPTH ? DEPTH : job.format.depth;
    job.format.samples = SAMPLES ? SAMPLES : job.format.samples;
    const pel_arrangement &plan = job.arrangement;
    const bool is_wide = DEPTH != 8 && plan.shape.type == PEL_TYPE_U16;
    const int narrowing = DEPTH != 8 && job.format.is_wide && !is_wide ? 8 : 0;
    const uint32_t width = plan.shape.width, count = width * plan.shape.height;
    const uint32_t first = share.block * PEL_PNG_BLOCK_PIXELS + threadIdx.x;
    const uint32_t end = min((share.block + 1) * PEL_PNG_BLOCK_PIXELS, count);
    const uint32_t x_step = THREADS % width, y_step = THREADS / width;
    for (uint32_t i = first, x = i % width, y = i / width; i < end; i += THREADS) {
        const uint32_t stored_x = plan.origin.x + x * plan.across.x + y * plan.down.x;
        const uint32_t stored_y = plan.origin.y + x * plan.across.y + y * plan.down.y;
        uint32_t pixel[4];
        pel_png_expand(&job.format, job.palette, job.rows + pel_png_row_offset(&job, stored_y),
                       stored_x, pixel);
#pragma unroll
        for (int c = 0; c < 4; c++)
            pixel[c] >>= narrowing;
#pragma unroll
        for (int c = 0; c < 4; c++) {
            if (!job.planes[c].data)
                break;
            uint8_t *to = job.planes[c].data + y * job.planes[c].pitch + (size_t)x * job.pixel_step;
            if (is_wide)
                *(uint16_t *)to = (uint16_t)pick_channel(plan, pixel, c);
            else
                *to = (uint8_t)pick_channel(plan, pixel, c);
        }
        const bool wraps = x + x_step >= width;
        x += x_step - (wraps ? width : 0);
        y += y_step + wraps;
    }
}

static __global__ void __launch_bounds__(THREADS) write_pictures(pel_png_jobs all) {
    const file_share share = find_share(all, PEL_PNG_BY_PIXELS);
    const pel_png_format &format = share.job.format;
    if (share.job.progress->given_up)
        return;
    if (share.job.is_verbatim)
        copy_rows(share);
    else if (format.depth == 8 && format.samples == 1)
        convert_pixels<8, 1>(share);
    else if (format.depth == 8)
        convert_pixels<8, 0>(share);
    else
        convert_pixels<0, 0>(share);
}

pel_status pel_png_launch_pictures(const pel_queue *queue, const pel_png_jobs *jobs) {
    return pel_launch(queue, write_pictures, jobs->blocks[PEL_PNG_BY_PIXELS], THREADS, 0, *jobs);
}
