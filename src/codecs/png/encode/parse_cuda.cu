/* A band's two parses, each by a warp whose lanes take the bytes of a window. */
#include "codecs/png/encode/kernels.h"
#include "core/jobs.cuh"
#include "core/warp.cuh"

enum { THREADS = 64, PREFETCH_DISTANCE = 512 };

/* Each lane compares so many bytes by itself, which settles nearly all matches of a photo. */
enum { GLANCE = 16 };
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

    template <int COUNT>
    __device__ __forceinline__ void load(int place, uint32_t (&result)[COUNT]) const {
        const uint32_t *first = words + ((place + skew) >> 2);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            result[i] = __funnelshift_r(__ldg(first + i), __ldg(first + i + 1),
                                        8 * (uint32_t)(place + skew));
    }

    /* Windows follow each other too closely for a load to wait for the L2 cache. */
    __device__ __forceinline__ void prefetch([[maybe_unused]] uint32_t place) const {
#ifndef PEL_EMULATED_GPU
        asm volatile("prefetch.global.L1 [%0];" ::"l"(words + min(place, size) / 4));
#endif
    }
};

template <int COUNT>
PEL_DEVICE uint32_t equal_bytes(const uint32_t (&a)[COUNT], const uint32_t (&b)[COUNT]) {
    uint32_t before = 4 * COUNT, difference = 1;
#pragma unroll
    for (int i = COUNT; i-- > 0;) {
        before = a[i] != b[i] ? 4 * i : before;
        difference = a[i] != b[i] ? a[i] ^ b[i] : difference;
    }
    return before + (uint32_t)(__ffs((int)difference) - 1) / 8;
}

PEL_DEVICE uint32_t hash_of(const uint32_t *words) {
    return pel_png_hash((uint64_t)words[1] << 32 | words[0]);
}

/* The whole warp measures a match that fills a glance. */
PEL_DEVICE uint32_t extend(const text &bytes, uint32_t place, uint32_t distance) {
    const int first = (int)(place + GLANCE + 8 * (threadIdx.x % 32));
    uint32_t own[2], earlier[2];
    bytes.load(first, own);
    bytes.load(first - (int)distance, earlier);
    const uint32_t equal = equal_bytes(own, earlier);
    const int lane = __ffs((int)(__ballot_sync(PEL_FULL_WARP, equal < 8) | 1U << 31)) - 1;
    return GLANCE + 8 * lane + __shfl_sync(PEL_FULL_WARP, equal, lane);
}

/* What a lane finds at a glance. */
struct sighting {
    uint32_t literal, span;
    bool continues;
    pel_png_match repeat;

    __device__ __forceinline__ bool may_go_on() const {
        return max(span, repeat.length) == GLANCE;
    }

    __device__ __forceinline__ pel_png_match best_match(uint32_t limit) const {
        return pel_png_best_match(min(span, limit), continues,
                                  {min(repeat.length, limit), repeat.distance});
    }
};

/* A search looks up the lanes' keys, and then enters them. */
template <bool SEARCH>
PEL_DEVICE sighting glance_at(const text &bytes, uint32_t place, bool has_history,
                              uint32_t *table) {
    uint32_t own[GLANCE / 4], other[GLANCE / 4];
    bytes.load((int)place, own);
    sighting seen = {own[0] & 255, 0, false, {0, 0}};
    if (SEARCH) {
        const uint32_t hash = hash_of(own), entry = pel_png_table_entry(hash, (int32_t)place);
        uint32_t *slot = &table[pel_png_table_index(hash)];
        __syncwarp();
        seen.repeat.distance = place < bytes.size ? pel_png_distance_to(*slot, entry) : 0;
        __syncwarp();
        atomicMax(slot, entry);
        bytes.load((int)(place - seen.repeat.distance), other);
        seen.repeat.length = seen.repeat.distance ? equal_bytes(own, other) : 0;
    }
#pragma unroll
    for (uint32_t &word : other)
        word = seen.literal * 0x01010101;
    seen.span = equal_bytes(own, other);
    seen.continues = (place || has_history) &&
                     __ldg((const uint8_t *)bytes.words + bytes.skew + place - 1) == seen.literal;
    return seen;
}

