/* Finds where every block of an AC refinement starts.
 *
 * Such a scan gives a correction bit to each coefficient that is not zero yet, between the codes
 * that place new ones. How far a code reaches thus depends on the block's history, no walk from a
 * guess can fall into step, and one thread must walk a segment. The other threads leave it two
 * lookups for each code: they decode the code at every bit of the data ahead, and list how many
 * corrections come before every zero of the blocks ahead.
 *
 * All scans of all files are walked at once. A component's next refinement follows a round behind,
 * taking each block's history as it is published. */
#include "codecs/jpeg/decode/huffman.cuh"
#include "core/warp.cuh"

/* A round takes a block for each thread. Positions count quarter bits, which makes them offsets in
 * bytes among the steps. */
enum { ROUND_BLOCKS = 64, QUARTERS = 4 };

/* The second warp lists the steps of one stretch of the data while the one before is walked. */
enum { STRETCH_BITS = 1024, STRETCH_QUARTERS = STRETCH_BITS * QUARTERS, LONGEST_STEP = 31 + 63 };
enum { STEPS = PEL_ROUND_UP(STRETCH_BITS + LONGEST_STEP, 32), STRETCH_WORDS = STEPS / 32 + 2 };

/* DC has no history, which frees its bit. */
enum { HISTORY_IS_READY = 1 };

/* A block has a slot for each zero of its band. The rest, of which there is at least one, stand for
 * its end. Slot i of block b is at the offset i * SLOT_ROW + b * sizeof(slot). */
struct slot {
    uint16_t corrections; /* in the round, before this place; in quarter bits */
    uint16_t next;        /* slot; replaced by the flags of a code that lands here */
};
enum { SLOT_ROW = ROUND_BLOCKS * sizeof(slot), LAST_ROW = 63 * SLOT_ROW };
enum { NEXT_NEEDS_CARE = 0x8000 }; /* it starts a round or a segment */

/* The code that starts at some bit. */
struct step {
    uint16_t rows; /* the offset of the slot that it lands on, or LAST_ROW to end the block */
    uint16_t tail; /* its length, above a byte of flags */
};
enum { PLACES_VALUE = 1, IS_IRREGULAR = 2 };
enum { IS_RARE = 0x4000 }; /* added to the rows of a code that is irregular or ends more blocks */

struct stretch {
    __align__(4) step steps[STEPS];
    uint32_t words[STRETCH_WORDS];

    __device__ __forceinline__ uint32_t window_at(uint32_t bit) const {
        return __funnelshift_l(words[bit / 32 + 1], words[bit / 32], bit);
    }
};

struct round_tables {
    __align__(4) slot slots[64][ROUND_BLOCKS];
    stretch stretches[2]; /* of an even and an odd number */
    uint16_t symbols[PEL_LOOKUP_SIZE];
    uint32_t corrections[ROUND_BLOCKS + 1]; /* before each block */
    uint32_t entries[ROUND_BLOCKS + 1];     /* without those; the last is stored to in vain */
};

PEL_DEVICE uint32_t step_of(uint32_t symbol) {
    const bool ends = advance_of(symbol) == END_OF_BLOCK;
    const uint32_t size = value_bits(symbol);
    const uint32_t flags = code_bits(symbol) == INVALID_CODE_BITS || (!ends && size > 1)
                               ? IS_IRREGULAR << 16 | IS_RARE
                           : size == 0 ? 0
                           : ends      ? IS_RARE
                                       : PLACES_VALUE << 16;
    return (advance_of(symbol) - 1) * SLOT_ROW | (code_bits(symbol) + size) * QUARTERS << 24 |
           flags;
}

