/* Box and Gaussian blur of u8 up to 63x63, by dot products of packed bytes: along the rows with
 * dp4a, whose weights are zero at the other channels' bytes, then down the columns with dp2a. */
#include "ops/filter/blur_math.h"
#include "ops/filter/byte_tile.cuh"

enum { LARGEST = PEL_LARGEST_MEDIUM_BLUR, LANE = 16, WARPS = 8, THREADS = WARPS * WARP, ROWS = 32 };
enum { MOST_WORDS = PEL_CEIL_DIV(CHUNK + 4 * LARGEST, 4), MOST_PAIRS = LARGEST / 2 + 1 };

struct medium_plan {
    /* The weights of a row's words from a result's own on, for each of its places in a word. */
    uint32_t along[MOST_WORDS][4];
    /* The weights of a pair of rows: two for the upper result, then two for the lower. */
    uint32_t down[MOST_PAIRS];
    int32_t first_word, end_word, pairs;
    int32_t lead, chunks;
    uint32_t bias, reciprocal; /* a scale that truncates, in integers */
};

/* The row sums of two rows, one in each half of a word. A lane's four vectors lie a warp apart. */
typedef uint4 pair_of_rows[LANE / 4][WARP];

PEL_DEVICE void sum_along(const medium_plan &plan, const uint4 *bytes, pair_of_rows &pair) {
    uint32_t sums[2][LANE] = {}, words[2][8];
#pragma unroll
    for (int row = 0; row < 2; row++)
        pel_unpack_vector(words[row] + 4, bytes[row * plan.chunks]);
    for (int32_t first = 0; first < plan.end_word; first += 4) {
        bytes++;
#pragma unroll
        for (int row = 0; row < 2; row++) {
            pel_unpack_vector(words[row], pel_pack_vector(words[row] + 4));
            pel_unpack_vector(words[row] + 4, bytes[row * plan.chunks]);
        }
#pragma unroll
        for (int k = 0; k < 4; k++) {
            if (first + k < plan.first_word || first + k >= plan.end_word)
                continue;
#pragma unroll
            for (int i = 0; i < 2 * LANE; i++) {
                uint32_t &sum = sums[i / LANE][i % LANE];
                sum = __dp4a(words[i / LANE][i % LANE / 4 + k], plan.along[first + k][i % 4], sum);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < LANE; i++)
        sums[0][i] = __byte_perm(sums[0][i], sums[1][i], 0x5410);
#pragma unroll
    for (int i = 0; i < LANE / 4; i++)
        pair[i][pel_lane()] = pel_pack_vector(sums[0] + 4 * i);
}

PEL_DEVICE void sum_down(const medium_plan &plan, const pair_of_rows *pairs, uint32_t *upper,
                         uint32_t *lower) {
#pragma unroll 2
    for (int32_t k = 0; k < plan.pairs; k++) {
        uint32_t words[LANE];
#pragma unroll
        for (int i = 0; i < LANE / 4; i++)
            pel_unpack_vector(words + 4 * i, pairs[k][i][pel_lane()]);
#pragma unroll
        for (int i = 0; i < LANE; i++) {
            upper[i] = __dp2a_lo(words[i], plan.down[k], upper[i]);
            lower[i] = __dp2a_hi(words[i], plan.down[k], lower[i]);
        }
    }
}

PEL_DEVICE uint4 scale_sums(const pel_blur &blur, const medium_plan &plan, uint32_t *sums,
                            int32_t x) {
    uint32_t words[LANE / 4];
    if (blur.scale.truncate) {
#pragma unroll
        for (int i = 0; i < LANE; i++)
            pel_set_element<1>(words, i, min(__umulhi(sums[i] + plan.bias, plan.reciprocal), 255u));
    } else if (x + LANE <= blur.scale.double_from) {
#pragma unroll
        for (int i = 0; i < LANE; i++)
            pel_set_element<1>(words, i, pel_round_small(sums[i] * blur.scale.single_factor));
    } else {
#pragma unroll
        for (int i = 0; i < LANE; i++)
            pel_set_element<1>(words, i, pel_round_small(pel_blur_result(&blur, sums[i], x + i)));
    }
    return pel_pack_vector(words);
}

struct medium_job {
    pel_blur blur;
    medium_plan plan;
    byte_grid grid;
};

PEL_DEVICE void blur_medium(const medium_job &job, uint32_t block) {
    const auto &[blur, plan, grid] = job;
    pel_window window = blur.window;
    window.type = PEL_TYPE_U8;
    window.element_size = 1;
    const tile_place place =
        place_tile(window, grid.tiles, block, WARP * LANE, plan.lead, plan.chunks);
    pair_of_rows *pairs = (pair_of_rows *)pel_shared_memory();
    const uint4 *bytes = (const uint4 *)(pairs + ROWS / 2 - 1 + plan.pairs);
    load_tile(window, (uint8_t *)bytes, plan.chunks * CHUNK, place);

    const int32_t warp = threadIdx.x / WARP;
    for (int32_t i = warp; 2 * i < place.rows + window.height - 1; i += WARPS)
        sum_along(plan, bytes + 2 * i * plan.chunks + pel_lane(), pairs[i]);
    __syncthreads();

    for (int32_t i = warp; 2 * i < place.rows; i += WARPS) {
        uint32_t upper[LANE] = {}, lower[LANE] = {};
        sum_down(plan, pairs + i, upper, lower);
        const lane_strip strip = {
            NULL, 0, 0, false, place.x + pel_lane() * LANE, place.y + 2 * i, 2, 2, pel_lane() == 0,
            false};
        lane_writer writer =
            open_writer(blur.destination, grid, strip, pel_window_columns(&window), 1);
        write_chunk<false>(writer, scale_sums(blur, plan, upper, strip.x));
        if (2 * i + 1 < place.rows)
            write_chunk<false>(writer, scale_sums(blur, plan, lower, strip.x));
    }
}

static medium_plan make_plan(const pel_blur &blur, const float *taps) {
    const pel_window &window = blur.window;
    medium_plan plan = {};
    plan.lead = PEL_ROUND_UP(window.left * window.channels, CHUNK);
    const int32_t skipped = plan.lead - window.left * window.channels;
    plan.first_word = skipped / 4;
    for (int32_t k = 0; k < window.width; k++) {
        for (int32_t place = 0; place < 4; place++) {
            const int32_t byte = skipped + k * window.channels + place;
            plan.along[byte / 4][place] |= (uint32_t)taps[k] << byte % 4 * 8;
            plan.end_word = byte / 4 + 1;
        }
    }
    plan.chunks = WARP + PEL_CEIL_DIV(plan.end_word, 4);

    plan.pairs = window.height / 2 + 1;
    for (int32_t k = 0; k < window.height; k++) {
        const uint32_t tap = (uint32_t)taps[window.width + k];
        plan.down[k / 2] |= tap << k % 2 * 8;
        plan.down[(k + 1) / 2] |= tap << (16 + (k + 1) % 2 * 8);
    }
    plan.bias = (uint32_t)blur.scale.bias;
    plan.reciprocal = (uint32_t)ceil(blur.scale.factor * 4294967296.0);
    return plan;
}

static size_t shared_size_of(const medium_plan &plan) {
    return (ROWS / 2 - 1 + plan.pairs) * (sizeof(pair_of_rows) + 2 * plan.chunks * CHUNK);
}

pel_status pel_medium_blur_launch(pel_jobs *jobs, const pel_blur *blur, bool *fits) {
    const pel_window &window = blur->window;
    if (!pel_blur_has_byte_taps(blur) || window.width > LARGEST || window.height > LARGEST)
        return PEL_OK;
    float taps[2 * LARGEST];
    pel_blur_build_taps(&blur->kernel, taps);
    for (int32_t i = 0; i < window.width + window.height; i++)
        if (taps[i] > UINT8_MAX)
            return PEL_OK;
    const medium_job job = {*blur, make_plan(*blur, taps),
                            byte_grid_over<LANE>(window, ROWS, rows_aligned(blur->destination))};
    const size_t shared_size = shared_size_of(job.plan);
    *fits = shared_size <= pel_jobs_queue(jobs)->gpu.max_shared_memory;
    return *fits ? pel_jobs_add<blur_medium, THREADS>(jobs, job, job.grid.tiles.count, shared_size)
                 : PEL_OK;
}
