/* A band's two parses, each by a warp whose lanes take the bytes of a window. */
#include "codecs/png/encode/kernels.h"
#include "core/jobs.cuh"
#include "core/warp.cuh"

enum { THREADS = 64, PREFETCH_DISTANCE = 512 };
static_assert(PEL_PNG_WINDOW == 32, "a warp takes a window");

struct parse {
    uint32_t counts[PEL_PNG_SYMBOLS];
    uint32_t tokens, cost;
};

/* A band's bytes, which lie at any alignment. */
struct text {
    const uint32_t *words;
    int skew;
    uint32_t size;

    __device__ __forceinline__ uint64_t eight_bytes(int place) const {
        const uint32_t *first = words + ((place + skew) >> 2);
        const uint32_t shift = 8 * (uint32_t)(place + skew), middle = __ldg(first + 1);
        return (uint64_t)__funnelshift_r(middle, __ldg(first + 2), shift) << 32 |
               __funnelshift_r(__ldg(first), middle, shift);
    }

    /* Windows follow each other too closely for a load to wait for the L2 cache. */
    __device__ __forceinline__ void prefetch([[maybe_unused]] uint32_t place) const {
#ifndef PEL_EMULATED_GPU
        asm volatile("prefetch.global.L1 [%0];" ::"l"(words + min(place, size) / 4));
#endif
    }
};

/* How many bytes are 0 before the first that is not. */
PEL_DEVICE uint32_t equal_bytes(uint64_t difference) {
    const uint32_t low = (uint32_t)difference, high = (uint32_t)(difference >> 32);
    return low ? (__ffs((int)low) - 1) / 8 : high ? 4 + (__ffs((int)high) - 1) / 8 : 8;
}

/* The whole warp measures a match whose first 7 bytes are known to fit. */
PEL_DEVICE uint32_t extend(const text &bytes, uint32_t place, uint32_t distance) {
    const int own = (int)(place + 7 + 8 * (threadIdx.x % 32));
    const uint32_t equal =
        equal_bytes(bytes.eight_bytes(own) ^ bytes.eight_bytes(own - (int)distance));
    const int lane = __ffs((int)(__ballot_sync(PEL_FULL_WARP, equal < 8) | 1U << 31)) - 1;
    return 7 + 8 * lane + __shfl_sync(PEL_FULL_WARP, equal, lane);
}

/* What a lane finds in the 7 bytes from its place on. A length of 7 may go on. */
struct sighting {
    uint32_t span, length, distance;
    bool continues;

    __device__ __forceinline__ uint32_t packed() const {
        return span | length << 4 | continues << 8 | distance << 16;
    }
};

template <bool SEARCH>
PEL_DEVICE pel_png_match measure(const text &bytes, uint32_t place, uint32_t packed) {
    const uint32_t limit = min(bytes.size - place, (uint32_t)PEL_DEFLATE_MAX_MATCH);
    uint32_t span = packed & 15;
    pel_png_match repeat = {SEARCH ? packed >> 4 & 15 : 0, packed >> 16};
    if (span == 7)
        span = extend(bytes, place, 1);
    if (repeat.length == 7 && span < limit)
        repeat.length = extend(bytes, place, repeat.distance);
    repeat.length = min(repeat.length, limit);
    return pel_png_best_match(min(span, limit), packed >> 8 & 1, repeat);
}

/* Looks up the lanes' keys, and then enters them. */
PEL_DEVICE void find_repeat(const text &bytes, uint32_t place, uint64_t own, uint32_t *table,
                            sighting &seen) {
    const uint32_t hash = pel_png_hash(own), entry = pel_png_table_entry(hash, (int32_t)place);
    uint32_t *slot = &table[pel_png_table_index(hash)];
    seen.distance = pel_png_distance_to(*slot, entry);
    __syncwarp();
    atomicMax(slot, entry);
    if (seen.distance && place < bytes.size)
        seen.length = min(equal_bytes(own ^ bytes.eight_bytes((int)(place - seen.distance))), 7U);
}

