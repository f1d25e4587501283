/* Passing over a subsequence's blocks without decoding their coefficients.
 *
 * A subsequence owns the blocks that start in it. Its state is where the first of them starts, and
 * that block's phase: its place in the period of the scan's tables. */
#ifndef PEL_CODECS_JPEG_DECODE_WALK_CUH
#define PEL_CODECS_JPEG_DECODE_WALK_CUH

#include "codecs/jpeg/decode/huffman.cuh"

/* A block is at most 64 symbols of 31 bits, so an offset past the start fits 11 bits. */
typedef uint16_t walk_state;
enum { PHASE_BITS = 4, NO_STATE = 0xffff };

struct subsequence_states {
    walk_state entry, exit;
};

struct subsequence {
    uint32_t start, segment_end; /* in bits */
    uint32_t segment, first_of_segment;
};

PEL_DEVICE subsequence locate(uint8_t *arena, const pel_scan_job &scan, uint32_t index) {
    const pel_segment *segments = in_arena<pel_segment>(arena, scan.segments);
    uint32_t low = 0;
    for (uint32_t count = scan.segment_count; count > 1; count -= count / 2)
        low += segments[low + count / 2].first_subsequence <= index ? count / 2 : 0;
    const uint32_t first = segments[low].first_subsequence, base = 32 * segments[low].first_word;
    return {base + (index - first) * PEL_SUBSEQUENCE_BITS, base + segments[low].bits, low, first};
}

/* A walk's progress is one word: its position and, in the top byte, the coefficient. */
enum : uint32_t { POSITION = (1 << 24) - 1, BLOCK_END = 64 << 24 };

/* What the walk needs within a block and at its end. The first three are offsets in bytes. */
struct __align__(16) phase_record {
    uint32_t ac_strides, next_dc_strides, next_record;
    uint32_t dc_shift; /* of the block's component in a sum */
};

PEL_DEVICE uint32_t strides_of_phase(uint32_t lookups, uint32_t phase) {
    return pel_field_at(lookups, phase) * 4 * PEL_LOOKUP_SIZE;
}

/* A group's stream and strides, in shared memory. Positions count from `first_bit`. */
struct walk_source {
    const uint32_t *words;
    uint32_t first_bit;
    const uint8_t *strides;
    phase_record *phases;
    uint32_t phase_count;
    const pel_huffman_lookup *lookups;
    uint32_t dc_lookups;
    pel_band band;

    /* The first warp links the first `count` blocks of the MCU in a ring. */
    __device__ __forceinline__ void link_phases(const pel_scan_job &scan, uint32_t count) {
        const uint32_t i = threadIdx.x, next = i + 1 == count ? 0 : i + 1;
        phase_count = count;
        if (i < count)
            phases[i] = {
                strides_of_phase(scan.ac_lookups, i), strides_of_phase(scan.dc_lookups, next),
                next * (uint32_t)sizeof(phase_record), 16 * pel_field_at(scan.components, i)};
    }
    __device__ __forceinline__ uint32_t phase_of(phase_record record) const {
        return (record.next_record ? record.next_record / sizeof(phase_record) : phase_count) - 1;
    }
    __device__ __forceinline__ uint32_t window_at(uint32_t position, uint32_t words_on) const {
        const uint32_t *at = words + position / 32 + words_on;
        return __funnelshift_l(at[1], at[0], position);
    }
    __device__ __forceinline__ uint32_t stride_of(uint32_t table, uint32_t window) const {
        return *(const uint32_t *)(strides + table + 4 * lookup_index(window));
    }
    /* Also for a code that is in no lookup. */
    __device__ __forceinline__ uint32_t sure_stride(phase_record record, uint32_t progress,
                                                    uint32_t window) const {
        const bool is_dc = progress <= POSITION;
        const uint32_t table =
            is_dc ? strides_of_phase(dc_lookups, phase_of(record)) : record.ac_strides;
        if (const uint32_t stride = stride_of(table, window))
            return stride;
        const pel_table_use use = !is_dc           ? PEL_TABLE_AC
                                  : band.last == 0 ? PEL_TABLE_LONE_DC
                                                   : PEL_TABLE_DC;
        return single_stride(
            search_symbol(lookups[table / (4 * PEL_LOOKUP_SIZE)].table, window, use), is_dc);
    }
    __device__ __forceinline__ phase_record phase_at(uint32_t offset) const {
        return *(const phase_record *)((const uint8_t *)phases + offset);
    }
};

static inline size_t group_shared_size(uint32_t lookup_count) {
    return PEL_MAX_MCU_BLOCKS * sizeof(phase_record) +
           sizeof(uint32_t) * (PEL_GROUP_WORDS + lookup_count * PEL_LOOKUP_SIZE);
}

/* The whole block copies a group that starts at bit `start` into shared memory, with a barrier. */
PEL_DEVICE walk_source load_group(uint8_t *arena, const pel_scan_job &scan, uint32_t start) {
    enum { UNITS = PEL_LOOKUP_SIZE / 4 };
    phase_record *phases = (phase_record *)pel_shared_memory();
    const pel_huffman_lookup *lookups = in_arena<pel_huffman_lookup>(arena, scan.lookups);
    const uint4 *stream = in_arena<uint4>(arena, scan.stream) + start / 128;
    const uint32_t available = PEL_CEIL_DIV(scan.stream_words, 4) - start / 128;
    uint4 *words = (uint4 *)(phases + PEL_MAX_MCU_BLOCKS), *strides = words + PEL_GROUP_WORDS / 4;
#pragma unroll
    for (uint32_t first = 0; first < PEL_GROUP_WORDS / 4; first += PEL_GROUP_THREADS) {
        const uint32_t i = first + threadIdx.x;
        const uint4 four = i < available ? __ldg(stream + i) : make_uint4(0, 0, 0, 0);
        if (i < PEL_GROUP_WORDS / 4)
            words[i] = make_uint4(big_endian(four.x), big_endian(four.y), big_endian(four.z),
                                  big_endian(four.w));
    }
#pragma unroll 6
    for (uint32_t i = threadIdx.x; i < scan.lookup_count * UNITS; i += PEL_GROUP_THREADS)
        strides[i] = __ldg((const uint4 *)lookups[i / UNITS].strides + i % UNITS);
    walk_source source = {
        (const uint32_t *)words, start / 128 * 128, (const uint8_t *)strides, phases, 0, lookups,
        scan.dc_lookups,         scan.band};
    source.link_phases(scan, scan.period);
    __syncthreads();
    return source;
}

