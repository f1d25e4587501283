/* From planes of samples to the destination: upsampling, colour, layout and orientation. A warp
 * takes a row of the tile, and a thread eight of its pixels. */
#include "codecs/jpeg/decode/upsample.cuh"

enum { THREADS = 32 * PEL_TILE_ROWS };

/* Up to four bytes for each pixel, and a spare word that spreads the rows over the banks. */
enum { ROW_WORDS = PEL_TILE_WIDTH + 4 };

/* Four pixels: a byte of each word for each. */
struct quad {
    uint32_t channels[PEL_MAX_PLANES];
};

PEL_DEVICE int byte_at(uint32_t word, int index) {
    return (int)__byte_perm(word, 0, 0x4440 + index);
}

PEL_DEVICE void rgb_from_ycbcr(quad &pixels) {
    enum : uint32_t { HALF = 1 << 15, CENTRES = 0x80808080 };
    const uint32_t blues = pixels.channels[1] ^ CENTRES, reds = pixels.channels[2] ^ CENTRES;
    int red[4], green[4], blue[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const int luma = (int)__byte_perm(pixels.channels[0], HALF, 0x4054 + (i << 8));
        /* A product picks a signed byte on the multipliers, which have less to do here. */
        const int cb = __dp4a((int)blues, 1 << 8 * i, 0), cr = __dp4a((int)reds, 1 << 8 * i, 0);
        red[i] = (luma + 91881 * cr) >> 16;
        green[i] = (luma - 22554 * cb - 46802 * cr) >> 16;
        blue[i] = (luma + 116130 * cb) >> 16;
    }
    pixels.channels[0] = pack_clamped(red[0], red[1], red[2], red[3]);
    pixels.channels[1] = pack_clamped(green[0], green[1], green[2], green[3]);
    pixels.channels[2] = pack_clamped(blue[0], blue[1], blue[2], blue[3]);
}

PEL_DEVICE void rgb_from_ink(quad &pixels, bool inverted, bool like_pillow) {
#pragma unroll
    for (int channel = 0; channel < 3; channel++) {
        const uint32_t ink = inverted ? ~pixels.channels[channel] : pixels.channels[channel];
        pixels.channels[channel] = 0;
#pragma unroll
        for (int i = 0; i < 4; i++)
            pixels.channels[channel] |=
                (uint32_t)pel_light_from_ink(byte_at(ink, i), byte_at(pixels.channels[3], i),
                                             like_pillow)
                << 8 * i;
    }
}

PEL_DEVICE uint32_t gray_from_rgb(const quad &pixels, bool opencv_ink) {
    uint32_t gray = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        gray |= (uint32_t)pel_gray_from_light(byte_at(pixels.channels[0], i),
                                              byte_at(pixels.channels[1], i),
                                              byte_at(pixels.channels[2], i), opencv_ink)
                << 8 * i;
    return gray;
}

PEL_DEVICE void convert(quad &pixels, pel_layout from, pel_layout to, bool like_pillow) {
    if (from == to || (to == PEL_LAYOUT_GRAY && pel_gray_is_luma(from, like_pillow)))
        return;
    if (from == PEL_LAYOUT_GRAY)
        pixels.channels[1] = pixels.channels[2] = pixels.channels[0];
    if (from == PEL_LAYOUT_YCBCR || from == PEL_LAYOUT_YCCK)
        rgb_from_ycbcr(pixels);
    if (pel_has_inks(from))
        rgb_from_ink(pixels, from == PEL_LAYOUT_YCCK, like_pillow);
    if (to == PEL_LAYOUT_GRAY)
        pixels.channels[0] = gray_from_rgb(pixels, !like_pillow && pel_has_inks(from));
    if (pel_is_blue_first(to))
        pixels = {{pixels.channels[2], pixels.channels[1], pixels.channels[0]}};
    pixels.channels[3] = ~0u;
}

PEL_DEVICE void interleave(const quad &pixels, int channel_count, uint32_t *words) {
    const uint32_t *c = pixels.channels;
    const uint32_t low = __byte_perm(c[0], c[1], 0x5140), high = __byte_perm(c[0], c[1], 0x7362);
    if (channel_count == 1) {
        words[0] = c[0];
    } else if (channel_count == 3) {
        words[0] = __byte_perm(low, c[2], 0x2410);
        words[1] = __byte_perm(__byte_perm(low, c[2], 0x0053), high, 0x5410);
        words[2] = __byte_perm(high, c[2], 0x7326);
    } else {
        const uint32_t last_low = __byte_perm(c[2], c[3], 0x5140);
        const uint32_t last_high = __byte_perm(c[2], c[3], 0x7362);
        *(uint4 *)words =
            make_uint4(__byte_perm(low, last_low, 0x5410), __byte_perm(low, last_low, 0x7632),
                       __byte_perm(high, last_high, 0x5410), __byte_perm(high, last_high, 0x7632));
    }
}

/* Leaves the thread's pixels, finished and interleaved, in its warp's row. */
PEL_DEVICE void make_pixels(const uint8_t *arena, const pel_picture_job &job, int x, int y,
                            uint32_t *row) {
    quad halves[2] = {};
#pragma unroll
    for (int i = 0; i < PEL_MAX_PLANES; i++)
        if (i < job.component_count) {
            const uint2 samples = upsample(arena, job.planes[i], x, y);
            halves[0].channels[i] = samples.x;
            halves[1].channels[i] = samples.y;
        }
    const int channel_count = job.target.channel_count;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        convert(halves[half], job.color_space, job.target.layout, job.target.like_pillow);
        interleave(halves[half], channel_count,
                   row + (threadIdx.x % 32 * 2 + half) * channel_count);
    }
}

