/* Wide memory access at any alignment, for kernels that stream through rows.
 *
 * A thread works on a run: a few consecutive pixels, held in registers. A warp's 32 runs make a
 * segment of one row. Memory is only ever accessed in aligned 16-byte vectors, apart from the bytes
 * written at the two ends of a segment. */
#ifndef PEL_OPS_RUNS_CUH
#define PEL_OPS_RUNS_CUH

#include "core/jobs.cuh"
#include "ops/op.h"

enum { PEL_RUN_WARPS = 8, PEL_RUN_THREADS = 32 * PEL_RUN_WARPS };

/* Rows cut into segments. The unit of `width` is the kernel's choice. */
struct pel_segments {
    int64_t width;
    uint32_t per_row, count;
};

struct pel_segment {
    int64_t x;
    uint32_t y;
    int width;
};

static inline bool pel_is_packed(const pel_surface *surface) {
    return surface->pitch == pel_surface_row_size(surface);
}

/* With `packed`, all rows count as one, so that odd widths cost nothing. */
static inline pel_segments pel_cut_rows(int64_t width, int32_t height, int run_width, bool packed) {
    if (packed) {
        width *= height;
        height = 1;
    }
    const uint32_t per_row = (uint32_t)PEL_CEIL_DIV(width, 32 * run_width);
    return {width, per_row, per_row * (uint32_t)height};
}

PEL_DEVICE int pel_lane() {
    return threadIdx.x & 31;
}

/* This warp's number among its job's, in blocks of WARPS. */
template <int WARPS> PEL_DEVICE uint32_t pel_warp_of_job(uint32_t block) {
    return block * WARPS + (threadIdx.x >> 5);
}

PEL_DEVICE pel_segment pel_find_segment(const pel_segments &all, uint32_t index, int run_width) {
    const uint32_t y = all.per_row == all.count ? 0 : index / all.per_row;
    const int64_t x = (int64_t)(index - y * all.per_row) * (32 * run_width);
    return {x, y, (int)PEL_MIN(all.width - x, (int64_t)(32 * run_width))};
}

PEL_DEVICE uint8_t *pel_segment_start(const pel_surface &surface, pel_segment segment,
                                      int unit_size) {
    return pel_surface_row(&surface, segment.y) + segment.x * unit_size;
}

/* SIZE bytes, and room for the vector more that they span when they are not aligned. */
template <int SIZE> struct pel_run {
    static constexpr int VECTORS = PEL_CEIL_DIV(SIZE, 16);
    uint32_t words[4 * VECTORS + 4];
    int offset;
};

PEL_DEVICE void pel_unpack_vector(uint32_t *words, uint4 vector) {
    words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
}

PEL_DEVICE uint4 pel_pack_vector(const uint32_t *words) {
    return make_uint4(words[0], words[1], words[2], words[3]);
}

/* Starts to load a run of which only the bytes from `begin` to `end` exist. Fetch all of a thread's
 * runs before aligning the first, so that their loads are in flight together. */
template <int SIZE>
PEL_DEVICE void pel_fetch_bytes(pel_run<SIZE> &run, const uint8_t *start, int begin, int end) {
    run.offset = (int)((uintptr_t)start & 15);
    const uint4 *vectors = (const uint4 *)(start - run.offset);
    const int stop = end > 0 && begin < SIZE ? run.offset + PEL_MIN(end, SIZE) : 0;
#pragma unroll
    for (int i = 0; i <= run.VECTORS; i++) {
        uint4 vector = make_uint4(0, 0, 0, 0);
        if (16 * i < stop && (begin <= 0 || 16 * i + 16 > run.offset + begin))
            vector = vectors[i];
        pel_unpack_vector(run.words + 4 * i, vector);
    }
}

/* This thread's run of a segment of `size` bytes. */
template <int SIZE>
PEL_DEVICE void pel_fetch_run(pel_run<SIZE> &run, const uint8_t *segment, int size) {
    pel_fetch_bytes(run, segment + pel_lane() * SIZE, 0, size - pel_lane() * SIZE);
}

/* Moves the fetched bytes to the start of `words`. */
template <int SIZE> PEL_DEVICE void pel_align_run(pel_run<SIZE> &run) {
    constexpr int WORDS = SIZE / 4;
    if (run.offset == 0)
        return;
#pragma unroll
    for (int i = 0; i < WORDS + 2; i++)
        run.words[i] = run.offset & 8 ? run.words[i + 2] : run.words[i];
#pragma unroll
    for (int i = 0; i < WORDS + 1; i++)
        run.words[i] = run.offset & 4 ? run.words[i + 1] : run.words[i];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        run.words[i] = __funnelshift_r(run.words[i], run.words[i + 1], 8 * (run.offset & 3));
}

template <int SIZE>
PEL_DEVICE void pel_load_run(pel_run<SIZE> &run, const uint8_t *segment, int size) {
    pel_fetch_run(run, segment, size);
    pel_align_run(run);
}

/* Element `index` of SIZE bytes. The index must be a constant after unrolling, here and below. */
template <int SIZE> PEL_DEVICE uint32_t pel_get_element(const uint32_t *words, int index) {
    const uint32_t word = words[index * SIZE / 4];
    if (SIZE == 4)
        return word;
    return __byte_perm(word, 0, SIZE == 1 ? 0x4440 + index % 4 : 0x4410 + index % 2 * 0x22);
}

