/* Splitting and merging, for elements of SIZE bytes. A thread moves one vector of each plane. */
#include "ops/pixel/move.h"
#include "ops/runs.cuh"

template <int SIZE, int CHANNELS>
PEL_DEVICE void split(const pel_weave &plan, pel_segment segment) {
    pel_run<16 * CHANNELS> run;
    pel_load_run(run, pel_segment_start(plan.whole, segment, SIZE * CHANNELS),
                 segment.width * SIZE * CHANNELS);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        uint32_t words[4];
#pragma unroll
        for (int i = 0; i < 16 / SIZE; i++)
            pel_set_element<SIZE>(words, i, pel_get_element<SIZE>(run.words, i * CHANNELS + c));
        pel_store_run<16>(words, pel_segment_start(plan.planes[c], segment, SIZE),
                          segment.width * SIZE);
    }
}

template <int SIZE, int CHANNELS>
PEL_DEVICE void merge(const pel_weave &plan, pel_segment segment) {
    pel_run<16> runs[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        pel_fetch_run(runs[c], pel_segment_start(plan.planes[c], segment, SIZE),
                      segment.width * SIZE);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
        pel_align_run(runs[c]);
    uint32_t words[4 * CHANNELS];
#pragma unroll
    for (int i = 0; i < 16 / SIZE * CHANNELS; i++)
        pel_set_element<SIZE>(words, i,
                              pel_get_element<SIZE>(runs[i % CHANNELS].words, i / CHANNELS));
    pel_store_run<16 * CHANNELS>(words, pel_segment_start(plan.whole, segment, SIZE * CHANNELS),
                                 segment.width * SIZE * CHANNELS);
}

template <int SIZE, int CHANNELS>
static __global__ void __launch_bounds__(PEL_RUN_THREADS)
    weave_kernel(pel_segments segments, pel_weave plan) {
    if (!pel_begin_runs(segments))
        return;
    const pel_segment segment = pel_find_segment(segments, pel_warp_in_grid(), 16 / SIZE);
    if (plan.splits)
        split<SIZE, CHANNELS>(plan, segment);
    else
        merge<SIZE, CHANNELS>(plan, segment);
}

pel_status pel_weave_cuda(pel_queue *queue, const pel_weave *plan) {
    static void (*const kernels[3][3])(pel_segments, pel_weave) = {
        {weave_kernel<1, 2>, weave_kernel<1, 3>, weave_kernel<1, 4>},
        {weave_kernel<2, 2>, weave_kernel<2, 3>, weave_kernel<2, 4>},
        {weave_kernel<4, 2>, weave_kernel<4, 3>, weave_kernel<4, 4>},
    };
    const int size = (int)pel_type_size(plan->whole.type);
    bool packed = pel_is_packed(&plan->whole);
    for (int c = 0; c < plan->channels; c++)
        packed &= pel_is_packed(&plan->planes[c]);
    return pel_launch_runs(queue, kernels[size / 2][plan->channels - 2],
                           pel_cut_rows(plan->whole.width, plan->whole.height, 16 / size, packed),
                           16 * plan->channels, *plan);
}
