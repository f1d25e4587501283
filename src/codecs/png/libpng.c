#include "codecs/png/libpng.h"

#include "core/buffer.h"

#include <stdlib.h>

static void on_error(png_structp png, png_const_charp message) {
    const pel_libpng_session *session = png_get_error_ptr(png);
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
    pel_libpng_session *session = png_get_mem_ptr(png);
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
    pel_libpng_session *session = png_get_io_ptr(png);
    if (size > session->input.size - session->position)
        png_error(png, "it is truncated");
    memcpy(data, (const uint8_t *)session->input.data + session->position, size);
    session->position += size;
}

static void on_write(png_structp png, png_bytep data, size_t size) {
    pel_libpng_session *session = png_get_io_ptr(png);
    if (pel_buffer_append(session->output, data, size) < 0) {
        session->failure = PEL_ERROR_MEMORY;
        png_error(png, "");
    }
}

static void on_flush(png_structp png) {
    (void)png;
}

static pel_status guard(pel_libpng_session *session, pel_libpng_work work, void *context) {
    if (setjmp(png_jmpbuf(session->png)))
        return session->failure;
    png_set_user_limits(session->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* we have our own */
    png_set_benign_errors(session->png, 1);
    png_set_option(session->png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    if (session->output)
        png_set_write_fn(session->png, session, on_write, on_flush);
    return work(session, context);
}

pel_status pel_libpng_run(pel_libpng_session session, pel_libpng_work work, void *context) {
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

void pel_libpng_read_chunks(pel_libpng_session *session) {
    static const png_byte kept[] = "gAMA\0cHRM\0sRGB\0iCCP\0sBIT";
    png_set_read_fn(session->png, session, on_read);
    png_set_keep_unknown_chunks(session->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(session->png, PNG_HANDLE_CHUNK_AS_DEFAULT, kept, sizeof kept / 5);
    png_read_info(session->png, session->info);
}

pel_shape pel_libpng_shape(const pel_libpng_session *session, int channels) {
    return (pel_shape){(int32_t)png_get_image_width(session->png, session->info),
                       (int32_t)png_get_image_height(session->png, session->info),
                       png_get_bit_depth(session->png, session->info) > 8 ? PEL_TYPE_U16
                                                                          : PEL_TYPE_U8,
                       pel_stored_layout(channels)};
}
