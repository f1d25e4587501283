/* Brings a group of subsequences into step, by self-synchronisation (Weissenberger and Schmidt,
 * arXiv 2111.09219): a decoder that starts from a guess soon falls into step with the true one.
 * Each subsequence is walked again until its entry is its predecessor's exit. */
#ifndef PEL_CODECS_JPEG_DECODE_GROUP_CUH
#define PEL_CODECS_JPEG_DECODE_GROUP_CUH

#include "codecs/jpeg/decode/blank.cuh"

/* In shared memory, with a place for each thread's subsequence. */
struct group_walks {
    uint32_t starts[PEL_GROUP_THREADS], segment_ends[PEL_GROUP_THREADS];
    uint32_t blocks[PEL_GROUP_THREADS];
    walk_state entries[PEL_GROUP_THREADS];
    walk_state offers[PEL_GROUP_THREADS + 1]; /* the predecessor's exit, or NO_STATE */
    uint8_t stale[PEL_GROUP_THREADS];
    uint32_t queued, not_blank[PEL_GROUP_THREADS / 32];

    __device__ __forceinline__ void note(uint32_t i, passage result) {
        offers[i + 1] = result.exit;
        blocks[i] = result.blocks;
    }
};

struct group_member {
    subsequence place;
    bool present, starts_segment;
};

PEL_DEVICE group_member join_group(uint8_t *arena, const pel_scan_job &scan, group_walks &group,
                                   uint32_t index, uint32_t end) {
    const bool present = index < min(scan.subsequence_count, end);
    const subsequence place = locate(arena, scan, present ? index : 0);
    group.starts[threadIdx.x] = place.start;
    group.segment_ends[threadIdx.x] = place.segment_end;
    return {place, present, index == place.first_of_segment};
}

/* The first of the blank subsequences that lead up to this one. */
PEL_DEVICE uint32_t start_of_blank_run(const group_walks &group) {
    uint32_t warp = threadIdx.x / 32;
    uint32_t others = group.not_blank[warp] & ((1u << threadIdx.x % 32) - 1);
    while (!others && warp > 0)
        others = group.not_blank[--warp];
    return 32 * warp + 32 - __clz((int)others);
}

struct past_walk {
    walk_state entry;
    passage result;
};

/* The walks that a subsequence had before its current one. */
struct past_walks {
    past_walk newer = {NO_STATE, {}}, older = {NO_STATE, {}};

    __device__ __forceinline__ void keep_current(const group_walks &group) {
        const uint32_t thread = threadIdx.x;
        older = newer;
        newer = {group.entries[thread], {group.offers[thread + 1], group.blocks[thread]}};
    }
};

/* The whole block, after a barrier; it ends with one. A wrong walk overwrites true states as it
 * goes, and the true one behind it puts them back. From memory that takes no time, so the true one
 * catches up and ends it. In 4:2:0, whose four luma blocks are easily confused, this saves a third
 * of the rounds. Returns the number of walks recalled. */
PEL_DEVICE uint32_t recall_walks(group_walks &group, past_walks &past) {
    enum { MOST_STEPS = 32 };
    const uint32_t thread = threadIdx.x;
    uint32_t recalled = 0;
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        const walk_state offer = group.offers[thread];
        const bool is_newer = offer == past.newer.entry;
        const bool knows = offer != NO_STATE && offer != group.entries[thread] &&
                           (is_newer || offer == past.older.entry);
        const uint32_t knowing = __syncthreads_count(knows);
        if (knowing == 0)
            break;
        recalled += knowing;
        if (knows) {
            const passage known = is_newer ? past.newer.result : past.older.result;
            past.newer = is_newer ? past.older : past.newer;
            past.keep_current(group);
            group.entries[thread] = offer;
            group.note(thread, known);
        }
        __syncthreads();
    }
    return recalled;
}

/* Photos settle in fewer rounds than the first, and have fewer stale walks left in each. Only in
 * periodic data do the same entries keep coming back. */
enum { MOST_ROUNDS = 40, EARLY_ROUND = 2, LATE_ROUND = 8, MANY_STALE = 32 };

/* The whole block, after a barrier; it ends with one. Subsequences to walk again are packed into
 * the first warps, so that late rounds cost few instructions.
 *
 * It can leave seams within the group. It gives up on data that does not fall into step, and it
 * turns down an entry that does not fit a subsequence's blank start, which is almost surely wrong.
 */
PEL_DEVICE void settle(const walk_source &source, const pel_scan_job &scan, group_walks &group,
                       group_member own) {
    const uint32_t thread = threadIdx.x;
    blankness blank = {false, false, 0};
    if (own.present)
        blank = find_blanks(source, scan, own.place);
    if (own.starts_segment)
        blank = {false, blank.throughout && fits_blanks(source, scan, own.place.start, 0), 0};
    group.entries[thread] = blank.entry;
    const uint32_t not_blank = __ballot_sync(PEL_FULL_WARP, !blank.throughout);
    if (thread % 32 == 0)
        group.not_blank[thread / 32] = not_blank;
    if (thread == 0)
        group.queued = 0;
    const bool has_blanks = __syncthreads_or(blank.throughout);
    const uint32_t run = blank.throughout ? start_of_blank_run(group) : thread;

    const auto takes_offer = [&] {
        const walk_state offer = group.offers[thread];
        return own.present && !own.starts_segment && offer != NO_STATE &&
               offer != group.entries[thread] &&
               (!blank.at_start || fits_blanks(source, scan, own.place.start, offer));
    };
    past_walks past;
    for (uint32_t round = 0, handled = 0, early_pending = 0, recalled = 0; round < MOST_ROUNDS;
         round++) {
        recalled += round > 1 ? recall_walks(group, past) : 0;
        if (has_blanks) {
            if (blank.throughout && run == thread && takes_offer())
                group.entries[thread] = group.offers[thread];
            __syncthreads();
            if (run < thread)
                group.entries[thread] = pass_blanks(scan, group.entries[run], thread - run).exit;
            if (blank.throughout)
                group.note(thread, pass_blanks(scan, group.entries[thread], 1));
            __syncthreads();
        }
        const bool takes = !blank.throughout && takes_offer();
        if (takes && round > 0)
            past.keep_current(group);
        if (takes)
            group.entries[thread] = group.offers[thread];
        const bool is_stale = takes || (round == 0 && own.present && !blank.throughout);
        if (is_stale)
            group.stale[atomicAdd(&group.queued, 1) - handled] = (uint8_t)thread;
        const uint32_t pending = __syncthreads_count(is_stale);
        if (pending == 0)
            return;
        if (thread < pending) {
            const uint32_t i = group.stale[thread];
            group.note(
                i, count_blocks(source, group.starts[i], group.segment_ends[i], group.entries[i]));
        }
        handled += pending;
        __syncthreads();
        if (round == EARLY_ROUND)
            early_pending = pending;
        const bool stays_stale = pending >= MANY_STALE && 4 * pending > 3 * early_pending;
        if (round == LATE_ROUND && (stays_stale || 2 * recalled > 3 * early_pending))
            return;
    }
}

#endif
