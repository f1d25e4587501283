/* Chooses a band's filter and applies it, with a thread for each byte. */
#include "codecs/png/encode/filter_math.h"
#include "codecs/png/encode/kernels.h"
#include "core/jobs.cuh"
#include "core/warp.cuh"

enum { THREADS = 256, WARPS = THREADS / 32, LOADS_IN_FLIGHT = 4 };
static_assert(PEL_PNG_PATCH_SIZE == 32, "a warp takes a patch");

struct tally {
    uint32_t counts[PEL_PNG_FILTERS][256];
    uint32_t totals[PEL_PNG_FILTERS], costs[PEL_PNG_FILTERS];
};

struct neighbours {
    int value, left, above, corner;

    __device__ __forceinline__ uint32_t residual(int filter) const {
        return pel_png_residual(filter, value, left, above, corner);
    }
};

/* Exact for numbers up to 32,768 and divisors from 1 to 65,536. */
struct divider {
    uint32_t reciprocal;

    __device__ __forceinline__ explicit divider(uint32_t divisor)
        : reciprocal((1U << 31) / divisor + 1) {}
    __device__ __forceinline__ uint32_t quotient(uint32_t number) const {
        return __umulhi(2 * number, reciprocal);
    }
};

PEL_DEVICE neighbours load_neighbours(const pel_png_source &source, uint32_t row, uint32_t x) {
    const uint8_t *byte = source.pixels + row * source.pitch + pel_png_stored_column(&source, x);
    const uint8_t *above = byte - source.pitch;
    const bool has_left = x >= source.pixel_size;
    return {__ldg(byte), has_left ? __ldg(byte - source.pixel_size) : 0, row ? __ldg(above) : 0,
            row && has_left ? __ldg(above - source.pixel_size) : 0};
}

PEL_DEVICE void count_patch(neighbours bytes, bool present, tally &all) {
    const bool flat = !__ballot_sync(
        PEL_FULL_WARP, present && (bytes.value != bytes.left || bytes.value != bytes.above));
#pragma unroll
    for (int filter = 0; filter < PEL_PNG_FILTERS; filter++) {
        const uint32_t residual = present ? bytes.residual(filter) : 0;
        if (__ballot_sync(PEL_FULL_WARP, residual) && present)
            atomicAdd(&all.counts[filter][flat ? 0 : residual], 1U);
        if (flat)
            break;
    }
}

/* Looks at every `step`th patch. */
PEL_DEVICE int try_filters(const pel_png_source &source, pel_png_extent extent, uint32_t step,
                           tally &all) {
    const uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    __syncthreads();
    for (int filter = 0; filter < PEL_PNG_FILTERS; filter++)
        all.counts[filter][threadIdx.x] = 0;
    __syncthreads();

    const pel_png_columns columns = pel_png_sampled_columns(&source);
    const uint32_t across = PEL_CEIL_DIV(columns.count, 32), patches = across * extent.rows;
    const divider rows(across);
    for (uint32_t first = warp * step; first < patches; first += LOADS_IN_FLIGHT * WARPS * step) {
        neighbours bytes[LOADS_IN_FLIGHT];
        bool present[LOADS_IN_FLIGHT];
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++) {
            const uint32_t patch = first + i * WARPS * step, row = rows.quotient(patch);
            const uint32_t x = 32 * (patch - row * across) + lane;
            present[i] = patch < patches && x < columns.count;
            bytes[i] = present[i] ? load_neighbours(source, extent.row + row, columns.first + x)
                                  : neighbours{};
        }
#pragma unroll
        for (uint32_t i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * WARPS * step < patches)
                count_patch(bytes[i], present[i], all);
    }
    __syncthreads();

    if (warp < PEL_PNG_FILTERS) {
        uint32_t total = 0, cost = 0;
        for (uint32_t value = lane; value < 256; value += 32)
            total += all.counts[warp][value];
        total = warp_sum(total);
        for (uint32_t value = lane; value < 256; value += 32)
            cost += pel_png_symbol_cost(all.counts[warp][value], total);
        cost = warp_sum(cost);
        if (lane == 0) {
            all.totals[warp] = total;
            all.costs[warp] = cost;
        }
    }
    __syncthreads();
    return pel_png_best_filter(all.costs);
}

