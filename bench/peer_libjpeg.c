/* libjpeg-turbo with its defaults: the reference for every JPEG case, and the CPU's peer. */
#include "bench.h"

#include <jpeglib.h>
#include <setjmp.h>

static void give_up(j_common_ptr decoder) {
    longjmp(*(jmp_buf *)decoder->client_data, 1);
}

static void give_up_on_warning(j_common_ptr decoder, int level) {
    if (level < 0)
        give_up(decoder);
}

static bool read_through(struct jpeg_decompress_struct *decoder, pel_bytes file) {
    if (setjmp(*(jmp_buf *)decoder->client_data))
        return false;
    jpeg_create_decompress(decoder);
    jpeg_mem_src(decoder, file.data, file.size);
    jpeg_read_header(decoder, TRUE);
    jpeg_read_coefficients(decoder);
    return decoder->num_components == 1 || decoder->num_components == 3;
}

bool bench_libjpeg_accepts(pel_bytes file) {
    jmp_buf escape;
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = escape};
    errors.error_exit = give_up;
    errors.emit_message = give_up_on_warning;
    const bool accepted = read_through(&decoder, file);
    jpeg_destroy_decompress(&decoder);
    return accepted;
}

void bench_libjpeg_decode(pel_bytes file, const pel_image *rgb) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, file.data, file.size);
    jpeg_read_header(&decoder, TRUE);
    decoder.out_color_space = JCS_RGB;
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < decoder.output_height) {
        JSAMPROW rows[16];
        const JDIMENSION top = decoder.output_scanline;
        const JDIMENSION count = PEL_MIN(PEL_COUNT(rows), decoder.output_height - top);
        for (JDIMENSION i = 0; i < count; i++)
            rows[i] = (JSAMPROW)rgb->data + (top + i) * rgb->pitch;
        jpeg_read_scanlines(&decoder, rows, count);
    }
    jpeg_finish_decompress(&decoder);
    jpeg_destroy_decompress(&decoder);
}

pel_bytes bench_libjpeg_encode(const pel_image *rgb, bench_jpeg_style style) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &data, &size);
    encoder.image_width = rgb->width;
    encoder.image_height = rgb->height;
    encoder.input_components = 3;
    encoder.in_color_space = JCS_RGB;
    jpeg_set_defaults(&encoder);
    jpeg_set_quality(&encoder, style.quality, TRUE);
    if (style.subsampling == PEL_SUBSAMPLING_444)
        encoder.comp_info[0].h_samp_factor = 1;
    if (style.subsampling == PEL_SUBSAMPLING_444 || style.subsampling == PEL_SUBSAMPLING_422)
        encoder.comp_info[0].v_samp_factor = 1;
    if (style.gray)
        jpeg_set_colorspace(&encoder, JCS_GRAYSCALE);
    if (style.progressive)
        jpeg_simple_progression(&encoder);
    encoder.optimize_coding = style.optimize;
    jpeg_start_compress(&encoder, TRUE);
    for (int y = 0; y < rgb->height; y++)
        jpeg_write_scanlines(&encoder, &(JSAMPROW){(JSAMPROW)rgb->data + y * rgb->pitch}, 1);
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    return (pel_bytes){data, size};
}