struct walk_place {
    uint32_t position, phase;
};

/* What a stride adds to a walk's progress. */
PEL_DEVICE uint32_t step_of_stride(uint32_t stride, uint32_t progress) {
    const uint32_t many = __byte_perm(stride, 0, 0x1440);
    return (progress + many) & BLOCK_END ? __byte_perm(stride, 0, 0x3442) : many;
}

/* Counts the blocks that start from `from` on and before `end`, and returns where the next does.
 * It needs no zeros after a segment: whatever follows that, the same block is the first to overrun
 * it, and nothing after that depends on by how much.
 *
 * Its latency is the decoder's, so the inner loop has no branch: it takes DC and AC symbols alike,
 * loads the words after the window beside the stride, and uses neither before it has looped. */
PEL_DEVICE walk_place walk(const walk_source &source, walk_place from, uint32_t end,
                           uint32_t &blocks) {
    uint32_t progress = from.position;
    uint32_t window = source.window_at(progress, 0);
    const uint32_t *ahead = source.words + 1;
    uint32_t high = ahead[progress / 32], low = ahead[progress / 32 + 1];
    phase_record record = source.phase_at(from.phase * sizeof(phase_record));
    for (bool going = from.position < end; going;) {
        uint32_t stride = source.sure_stride(record, progress, window);
        /* A stride of zero changes nothing, so the loop need not wait for it to find that out. */
        for (bool moved = true; going & moved;) {
            const uint32_t step = step_of_stride(stride, progress);
            moved = step != 0;
            window = __funnelshift_l(__funnelshift_l(low, high, progress), window, step);
            progress += step;
            const bool ended = progress >= BLOCK_END;
            stride = source.stride_of(ended ? record.next_dc_strides : record.ac_strides, window);
            const uint32_t position = progress & POSITION;
            high = ahead[position / 32];
            low = ahead[position / 32 + 1];
            going = !ended | (position < end);
            if (ended) {
                progress = position;
                record = source.phase_at(record.next_record);
                blocks++;
            }
        }
    }
    return {progress, source.phase_of(record)};
}

/* The same walk in the first scan of a progressive band, a symbol at a time. The visitor learns
 * each symbol's coefficient, and how many blocks it ends. */
template <typename Visitor>
PEL_DEVICE uint32_t walk_band(const walk_source &source, uint32_t position, Visitor &visitor) {
    const uint32_t before = source.band.first - 1u;
    uint32_t coefficient = before;
    for (bool going = visitor.wants_block(position); going;) {
        const uint32_t window = source.window_at(position, 0);
        const uint32_t symbol =
            band_symbol((const uint32_t *)source.strides, source.lookups, window);
        position += code_bits(symbol) + value_bits(symbol);
        coefficient += advance_of(symbol);
        const uint32_t ended = advance_of(symbol) == END_OF_BLOCK ? blocks_ended(window, symbol)
                                                                  : coefficient >= source.band.last;
        visitor.visit_band(symbol, coefficient, ended, position);
        going = !ended | visitor.wants_block(position);
        coefficient = ended ? before : coefficient;
    }
    return position;
}

struct band_counter {
    uint32_t end, blocks;

    __device__ __forceinline__ bool wants_block(uint32_t position) const {
        return position < end;
    }
    __device__ __forceinline__ void visit_band(uint32_t, uint32_t, uint32_t ended, uint32_t) {
        blocks += ended;
    }
};

/* As walk(), in a progressive band. */
PEL_DEVICE walk_place count_in_band(const walk_source &source, walk_place from, uint32_t end,
                                    uint32_t &blocks) {
    band_counter counter = {end, blocks};
    const uint32_t position = walk_band(source, from.position, counter);
    blocks = counter.blocks;
    return {position, 0};
}

PEL_DEVICE walk_place place_of(walk_state state, uint32_t start) {
    return {start + (state >> PHASE_BITS), state % (1u << PHASE_BITS)};
}

PEL_DEVICE walk_state state_of(walk_place place, uint32_t start) {
    return (walk_state)((place.position - start) << PHASE_BITS | place.phase);
}

struct passage {
    walk_state exit; /* the next subsequence's entry */
    uint32_t blocks;
};

/* A segment's last subsequence has no next, and nothing to count for one. */
PEL_DEVICE passage count_blocks(const walk_source &source, uint32_t start, uint32_t segment_end,
                                walk_state entry) {
    if (start + PEL_SUBSEQUENCE_BITS >= segment_end)
        return {0, 0};
    const walk_place from = place_of(entry, start - source.first_bit);
    const uint32_t end = start - source.first_bit + PEL_SUBSEQUENCE_BITS;
    uint32_t blocks = 0;
    const walk_place next = source.band.first ? count_in_band(source, from, end, blocks)
                                              : walk(source, from, end, blocks);
    return {state_of(next, end), blocks};
}

#endif
