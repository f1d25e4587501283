/* Finds where every block of a sequential or first progressive scan starts, and its DC value. */
#include "codecs/jpeg/decode/seams.cuh"

/* Each group by itself, from guesses. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS) void synchronize_groups(uint8_t *arena,
                                                                               pel_job_list list) {
    __shared__ pel_scan_job scan;
    __shared__ group_walks group;
    const uint32_t thread = threadIdx.x, number = load_job<PEL_GROUP_THREADS>(arena, list, &scan);
    if (number * PEL_GROUP_SIZE >= scan.subsequence_count)
        return; /* the host has allowed for more data than it then found */
    const uint32_t lead = number ? PEL_GROUP_LEAD : 0;
    const uint32_t index = number * PEL_GROUP_SIZE - lead + thread;
    const group_member own = join_group(arena, scan, group, index, (number + 1) * PEL_GROUP_SIZE);
    group.offers[thread + 1] = NO_STATE;
    if (thread == 0)
        group.offers[0] = NO_STATE;
    if (index == 0)
        *in_arena<pel_scan_board>(arena, scan.board) = {0, 0};
    __syncthreads();
    settle(load_group(arena, scan, group.starts[0]), scan, group, own);
    if (own.present && thread >= lead) {
        in_arena<subsequence_states>(arena, scan.states)[index] = {group.entries[thread],
                                                                   group.offers[thread + 1]};
        in_arena<uint32_t>(arena, scan.block_counts)[index] = group.blocks[thread];
    }
    publish(arena, scan, number, group, own, lead);
}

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

struct block_recorder {
    uint2 *entries; /* pel_block_entry */
    uint32_t block, end_block;
    uint32_t end, segment_end, first_bit;
    uint64_t dc_sums;
    uint32_t strides_seen;

    /* Zeros from the end of the segment on, as libjpeg-turbo pads it. */
    __device__ __forceinline__ uint32_t read(const walk_source &source, uint32_t position,
                                             uint32_t words_on) const {
        position = min(position + 32 * words_on, segment_end);
        return source.window_at(position, 0) & ~__funnelshift_rc(~0u, 0, segment_end - position);
    }
    __device__ __forceinline__ bool wants_block(uint32_t position) const {
        return (block < end_block) & (position < end);
    }
    __device__ __forceinline__ void visit(bool is_dc, uint32_t position, uint32_t window,
                                          uint32_t stride, uint32_t dc_shift) {
        const uint32_t bits = stride & 31, size = is_dc ? stride >> 16 & 15 : 0;
        dc_sums += (uint64_t)(int64_t)read_value(window, bits - size, size) << dc_shift;
        const uint2 entry = make_uint2(first_bit + position + bits,
                                       __byte_perm((uint32_t)(dc_sums >> dc_shift), bits, 0x5410));
        store_if(is_dc, entries + block, entry);
        block += is_dc;
        strides_seen |= stride;
    }
};

/* Where the data runs out, libjpeg-turbo finishes the MCU from zero bits and decodes no more. It
 * starts one more MCU if the data ends exactly before it. */
