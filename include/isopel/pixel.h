/* Operations that compute, move or summarise single pixels, with OpenCV's results. They take every
 * layout, and treat channels alike; docs/reference.md has their types. A wrong image or option is
 * PEL_ERROR_ARGUMENT.
 *
 * The first five work in place where the result has the source's type. The others' destinations may
 * not overlap a source. */
#ifndef ISOPEL_PIXEL_H
#define ISOPEL_PIXEL_H

#include "border.h"

PEL_BEGIN_DECLS

typedef enum pel_comparison {
    PEL_COMPARE_EQ = 0,
    PEL_COMPARE_NE,
    PEL_COMPARE_LT,
    PEL_COMPARE_LE,
    PEL_COMPARE_GT,
    PEL_COMPARE_GE,
} pel_comparison;

/* For pel_apply(), as are the other structs here that no call takes. */
typedef struct pel_compare_options {
    pel_comparison comparison;
    double value; /* for compare_value */
    uint64_t reserved[2];
} pel_compare_options;

/* A u8 mask with a's layout: 255 where `a comparison b` holds, else 0. Only NE holds for a NaN. */
PEL_API pel_status pel_compare(pel_queue *queue, const pel_image *a, const pel_image *b,
                               pel_image *destination, pel_comparison comparison);

/* The same against a constant. For integer images it may be a fraction or out of their range; for
 * float images it is rounded to f32. */
PEL_API pel_status pel_compare_value(pel_queue *queue, const pel_image *source,
                                     pel_image *destination, pel_comparison comparison,
                                     double value);

/* |a - b|, saturated. The two have one size, type and number of channels. */
PEL_API pel_status pel_absdiff(pel_queue *queue, const pel_image *a, const pel_image *b,
                               pel_image *destination);

/* What an element x becomes where x > threshold, and what elsewhere. */
typedef enum pel_threshold_mode {
    PEL_THRESHOLD_BINARY = 0,       /* value, 0 */
    PEL_THRESHOLD_BINARY_INVERTED,  /* 0, value */
    PEL_THRESHOLD_TRUNCATE,         /* threshold, x */
    PEL_THRESHOLD_TO_ZERO,          /* x, 0 */
    PEL_THRESHOLD_TO_ZERO_INVERTED, /* 0, x */
} pel_threshold_mode;

typedef struct pel_threshold_options {
    pel_threshold_mode mode;
    double threshold;
    double value; /* default: an integer type's largest, and 1 for floats */
    uint64_t reserved[4];
} pel_threshold_options;

/* The result has the source's type. */
PEL_API pel_status pel_threshold(pel_queue *queue, const pel_image *source, pel_image *destination,
                                 const pel_threshold_options *options);

typedef struct pel_type_options {
    pel_type type; /* of the result; default: a filled destination's, else the source's */
    bool absolute; /* drop the sign before rounding, as OpenCV's convertScaleAbs */
    double scale;  /* default 1 */
    double offset;
    uint64_t reserved[4];
} pel_type_options;

/* x * scale + offset, as one fused operation in f32. An integer result is rounded half to even and
 * saturated, and NaN becomes 0. From s32 to s32 it is computed in f64. */
PEL_API pel_status pel_convert_type(pel_queue *queue, const pel_image *source,
                                    pel_image *destination, const pel_type_options *options);

typedef struct pel_pad_options {
    pel_margins size;  /* pixels to add at each edge */
    pel_border border; /* a view is padded with its parent's pixels first, unless it is isolated */
    uint64_t reserved[4];
} pel_pad_options;

PEL_API pel_status pel_pad(pel_queue *queue, const pel_image *source, pel_image *destination,
                           const pel_pad_options *options);

typedef struct pel_crop_options {
    pel_rect rect;
    uint64_t reserved[2];
} pel_crop_options;

/* Copies `rect`, which lies inside the source. pel_image_view() crops without copying. */
PEL_API pel_status pel_crop(pel_queue *queue, const pel_image *source, pel_image *destination,
                            pel_rect rect);

typedef enum pel_flip_direction {
    PEL_FLIP_NONE = 0,
    PEL_FLIP_HORIZONTAL, /* left and right change places */
    PEL_FLIP_VERTICAL,
    PEL_FLIP_BOTH,
} pel_flip_direction;

typedef struct pel_flip_options {
    pel_flip_direction direction;
    uint64_t reserved[2];
} pel_flip_options;

PEL_API pel_status pel_flip(pel_queue *queue, const pel_image *source, pel_image *destination,
                            pel_flip_direction direction);

typedef struct pel_rotate_options {
    int32_t degrees;
    uint64_t reserved[2];
} pel_rotate_options;

/* Clockwise, by any multiple of 90 degrees. */
PEL_API pel_status pel_rotate(pel_queue *queue, const pel_image *source, pel_image *destination,
                              int32_t degrees);

typedef struct pel_orient_options {
    int32_t orientation;
    uint64_t reserved[2];
} pel_orient_options;

/* Turns upright an image that is stored with EXIF's `orientation`, 1 to 8: a rotation and a flip in
 * one pass. 5 transposes. */
PEL_API pel_status pel_orient(pel_queue *queue, const pel_image *source, pel_image *destination,
                              int32_t orientation);

/* Writes a gray image for each channel; `count` is the number of channels. */
PEL_API pel_status pel_split(pel_queue *queue, const pel_image *source, pel_image *planes,
                             size_t count);

typedef struct pel_merge_options {
    pel_layout layout;
    uint64_t reserved[2];
} pel_merge_options;

/* The reverse. The default layout is a filled destination's, else GRAY, GRAY_ALPHA, RGB or RGBA. */
PEL_API pel_status pel_merge(pel_queue *queue, const pel_image *planes, size_t count,
                             pel_image *destination, pel_layout layout);

/* A NaN is not zero and makes both means NaN. Minimum and maximum pass over it, unless there is
 * nothing else. */
typedef struct pel_channel_statistics {
    double minimum, maximum, mean;
    double mean_square; /* of a difference image: the mean squared error */
    uint64_t nonzero;
    uint64_t reserved[3];
} pel_channel_statistics;

typedef struct pel_statistics {
    pel_channel_statistics channels[4]; /* zero past the last channel */
    uint64_t nonzero;                   /* pixels with any channel that is not zero */
    pel_rect bounds;                    /* of those pixels; all zero if there are none */
    uint64_t reserved[5];
} pel_statistics;

/* Summarises an image in one pass, and waits for the result. */
PEL_API pel_status pel_get_statistics(pel_queue *queue, const pel_image *source,
                                      pel_statistics *statistics);

PEL_END_DECLS
#endif
