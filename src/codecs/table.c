/* The table of formats, and what can be asked of it without decoding. */
#include "codecs/codec.h"

#include <stdio.h>
#include <strings.h>

const pel_codec *const pel_codecs[] = {
#define PEL_CODEC(name) &pel_##name##_codec,
#include "codecs/list.h"
#undef PEL_CODEC
};

const pel_codec *pel_codec_of(pel_format format) {
    for (size_t i = 0; i < PEL_CODEC_COUNT; i++)
        if (pel_codecs[i]->format == format)
            return pel_codecs[i];
    return NULL;
}

const char *pel_format_name(pel_format format) {
    const pel_codec *codec = pel_codec_of(format);
    return codec ? codec->name : format == PEL_FORMAT_DEFAULT ? "default" : NULL;
}

typedef struct phrase {
    char text[256];
} phrase;

/* "A, B and C". */
static phrase join(const char *prefix, const char *const *words, size_t count,
                   const char *conjunction) {
    phrase list = {""};
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(list.text);
        const char *separator = i == 0 ? "" : i + 1 < count ? ", " : conjunction;
        (void)snprintf(list.text + used, sizeof list.text - used, "%s%s%s", separator, prefix,
                       words[i]);
    }
    return list;
}

static phrase list_readable(const char *conjunction) {
    const char *titles[PEL_CODEC_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < PEL_CODEC_COUNT; i++)
        if (pel_codecs[i]->probe)
            titles[count++] = pel_codecs[i]->title;
    return join("", titles, count, conjunction);
}

pel_status pel_format_from_path(const char *path, pel_format *format) {
    if (!path || !format)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", path ? "format" : "path");
    const char *dot = strrchr(path, '.');
    const char *known[PEL_CODEC_COUNT * PEL_COUNT(pel_codecs[0]->extensions)];
    size_t count = 0;
    for (size_t i = 0; i < PEL_CODEC_COUNT; i++)
        for (const char *const *name = pel_codecs[i]->extensions; *name; name++) {
            if (dot && strcasecmp(dot + 1, *name) == 0) {
                *format = pel_codecs[i]->format;
                return PEL_OK;
            }
            known[count++] = *name;
        }
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "%s: the extension names no format that can be written: use %s", path,
                    join(".", known, count, " or ").text);
}

/* The formats that turn up under the extensions of ours. NULL for any other. */
static const char *foreign_name(pel_bytes file) {
    const struct {
        size_t offset;
        pel_bytes signature;
        const char *name;
    } foreign[] = {
        {0, PEL_SIGNATURE("GIF8"), "GIF"},
        {8, PEL_SIGNATURE("WEBP"), "WebP"},
        {0, PEL_SIGNATURE("II*\0"), "TIFF"},
        {0, PEL_SIGNATURE("MM\0*"), "TIFF"},
        {0, PEL_SIGNATURE("BM"), "BMP"},
        {4, PEL_SIGNATURE("ftypheic"), "HEIC"},
        {4, PEL_SIGNATURE("ftypmif1"), "HEIF"},
        {4, PEL_SIGNATURE("ftypavif"), "AVIF"},
        {4, PEL_SIGNATURE("jP  "), "JPEG 2000"},
        {0, PEL_SIGNATURE("\xFF\x0A"), "JPEG XL"},
        {4, PEL_SIGNATURE("JXL "), "JPEG XL"},
        {0, PEL_SIGNATURE("P7\n"), "PAM"},
        {0, PEL_SIGNATURE("PF\n"), "PFM"},
        {0, PEL_SIGNATURE("Pf\n"), "PFM"},
        {0, PEL_SIGNATURE("%PDF"), "PDF"},
        {0, PEL_SIGNATURE("PK\3\4"), "ZIP or NPZ"},
        {0, PEL_SIGNATURE("\xEF\xBB\xBF"), "text with a byte order mark"},
        {0, PEL_SIGNATURE("\xFF\xFE"), "UTF-16 text"},
    };
    for (size_t i = 0; i < PEL_COUNT(foreign); i++)
        if (pel_has_signature(file, foreign[i].offset, foreign[i].signature))
            return foreign[i].name;
    return NULL;
}

pel_status pel_find_codec(pel_bytes file, const pel_codec **codec) {
    if (file.size == 0)
        return pel_fail(PEL_ERROR_DATA, "the file is empty");
    if (!file.data)
        return pel_fail(PEL_ERROR_ARGUMENT, "file.data is NULL, but file.size is %zu", file.size);
    for (size_t i = 0; i < PEL_CODEC_COUNT; i++)
        if (pel_codecs[i]->probe && pel_codecs[i]->probe(file)) {
            *codec = pel_codecs[i];
            return PEL_OK;
        }
    const char *name = foreign_name(file);
    if (name)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "the file is %s, which is not supported: convert it to %s", name,
                        list_readable(" or ").text);
    return pel_fail(PEL_ERROR_DATA, "not an image: it starts like none of %s",
                    list_readable(" and ").text);
}

pel_status pel_format_from_bytes(pel_bytes file, pel_format *format) {
    if (!format)
        return pel_fail(PEL_ERROR_ARGUMENT, "format is NULL");
    const pel_codec *codec;
    PEL_TRY(pel_find_codec(file, &codec));
    *format = codec->format;
    return PEL_OK;
}

pel_file_header pel_plain_header(pel_shape shape, size_t metadata_size) {
    return (pel_file_header){.info = {.width = shape.width,
                                      .height = shape.height,
                                      .type = shape.type,
                                      .layout = shape.layout,
                                      .orientation = 1},
                             .metadata_size = metadata_size};
}

pel_status pel_get_info(pel_bytes file, pel_file_info *info) {
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    *info = (pel_file_info){0};
    const pel_codec *codec;
    pel_file_header header;
    PEL_TRY(pel_find_codec(file, &codec));
    PEL_TRY(codec->read_header(file, &header));
    *info = header.info;
    info->format = codec->format;
    return PEL_OK;
}

pel_status pel_get_icc_profile(pel_bytes file, pel_buffer *profile) {
    if (!profile)
        return pel_fail(PEL_ERROR_ARGUMENT, "profile is NULL");
    profile->size = 0;
    const pel_codec *codec;
    PEL_TRY(pel_find_codec(file, &codec));
    return codec->read_profile ? codec->read_profile(file, profile) : PEL_OK;
}
