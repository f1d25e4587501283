/* Huffman decoding: measures all guessed segments at once, joins them up in the stream's order, and
 * then writes each one's literals and matches in their places. */
#include "codecs/png/decode/matches.cuh"
#include "codecs/png/decode/walk.cuh"

#define WALKERS_BOUNDS __launch_bounds__(PEL_PNG_WALKERS, 4)

PEL_DEVICE pel_png_part *parts_of(const pel_png_job &job, uint32_t segment) {
    return job.parts + (size_t)segment * PEL_PNG_WALKERS;
}

static __global__ void WALKERS_BOUNDS measure_segments(pel_png_jobs all) {
    const file_share share = find_share(all, PEL_PNG_BY_SEGMENT);
    const pel_png_job &job = share.job;
    for (uint32_t i = share.block; i < job.progress->segments; i += share.blocks) {
        pel_png_segment segment = job.segments[i];
        measure_segment(job, segment, job.headers[segment.header].symbols_start, parts_of(job, i));
        if (threadIdx.x == 0)
            job.segments[i] = segment;
    }
}

PEL_DEVICE bool follows(const pel_png_segment &before, const pel_png_segment &guess) {
    if (before.outcome == PEL_PNG_ENDS_BLOCK)
        return !before.is_last && guess.block_start == before.exit;
    const bool same_code =
        guess.block_start == before.block_start || (guess.joins_fixed && before.joins_fixed);
    return before.outcome == PEL_PNG_GOES_ON && same_code && guess.entry == before.exit;
}

/* Follows a stream from its start. Every thread of the block does the same, so that all are at hand
 * for a segment that no guess has covered. */
struct stream_follower {
    const pel_png_job &job;
    uint32_t guesses, next_guess, segments, spare_headers;
    uint32_t at, end, size;
    pel_png_segment segment; /* the latest */

    __device__ bool grow(uint64_t more) {
        const bool fits = more <= job.inflated_size - size;
        size += (uint32_t)more;
        return fits;
    }

    __device__ bool append() {
        if (segments == job.segment_capacity)
            return false;
        segment.offset = size;
        if (threadIdx.x == 0)
            job.segments[segments] = segment;
        segments++;
        return grow(segment.size);
    }

    __device__ bool take_stored(uint32_t bits) {
        const uint32_t sizes = PEL_ROUND_UP(at + 3, 8), both = peek_bits(job.stream, sizes);
        segment = {};
        segment.header = PEL_PNG_STORED;
        segment.entry = sizes + 32;
        segment.size = both & 0xffff;
        segment.exit = segment.entry + 8 * segment.size;
        segment.outcome = PEL_PNG_ENDS_BLOCK;
        segment.is_last = bits & 1;
        return segment.size == ~both >> 16 && (segment.size == 0 || append());
    }

    __device__ bool take_header() {
        if (spare_headers == job.spare_headers)
            return false;
        segment.header = job.cells + spare_headers++;
        __shared__ precode code;
        pel_png_block_header &header = job.headers[segment.header];
        if (!__syncthreads_or(threadIdx.x == 0 && read_block_header(job.stream, at, code, header)))
            return false;
        segment.block_start = at;
        segment.is_last = header.is_last;
        segment.joins_fixed = header.joins_fixed;
        at = header.symbols_start;
        return at < end;
    }

    /* It stops where a guessed segment does, so that the next guess may fit again. */
    __device__ bool take_unguessed(uint32_t limit) {
        if (segment.outcome == PEL_PNG_ENDS_BLOCK) {
            const uint32_t bits = peek_bits(job.stream, at);
            if ((bits >> 1 & 3) == PEL_DEFLATE_STORED)
                return take_stored(bits);
            if (!take_header())
                return false;
        }
        if (segments == job.segment_capacity)
            return false;
        segment.start = at;
        segment.limit = min(at + PEL_PNG_SEGMENT_BITS, limit > at ? limit : end);
        measure_segment(job, segment, at, parts_of(job, segments));
        return append();
    }

    /* Takes the next guess, and those after it for as long as each follows the last. */
    __device__ bool take_guesses() {
        __shared__ uint32_t taken;
        const uint32_t i = next_guess + threadIdx.x;
        if (threadIdx.x == 0)
            taken = PEL_PNG_WALKERS;
        __syncthreads();
        if (threadIdx.x > 0 && (i >= guesses || !follows(job.segments[i - 1], job.segments[i])))
            atomicMin(&taken, threadIdx.x);
        __syncthreads();
        const uint32_t count = taken;
        const block_sum<uint64_t> sizes =
            sum_over_block<uint64_t>(threadIdx.x < count ? job.segments[i].size : 0);
        if (threadIdx.x < count)
            job.segments[i].offset = size + (uint32_t)sizes.before;
        __syncthreads();
        next_guess += count;
        segment = job.segments[next_guess - 1];
        return grow(sizes.total);
    }

    __device__ bool take_segments() {
        while (next_guess < guesses && job.segments[next_guess].limit <= at)
            next_guess++;
        if (next_guess == guesses)
            return take_unguessed(end);
        const pel_png_segment &guess = job.segments[next_guess];
        return follows(segment, guess) ? take_guesses() : take_unguessed(guess.limit);
    }

