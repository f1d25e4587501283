/* For data that does not fall into step, as that of a grid or any other periodic picture. A walk
 * that enters it out of step stays so, but all walks soon join one of a few tracks. Each thread
 * remembers where each track enters and leaves its subsequence, and a scan over the group then
 * follows the true one through all of them at once. */
#ifndef PEL_CODECS_JPEG_DECODE_TRACKS_CUH
#define PEL_CODECS_JPEG_DECODE_TRACKS_CUH

#include "codecs/jpeg/decode/group.cuh"

enum { TRACKS = 8, NO_TRACK = TRACKS };

/* A state for each track, or NO_STATE. */
struct track_states {
    uint64_t low, high;

    __device__ __forceinline__ walk_state at(uint32_t track) const {
        return (walk_state)((track < 4 ? low : high) >> track % 4 * 16);
    }
    __device__ __forceinline__ uint32_t find(walk_state state) const {
        uint32_t found = NO_TRACK;
#pragma unroll
        for (uint32_t track = 0; track < TRACKS; track++)
            found = at(track) == state ? track : found;
        return state == NO_STATE ? (uint32_t)NO_TRACK : found;
    }
    __device__ __forceinline__ void push(walk_state state) {
        high = high << 16 | low >> 48;
        low = low << 16 | state;
    }
};

/* A subsequence's latest walks. */
struct known_tracks {
    track_states entries = {UINT64_MAX, UINT64_MAX}, exits = {UINT64_MAX, UINT64_MAX};
    uint32_t blocks[TRACKS] = {};

    __device__ __forceinline__ bool is_full() const {
        return entries.at(TRACKS - 1) != NO_STATE;
    }
    __device__ __forceinline__ void add(walk_state entry, passage result) {
        entries.push(entry);
        exits.push(result.exit);
#pragma unroll
        for (uint32_t track = TRACKS - 1; track > 0; track--)
            blocks[track] = blocks[track - 1];
        blocks[0] = result.blocks;
    }
    __device__ __forceinline__ passage passage_of(uint32_t wanted) const {
        passage result = {exits.at(wanted), 0};
#pragma unroll
        for (uint32_t track = 0; track < TRACKS; track++)
            result.blocks = track == wanted ? blocks[track] : result.blocks;
        return result;
    }
};

PEL_DEVICE known_tracks only_current_track(const group_walks &group) {
    known_tracks known;
    known.add(group.entries[threadIdx.x],
              {group.offers[threadIdx.x + 1], group.blocks[threadIdx.x]});
    return known;
}

/* Links say, in four bits for each track of one subsequence and for NO_TRACK, which it becomes in a
 * later one. */
PEL_DEVICE uint32_t track_after(uint64_t links, uint32_t track) {
    return (uint32_t)(links >> 4 * track) & 15;
}

PEL_DEVICE uint64_t join_links(uint64_t first, uint64_t then) {
    uint64_t joined = 0;
#pragma unroll
    for (uint32_t track = 0; track <= NO_TRACK; track++)
        joined |= (uint64_t)track_after(then, track_after(first, track)) << 4 * track;
    return joined;
}

/* The whole block. The exits that the thread before this one knows. */
PEL_DEVICE track_states exits_before(const known_tracks &known) {
    __shared__ track_states of_warps[PEL_GROUP_THREADS / 32];
    const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const track_states before = {__shfl_up_sync(PEL_FULL_WARP, known.exits.low, 1),
                                 __shfl_up_sync(PEL_FULL_WARP, known.exits.high, 1)};
    if (lane == 31)
        of_warps[warp] = known.exits;
    __syncthreads();
    return lane == 0 && warp > 0 ? of_warps[warp - 1] : before;
}

/* The whole block. The track that the thread before this one is on. */
PEL_DEVICE uint32_t track_before(uint64_t links) {
    __shared__ uint64_t of_warps[PEL_GROUP_THREADS / 32];
    const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const uint64_t earlier = __shfl_up_sync(PEL_FULL_WARP, links, distance);
        links = lane >= distance ? join_links(earlier, links) : links;
    }
    if (lane == 31)
        of_warps[warp] = links;
    links = __shfl_up_sync(PEL_FULL_WARP, links, 1);
    __syncthreads();
    uint32_t track = 0;
    for (uint32_t i = 0; i < warp; i++)
        track = track_after(of_warps[i], track);
    return lane ? track_after(links, track) : track;
}