/* Returns the thread's share of the band's sums, the weighted one in the high half. */
template <int FILTER>
PEL_DEVICE uint64_t filter_bytes(const pel_png_source &source, pel_png_extent extent,
                                 uint8_t *__restrict__ filtered) {
    const uint32_t line = source.row_size + 1;
    const divider rows(min(line, 2U * PEL_PNG_BAND_SIZE));
    uint32_t sum = 0, weighted = 0;
    for (uint32_t first = threadIdx.x; first < extent.size; first += LOADS_IN_FLIGHT * THREADS) {
        uint32_t residuals[LOADS_IN_FLIGHT];
#pragma unroll
        for (uint32_t turn = 0; turn < LOADS_IN_FLIGHT; turn++) {
            const uint32_t i = min(first + turn * THREADS, extent.size - 1), row = rows.quotient(i);
            const uint32_t column = extent.column + i - row * line;
            const neighbours bytes = load_neighbours(source, extent.row + row, max(column, 1U) - 1);
            residuals[turn] = column ? bytes.residual(FILTER) : FILTER;
        }
#pragma unroll
        for (uint32_t turn = 0; turn < LOADS_IN_FLIGHT; turn++) {
            const uint32_t i = first + turn * THREADS;
            if (i < extent.size) {
                filtered[i] = (uint8_t)residuals[turn];
                sum += residuals[turn];
                weighted += residuals[turn] * (extent.size - i);
            }
        }
    }
    return (uint64_t)(weighted % PEL_ADLER_MODULUS) << 32 | sum;
}

static __global__ void __launch_bounds__(THREADS) filter_bands(const pel_png_encode_part part) {
    __shared__ tally all;
    const pel_job_place place = pel_find_job(part.band_ends, part.job_count, blockIdx.x);
    const pel_png_encode_job &job = part.jobs[place.job];
    const pel_png_source source = job.source;
    const pel_png_extent extent = pel_png_extent_of(&source, place.block);

    int filter;
    for (uint32_t step = PEL_PNG_PATCH_STEP;; step = 1) {
        filter = try_filters(source, extent, step, all);
        if (step == 1 || all.totals[filter] >= PEL_PNG_ENOUGH_RESIDUALS)
            break;
    }

    uint8_t *filtered = job.filtered + extent.offset;
    if (place.block + 1 == source.bands)
        for (uint32_t i = threadIdx.x; i < PEL_PNG_OVERREAD; i += THREADS)
            filtered[extent.size + i] = 0;
    const uint64_t share =
        filter == PEL_PNG_NONE      ? filter_bytes<PEL_PNG_NONE>(source, extent, filtered)
        : filter == PEL_PNG_SUB     ? filter_bytes<PEL_PNG_SUB>(source, extent, filtered)
        : filter == PEL_PNG_UP      ? filter_bytes<PEL_PNG_UP>(source, extent, filtered)
        : filter == PEL_PNG_AVERAGE ? filter_bytes<PEL_PNG_AVERAGE>(source, extent, filtered)
                                    : filter_bytes<PEL_PNG_PAETH>(source, extent, filtered);
    const uint64_t sums = sum_over_block(share).total;
    if (threadIdx.x == 0)
        job.bands[place.block].sums =
            (uint32_t)(sums >> 32) % PEL_ADLER_MODULUS << 16 | (uint32_t)sums % PEL_ADLER_MODULUS;
}

pel_status pel_png_launch_filter(const pel_queue *queue, const pel_png_encode_part *part) {
    return pel_launch(queue, filter_bands, dim3(part->band_count), dim3(THREADS), 0, *part);
}
