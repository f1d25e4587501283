/* PNG, through libpng. */
#include "codecs/formats.h"
#include "codecs/jpeg/exif.h"
#include "core/buffer.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_SIZE = 8, CHUNK_OVERHEAD = 12, MAX_DEFLATE_RATIO = 1032, COMPRESSION_LEVEL = 2 };

typedef struct png_session {
    png_structp png;
    png_infop info;
    pel_status failure; /* what an error from libpng stands for */
    pel_bytes input;
    size_t position;
    pel_buffer *output;
} png_session;

static void on_error(png_structp png, png_const_charp message) {
    const png_session *session = png_get_error_ptr(png);
    if (session->failure == PEL_ERROR_MEMORY)
        pel_set_last_error("out of host memory for a PNG file");
    else
        pel_set_last_error("%s: %s", session->output ? "cannot write PNG" : "damaged PNG file",
                           message);
    png_longjmp(png, 1);
}

/* libpng warns of side chunks that it ignores; the pixels are whole. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static png_voidp on_allocate(png_structp png, png_alloc_size_t size) {
    png_session *session = png_get_mem_ptr(png);
    void *memory = malloc(size);
    if (!memory)
        session->failure = PEL_ERROR_MEMORY;
    return memory;
}

static void on_free(png_structp png, png_voidp memory) {
    (void)png;
    free(memory);
}

static void on_read(png_structp png, png_bytep data, size_t size) {
    png_session *session = png_get_io_ptr(png);
    if (size > session->input.size - session->position)
        png_error(png, "it is truncated");
    memcpy(data, (const uint8_t *)session->input.data + session->position, size);
    session->position += size;
}

static void on_write(png_structp png, png_bytep data, size_t size) {
    png_session *session = png_get_io_ptr(png);
    if (pel_buffer_append(session->output, data, size) < 0) {
        session->failure = PEL_ERROR_MEMORY;
        png_error(png, "");
    }
}

static void on_flush(png_structp png) {
    (void)png;
}

/* An error in libpng jumps out of the work, so it keeps what it allocates in `context`. */
typedef pel_status (*png_work)(png_session *session, void *context);

