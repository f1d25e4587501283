/* Finds where every block of a sequential scan starts, by self-synchronisation (Weissenberger and
 * Schmidt, arXiv 2111.09219): a decoder that starts from a guess soon falls into step with the true
 * one. Each subsequence is walked again until its entry is its predecessor's exit. The only fixed
 * point is the true decode, since a segment's first entry is known. */
#include "core/warp.cuh"
#include "jpeg/decode/walk.cuh"

enum { TABLE_THREADS = 512, SCAN_THREADS = 1024 };

static __device__ uint32_t widest_stride(const uint16_t *symbols, uint32_t window) {
    const uint32_t single = single_stride(symbols[lookup_index(window)], false);
    uint32_t bits = single & 255, advance = single >> 8 & 255;
    while (bits < HEAD_BITS && advance < STRIDE_ENDS_BLOCK) {
        const uint32_t next = symbols[lookup_index(window << bits)];
        if (!next || bits + code_bits(next) > HEAD_BITS || advance + advance_of(next) % 64 >= 64)
            break;
        bits += code_bits(next) + value_bits(next);
        advance += stride_advance(next);
    }
    return (single & 0xffff0000) | advance << 8 | bits;
}

static __device__ uint32_t window_of_index(uint32_t index) {
    return index < TAIL_INDEX ? index << (32 - HEAD_BITS) : (index - TAIL_INDEX + TAIL_START) << 16;
}

static __global__ __launch_bounds__(TABLE_THREADS) void build_lookups(uint8_t *arena, size_t jobs) {
    __shared__ pel_table_job job;
    __shared__ uint16_t symbols[PEL_LOOKUP_SIZE];
    const pel_table_job *given = in_arena<pel_table_job>(arena, jobs) + blockIdx.x;
    copy_together<TABLE_THREADS, sizeof job>(&job, given);
    __syncthreads();
    pel_huffman_lookup *lookup = in_arena<pel_huffman_lookup>(arena, job.lookup);
    copy_together<TABLE_THREADS, sizeof job.table>(lookup->table, given->table);
    for (uint32_t i = threadIdx.x; i < PEL_LOOKUP_SIZE; i += TABLE_THREADS) {
        const uint32_t symbol = search_symbol(job.table, window_of_index(i), job.is_dc);
        /* Valid codes come first, so what starts like an invalid one is invalid. */
        const bool decided = i >= TAIL_INDEX || code_bits(symbol) <= HEAD_BITS ||
                             code_bits(symbol) == INVALID_CODE_BITS;
        lookup->symbols[i] = symbols[i] = decided ? symbol : 0;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < PEL_LOOKUP_SIZE; i += TABLE_THREADS)
        lookup->strides[i] = !symbols[i] ? 0
                             : job.is_dc ? single_stride(symbols[i], true)
                                         : widest_stride(symbols, window_of_index(i));
}

