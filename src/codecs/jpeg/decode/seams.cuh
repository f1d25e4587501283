/* How a scan's groups agree with each other. Each publishes a summary that is true of its own bits,
 * whatever comes before them. A segment's first entry is known, so summaries that join up from
 * there are the true decode, no matter when each was read. */
#ifndef PEL_CODECS_JPEG_DECODE_SEAMS_CUH
#define PEL_CODECS_JPEG_DECODE_SEAMS_CUH

#include "codecs/jpeg/decode/tracks.cuh"
#include "core/warp.cuh"

/* Read and written as one word. */
union group_summary {
    struct {
        walk_state entry, exit; /* the entry is NO_STATE if a seam is left within the group */
        uint32_t blocks;        /* of the segment that goes on into the next group */
    };
    uint64_t word;
};

PEL_DEVICE volatile uint64_t *summaries_of(uint8_t *arena, const pel_scan_job &scan) {
    return in_arena<uint64_t>(arena, scan.summaries);
}

/* The whole block. The group's own subsequences start at thread `first`. */
PEL_DEVICE void publish(uint8_t *arena, const pel_scan_job &scan, uint32_t number,
                        const group_walks &group, group_member own, uint32_t first) {
    const uint32_t thread = threadIdx.x, end = first + PEL_GROUP_SIZE;
    const bool owned = own.present && thread >= first;
    const bool goes_on =
        owned && own.place.start + (end - thread) * PEL_SUBSEQUENCE_BITS < own.place.segment_end;
    const bool has_seam =
        __syncthreads_or(owned && thread > first && group.entries[thread] != group.offers[thread]);
    const group_summary summary = {{has_seam ? (walk_state)NO_STATE : group.entries[first],
                                    group.offers[end],
                                    sum_over_block(goes_on ? group.blocks[thread] : 0).total}};
    if (thread == 0)
        summaries_of(arena, scan)[number] = summary.word;
}

struct predecessors {
    bool joined_up;
    walk_state exit; /* of the last */
    uint32_t blocks;
};

/* The whole block reads the summaries from `first` to before `end`, each only once. */
PEL_DEVICE predecessors look_back(uint8_t *arena, const pel_scan_job &scan, uint32_t first,
                                  uint32_t end) {
    __shared__ walk_state exits[PEL_GROUP_THREADS];
    const uint32_t thread = threadIdx.x;
    predecessors found = {true, 0, 0};
    for (uint32_t base = first; base < end; base += PEL_GROUP_THREADS) {
        const uint32_t i = base + thread;
        group_summary summary;
        summary.word = i < end ? summaries_of(arena, scan)[i] : 0;
        exits[thread] = summary.exit;
        __syncthreads();
        const walk_state before = thread ? exits[thread - 1] : found.exit;
        found.exit = exits[min(end - base, (uint32_t)PEL_GROUP_THREADS) - 1];
        found.joined_up &= !__syncthreads_or(
            i < end && (i == first ? summary.entry == NO_STATE : summary.entry != before));
        found.blocks += sum_over_block(summary.blocks).total;
    }
    return found;
}

/* The whole block. Takes the scan's latest hint, and leaves its own if a thread has one. */
PEL_DEVICE uint64_t trade_hints(uint8_t *arena, const pel_scan_job &scan, uint64_t own) {
    __shared__ uint64_t latest;
    volatile uint64_t *posted = &in_arena<pel_scan_board>(arena, scan.board)->hint;
    if (own)
        *posted = own;
    __syncthreads();
    if (threadIdx.x == 0)
        latest = *posted;
    __syncthreads();
    return latest;
}

/* The whole block makes the group's states the true ones, and returns the blocks before the group
 * in its first segment. Nearly always they are true already. If not, all groups learn their tracks
 * at once, so that the true entry crosses each in one step when it comes. At worst the data takes
 * the time of one serial walk. A block waits only for earlier ones, which a GPU starts first. */
PEL_DEVICE uint32_t mend_seams(uint8_t *arena, const pel_scan_job &scan, uint32_t number,
                               const walk_source &source, group_walks &group, group_member own,
                               uint32_t first_group) {
    enum { PATIENCE_NANOSECONDS = 200, LOST_BEFORE_HINT = 2, ROUNDS_BETWEEN_HINTS = 8 };
    const uint32_t thread = threadIdx.x;
    known_tracks known = own.present ? only_current_track(group) : known_tracks{};
    uint64_t tried_hint = 0;
    bool learning = false;
    for (uint32_t lost_rounds = 0;;) {
        const predecessors found = look_back(arena, scan, first_group, number);
        const walk_state offer = thread ? group.offers[thread] : found.exit;
        const bool has_seam = __syncthreads_or(own.present && group.entries[thread] != offer);
        if (found.joined_up && !has_seam)
            return found.blocks;
        open_entries open = {NO_STATE, NO_STATE};
        if (has_seam || learning) {
            open = follow_tracks(known, group, own, found.exit);
            publish(arena, scan, number, group, own, 0);
        }
        /* Only a place that is known to be true makes a hint. */
        const bool is_lost =
            open.needed != NO_STATE &&
            (found.joined_up || own.place.first_of_segment >= number * PEL_GROUP_SIZE);
        lost_rounds = __syncthreads_or(is_lost) ? lost_rounds + 1 : 0;
        const bool hints = is_lost && lost_rounds % ROUNDS_BETWEEN_HINTS == LOST_BEFORE_HINT;
        const uint64_t hint = trade_hints(arena, scan, hints ? hint_of(own.place, open.needed) : 0);

        walk_state entry = open.needed;
        if (entry == NO_STATE && hint != tried_hint && own.present) {
            entry = entry_like_hint(arena, scan, source, own.place, hint);
            entry = known.entries.find(entry) == NO_TRACK ? entry : (walk_state)NO_STATE;
        }
        if (hint != tried_hint && known.is_full())
            known = only_current_track(group); /* to make room for the hinted one */
        if (entry == NO_STATE && !known.is_full())
            entry = open.other;
        if (entry != NO_STATE)
            known.add(entry, count_blocks(source, own.place.start, own.place.segment_end, entry));
        tried_hint = hint;
        learning = __syncthreads_or(entry != NO_STATE);
        if (!learning && !found.joined_up)
            __nanosleep(PATIENCE_NANOSECONDS);
    }
}

#endif
