#include "ops/filter/byte_tile.cuh"
#include "ops/filter/canny_math.h"

/* The usual case: gray, the 3x3 kernel and |x| + |y|, on pairs of 16-bit values. A comparison is
 * the top bit of a half, after a subtraction that starts with that bit set. */

enum { LANE = 16, PAIRS = LANE / 2 };
static const uint32_t tops = 0x80008000, ones = 0x00010001;

PEL_DEVICE uint32_t at_least(uint32_t a, uint32_t b) {
    return a + tops - b;
}

PEL_DEVICE uint32_t choose(uint32_t condition, uint32_t yes, uint32_t no) {
    return (condition & yes) | (~condition & no);
}

/* The middle two of two pairs. */
PEL_DEVICE uint32_t between(uint32_t left, uint32_t right) {
    return __byte_perm(left, right, 0x5432);
}

/* A row's magnitudes from the column before the lane's on, and the directions of the lane's own. */
struct gradient_row {
    uint32_t magnitudes[PAIRS + 1];
    uint32_t is_flat[PAIRS], is_gentle[PAIRS], is_rising[PAIRS]; /* below 22.5 and 67.5 degrees */
};

/* A row of pixels after Sobel's two horizontal kernels. The difference is lifted above zero. */
struct filtered_row {
    uint32_t difference[PAIRS + 1], smoothed[PAIRS + 1];
};

PEL_DEVICE filtered_row filter_row(const lane_strip &strip, int32_t y) {
    const lane_bytes<LANE> bytes = read_lane<LANE>(strip, y);
    filtered_row row;
#pragma unroll
    for (int i = 0; i <= PAIRS; i++) {
        const uint32_t left = pair_at(bytes, 2 * i - 2), right = pair_at(bytes, 2 * i);
        row.difference[i] = right + (tops >> 2) - left;
        row.smoothed[i] = left + right + 2 * between(left, right);
    }
    return row;
}

PEL_DEVICE gradient_row find_gradients(const filtered_row &above, const filtered_row &level,
                                       const filtered_row &below, const uint32_t *inside,
                                       uint32_t row_inside) {
    gradient_row row;
    uint32_t widths[PAIRS + 1], heights[PAIRS + 1], signs[PAIRS + 1];
#pragma unroll
    for (int i = 0; i <= PAIRS; i++) {
        const uint32_t x = above.difference[i] + below.difference[i] + 2 * level.difference[i],
                       y = at_least(below.smoothed[i], above.smoothed[i]);
        /* Both are 2^15 too high, so their negatives are what they lack of 2^16. */
        const uint32_t x_size = __vmaxu2(x, 0x10000 - x), y_size = __vmaxu2(y, 0x10000 - y);
        widths[i] = x_size - tops;
        heights[i] = y_size - tops;
        signs[i] = x ^ y;
        row.magnitudes[i] = (widths[i] + heights[i]) & inside[i] & row_inside;
    }
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
        const uint32_t width = between(widths[i], widths[i + 1]);
        const uint32_t height = between(heights[i], heights[i + 1]);
        const uint32_t flattest = __byte_perm((width & 0xffff) * (2 * PEL_TAN_22),
                                              (width >> 16) * (2 * PEL_TAN_22), 0x7632);
        row.is_flat[i] = at_least(flattest, height);
        row.is_gentle[i] = row.is_flat[i] + 2 * width;
        row.is_rising[i] = between(signs[i], signs[i + 1]);
    }
    return row;
}

template <bool FITTED>
PEL_DEVICE void find_plain_ridges(const byte_job<pel_canny_job> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const pel_forest &forest = job.forest;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, 1, 2);
    if (strip.rows <= 0)
        return;
    uint32_t inside[PAIRS + 1];
#pragma unroll
    for (int i = 0; i <= PAIRS; i++)
        inside[i] = ((uint32_t)(strip.x + 2 * i - 1) < (uint32_t)forest.width ? 0xffff : 0) |
                    (strip.x + 2 * i < forest.width ? 0xffff0000 : 0);
    const uint32_t low = (job.low + 1) * ones, high = (job.high + 1) * ones;
    filtered_row upper = filter_row(strip, 0), middle = filter_row(strip, 1);
    gradient_row above = {}, level = {};
