/* Runs of 16 u8 pixels, each in a word of its own. */
#ifndef PEL_OPS_COLOR_PIXELS_CUH
#define PEL_OPS_COLOR_PIXELS_CUH

#include "ops/runs.cuh"

enum { PEL_RUN_PIXELS = 16 };

/* Byte i of a pixel is the channel that nibble i of `selector` names. */
template <int CHANNELS>
PEL_DEVICE void pel_load_pixels(uint32_t *pixels, const pel_surface &image, pel_segment segment,
                                uint32_t selector) {
    pel_run<PEL_RUN_PIXELS * CHANNELS> run;
    pel_load_run(run, pel_segment_start(image, segment, CHANNELS), segment.width * CHANNELS);
#pragma unroll
    for (int i = 0; i < PEL_RUN_PIXELS; i++) {
        const int word = i * CHANNELS / 4, byte = i * CHANNELS % 4;
        const uint32_t next = byte + CHANNELS > 4 ? run.words[word + 1] : 0;
        pixels[i] = __byte_perm(run.words[word], next, selector + 0x1111 * byte);
    }
}

/* Writes each pixel's low CHANNELS bytes. */
template <int CHANNELS>
PEL_DEVICE void pel_store_pixels(const uint32_t *pixels, const pel_surface &image,
                                 pel_segment segment) {
    uint32_t words[4 * CHANNELS];
#pragma unroll
    for (int i = 0; i < 4 * CHANNELS; i++) {
        const uint32_t *in = pixels + 4 * i / CHANNELS;
        if constexpr (CHANNELS == 1)
            words[i] = __byte_perm(__byte_perm(in[0], in[1], 0x40), __byte_perm(in[2], in[3], 0x40),
                                   0x5410);
        else if constexpr (CHANNELS == 2)
            words[i] = __byte_perm(in[0], in[1], 0x5410);
        else if constexpr (CHANNELS == 3)
            words[i] = __byte_perm(in[0], in[1],
                                   i % 3 == 0   ? 0x4210
                                   : i % 3 == 1 ? 0x5421
                                                : 0x6542);
        else
            words[i] = in[0];
    }
    pel_store_run<PEL_RUN_PIXELS * CHANNELS>(words, pel_segment_start(image, segment, CHANNELS),
                                             segment.width * CHANNELS);
}

#endif
