/* PNG's row of the table, with its header and its metadata. */
#include "codecs/exif.h"
#include "codecs/png/chunks.h"
#include "codecs/png/decode/decode.h"
#include "codecs/png/encode/encode.h"
#include "codecs/png/libpng.h"
#include "core/buffer.h"

#include <zlib.h>

static bool probe(pel_bytes file) {
    return pel_has_signature(file, 0, PEL_SIGNATURE("\x89PNG"));
}

static pel_bytes find_profile(const pel_libpng_session *session) {
    png_charp name;
    int compression;
    png_bytep data = NULL;
    png_uint_32 size = 0;
    png_get_iCCP(session->png, session->info, &name, &compression, &data, &size);
    return (pel_bytes){data, size};
}

/* EXIF may follow the pixels, where libpng gets only by decoding them. */
static void survey_chunks(pel_bytes file, pel_file_header *header) {
    for (pel_png_chunk chunk = {0};
         pel_png_next_chunk(file, &chunk) && !chunk.cut && !pel_png_chunk_is(&chunk, "IEND");) {
        if (pel_png_chunk_is(&chunk, "eXIf"))
            header->info.orientation = pel_exif_orientation(chunk.data, chunk.size);
        if (!pel_png_chunk_is(&chunk, "IDAT") && !pel_png_chunk_is(&chunk, "fdAT"))
            header->metadata_size += chunk.size + PEL_PNG_CHUNK_OVERHEAD;
    }
}

static pel_status header_work(pel_libpng_session *session, void *context) {
    pel_file_header *header = context;
    pel_libpng_read_chunks(session);
    const int kind = png_get_color_type(session->png, session->info);
    const bool has_alpha =
        (kind & PNG_COLOR_MASK_ALPHA) || png_get_valid(session->png, session->info, PNG_INFO_tRNS);
    const int channels = (kind & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    *header = pel_plain_header(pel_libpng_shape(session, channels), 0);
    header->info.icc_profile_size = find_profile(session).size;
    survey_chunks(session->input, header);
    return PEL_OK;
}

static pel_status read_header(pel_bytes file, pel_file_header *header) {
    return pel_libpng_run((pel_libpng_session){.input = file}, header_work, header);
}

static pel_status profile_work(pel_libpng_session *session, void *context) {
    pel_libpng_read_chunks(session);
    const pel_bytes profile = find_profile(session);
    return profile.size ? pel_buffer_append(context, profile.data, profile.size) : PEL_OK;
}

static pel_status read_profile(pel_bytes file, pel_buffer *profile) {
    return pel_libpng_run((pel_libpng_session){.input = file}, profile_work, profile);
}

static pel_status add_profile(pel_buffer *file, pel_bytes profile) {
    enum { ICC_HEADER_SIZE = 132, AFTER_HEADER = 33, COLOR_TYPE = 25 };
    static const char start[] = "iCCPICC profile\0";
    const char *space = file->data[COLOR_TYPE] & PNG_COLOR_MASK_COLOR ? "RGB " : "GRAY";
    if (profile.size < ICC_HEADER_SIZE || pel_png_u32(profile.data) != profile.size ||
        !pel_has_signature(profile, 16, (pel_bytes){space, 4}) ||
        !pel_has_signature(profile, 36, PEL_SIGNATURE("acsp")))
        return pel_fail(
            PEL_WARNING,
            "the ICC profile was left out: it is damaged, or not for this kind of pixels");
    uLongf size = compressBound(profile.size);
    pel_buffer chunk = {0};
    PEL_TRY(pel_buffer_reserve(&chunk, 8 + sizeof start + size));
    memcpy(chunk.data + 4, start, sizeof start);
    pel_status status =
        compress(chunk.data + 4 + sizeof start, &size, profile.data, profile.size) == Z_OK
            ? pel_buffer_reserve(file, file->size + chunk.capacity)
            : pel_fail(PEL_ERROR_MEMORY, "out of host memory for a PNG file");
    if (status == PEL_OK) {
        size += sizeof start;
        png_save_uint_32(chunk.data, (png_uint_32)size - 4);
        png_save_uint_32(chunk.data + 4 + size, (png_uint_32)crc32_z(0, chunk.data + 4, size));
        memmove(file->data + AFTER_HEADER + size + 8, file->data + AFTER_HEADER,
                file->size - AFTER_HEADER);
        memcpy(file->data + AFTER_HEADER, chunk.data, size + 8);
        file->size += size + 8;
    }
    pel_buffer_free(&chunk);
    return status;
}

const pel_codec pel_png_codec = {
    .format = PEL_FORMAT_PNG,
    .name = "png",
    .title = "PNG",
    .extensions = {"png"},
    .types = PEL_TYPE_BIT(PEL_TYPE_U8) | PEL_TYPE_BIT(PEL_TYPE_U16),
    .holds_alpha = true,
    .probe = probe,
    .read_header = read_header,
    .read_profile = read_profile,
    .read_pixels = pel_png_read_pixels,
    .write_pixels = pel_png_write_pixels,
    .add_profile = add_profile,
};
