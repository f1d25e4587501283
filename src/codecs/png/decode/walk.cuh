/* A thread block reads a segment of a deflate block. Each thread walks a short part of it. */
#ifndef PEL_CODECS_PNG_DECODE_WALK_CUH
#define PEL_CODECS_PNG_DECODE_WALK_CUH

#include "codecs/png/decode/block_header.cuh"
#include "codecs/png/decode/codes.cuh"

/* A walk that starts at a wrong bit has mostly fallen into step after its run-up. A segment's first
 * walk takes a longer one, since a mistake there costs the whole segment. */
enum { RUN_UP_BITS = 256, FIRST_RUN_UP_BITS = 1024, LEAST_PART_BITS = 65 };

/* A length and a distance, with their extra bits. */
enum { MAX_SYMBOL_BITS = 48 };

/* In shared memory. Positions in a walk count from the first of these words. */
struct segment_reader {
    uint4 words[(FIRST_RUN_UP_BITS + PEL_PNG_SEGMENT_BITS) / 128 + 4];
    block_codes codes;
    bool joins_fixed;
};

/* For a whole block, with barriers. Returns the position of the reader's first bit. */
static __device__ uint32_t open_segment(const pel_png_job &job, const pel_png_segment &segment,
                                        segment_reader &reader) {
    const uint32_t first = (segment.start - min(segment.start, (uint32_t)FIRST_RUN_UP_BITS)) / 128;
    const uint4 *words = (const uint4 *)job.stream + first;
    __syncthreads();
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < segment.limit / 128 + 2 - first; i += PEL_PNG_WALKERS)
        reader.words[i] = __ldg(words + i);
    if (threadIdx.x == 0)
        reader.joins_fixed = segment.joins_fixed;
    build_codes(job.headers[segment.header], reader.codes);
    return first * 128;
}

/* A thread owns the symbols that start in its part, which is empty past the segment's limit. */
struct segment_part {
    uint32_t begin, end;
};

/* Parts have an odd size, so that in periodic data they start at every phase. */
static __device__ segment_part own_part(const pel_png_segment &segment, uint32_t origin) {
    const uint32_t size = max(PEL_CEIL_DIV(segment.limit - segment.start, PEL_PNG_WALKERS) | 1,
                              (uint32_t)LEAST_PART_BITS);
    const uint32_t begin = segment.start + threadIdx.x * size;
    return {min(begin, segment.limit) - origin, min(begin + size, segment.limit) - origin};
}

/* What one turn of a walk has read: up to six literals, or up to five and then a match. */
struct symbol_group {
    uint64_t literals;
    uint32_t literal_count;
    uint32_t length, distance; /* a length of 0 if there is no match */
};

static __device__ __forceinline__ uint32_t low_bits(uint32_t bits, uint32_t count) {
    return bits & ~(~0u << count);
}

struct literal_run {
    uint32_t bytes, count, bits;
};

/* Up to COUNT short literals, with no branch: any other symbol takes no bits, and so is met again.
 * Gives none unless they take less than `room`. */
template <int COUNT>
static __device__ __forceinline__ literal_run read_literals(const block_codes &codes, uint32_t bits,
                                                            uint32_t room) {
    uint32_t doubled = 2 * bits, sum = 0, bytes = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const uint32_t entry = *(const uint16_t *)((const uint8_t *)codes.short_literals +
                                                   (doubled & ((2 << SHORT_BITS) - 2)));
        doubled = __funnelshift_r(doubled, 0, entry);
        sum += entry;
        bytes = __byte_perm(bytes, entry, i == 0 ? 0x3215 : i == 1 ? 0x3250 : 0x3510);
    }
    const bool fits = sum % ONE_LITERAL < room;
    sum = fits ? sum : 0;
    return {fits ? bytes : 0, sum / ONE_LITERAL % 4, sum % ONE_LITERAL};
}

/* Reads the rest of a match from `at`, where `bits` start. False if its distance has no symbol. */
static __device__ __forceinline__ bool read_match(const segment_reader &reader, uint32_t entry,
                                                  uint32_t bits, uint32_t &at,
                                                  symbol_group &group) {
    const uint32_t extra = entry >> 4 & 7;
    group.length = PEL_DEFLATE_MIN_MATCH + (entry >> 8) + low_bits(bits, extra);
    bits = peek_bits((const uint32_t *)reader.words, at + extra);
    const uint32_t far = reader.codes.distances.find(bits), more = far >> 4 & 15;
    group.distance = 1 + (far >> 8 << more) + low_bits(bits >> (far & 15), more);
    at += extra + (far & 15) + more;
    return more != NO_SYMBOL >> 4;
}

/* Reads symbols from `at` until one starts at `end` or later, or ends the block. Most symbols of a
 * photo are short literals, so each turn takes five of those before it goes the general way, which
 * some lane of the warp nearly always needs. */
