/* A subsequence's last walk, from its true entry: it notes each block, and finds damage. */
#ifndef PEL_CODECS_JPEG_DECODE_RECORD_CUH
#define PEL_CODECS_JPEG_DECODE_RECORD_CUH

#include "codecs/jpeg/decode/walk.cuh"

/* Given an `if`, the compiler moves the arithmetic for the value under a branch. */
PEL_DEVICE void store_if(bool condition, uint2 *address, uint2 value) {
#ifdef PEL_EMULATED_GPU
    if (condition)
        *address = value;
#else
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.u32 [%0], {%1, %2}; }" ::"l"(
            __cvta_generic_to_global(address)),
        "r"(value.x), "r"(value.y), "r"((uint32_t)condition));
#endif
}

/* Whether the subsequence's last block could run past its segment. */
PEL_DEVICE bool is_near_end(subsequence own) {
    enum { LONGEST_BLOCK = 64 * 31, WINDOW = 32 };
    return own.start + PEL_SUBSEQUENCE_BITS + LONGEST_BLOCK + WINDOW > own.segment_end;
}

/* As walk(), and returns the sum of the DC differences. A DC costs more than a stride, so only
 * every second stride may be one.
 *
 * Where the data runs out, libjpeg-turbo finishes the MCU from zero bits and decodes no more. It
 * starts one more MCU if the data ends exactly before it. */
template <bool NEAR_END>
PEL_DEVICE uint64_t record_blocks(uint8_t *arena, const pel_scan_job &scan,
                                  const walk_source &source, subsequence own, walk_state entry,
                                  uint32_t first_block, pel_damage *damage) {
    const uint32_t skipped = own.segment * scan.segment_blocks;
    const uint32_t expected = min(scan.segment_blocks, scan.block_count - skipped);
    const uint32_t start = own.start - source.first_bit, end = own.segment_end - source.first_bit;
    const bool is_last = NEAR_END && start + PEL_SUBSEQUENCE_BITS >= end;
    const uint32_t own_end = is_last ? end + 1 : start + PEL_SUBSEQUENCE_BITS;
    uint2 *entries = in_arena<uint2>(arena, scan.entries) + skipped; /* pel_block_entry */
    uint32_t block = first_block, strides_seen = 0;
    uint64_t dc_sums = DC_BIAS;

    const auto wants_block = [&](uint32_t position, bool starts_mcu) {
        return (block < expected) & ((position < own_end) | (is_last & !starts_mcu));
    };
    const auto window_at = [&](uint32_t position, uint32_t words_on) {
        if (!NEAR_END)
            return source.window_at(position, words_on);
        position = min(position + 32 * words_on, end);
        return source.window_at(position, 0) & ~__funnelshift_rc(~0u, 0, end - position);
    };
    uint32_t progress = place_of(entry, start).position;
    uint32_t window = window_at(progress, 0), ahead = window_at(progress, 1);
    uint32_t further = window_at(progress, 2);
    const auto take = [&](uint32_t stride) {
        const uint32_t step = step_of_stride(stride, progress);
        window = __funnelshift_l(ahead, window, step);
        ahead = __funnelshift_l(further, ahead, step);
        progress += step;
        strides_seen |= stride;
    };
    const uint32_t first_phase = first_block % scan.mcu_blocks;
    phase_record record = source.phase_at(first_phase * sizeof(phase_record));
    for (bool going = wants_block(progress, first_phase == 0); going;) {
        uint32_t stride = source.sure_stride(record, progress, window);
        for (bool moved = true; going & moved;) {
            moved = stride != 0;
            const bool is_dc = (progress <= POSITION) & moved;
            const uint32_t bits = stride & 31, size = is_dc ? stride >> 16 & 15 : 0;
            dc_sums += (uint64_t)(int64_t)read_value(window, bits - size, size) << record.dc_shift;
            const uint32_t dc = (uint32_t)(dc_sums >> record.dc_shift);
            store_if(is_dc, entries + block,
                     make_uint2(source.first_bit + progress + bits, __byte_perm(dc, bits, 0x5410)));
            block += is_dc;
            take(stride);
            take(moved & (progress < BLOCK_END) ? source.stride_of(record.ac_strides, window) : 0);

            const bool ended = progress >= BLOCK_END;
            stride = source.stride_of(ended ? record.next_dc_strides : record.ac_strides, window);
            const uint32_t position = progress & POSITION;
            ahead = window_at(position, 1);
            further = window_at(position, 2);
            going = (!ended) | wants_block(position, record.next_record == 0);
            if (ended) {
                progress = position;
                record = source.phase_at(record.next_record);
            }
        }
    }

    const bool finished = first_block < expected && block == expected;
    const bool ran_out = is_last && block < expected;
    if (ran_out)
        in_arena<pel_segment>(arena, scan.segments)[own.segment].decoded_blocks = block;
    if (ran_out || (finished && progress > end))
        damage->short_data = 1;
    if (finished && progress + 8 <= end)
        damage->extra_data = 1;
    if (strides_seen & STRIDE_IS_INVALID)
        damage->bad_code = 1;
    return dc_sums - DC_BIAS;
}

struct band_recorder {
    uint32_t *entries;
    unsigned long long *histories; /* or NULL */
    uint32_t block, end_block, end, first_bit;
    pel_band band;
    uint32_t block_start;
    uint64_t history;
    bool irregular;

    __device__ __forceinline__ bool wants_block(uint32_t position) const {
        return (block < end_block) & (position < end);
    }
    __device__ __forceinline__ void visit_band(uint32_t symbol, uint32_t coefficient,
                                               uint32_t ended, uint32_t position) {
        const bool has_value = advance_of(symbol) != END_OF_BLOCK && value_bits(symbol);
        history |= (uint64_t)has_value << coefficient % 64;
        irregular |=
            code_bits(symbol) == INVALID_CODE_BITS ||
            (has_value && (coefficient > band.last || value_bits(symbol) + band.low_bit > 15));
        if (!ended)
            return;
        if (history)
            entries[block] = 4 * (first_bit + block_start) + PEL_BLOCK_HAS_CODES;
        if (history && histories)
            atomicOr(histories + block, (unsigned long long)history);
        block += ended;
        block_start = position;
        history = 0;
    }
};

/* The host decodes a damaged progressive file again, so the damage need only be noticed. */
PEL_DEVICE void record_band(uint8_t *arena, const pel_scan_job &scan, const walk_source &source,
                            subsequence own, walk_state entry, uint32_t first_block,
                            pel_damage *damage) {
    const uint32_t skipped = own.segment * scan.segment_blocks;
    const uint32_t expected = min(scan.segment_blocks, scan.block_count - skipped);
    const uint32_t start = own.start - source.first_bit, end = own.segment_end - source.first_bit;
    const uint32_t from = place_of(entry, start).position;
    band_recorder recorder = {
        in_arena<uint32_t>(arena, scan.entries) + skipped,
        scan.histories ? in_arena<unsigned long long>(arena, scan.histories) + skipped : nullptr,
        first_block,
        expected,
        min(start + PEL_SUBSEQUENCE_BITS, end),
        source.first_bit,
        scan.band,
        from,
        0,
        false};
    const uint32_t position = walk_band(source, from, recorder);
    const bool finished = first_block < expected && recorder.block >= expected;
    if (recorder.irregular || (finished ? recorder.block > expected || end - position >= 8
                                        : recorder.block < expected && recorder.end == end))
        damage->bad_code = 1;
}

#endif
