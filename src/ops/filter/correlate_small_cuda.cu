/* A caller's kernel within two pixels of its anchor, from u8 to u8. Each row adds to all the
 * results that it is part of, which keeps the weights in OpenCV's order. */
#include "ops/filter/byte_tile.cuh"
#include "ops/filter/correlate_math.h"

enum { LANE = 16, LARGEST_RADIUS = 2 };

/* Zeros make the window square and centred. They change no sum of bytes. */
struct small_correlation {
    pel_window window;
    pel_surface destination;
    float offset, weights[2 * LARGEST_RADIUS + 1][2 * LARGEST_RADIUS + 1];
};

PEL_DEVICE float value_at(const lane_bytes<LANE> &bytes, int column) {
    return unpack_float(bytes.words[(LANE + column) / 4], 0x7440 + (LANE + column) % 4, 0);
}

template <int CHANNELS, int RADIUS, bool FITTED>
PEL_DEVICE void correlate_small(const byte_job<small_correlation> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    constexpr int SIZE = 2 * RADIUS + 1;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, CHANNELS, RADIUS);
    lane_writer writer =
        open_writer(job.destination, grid, strip, job.window.view.width * CHANNELS, 1);
    float partial[LANE][SIZE - 1] = {}; /* by the kernel's last row that they have had */

#pragma unroll 1
    for (int32_t row = 0; row < strip.rows + SIZE - 1; row++) {
        const lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
        uint32_t words[LANE / 4];
#pragma unroll
        for (int i = 0; i < LANE; i++) {
#pragma unroll
            for (int y = SIZE - 1; y >= 0; y--) {
                float sum = y ? partial[i][y - 1] : job.offset;
#pragma unroll
                for (int x = 0; x < SIZE; x++)
                    sum =
                        fmaf(job.weights[y][x], value_at(bytes, i + (x - RADIUS) * CHANNELS), sum);
                if (y < SIZE - 1)
                    partial[i][y] = sum;
                else
                    pel_set_element<1>(words, i, pel_round_small(fminf(fmaxf(sum, 0), UINT8_MAX)));
            }
        }
        if (row >= SIZE - 1)
            write_chunk<FITTED>(writer, pel_pack_vector(words));
    }
}

template <int CHANNELS> static pel_status add(pel_jobs *jobs, const small_correlation &job) {
    const bool aligned = rows_aligned(job.destination);
    return job.window.left == 1
               ? add_byte_tiles<correlate_small<CHANNELS, 1, false>,
                                correlate_small<CHANNELS, 1, true>, LANE>(jobs, job, aligned,
                                                                          BOUND_BY_ARITHMETIC)
               : add_byte_tiles<correlate_small<CHANNELS, 2, false>,
                                correlate_small<CHANNELS, 2, true>, LANE>(jobs, job, aligned,
                                                                          BOUND_BY_ARITHMETIC);
}

static int32_t radius_of(const pel_window &window) {
    const int32_t across = PEL_MAX(window.left, window.width - 1 - window.left);
    const int32_t down = PEL_MAX(window.top, window.height - 1 - window.top);
    return PEL_MAX(PEL_MAX(across, down), 1);
}

bool pel_small_correlation_fits(const pel_correlation *job) {
    return job->window.type == PEL_TYPE_U8 && job->destination.type == PEL_TYPE_U8 &&
           radius_of(job->window) <= LARGEST_RADIUS;
}

pel_status pel_small_correlation_launch(pel_jobs *jobs, const pel_correlation *job) {
    const pel_window &window = job->window;
    const int32_t radius = radius_of(window);
    small_correlation small = {window, job->destination, job->offset, {}};
    pel_window_make_square(&small.window, radius);
    for (int32_t y = 0; y < window.height; y++)
        for (int32_t x = 0; x < window.width; x++)
            small.weights[radius - window.top + y][radius - window.left + x] =
                job->weights[y * window.width + x];
    return PEL_FOR_CHANNELS(window.channels, add, jobs, small);
}
