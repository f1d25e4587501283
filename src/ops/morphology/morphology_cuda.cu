/* Small rectangles, and elements of any shape, tap by tap. */
#include "ops/filter/byte_tile.cuh"
#include "ops/filter/float_tile.cuh"
#include "ops/morphology/morphology.h"

/* Up to so many places, a rectangle is quicker tap by tap than by sliding. */
enum { MOST_BYTE_TAPS = 49, MOST_FLOAT_TAPS = 25 };

/* An erosion is the dilation of the negative. The maximum of two 16-bit halves has that of their
 * upper bytes on top, so a word's odd bytes take one instruction, and its even ones another. */

enum { LANE = 16, WORDS = LANE / 4 };

PEL_DEVICE uint32_t largest(uint32_t a, uint32_t b, uint32_t c) {
    return __vmaxu2(__vmaxu2(a, b), c);
}

PEL_DEVICE uint32_t weave(uint32_t even, uint32_t odd) {
    return __byte_perm(even, odd, 0x7351);
}

/* The usual squares, 3x3 and 5x5, on gray bytes. */
template <int RADIUS, bool FITTED>
PEL_DEVICE void pick_in_square(const byte_job<pel_extreme> &tiled, uint32_t block) {
    const auto &[job, grid] = tiled;
    const lane_strip strip = load_strip<LANE, FITTED>(job.window, grid, block, 1, RADIUS);
    lane_writer writer = open_writer(job.destination, grid, strip, job.window.view.width, 1);
    const uint32_t negate = job.erodes ? UINT32_MAX : 0;
    /* The last two rows' maxima along the row, and the maxima of three rows that end with them. */
    uint32_t rows[2 * WORDS][2] = {}, threes[2 * WORDS][2] = {};
#pragma unroll 2
    for (int32_t row = 0; row < strip.rows + 2 * RADIUS; row++) {
        lane_bytes<LANE> bytes = read_lane<LANE>(strip, row);
#pragma unroll
        for (uint32_t &word : bytes.words)
            word ^= negate;
        /* With the bytes at `column` and two further on top of its halves. */
        const auto at = [&](int column) {
            const uint32_t *words = bytes.words + (LANE + column - 1) / 4;
            return __funnelshift_r(words[0], words[1], (LANE + column - 1) % 4 * 8);
        };
        uint32_t found[2 * WORDS], results[WORDS];
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++) {
            const int word = i / 2 * 4, column = word + i % 2;
            const uint32_t along = RADIUS == 1
                                       ? largest(at(column - 1), at(column), at(column + 1))
                                       : largest(largest(at(word - 1), at(word), at(word + 1)),
                                                 at(word + 2), at(i % 2 ? word + 3 : word - 2));
            const uint32_t three = largest(rows[i][0], rows[i][1], along);
            found[i] = RADIUS == 1 ? three : __vmaxu2(threes[i][0], three);
            rows[i][0] = rows[i][1], rows[i][1] = along;
            threes[i][0] = threes[i][1], threes[i][1] = three;
        }
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            results[i] = weave(found[2 * i], found[2 * i + 1]) ^ negate;
        if (row >= 2 * RADIUS)
            write_chunk<FITTED>(writer, pel_pack_vector(results));
    }
}

/* Calls visit(x, y) for each place that counts. */
template <typename Visit> PEL_DEVICE void for_each_place(const pel_extreme &job, Visit visit) {
    for (int32_t y = 0; y < job.window.height; y++)
        for (int32_t x = 0; x < job.window.width; x++)
            if (!job.element || __ldg(job.element + y * job.window.width + x) != 0)
                visit(x, y);
}

/* Any element on bytes. A thread has one word in each of RUN rows. */
enum { WORD_WARPS = 4, WORD_COLUMNS = 4 * WARP, WORD_ROWS = WORD_WARPS * RUN };

