/* The general kernels, for every type and channel count. A thread owns one column of the tile, and
 * RUN of its rows. */
#ifndef PEL_OPS_FILTER_FLOAT_TILE_CUH
#define PEL_OPS_FILTER_FLOAT_TILE_CUH

#include "ops/filter/tile.cuh"

enum { TILE_COLUMNS = 128, RUN = 16, TILE_ROWS = 2 * RUN, FLOAT_THREADS = 2 * TILE_COLUMNS };

struct float_grid {
    tile_grid tiles;
    int32_t lead, chunks, stride;
    size_t size; /* of the tile in shared memory */
};

static inline float_grid float_grid_over(const pel_window &window) {
    const int32_t per_chunk = CHUNK / window.element_size;
    const int32_t lead = PEL_ROUND_UP(window.left * window.channels, per_chunk);
    const int32_t trail = (window.width - 1 - window.left) * window.channels;
    const int32_t stride = PEL_ROUND_UP(lead + TILE_COLUMNS + trail, per_chunk);
    return {
        tile_grid_over(pel_window_columns(&window), window.view.height, TILE_COLUMNS, TILE_ROWS),
        lead, stride / per_chunk, stride, sizeof(float) * stride * (TILE_ROWS + window.height - 1)};
}

template <typename Plan> using float_job = tiled_job<Plan, float_grid>;

/* `more_shared` bytes follow the tile. */
template <auto BODY, typename Plan>
static pel_status add_float_tiles(pel_jobs *jobs, const Plan &plan, float_grid grid,
                                  size_t more_shared = 0) {
    return pel_jobs_add<BODY, FLOAT_THREADS>(jobs, {plan, grid}, grid.tiles.count,
                                             grid.size + more_shared);
}

/* A thread's part of the tile. */
struct column_run {
    const float *corner; /* the first element that the tile's first result reads */
    int32_t offset;      /* from there to the first that this thread's does */
    int32_t x, y, rows;  /* of its results; threads outside the image have no rows */
};

PEL_DEVICE column_run load_run(const pel_window &window, float_grid grid, uint32_t block) {
    float *tile = (float *)pel_shared_memory();
    const tile_place place =
        place_tile(window, grid.tiles, block, TILE_COLUMNS, grid.lead, grid.chunks);
    load_tile(window, tile, grid.stride, place);
    const int32_t x = threadIdx.x % TILE_COLUMNS, y = threadIdx.x / TILE_COLUMNS * RUN;
    return {tile + grid.lead - window.left * window.channels, y * grid.stride + x, place.x + x,
            place.y + y, x < place.columns ? min((int32_t)RUN, place.rows - y) : 0};
}

template <pel_type TYPE>
PEL_DEVICE void store_run_as(const pel_surface &image, const column_run &run, const float *values) {
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (i < run.rows)
            pel_element_set(pel_surface_row(&image, run.y + i), run.x, TYPE, values[i]);
}

PEL_DEVICE void store_run(const pel_surface &image, const column_run &run, const float *values) {
    if (image.type == PEL_TYPE_U8)
        store_run_as<PEL_TYPE_U8>(image, run, values);
    else if (image.type == PEL_TYPE_U16)
        store_run_as<PEL_TYPE_U16>(image, run, values);
    else if (image.type == PEL_TYPE_S16)
        store_run_as<PEL_TYPE_S16>(image, run, values);
    else
        store_run_as<PEL_TYPE_F32>(image, run, values);
}

#endif
