/* Mirroring and transposition, for pixels of SIZE bytes. */
#include "ops/pixel/move.h"
#include "ops/runs.cuh"

/* Device memory is written in sectors, and a part of one costs more than the whole. */
enum { SECTOR = 32 };

template <int SIZE> struct geometry {
    static constexpr int UNIT = PEL_MIN(SIZE & -SIZE, 4);   /* bytes that move together */
    static constexpr int RUN = (SIZE % 3 ? 16 : 48) / SIZE; /* pixels in whole vectors */
    static constexpr int TILE = SIZE <= 4 ? 64 : 32;
    static constexpr int TILE_WORDS = TILE * SIZE / 4;
    static constexpr int TILE_PITCH = TILE_WORDS + 1; /* odd, against bank conflicts */
    static constexpr int LEAD_ROWS = PEL_CEIL_DIV(SECTOR - 1, SIZE);
};

template <int SIZE>
PEL_DEVICE void mirror_segment(const pel_turn &plan, const pel_segments &segments, uint32_t index) {
    constexpr int RUN = geometry<SIZE>::RUN, UNIT = geometry<SIZE>::UNIT, UNITS = SIZE / UNIT;
    const pel_segment segment = pel_find_segment(segments, index, RUN);
    const int run_end = (pel_lane() + 1) * RUN;
    const uint8_t *start =
        pel_surface_row(&plan.source, segment.y) + (segments.width - segment.x - run_end) * SIZE;
    pel_run<RUN * SIZE> run;
    pel_fetch_bytes(run, start, (run_end - segment.width) * SIZE, RUN * SIZE);
    pel_align_run(run);
    uint32_t words[RUN * SIZE / 4];
#pragma unroll
    for (int i = 0; i < RUN * UNITS; i++)
        pel_set_element<UNIT>(
            words, i, pel_get_element<UNIT>(run.words, (RUN - 1 - i / UNITS) * UNITS + i % UNITS));
    pel_store_run<RUN * SIZE>(words, pel_segment_start(plan.destination, segment, SIZE),
                              segment.width * SIZE);
}

/* The word at any address, of which `size` bytes exist, from the aligned words that hold those. */
PEL_DEVICE uint32_t load_word(const uint8_t *start, int size) {
    const int offset = (int)((uintptr_t)start & 3);
    const uint32_t *words = (const uint32_t *)(start - offset);
    const uint32_t low = size > 0 ? words[0] : 0,
                   high = offset + PEL_MIN(size, 4) > 4 ? words[1] : 0;
    return __funnelshift_r(low, high, 8 * offset);
}

struct transposition {
    pel_turn plan;
    uint32_t tiles_across;
};

/* A column of the tile becomes part of a row. Where the rows do not start at sectors, each part is
 * moved back to the sector before it, and the tile has LEAD rows more for that. */
template <int SIZE, int LEAD>
PEL_DEVICE void transpose_tile(const transposition &job, uint32_t block) {
    const pel_turn &plan = job.plan;
    constexpr int TILE = geometry<SIZE>::TILE, WORDS = geometry<SIZE>::TILE_WORDS,
                  PITCH = geometry<SIZE>::TILE_PITCH, ROWS = LEAD + TILE;
    __shared__ uint32_t tile[ROWS * PITCH];
    const int64_t left = block % job.tiles_across * TILE,
                  top = (int64_t)(block / job.tiles_across * TILE) - LEAD;
    const int width = (int)PEL_MIN(plan.source.width - left, TILE);
    const int first_row = (int)PEL_MAX(-top, 0),
              end_row = (int)PEL_MIN(plan.source.height - top, ROWS);
    const uint8_t *in = pel_surface_row(&plan.source, top) + left * SIZE;
#pragma unroll
    for (int first = 0; first < ROWS * WORDS; first += PEL_RUN_THREADS) {
        const int index = first + threadIdx.x, row = index / WORDS, word = index % WORDS;
        const uint32_t value =
            load_word(in + row * (int64_t)plan.source.pitch + 4 * word,
                      row >= first_row && row < end_row ? width * SIZE - 4 * word : 0);
        if (row < ROWS)
            tile[row * PITCH + word] = value;
    }
    __syncthreads();

    uint8_t *corner = pel_surface_row(&plan.destination, left) + top * SIZE;
    for (uint32_t index = threadIdx.x; index < (uint32_t)width * WORDS; index += PEL_RUN_THREADS) {
        const uint32_t x = index / WORDS;
        uint8_t *out = corner + x * (int64_t)plan.destination.pitch;
        const uint32_t lag = LEAD ? (uintptr_t)(out + LEAD * SIZE) % SECTOR : 0;
        const uint32_t byte = LEAD * SIZE - lag + index % WORDS * 4;
        const auto at = [&](uint32_t i) {
            return (const uint8_t *)tile + x * SIZE + i / SIZE * 4 * PITCH + i % SIZE;
        };
        const uint32_t word = SIZE % 4 == 0 && lag % 4 == 0
                                  ? *(const uint32_t *)at(byte)
                                  : *at(byte) | *at(byte + 1) << 8 | *at(byte + 2) << 16 |
                                        (uint32_t)*at(byte + 3) << 24;
        const uint32_t begin = first_row * SIZE, end = end_row * SIZE;
        if (byte >= begin && byte + 4 <= end)
            *(uint32_t *)(out + byte) = word;
        else
            for (uint32_t i = max(byte, begin); i < min(byte + 4, end); i++)
                out[i] = (uint8_t)(word >> 8 * (i - byte));
    }
}

template <int SIZE, int LEAD> static pel_status transpose(pel_jobs *jobs, const pel_turn *plan) {
    constexpr int TILE = geometry<SIZE>::TILE;
    const uint32_t across = PEL_CEIL_DIV(plan->source.width, TILE);
    return pel_jobs_add<transpose_tile<SIZE, LEAD>, PEL_RUN_THREADS>(
        jobs, {*plan, across}, across * PEL_CEIL_DIV(plan->source.height + LEAD, TILE));
}

template <int SIZE> static pel_status add(pel_jobs *jobs, const pel_turn *plan) {
    constexpr int RUN = geometry<SIZE>::RUN;
    const int32_t width = plan->source.width, height = plan->source.height;
    if (!plan->transposes)
        return pel_add_runs<mirror_segment<SIZE>>(
            jobs, *plan, pel_cut_rows(width, height, RUN, false), RUN * SIZE);
    return ((uintptr_t)plan->destination.data | plan->destination.pitch) % SECTOR
               ? transpose<SIZE, geometry<SIZE>::LEAD_ROWS>(jobs, plan)
               : transpose<SIZE, 0>(jobs, plan);
}

pel_status pel_turn_launch(pel_jobs *jobs, const pel_turn *plan) {
    const size_t pixel_size = pel_surface_pixel_size(&plan->source);
#define LAUNCH(size) add<size>(jobs, plan)
    return PEL_FOR_PIXEL_SIZE(pixel_size, LAUNCH);
}
