/* What lies beyond an image's edge. For a view that edge is its parent's. */
#ifndef ISOPEL_BORDER_H
#define ISOPEL_BORDER_H

#include "image.h"

PEL_BEGIN_DECLS

/* Shown for the row abcd. */
typedef enum pel_border_mode {
    PEL_BORDER_REFLECT101 = 0, /* cb|abcd|cb */
    PEL_BORDER_REPLICATE,      /* aa|abcd|dd */
    PEL_BORDER_REFLECT,        /* ba|abcd|dc */
    PEL_BORDER_WRAP,           /* cd|abcd|ab */
    PEL_BORDER_CONSTANT,
} pel_border_mode;

typedef struct pel_border {
    pel_border_mode mode;
    bool isolated;  /* take a view's own edge for the edge, and read nothing of its parent */
    float value[4]; /* for PEL_BORDER_CONSTANT, by channel */
} pel_border;

PEL_END_DECLS
#endif
