/* Mirroring and transposition, for pixels of SIZE bytes. */
#include "ops/pixel/move.h"
#include "ops/runs.cuh"

template <int SIZE> struct geometry {
    static constexpr int UNIT = PEL_MIN(SIZE & -SIZE, 4);   /* bytes that move together */
    static constexpr int RUN = (SIZE % 3 ? 16 : 48) / SIZE; /* pixels in whole vectors */
    static constexpr int TILE = SIZE <= 4 ? 64 : 32;
    static constexpr int TILE_WORDS = TILE * SIZE / 4;
    static constexpr int TILE_PITCH = TILE_WORDS + 1; /* odd, against bank conflicts */
};

template <int SIZE>
static __global__ void __launch_bounds__(PEL_RUN_THREADS)
    mirror_kernel(pel_segments segments, pel_turn plan) {
    constexpr int RUN = geometry<SIZE>::RUN, UNIT = geometry<SIZE>::UNIT, UNITS = SIZE / UNIT;
    if (!pel_begin_runs(segments))
        return;
    const pel_segment segment = pel_find_segment(segments, pel_warp_in_grid(), RUN);
    const int run_end = (pel_lane() + 1) * RUN;
    const uint8_t *start =
        pel_image_row(&plan.source, segment.y) + (segments.width - segment.x - run_end) * SIZE;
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

/* A column of the tile, which becomes part of a row: `head` bytes, aligned words, and a tail. */
template <int SIZE> struct column {
    const uint8_t *first;
    uint8_t *out;
    uint32_t head, words;

    __device__ __forceinline__ const uint8_t *at(uint32_t byte) const {
        return first + byte / SIZE * 4 * geometry<SIZE>::TILE_PITCH + byte % SIZE;
    }

    __device__ __forceinline__ uint32_t word_at(uint32_t byte) const {
        if (SIZE % 4 == 0 && head == 0)
            return *(const uint32_t *)at(byte);
        return *at(byte) | *at(byte + 1) << 8 | *at(byte + 2) << 16 | (uint32_t)*at(byte + 3) << 24;
    }
};

template <int SIZE>
static __global__ void __launch_bounds__(PEL_RUN_THREADS)
    transpose_kernel(pel_turn plan, uint32_t tiles_across) {
    constexpr int TILE = geometry<SIZE>::TILE, WORDS = geometry<SIZE>::TILE_WORDS,
                  PITCH = geometry<SIZE>::TILE_PITCH;
    constexpr int LOADS = TILE * WORDS / PEL_RUN_THREADS;
    uint32_t *tile = (uint32_t *)pel_shared_memory();
    const int64_t left = blockIdx.x % tiles_across * TILE, top = blockIdx.x / tiles_across * TILE;
    const int width = (int)PEL_MIN(plan.source.width - left, TILE),
              height = (int)PEL_MIN(plan.source.height - top, TILE);
    const uint8_t *in = pel_image_row(&plan.source, top) + left * SIZE;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        const int index = i * PEL_RUN_THREADS + threadIdx.x, row = index / WORDS,
                  word = index % WORDS;
        tile[row * PITCH + word] = load_word(in + row * (int64_t)plan.source.pitch + 4 * word,
                                             row < height ? width * SIZE - 4 * word : 0);
    }
    __syncthreads();

    const uint32_t size = height * SIZE;
    uint8_t *corner = pel_image_row(&plan.destination, left) + top * SIZE;
    const auto find = [&](uint32_t x) {
        uint8_t *out = corner + x * (int64_t)plan.destination.pitch;
        const uint32_t head = PEL_MIN((uint32_t)(-(uintptr_t)out & 3), size);
        return column<SIZE>{(const uint8_t *)tile + x * SIZE, out, head, (size - head) / 4};
    };
    for (uint32_t index = threadIdx.x; index < (uint32_t)width * WORDS; index += PEL_RUN_THREADS) {
        const column<SIZE> part = find(index / WORDS);
        const uint32_t byte = part.head + index % WORDS * 4;
        if (index % WORDS < part.words)
            *(uint32_t *)(part.out + byte) = part.word_at(byte);
    }
    if (((uintptr_t)corner | plan.destination.pitch | size) % 4 == 0)
        return;
    constexpr uint32_t LOOSE = 6; /* bytes of head and tail */
    for (uint32_t index = threadIdx.x; index < width * LOOSE; index += PEL_RUN_THREADS) {
        const column<SIZE> part = find(index / LOOSE);
        const uint32_t byte = index % LOOSE + (index % LOOSE < part.head ? 0 : 4 * part.words);
        if (byte < size)
            part.out[byte] = *part.at(byte);
    }
}

template <int SIZE> static pel_status launch(pel_queue *queue, const pel_turn *plan) {
    constexpr int RUN = geometry<SIZE>::RUN, TILE = geometry<SIZE>::TILE;
    const int32_t width = plan->source.width, height = plan->source.height;
    if (!plan->transposes)
        return pel_launch_runs(queue, mirror_kernel<SIZE>, pel_cut_rows(width, height, RUN, false),
                               RUN * SIZE, *plan);
    const uint32_t across = PEL_CEIL_DIV(width, TILE);
    return pel_launch(queue, transpose_kernel<SIZE>, dim3(across * PEL_CEIL_DIV(height, TILE)),
                      dim3(PEL_RUN_THREADS), sizeof(uint32_t) * TILE * geometry<SIZE>::TILE_PITCH,
                      *plan, across);
}

pel_status pel_turn_cuda(pel_queue *queue, const pel_turn *plan) {
    const size_t pixel_size = pel_pixel_size(&plan->source);
#define LAUNCH(size) launch<size>(queue, plan)
    return PEL_FOR_PIXEL_SIZE(pixel_size, LAUNCH);
}
