/* Recognises formats and reads their headers. */
#include "codecs/formats.h"

#include "io/path.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    pel_format format;
} extensions[] = {
    {"jpg", PEL_FORMAT_JPEG},  {"jpeg", PEL_FORMAT_JPEG}, {"jpe", PEL_FORMAT_JPEG},
    {"jfif", PEL_FORMAT_JPEG}, {"png", PEL_FORMAT_PNG},   {"pnm", PEL_FORMAT_PNM},
    {"pgm", PEL_FORMAT_PNM},   {"ppm", PEL_FORMAT_PNM},   {"npy", PEL_FORMAT_NPY},
};

typedef struct signature {
    size_t offset, length;
    const char *bytes;
} signature;

#define SIGNATURE(offset, literal) ((signature){offset, sizeof(literal) - 1, literal})

const char *pel_format_name(pel_format format) {
    static const char *const names[] = {"default", "jpeg", "png", "pnm", "npy", "raw"};
    return (size_t)format < PEL_COUNT(names) ? names[format] : NULL;
}

pel_status pel_format_from_path(const char *path, pel_format *format) {
    if (!path || !format)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", path ? "format" : "path");
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < PEL_COUNT(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i].name) == 0) {
            *format = extensions[i].format;
            return PEL_OK;
        }
    pel_set_last_error("the extension names no format that can be written: use .jpg, .png, .pnm, "
                       ".pgm, .ppm or .npy");
    return pel_blame_path(path, PEL_ERROR_ARGUMENT);
}

static bool matches(pel_bytes file, signature magic) {
    return file.size >= magic.offset + magic.length &&
           memcmp((const uint8_t *)file.data + magic.offset, magic.bytes, magic.length) == 0;
}

static bool is_pnm(pel_bytes file) {
    const char *text = file.data;
    return file.size >= 3 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
           text[2] != '\0' && strchr(" \t\r\n\v\f#", text[2]);
}

/* The formats that turn up under the extensions of ours. NULL for any other. */
static const char *foreign_name(pel_bytes file) {
    const struct {
        signature magic;
        const char *name;
    } foreign[] = {
        {SIGNATURE(0, "GIF8"), "GIF"},
        {SIGNATURE(8, "WEBP"), "WebP"},
        {SIGNATURE(0, "II*\0"), "TIFF"},
        {SIGNATURE(0, "MM\0*"), "TIFF"},
        {SIGNATURE(0, "BM"), "BMP"},
        {SIGNATURE(4, "ftypheic"), "HEIC"},
        {SIGNATURE(4, "ftypmif1"), "HEIF"},
        {SIGNATURE(4, "ftypavif"), "AVIF"},
        {SIGNATURE(4, "jP  "), "JPEG 2000"},
        {SIGNATURE(0, "\xFF\x0A"), "JPEG XL"},
        {SIGNATURE(4, "JXL "), "JPEG XL"},
        {SIGNATURE(0, "P7\n"), "PAM"},
        {SIGNATURE(0, "PF\n"), "PFM"},
        {SIGNATURE(0, "Pf\n"), "PFM"},
        {SIGNATURE(0, "%PDF"), "PDF"},
        {SIGNATURE(0, "PK\3\4"), "ZIP or NPZ"},
        {SIGNATURE(0, "\xEF\xBB\xBF"), "text with a byte order mark"},
        {SIGNATURE(0, "\xFF\xFE"), "UTF-16 text"},
    };
    for (size_t i = 0; i < PEL_COUNT(foreign); i++)
        if (matches(file, foreign[i].magic))
            return foreign[i].name;
    return NULL;
}

static pel_status refuse_unknown(pel_bytes file) {
    const char *name = foreign_name(file);
    if (name)
        return pel_fail(
            PEL_ERROR_UNSUPPORTED,
            "the file is %s, which is not supported: convert it to JPEG, PNG, PNM or NPY", name);
    return pel_fail(PEL_ERROR_DATA, "not an image: it starts like none of JPEG, PNG, PNM and NPY");
}