PEL_DEVICE void pick_in_words(const float_job<pel_extreme> &tiled, uint32_t block) {
    const pel_extreme &job = tiled.plan;
    const float_grid &grid = tiled.grid;
    pel_window window = job.window;
    window.type = PEL_TYPE_U8, window.element_size = 1;
    const tile_place place =
        place_tile(window, grid.tiles, block, WORD_COLUMNS, grid.lead, grid.chunks);
    load_tile(window, pel_shared_memory(), grid.stride, place);
    const int32_t column = 4 * pel_lane(), top = threadIdx.x / WARP * RUN;
    if (column >= place.columns || top >= place.rows)
        return;
    const uint32_t negate = job.erodes ? UINT32_MAX : 0;
    uint32_t odd[RUN] = {}, even[RUN] = {};
    for_each_place(job, [&](int32_t x, int32_t y) {
        const int32_t offset = grid.lead + (x - window.left) * window.channels;
        const uint8_t *at = pel_shared_memory() + (top + y) * grid.stride + column + (offset & ~3);
#pragma unroll
        for (int i = 0; i < RUN; i++, at += grid.stride) {
            const uint32_t *words = (const uint32_t *)at;
            const uint32_t word = __funnelshift_r(words[0], words[1], 8 * offset) ^ negate;
            odd[i] = __vmaxu2(odd[i], word), even[i] = __vmaxu2(even[i], word * 256);
        }
    });
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        if (top + i >= place.rows)
            break;
        const uint32_t word = weave(even[i], odd[i]) ^ negate;
        uint8_t *at = pel_surface_row(&job.destination, place.y + top + i) + place.x + column;
        if ((uintptr_t)at % 4 == 0 && column + 4 <= place.columns)
            *(uint32_t *)at = word;
        else
#pragma unroll 1
            for (int k = 0; k < min(place.columns - column, 4); k++)
                at[k] = (uint8_t)(word >> 8 * k);
    }
}

PEL_DEVICE void pick_in_floats(const float_job<pel_extreme> &tiled, uint32_t block) {
    const pel_extreme &job = tiled.plan;
    const float_grid &grid = tiled.grid;
    const column_run run = load_run(job.window, grid, block);
    if (run.rows <= 0)
        return;
    const float sign = job.erodes ? -1 : 1;
    float results[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        results[i] = -INFINITY;
    for_each_place(job, [&](int32_t x, int32_t y) {
        const float *values = run.corner + run.offset + y * grid.stride + x * job.window.channels;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            results[i] = fmaxf(results[i], sign * values[i * grid.stride]);
    });
#pragma unroll
    for (int i = 0; i < RUN; i++)
        results[i] *= sign;
    store_run(job.destination, run, results);
}

enum { THREADS = 256, SUBTRACTED = 8 };

/* For an element too large for shared memory. A block has THREADS elements of one row. */
PEL_DEVICE void pick_in_memory(const pel_extreme &job, uint32_t block) {
    const pel_window &window = job.window;
    const uint32_t across = PEL_CEIL_DIV(pel_window_columns(&window), THREADS);
    const int32_t column = block % across * THREADS + threadIdx.x, row = block / across;
    if (column >= pel_window_columns(&window))
        return;
    const int32_t left = column / window.channels - window.left, channel = column % window.channels;
    const float sign = job.erodes ? -1 : 1;
    float result = -INFINITY;
    for_each_place(job, [&](int32_t x, int32_t y) {
        const uint8_t *source = pel_window_row(&window, row + y - window.top);
        const pel_window_column at = pel_window_locate(&window, left + x, channel);
        result = fmaxf(result, sign * pel_window_read(&window, source, at));
    });
    pel_element_set(pel_surface_row(&job.destination, row), column, window.type, sign * result);
}

template <int RADIUS>
static pel_status add_squares(pel_jobs *jobs, const pel_extreme &job, int32_t stage) {
    return add_byte_tiles<pick_in_square<RADIUS, false>, pick_in_square<RADIUS, true>, LANE>(
        jobs, job, rows_aligned(job.destination), BOUND_BY_MEMORY, stage);
}

/* The tile has a chunk to spare, since a thread reads the word after its own. */
static float_grid word_grid_over(const pel_window &window) {
    float_grid grid = float_grid_over(window);
    static_assert((int)WORD_COLUMNS == TILE_COLUMNS, "the two kinds of tile are as wide");
    grid.tiles =
        tile_grid_over(pel_window_columns(&window), window.view.height, WORD_COLUMNS, WORD_ROWS);
    grid.size = (size_t)grid.stride * (WORD_ROWS + window.height - 1) + CHUNK;
    return grid;
}

pel_status pel_extreme_launch(pel_jobs *jobs, const pel_extreme *step, pel_slide_memory *memory,
                              int32_t stage) {
    const pel_extreme &job = *step;
    const pel_window &window = job.window;
    const bool bytes = window.type == PEL_TYPE_U8;
    const int32_t radius = window.left;
    const bool is_square = !job.element && window.top == radius && window.width == 2 * radius + 1 &&
                           window.height == window.width;
    if (bytes && window.channels == 1 && is_square && (radius == 1 || radius == 2))
        return (radius == 1 ? add_squares<1> : add_squares<2>)(jobs, job, stage);
    if (!job.element && window.width * window.height > (bytes ? MOST_BYTE_TAPS : MOST_FLOAT_TAPS))
        return pel_rectangle_launch(jobs, step, memory, stage);
    const float_grid grid = bytes ? word_grid_over(window) : float_grid_over(window);
    if (grid.size > pel_jobs_queue(jobs)->gpu.max_shared_memory)
        return pel_jobs_add<pick_in_memory, THREADS, 0, PEL_COMPILED_ONCE>(
            jobs, job, PEL_CEIL_DIV(pel_window_columns(&window), THREADS) * window.view.height, 0,
            stage);
    if (bytes)
        return pel_jobs_add<pick_in_words, WORD_WARPS * WARP, 0, PEL_COMPILED_ONCE>(
            jobs, {job, grid}, grid.tiles.count, grid.size, stage);
    return pel_jobs_add<pick_in_floats, FLOAT_THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, {job, grid}, grid.tiles.count, grid.size, stage);
}