template <bool SEARCH>
PEL_DEVICE void parse_bytes(const text &bytes, bool has_history, uint32_t *table, uint16_t *tokens,
                            parse &result) {
    const uint32_t lane = threadIdx.x % 32, below = ~(~0U << lane);
    uint32_t token_count = 0, match_count = 0;
    for (uint32_t window = 0; window < bytes.size;) {
        const uint32_t place = window + lane;
        bytes.prefetch(window + PREFETCH_DISTANCE + 8 * lane);
        const uint64_t with_previous = bytes.eight_bytes((int)place - 1), own = with_previous >> 8;
        const uint64_t changes = with_previous ^ own;
        sighting seen = {1 + equal_bytes(changes >> 8 | UINT64_C(1) << 48), 0, 0,
                         !(changes & 0xffffff) && (place || has_history)};
        if (SEARCH)
            find_repeat(bytes, place, own, table, seen);

        const uint32_t inside = bytes.size - window < 32 ? ~(~0U << (bytes.size - window)) : ~0U;
        uint32_t starts = inside, matches = 0, end = window + 32;
        uint32_t candidates =
            inside &
            __ballot_sync(PEL_FULL_WARP, seen.continues || seen.length >= PEL_PNG_KEY_SIZE);
        pel_png_match match = {0, 0};
        while (candidates) {
            const uint32_t first = (uint32_t)__ffs((int)candidates) - 1;
            const pel_png_match best = measure<SEARCH>(
                bytes, window + first, __shfl_sync(PEL_FULL_WARP, seen.packed(), (int)first));
            const uint32_t after = first + max(best.length, 1U);
            const uint32_t later = after < 32 ? ~0U << after : 0;
            candidates &= later;
            starts &= later | ~(~1U << first);
            matches |= (uint32_t)(best.length > 0) << first;
            end = max(end, window + after);
            if (lane == first)
                match = best;
        }

        if (starts >> lane & 1) {
            uint16_t *out = tokens + token_count + __popc(starts & below) + __popc(matches & below);
            uint32_t token = own & 255, symbol = token;
            if (match.length) {
                token = PEL_PNG_LENGTH_TOKEN + match.length;
                symbol = pel_png_length_symbol(match.length);
                out[1] = (uint16_t)(PEL_PNG_DISTANCE_TOKEN + match.distance);
                atomicAdd(&result.counts[pel_png_distance_symbol(match.distance)], 1U);
            }
            out[0] = (uint16_t)token;
            atomicAdd(&result.counts[symbol], 1U);
        }
        token_count += __popc(starts) + __popc(matches);
        match_count += __popc(matches);
        window = end;
        if (SEARCH)
            __syncwarp();
    }
    __syncwarp();

    uint32_t cost = 0;
    for (uint32_t symbol = lane; symbol < PEL_PNG_SYMBOLS; symbol += 32)
        cost += pel_png_parse_cost(symbol, result.counts[symbol], token_count, match_count);
    cost = warp_sum(cost);
    if (lane == 0) {
        result.tokens = token_count;
        result.cost = cost;
    }
}

static __global__ void __launch_bounds__(THREADS) parse_bands(const pel_png_encode_part part) {
    __shared__ uint32_t table[PEL_PNG_TABLE_SIZE];
    __shared__ parse parses[2];
    const pel_job_place place = pel_find_job(part.band_ends, part.job_count, blockIdx.x);
    const pel_png_encode_job &job = part.jobs[place.job];
    const pel_png_extent extent = pel_png_extent_of(&job.source, place.block);
    const int history = (int)pel_png_history_size(&job.source, place.block);
    const text bytes = {(const uint32_t *)job.filtered + extent.offset / 4,
                        (int)(extent.offset % 4), extent.size};

    for (uint32_t i = threadIdx.x; i < PEL_PNG_TABLE_SIZE; i += THREADS)
        table[i] = 0;
    for (uint32_t i = threadIdx.x; i < PEL_PNG_SYMBOLS; i += THREADS)
        parses[0].counts[i] = parses[1].counts[i] = 0;
    __syncthreads();
#pragma unroll 8
    for (int at = (int)threadIdx.x - history; at < 0; at += THREADS) {
        const uint32_t hash = pel_png_hash(bytes.eight_bytes(at));
        atomicMax(&table[pel_png_table_index(hash)], pel_png_table_entry(hash, at));
    }
    __syncthreads();

    const uint32_t warp = threadIdx.x / 32;
    uint16_t *tokens = job.slots + (2 * (size_t)place.block + warp) * job.source.slot_size;
    if (warp)
        parse_bytes<true>(bytes, history > 0, table, tokens, parses[1]);
    else
        parse_bytes<false>(bytes, history > 0, table, tokens, parses[0]);
    __syncthreads();

    const bool searched = pel_png_search_wins(parses[0].cost, parses[1].cost);
    pel_png_band &band = job.bands[place.block];
    for (uint32_t i = threadIdx.x; i < PEL_PNG_SYMBOLS; i += THREADS)
        band.counts[i] = (uint16_t)parses[searched].counts[i];
    if (threadIdx.x == 0) {
        band.token_count = parses[searched].tokens;
        band.searched = searched;
    }
}

pel_status pel_png_launch_parse(const pel_queue *queue, const pel_png_encode_part *part) {
    return pel_launch(queue, parse_bands, dim3(part->band_count), dim3(THREADS), 0, *part);
}