/* One warp. */
PEL_DEVICE void list_steps(uint8_t *arena, const pel_refinement_job &job, uint32_t number,
                           round_tables &tables) {
    const uint32_t *stream = in_arena<uint32_t>(arena, job.stream);
    const uint32_t lane = threadIdx.x % 32, first_word = number * (STRETCH_BITS / 32);
    stretch &listed = tables.stretches[number % 2];
#pragma unroll
    for (uint32_t i = lane; i < STRETCH_WORDS; i += 32)
        listed.words[i] =
            first_word + i < job.stream_words ? big_endian(__ldg(stream + first_word + i)) : 0;
    __syncwarp();
    /* Long codes are rare, and their search would keep this loop's loads from overlapping. */
    uint32_t *steps = (uint32_t *)listed.steps;
    bool has_long_code = false;
#pragma unroll 7
    for (uint32_t i = 0; i < STEPS / 32; i++) {
        const uint32_t bit = 32 * i + lane;
        const uint32_t symbol = tables.symbols[lookup_index(listed.window_at(bit))];
        steps[bit] = symbol ? step_of(symbol) : 0;
        has_long_code |= !symbol;
    }
    const uint8_t *codes = in_arena<pel_huffman_lookup>(arena, job.lookup)->table;
    for (uint32_t bit = lane; has_long_code && bit < STEPS; bit += 32)
        if (!steps[bit])
            steps[bit] = step_of(search_symbol(codes, listed.window_at(bit), PEL_TABLE_BAND));
}

/* `zeros` are those of the band in this thread's block, and `end` its slot for the block's end. */
PEL_DEVICE void list_slots(pel_band band, uint64_t zeros, uint32_t corrections_before, uint32_t end,
                           round_tables &tables) {
    uint32_t *own = (uint32_t *)tables.slots + threadIdx.x;
#pragma unroll
    for (uint32_t row = 0; row < 64; row++)
        own[row * ROUND_BLOCKS] = end;
    /* No code follows one that lands on the band's last coefficient. */
    zeros &= ~(UINT64_C(1) << band.last);
    uint32_t value = ((SLOT_ROW + threadIdx.x * (uint32_t)sizeof(slot)) << 16) +
                     corrections_before - band.first * QUARTERS;
#pragma unroll
    for (uint32_t k = 0; k < 63; k++) {
        const bool is_zero = zeros >> k & 1;
        if (is_zero)
            *own = value;
        own += is_zero ? ROUND_BLOCKS : 0;
        value += is_zero ? SLOT_ROW << 16 : QUARTERS;
    }
}

/* Bit i says that a value was placed on slot i of this thread's block. */
PEL_DEVICE uint64_t slots_with_values(const round_tables &tables) {
    uint32_t halves[2] = {0, 0};
#pragma unroll
    for (uint32_t row = 0; row < 64; row++)
        halves[row / 32] =
            __funnelshift_r(halves[row / 32], tables.slots[row][threadIdx.x].next, 1);
    return (uint64_t)halves[1] << 32 | halves[0];
}

/* Moves bit i to the place of the mask's ith. */
PEL_DEVICE uint32_t deposit(uint32_t bits, uint32_t mask) {
    uint32_t placed = 0;
#pragma unroll
    for (uint32_t k = 0; k < 32; k++)
        if (mask >> k & 1) {
            placed |= (bits & 1) << k;
            bits >>= 1;
        }
    return placed;
}

/* The one thread's state. */
struct refining_walk {
    uint32_t position;
    uint32_t without_corrections; /* the position, less those of this round */
    uint32_t slot;
    uint32_t ended_blocks; /* that an end-of-band run still covers */
    uint32_t segment, segment_end, segment_end_block;
    bool damaged;
};

PEL_DEVICE void enter_segment(uint8_t *arena, const pel_refinement_job &job, uint32_t number,
                              refining_walk &walk) {
    const pel_segment segment = in_arena<pel_segment>(arena, job.segments)[number];
    walk.segment = number;
    walk.position = 32 * QUARTERS * segment.first_word;
    walk.segment_end = walk.position + QUARTERS * segment.bits;
    walk.segment_end_block = min((number + 1) * job.segment_blocks, job.block_count);
}

/* Passes the segments' ends and the ended blocks before the next code. False at the round's end. */
PEL_DEVICE bool reach_code(uint8_t *arena, const pel_refinement_job &job, uint32_t first,
                           uint32_t count, round_tables &tables, refining_walk &walk) {
    uint32_t block = walk.slot % NEXT_NEEDS_CARE / sizeof(slot);
    for (;;) {
        if (first + block == walk.segment_end_block) {
            walk.damaged |= walk.ended_blocks || walk.segment_end - walk.position >= 8 * QUARTERS;
            if (first + block == job.block_count)
                return false;
            enter_segment(arena, job, walk.segment + 1, walk);
            walk.without_corrections = walk.position - tables.corrections[block];
        }
        if (block == count || walk.damaged)
            return false;
        if (!walk.ended_blocks)
            break;
        const uint32_t end =
            block + min(walk.ended_blocks, min(count, walk.segment_end_block - first) - block);
        walk.ended_blocks -= end - block;
        for (; block < end; block++)
            tables.entries[block] = walk.without_corrections;
        walk.position = walk.without_corrections + tables.corrections[block];
    }
    walk.slot = block * sizeof(slot);
    return true;
}