struct open_entries {
    walk_state needed; /* the followed track gets this far, and has not been walked from here */
    walk_state other;  /* another that leaves the subsequence before, likewise */
};

/* The whole block. Follows the tracks from `group_entry` and from each segment's start for as far
 * as they are known, and makes those the group's states. It ends with a barrier. */
PEL_DEVICE open_entries follow_tracks(const known_tracks &known, group_walks &group,
                                      group_member own, walk_state group_entry) {
    track_states offered = exits_before(known);
    const bool is_head = threadIdx.x == 0 || own.starts_segment;
    if (is_head)
        offered.low = offered.high = (own.starts_segment ? 0 : group_entry) * 0x0001000100010001ULL;
    open_entries open = {NO_STATE, NO_STATE};
    uint64_t links = is_head ? known.entries.find(offered.at(0)) : (uint32_t)NO_TRACK;
#pragma unroll
    for (uint32_t track = TRACKS; track-- > 0;) {
        const uint32_t next = known.entries.find(offered.at(track));
        links = links << 4 | next;
        if (next == NO_TRACK && offered.at(track) != NO_STATE)
            open.other = offered.at(track);
    }
    const uint32_t before = track_before(links);
    if (own.present && (is_head || before != NO_TRACK)) {
        const walk_state entry = offered.at(is_head ? 0 : before);
        const uint32_t track = known.entries.find(entry);
        if (track == NO_TRACK) {
            open.needed = entry;
        } else {
            group.entries[threadIdx.x] = entry;
            group.note(threadIdx.x, known.passage_of(track));
        }
    }
    __syncthreads();
    return own.present ? open : open_entries{NO_STATE, NO_STATE};
}

/* Guesses may all miss the true track. But periodic data repeats, so one true block is a hint for
 * every subsequence: where its bits come again, a block of its phase is likely to start. */
PEL_DEVICE uint64_t hint_of(subsequence own, walk_state entry) {
    const walk_place place = place_of(entry, own.start);
    return (uint64_t)place.position << PHASE_BITS | place.phase;
}

/* The entry at which the subsequence is most like the hinted place, or NO_STATE. */
PEL_DEVICE walk_state entry_like_hint(uint8_t *arena, const pel_scan_job &scan,
                                      const walk_source &source, subsequence own, uint64_t hint) {
    enum { MOST_TRIALS = 16 };
    const uint32_t position = (uint32_t)(hint >> PHASE_BITS), start = own.start - source.first_bit;
    const uint32_t *words = in_arena<uint32_t>(arena, scan.stream) + position / 32;
    if (position / 32 + PEL_SUBSEQUENCE_WORDS >= scan.stream_words)
        return NO_STATE;
    const auto hinted = [&](uint32_t i) {
        return __funnelshift_l(big_endian(__ldg(words + i + 1)), big_endian(__ldg(words + i)),
                               position);
    };
    const uint32_t first_window = hinted(0);
    walk_state best = NO_STATE;
    /* Where every offset is alike, as in a run of zeros, the hint's own is the best bet. */
    uint32_t offset =
        (position - 32 * in_arena<pel_segment>(arena, scan.segments)[own.segment].first_word) %
        PEL_SUBSEQUENCE_BITS;
    for (uint32_t i = 0, trials = 0, longest = 1;
         i < PEL_SUBSEQUENCE_BITS && trials < MOST_TRIALS && longest < PEL_SUBSEQUENCE_WORDS;
         i++, offset = offset + 1 == PEL_SUBSEQUENCE_BITS ? 0 : offset + 1) {
        if (source.window_at(start + offset, 0) != first_window)
            continue;
        uint32_t length = 1;
        while (length < PEL_SUBSEQUENCE_WORDS &&
               source.window_at(start + offset, length) == hinted(length))
            length++;
        if (length > longest)
            best = state_of({offset, (uint32_t)hint % (1u << PHASE_BITS)}, 0);
        longest = max(longest, length);
        trials += length > 1;
    }
    return best;
}

#endif
