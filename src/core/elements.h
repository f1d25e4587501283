/* What types and layouts are made of. */
#ifndef PEL_CORE_ELEMENTS_H
#define PEL_CORE_ELEMENTS_H

#include "core/common.h"

#include <isopel/image.h>

PEL_INLINE bool pel_has_inks(pel_layout layout) {
    return layout == PEL_LAYOUT_CMYK || layout == PEL_LAYOUT_YCCK;
}

static inline int pel_inline_layout_channels(pel_layout layout) {
    switch (layout) {
    case PEL_LAYOUT_GRAY:
        return 1;
    case PEL_LAYOUT_GRAY_ALPHA:
    case PEL_LAYOUT_UV:
        return 2;
    case PEL_LAYOUT_RGB:
    case PEL_LAYOUT_BGR:
    case PEL_LAYOUT_YCBCR:
    case PEL_LAYOUT_YCRCB:
    case PEL_LAYOUT_YUV:
    case PEL_LAYOUT_HSV:
    case PEL_LAYOUT_LAB:
        return 3;
    case PEL_LAYOUT_RGBA:
    case PEL_LAYOUT_BGRA:
    case PEL_LAYOUT_CMYK:
    case PEL_LAYOUT_YCCK:
        return 4;
    default:
        return 0;
    }
}

static inline size_t pel_inline_type_size(pel_type type) {
    switch (type) {
    case PEL_TYPE_U8:
        return 1;
    case PEL_TYPE_U16:
    case PEL_TYPE_S16:
    case PEL_TYPE_F16:
    case PEL_TYPE_BF16:
        return 2;
    case PEL_TYPE_S32:
    case PEL_TYPE_F32:
        return 4;
    default:
        return 0;
    }
}

/* Planning a batch asks some twenty times for each image, so within the library these are inline.
 * The analyzer cannot know that an image has been checked, and would follow the zeros. */
#ifndef __clang_analyzer__
#define pel_layout_channels(layout) pel_inline_layout_channels(layout)
#define pel_type_size(type) pel_inline_type_size(type)
#endif

#endif
