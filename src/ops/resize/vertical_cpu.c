/* The vertical pass, as plain loops that the compiler vectorises. */
#include "ops/resize/rows.h"

PEL_VECTORIZED static void blend_linear(pel_row_taps taps, uint8_t *restrict result) {
    const uint32_t *upper = taps.rows[0], *lower = taps.rows[1];
    const uint32_t w0 = taps.weights[0].fixed, w1 = taps.weights[1].fixed;
    for (int32_t i = 0; i < taps.values; i++)
        result[i] = pel_blend_linear(pel_blend_between(PEL_BLEND_LINEAR, upper[i]),
                                     pel_blend_between(PEL_BLEND_LINEAR, lower[i]), w0, w1);
}

PEL_VECTORIZED static void blend_cubic(pel_row_taps taps, int32_t float_values,
                                       uint8_t *restrict result) {
    const int32_t *rows[4];
    float weights[4];
    for (int k = 0; k < 4; k++) {
        rows[k] = taps.rows[k];
        weights[k] = pel_cubic_weight(taps.weights[k].fixed);
    }
    const int32_t split = PEL_CLAMP(float_values, 0, taps.values);
    for (int32_t i = 0; i < split; i++)
        result[i] =
            pel_blend_cubic((int32_t[]){rows[0][i], rows[1][i], rows[2][i], rows[3][i]}, weights);
    for (int32_t i = split; i < taps.values; i++) {
        uint32_t sum = 0;
        for (int k = 0; k < 4; k++)
            sum += (uint32_t)rows[k][i] * (uint32_t)taps.weights[k].fixed;
        result[i] = pel_blend_fixed(sum);
    }
}

/* Adds `count` taps to the sums in one sweep, starting them if `k` is 0. */
PEL_INLINE void add_fixed(pel_row_taps taps, int32_t k, int count, bool bytes,
                          uint32_t *restrict sums) {
    const void *rows[4];
    uint32_t weights[4];
    for (int j = 0; j < count; j++) {
        rows[j] = taps.rows[k + j];
        weights[j] = taps.weights[k + j].fixed;
    }
    for (int32_t i = 0; i < taps.values; i++) {
        uint32_t sum = k ? sums[i] : 0;
        for (int j = 0; j < count; j++)
            sum += weights[j] *
                   (bytes ? ((const uint8_t *)rows[j])[i] : ((const uint32_t *)rows[j])[i]);
        sums[i] = sum;
    }
}

PEL_INLINE void sum_fixed_of(pel_row_taps taps, bool bytes, uint32_t *restrict sums) {
    int32_t k = 0;
    for (; k + 4 <= taps.count; k += 4)
        add_fixed(taps, k, 4, bytes, sums);
    for (; k + 2 <= taps.count; k += 2)
        add_fixed(taps, k, 2, bytes, sums);
    if (k < taps.count)
        add_fixed(taps, k, 1, bytes, sums);
}

PEL_VECTORIZED static void sum_fixed(pel_row_taps taps, bool bytes, uint32_t *restrict sums) {
    if (bytes)
        sum_fixed_of(taps, true, sums);
    else
        sum_fixed_of(taps, false, sums);
}

/* Skips taps of no weight, as pel_add_tap() does. */
PEL_VECTORIZED static void sum_float(pel_row_taps taps, float *restrict sums) {
    memset(sums, 0, taps.values * sizeof *sums);
    for (int32_t k = 0; k < taps.count; k++) {
        const float *row = taps.rows[k], weight = taps.weights[k].real;
        if (weight == 0)
            continue;
        if (k + 1 < taps.count && taps.weights[k + 1].real != 0) {
            k++;
            const float *next = taps.rows[k], next_weight = taps.weights[k].real;
            for (int32_t i = 0; i < taps.values; i++)
                sums[i] = sums[i] + row[i] * weight + next[i] * next_weight;
        } else {
            for (int32_t i = 0; i < taps.values; i++)
                sums[i] += row[i] * weight;
        }
    }
}

PEL_INLINE void store_as(const float *sums, int32_t count, pel_type type,
                         uint8_t *restrict result) {
    for (int32_t i = 0; i < count; i++)
        pel_store_blended(result, i, type, sums[i]);
}

PEL_VECTORIZED static void store_integers(const float *sums, int32_t count, pel_type type,
                                          uint8_t *restrict result) {
    if (type == PEL_TYPE_U8)
        store_as(sums, count, PEL_TYPE_U8, result);
    else if (type == PEL_TYPE_U16)
        store_as(sums, count, PEL_TYPE_U16, result);
    else
        store_as(sums, count, PEL_TYPE_S16, result);
}

PEL_VECTORIZED static void store_means(const pel_resize_job *job, const uint32_t *sums,
                                       int32_t count, int32_t y, uint8_t *restrict result) {
    const float gain = job->gain;
    if (job->cut_blocks) {
        for (int32_t i = 0; i < count; i++)
            result[i] = pel_blend_cut_mean(job, sums[i], i / job->channels, y);
    } else {
        for (int32_t i = 0; i < count; i++)
            result[i] = pel_blend_mean(sums[i], gain);
    }
}

PEL_VECTORIZED static void store_fixed(const uint32_t *sums, int32_t count,
                                       uint8_t *restrict result) {
    for (int32_t i = 0; i < count; i++)
        result[i] = pel_blend_fixed(sums[i]);
}

void pel_round_sums(const uint32_t *sums, int32_t count, uint8_t *result) {
    store_fixed(sums, count, result);
}

void pel_blend_rows(const pel_resize_job *job, pel_row_taps taps, int32_t y, void *sums,
                    uint8_t *result) {
    if (job->blend == PEL_BLEND_LINEAR) {
        blend_linear(taps, result);
    } else if (job->blend == PEL_BLEND_CUBIC) {
        blend_cubic(taps, job->float_values, result);
    } else if (job->type == PEL_TYPE_F32) {
        sum_float(taps, (float *)result);
    } else if (job->blend == PEL_BLEND_FLOAT) {
        sum_float(taps, sums);
        store_integers(sums, taps.values, job->type, result);
    } else {
        sum_fixed(taps, job->blend == PEL_BLEND_PILLOW, sums);
        if (job->blend == PEL_BLEND_MEAN)
            store_means(job, sums, taps.values, y, result);
        else
            store_fixed(sums, taps.values, result);
    }
}
