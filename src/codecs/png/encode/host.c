/* Encodes a PNG on the host. */
#include "codecs/png/encode/encode.h"
#include "codecs/png/libpng.h"

enum { COMPRESSION_LEVEL = 2 };

static pel_status write_work(pel_libpng_session *session, void *context) {
    static const int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const pel_image *image = context;
    /* Several times as fast as libpng's defaults, for files that are slightly larger. */
    png_set_compression_level(session->png, COMPRESSION_LEVEL);
    png_set_filter(session->png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB | PNG_FILTER_UP);
    png_set_IHDR(session->png, session->info, (png_uint_32)image->width, (png_uint_32)image->height,
                 image->type == PEL_TYPE_U8 ? 8 : 16, kinds[pel_layout_channels(image->layout) - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(session->png, session->info);
    if (pel_is_blue_first(image->layout))
        png_set_bgr(session->png);
    if (PEL_LITTLE_ENDIAN)
        png_set_swap(session->png);
    for (int32_t y = 0; y < image->height; y++)
        png_write_row(session->png, pel_image_row(image, y));
    png_write_end(session->png, NULL);
    return PEL_OK;
}

pel_status pel_png_write_pixels(const pel_image *image, const pel_encode_options *options,
                                pel_buffer *file) {
    (void)options;
    return pel_libpng_run((pel_libpng_session){.output = file}, write_work, (void *)image);
}
