/* What all filters share on the host: their checks, and the CPU back end's walk over rows. */
#ifndef PEL_OPS_FILTER_WINDOW_H
#define PEL_OPS_FILTER_WINDOW_H

#include "ops/filter/window_math.h"

#include <isopel/filter.h>

PEL_BEGIN_DECLS

/* Checks the source and the border, and describes them under a window of one pixel. */
pel_status pel_window_open(pel_window *window, const pel_queue *queue, const pel_image *source,
                           const pel_border *border);

/* Checks a size from the options against `max_size`, 0 being the default, and centres it. */
pel_status pel_window_resize(pel_window *window, int32_t width, int32_t height, int32_t max_size);

/* Checks or allocates a destination of the source's size, as pel_prepare_destination(). */
pel_status pel_window_prepare(pel_queue *queue, const pel_image *source, const pel_border *border,
                              pel_image *destination, const char *name, pel_type type,
                              bool *allocated);

/* What a row filter needs for `count` results, from column `x` of row `y`. */
typedef struct pel_row_span {
    const void *const *rows; /* the window's, top first, each with its border on both sides */
    int32_t x, y, count;
    int32_t padded_count; /* elements in each of `rows` */
    bool continues;       /* the last call had the row above, and `work` is as it left it */
    void *work;           /* PEL_ROW_WORK bytes for each padded element */
} pel_row_span;

enum { PEL_ROW_WORK = 24 };

typedef void (*pel_row_filter)(const void *job, const pel_row_span *span);

/* Runs `filter` over the view on the queue's threads, giving it rows of `type`: f32, or u8 from a
 * u8 source. */
pel_status pel_window_run_cpu(pel_queue *queue, const pel_window *window, pel_type type,
                              pel_row_filter filter, const void *job);

/* Rounds, saturates and stores the span's results. */
void pel_row_store(const pel_image *destination, const pel_row_span *span, const float *values);

/* Weights over rows of floats: weight (x, y) multiplies rows[y][i + x * step]. */
typedef struct pel_row_kernel {
    const void *const *rows;
    const float *weights;
    int32_t width, height, step;
    float start; /* of each sum */
} pel_row_kernel;

/* Writes `count` sums, taking the weights that are not zero in order, by fused multiply-adds. */
void pel_row_sums(const pel_row_kernel *kernel, float *sums, int32_t count);

PEL_END_DECLS
#endif
