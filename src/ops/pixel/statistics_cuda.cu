#include "ops/pixel/elements.cuh"
#include "ops/pixel/statistics.h"

enum { RESIDENT_BLOCKS = 4, SHARED_SIZE = PEL_RUN_THREADS * sizeof(pel_summary) };

/* What one thread has seen of a channel. Integers stay integers until the end. */
template <pel_type TYPE> struct tally {
    using value = typename pel_element<TYPE>::value;
    static constexpr bool IS_FLOAT = pel_element<TYPE>::IS_FLOAT;
    using wide = std::conditional_t<IS_FLOAT, double, int64_t>;
    /* Enough for one run, and cheaper. */
    using brief = std::conditional_t<TYPE == PEL_TYPE_U8, int32_t, wide>;
    static constexpr value LIMIT = (value)(IS_FLOAT ? INFINITY : 0x1p20f);

    wide sum = 0, squares = 0;
    uint32_t nonzero = 0;
    value minimum = LIMIT, maximum = -LIMIT;
};

PEL_DEVICE void add_up_block(const pel_summary &mine, pel_summary *total) {
    pel_summary *all = (pel_summary *)pel_shared_memory();
    all[threadIdx.x] = mine;
#pragma unroll 1
    for (uint32_t half = PEL_RUN_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            pel_add_summary(&all[threadIdx.x], &all[threadIdx.x + half]);
    }
    __syncthreads();
    if (threadIdx.x < sizeof(pel_summary) / sizeof(uint64_t))
        ((uint64_t *)total)[threadIdx.x] = ((const uint64_t *)all)[threadIdx.x];
}

/* Takes the first `count` pixels, and gives a bit for each that is not zero. */
template <pel_type TYPE, int CHANNELS>
PEL_DEVICE uint32_t add_run(tally<TYPE> *channels, const uint32_t *words, int count) {
    using brief = typename tally<TYPE>::brief;
    uint32_t any = 0;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        tally<TYPE> &total = channels[c];
        brief sum = 0, squares = 0;
        uint32_t found = 0;
#pragma unroll
        for (int i = 0; i < 16 / pel_element<TYPE>::SIZE; i++) {
            const auto x = pel_element<TYPE>::get(words, i * CHANNELS + c);
            if (i < count) {
                sum += x;
                squares += (brief)x * x;
                total.minimum = PEL_MIN(x, total.minimum);
                total.maximum = PEL_MAX(x, total.maximum);
                found |= x != 0 ? 1u << i : 0;
            }
        }
        total.sum += sum;
        total.squares += squares;
        total.nonzero += __popc(found);
        any |= found;
    }
    return any;
}

template <pel_type TYPE, int CHANNELS>
static __global__ void __launch_bounds__(PEL_RUN_THREADS, RESIDENT_BLOCKS)
    summary_kernel(pel_segments segments, pel_image source, pel_summary *parts) {
    constexpr int PIXEL = pel_element<TYPE>::SIZE * CHANNELS, RUN = 16 / pel_element<TYPE>::SIZE;
    tally<TYPE> channels[CHANNELS];
    pel_summary mine = pel_empty_summary();
    for (uint32_t index = pel_warp_in_grid(); index < segments.count;
         index += gridDim.x * PEL_RUN_WARPS) {
        const pel_segment segment = pel_find_segment(segments, index, RUN);
        pel_run<RUN * PIXEL> run;
        pel_load_run(run, pel_segment_start(source, segment, PIXEL), segment.width * PIXEL);
        const uint32_t any =
            add_run<TYPE, CHANNELS>(channels, run.words, segment.width - pel_lane() * RUN);
        const int32_t x = (int32_t)segment.x + pel_lane() * RUN, y = (int32_t)segment.y;
        mine.nonzero += __popc(any);
        if (any)
            pel_extend_bounds(&mine, x + __ffs((int)any) - 1, y, x + 31 - __clz((int)any), y);
    }
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        mine.channels[c] = {(double)channels[c].sum, (double)channels[c].squares,
                            channels[c].nonzero, (float)channels[c].minimum,
                            (float)channels[c].maximum};

    add_up_block(mine, &parts[blockIdx.x]);
}

static __global__ void __launch_bounds__(PEL_RUN_THREADS)
    total_kernel(const pel_summary *parts, int count, pel_summary *total) {
    pel_await_earlier_work();
    pel_summary mine = pel_empty_summary();
    for (int i = threadIdx.x; i < count; i += PEL_RUN_THREADS)
        pel_add_summary(&mine, &parts[i]);
    add_up_block(mine, total);
}

template <pel_type TYPE>
static pel_status launch(pel_queue *queue, const pel_image *source, pel_summary *parts, int count) {
    static void (*const kernels[])(pel_segments, pel_image, pel_summary *) = {
        summary_kernel<TYPE, 1>, summary_kernel<TYPE, 2>, summary_kernel<TYPE, 3>,
        summary_kernel<TYPE, 4>};
    return pel_launch(
        queue, kernels[pel_layout_channels(source->layout) - 1], dim3(count), dim3(PEL_RUN_THREADS),
        SHARED_SIZE,
        pel_cut_rows(source->width, source->height, 16 / pel_element<TYPE>::SIZE, false), *source,
        parts);
}

static pel_status summarize(pel_queue *queue, const pel_image *source, pel_summary *parts,
                            int count, pel_summary *total) {
    PEL_TRY(PEL_FOR_TYPE(source->type, launch, queue, source, parts, count));
    PEL_TRY(pel_launch_early(queue, total_kernel, dim3(1), dim3(PEL_RUN_THREADS), SHARED_SIZE,
                             (const pel_summary *)parts, count, total));
    return pel_queue_wait(queue);
}

pel_status pel_summarize_cuda(pel_queue *queue, const pel_image *source, pel_summary *total) {
    const int count = pel_count_parts(source, RESIDENT_BLOCKS * queue->gpu.multiprocessors);
    pel_block *parts = NULL, *pinned = NULL;
    PEL_TRY(pel_scratch_acquire(queue, PEL_MEMORY_DEVICE, count * sizeof *total, &parts));
    pel_status status = pel_scratch_acquire(queue, PEL_MEMORY_PINNED, sizeof *total, &pinned);
    if (status >= 0)
        status = summarize(queue, source, (pel_summary *)parts->data, count,
                           (pel_summary *)pinned->data);
    if (status >= 0)
        *total = *(const pel_summary *)pinned->data;
    pel_scratch_release(&pinned);
    pel_scratch_release(&parts);
    return status;
}
