/* Undoes the row filters as a diagonal wavefront, and verifies Adler-32 on the way.
 *
 * A byte needs those to its left and above it. A warp takes a band of rows, one for each lane, and
 * each lane is a step behind the one above, from which it gets its last step's bytes by a shuffle.
 * A band gets the row above it from global memory as that is written, so it waits only for a thread
 * block that started before its own. */
#include "codecs/png/decode/share.cuh"
#include "core/warp.cuh"

/* What a lane loads and stores at once: whole steps of any size, in whole vectors. */
enum { RUN = 48, RUN_WORDS = RUN / 4, RUN_VECTORS = RUN / 16 };

/* The size of a row below the picture, which no vector meets. */
enum { NO_ROW = -15 };

/* Whether the vector from byte `x` on has any byte of a row of this size. */
PEL_DEVICE bool meets_row(int x, int size) {
    return (uint32_t)(x + 15) < (uint32_t)(size + 15);
}

/* Reads a row's bytes, which lie at any address, a run ahead of their use. */
struct row_reader {
    const uint4 *vectors;
    uint32_t skew;
    int size;
    uint4 held[RUN_VECTORS + 1];

    /* `x` is the run's first byte within the row, and may lie before it. */
    __device__ __forceinline__ void fetch(int x) {
        held[0] = held[RUN_VECTORS];
#pragma unroll
        for (int i = 1; i <= RUN_VECTORS; i++)
            if (meets_row(x - (int)skew + 16 * i, size))
                held[i] = __ldg(vectors + i);
        vectors += RUN_VECTORS;
    }

    /* Gives zeros outside the row. */
    __device__ __forceinline__ void take(int x, uint32_t (&run)[RUN_WORDS]) const {
        uint32_t words[RUN_WORDS + 4];
#pragma unroll
        for (int i = 0; i <= RUN_VECTORS; i++) {
            words[4 * i] = held[i].x;
            words[4 * i + 1] = held[i].y;
            words[4 * i + 2] = held[i].z;
            words[4 * i + 3] = held[i].w;
        }
#pragma unroll
        for (int i = 0; i < RUN_WORDS + 2; i++)
            words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
        for (int i = 0; i < RUN_WORDS + 1; i++)
            words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
        for (int i = 0; i < RUN_WORDS; i++)
            run[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
        if (x < 0 || x + RUN > size)
#pragma unroll
            for (int i = 0; i < RUN_WORDS; i++)
                run[i] &=
                    __funnelshift_lc(~0u, 0, x + 4 * i < 0 ? 0 : 8 * max(size - x - 4 * i, 0));
    }
};

/* The bytes' sum, and the sum of each times its place in the inflated stream. */
struct byte_sums {
    uint64_t plain, by_place;

    __device__ __forceinline__ void add(const uint32_t (&run)[RUN_WORDS], int place) {
        uint32_t sum = 0, by_index = 0;
#pragma unroll
        for (uint32_t i = 0; i < RUN_WORDS; i++) {
            sum = __dp4a(run[i], 0x01010101u, sum);
            by_index = __dp4a(run[i], 0x03020100u + 0x04040404u * i, by_index);
        }
        plain += sum;
        by_place += (int64_t)(int)sum * place + by_index;
    }
};

/* The last row of the band above. Each word comes with a flag, so that no fence is needed. */
struct upper_row {
    const volatile uint64_t *words;
    uint32_t count, index; /* a count of 0 if it is not needed */
    uint64_t fetched;

    __device__ __forceinline__ void fetch() {
        fetched = threadIdx.x < RUN_WORDS && index < count ? words[index] : 1ull << 32;
    }