/* Elements are set in ascending order. Bits of `value` beyond the element are ignored. */
template <int SIZE> PEL_DEVICE void pel_set_element(uint32_t *words, int index, uint32_t value) {
    uint32_t &word = words[index * SIZE / 4];
    const int byte = index * SIZE % 4;
    word = byte == 0 ? value
                     : __byte_perm(word, value,
                                   byte == 1   ? 0x6540
                                   : byte == 2 ? 0x5410
                                               : 0x4210);
}

/* Shared memory that one warp needs to store runs of `run_size` bytes. */
PEL_INLINE int pel_stage_size(int run_size) {
    return 32 * run_size + 16;
}

/* Spreads runs of an even number of vectors over the banks. */
template <int SIZE> PEL_DEVICE int pel_stage_slot(int vector) {
    return SIZE % 32 ? vector : vector ^ (vector >> 3 & 3);
}

/* The whole warp writes its runs as a segment of `size` bytes. They pass through the start of
 * dynamic shared memory, so that neighbouring threads write neighbouring aligned vectors. */
template <int SIZE>
PEL_DEVICE void pel_store_run(const uint32_t *words, uint8_t *segment, int size) {
    constexpr int VECTORS = SIZE / 16;
    const int lane = pel_lane();
    const bool whole = (uintptr_t)segment % 16 == 0 && size == 32 * SIZE;
    if (VECTORS == 1 && whole) {
        ((uint4 *)segment)[lane] = pel_pack_vector(words);
        return;
    }
    uint4 *stage = (uint4 *)(pel_shared_memory() + (threadIdx.x >> 5) * pel_stage_size(SIZE));
#pragma unroll
    for (int i = 0; i < VECTORS; i++)
        stage[pel_stage_slot<SIZE>(lane * VECTORS + i)] = pel_pack_vector(words + 4 * i);
    __syncwarp();
    if (whole) {
#pragma unroll
        for (int i = 0; i < VECTORS; i++)
            ((uint4 *)segment)[32 * i + lane] = stage[pel_stage_slot<SIZE>(32 * i + lane)];
    } else {
        const int head = PEL_MIN((int)(-(uintptr_t)segment & 15), size), body = (size - head) >> 4;
#pragma unroll 1
        for (int i = lane; i < body; i += 32) {
            pel_run<16> run;
            pel_unpack_vector(run.words, stage[pel_stage_slot<SIZE>(i)]);
            pel_unpack_vector(run.words + 4, stage[pel_stage_slot<SIZE>(i + 1)]);
            run.offset = head;
            pel_align_run(run);
            ((uint4 *)(segment + head))[i] = pel_pack_vector(run.words);
        }
        const int edge = lane < head ? lane : lane + 16 * body;
        if (edge < size)
            segment[edge] = ((const uint8_t *)&stage[pel_stage_slot<SIZE>(edge >> 4)])[edge & 15];
    }
    __syncwarp();
}

/* Calls a function template for a number of channels that is known at run time. */
#define PEL_FOR_CHANNELS(channels, function, ...)                                                  \
    ((channels) == 3   ? function<3>(__VA_ARGS__)                                                  \
     : (channels) == 1 ? function<1>(__VA_ARGS__)                                                  \
     : (channels) == 4 ? function<4>(__VA_ARGS__)                                                  \
                       : function<2>(__VA_ARGS__))

template <typename Plan> struct pel_run_job {
    pel_segments segments;
    Plan plan;
};

template <auto WARP_BODY, typename Plan>
PEL_DEVICE void pel_run_segment(const pel_run_job<Plan> &job, uint32_t block) {
    pel_await_earlier_work();
    const uint32_t index = pel_warp_of_job<PEL_RUN_WARPS>(block);
    if (index < job.segments.count)
        WARP_BODY(job.plan, job.segments, index);
}

/* Adds a job in which a warp for each segment calls WARP_BODY(plan, segments, its index). */
template <auto WARP_BODY, typename Plan>
static pel_status pel_add_runs(pel_jobs *jobs, const Plan &plan, pel_segments segments,
                               int stored_run_size) {
    return pel_jobs_add<pel_run_segment<WARP_BODY, Plan>, PEL_RUN_THREADS>(
        jobs, {segments, plan}, PEL_CEIL_DIV(segments.count, PEL_RUN_WARPS),
        (size_t)PEL_RUN_WARPS * pel_stage_size(stored_run_size));
}

/* Blocks for a job whose kernel has a costly start, and strides over its segments. The jobs share
 * the `resident` blocks that fit the GPU, but a large one among small ones gets enough. */
static inline uint32_t pel_striding_blocks(const pel_jobs *jobs, pel_segments segments,
                                           uint32_t warps, uint32_t resident) {
    const uint32_t most_rounds = 16, useful = PEL_CEIL_DIV(segments.count, warps);
    const uint32_t share = (uint32_t)PEL_CEIL_DIV(resident, pel_jobs_images(jobs));
    return PEL_MIN(PEL_MIN(useful, resident), PEL_MAX(share, useful / most_rounds));
}

#endif
