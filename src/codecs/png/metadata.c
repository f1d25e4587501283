#include "codecs/png/metadata.h"

#include "codecs/metadata.h"
#include "codecs/png/deflate.h"
#include "codecs/png/header.h"
#include "core/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <zlib.h>

/* A packed chunk that holds more than this counts as damaged. */
enum { MAX_UNPACKED_SIZE = 16 << 20 };

#define XMP_KEYWORD "XML:com.adobe.xmp"

static pel_status fail_memory(void) {
    return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a PNG file");
}

/* Leaves `contents` empty if the stream is damaged. */
static pel_status unpack(pel_bytes stream, pel_buffer *contents) {
    for (size_t room = 1 << 12; room <= MAX_UNPACKED_SIZE; room *= 8) {
        PEL_TRY(pel_buffer_reserve(contents, room));
        uLongf size = room;
        const int outcome = uncompress(contents->data, &size, stream.data, stream.size);
        contents->size = outcome == Z_OK ? size : 0;
        if (outcome != Z_BUF_ERROR)
            return outcome == Z_MEM_ERROR ? fail_memory() : PEL_OK;
    }
    return PEL_OK;
}

static pel_bytes after(pel_bytes bytes, size_t count) {
    count = PEL_MIN(count, bytes.size);
    return (pel_bytes){(const uint8_t *)bytes.data + count, bytes.size - count};
}

static pel_bytes after_byte(pel_bytes bytes, int end) {
    const uint8_t *found = memchr(bytes.data, end, bytes.size);
    return after(bytes, found ? (size_t)(found - (const uint8_t *)bytes.data) + 1 : bytes.size);
}

/* The value of iCCP or of a text chunk, which follows a keyword and may be packed. */
static pel_status read_value(const pel_png_chunk *chunk, pel_buffer *value) {
    pel_bytes rest = after_byte((pel_bytes){chunk->data, chunk->size}, 0);
    bool packed = !pel_png_chunk_is(chunk, "tEXt");
    if (pel_png_chunk_is(chunk, "iTXt")) {
        packed = pel_has_signature(rest, 0, PEL_SIGNATURE("\1"));
        rest =
            after_byte(after_byte(after(rest, 2), 0), 0); /* the language, and the keyword in it */
    } else if (packed) {
        rest = after(rest, 1);
    }
    return packed ? unpack(rest, value) : pel_buffer_append(value, rest.data, rest.size);
}

/* ImageMagick and GIMP write EXIF as text: three lines of heading, and then hexadecimal. */
static pel_status read_exif_text(const pel_png_chunk *chunk, pel_buffer *exif) {
    PEL_TRY(read_value(chunk, exif));
    pel_bytes text = pel_buffer_bytes(exif);
    for (int line = 0; line < 3 && text.size; line++)
        text = after_byte(text, '\n');
    size_t digits = 0;
    for (const uint8_t *at = text.data; text.size > 0; text.size--, at++)
        if (isxdigit(*at)) {
            const int value = isdigit(*at) ? *at - '0' : tolower(*at) - 'a' + 10;
            exif->data[digits / 2] = (uint8_t)(exif->data[digits / 2] << 4 | value);
            digits++;
        }
    exif->size = digits / 2;
    return PEL_OK;
}

static bool is_among(const pel_png_chunk *chunk, const char *types) {
    for (; *types; types += 4)
        if (pel_png_chunk_is(chunk, types))
            return true;
    return false;
}

static bool has_keyword(const pel_png_chunk *chunk, const char *keyword) {
    return is_among(chunk, "tEXtzTXtiTXt") &&
           pel_has_signature((pel_bytes){chunk->data, chunk->size}, 0,
                             (pel_bytes){keyword, strlen(keyword) + 1});
}

/* Whether each of the chunk's numbers is within 1% of the one for sRGB. */
static bool is_near(const pel_png_chunk *chunk, const int64_t *srgb, size_t count) {
    bool near = true;
    for (size_t i = 0; i < count && chunk->size == 4 * count; i++)
        near &= llabs(pel_png_u32(chunk->data + 4 * i) - srgb[i]) <= srgb[i] / 100;
    return near;
}

/* cICP overrides a profile and sRGB, and those override gAMA and cHRM. */
static const char *find_unusual_tag(pel_bytes file) {
    static const int64_t gamma[] = {45455};
    static const int64_t primaries[] = {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000};
    const char *name = NULL;
    bool overridden = false;
    for (pel_png_chunk chunk = {0};
         pel_png_next_chunk(file, &chunk) && !pel_png_chunk_is(&chunk, "IDAT");) {
        if (pel_png_chunk_is(&chunk, "cICP") && chunk.size == 4)
            return memcmp(chunk.data, "\1\15\0\1", 4) == 0 ? NULL : "cICP";
        overridden |= is_among(&chunk, "iCCPsRGB");
        if (pel_png_chunk_is(&chunk, "gAMA") && !is_near(&chunk, gamma, PEL_COUNT(gamma)))
            name = "gAMA";
        if (pel_png_chunk_is(&chunk, "cHRM") && !is_near(&chunk, primaries, PEL_COUNT(primaries)))
            name = name ? name : "cHRM";
    }
    return overridden ? NULL : name;
}

typedef enum chunk_kind { OTHER, PROFILE, EXIF, EXIF_TEXT, XMP, COLOR_TAG, NOTE } chunk_kind;

