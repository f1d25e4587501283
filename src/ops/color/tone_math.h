/* An HDR signal to 8-bit sRGB. Every curve is a table built on the host, and the rest is plain IEEE
 * arithmetic, so both back ends give the same bytes. Light is in units of reference white. */
#ifndef PEL_OPS_TONE_MATH_H
#define PEL_OPS_TONE_MATH_H

#include "ops/color/yuv_math.h"

#include <isopel/color.h>

enum {
    PEL_TONE_STEP_SHIFT = 18, /* from a signal in 255 << 20 parts to a curve's steps */
    PEL_TONE_STEPS = 1020,
    PEL_TONE_LEVELS = 4095, /* of the square root of light, which spaces the codes evenly */
};

/* The brightest light that keeps any detail: 1000 nits over reference white's 203. */
#define PEL_TONE_PEAK (1000.0 / 203)

typedef struct __attribute__((aligned(8))) pel_tone_step {
    float value, rise;
} pel_tone_step;

typedef struct pel_tone_tables {
    pel_tone_step light[PEL_TONE_STEPS + 1];    /* by signal */
    pel_tone_step shoulder[PEL_TONE_STEPS + 1]; /* a gain, by the brightest channel over the peak */
    uint8_t code[PEL_TONE_LEVELS + 1];
} pel_tone_tables;

typedef struct pel_tone_map {
    const pel_tone_tables *tables;
    pel_transfer transfer; /* the default for no tone mapping */
    float to_srgb[3][3];   /* from the signal's primaries */
    bool blue_first, gray; /* of the result */
} pel_tone_map;

/* `position` goes from 0 to PEL_TONE_STEPS. */
PEL_INLINE float pel_tone_follow(const pel_tone_step *curve, float position) {
    const int32_t index = (int32_t)position;
    const pel_tone_step step = curve[index];
    return step.value + step.rise * (position - (float)index);
}

/* As pel_yuv_pixel(), whose weights must be for RGB and must not round. */
PEL_INLINE uint32_t pel_tone_map_pixel(const pel_tone_map *map, const pel_yuv_weights *weights,
                                       int32_t y, pel_chroma chroma) {
    const pel_tone_tables *tables = map->tables;
    float signal[3], light[3];
    for (int c = 0; c < 3; c++) {
        const int32_t clamped = PEL_CLAMP(pel_yuv_signal(weights, y, chroma, c), 0,
                                          PEL_TONE_STEPS << PEL_TONE_STEP_SHIFT);
        signal[c] =
            pel_tone_follow(tables->light, (float)clamped * (1.0F / (1 << PEL_TONE_STEP_SHIFT)));
    }
    for (int c = 0; c < 3; c++)
        light[c] = map->to_srgb[c][0] * signal[0] + map->to_srgb[c][1] * signal[1] +
                   map->to_srgb[c][2] * signal[2];
    const float brightest = PEL_MAX(PEL_MAX(light[0], light[1]), PEL_MAX(light[2], 0.0F));
    const float position = brightest * (float)(PEL_TONE_STEPS / PEL_TONE_PEAK);
    const float gain =
        position < PEL_TONE_STEPS ? pel_tone_follow(tables->shoulder, position) : 1 / brightest;
    int32_t rgb[3];
    for (int c = 0; c < 3; c++) {
        const int32_t level =
            (int32_t)(sqrtf(PEL_MAX(light[c] * gain, 0.0F)) * PEL_TONE_LEVELS + 0.5F);
        rgb[c] = tables->code[PEL_MIN(level, PEL_TONE_LEVELS)];
    }
    if (map->gray)
        return (uint32_t)pel_gray_from_integers(rgb[0], rgb[1], rgb[2]);
    return pel_pack_pixel(map->blue_first ? rgb[2] : rgb[0], rgb[1],
                          map->blue_first ? rgb[0] : rgb[2]);
}

#endif
