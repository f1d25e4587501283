#include "support/png_writing.h"

#include "support/random.h"
#include <isopel/helpers.h>

#include <png.h>
#include <stdlib.h>
#include <string.h>

static uint8_t draw_byte(const pel_image *image, size_t at, const uint8_t *step, uint64_t *seed) {
    const uint8_t *bytes = image->data;
    const size_t pixel = image->pitch / (size_t)image->width, number = step[2] << 8 | step[3];
    size_t distance = 0;
    uint32_t change = 0;
    switch (step[0] % 8) {
    case 0:
        return (uint8_t)random_next(seed);
    case 1:
        return step[2];
    case 2: /* each value is half as common as the one before, which makes for long codes */
        return (uint8_t)(step[2] * __builtin_ctz(random_next(seed) | 1U << 31) +
                         step[3] * (random_next(seed) % 4));
    case 3:
        distance = 1 + step[2];
        break;
    case 4:
        distance = 1 + number;
        break;
    case 5:
        distance = pixel;
        change = step[2] + random_next(seed) % (1U << step[3] % 8);
        break;
    case 6:
        distance = image->pitch;
        change = random_next(seed) % (1U + step[2]) ? 0 : step[3];
        break;
    default:
        if (at >= pixel + image->pitch)
            change = (bytes[at - pixel] + bytes[at - image->pitch]) / 2;
        change += random_next(seed) % (1U << step[3] % 8);
    }
    return (uint8_t)(change + (distance && distance <= at ? bytes[at - distance] : 0));
}

pel_image draw_script(pel_bytes script, size_t most_bytes) {
    static const pel_layout layouts[] = {PEL_LAYOUT_GRAY, PEL_LAYOUT_GRAY_ALPHA, PEL_LAYOUT_RGB,
                                         PEL_LAYOUT_BGR,  PEL_LAYOUT_RGBA,       PEL_LAYOUT_BGRA};
    const uint8_t *bytes = script.data;
    uint8_t header[PNG_SCRIPT_HEADER] = {0};
    for (size_t i = 0; i < PEL_MIN(script.size, sizeof header); i++)
        header[i] = bytes[i];
    pel_image image = {.width = 1 + ((header[1] << 8 | header[2]) >> header[3] % 16),
                       .type = header[0] & 128 ? PEL_TYPE_U16 : PEL_TYPE_U8,
                       .layout = layouts[header[0] % PEL_COUNT(layouts)],
                       .memory = PEL_MEMORY_HOST};
    const size_t pixel = pel_type_size(image.type) * (size_t)pel_layout_channels(image.layout);
    image.width = (int32_t)PEL_MIN((size_t)image.width, PEL_CEIL_DIV(most_bytes, pixel));
    image.pitch = pixel * (size_t)image.width;
    uint8_t *pixels = image.data = calloc(most_bytes + image.pitch, 1);
    if (!pixels)
        abort();

    uint64_t seed = header[3];
    size_t at = 0;
    for (size_t i = sizeof header; i + PNG_SCRIPT_STEP <= script.size; i += PNG_SCRIPT_STEP) {
        const size_t length = (size_t)(1 + bytes[i + 1]) << bytes[i] / 32;
        for (const size_t end = PEL_MIN(at + length, most_bytes); at < end; at++)
            pixels[at] = draw_byte(&image, at, bytes + i, &seed);
    }
    image.height = (int32_t)PEL_MAX(PEL_CEIL_DIV(at, image.pitch), 1);
    return image;
}

static void on_read(png_structp png, png_bytep data, size_t size) {
    pel_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "the file is cut");
    memcpy(data, rest->data, size);
    *rest = (pel_bytes){(const uint8_t *)rest->data + size, rest->size - size};
}

static void on_warning(png_structp png, png_const_charp message) {
    png_error(png, message);
}

static bool reads_back(png_structp png, png_infop info, const pel_image *image, uint8_t *row) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    if (png_get_image_width(png, info) != (uint32_t)image->width ||
        png_get_image_height(png, info) != (uint32_t)image->height ||
        png_get_channels(png, info) != pel_layout_channels(image->layout) ||
        png_get_bit_depth(png, info) != 8 * pel_type_size(image->type))
        return false;
    png_set_swap(png);
    if (image->layout == PEL_LAYOUT_BGR || image->layout == PEL_LAYOUT_BGRA)
        png_set_bgr(png);
    for (int32_t y = 0; y < image->height; y++) {
        png_read_row(png, row, NULL);
        if (memcmp(row, (uint8_t *)image->data + y * image->pitch, pel_image_row_size(image)) != 0)
            return false;
    }
    png_read_end(png, info);
    return true;
}

bool libpng_reads_back(pel_bytes file, const pel_image *host_image) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, on_warning);
    png_infop info = png_create_info_struct(png);
    uint8_t *row = malloc(pel_image_row_size(host_image));
    png_set_read_fn(png, &file, on_read);
    const bool same = info && row && reads_back(png, info, host_image, row) && file.size == 0;
    free(row);
    png_destroy_read_struct(&png, &info, NULL);
    return same;
}