#pragma unroll 3
    for (int32_t y = -2; y < strip.rows; y++) {
        const filtered_row lower = filter_row(strip, y + 4);
        const bool exists = (uint32_t)(strip.y + y + 1) < (uint32_t)forest.height;
        const gradient_row below = find_gradients(upper, middle, lower, inside, exists ? ~0u : 0);
        if (y >= 0 && y < strip.own_rows && strip.x < forest.width) {
            uint32_t ridges = 0, seeds = 0;
#pragma unroll
            for (int i = 0; i < PAIRS; i++) {
                const uint32_t *a = above.magnitudes + i, *l = level.magnitudes + i,
                               *b = below.magnitudes + i, own = between(l[0], l[1]);
                const uint32_t up = between(a[0], a[1]), down = between(b[0], b[1]);
                const uint32_t along_x = at_least(own, __vmaxu2(l[0] + ones, l[1])),
                               along_y = at_least(own, __vmaxu2(up + ones, down)),
                               falling = at_least(own - ones, __vmaxu2(a[0], b[1])),
                               rising = at_least(own - ones, __vmaxu2(a[1], b[0]));
                const uint32_t is_ridge =
                    choose(level.is_flat[i], along_x,
                           choose(level.is_gentle[i], choose(level.is_rising[i], rising, falling),
                                  along_y));
                ridges = ridges >> 2 | (is_ridge & at_least(own, low) & tops);
                seeds = seeds >> 2 | (is_ridge & at_least(own, high) & tops);
            }
            const size_t half = (size_t)(strip.y + y) * forest.trees.across * 2 + strip.x / LANE;
            ((uint16_t *)forest.bits)[half] = (uint16_t)(ridges >> 1 | ridges >> 16);
            ((uint16_t *)forest.seeds)[half] = (uint16_t)(seeds >> 1 | seeds >> 16);
        }
        upper = middle, middle = lower, above = level, level = below;
    }
}

/* Every other case. A block finds the gradients of a tile and its rim, and then a warp a word. */

enum { THREADS = 256, COLUMNS = 64, ROWS = 32, RIM_COLUMNS = COLUMNS + 2, RIM_ROWS = ROWS + 2 };

template <int SIZE>
PEL_DEVICE void find_gradient(const uint8_t *corner, int32_t stride, int32_t channels, bool l2,
                              int32_t &best, uint8_t &direction) {
    int32_t most = -1, best_x = 0, best_y = 0;
#pragma unroll 1
    for (int32_t c = 0; c < channels; c++) {
        int32_t x = 0, y = 0;
#pragma unroll
        for (int k = 0; k < SIZE * SIZE; k++) {
            const int32_t value = corner[k / SIZE * stride + k % SIZE * channels + c];
            x += pel_sobel_smoothing(SIZE, k / SIZE) * pel_sobel_difference(SIZE, k % SIZE) * value;
            y += pel_sobel_difference(SIZE, k / SIZE) * pel_sobel_smoothing(SIZE, k % SIZE) * value;
        }
        x = pel_canny_derivative(x, SIZE), y = pel_canny_derivative(y, SIZE);
        const int32_t magnitude = pel_canny_magnitude(x, y, l2);
        if (magnitude > most)
            most = magnitude, best_x = x, best_y = y;
    }
    best = most;
    direction = (uint8_t)pel_canny_direction(best_x, best_y);
}