/* Loads where it is written, into a whole register. Left to itself, the compiler has a loop wait
 * for narrow loads before its branch. A volatile load would make it yield, at twice the time. */
PEL_DEVICE uint32_t load_shared(const uint16_t &value) {
#ifdef PEL_EMULATED_GPU
    return value;
#else
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(&value);
    uint32_t loaded;
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(loaded) : "r"(address) : "memory");
    return loaded;
#endif
}

/* Takes codes until one needs care. The latency of this loop, two loads and two additions for each
 * code, is that of a progressive file. */
PEL_DEVICE void take_codes(const pel_huffman_lookup *lookup, uint32_t number, round_tables &tables,
                           refining_walk &walk) {
    const auto step_at = [&](uint32_t offset) -> const step & {
        return *(step *)((uint8_t *)tables.stretches + offset);
    };
    const uint32_t start = number % 2 * sizeof(stretch), origin = number * STRETCH_QUARTERS - start;
    uint32_t at = walk.position - origin, codes = walk.without_corrections - origin;
    uint32_t from = walk.slot, rows, tail, corrections, after;
    slot *reached;
    /* Harmless at any place, so it need not wait for the loop's branch. */
    const auto read_code = [&] {
        rows = load_shared(step_at(at).rows);
        tail = load_shared(step_at(at).tail);
        reached = (slot *)((uint8_t *)tables.slots +
                           min(from + rows, (from & (SLOT_ROW - 1)) | LAST_ROW));
        corrections = load_shared(reached->corrections);
        after = load_shared(reached->next);
    };
    const auto take_code = [&] {
        reached->next = (uint16_t)tail;
        *(uint32_t *)((uint8_t *)tables.entries + min(from, (uint32_t)SLOT_ROW)) =
            codes + origin + PEL_BLOCK_HAS_CODES;
        codes += tail >> 8;
        at = codes + corrections;
        from = after & ~PLACES_VALUE; /* a plain copy would go before the branch, and wait there */
    };
    const auto can_go_on = [&] {
        return (from < NEXT_NEEDS_CARE) & (at < start + STRETCH_QUARTERS);
    };
    for (read_code(); can_go_on() & (rows < IS_RARE); read_code())
        take_code();
    if (can_go_on()) {
        const uint32_t window = tables.stretches[number % 2].window_at((at - start) / QUARTERS);
        walk.damaged |= (tail & IS_IRREGULAR) != 0;
        if (!walk.damaged)
            walk.ended_blocks =
                blocks_ended(window, band_symbol(tables.symbols, lookup, window)) - 1;
        take_code();
    }
    walk.position = at + origin;
    walk.without_corrections = codes + origin;
    walk.slot = from;
    walk.damaged |= walk.position > walk.segment_end;
}

/* False if it leaves stretch `number` before the round is finished. */
PEL_DEVICE bool walk_round(uint8_t *arena, const pel_refinement_job &job, uint32_t first,
                           uint32_t count, uint32_t number, round_tables &tables,
                           refining_walk &walk) {
    while (!walk.damaged) {
        const bool between_blocks = walk.slot < SLOT_ROW || walk.slot >= NEXT_NEEDS_CARE;
        if (between_blocks && !reach_code(arena, job, first, count, tables, walk))
            break;
        if (walk.position / STRETCH_QUARTERS != number)
            return false;
        take_codes(in_arena<pel_huffman_lookup>(arena, job.lookup), number, tables, walk);
    }
    return true;
}

/* The scan that writes it has an earlier thread block, which a GPU starts first. */
PEL_DEVICE uint64_t await_history(const volatile uint64_t *history, uint64_t value, bool awaited) {
    enum { PATIENCE_NANOSECONDS = 500 };
    for (; awaited && !(value & HISTORY_IS_READY); value = *history)
        __nanosleep(PATIENCE_NANOSECONDS);
    return value;
}