/* Brings each group to its own fixed point. Subsequences to walk again are packed into the first
 * warps, so that late rounds cost few instructions. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS) void synchronize_groups(uint8_t *arena,
                                                                               pel_job_list list) {
    __shared__ pel_scan_job scan;
    __shared__ uint32_t starts[PEL_GROUP_THREADS], segment_ends[PEL_GROUP_THREADS];
    __shared__ uint32_t blocks[PEL_GROUP_THREADS], queued;
    __shared__ subsequence_states states[PEL_GROUP_THREADS];
    __shared__ uint16_t stale[PEL_GROUP_THREADS];
    const uint32_t thread = threadIdx.x,
                   first_owned = fetch_job<PEL_GROUP_THREADS>(arena, list, &scan) * PEL_GROUP_SIZE;
    const uint32_t index = first_owned - (first_owned ? PEL_GROUP_LEAD : 0) + thread;
    const bool present = index < min(scan.subsequence_count, first_owned + PEL_GROUP_SIZE);
    const subsequence own = locate(arena, scan, present ? index : 0);
    const bool follows = present && thread > 0 && index != own.first_of_segment;
    starts[thread] = own.start;
    segment_ends[thread] = own.segment_end;
    states[thread].entry = 0;
    stale[thread] = thread;
    if (thread == 0)
        queued = 0;
    uint32_t pending = __syncthreads_count(present);
    const walk_source<true> source = load_group(arena, scan, starts[0], scan.period);

    for (uint32_t handled = 0; pending > 0; handled += pending) {
        if (thread < pending) {
            const uint32_t i = stale[thread];
            states[i].exit =
                count_blocks(source, starts[i], segment_ends[i], states[i].entry, &blocks[i]);
        }
        __syncthreads();
        const bool differs = follows && states[thread].entry != states[thread - 1].exit;
        if (differs) {
            states[thread].entry = states[thread - 1].exit;
            stale[atomicAdd(&queued, 1) - handled] = thread;
        }
        pending = __syncthreads_count(differs);
    }
    if (present && index >= first_owned) {
        in_arena<subsequence_states>(arena, scan.states)[index] = states[thread];
        in_arena<uint32_t>(arena, scan.block_counts)[index] = blocks[thread];
    }
}

/* The whole block of SCAN_THREADS replaces each value by the sum of those before it. */
template <typename T> static __device__ void sum_in_place(T *values, uint32_t count) {
    enum { EACH = 4 };
    __shared__ T warp_totals[SCAN_THREADS / 32];
    const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T carry = 0;
    for (uint32_t base = 0; base < count; base += EACH * SCAN_THREADS) {
        const uint32_t first = base + EACH * threadIdx.x;
        T own[EACH], total = 0;
#pragma unroll
        for (int i = 0; i < EACH; i++)
            total += own[i] = first + i < count ? values[first + i] : 0;
        const T in_warp = warp_sum_through(total);
        if (lane == 31)
            warp_totals[warp] = in_warp;
        __syncthreads();
        const T warps = warp_sum_through(warp_totals[lane]);
        T sum =
            carry + __shfl_sync(PEL_FULL_WARP, warps - warp_totals[lane], warp) + in_warp - total;
        carry += __shfl_sync(PEL_FULL_WARP, warps, 31);
#pragma unroll
        for (int i = 0; i < EACH; sum += own[i++])
            if (first + i < count)
                values[first + i] = sum;
        __syncthreads();
    }
}

/* Walks on from a corrected entry until the old walk is met, or the group ends. */
static __device__ void repair_group(uint8_t *arena, const pel_scan_job &scan,
                                    const phase_record *phases, uint32_t first, walk_state entry) {
    subsequence_states *states = in_arena<subsequence_states>(arena, scan.states);
    const pel_huffman_lookup *lookups = in_arena<pel_huffman_lookup>(arena, scan.lookups);
    const uint32_t end = min(first + PEL_GROUP_SIZE, scan.subsequence_count);
    subsequence place = locate(arena, scan, first);
    const walk_source<false> source = {in_arena<uint32_t>(arena, scan.stream) + place.start / 32,
                                       place.start,
                                       (const uint8_t *)lookups->strides,
                                       phases,
                                       lookups,
                                       scan.dc_lookups};
    for (uint32_t i = first; i < end && states[i].entry != entry; i++) {
        states[i].entry = entry;
        states[i].exit = entry = count_blocks(source, place.start, place.segment_end, entry,
                                              in_arena<uint32_t>(arena, scan.block_counts) + i);
        place.start += PEL_SUBSEQUENCE_BITS;
    }
}

/* One block for each scan: mends the seams between groups, then numbers the blocks. Each round
 * settles at least the first wrong group, so a stream that never synchronises takes the time of one
 * serial walk. */
static __global__ __launch_bounds__(SCAN_THREADS) void join_groups(uint8_t *arena, size_t jobs) {
    enum { SEAMS_AT_A_TIME = 128 };
    const pel_scan_job &scan = in_arena<pel_scan_job>(arena, jobs)[blockIdx.x];
    const subsequence_states *states = in_arena<subsequence_states>(arena, scan.states);
    const uint32_t count = scan.subsequence_count;
    __shared__ phase_record phases[PEL_MAX_MCU_BLOCKS];
    link_phases(scan, scan.period, walk_source<false>::STRIDES_APART, phases);
    for (uint32_t base = PEL_GROUP_SIZE; base < count;) {
        const uint32_t first = base + threadIdx.x * PEL_GROUP_SIZE;
        const bool is_seam = threadIdx.x < SEAMS_AT_A_TIME && first < count;
        const walk_state entry = is_seam ? states[first - 1].exit : 0;
        const bool differs = is_seam && entry != states[first].entry;
        if (!__syncthreads_or(differs))
            base += SEAMS_AT_A_TIME * PEL_GROUP_SIZE;
        if (differs)
            repair_group(arena, scan, phases, first, entry);
        __syncthreads();
    }
    sum_in_place(in_arena<uint32_t>(arena, scan.block_counts), count);
}

