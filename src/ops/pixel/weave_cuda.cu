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
PEL_DEVICE void weave_segment(const pel_weave &plan, const pel_segments &segments, uint32_t index) {
    const pel_segment segment = pel_find_segment(segments, index, 16 / SIZE);
    if (plan.splits)
        split<SIZE, CHANNELS>(plan, segment);
    else
        merge<SIZE, CHANNELS>(plan, segment);
}

template <int SIZE> static pel_status add(pel_jobs *jobs, const pel_weave &plan) {
    bool packed = pel_is_packed(&plan.whole);
    for (int c = 0; c < plan.channels; c++)
        packed &= pel_is_packed(&plan.planes[c]);
    const auto add_runs = plan.channels == 2   ? pel_add_runs<weave_segment<SIZE, 2>, pel_weave>
                          : plan.channels == 3 ? pel_add_runs<weave_segment<SIZE, 3>, pel_weave>
                                               : pel_add_runs<weave_segment<SIZE, 4>, pel_weave>;
    return add_runs(jobs, plan,
                    pel_cut_rows(plan.whole.width, plan.whole.height, 16 / SIZE, packed),
                    16 * plan.channels);
}

pel_status pel_weave_launch(pel_jobs *jobs, const pel_weave *plan) {
    const size_t size = pel_type_size(plan->whole.type);
    return (size == 1 ? add<1> : size == 2 ? add<2> : add<4>)(jobs, *plan);
}
