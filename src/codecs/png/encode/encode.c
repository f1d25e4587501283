#include "codecs/png/encode/encode.h"

#include "codecs/png/encode/backends.h"
#include "codecs/png/encode/stream.h"
#include "core/buffer.h"
#include "core/result.h"

#include <libdeflate.h>

/* Fewer bands do not repay waking the threads. */
enum { MIN_SHARED_BANDS = 4 };

pel_png_source pel_png_describe_source(const pel_image *image) {
    const uint32_t row_size = (uint32_t)pel_image_row_size(image), line = row_size + 1;
    pel_png_source source = {
        .pixels = image->data,
        .pitch = image->pitch,
        .row_size = row_size,
        .height = (uint32_t)image->height,
        .pixel_size = (uint8_t)pel_pixel_size(image),
        .sample_size = (uint8_t)pel_type_size(image->type),
        .blue_first = pel_is_blue_first(image->layout),
        .rows_in_band = PEL_MAX(PEL_PNG_BAND_SIZE / line, 1),
        .bands_in_row = PEL_MAX(PEL_CEIL_DIV(line - 2, PEL_PNG_ROW_PIECE_SIZE), 1),
    };
    source.bands = PEL_CEIL_DIV(source.height, source.rows_in_band) * source.bands_in_row;
    /* The CPU also uses a slot for the band's bits, which a header may precede. */
    source.slot_size =
        PEL_ROUND_UP(pel_png_extent_of(&source, 0).size + sizeof(pel_png_block) / 2, 16);
    return source;
}

pel_status pel_png_begin_file(const pel_image *image, size_t body_size, pel_buffer *file) {
    enum { TYPE = 12, WIDTH = 16, HEIGHT = 20, DEPTH = 24, COLOR = 25, CRC = 29, SIZE = 33 };
    static const uint8_t colors_by_channels[] = {[1] = 0, [2] = 4, [3] = 2, [4] = 6};
    uint8_t start[SIZE] = "\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";
    pel_png_store_u32(start + WIDTH, (uint32_t)image->width);
    pel_png_store_u32(start + HEIGHT, (uint32_t)image->height);
    start[DEPTH] = (uint8_t)(8 * pel_type_size(image->type));
    start[COLOR] = colors_by_channels[pel_layout_channels(image->layout)];
    pel_png_store_u32(start + CRC, libdeflate_crc32(0, start + TYPE, CRC - TYPE));
    PEL_TRY(pel_buffer_reserve(file, SIZE + body_size));
    return pel_buffer_append(file, start, SIZE);
}

pel_status pel_png_write_pixels(const pel_image *image, const pel_encode_options *options,
                                pel_buffer *file) {
    (void)options;
    return pel_png_encode_cpu(NULL, image, file);
}

/* An image is large if it fills a stripe, or is more than one thread's share of the batch. */
static void encode_large_images(pel_queue *queue, const pel_encode_request *batch) {
    size_t total = 0;
    for (size_t i = 0; i < batch->count; i++)
        total += pel_png_describe_source(&batch->images[i]).bands;
    for (size_t i = 0; i < batch->count; i++) {
        const size_t bands = pel_png_describe_source(&batch->images[i]).bands;
        if (bands >= PEL_PNG_STRIPE_BANDS ||
            (bands >= MIN_SHARED_BANDS && bands > total / (size_t)queue->threads))
            pel_result_set(&batch->results[i],
                           pel_png_encode_cpu(queue, &batch->images[i], &batch->files[i]),
                           PEL_ROUTE_CPU);
    }
}

void pel_png_encode_batch(pel_queue *queue, const pel_encode_request *batch) {
    if (PEL_HAS_GPU && queue->on_gpu)
        pel_png_encode_gpu(queue, batch);
    else
        encode_large_images(queue, batch);
}
