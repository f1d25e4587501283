/* Decodes a PNG's pixels on the host. */
#include "codecs/png/decode/decode.h"
#include "codecs/png/libpng.h"

enum { MAX_DEFLATE_RATIO = 1032 };

static void choose_transforms(const pel_libpng_session *session,
                              const pel_decode_options *options) {
    const int kind = png_get_color_type(session->png, session->info);
    png_set_expand(session->png);
    if (PEL_LITTLE_ENDIAN)
        png_set_swap(session->png);
    if (options->like != PEL_LIKE_OPENCV) {
        if (kind != PNG_COLOR_TYPE_GRAY) /* Pillow has 16 bits for gray only */
            png_set_strip_16(session->png);
    } else if (options->layout == PEL_LAYOUT_GRAY && (kind & PNG_COLOR_MASK_COLOR)) {
        /* imread leaves this to libpng, which heeds the file's gamma. */
        png_set_rgb_to_gray(session->png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    }
}

typedef struct pixels_request {
    const pel_decode_options *options;
    pel_raster *raster;
} pixels_request;

static pel_status pixels_work(pel_libpng_session *session, void *context) {
    const pixels_request *request = context;
    pel_libpng_read_chunks(session);
    /* Before any memory is spent on what a small file claims. */
    if (png_get_rowbytes(session->png, session->info) *
            png_get_image_height(session->png, session->info) / MAX_DEFLATE_RATIO >
        session->input.size)
        png_error(session->png, "it is truncated: far too short for its pixels");
    choose_transforms(session, request->options);
    const int passes = png_set_interlace_handling(session->png);
    png_read_update_info(session->png, session->info);
    const int channels = png_get_channels(session->png, session->info);
    PEL_TRY(pel_raster_alloc(request->raster, pel_libpng_shape(session, channels)));
    const pel_image *image = &request->raster->image;
    for (int pass = 0; pass < passes; pass++)
        for (int32_t y = 0; y < image->height; y++)
            png_read_row(session->png, pel_image_row(image, y), NULL);
    return PEL_OK;
}

pel_status pel_png_read_pixels(pel_bytes file, const pel_decode_options *options,
                               pel_raster *raster) {
    return pel_libpng_run((pel_libpng_session){.input = file}, pixels_work,
                          &(pixels_request){options, raster});
}
