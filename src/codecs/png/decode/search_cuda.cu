/* Guesses where deflate blocks start, by trying every bit as a header, and cuts the stream into
 * segments there. A wrong or a missed guess costs only time. */
#include "codecs/png/decode/block_header.cuh"
#include "codecs/png/decode/share.cuh"
#include "core/warp.cuh"

enum { THREADS = 256, READERS = 96, MAX_SUSPECTS = 512, FIELDS_BITS = 12 };

/* Only so near the end, or in the last eighth, is a header sought that says it is the last. */
enum { LAST_BLOCK_SIZE = 64 << 10 };

/* A bit for each position in `low` that starts like a dynamic block's header. A full distance code
 * has a length of at most four, so the header must state twelve or more lengths of its precode. */
PEL_DEVICE uint32_t plausible_starts(uint32_t low, uint32_t high, bool may_be_last) {
    const auto bit = [&](int index) { return __funnelshift_r(low, high, index); };
    const uint32_t too_many_symbols = bit(4) & bit(5) & bit(6) & bit(7);
    const uint32_t too_many_distances = bit(9) & bit(10) & bit(11) & bit(12);
    return (may_be_last ? ~0u : ~low) & ~bit(1) & bit(2) & ~too_many_symbols & ~too_many_distances &
           bit(16);
}

/* `weights` says how many 128ths of all code words four lengths take. The bits start with the
 * number of lengths. */
PEL_DEVICE bool is_full_precode(const uint8_t *weights, uint32_t low, uint32_t high) {
    const uint32_t mask = (1 << FIELDS_BITS) - 1, rest = high >> 8 & ((1 << 3 * (low & 7)) - 1);
    return weights[low >> 4 & mask] + weights[low >> 16 & mask] +
               weights[__funnelshift_r(low, high, 28) & mask] + weights[rest & mask] +
               weights[rest >> FIELDS_BITS] ==
           128;
}

static __global__ void __launch_bounds__(THREADS) find_headers(pel_png_jobs all) {
    __shared__ uint8_t weights[1 << FIELDS_BITS];
    __shared__ uint32_t suspects[MAX_SUSPECTS], suspect_count;
    __shared__ precode precodes[READERS];
    const file_share share = find_share(all, PEL_PNG_BY_SEARCH);
    const pel_png_job &job = share.job;
    for (uint32_t fields = threadIdx.x; fields < 1 << FIELDS_BITS; fields += THREADS) {
        uint32_t weight = 0;
        for (int shift = 0; shift < FIELDS_BITS; shift += 3)
            weight += (128 >> (fields >> shift & 7)) % 128;
        weights[fields] = (uint8_t)min(weight, 255u);
    }
    if (threadIdx.x == 0) {
        suspects[0] = 8 * PEL_ZLIB_HEADER_SIZE; /* the first cell's, which is certain */
        suspect_count = share.block == 0 && job.stream_size > 0;
    }
    __syncthreads();

    const uint32_t *words = job.stream, size = job.stream_size;
    const uint32_t begin = max(share.block * PEL_PNG_SEARCH_SIZE, (uint32_t)PEL_PNG_CELL_SIZE);
    const uint32_t end = min((share.block + 1) * PEL_PNG_SEARCH_SIZE, size);
    const uint32_t last_words = max(size / 8, (uint32_t)LAST_BLOCK_SIZE) / 4;
    for (uint32_t i = begin / 4 + threadIdx.x; i < end / 4; i += THREADS) {
        const uint32_t first = __ldg(words + i), second = __ldg(words + i + 1);
        const uint32_t third = __ldg(words + i + 2), fourth = __ldg(words + i + 3);
        const uint32_t low = __funnelshift_r(first, second, 13);
        const uint32_t middle = __funnelshift_r(second, third, 13);
        const uint32_t high = __funnelshift_r(third, fourth, 13);
        for (uint32_t left = plausible_starts(first, second, i + last_words > size / 4); left;) {
            const uint32_t bit = 31 - __clz(left);
            left ^= 1u << bit;
            if (is_full_precode(weights, __funnelshift_r(low, middle, bit),
                                __funnelshift_r(middle, high, bit)))
                if (const uint32_t slot = atomicAdd(&suspect_count, 1); slot < MAX_SUSPECTS)
                    suspects[slot] = 32 * i + bit;
        }
    }
    __syncthreads();

    const uint32_t count = threadIdx.x < READERS ? min(suspect_count, (uint32_t)MAX_SUSPECTS) : 0;
    for (uint32_t i = threadIdx.x; i < count; i += READERS) {
        const uint32_t cell = suspects[i] / (8 * PEL_PNG_CELL_SIZE);
        pel_png_block_header header;
        if (read_block_header(words, suspects[i], precodes[threadIdx.x], header) &&
            !atomicOr(&job.found[cell], 1))
            job.headers[cell] = header;
    }
}

/* For a whole block, with barriers. Returns how many cells have a header. */
PEL_DEVICE uint32_t list_found_cells(const pel_png_job &job) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < job.cells; first += THREADS) {
        const uint32_t cell = first + threadIdx.x, found = cell < job.cells && job.found[cell];
        const block_sum<uint32_t> sum = sum_over_block(found);
        if (found)
            job.found[count + sum.before] = cell;
        count += sum.total;
    }
    __syncthreads();
    return count;
}

/* Each block is taken to last until the next header, and is cut into equal segments. */
static __global__ void __launch_bounds__(THREADS) plan_segments(pel_png_jobs all) {
    const pel_png_job &job = all.jobs[blockIdx.x];
    const uint32_t headers = list_found_cells(job);
    uint32_t count = 0;
    for (uint32_t first = 0; first < headers; first += THREADS) {
        const uint32_t i = first + threadIdx.x;
        pel_png_segment segment = {};
        uint32_t end = 0;
        if (i < headers) {
            const pel_png_block_header &header = job.headers[job.found[i]];
            segment.header = job.found[i];
            segment.block_start = header.start;
            segment.limit = header.symbols_start;
            segment.offset = PEL_PNG_UNUSED;
            segment.is_last = header.is_last;
            segment.joins_fixed = header.joins_fixed;
            end = i + 1 < headers ? job.headers[job.found[i + 1]].start : 8 * job.stream_size;
        }
        const uint32_t own = PEL_CEIL_DIV(end - min(end, segment.limit), PEL_PNG_SEGMENT_BITS);
        const block_sum<uint32_t> sum = sum_over_block(own);
        for (uint32_t k = 0; k < own; k++) {
            segment.start = segment.limit;
            segment.limit += (end - segment.start) / (own - k);
            job.segments[count + sum.before + k] = segment;
        }
        count += sum.total;
    }
    if (threadIdx.x == 0)
        job.progress->segments = count;
}

pel_status pel_png_launch_search(const pel_queue *queue, const pel_png_jobs *jobs) {
    PEL_TRY(pel_launch(queue, find_headers, jobs->blocks[PEL_PNG_BY_SEARCH], THREADS, 0, *jobs));
    return pel_launch(queue, plan_segments, jobs->count, THREADS, 0, *jobs);
}