/* Measures what the lane `first` has seen to its end. It gets the match, and all get its length. */
template <bool SEARCH>
PEL_DEVICE uint32_t measure(const text &bytes, uint32_t window, uint32_t first, sighting seen,
                            pel_png_match &match) {
    const uint32_t place = window + first;
    const uint32_t limit = min(bytes.size - place, (uint32_t)PEL_DEFLATE_MAX_MATCH);
    const uint32_t packed = __shfl_sync(PEL_FULL_WARP,
                                        seen.span | seen.continues << 7 | seen.repeat.length << 8 |
                                            seen.repeat.distance << 16,
                                        (int)first);
    seen = {0, packed & 127, (packed & 128) != 0, {SEARCH ? packed >> 8 & 255 : 0, packed >> 16}};
    if (seen.span == GLANCE)
        seen.span = extend(bytes, place, 1);
    if (seen.repeat.length == GLANCE && seen.span < limit)
        seen.repeat.length = extend(bytes, place, seen.repeat.distance);
    const pel_png_match best = seen.best_match(limit);
    match = threadIdx.x % 32 == first ? best : match;
    return best.length;
}

/* The first of the lanes from `from` on, or 32. */
PEL_DEVICE uint32_t first_lane(uint32_t lanes, uint32_t from) {
    const uint32_t later = from < 32 ? lanes & ~0U << from : 0;
    return (uint32_t)__popc((later - 1) & ~later);
}

template <bool SEARCH>
PEL_DEVICE void parse_bytes(const text &bytes, bool has_history, uint32_t *table, uint16_t *tokens,
                            parse &result) {
    const uint32_t unknown = 64;
    const uint32_t lane = threadIdx.x % 32, below = ~(~0U << lane);
    uint32_t token_count = 0, match_count = 0;
    for (uint32_t window = 0; window < bytes.size;) {
        const uint32_t place = window + lane;
        const bool inside = place < bytes.size;
        bytes.prefetch(window + PREFETCH_DISTANCE + 8 * lane);
        const sighting seen = glance_at<SEARCH>(bytes, place, has_history, table);
        pel_png_match match = seen.best_match(bytes.size - place);

        /* Each candidate knows the next one after it, so the greedy choice is a walk by shuffles.
         */
        const uint32_t candidates =
            __ballot_sync(PEL_FULL_WARP, inside && (match.length || seen.may_go_on()));
        const uint32_t link =
            seen.may_go_on() ? unknown : first_lane(candidates, lane + match.length);
        uint32_t chosen = 0;
        for (uint32_t at = first_lane(candidates, 0), next; at < 32; at = next) {
            next = __shfl_sync(PEL_FULL_WARP, link, (int)at);
            chosen |= 1U << at;
            if (next == unknown) {
                const uint32_t length = measure<SEARCH>(bytes, window, at, seen, match);
                next = first_lane(candidates, at + max(length, 1U));
                chosen ^= length ? 0 : 1U << at;
            }
        }

        const uint32_t end = chosen >> lane & 1 ? place + match.length : 0;
        const uint32_t covered =
            __shfl_sync(PEL_FULL_WARP, end, 31 - __clz((int)((chosen & below) | 1)));
        const bool starts_token = inside && (lane == 0 || covered <= place);
        const uint32_t starts = __ballot_sync(PEL_FULL_WARP, starts_token);
        window = max(window + 32, __shfl_sync(PEL_FULL_WARP, end, 31 - __clz((int)(chosen | 1))));
        if (starts_token) {
            uint16_t *out = tokens + token_count + __popc(starts & below) + __popc(chosen & below);
            uint32_t token = seen.literal, symbol = token;
            if (end) {
                token = PEL_PNG_LENGTH_TOKEN + match.length;
                symbol = pel_png_length_symbol(match.length);
                out[1] = (uint16_t)(PEL_PNG_DISTANCE_TOKEN + match.distance);
                atomicAdd(&result.counts[pel_png_distance_symbol(match.distance)], 1U);
            }
            out[0] = (uint16_t)token;
            atomicAdd(&result.counts[symbol], 1U);
        }
        token_count += __popc(starts) + __popc(chosen);
        match_count += __popc(chosen);
    }
    if (lane < PEL_PNG_THREAD_TOKENS)
        tokens[token_count + lane] = 0;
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
        uint32_t key[2];
        bytes.load(at, key);
        const uint32_t hash = hash_of(key);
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
