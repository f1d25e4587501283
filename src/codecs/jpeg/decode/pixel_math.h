/* Where decoded pixels go, and the colour arithmetic that both back ends do themselves. */
#ifndef PEL_CODECS_JPEG_DECODE_PIXEL_MATH_H
#define PEL_CODECS_JPEG_DECODE_PIXEL_MATH_H

#include "core/elements.h"

#include <isopel/codec.h>

/* Pixel (x, y), counted in the wanted part of the stored picture, has its byte at
 * origin + x * step_x + y * step_y. That covers every orientation, interleaved and planar. */
typedef struct pel_channel_target {
    uint8_t *origin;
    int64_t step_x, step_y;
} pel_channel_target;

typedef struct pel_pixel_target {
    pel_channel_target channels[PEL_MAX_PLANES];
    pel_layout layout;
    int channel_count;
    bool plain_rows; /* a stored row is consecutive bytes */
    bool swaps_axes;
    bool like_pillow;
} pel_pixel_target;

/* OpenCV's gray is a YCbCr file's own luma. Pillow's comes from the clamped red, green and blue. */
PEL_INLINE bool pel_gray_is_luma(pel_layout color_space, bool like_pillow) {
    return color_space == PEL_LAYOUT_YCBCR && !like_pillow;
}

/* Red, green or blue from its ink and black, both inverted as Adobe stores them. */
PEL_INLINE int pel_light_from_ink(int ink, int black, bool like_pillow) {
    return like_pillow ? (ink * black + 127) / 255 : black - ((255 - ink) * black >> 8);
}

/* OpenCV's weights for CMYK files; or those of Pillow, and of libjpeg-turbo for RGB files. */
PEL_INLINE int pel_gray_from_light(int red, int green, int blue, bool opencv_ink) {
    return opencv_ink ? (4899 * red + 9617 * green + 1868 * blue + (1 << 13)) >> 14
                      : (19595 * red + 38470 * green + 7471 * blue + (1 << 15)) >> 16;
}

#endif