PEL_DEVICE uint64_t record_blocks(uint8_t *arena, const pel_scan_job &scan,
                                  const walk_source &source, subsequence own, walk_state entry,
                                  uint32_t first_block, pel_damage *damage) {
    const uint32_t skipped = own.segment * scan.segment_blocks;
    const uint32_t expected = min(scan.segment_blocks, scan.block_count - skipped);
    const uint32_t start = own.start - source.first_bit, end = own.segment_end - source.first_bit;
    const bool is_last = start + PEL_SUBSEQUENCE_BITS >= end;
    block_recorder recorder = {in_arena<uint2>(arena, scan.entries) + skipped,
                               first_block,
                               expected,
                               is_last ? end + 1 : start + PEL_SUBSEQUENCE_BITS,
                               end,
                               source.first_bit,
                               DC_BIAS,
                               0};
    walk_place place = {place_of(entry, start).position, first_block % scan.mcu_blocks};
    do {
        place = walk(source, place, recorder);
        recorder.end = UINT32_MAX;
        recorder.end_block = recorder.block + scan.mcu_blocks - place.phase;
    } while (is_last && place.phase != 0 && recorder.block < expected);

    const bool finished = first_block < expected && recorder.block == expected;
    const bool ran_out = is_last && recorder.block < expected;
    if (ran_out)
        in_arena<pel_segment>(arena, scan.segments)[own.segment].decoded_blocks = recorder.block;
    if (ran_out || (finished && place.position > end))
        damage->short_data = 1;
    if (finished && place.position + 8 <= end)
        damage->extra_data = 1;
    if (recorder.strides_seen & STRIDE_IS_INVALID)
        damage->bad_code = 1;
    return recorder.dc_sums - DC_BIAS;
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

/* The whole block. The scan's last group to come here turns all their totals into running sums. */
PEL_DEVICE void sum_dc_of_groups(uint8_t *arena, const pel_scan_job &scan, uint32_t number,
                                 uint64_t total) {
    volatile uint64_t *sums = in_arena<uint64_t>(arena, scan.group_dc_sums);
    const uint32_t count = PEL_CEIL_DIV(scan.subsequence_count, PEL_GROUP_SIZE);
    uint32_t indexed = 0;
    if (threadIdx.x == 0) {
        sums[number] = total;
        __threadfence();
        indexed = atomicAdd(&in_arena<pel_scan_board>(arena, scan.board)->indexed_groups, 1) + 1;
        __threadfence();
    }
    if (!__syncthreads_or(indexed == count))
        return;
    uint64_t carried = 0;
    for (uint32_t base = 0; base < count; base += PEL_GROUP_THREADS) {
        const uint32_t i = base + threadIdx.x;
        const block_sum<uint64_t> sum = sum_over_block<uint64_t>(i < count ? sums[i] : 0);
        if (i < count)
            sums[i] = carried + sum.before;
        carried += sum.total;
    }
}

/* The last walk, from the true entries. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS, 3) void index_blocks(uint8_t *arena,
                                                                            pel_job_list list,
                                                                            pel_damage *damage) {
    __shared__ pel_scan_job scan;
    __shared__ group_walks group;
    __shared__ uint32_t first_group; /* of the segment in which this one starts */
    const uint32_t thread = threadIdx.x, number = load_job<PEL_GROUP_THREADS>(arena, list, &scan);
    const uint32_t first = number * PEL_GROUP_SIZE, index = first + thread;
    if (first >= scan.subsequence_count)
        return;
    const group_member own = join_group(arena, scan, group, index, first + PEL_GROUP_SIZE);
    subsequence_states states = {0, 0};
    if (own.present)
        states = in_arena<subsequence_states>(arena, scan.states)[index];
    group.entries[thread] = states.entry;
    group.note(thread, {states.exit,
                        own.present ? in_arena<uint32_t>(arena, scan.block_counts)[index] : 0});
    if (thread == 0)
        first_group = own.place.first_of_segment / PEL_GROUP_SIZE;
    __syncthreads();
    const walk_source source = load_group(arena, scan, group.starts[0]);
    const uint32_t earlier = mend_seams(arena, scan, number, source, group, own, first_group);

    const uint32_t before = group.blocks[thread] = sum_over_block(group.blocks[thread]).before;
    link_phases(scan, scan.mcu_blocks, source.phases);
    __syncthreads();
    uint64_t dc_sum = 0;
    if (own.present) {
        const uint32_t segment_start = own.place.first_of_segment;
        const uint32_t first_block =
            segment_start < first ? earlier + before : before - group.blocks[segment_start - first];
        if (scan.band.first)
            record_band(arena, scan, source, own.place, group.entries[thread], first_block,
                        damage + scan.file);
        else
            dc_sum = record_blocks(arena, scan, source, own.place, group.entries[thread],
                                   first_block, damage + scan.file);
    }
    const block_sum<uint64_t> dc_sums = sum_over_block(dc_sum);
    if (own.present)
        in_arena<uint64_t>(arena, scan.dc_sums)[index] = dc_sums.before;
    sum_dc_of_groups(arena, scan, number, dc_sums.total);
}

pel_status pel_launch_indexing(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs,
                               pel_damage *damage) {
    const pel_job_list scans = jobs->scans;
    const size_t shared_size = group_shared_size(jobs->most_lookups);
    PEL_TRY(pel_launch(queue, synchronize_groups, scans.blocks, PEL_GROUP_THREADS, shared_size,
                       arena, scans));
    return pel_launch(queue, index_blocks, scans.blocks, PEL_GROUP_THREADS, shared_size, arena,
                      scans, damage);
}
