/* Passing over a subsequence's blocks without decoding their coefficients.
 *
 * A subsequence owns the blocks that start in it. Its state is where the first of them starts, and
 * that block's phase: its place in the period of the scan's tables. */
#ifndef PEL_JPEG_DECODE_WALK_CUH
#define PEL_JPEG_DECODE_WALK_CUH

#include "jpeg/decode/huffman.cuh"

/* A block is at most 64 symbols of 31 bits, so an offset past the start fits 11 bits. */
typedef uint16_t walk_state;
enum { PHASE_BITS = 5, MAX_BLOCK_WORDS = 62 };

struct subsequence_states {
    walk_state entry, exit;
};

struct subsequence {
    uint32_t start, segment_end; /* in bits */
    uint32_t segment, first_of_segment;
};

static __device__ __forceinline__ subsequence locate(uint8_t *arena, const pel_scan_job &scan,
                                                     uint32_t index) {
    const pel_segment *segments = in_arena<pel_segment>(arena, scan.segments);
    uint32_t low = 0;
    for (uint32_t count = scan.segment_count; count > 1; count -= count / 2)
        low += segments[low + count / 2].first_subsequence <= index ? count / 2 : 0;
    const uint32_t first = segments[low].first_subsequence, base = 32 * segments[low].first_word;
    return {base + (index - first) * PEL_SUBSEQUENCE_BITS, base + segments[low].bits, low, first};
}

/* The stream and the strides, in shared memory or in the arena. */
struct walk_source {
    const uint32_t *words;
    uint32_t first_word;
    const uint32_t *strides;
    uint32_t strides_apart; /* from one lookup's to the next */
    const pel_huffman_lookup *lookups;
    uint32_t dc_lookups, ac_lookups, period;
};

static __device__ __forceinline__ walk_source source_in_arena(uint8_t *arena,
                                                              const pel_scan_job &scan) {
    const pel_huffman_lookup *lookups = in_arena<pel_huffman_lookup>(arena, scan.lookups);
    return {in_arena<uint32_t>(arena, scan.stream),
            0,
            lookups->strides,
            sizeof(pel_huffman_lookup) / 4,
            lookups,
            scan.dc_lookups,
            scan.ac_lookups,
            scan.period};
}

/* A group's subsequences, the last block's overhang, the reader's look ahead, and alignment. */
enum {
    GROUP_WORDS = PEL_ROUND_UP(PEL_GROUP_THREADS * PEL_SUBSEQUENCE_WORDS + MAX_BLOCK_WORDS + 8, 4)
};

static inline size_t group_shared_size(uint32_t lookup_count) {
    return sizeof(uint32_t) * (GROUP_WORDS + lookup_count * PEL_LOOKUP_SIZE);
}

/* The whole block copies a group that starts at bit `start` into shared memory, with a barrier. */
static __device__ __forceinline__ walk_source source_in_shared(uint8_t *arena,
                                                               const pel_scan_job &scan,
                                                               uint32_t start) {
    walk_source source = source_in_arena(arena, scan);
    uint32_t *words = (uint32_t *)pel_shared_memory(), *strides = words + GROUP_WORDS;
    const uint32_t first_word = start / 128 * 4;
    const uint32_t count =
        min((uint32_t)GROUP_WORDS, PEL_ROUND_UP(scan.stream_words, 4) - first_word);
    enum { UNITS = PEL_LOOKUP_SIZE / 4 };
#pragma unroll 6
    for (uint32_t i = threadIdx.x; i < scan.lookup_count * UNITS; i += PEL_GROUP_THREADS)
        ((uint4 *)strides)[i] = __ldg((const uint4 *)source.lookups[i / UNITS].strides + i % UNITS);
#pragma unroll 9
    for (uint32_t i = threadIdx.x; i < count / 4; i += PEL_GROUP_THREADS)
        ((uint4 *)words)[i] = __ldg((const uint4 *)(source.words + first_word) + i);
    __syncthreads();
    source.words = words;
    source.first_word = first_word;
    source.strides = strides;
    source.strides_apart = PEL_LOOKUP_SIZE;
    return source;
}

/* Walks from `entry` for as long as visitor.wants_block(position), and returns where it stopped.
 * One loop takes DC and AC symbols alike, so that lanes in different blocks stay together. */
struct walk_end {
    uint32_t position, phase;
};

template <typename Visitor>
static __device__ __forceinline__ walk_end walk(const walk_source &source, uint32_t start,
                                                uint32_t segment_end, walk_state entry,
                                                Visitor &visitor) {
    uint32_t phase = entry % (1 << PHASE_BITS), coefficient = 0;
    bit_reader reader =
        start_reading(source.words, source.first_word, segment_end, start + (entry >> PHASE_BITS));
    uint32_t lookup = field_at(source.dc_lookups, phase);
    for (bool going = visitor.wants_block(reader.position); going;) {
        const uint32_t window = peek(reader);
        uint32_t stride = source.strides[lookup * source.strides_apart + lookup_index(window)];
        if (__builtin_expect(stride == 0, 0)) {
            const uint32_t symbol =
                search_symbol(source.lookups[lookup].table, window, coefficient == 0);
            stride = single_stride(symbol, coefficient == 0);
            if (code_bits(symbol) == INVALID_CODE_BITS)
                visitor.on_bad_code();
        }
        if (coefficient == 0)
            visitor.on_dc(reader.position, window, stride);
        const uint32_t step = coefficient + (stride >> 8 & 63) < 64 ? stride : stride >> 16;
        skip(reader, step & 255);
        coefficient += step >> 8 & 255;
        lookup = field_at(source.ac_lookups, phase);
        if (coefficient >= 64) {
            coefficient = 0;
            phase = phase + 3 == source.period ? 0 : phase + 3;
            lookup = field_at(source.dc_lookups, phase);
            going = visitor.wants_block(reader.position);
        }
    }
    return {reader.position, phase};
}

struct block_counter {
    uint32_t end, blocks;

    __device__ __forceinline__ bool wants_block(uint32_t position) const {
        return position < end;
    }
    __device__ __forceinline__ void on_dc(uint32_t, uint32_t, uint32_t) {
        blocks++;
    }
    __device__ __forceinline__ void on_bad_code() const {}
};

/* Returns the next subsequence's entry. A segment's last subsequence has no next, and nothing to
 * count for one. */
static __device__ __forceinline__ walk_state count_blocks(const walk_source &source, uint32_t start,
                                                          uint32_t segment_end, walk_state entry,
                                                          uint32_t *blocks) {
    block_counter counter = {start + PEL_SUBSEQUENCE_BITS, 0};
    *blocks = 0;
    if (counter.end >= segment_end)
        return 0;
    const walk_end end = walk(source, start, segment_end, entry, counter);
    *blocks = counter.blocks;
    return (walk_state)((end.position - counter.end) << PHASE_BITS | end.phase);
}

#endif