static chunk_kind classify(const pel_png_chunk *chunk) {
    if (is_among(chunk, "iCCPeXIf"))
        return chunk->type[0] == 'i' ? PROFILE : EXIF;
    if (is_among(chunk, "gAMAcHRMsRGBcICPmDCVcLLI"))
        return COLOR_TAG;
    if (has_keyword(chunk, XMP_KEYWORD))
        return XMP;
    if (has_keyword(chunk, "Raw profile type exif"))
        return EXIF_TEXT;
    /* A type that ends in lower case says that the chunk stays true when the pixels change. */
    const bool safe_to_copy = chunk->type[0] >= 'a' && chunk->type[3] >= 'a';
    return safe_to_copy || pel_png_chunk_is(chunk, "tIME") ? NOTE : OTHER;
}

static pel_status read_chunk(const pel_png_chunk *chunk, chunk_kind kind, pel_metadata *metadata) {
    switch (kind) {
    case PROFILE:
        return read_value(chunk, &metadata->icc_profile);
    case XMP:
        return read_value(chunk, &metadata->xmp);
    case EXIF_TEXT:
        return metadata->exif.size ? PEL_OK : read_exif_text(chunk, &metadata->exif);
    case EXIF:
        metadata->exif.size = 0;
        return pel_buffer_append(&metadata->exif, chunk->data, chunk->size);
    default:
        return pel_buffer_append(kind == NOTE ? &metadata->notes : &metadata->color_tags,
                                 chunk->type - 4, chunk->size + PEL_PNG_CHUNK_OVERHEAD);
    }
}

pel_status pel_png_read_metadata(pel_bytes file, pel_metadata *metadata) {
    pel_png_header header;
    PEL_TRY(pel_png_read_header(file, &header));
    unsigned unpacked = 0; /* one chunk of a kind at most, which bounds the work */
    for (pel_png_chunk chunk = {0};
         pel_png_next_chunk(file, &chunk) && pel_png_has_valid_type(&chunk);) {
        const chunk_kind kind = classify(&chunk);
        if (kind == OTHER || (unpacked & 1U << kind) || !pel_png_is_intact(&chunk))
            continue;
        if (kind == PROFILE || kind == XMP || kind == EXIF_TEXT)
            unpacked |= 1U << kind;
        PEL_TRY(read_chunk(&chunk, kind, metadata));
    }
    /* Some programs keep the prefix that EXIF has in a JPEG. */
    const pel_bytes prefix = PEL_SIGNATURE("Exif\0\0");
    pel_buffer *exif = &metadata->exif;
    if (pel_has_signature(pel_buffer_bytes(exif), 0, prefix))
        memmove(exif->data, exif->data + prefix.size, exif->size -= prefix.size);
    metadata->unusual_color_tag = find_unusual_tag(file);
    return PEL_OK;
}

/* Takes the value, unless it is empty. `start` is the chunk's type, and what precedes the value. */
static pel_status put_chunk(pel_buffer *chunks, pel_bytes start, pel_buffer *value, bool packed) {
    if (value->size == 0 || value->size > MAX_UNPACKED_SIZE)
        return PEL_OK;
    uLongf size = packed ? compressBound(value->size) : value->size;
    PEL_TRY(pel_buffer_reserve(chunks, chunks->size + start.size + size + 8));
    uint8_t *type = chunks->data + chunks->size + 4;
    memcpy(type, start.data, start.size);
    if (!packed)
        memcpy(type + start.size, value->data, size);
    else if (compress(type + start.size, &size, value->data, value->size) != Z_OK)
        return fail_memory();
    size += start.size;
    pel_png_store_u32(type - 4, size - 4);
    pel_png_store_u32(type + size, crc32_z(0, type, size));
    chunks->size += size + 8;
    value->size = 0;
    return PEL_OK;
}

static pel_status put_chunks(pel_buffer *chunks, pel_metadata *metadata) {
    /* Readers refuse a profile that is not whole. */
    const pel_bytes profile = pel_buffer_bytes(&metadata->icc_profile);
    if (pel_is_icc_profile(profile) && pel_png_u32(profile.data) == profile.size)
        PEL_TRY(
            put_chunk(chunks, PEL_SIGNATURE("iCCPICC profile\0\0"), &metadata->icc_profile, true));
    PEL_TRY(pel_buffer_append(chunks, metadata->color_tags.data, metadata->color_tags.size));
    PEL_TRY(put_chunk(chunks, PEL_SIGNATURE("eXIf"), &metadata->exif, false));
    PEL_TRY(
        put_chunk(chunks, PEL_SIGNATURE("iTXt" XMP_KEYWORD "\0\0\0\0\0"), &metadata->xmp, false));
    PEL_TRY(pel_buffer_append(chunks, metadata->notes.data, metadata->notes.size));
    metadata->color_tags.size = metadata->notes.size = 0;
    return PEL_OK;
}

pel_status pel_png_add_metadata(pel_buffer *file, pel_metadata *metadata) {
    enum { AFTER_IHDR = 33 };
    pel_buffer chunks = {0};
    pel_status status = put_chunks(&chunks, metadata);
    if (status == PEL_OK)
        status = pel_splice(file, AFTER_IHDR, 0, &chunks);
    pel_buffer_free(&chunks);
    return status;
}