static pel_status guard(png_session *session, png_work work, void *context) {
    if (setjmp(png_jmpbuf(session->png)))
        return session->failure;
    png_set_user_limits(session->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* we have our own */
    png_set_benign_errors(session->png, 1);
    png_set_option(session->png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    return work(session, context);
}

/* Writes if the session has an output, and else reads. */
static pel_status run(png_session session, png_work work, void *context) {
    session.failure = session.output ? PEL_ERROR_ARGUMENT : PEL_ERROR_DATA;
    session.png = (session.output ? png_create_write_struct_2 : png_create_read_struct_2)(
        PNG_LIBPNG_VER_STRING, &session, on_error, on_warning, &session, on_allocate, on_free);
    session.info = png_create_info_struct(session.png);
    const pel_status status = session.info ? guard(&session, work, context) : PEL_ERROR_MEMORY;
    if (session.output)
        png_destroy_write_struct(&session.png, &session.info);
    else
        png_destroy_read_struct(&session.png, &session.info, NULL);
    /* libpng carries on without a side chunk that it has no memory for, such as the profile. */
    if (status == PEL_ERROR_MEMORY || session.failure == PEL_ERROR_MEMORY)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a PNG file");
    return status;
}

/* Reads up to the pixels, past every chunk that does not bear on them or on the profile. */
static void read_chunks(png_session *session) {
    static const png_byte kept[] = "gAMA\0cHRM\0sRGB\0iCCP\0sBIT";
    png_set_read_fn(session->png, session, on_read);
    png_set_keep_unknown_chunks(session->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(session->png, PNG_HANDLE_CHUNK_AS_DEFAULT, kept, sizeof kept / 5);
    png_read_info(session->png, session->info);
}

static pel_bytes find_profile(const png_session *session) {
    png_charp name;
    int compression;
    png_bytep data = NULL;
    png_uint_32 size = 0;
    png_get_iCCP(session->png, session->info, &name, &compression, &data, &size);
    return (pel_bytes){data, size};
}

static pel_shape current_shape(const png_session *session, int channels) {
    return (pel_shape){(int32_t)png_get_image_width(session->png, session->info),
                       (int32_t)png_get_image_height(session->png, session->info),
                       png_get_bit_depth(session->png, session->info) > 8 ? PEL_TYPE_U16
                                                                          : PEL_TYPE_U8,
                       pel_stored_layout(channels)};
}

/* EXIF may follow the pixels, where libpng gets only by decoding them. */
static void survey_chunks(pel_bytes file, pel_file_header *header) {
    for (size_t at = SIGNATURE_SIZE; file.size - at >= CHUNK_OVERHEAD;) {
        const uint8_t *chunk = (const uint8_t *)file.data + at;
        const size_t size = png_get_uint_32(chunk);
        if (size > file.size - at - CHUNK_OVERHEAD || memcmp(chunk + 4, "IEND", 4) == 0)
            break;
        if (memcmp(chunk + 4, "eXIf", 4) == 0)
            header->info.orientation = pel_exif_orientation(chunk + 8, size);
        if (memcmp(chunk + 4, "IDAT", 4) != 0 && memcmp(chunk + 4, "fdAT", 4) != 0)
            header->metadata_size += size + CHUNK_OVERHEAD;
        at += size + CHUNK_OVERHEAD;
    }
}

static pel_status header_work(png_session *session, void *context) {
    pel_file_header *header = context;
    read_chunks(session);
    const int kind = png_get_color_type(session->png, session->info);
    const bool has_alpha =
        (kind & PNG_COLOR_MASK_ALPHA) || png_get_valid(session->png, session->info, PNG_INFO_tRNS);
    const int channels = (kind & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    *header = pel_plain_header(PEL_FORMAT_PNG, current_shape(session, channels), 0);
    header->info.icc_profile_size = find_profile(session).size;
    survey_chunks(session->input, header);
    return PEL_OK;
}

static pel_status read_header(pel_bytes file, pel_file_header *header) {
    return run((png_session){.input = file}, header_work, header);
}

static pel_status profile_work(png_session *session, void *context) {
    read_chunks(session);
    const pel_bytes profile = find_profile(session);
    return profile.size ? pel_buffer_append(context, profile.data, profile.size) : PEL_OK;
}

pel_status pel_png_get_icc_profile(pel_bytes file, pel_buffer *profile) {
    return run((png_session){.input = file}, profile_work, profile);
}

static void choose_transforms(const png_session *session, const pel_decode_options *options) {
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

static pel_status pixels_work(png_session *session, void *context) {
    const pixels_request *request = context;
    read_chunks(session);
    /* Before any memory is spent on what a small file claims. */
    if (png_get_rowbytes(session->png, session->info) *
            png_get_image_height(session->png, session->info) / MAX_DEFLATE_RATIO >
        session->input.size)
        png_error(session->png, "it is truncated: far too short for its pixels");
    choose_transforms(session, request->options);
    const int passes = png_set_interlace_handling(session->png);
    png_read_update_info(session->png, session->info);
    const int channels = png_get_channels(session->png, session->info);
    PEL_TRY(pel_raster_alloc(request->raster, current_shape(session, channels)));
    const pel_image *image = &request->raster->image;
    for (int pass = 0; pass < passes; pass++)
        for (int32_t y = 0; y < image->height; y++)
            png_read_row(session->png, pel_image_row(image, y), NULL);
    return PEL_OK;
}

static pel_status read_pixels(pel_bytes file, const pel_decode_options *options,
                              pel_raster *raster) {
    return run((png_session){.input = file}, pixels_work, &(pixels_request){options, raster});
}

const pel_reader pel_png_reader = {read_header, read_pixels};

typedef struct write_request {
    const pel_image *image;
    pel_bytes profile;
} write_request;

/* libpng checks the profile, and leaves out one that does not fit the picture. */
static bool embed_profile(const png_session *session, pel_bytes profile) {
    enum { ICC_HEADER_SIZE = 132 };
    if (profile.size >= ICC_HEADER_SIZE && profile.size % 4 == 0 &&
        png_get_uint_32((png_const_bytep)profile.data) == profile.size)
        png_set_iCCP(session->png, session->info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                     profile.data, (png_uint_32)profile.size);
    return png_get_valid(session->png, session->info, PNG_INFO_iCCP);
}

static pel_status write_work(png_session *session, void *context) {
    static const int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const write_request *request = context;
    const pel_image *image = request->image;
    png_set_write_fn(session->png, session, on_write, on_flush);
    /* Several times as fast as libpng's defaults, for files that are slightly larger. */
    png_set_compression_level(session->png, COMPRESSION_LEVEL);
    png_set_filter(session->png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB | PNG_FILTER_UP);
    png_set_IHDR(session->png, session->info, (png_uint_32)image->width, (png_uint_32)image->height,
                 image->type == PEL_TYPE_U8 ? 8 : 16, kinds[pel_layout_channels(image->layout) - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    const bool lost_profile = request->profile.size && !embed_profile(session, request->profile);
    png_write_info(session->png, session->info);
    if (pel_is_blue_first(image->layout))
        png_set_bgr(session->png);
    if (PEL_LITTLE_ENDIAN)
        png_set_swap(session->png);
    for (int32_t y = 0; y < image->height; y++)
        png_write_row(session->png, pel_image_row(image, y));
    png_write_end(session->png, NULL);
    return lost_profile ? pel_fail(PEL_WARNING, "the ICC profile was left out: it is damaged, or "
                                                "not for this kind of pixels")
                        : PEL_OK;
}

pel_status pel_png_write(const pel_image *image, pel_bytes icc_profile, pel_buffer *file) {
    return run((png_session){.output = file}, write_work, &(write_request){image, icc_profile});
}