static __global__ __launch_bounds__(ROUND_BLOCKS) void index_refinements(uint8_t *arena,
                                                                         pel_job_list list,
                                                                         pel_damage *damage) {
    __shared__ pel_refinement_job job;
    __shared__ round_tables tables;
    __shared__ uint32_t wanted_stretch;
    const uint32_t thread = threadIdx.x, number = load_job<ROUND_BLOCKS>(arena, list, &job);
    const uint32_t start = number * job.series_blocks;
    const uint32_t end = min(start + job.series_blocks, job.block_count);
    const uint64_t band = (UINT64_MAX << job.band.first) & (UINT64_MAX >> (63 - job.band.last));
    const volatile uint64_t *histories = in_arena<uint64_t>(arena, job.histories);
    copy_together<ROUND_BLOCKS, sizeof tables.symbols>(
        tables.symbols, in_arena<pel_huffman_lookup>(arena, job.lookup)->symbols);
    refining_walk walk = {};
    enter_segment(arena, job, start / job.segment_blocks, walk);
    const bool lists = thread >= 32;
    uint32_t current = walk.position / STRETCH_QUARTERS;
    bool next_is_listed = false;
    __syncthreads();
    if (lists)
        list_steps(arena, job, current, tables);

    uint64_t ahead = start + thread < end ? histories[start + thread] : 0;
    for (uint32_t first = start; first < end; first += ROUND_BLOCKS) {
        const uint32_t block = first + thread, count = min(end - first, (uint32_t)ROUND_BLOCKS);
        const uint64_t history = await_history(histories + min(block, end - 1), ahead,
                                               job.follows_refinement && block < end);
        ahead = block + ROUND_BLOCKS < end ? histories[block + ROUND_BLOCKS] : 0;
        const uint64_t zeros = band & ~history;
        const uint32_t corrections = QUARTERS * __popcll(band & history);
        const uint32_t before = sum_over_block(corrections).before;
        const bool needs_care = thread + 1 >= count || (block + 1) % job.segment_blocks == 0;
        const uint32_t next = (thread + 1) * sizeof(slot) + (needs_care ? NEXT_NEEDS_CARE : 0);
        list_slots(job.band, zeros, before, next << 16 | (before + corrections), tables);
        tables.corrections[thread + 1] = before + corrections;
        tables.entries[thread] = 0;
        if (thread == 0)
            tables.corrections[0] = 0;
        walk.slot = 0;
        walk.without_corrections = walk.position;
        for (;;) {
            __syncthreads();
            if (lists && !next_is_listed)
                list_steps(arena, job, current + 1, tables);
            const bool stopped =
                thread == 0 && !walk_round(arena, job, first, count, current, tables, walk);
            if (stopped)
                wanted_stretch = walk.position / STRETCH_QUARTERS;
            next_is_listed = !__syncthreads_or(stopped);
            if (next_is_listed)
                break;
            if (lists && wanted_stretch != current + 1)
                list_steps(arena, job, wanted_stretch, tables);
            current = wanted_stretch;
        }
        if (block >= end)
            continue;
        const uint64_t values = slots_with_values(tables);
        if (values >> __popcll(zeros))
            damage[job.file].bad_code = 1;
        in_arena<uint32_t>(arena, job.entries)[block] = tables.entries[thread] + before;
        if (job.new_histories) {
            const uint32_t low = deposit((uint32_t)values, (uint32_t)zeros);
            const uint32_t high =
                deposit((uint32_t)(values >> __popc((uint32_t)zeros)), (uint32_t)(zeros >> 32));
            in_arena<volatile uint64_t>(arena, job.new_histories)[block] =
                history | (uint64_t)high << 32 | low | HISTORY_IS_READY;
        }
    }
    if (thread == 0 && walk.damaged)
        damage[job.file].bad_code = 1;
}

pel_status pel_launch_refinements(const pel_queue *queue, uint8_t *arena,
                                  const pel_chunk_jobs *jobs, pel_damage *damage) {
    return pel_launch(queue, index_refinements, jobs->refinements.blocks, ROUND_BLOCKS, 0, arena,
                      jobs->refinements, damage);
}