template <typename Visit>
static __device__ __forceinline__ pel_png_outcome walk(const segment_reader &reader, uint32_t &at,
                                                       uint32_t end, Visit visit) {
    const uint32_t *words = (const uint32_t *)reader.words;
    pel_png_outcome outcome = PEL_PNG_GOES_ON;
    while (at < end) {
        const uint32_t *here = words + at / 32;
        const uint32_t low = __funnelshift_r(here[0], here[1], at);
        const uint32_t high = __funnelshift_r(here[1], here[2], at);
        const literal_run first = read_literals<3>(reader.codes, low, end - at);
        at += first.bits;
        const literal_run second =
            read_literals<2>(reader.codes, __funnelshift_r(low, high, first.bits), end - at);
        at += second.bits;
        symbol_group group = {first.bytes | (uint64_t)second.bytes << 8 * first.count,
                              first.count + second.count, 0, 0};

        const uint32_t bits = peek_bits(words, at);
        const uint32_t entry = reader.codes.symbols.find(bits), kind = entry & KIND_MASK;
        const uint32_t rest = bits >> (entry & 15);
        at += entry & 15;
        if (kind == 0) {
            group.literals |= (uint64_t)(entry >> 8) << 8 * group.literal_count++;
        } else if (kind >= END_OF_BLOCK || !read_match(reader, entry, rest, at, group)) {
            if (kind == END_OF_BLOCK && reader.joins_fixed && rest % 8 == PEL_DEFLATE_FIXED << 1) {
                at += 3;
            } else {
                outcome = kind == END_OF_BLOCK ? PEL_PNG_ENDS_BLOCK : PEL_PNG_INVALID;
                end = 0;
            }
        }
        visit(group);
    }
    return outcome;
}

/* What a walk through a part has found. */
struct part_summary {
    uint32_t exit : 12, outcome : 2, size : 18; /* the exit counts from the part's beginning */
};

static __device__ __forceinline__ part_summary measure_part(const segment_reader &reader,
                                                            segment_part part, uint32_t at) {
    uint32_t size = 0;
    const pel_png_outcome outcome = walk(reader, at, part.end, [&](const symbol_group &group) {
        size += group.literal_count + group.length;
    });
    return {at - part.begin, (uint32_t)outcome, size};
}

/* Finds where each thread's first symbol starts and how many bytes come before it, and fills in the
 * rest of the segment. `known` is the latest bit at or before the segment's start at which a symbol
 * is known to start. For a whole block, with barriers; every thread gets the same result.
 *
 * Each thread starts from a guess, and then from its predecessor's exit until nothing changes. */
static __device__ void measure_segment(const pel_png_job &job, pel_png_segment &segment,
                                       uint32_t known, pel_png_part *parts) {
    __shared__ uint32_t exits[PEL_PNG_WALKERS], first_entry, last_walker;
    __shared__ part_summary last_summary;
    segment_reader &reader = *(segment_reader *)pel_shared_memory();
    const uint32_t origin = open_segment(job, segment, reader), thread = threadIdx.x;
    const segment_part part = own_part(segment, origin);
    const bool has_part = part.begin < part.end;

    const uint32_t run_up = thread == 0 ? FIRST_RUN_UP_BITS : RUN_UP_BITS;
    uint32_t entry = part.begin - (has_part ? min(run_up, origin + part.begin - known) : 0);
    while (entry < part.begin)
        walk(reader, entry, part.begin, [](const symbol_group &) {});
    if (thread == 0) {
        first_entry = entry;
        last_walker = PEL_PNG_WALKERS - 1;
    }

    /* Periodic data never falls into step, so corrections cross the block one thread at a time.
     * But they bring the same few entries again and again. */
    part_summary remembered[MAX_SYMBOL_BITS], summary = {};
    uint64_t seen = 0;
    for (bool changed = has_part; __syncthreads_or(changed);) {
        if (changed) {
            const uint32_t slot = entry - part.begin;
            if (seen >> slot & 1)
                summary = remembered[slot];
            else
                remembered[slot] = summary = measure_part(reader, part, entry);
            seen |= 1ull << slot;
            exits[thread] = summary.outcome == PEL_PNG_GOES_ON ? part.begin + summary.exit : 0;
        }
        __syncthreads();
        const uint32_t offered = has_part && thread > 0 ? exits[thread - 1] : 0;
        changed = offered && offered != entry;
        entry = changed ? offered : entry;
    }

    if (has_part && (summary.outcome != PEL_PNG_GOES_ON || origin + part.end == segment.limit))
        atomicMin(&last_walker, thread);
    __syncthreads();
    const uint32_t last = last_walker;
    if (thread == last) {
        last_summary = summary;
        exits[0] = part.begin + summary.exit;
    }
    const block_sum<uint32_t> sizes = sum_over_block<uint32_t>(thread <= last ? summary.size : 0);
    parts[thread] = {entry - part.begin, sizes.before};
    segment.entry = origin + first_entry;
    segment.exit = origin + exits[0];
    segment.size = sizes.total;
    segment.walkers = last + 1;
    segment.outcome = last_summary.outcome;
}

#endif
