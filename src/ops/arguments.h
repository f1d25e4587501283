/* Defaults and names that several operations' arguments share. */
#ifndef PEL_OPS_ARGUMENTS_H
#define PEL_OPS_ARGUMENTS_H

#include "core/image.h"

/* The layout that was asked for, else a filled destination's, else `fallback`. */
static inline pel_layout pel_result_layout(pel_layout asked, const pel_image *destination,
                                           pel_layout fallback) {
    if (asked != PEL_LAYOUT_DEFAULT)
        return asked;
    const bool filled =
        destination && destination->data && pel_layout_channels(destination->layout);
    return filled ? destination->layout : fallback;
}

/* For messages. There are at most four planes. */
static inline const char *pel_plane_name(size_t index) {
    static const char *const names[] = {"planes[0]", "planes[1]", "planes[2]", "planes[3]"};
    return names[index];
}

#endif