    /* Lane i gets word i of the next run. */
    __device__ __forceinline__ uint32_t take() {
        while (!(fetched >> 32)) {
            __nanosleep(100);
            fetch();
        }
        const uint32_t word = (uint32_t)fetched;
        index += RUN_WORDS;
        fetch();
        return word;
    }
};

template <int PIXEL> struct row_filter {
    static constexpr int STEP = PIXEL % 3 == 0 ? 12 : PIXEL == 8 ? 8 : 4;

    bool is_paeth;
    int left_halves, above_halves; /* the other filters predict by these weights */
    int left[PIXEL], corner[PIXEL];
    uint32_t last_step[STEP / 4];

    __device__ __forceinline__ void undo(uint32_t (&run)[RUN_WORDS], uint32_t from_upper_row) {
#pragma unroll
        for (int word = 0; word < RUN_WORDS; word++) {
            uint32_t &last = last_step[word % (STEP / 4)];
            const uint32_t of_lane = __shfl_up_sync(PEL_FULL_WARP, last, 1);
            const uint32_t of_band = __shfl_sync(PEL_FULL_WARP, from_upper_row, word);
            const uint32_t upper = threadIdx.x == 0 ? of_band : of_lane;
            last = 0;
#pragma unroll
            for (int byte = 0; byte < 4; byte++) {
                const int c = (4 * word + byte) % PIXEL;
                const int above = (int)__byte_perm(upper, 0, 0x4440 + byte);
                const int paeth = pel_png_paeth(left[c], above, corner[c]);
                const int linear = (left[c] * left_halves + above * above_halves) >> 1;
                left[c] = ((is_paeth ? paeth : linear) + (run[word] >> 8 * byte)) & 255;
                corner[c] = above;
                last += (uint32_t)left[c] << 8 * byte;
            }
            run[word] = last;
        }
    }
};

template <int PIXEL>
PEL_DEVICE void unfilter_band(const pel_png_job &job, uint32_t band, uint32_t type,
                              byte_sums &sums) {
    constexpr int STEP = row_filter<PIXEL>::STEP;
    const uint32_t lane = threadIdx.x, y = band * PEL_PNG_BAND_ROWS + lane;
    const bool has_row = y < job.height;
    const int row_size = (int)job.row_size, size = has_row ? row_size : NO_ROW;
    const int row_start = has_row ? (int)y * (row_size + 1) + 1 : 0;
    int x = -STEP * (int)lane;

    const int first = row_start + x - RUN;
    row_reader reader = {(const uint4 *)(job.filtered + (first & ~15)), first & 15u, size, {}};
    reader.fetch(x - RUN);
    reader.fetch(x);
    const uint32_t row_words = PEL_CEIL_DIV(job.row_size, 4);
    const bool looks_up = band > 0 && __shfl_sync(PEL_FULL_WARP, type, 0) >= PEL_PNG_UP;
    volatile uint64_t *last_row = in_global(job.last_rows) + (size_t)band * row_words;
    upper_row upper = {last_row - (band > 0 ? row_words : 0), looks_up ? row_words : 0, lane, 0};
    upper.fetch();
    row_filter<PIXEL> filter = {type == PEL_PNG_PAETH,
                                type == PEL_PNG_SUB ? 2 : type == PEL_PNG_AVERAGE,
                                type == PEL_PNG_UP ? 2 : type == PEL_PNG_AVERAGE,
                                {},
                                {},
                                {}};
    uint8_t *row = in_global(job.rows) + (has_row ? pel_png_row_offset(&job, y) : 0);
    const bool hands_on = lane == PEL_PNG_BAND_ROWS - 1 && y + 1 < job.height;
    const int lag = STEP * (int)min(job.height - 1 - (y - lane), PEL_PNG_BAND_ROWS - 1u);
    for (int done = 0; done < row_size + lag; done += RUN, x += RUN) {
        uint32_t run[RUN_WORDS];
        reader.take(x, run);
        reader.fetch(x + RUN);
        sums.add(run, row_start + x);
        filter.undo(run, upper.take());
        if (hands_on)
#pragma unroll
            for (int i = 0; i < RUN_WORDS; i++)
                if ((uint32_t)(x / 4 + i) < row_words)
                    last_row[x / 4 + i] = 1ull << 32 | run[i];
#pragma unroll
        for (int i = 0; i < RUN_VECTORS; i++)
            if (meets_row(x + 16 * i, size))
                *(uint4 *)(row + x + 16 * i) =
                    make_uint4(run[4 * i], run[4 * i + 1], run[4 * i + 2], run[4 * i + 3]);
    }
}

/* The last band to finish gives the verdict. */
PEL_DEVICE void report_band(const file_share &share, byte_sums sums, bool has_bad_filter) {
    const pel_png_job &job = share.job;
    const uint32_t modulus = PEL_ADLER_MODULUS, plain = sums.plain % modulus;
    const uint32_t weighted =
        (job.inflated_size % modulus * plain % modulus + modulus - sums.by_place % modulus);
    const uint32_t band_plain = warp_sum_through(plain), band_weighted = warp_sum_through(weighted);
    const bool is_bad = __ballot_sync(PEL_FULL_WARP, has_bad_filter);
    if (threadIdx.x < 31)
        return;
    pel_png_progress *progress = job.progress;
    atomicAdd(&progress->sum, band_plain);
    atomicAdd(&progress->weighted_sum, band_weighted);
    if (is_bad)
        atomicAdd(&progress->bad_bands, 1);
    __threadfence();
    if (atomicAdd(&progress->finished_bands, 1) + 1 < share.blocks)
        return;
    __threadfence();
    const volatile pel_png_progress *total = progress;
    const bool decoded =
        !total->bad_bands &&
        pel_adler_from_sums(total->sum, total->weighted_sum, job.inflated_size) == total->checksum;
    progress->given_up = !decoded;
    *job.decoded = decoded;
}

static __global__ void __launch_bounds__(PEL_PNG_BAND_ROWS) unfilter(pel_png_jobs all) {
    const file_share share = find_share(all, PEL_PNG_BY_BAND);
    const pel_png_job &job = share.job;
    if (job.progress->given_up)
        return;
    const uint32_t y = share.block * PEL_PNG_BAND_ROWS + threadIdx.x, at = y * (job.row_size + 1);
    const uint32_t type = y < job.height ? job.filtered[at] : 0;
    byte_sums sums = {type, (uint64_t)type * at};
    switch (job.pixel_size) {
    case 1:
        unfilter_band<1>(job, share.block, type, sums);
        break;
    case 2:
        unfilter_band<2>(job, share.block, type, sums);
        break;
    case 3:
        unfilter_band<3>(job, share.block, type, sums);
        break;
    case 4:
        unfilter_band<4>(job, share.block, type, sums);
        break;
    case 6:
        unfilter_band<6>(job, share.block, type, sums);
        break;
    default:
        unfilter_band<8>(job, share.block, type, sums);
    }
    report_band(share, sums, type >= PEL_PNG_FILTERS);
}

pel_status pel_png_launch_unfiltering(const pel_queue *queue, const pel_png_jobs *jobs) {
    return pel_launch(queue, unfilter, jobs->blocks[PEL_PNG_BY_BAND], PEL_PNG_BAND_ROWS, 0, *jobs);
}
