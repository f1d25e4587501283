/* The horizontal pass for any processor, and for the pixels that AVX2 leaves at a row's end. */
#include "ops/resize/rows.h"

PEL_INLINE void sum_fixed(const pel_resize_job *job, const uint8_t *source, uint32_t *restrict sums,
                          int32_t from, int channels) {
    const pel_weight *weights = pel_axis_weights(&job->x, job->x_table, from);
    for (int32_t x = from; x < job->x.length; x++, weights += job->x.taps) {
        const pel_span span = job->x_table[x];
        uint32_t sum[4] = {0};
        for (int32_t k = 0; k < span.count; k++)
            for (int c = 0; c < channels; c++)
                sum[c] += source[(span.first + k) * channels + c] * (uint32_t)weights[k].fixed;
        memcpy(sums + x * channels, sum, channels * sizeof *sum);
    }
}

PEL_INLINE void sum_float(const pel_resize_job *job, const uint8_t *source, float *restrict sums,
                          int32_t from, pel_type type) {
    const int channels = job->channels;
    const pel_weight *weights = pel_axis_weights(&job->x, job->x_table, from);
    for (int32_t x = from; x < job->x.length; x++, weights += job->x.taps) {
        const pel_span span = job->x_table[x];
        for (int c = 0; c < channels; c++) {
            float sum = 0;
            for (int32_t k = 0; k < span.count; k++)
                sum =
                    pel_add_tap(sum, pel_load_value(source, (span.first + k) * channels + c, type),
                                weights[k].real);
            sums[x * channels + c] = sum;
        }
    }
}

void pel_resample_row(const pel_resize_job *job, const uint8_t *source, void *sums) {
    const int32_t done = pel_resample_row_avx2(job, source, sums);
    if (job->type == PEL_TYPE_F32)
        sum_float(job, source, sums, done, PEL_TYPE_F32);
    else if (job->type == PEL_TYPE_U16)
        sum_float(job, source, sums, done, PEL_TYPE_U16);
    else if (job->type == PEL_TYPE_S16)
        sum_float(job, source, sums, done, PEL_TYPE_S16);
    else if (job->blend == PEL_BLEND_FLOAT)
        sum_float(job, source, sums, done, PEL_TYPE_U8);
    else if (job->channels == 1)
        sum_fixed(job, source, sums, done, 1);
    else if (job->channels == 2)
        sum_fixed(job, source, sums, done, 2);
    else if (job->channels == 3)
        sum_fixed(job, source, sums, done, 3);
    else
        sum_fixed(job, source, sums, done, 4);
}

PEL_INLINE void copy_pixels(const pel_span *spans, int32_t count, const uint8_t *source,
                            uint8_t *restrict result, size_t size) {
    for (int32_t x = 0; x < count; x++)
        memcpy(result + x * size, source + spans[x].first * size, size);
}

void pel_resample_row_nearest(const pel_resize_job *job, const uint8_t *source, uint8_t *result) {
    const size_t size = job->channels * pel_type_size(job->type);
    const pel_span *spans = job->x_table;
    const int32_t count = job->x.length;
    if (job->x.scale == 1)
        memcpy(result, source + spans->first * size, count * size);
    else if (size == 1)
        copy_pixels(spans, count, source, result, 1);
    else if (size == 2)
        copy_pixels(spans, count, source, result, 2);
    else if (size == 3)
        copy_pixels(spans, count, source, result, 3);
    else if (size == 4)
        copy_pixels(spans, count, source, result, 4);
    else if (size == 12)
        copy_pixels(spans, count, source, result, 12);
    else
        copy_pixels(spans, count, source, result, size);
}

void pel_halve_rows(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                    uint8_t *result) {
    const int channels = job->channels;
    for (int32_t x = pel_halve_rows_avx2(job, upper, lower, result); x < job->x.length; x++) {
        for (int c = 0; c < channels; c++) {
            const int32_t left = 2 * x * channels + c, right = left + channels;
            result[x * channels + c] =
                (upper[left] + upper[right] + lower[left] + lower[right] + 2) >> 2;
        }
    }
}
