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

/* Photos settle in fewer rounds than the first, and have fewer stale walks left in each. */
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
        const bool takes = own.present && !own.starts_segment && offer != NO_STATE &&
                           offer != group.entries[thread] &&
                           (!blank.at_start || fits_blanks(source, scan, own.place.start, offer));
        if (takes)
            group.entries[thread] = offer;
        return takes;
    };
    for (uint32_t round = 0, handled = 0, early_pending = 0; round < MOST_ROUNDS; round++) {
        if (has_blanks) {
            if (blank.throughout && run == thread)
                takes_offer();
            __syncthreads();
            if (run < thread)
                group.entries[thread] = pass_blanks(scan, group.entries[run], thread - run).exit;
            if (blank.throughout)
                group.note(thread, pass_blanks(scan, group.entries[thread], 1));
            __syncthreads();
        }
        const bool is_stale = !blank.throughout && (takes_offer() || (own.present && round == 0));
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
        if (round == LATE_ROUND && pending >= MANY_STALE && 4 * pending > 3 * early_pending)
            return;
    }
}

#endif
