#include "codecs/png/header.h"

#include <libdeflate.h>

enum { IHDR_SIZE = 13, MAX_COLORS = 256 };

static pel_status fail_damaged(const char *cause) {
    return pel_fail(PEL_ERROR_DATA, "damaged PNG file: %s", cause);
}

bool pel_png_is_intact(const pel_png_chunk *chunk) {
    return !chunk->cut && libdeflate_crc32(0, chunk->type, 4 + chunk->size) ==
                              pel_png_u32(chunk->data + chunk->size);
}

static pel_status read_ihdr(const pel_png_chunk *chunk, pel_png_header *header) {
    /* For each colour type, the sum of the depths that it may have. */
    static const int depths[] = {[0] = 31, [2] = 24, [3] = 15, [4] = 24, [6] = 24};
    if (header->width || chunk->size != IHDR_SIZE || !pel_png_is_intact(chunk))
        return fail_damaged("its IHDR chunk is repeated or corrupt");
    const uint8_t *data = chunk->data;
    const uint32_t width = pel_png_u32(data), height = pel_png_u32(data + 4);
    const int depth = data[8], color_type = data[9];
    if (width == 0 || width > INT32_MAX || height == 0 || height > INT32_MAX)
        return fail_damaged("its width or height is 0, or has more than 31 bits");
    if (color_type >= (int)PEL_COUNT(depths) || !(depths[color_type] & depth) ||
        (depth & (depth - 1)))
        return fail_damaged("PNG has no such colour type at this depth");
    if (data[10] || data[11] || data[12] > 1)
        return fail_damaged("it names an unknown method of compression, filtering or interlacing");
    *header = (pel_png_header){.width = (int32_t)width,
                               .height = (int32_t)height,
                               .depth = depth,
                               .color_type = color_type,
                               .interlaced = data[12]};
    return PEL_OK;
}

/* In other files than those of indices, a palette is only a suggestion. */
static pel_status read_palette(const pel_png_chunk *chunk, pel_png_header *header) {
    if (!(header->color_type & PEL_PNG_PALETTE))
        return PEL_OK;
    if (header->palette.size || chunk->size == 0 || chunk->size > (size_t)3 * MAX_COLORS ||
        chunk->size % 3 || !pel_png_is_intact(chunk))
        return fail_damaged("its palette is repeated or corrupt");
    header->palette = (pel_bytes){chunk->data, PEL_MIN(chunk->size, (size_t)3 << header->depth)};
    return PEL_OK;
}

static void read_transparency(const pel_png_chunk *chunk, pel_png_header *header) {
    const int type = header->color_type;
    const bool fits = type & PEL_PNG_PALETTE ? chunk->size <= header->palette.size / 3
                                             : chunk->size == (type & PEL_PNG_COLOR ? 6U : 2U);
    if (fits && !(type & PEL_PNG_ALPHA) && !header->transparency.size && pel_png_is_intact(chunk))
        header->transparency = (pel_bytes){chunk->data, chunk->size};
}

static pel_status read_chunk(const pel_png_chunk *chunk, pel_png_header *header) {
    if (pel_png_chunk_is(chunk, "IHDR"))
        return read_ihdr(chunk, header);
    if (!pel_png_has_valid_type(chunk))
        return fail_damaged("a chunk's type is not four letters");
    /* A type that starts in lower case may be passed over, as Apple's CgBI may not. */
    if (chunk->type[0] < 'a' && !(header->width && pel_png_chunk_is(chunk, "PLTE")))
        return pel_fail(PEL_ERROR_DATA,
                        "damaged PNG file: its %.4s chunk is unknown or out of place",
                        (const char *)chunk->type);
    if (pel_png_chunk_is(chunk, "tRNS") && header->width)
        read_transparency(chunk, header);
    return pel_png_chunk_is(chunk, "PLTE") ? read_palette(chunk, header) : PEL_OK;
}

pel_status pel_png_try_header(pel_bytes file, pel_png_header *header) {
    *header = (pel_png_header){0};
    if (file.size >= PEL_PNG_SIGNATURE_SIZE &&
        !pel_has_signature(file, 0, PEL_SIGNATURE("\x89PNG\r\n\x1a\n")))
        return fail_damaged("its line ends were changed, as by a transfer in text mode");
    for (pel_png_chunk chunk = {0}; pel_png_next_chunk(file, &chunk);) {
        if (pel_png_chunk_is(&chunk, "IDAT") && header->width) {
            header->pixels = chunk;
            const bool lacks_palette =
                (header->color_type & PEL_PNG_PALETTE) && !header->palette.size;
            return lacks_palette ? fail_damaged("it has no palette") : PEL_OK;
        }
        if (!chunk.cut)
            PEL_TRY(read_chunk(&chunk, header));
    }
    return pel_fail(PEL_END, "damaged PNG file: it is truncated before its pixels");
}

pel_status pel_png_read_header(pel_bytes file, pel_png_header *header) {
    return pel_end_is_damage(pel_png_try_header(file, header));
}
