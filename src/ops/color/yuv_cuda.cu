#include "ops/color/pixels.cuh"
#include "ops/color/yuv.h"

template <int SIZE>
PEL_DEVICE int32_t sample_at(const pel_yuv_weights &weights, const uint32_t *words, int index) {
    const uint32_t stored = pel_get_element<SIZE>(words, index);
    return SIZE == 1 ? (int32_t)stored : pel_yuv_sample(&weights, stored);
}

/* A run's COUNT samples each of U and V, as planes. Without chroma they are zero. */
template <int SIZE, int COUNT>
PEL_DEVICE void load_chroma(const pel_yuv_plan &plan, pel_segment part, pel_run<SIZE * COUNT> &u,
                            pel_run<SIZE * COUNT> &v) {
    if (plan.count == 2) {
        pel_run<2 * SIZE * COUNT> pairs;
        pel_load_run(pairs, pel_segment_start(plan.planes[1], part, 2 * SIZE),
                     part.width * 2 * SIZE);
#pragma unroll
        for (int i = 0; i < SIZE * COUNT / 4; i++) {
            u.words[i] = __byte_perm(pairs.words[2 * i], pairs.words[2 * i + 1],
                                     SIZE == 1 ? 0x6420 : 0x5410);
            v.words[i] = __byte_perm(pairs.words[2 * i], pairs.words[2 * i + 1],
                                     SIZE == 1 ? 0x7531 : 0x7632);
        }
    } else if (plan.count == 3) {
        pel_fetch_run(u, pel_segment_start(plan.planes[1], part, SIZE), part.width * SIZE);
        pel_fetch_run(v, pel_segment_start(plan.planes[2], part, SIZE), part.width * SIZE);
        pel_align_run(u);
        pel_align_run(v);
    }
}

template <int SIZE, int X_SHIFT>
static __global__ void __launch_bounds__(PEL_RUN_THREADS)
    yuv_kernel(pel_segments segments, pel_yuv_plan plan) {
    constexpr int SHARING = 1 << X_SHIFT, COUNT = PEL_RUN_PIXELS / SHARING;
    if (!pel_begin_runs(segments))
        return;
    const pel_segment segment = pel_find_segment(segments, pel_warp_in_grid(), PEL_RUN_PIXELS);
    const pel_segment part = {segment.x >> X_SHIFT, segment.y >> plan.y_shift,
                              (segment.width + SHARING - 1) >> X_SHIFT};
    pel_run<SIZE * PEL_RUN_PIXELS> luma;
    pel_run<SIZE *COUNT> u = {}, v = {};
    pel_fetch_run(luma, pel_segment_start(plan.planes[0], segment, SIZE), segment.width * SIZE);
    load_chroma<SIZE, COUNT>(plan, part, u, v);
    pel_align_run(luma);

    const pel_yuv_weights &weights = plan.weights;
    uint32_t pixels[PEL_RUN_PIXELS];
#pragma unroll
    for (int i = 0; i < PEL_RUN_PIXELS; i++) {
        const pel_chroma chroma =
            pel_yuv_chroma(&weights, sample_at<SIZE>(weights, u.words, i / SHARING),
                           sample_at<SIZE>(weights, v.words, i / SHARING));
        pixels[i] = pel_yuv_pixel(&weights, sample_at<SIZE>(weights, luma.words, i), chroma);
    }
    if (plan.channels == 3) {
        pel_store_pixels<3>(pixels, plan.destination, segment);
    } else if (plan.channels == 4) {
#pragma unroll
        for (int i = 0; i < PEL_RUN_PIXELS; i++)
            pixels[i] |= 0xff000000;
        pel_store_pixels<4>(pixels, plan.destination, segment);
    } else {
        pel_store_pixels<1>(pixels, plan.destination, segment);
    }
}

pel_status pel_convert_yuv_cuda(pel_queue *queue, const pel_yuv_plan *plan) {
    static void (*const kernels[2][3])(pel_segments, pel_yuv_plan) = {
        {yuv_kernel<1, 0>, yuv_kernel<1, 1>, yuv_kernel<1, 2>},
        {yuv_kernel<2, 0>, yuv_kernel<2, 1>, yuv_kernel<2, 2>},
    };
    const pel_segments segments =
        pel_cut_rows(plan->destination.width, plan->destination.height, PEL_RUN_PIXELS, false);
    return pel_launch_runs(queue, kernels[plan->planes->type == PEL_TYPE_U16][plan->x_shift],
                           segments, PEL_RUN_PIXELS * plan->channels, *plan);
}
