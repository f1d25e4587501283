/* The operations that are timed, as isopel and NPP both see them. */
#ifndef PEL_BENCH_OPS_H
#define PEL_BENCH_OPS_H

#include "bench.h"

typedef enum bench_operation_kind {
    BENCH_RESIZE,
    BENCH_LAB,
    BENCH_NV12,
    BENCH_BOX,
    BENCH_GAUSSIAN,
    BENCH_PREWITT,
    BENCH_COMPARE,
    BENCH_ABSDIFF,
    BENCH_PAD,
} bench_operation_kind;

typedef struct bench_operation {
    bench_operation_kind kind;
    pel_type type; /* these four are the first source's */
    pel_layout layout;
    int width, height;
    int resized_width, resized_height;
    pel_resize_filter filter;
} bench_operation;

enum { BENCH_COMPARED_VALUE = 32, BENCH_PAD_VALUE = 255 };

/* Those that an operation does not take are empty. Prewitt gives y, then x. */
typedef struct bench_operands {
    pel_image sources[2], results[2];
} bench_operands;

/* peer_npp.c. All of it runs on the stream of the queue under test. */

typedef struct bench_npp bench_npp;

const bench_npp *bench_npp_open(bench *b);
bool bench_npp_apply(const bench_npp *npp, const bench_operation *operation,
                     const bench_operands *operands);

/* The fewest calls of NPP that do what pel_to_tensor() does; `tensor` has a row for each image.
 * Gives the context for bench_npp_run_to_tensor(), which waits. */
void *bench_npp_plan_to_tensor(bench *b, const pel_image *images, const pel_image *tensor,
                               const pel_tensor_options *options);
bool bench_npp_run_to_tensor(void *context);

#endif
