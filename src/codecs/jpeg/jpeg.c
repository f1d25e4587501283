/* JPEG's row of the table. The public calls of isopel/jpeg.h do the work, on both back ends. */
#include "codecs/codec.h"
#include "core/result.h"

static bool probe(pel_bytes file) {
    return pel_has_signature(file, 0, PEL_SIGNATURE("\xFF\xD8"));
}

static pel_status read_header(pel_bytes file, pel_file_header *header) {
    pel_jpeg_info jpeg;
    PEL_TRY(pel_jpeg_get_info(file, &jpeg));
    const pel_type type = jpeg.precision > 8 ? PEL_TYPE_U16 : PEL_TYPE_U8;
    *header = pel_plain_header((pel_shape){jpeg.width, jpeg.height, type, jpeg.color_space}, 0);
    header->info.orientation = jpeg.orientation;
    header->info.icc_profile_size = jpeg.icc_profile_size;
    return PEL_OK;
}

/* The decoder takes arrays, so files that lie among others are moved together and back. */
static pel_status decode_scattered(const pel_decode_request *request) {
    const size_t count = request->count, planes = request->options->planes ? PEL_MAX_PLANES : 1;
    const size_t images_size = planes * sizeof(pel_image);
    pel_block *block = NULL;
    PEL_TRY(pel_scratch_acquire(request->queue, PEL_MEMORY_HOST,
                                count * (sizeof(pel_result) + sizeof(pel_bytes) + images_size),
                                &block));
    pel_result *results = block->data;
    pel_bytes *files = (pel_bytes *)(results + count);
    pel_image *images = (pel_image *)(files + count);
    for (size_t i = 0; i < count; i++) {
        files[i] = *request->items[i]->file;
        memcpy(&images[i * planes], request->items[i]->images, images_size);
    }
    (void)pel_jpeg_decode(request->queue, files, count, images, results, request->options);
    for (size_t i = 0; i < count; i++) {
        *request->items[i]->result = results[i];
        memcpy(request->items[i]->images, &images[i * planes], images_size);
    }
    pel_scratch_release(&block);
    return PEL_OK;
}

static void decode(pel_decode_request *request) {
    const pel_decode_item *first = request->items[0], *last = request->items[request->count - 1];
    if (last->file == first->file + (request->count - 1)) {
        (void)pel_jpeg_decode(request->queue, first->file, request->count, first->images,
                              first->result, request->options);
        return;
    }
    const pel_status status = decode_scattered(request);
    for (size_t i = 0; status < 0 && i < request->count; i++)
        pel_result_set(request->items[i]->result, status, PEL_ROUTE_NONE);
}

const pel_codec pel_jpeg_codec = {
    .format = PEL_FORMAT_JPEG,
    .name = "jpeg",
    .title = "JPEG",
    .extensions = {"jpg", "jpeg", "jpe", "jfif"},
    .types = PEL_TYPE_BIT(PEL_TYPE_U8),
    .probe = probe,
    .read_header = read_header,
    .read_profile = pel_jpeg_get_icc_profile,
    .batch_decoder = {.start = decode},
    .encode_batch = pel_jpeg_encode,
};
