#include "codecs/png/decode/gamma.h"

#include "codecs/png/decode/pixel_math.h"

#include <math.h>
#include <stdlib.h>

enum { ONE = 100000, NEAR = 5000, SRGB_GAMMA = 45455, LEAST_GAMMA = 16, MOST_GAMMA = 625000000 };

static bool is_significant(int32_t gamma) {
    return abs(gamma - ONE) > NEAR;
}

static int32_t reciprocal(double gamma) {
    return (int32_t)floor(1e10 / gamma + 0.5);
}

static int ignored_bits(const pel_png_chunk *bits) {
    const int most = PEL_MAX(PEL_MAX(bits->data[0], bits->data[1]), bits->data[2]);
    return most == 0 ? 0 : PEL_CLAMP(16 - most, 0, 8);
}

pel_png_gamma pel_png_find_gamma(pel_bytes file, const pel_png_header *header) {
    pel_png_gamma gamma = {0};
    const size_t channels = header->color_type & PEL_PNG_ALPHA ? 4 : 3;
    for (pel_png_chunk chunk = {0}; pel_png_next_chunk(file, &chunk) &&
                                    chunk.data != header->pixels.data &&
                                    !pel_png_chunk_is(&chunk, "PLTE");) {
        if (chunk.size > 4 || !pel_png_is_intact(&chunk))
            continue;
        const uint32_t number = chunk.size == 4 ? pel_png_u32(chunk.data) : 0;
        if (pel_png_chunk_is(&chunk, "sRGB") && chunk.size == 1)
            gamma.value = SRGB_GAMMA;
        if (pel_png_chunk_is(&chunk, "gAMA") && !gamma.value && number >= LEAST_GAMMA &&
            number <= MOST_GAMMA)
            gamma.value = (int32_t)number;
        if (pel_png_chunk_is(&chunk, "sBIT") && chunk.size == channels && header->depth == 16)
            gamma.ignored_bits = ignored_bits(&chunk);
    }
    const bool matters =
        gamma.value && (is_significant(gamma.value) || is_significant(reciprocal(gamma.value)));
    return matters ? gamma : (pel_png_gamma){0};
}

/* Maps 0 to `last` onto 0 to `white`. */
static void fill_curve(uint16_t *curve, uint32_t last, uint32_t white, int32_t gamma) {
    for (uint32_t i = 0; i <= last; i++)
        curve[i] = is_significant(gamma)
                       ? (uint16_t)floor(white * pow((double)i / last, gamma * 1e-5) + 0.5)
                       : (uint16_t)((i * white + (last + 1) / 2 * (last < white)) / last);
}

pel_status pel_png_gray_by_gamma(pel_png_gamma gamma, pel_image *image) {
    const bool is_wide = image->type == PEL_TYPE_U16;
    const int shift = gamma.ignored_bits;
    const uint32_t white = is_wide ? UINT16_MAX : UINT8_MAX, last = white >> shift;
    uint16_t *to_linear = malloc(sizeof *to_linear * 3 * (last + 1));
    if (!to_linear)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a PNG file");
    uint16_t *from_linear = to_linear + last + 1, *of_gray = from_linear + last + 1;
    const int32_t inverse = reciprocal(gamma.value);
    fill_curve(to_linear, last, white, inverse);
    fill_curve(from_linear, last, white, reciprocal(inverse));
    fill_curve(of_gray, last, white, ONE);

    const size_t channels = (size_t)pel_layout_channels(image->layout);
    uint8_t *bytes = image->data;
    uint16_t *words = image->data;
    for (size_t i = 0; i < (size_t)image->width * (size_t)image->height; i++) {
        uint32_t rgb[3];
        for (size_t c = 0; c < 3; c++)
            rgb[c] = is_wide ? words[i * channels + c] : bytes[i * channels + c];
        const uint32_t linear =
            (PEL_PNG_RED_WEIGHT * (uint32_t)to_linear[rgb[0] >> shift] +
             PEL_PNG_GREEN_WEIGHT * (uint32_t)to_linear[rgb[1] >> shift] +
             PEL_PNG_BLUE_WEIGHT * (uint32_t)to_linear[rgb[2] >> shift] + (1 << 14)) >>
            15;
        const uint16_t gray = rgb[0] == rgb[1] && rgb[0] == rgb[2] ? of_gray[rgb[0] >> shift]
                                                                   : from_linear[linear >> shift];
        if (is_wide)
            words[i] = gray;
        else
            bytes[i] = (uint8_t)gray;
    }
    free(to_linear);
    *image = pel_host_image(image->data,
                            (pel_shape){image->width, image->height, image->type, PEL_LAYOUT_GRAY});
    return PEL_OK;
}