    /* True if the stream ends where the picture does. */
    __device__ bool follow() {
        segment.outcome = PEL_PNG_ENDS_BLOCK;
        segment.exit = at;
        while (segment.outcome != PEL_PNG_ENDS_BLOCK || !segment.is_last) {
            if (at >= end || !take_segments() || segment.outcome == PEL_PNG_INVALID)
                return false;
            at = segment.exit;
        }
        at = PEL_ROUND_UP(at, 8);
        return size == job.inflated_size && at + 8 * PEL_ZLIB_TRAILER_SIZE <= end;
    }
};

static __global__ void __launch_bounds__(PEL_PNG_WALKERS) join_segments(pel_png_jobs all) {
    const pel_png_job &job = all.jobs[blockIdx.x];
    const uint32_t guesses = job.progress->segments;
    stream_follower follower = {
        job, guesses, 0, guesses, 0, 8 * PEL_ZLIB_HEADER_SIZE, 8 * job.stream_size, 0, {}};
    const bool whole = follower.follow();
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    job.progress->given_up = !whole;
    job.progress->segments = whole ? follower.segments : 0;
    if (whole)
        job.progress->checksum = __byte_perm(peek_bits(job.stream, follower.at), 0, 0x0123);
}

/* Gathers a thread's bytes into aligned words. It shares its first and its last with neighbours. */
struct byte_writer {
    uint64_t *words;
    uint32_t start, at;
    uint64_t pending, first;

    /* Up to eight bytes, and then a gap up to `size`. */
    __device__ __forceinline__ void put(uint64_t bytes, uint32_t size) {
        const uint32_t word = at / 8, shift = at % 8 * 8;
        pending |= bytes << shift;
        at += size;
        if (at / 8 == word)
            return;
        if (word == start / 8)
            first = pending;
        else
            words[word] = pending;
        pending = bytes >> 1 >> (63 - shift);
        if (at / 8 > word + 1) {
            words[word + 1] = pending;
            pending = 0;
        }
    }

    __device__ __forceinline__ void finish() const {
        const uint32_t second_word = start / 8 * 8 + 8;
        if (at >= second_word)
            put_bytes(first, start, second_word);
        put_bytes(pending, max(start, at / 8 * 8), at);
    }

    __device__ __forceinline__ void put_bytes(uint64_t word, uint32_t from, uint32_t to) const {
        for (uint32_t i = from; i < to; i++)
            ((uint8_t *)words)[i] = (uint8_t)(word >> i % 8 * 8);
    }
};

PEL_DEVICE void write_symbols(const pel_png_job &job, const pel_png_segment &segment,
                              const pel_png_part *parts) {
    segment_reader &reader = *(segment_reader *)pel_shared_memory();
    const uint32_t origin = open_segment(job, segment, reader);
    if (threadIdx.x >= segment.walkers)
        return;
    const segment_part part = own_part(segment, origin);
    const pel_png_part place = parts[threadIdx.x];
    const uint32_t start = segment.offset + place.offset;
    uint32_t *match_starts = in_global(job.match_starts),
             *open_matches = in_global(job.open_matches);
    byte_writer writer = {(uint64_t *)in_global(job.literals), start, start, 0, 0};
    int overreach = 0; /* of a match, before the first byte */
    uint32_t at = part.begin + place.entry;
    walk(reader, at, part.end, [&](const symbol_group &group) {
        uint64_t bytes = group.literals;
        if (group.length) {
            const uint32_t match = pack_match(group.length, group.distance);
            const uint32_t first = writer.at + group.literal_count;
            bytes |= (uint64_t)match << 8 * group.literal_count;
            overreach = max(overreach, (int)(group.distance - first));
            atomicOr(&match_starts[first / 32], 1u << first % 32);
#pragma unroll 1
            for (uint32_t gone = PEL_PNG_WARP_SIZE - first % PEL_PNG_WARP_SIZE; gone < group.length;
                 gone += PEL_PNG_WARP_SIZE)
                open_matches[(first + gone) / PEL_PNG_WARP_SIZE] = gone << MATCH_BITS | match;
        }
        writer.put(bytes, group.literal_count + group.length);
    });
    writer.finish();
    if (overreach > 0)
        job.progress->given_up = true;
}

PEL_DEVICE void copy_stored(const pel_png_job &job, const pel_png_segment &segment) {
    const uint8_t *__restrict__ from = (const uint8_t *)job.stream + segment.entry / 8;
    uint8_t *__restrict__ to = job.literals + segment.offset;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < segment.size; i += PEL_PNG_WALKERS)
        to[i] = __ldg(from + i);
}

static __global__ void WALKERS_BOUNDS write_segments(pel_png_jobs all) {
    const file_share share = find_share(all, PEL_PNG_BY_SEGMENT);
    const pel_png_job &job = share.job;
    for (uint32_t i = share.block; i < job.progress->segments; i += share.blocks) {
        const pel_png_segment segment = job.segments[i];
        if (segment.header == PEL_PNG_STORED)
            copy_stored(job, segment);
        else if (segment.offset != PEL_PNG_UNUSED)
            write_symbols(job, segment, parts_of(job, i));
    }
}

pel_status pel_png_launch_segments(const pel_queue *queue, const pel_png_jobs *jobs) {
    const uint32_t blocks = jobs->blocks[PEL_PNG_BY_SEGMENT];
    const size_t shared_size = sizeof(segment_reader);
    PEL_TRY(pel_launch(queue, measure_segments, blocks, PEL_PNG_WALKERS, shared_size, *jobs));
    PEL_TRY(pel_launch(queue, join_segments, jobs->count, PEL_PNG_WALKERS, shared_size, *jobs));
    return pel_launch(queue, write_segments, blocks, PEL_PNG_WALKERS, shared_size, *jobs);
}