/* Given an `if`, the compiler moves the arithmetic for the value under a branch. */
static __device__ __forceinline__ void store_if(bool condition, uint2 *address, uint2 value) {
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

    __device__ __forceinline__ uint32_t read(const walk_source<true> &source, uint32_t position,
                                             uint32_t words_on) const {
        return read_padded(source, position + 32 * words_on, segment_end);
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
static __device__ __forceinline__ uint64_t record_blocks(uint8_t *arena, const pel_scan_job &scan,
                                                         const walk_source<true> &source,
                                                         uint32_t index, subsequence own,
                                                         pel_damage *damage) {
    const uint32_t *counts = in_arena<uint32_t>(arena, scan.block_counts);
    const uint32_t skipped = own.segment * scan.segment_blocks;
    const uint32_t first_block = counts[index] - counts[own.first_of_segment];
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
    const walk_state entry = in_arena<subsequence_states>(arena, scan.states)[index].entry;
    walk_place place = {place_of(entry, start).position, first_block % scan.mcu_blocks};
    do {
        place = walk(source, place, recorder);
        recorder.end = UINT32_MAX;
        recorder.end_block = recorder.block + scan.mcu_blocks - place.phase;
    } while (is_last && place.phase != 0 && recorder.block < expected);

    /* libjpeg-turbo reads ahead, and so overlooks up to 8 spare bytes at the end of a scan. */
    const uint32_t spare_bits = own.segment + 1 == scan.segment_count ? 8 * 9 : 8;
    const bool finished = first_block < expected && recorder.block == expected;
    const bool ran_out = is_last && recorder.block < expected;
    if (ran_out)
        in_arena<pel_segment>(arena, scan.segments)[own.segment].decoded_blocks = recorder.block;
    if (ran_out || (finished && place.position > end))
        damage->short_data = 1;
    if (finished && place.position + spare_bits <= end)
        damage->extra_data = 1;
    if (recorder.strides_seen & STRIDE_IS_INVALID)
        damage->bad_code = 1;
    return recorder.dc_sums - DC_BIAS;
}

/* The last walk, from the true entries. */
static __global__ __launch_bounds__(PEL_GROUP_THREADS) void index_blocks(uint8_t *arena,
                                                                         pel_job_list list,
                                                                         pel_damage *damage) {
    __shared__ pel_scan_job scan;
    __shared__ uint32_t group_start;
    const uint32_t index =
        fetch_job<PEL_GROUP_THREADS>(arena, list, &scan) * PEL_GROUP_SIZE + threadIdx.x;
    const bool present = threadIdx.x < PEL_GROUP_SIZE && index < scan.subsequence_count;
    const subsequence own = locate(arena, scan, present ? index : 0);
    if (threadIdx.x == 0)
        group_start = own.start;
    __syncthreads();
    const walk_source<true> source = load_group(arena, scan, group_start, scan.mcu_blocks);
    if (present)
        in_arena<uint64_t>(arena, scan.dc_sums)[index] =
            record_blocks(arena, scan, source, index, own, damage + scan.file);
}

static __global__ __launch_bounds__(SCAN_THREADS) void sum_dc(uint8_t *arena, size_t jobs) {
    const pel_scan_job &scan = in_arena<pel_scan_job>(arena, jobs)[blockIdx.x];
    sum_in_place(in_arena<uint64_t>(arena, scan.dc_sums), scan.subsequence_count);
}

pel_status pel_launch_indexing(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs,
                               pel_damage *damage) {
    const pel_job_list scans = jobs->scans;
    const size_t shared_size = group_shared_size(jobs->most_lookups);
    PEL_TRY(pel_launch(queue, build_lookups, jobs->tables.count, TABLE_THREADS, 0, arena,
                       jobs->tables.jobs));
    PEL_TRY(pel_launch(queue, synchronize_groups, scans.blocks, PEL_GROUP_THREADS, shared_size,
                       arena, scans));
    PEL_TRY(pel_launch(queue, join_groups, scans.count, SCAN_THREADS, 0, arena, scans.jobs));
    return pel_launch(queue, index_blocks, scans.blocks, PEL_GROUP_THREADS, shared_size, arena,
                      scans, damage);
}

pel_status pel_launch_dc_sums(const pel_queue *queue, uint8_t *arena, const pel_chunk_jobs *jobs) {
    return pel_launch(queue, sum_dc, jobs->scans.count, SCAN_THREADS, 0, arena, jobs->scans.jobs);
}
