/* How a scan's groups agree with each other. Each publishes a summary that is true of its own bits,
 * whatever comes before them. A segment's first entry is known, so summaries that join up from
 * there are the true decode, no matter when each was read. */
#ifndef PEL_CODECS_JPEG_DECODE_SEAMS_CUH
#define PEL_CODECS_JPEG_DECODE_SEAMS_CUH

#include "codecs/jpeg/decode/group.cuh"
#include "core/warp.cuh"

/* Read and written as one word. */
union group_summary {
    struct {
        walk_state entry, exit; /* the entry is NO_STATE if a seam is left within the group */
        uint32_t blocks;        /* of the segment that goes on into the next group */
    };
    uint64_t word;
};

static __device__ __forceinline__ volatile uint64_t *summaries_of(uint8_t *arena,
                                                                  const pel_scan_job &scan) {
    return in_arena<uint64_t>(arena, scan.summaries);
}

/* The whole block. The group's own subsequences start at thread `first`. */
static __device__ __forceinline__ void publish(uint8_t *arena, const pel_scan_job &scan,
                                               uint32_t number, const group_walks &group,
                                               group_member own, uint32_t first) {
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
static __device__ __forceinline__ predecessors look_back(uint8_t *arena, const pel_scan_job &scan,
                                                         uint32_t first, uint32_t end) {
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

/* The whole block makes the group's states the true ones, and returns the blocks before the group
 * in its first segment. Nearly always they are true already. If not, the wrong groups all mend
 * themselves at once while the rest wait, and data that never falls into step takes the time of one
 * serial walk. A block waits only for earlier ones, which a GPU starts first. */
static __device__ __forceinline__ uint32_t mend_seams(uint8_t *arena, const pel_scan_job &scan,
                                                      uint32_t number, const walk_source &source,
                                                      group_walks &group, group_member own,
                                                      uint32_t first_group) {
    enum { PATIENCE_NANOSECONDS = 500 };
    for (walk_state offered = group.entries[0];;) {
        const predecessors found = look_back(arena, scan, first_group, number);
        if (threadIdx.x == 0)
            group.offers[0] = found.exit;
        settling how = SETTLE_AGAIN;
        if (found.exit == offered) {
            if (!found.joined_up) {
                __nanosleep(PATIENCE_NANOSECONDS);
                continue;
            }
            if (!__syncthreads_or(own.present &&
                                  group.entries[threadIdx.x] != group.offers[threadIdx.x]))
                return found.blocks;
            how = SETTLE_EXACTLY;
        }
        offered = found.exit;
        settle(source, scan, group, own, how);
        publish(arena, scan, number, group, own, 0);
    }
}

#endif