/* The warp copies `size` bytes from byte `first` of its row, in aligned vectors. */
PEL_DEVICE void store_row(const uint32_t *row, uint32_t first, uint32_t size, uint8_t *out) {
    const uint32_t lane = threadIdx.x % 32;
    const uint32_t head = min((uint32_t) - (uintptr_t)out & 15, size), vectors = (size - head) / 16;
    const uint32_t *from = row + (first + head) / 4 + 4 * lane, shift = 8 * (first + head);
    uint4 *to = (uint4 *)(out + head) + lane;
#pragma unroll
    for (uint32_t i = 0; i < PEL_TILE_WIDTH / 4; i += 32, from += 4 * 32)
        if (i + lane < vectors)
            to[i] = (first + head) % 16 == 0 ? *(const uint4 *)from
                                             : make_uint4(__funnelshift_r(from[0], from[1], shift),
                                                          __funnelshift_r(from[1], from[2], shift),
                                                          __funnelshift_r(from[2], from[3], shift),
                                                          __funnelshift_r(from[3], from[4], shift));
    const uint32_t odd_byte = lane < head ? lane : 16 * vectors + lane;
    if (odd_byte < size)
        out[odd_byte] = ((const uint8_t *)row)[first + odd_byte];
}

/* Any other target. Neighbouring threads take pixels that are neighbours in the destination. */
PEL_DEVICE void scatter(const uint32_t (*rows)[ROW_WORDS], const pel_picture_job &job, int left,
                        int top) {
    const pel_pixel_target &target = job.target;
    for (int channel = 0; channel < target.channel_count; channel++) {
        const pel_channel_target to = target.channels[channel];
        for (int i = threadIdx.x; i < PEL_TILE_WIDTH * PEL_TILE_ROWS; i += THREADS) {
            const int column = target.swaps_axes ? i / PEL_TILE_ROWS : i % PEL_TILE_WIDTH;
            const int row = target.swaps_axes ? i % PEL_TILE_ROWS : i / PEL_TILE_WIDTH;
            const int x = left + column, y = top + row;
            if (x >= 0 && x < job.source.width && y < job.source.height)
                to.origin[x * to.step_x + y * to.step_y] =
                    ((const uint8_t *)rows[row])[column * target.channel_count + channel];
        }
    }
}

PEL_DEVICE void write_tile(const uint8_t *arena, const pel_picture_job &job, int tile,
                           int tile_height, uint32_t (*rows)[ROW_WORDS]) {
    const pel_rect source = job.source;
    /* Counted within the source, so the first tile can start before it. */
    const int left = tile % job.tile_columns * PEL_TILE_WIDTH - (source.x & 7);
    const int first_top = tile / job.tile_columns * tile_height;
    const int x = left + threadIdx.x % 32 * 8, warp = threadIdx.x / 32;
    const int first = max(left, 0), end = min(left + PEL_TILE_WIDTH, source.width);

#pragma unroll 1
    for (int top = first_top; top < min(first_top + tile_height, source.height);
         top += PEL_TILE_ROWS) {
        const int y = top + warp;
        if (x < source.width && y < source.height)
            make_pixels(arena, job, source.x + x, source.y + y, rows[warp]);
        if (job.target.plain_rows) {
            const pel_channel_target &to = job.target.channels[0];
            const int pixel = job.target.channel_count;
            __syncwarp();
            if (y < source.height)
                store_row(rows[warp], (first - left) * pixel, (end - first) * pixel,
                          to.origin + y * to.step_y + first * pixel);
            __syncwarp();
        } else {
            __syncthreads();
            scatter(rows, job, left, top);
            __syncthreads();
        }
    }
}

/* The same job, with what `chroma_ratio` promises as constants that the compiler can use. */
template <int RATIO> PEL_DEVICE pel_picture_job as_common(pel_picture_job job) {
    job.color_space = PEL_LAYOUT_YCBCR;
    job.target.layout = job.target.layout == PEL_LAYOUT_BGR ? PEL_LAYOUT_BGR : PEL_LAYOUT_RGB;
    job.component_count = job.target.channel_count = 3;
    job.target.plain_rows = true;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        job.planes[i].ratio_x = job.planes[i].ratio_y = i ? RATIO : 1;
        job.planes[i].interpolated = i && RATIO == 2;
    }
    job.planes[2].width = job.planes[1].width;
    job.planes[2].height = job.planes[1].height;
    job.planes[2].pitch = job.planes[1].pitch;
    return job;
}

static __global__ __launch_bounds__(THREADS, 4) void write_pictures(uint8_t *arena,
                                                                    pel_job_list list,
                                                                    int tile_height) {
    __shared__ pel_picture_job job;
    __shared__ __align__(16) uint32_t rows[PEL_TILE_ROWS][ROW_WORDS];
    const int tile = (int)load_job<THREADS>(arena, list, &job);
    if (job.chroma_ratio == 1)
        write_tile(arena, as_common<1>(job), tile, tile_height, rows);
    else if (job.chroma_ratio == 2)
        write_tile(arena, as_common<2>(job), tile, tile_height, rows);
    else
        write_tile(arena, job, tile, tile_height, rows);
}

pel_status pel_launch_pictures(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs) {
    return pel_launch(queue, write_pictures, jobs->pictures.blocks, THREADS, 0, arena,
                      jobs->pictures, jobs->tile_height);
}
