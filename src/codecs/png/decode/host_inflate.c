#include "codecs/png/decode/host_inflate.h"

#include "core/buffer.h"

#include <libdeflate.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

static pel_status fail_memory(void) {
    return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a PNG file");
}

static pel_status warn_truncated(void) {
    return pel_fail(PEL_WARNING, "the PNG is truncated or damaged: its data ends early");
}

/* The stream is the file's own bytes if it is one chunk, and else lies in `joined`. */
static pel_status join_chunks(pel_bytes file, pel_png_chunk chunk, pel_buffer *joined,
                              pel_bytes *stream) {
    *stream = (pel_bytes){chunk.data, chunk.size};
    pel_png_chunk second = chunk;
    const bool is_lone = !pel_png_next_pixels(file, &second);
    if (!is_lone)
        PEL_TRY(pel_buffer_reserve(joined, file.size));
    bool is_cut;
    do {
        is_cut = chunk.cut;
        if (!is_cut && !pel_png_is_intact(&chunk))
            return pel_fail(PEL_ERROR_DATA, "damaged PNG file: IDAT: CRC error");
        if (!is_lone)
            PEL_TRY(pel_buffer_append(joined, chunk.data, chunk.size));
    } while (pel_png_next_pixels(file, &chunk));
    if (!is_lone)
        *stream = (pel_bytes){joined->data, joined->size};
    return is_cut ? warn_truncated() : PEL_OK;
}

/* Runs until `size` bytes are written or zlib stops, and returns zlib's last result. */
static int inflate_some(z_stream *zlib, pel_bytes stream, uint8_t *bytes, size_t size) {
    int result = Z_OK;
    zlib->next_out = bytes;
    while (result == Z_OK && zlib->next_out < bytes + size) {
        zlib->avail_in = (uInt)PEL_MIN(stream.size - zlib->total_in, UINT_MAX);
        zlib->avail_out = (uInt)PEL_MIN((size_t)(bytes + size - zlib->next_out), UINT_MAX);
        result = inflate(zlib, Z_NO_FLUSH);
    }
    return result;
}

/* libdeflate says only that a stream is wrong. zlib gives its sound part and the cause. */
static pel_status inflate_irregular(pel_bytes stream, uint8_t *bytes, size_t size,
                                    size_t *written) {
    z_stream zlib = {.next_in = stream.data};
    if (inflateInit(&zlib) != Z_OK)
        return fail_memory();
    int result = inflate_some(&zlib, stream, bytes, size);
    *written = zlib.total_out;
    uint8_t spare;
    if (result == Z_OK)
        result = inflate_some(&zlib, stream, &spare, 1);
    pel_status status = PEL_OK;
    if (result == Z_MEM_ERROR)
        status = fail_memory();
    else if (zlib.total_out > size)
        status = pel_fail(PEL_WARNING, "the PNG is damaged: it has more data than its picture");
    else if (result != Z_STREAM_END && result != Z_BUF_ERROR)
        status = pel_fail(PEL_ERROR_DATA, "damaged PNG file: IDAT: %s",
                          zlib.msg ? zlib.msg : "it asks for a preset dictionary");
    else if (result == Z_BUF_ERROR || *written < size)
        status = warn_truncated();
    inflateEnd(&zlib);
    return status;
}

static pel_status inflate_stream(pel_bytes stream, uint8_t *bytes, size_t size, size_t *written) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return fail_memory();
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, stream.data, stream.size, bytes, size, NULL);
    libdeflate_free_decompressor(decompressor);
    *written = size;
    return result == LIBDEFLATE_SUCCESS ? PEL_OK : inflate_irregular(stream, bytes, size, written);
}

pel_status pel_png_inflate(pel_bytes file, const pel_png_header *header, uint8_t *bytes,
                           size_t size, size_t *written) {
    pel_buffer joined = {0};
    pel_bytes stream;
    const pel_status of_chunks = join_chunks(file, header->pixels, &joined, &stream);
    const pel_status of_stream =
        of_chunks < 0 ? PEL_OK : inflate_stream(stream, bytes, size, written);
    pel_buffer_free(&joined);
    return of_stream == PEL_OK ? of_chunks : of_stream;
}
