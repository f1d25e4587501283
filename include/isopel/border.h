/* What lies beyond an image's edge. For a view that edge is its parent's. */
#ifndef ISOPEL_BORDER_H
#define ISOPEL_BORDER_H

#include "image.h"

PEL_BEGIN_DECLS

/* Shown for the row abcd. */
typedef enum pel_border_mode {
    PEL_BORDER_DEFAULT = 0, /* as in OpenCV: reflect101, but replicate for the median */
    PEL_BORDER_REFLECT101,  /* cb|abcd|cb */
    PEL_BORDER_REPLICATE,   /* aa|abcd|dd */
    PEL_BORDER_REFLECT,     /* ba|abcd|dc */
    PEL_BORDER_WRAP,        /* cd|abcd|ab */
    PEL_BORDER_CONSTANT,
} pel_border_mode;

typedef struct pel_border {
    pel_border_mode mode;
    bool isolated;  /* take a view's own edge for the edge, and read nothing of its parent */
    float value[4]; /* for PEL_BORDER_CONSTANT, by channel; rounded and saturated to the type */
} pel_border;

/* Lower-case names, such as "reflect101". NULL past the last value. Thread-safe. */
PEL_API const char *pel_border_mode_name(pel_border_mode mode);

PEL_END_DECLS
#endif