pel_status pel_format_from_bytes(pel_bytes file, pel_format *format) {
    if (!format)
        return pel_fail(PEL_ERROR_ARGUMENT, "format is NULL");
    if (file.size == 0)
        return pel_fail(PEL_ERROR_DATA, "the file is empty");
    if (!file.data)
        return pel_fail(PEL_ERROR_ARGUMENT, "file.data is NULL, but file.size is %zu", file.size);
    if (matches(file, SIGNATURE(0, "\xFF\xD8")))
        *format = PEL_FORMAT_JPEG;
    else if (matches(file, SIGNATURE(0, "\x89PNG")))
        *format = PEL_FORMAT_PNG;
    else if (is_pnm(file))
        *format = PEL_FORMAT_PNM;
    else if (matches(file, SIGNATURE(0, "\x93NUMPY")))
        *format = PEL_FORMAT_NPY;
    else
        return refuse_unknown(file);
    return PEL_OK;
}

const pel_reader *pel_format_reader(pel_format format) {
    return format == PEL_FORMAT_PNG   ? &pel_png_reader
           : format == PEL_FORMAT_PNM ? &pel_pnm_reader
           : format == PEL_FORMAT_NPY ? &pel_npy_reader
                                      : NULL;
}

static pel_status get_jpeg_info(pel_bytes file, pel_file_info *info) {
    pel_jpeg_info jpeg;
    PEL_TRY(pel_jpeg_get_info(file, &jpeg));
    *info = (pel_file_info){.format = PEL_FORMAT_JPEG,
                            .width = jpeg.width,
                            .height = jpeg.height,
                            .type = jpeg.precision > 8 ? PEL_TYPE_U16 : PEL_TYPE_U8,
                            .layout = jpeg.color_space,
                            .orientation = jpeg.orientation,
                            .icc_profile_size = jpeg.icc_profile_size};
    return PEL_OK;
}

pel_status pel_get_info(pel_bytes file, pel_file_info *info) {
    if (!info)
        return pel_fail(PEL_ERROR_ARGUMENT, "info is NULL");
    *info = (pel_file_info){0};
    pel_format format;
    PEL_TRY(pel_format_from_bytes(file, &format));
    if (format == PEL_FORMAT_JPEG)
        return get_jpeg_info(file, info);
    pel_file_header header;
    PEL_TRY(pel_format_reader(format)->read_header(file, &header));
    *info = header.info;
    return PEL_OK;
}

pel_status pel_get_icc_profile(pel_bytes file, pel_buffer *profile) {
    if (!profile)
        return pel_fail(PEL_ERROR_ARGUMENT, "profile is NULL");
    profile->size = 0;
    pel_format format;
    PEL_TRY(pel_format_from_bytes(file, &format));
    return format == PEL_FORMAT_JPEG  ? pel_jpeg_get_icc_profile(file, profile)
           : format == PEL_FORMAT_PNG ? pel_png_get_icc_profile(file, profile)
                                      : PEL_OK;
}

pel_image pel_host_image(const void *data, pel_shape shape) {
    pel_image image = {.data = (void *)data,
                       .width = shape.width,
                       .height = shape.height,
                       .type = shape.type,
                       .layout = shape.layout,
                       .memory = PEL_MEMORY_HOST};
    image.pitch = pel_image_row_size(&image);
    return image;
}

pel_status pel_raster_alloc(pel_raster *raster, pel_shape shape) {
    raster->image = pel_host_image(NULL, shape);
    raster->owned = raster->image.data = malloc(raster->image.pitch * (size_t)shape.height);
    return raster->owned ? PEL_OK
                         : pel_fail(PEL_ERROR_MEMORY, "out of host memory for %dx%d pixels",
                                    shape.width, shape.height);
}

void pel_raster_free(pel_raster *raster) {
    free(raster->owned);
    *raster = (pel_raster){0};
}
