/* Both passes in registers, for reductions. A warp makes a strip of 32 windows by piece_rows rows,
 * on its own: with no barrier, loads stay in flight all the time. A source row that two output rows
 * share is resampled twice. */
#ifndef PEL_OPS_RESIZE_STRIP_CUH
#define PEL_OPS_RESIZE_STRIP_CUH

#include "ops/resize/fused.cuh"

enum { WARPS = 4, IN_FLIGHT = 8, MAX_ROWS = 16 };

/* Output rows whose source rows are fetched together. */
static constexpr __host__ __device__ int rows_of_round(int taps) {
    return PEL_MAX(IN_FLIGHT / taps, 1);
}

template <typename Window> using window_taps = uint32_t[Window::VALUES][Window::TAPS];

template <typename Window>
PEL_DEVICE void sum_rows(const Window &window, const typename Window::fetched *rows,
                         window_taps<Window> &taps) {
#pragma unroll
    for (int k = 0; k < Window::TAPS; k++) {
        uint32_t sums[Window::VALUES];
        window.sum(rows[k], sums);
#pragma unroll
        for (int c = 0; c < Window::VALUES; c++)
            taps[c][k] = sums[c];
    }
}

template <typename Window, bool WHOLE>
PEL_DEVICE void blend_row(const pel_resize_job &job, const window_taps<Window> &taps,
                          const tap_weights<Window::TAPS> &weights, int32_t column, int32_t y) {
    typedef typename Window::value value;
    constexpr int VALUES = Window::VALUES;
    const int32_t index = column * VALUES, room = windows_across(job) * VALUES - index;
    value *to = (value *)(in_device_memory(job.destination) +
                          (size_t)(uint32_t)y * (uint32_t)job.destination_pitch) +
                index;
    if constexpr (WHOLE)
        store_aligned<VALUES>(to, blend_word<Window::BLEND>(job, taps, weights, index));
    else if constexpr (sizeof(value) == 1)
        store_bytes<VALUES>(to, blend_word<Window::BLEND>(job, taps, weights, index), room);
    else if (room > 0)
        store_value(to, blend_floats<value>(taps[0], weights));
}

template <int ROWS>
PEL_DEVICE void load_firsts(const pel_resize_job &job, int32_t y, int32_t last,
                            int32_t (&firsts)[ROWS]) {
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        firsts[i] = job.y_table[min(y + i, last)].first;
}

/* Calls finish(taps, weights, y) for each row. A WHOLE strip has MAX_ROWS of them. */
template <typename Window, bool WHOLE, typename Finish>
PEL_DEVICE void sweep_strip(const pel_resize_job &job, int32_t column, int32_t top, Finish finish) {
    constexpr int TAPS = Window::TAPS, ROWS = rows_of_round(TAPS);
    const Window window(job, min(column, windows_across(job) - 1));
    const int32_t last = WHOLE ? top + MAX_ROWS - 1 : min(top + job.piece_rows, job.y.length) - 1;
    int32_t firsts[ROWS];
    load_firsts(job, top, last, firsts);
    pel_await_earlier_work();
#pragma unroll(WHOLE ? MAX_ROWS / ROWS : 1)
    for (int32_t y = top; y <= last; y += ROWS) {
        typename Window::fetched rows[ROWS][TAPS];
        tap_weights<TAPS> weights[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            weights[i] = load_weights<TAPS>(job.y, job.y_table, min(y + i, last));
#pragma unroll
            for (int k = 0; k < TAPS; k++)
                rows[i][k] = window.fetch(max(min(firsts[i] + k, job.y.source - 1), 0));
        }
        load_firsts(job, y + ROWS, last, firsts);
        /* A short round writes its last row again, which is cheaper than a branch among the loads.
         */
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            window_taps<Window> taps;
            sum_rows(window, rows[i], taps);
            finish(taps, weights[i], min(y + i, last));
        }
    }
}

/* A WHOLE strip is also u8 and has all its columns, and each of its rows starts on a word. */
template <typename Window, bool WHOLE>
PEL_DEVICE void resize_strip(const pel_resize_job &job, int32_t column, int32_t top) {
    sweep_strip<Window, WHOLE>(
        job, column, top,
        [&](const window_taps<Window> &taps, const tap_weights<Window::TAPS> &weights, int32_t y) {
            blend_row<Window, WHOLE>(job, taps, weights, column, y);
        });
}

#endif
