/* The CPU back end's passes, a row at a time. Sums are uint32_t or float, as the blend says. */
#ifndef PEL_OPS_RESIZE_ROWS_H
#define PEL_OPS_RESIZE_ROWS_H

#include "ops/resize/resize_math.h"

/* The horizontal pass of one source row. It may write PEL_SUMS_SLACK bytes past the row of sums. */
enum { PEL_SUMS_SLACK = 32 };
void pel_resample_row(const pel_resize_job *job, const uint8_t *source, void *sums);

void pel_resample_row_nearest(const pel_resize_job *job, const uint8_t *source, uint8_t *result);

/* Both passes of an exact halving of u8. */
void pel_halve_rows(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                    uint8_t *result);

/* Each does a row's first pixels and says how many: none without AVX2. */
int32_t pel_resample_row_avx2(const pel_resize_job *job, const uint8_t *source, void *sums);
int32_t pel_halve_rows_avx2(const pel_resize_job *job, const uint8_t *upper, const uint8_t *lower,
                            uint8_t *result);

/* One output row's vertical taps. */
typedef struct pel_row_taps {
    const void *const *rows;
    const pel_weight *weights;
    int32_t count;
    int32_t values; /* of each row */
} pel_row_taps;

/* The vertical pass into output row `y`, from rows of sums, or of u8 for PEL_BLEND_PILLOW. */
void pel_blend_rows(const pel_resize_job *job, pel_row_taps taps, int32_t y, void *sums,
                    uint8_t *result);

/* pel_blend_fixed() of each. */
void pel_round_sums(const uint32_t *sums, int32_t count, uint8_t *result);

#endif