PEL_DEVICE void find_any_ridges(const tiled_job<pel_canny_job, tile_grid> &tiled, uint32_t block) {
    __shared__ int32_t magnitudes[RIM_ROWS][RIM_COLUMNS];
    __shared__ uint8_t directions[RIM_ROWS][RIM_COLUMNS];
    const pel_canny_job &job = tiled.plan;
    const pel_forest &forest = job.forest;
    pel_window window = job.window;
    window.type = PEL_TYPE_U8, window.element_size = 1;
    const int32_t channels = window.channels, stride = COLUMNS * channels + 2 * CHUNK;
    const tile_place place =
        place_tile(window, tiled.grid, block, COLUMNS * channels, CHUNK, stride / CHUNK);
    load_tile(window, pel_shared_memory(), stride, place);
    const int32_t left = place.x / channels;

    for (int32_t i = threadIdx.x; i < (place.rows + 2) * RIM_COLUMNS; i += THREADS) {
        const int32_t x = i % RIM_COLUMNS, y = i / RIM_COLUMNS;
        const uint8_t *corner =
            pel_shared_memory() + y * stride + CHUNK + (x - window.left) * channels;
        if ((uint32_t)(left + x - 1) >= (uint32_t)forest.width ||
            (uint32_t)(place.y + y - 1) >= (uint32_t)forest.height)
            magnitudes[y][x] = 0;
        else if (job.size == 3)
            find_gradient<3>(corner, stride, channels, job.l2, magnitudes[y][x], directions[y][x]);
        else if (job.size == 5)
            find_gradient<5>(corner, stride, channels, job.l2, magnitudes[y][x], directions[y][x]);
        else
            find_gradient<7>(corner, stride, channels, job.l2, magnitudes[y][x], directions[y][x]);
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; i < place.rows * COLUMNS; i += THREADS) {
        const int32_t x = i % COLUMNS, y = i / COLUMNS, own = magnitudes[y + 1][x + 1];
        const int32_t rival = pel_canny_rival(&magnitudes[y][x], &magnitudes[y + 1][x],
                                              &magnitudes[y + 2][x], directions[y + 1][x + 1]);
        const uint32_t ridges = __ballot_sync(PEL_FULL_WARP, own > max(rival, job.low)),
                       seeds = __ballot_sync(PEL_FULL_WARP, own > max(rival, job.high));
        const int32_t word = (place.y + y) * forest.trees.across + (left + x) / PEL_CELL_WIDTH;
        if (pel_lane() == 0 && left + x < forest.width)
            forest.bits[word] = ridges, forest.seeds[word] = seeds;
    }
}

/* A lane takes a cell. */
PEL_DEVICE void write_edges(const pel_canny_job &job, uint32_t block) {
    const pel_forest &forest = job.forest;
    const uint32_t warps_across = PEL_CEIL_DIV(forest.trees.across, WARP),
                   warp = pel_warp_of_job<PEL_RUN_WARPS>(block);
    const int32_t first = warp % warps_across * WARP, y = warp / warps_across;
    if (y >= forest.down)
        return;
    const int32_t x = first + pel_lane(), column = first * PEL_CELL_WIDTH;
    const pel_cell cell = pel_read_cell(&forest, forest.bits, x, y);
    const uint32_t edges =
        pel_seeded_columns(forest.trees, pel_first_node(forest.trees, x, y), cell);
    for (int32_t row = 2 * y; row < min(2 * y + 2, forest.height); row++) {
        const uint32_t bits = (row % 2 ? cell.bottom : cell.top) & edges;
        uint32_t words[PEL_CELL_WIDTH / 4];
#pragma unroll
        for (int i = 0; i < PEL_CELL_WIDTH / 4; i++)
            words[i] = ((bits >> 4 * i & 15) * 0x00204081 & 0x01010101) * 255;
        pel_store_run<PEL_CELL_WIDTH>(words, pel_surface_row(&job.destination, row) + column,
                                      min(forest.width - column, WARP * PEL_CELL_WIDTH));
    }
}

static pel_status add_ridges(pel_jobs *jobs, const pel_canny_job &job) {
    const pel_window &window = job.window;
    if (window.channels == 1 && job.size == 3 && !job.l2)
        return add_byte_tiles<find_plain_ridges<false>, find_plain_ridges<true>, LANE>(
            jobs, job, true, BOUND_BY_ARITHMETIC);
    const int32_t columns = COLUMNS * window.channels;
    const tile_grid grid =
        tile_grid_over(pel_window_columns(&window), window.view.height, columns, ROWS);
    return pel_jobs_add<find_any_ridges, THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, {job, grid}, grid.count, (size_t)(columns + 2 * CHUNK) * (ROWS + window.height - 1));
}

pel_status pel_canny_launch(pel_jobs *jobs, void *plan) {
    pel_canny_job &job = *(pel_canny_job *)plan;
    PEL_TRY(pel_forest_create(jobs, &job.forest, &job.destination, 8, true));
    PEL_TRY(add_ridges(jobs, job));
    PEL_TRY(pel_forest_launch(jobs, &job.forest, PEL_CANNY_GROW));
    const uint32_t warps = PEL_CEIL_DIV(job.forest.trees.across, WARP) * job.forest.down;
    return pel_jobs_add<write_edges, PEL_RUN_THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, job, PEL_CEIL_DIV(warps, PEL_RUN_WARPS),
        PEL_RUN_WARPS * pel_stage_size(PEL_CELL_WIDTH), PEL_CANNY_WRITE);
}