/* A thread has SUBTRACTED elements of one row, a block apart. */
struct residue_job {
    pel_residue images;
    int32_t columns;
};

template <pel_type TYPE>
PEL_DEVICE void subtract_run(const residue_job &job, int32_t first, int32_t y) {
    const uint8_t *a = pel_surface_row(&job.images.a, y), *b = pel_surface_row(&job.images.b, y);
    float results[SUBTRACTED];
#pragma unroll
    for (int i = 0; i < SUBTRACTED; i++) {
        const int32_t x = min(first + i * THREADS, job.columns - 1);
        results[i] = pel_element_get(a, x, TYPE) - pel_element_get(b, x, TYPE);
    }
#pragma unroll
    for (int i = 0; i < SUBTRACTED; i++)
        if (first + i * THREADS < job.columns)
            pel_element_set(pel_surface_row(&job.images.destination, y), first + i * THREADS, TYPE,
                            results[i]);
}

PEL_DEVICE void subtract(const residue_job &job, uint32_t block) {
    const uint32_t across = PEL_CEIL_DIV(job.columns, THREADS * SUBTRACTED);
    const int32_t first = block % across * (THREADS * SUBTRACTED) + threadIdx.x, y = block / across;
    const pel_type type = job.images.a.type;
    if (type == PEL_TYPE_U8)
        subtract_run<PEL_TYPE_U8>(job, first, y);
    else if (type == PEL_TYPE_U16)
        subtract_run<PEL_TYPE_U16>(job, first, y);
    else if (type == PEL_TYPE_S16)
        subtract_run<PEL_TYPE_S16>(job, first, y);
    else
        subtract_run<PEL_TYPE_F32>(job, first, y);
}

pel_status pel_residue_launch(pel_jobs *jobs, const pel_residue *job, int32_t stage) {
    const int32_t columns = job->a.width * pel_layout_channels(job->a.layout);
    return pel_jobs_add<subtract, THREADS, 0, PEL_COMPILED_ONCE>(
        jobs, {*job, columns}, PEL_CEIL_DIV(columns, THREADS * SUBTRACTED) * job->a.height, 0,
        stage);
}
