/* One image's resize, planned on the host and run by either back end. */
#ifndef PEL_OPS_RESIZE_JOB_H
#define PEL_OPS_RESIZE_JOB_H

#include "core/image.h"
#include "core/jobs.h"
#include "ops/resize/axis_math.h"

#include <isopel/resize.h>

PEL_BEGIN_DECLS

/* How the two passes combine their taps: resize_math.h has each. All but the first and the last
 * are for u8, and sum integers. */
typedef enum pel_blend {
    PEL_BLEND_NONE, /* one tap, copied */
    PEL_BLEND_LINEAR,
    PEL_BLEND_CUBIC,
    PEL_BLEND_FIXED, /* one rounding, at the end */
    PEL_BLEND_MEAN,
    PEL_BLEND_PILLOW, /* rounded to u8 after each pass */
    PEL_BLEND_FLOAT,
} pel_blend;

typedef enum pel_resize_kernel {
    PEL_KERNEL_NEAREST,
    PEL_KERNEL_STRIPS, /* up to 8 taps, where output rows share few source rows */
    PEL_KERNEL_TILES,  /* up to 8 taps, where they share many */
    PEL_KERNEL_LISTED, /* linear strips of a short batch */
    PEL_KERNEL_WIDE,   /* two passes of u8, the horizontal one first and with no alpha to mind */
    PEL_KERNEL_PASSES, /* two passes of anything else */
} pel_resize_kernel;

typedef struct pel_resize_job {
    const uint8_t *source;
    uint8_t *destination;
    size_t source_pitch, destination_pitch;
    pel_axis x, y;
    const pel_span *x_table, *y_table; /* set by the back end */
    pel_type type;
    pel_blend blend;
    int32_t channels;
    int32_t float_values; /* PEL_BLEND_CUBIC: how many of a row's values are summed in float */
    float gain;           /* PEL_BLEND_MEAN: one over a block's area */
    bool from_sizes;      /* no scale was given, and all of the result is wanted */
    bool halves;          /* a whole 2x2 block gives (sum + 2) >> 2 */
    bool cut_blocks;      /* PEL_BLEND_MEAN: the edge cuts some blocks short */
    bool vertical_first;  /* these two for PEL_BLEND_PILLOW only */
    bool premultiplies;
    /* The rest is the GPU's. */
    pel_resize_kernel kernel;
    int32_t piece_rows; /* output rows of a tile or a strip */
    uint32_t pieces_across, pieces_down;
    uint8_t *between; /* the first pass's result, in packed rows */
} pel_resize_job;

/* The resized picture, and the part of it that is wanted. */
typedef struct pel_resize_target {
    int32_t width, height;
    double zoom_x, zoom_y; /* OpenCV's fx and fy, or 0 */
    pel_rect window;
} pel_resize_target;

/* Checks the options that choose the arithmetic. */
pel_status pel_check_resize_method(pel_resize_filter filter, pel_like like);

pel_status pel_check_resize_source(const pel_queue *queue, const pel_image *source);

pel_status pel_check_resized_size(double width, double height);

/* What a side becomes when the other one is scaled: rounded half up, and at least 1. */
int64_t pel_proportional_side(int64_t side, int64_t other_to, int64_t other_from);

/* Fills in all but the destination. Reads only the filter, like and antialias of `method`. */
void pel_resize_plan(pel_resize_job *job, const pel_image *source, const pel_resize_target *target,
                     const pel_resize_options *method);

/* Runs planned jobs, and uses the array as its workspace. */
pel_status pel_resize_run(pel_queue *queue, pel_resize_job *jobs, size_t count);
pel_status pel_resize_run_cpu(pel_queue *queue, pel_resize_job *jobs, size_t count);
pel_status pel_resize_run_gpu(pel_queue *queue, pel_resize_job *jobs, size_t count);

/* A pel_table_builder whose key is a pel_axis. */
void pel_axis_build(const void *key, void *table);

/* Sets the job's tables from the queue's cache. */
pel_status pel_resize_use_cached_tables(pel_queue *queue, pel_resize_job *job);

PEL_END_DECLS
#endif
