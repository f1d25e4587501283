/* Textures are written through a buffer of our own. OpenGL then fills any texture from it, where
 * CUDA could register only some formats, and the caller may delete or resize textures freely. */
#include "gl/gl.h"

#include <isopel/color.h>

static const struct {
    GLenum element;
    GLint rgba;
} gl_types[] = {
    [PEL_TYPE_U8] = {GL_UNSIGNED_BYTE, GL_RGBA8}, [PEL_TYPE_U16] = {GL_UNSIGNED_SHORT, GL_RGBA16},
    [PEL_TYPE_S16] = {GL_SHORT, GL_RGBA16_SNORM}, [PEL_TYPE_F32] = {GL_FLOAT, GL_RGBA32F},
    [PEL_TYPE_F16] = {GL_HALF_FLOAT, GL_RGBA16F},
};

static const GLenum gl_formats[] = {[1] = GL_RED, [2] = GL_RG, [4] = GL_RGBA};

/* How OpenGL reads packed rows. */
static const struct {
    GLenum name;
    GLint value;
} packed_rows[] = {{GL_UNPACK_ALIGNMENT, 1},
                   {GL_UNPACK_ROW_LENGTH, 0},
                   {GL_UNPACK_SKIP_ROWS, 0},
                   {GL_UNPACK_SKIP_PIXELS, 0},
                   {GL_UNPACK_SWAP_BYTES, GL_FALSE}};

static GLint level_value(GLenum name) {
    GLint value = 0;
    glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, name, &value);
    return value;
}

static pel_status give_storage(const pel_image *image) {
    const GLint limit = pel_gl_integer(GL_MAX_TEXTURE_SIZE);
    if (image->width > limit || image->height > limit)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "image is %dx%d and OpenGL's textures end at %d a side: shrink it",
                        image->width, image->height, limit);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    glTexImage2D(GL_TEXTURE_2D, 0, gl_types[image->type].rgba, image->width, image->height, 0,
                 GL_RGBA, gl_types[image->type].element, NULL);
    if (level_value(GL_TEXTURE_WIDTH) != image->width)
        return pel_fail(PEL_ERROR_MEMORY, "OpenGL has no room for a texture of %dx%d (error %#x)",
                        image->width, image->height, glGetError());
    return PEL_OK;
}

static pel_status bind_and_fit(const pel_image *image, GLuint texture) {
    glBindTexture(GL_TEXTURE_2D, texture);
    if (!texture || (GLuint)pel_gl_integer(GL_TEXTURE_BINDING_2D) != texture) {
        glGetError();
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "texture is %u: use a GL_TEXTURE_2D from glGenTextures()", texture);
    }
    const GLint width = level_value(GL_TEXTURE_WIDTH), height = level_value(GL_TEXTURE_HEIGHT);
    if (width == 0)
        return give_storage(image);
    if (width != image->width || height != image->height)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "texture %u is %dx%d and the image %dx%d: give it storage of that size, or "
                        "pass one without",
                        texture, width, height, image->width, image->height);
    const GLint kind = level_value(GL_TEXTURE_RED_TYPE);
    if (kind == GL_INT || kind == GL_UNSIGNED_INT || level_value(GL_TEXTURE_DEPTH_SIZE) ||
        level_value(GL_TEXTURE_COMPRESSED))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "texture %u has the format %#x: use a normalised or float colour format, "
                        "such as GL_RGBA8",
                        texture, level_value(GL_TEXTURE_INTERNAL_FORMAT));
    return PEL_OK;
}

/* Drivers may unpack three channels on the host, so those become four. */
static pel_layout staged_layout(pel_layout layout) {
    if (layout == PEL_LAYOUT_UV ||
        (layout == PEL_LAYOUT_GRAY && level_value(GL_TEXTURE_GREEN_SIZE) == 0))
        return layout;
    return PEL_LAYOUT_RGBA;
}

static pel_status convert(pel_queue *queue, const pel_image *image, pel_image *staged) {
    const bool gpu = pel_queue_backend(queue) == PEL_BACKEND_CUDA;
    pel_image brought = {0};
    if (gpu != (image->memory == PEL_MEMORY_DEVICE))
        PEL_TRY(pel_copy(queue, image, &brought));
    pel_image source = brought.data ? brought : *image;
    if (source.layout > PEL_LAYOUT_BGRA && source.layout != PEL_LAYOUT_UV)
        source.layout = pel_layout_channels(source.layout) == 3 ? PEL_LAYOUT_RGB : PEL_LAYOUT_RGBA;
    const pel_status status = pel_convert_color(queue, &source, staged, NULL);
    pel_image_free(&brought);
    return status;
}

static pel_status stage(pel_gl *gl, const pel_image *image, pel_image *staged) {
    const size_t size = pel_image_row_size(staged) * staged->height;
    if (size > gl->staging_size) {
        pel_gl_forget_buffer(gl, gl->staging);
        glDeleteBuffers(1, &gl->staging);
        glGenBuffers(1, &gl->staging);
        gl->staging_size = 0;
    }
    PEL_TRY(pel_gl_map_buffer(gl, gl->staging, staged));
    gl->staging_size = PEL_MAX(gl->staging_size, size);
    return pel_gl_finish_buffer(gl, gl->staging, convert(gl->queue, image, staged));
}

static void unpack(GLuint buffer, const pel_image *staged) {
    GLint before[PEL_COUNT(packed_rows)];
    for (size_t i = 0; i < PEL_COUNT(packed_rows); i++) {
        before[i] = pel_gl_integer(packed_rows[i].name);
        glPixelStorei(packed_rows[i].name, packed_rows[i].value);
    }
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, staged->width, staged->height,
                    gl_formats[pel_layout_channels(staged->layout)], gl_types[staged->type].element,
                    NULL);
    for (size_t i = 0; i < PEL_COUNT(packed_rows); i++)
        glPixelStorei(packed_rows[i].name, before[i]);
}

static pel_status write_texture(pel_gl *gl, const pel_image *image, GLuint texture) {
    PEL_TRY(bind_and_fit(image, texture));
    pel_image staged = {.width = image->width,
                        .height = image->height,
                        .type = image->type,
                        .layout = staged_layout(image->layout)};
    PEL_TRY(stage(gl, image, &staged));
    unpack(gl->staging, &staged);
    return PEL_OK;
}

pel_status pel_gl_write_texture(pel_gl *gl, const pel_image *image, uint32_t texture) {
    PEL_TRY(pel_gl_check(gl));
    if (!image)
        return pel_fail(PEL_ERROR_ARGUMENT, "image is NULL");
    /* Taking a view checks the image, before the texture is touched. */
    pel_image whole = {0};
    PEL_TRY(pel_image_view(image, (pel_rect){0, 0, image->width, image->height}, &whole));
    if ((size_t)whole.type >= PEL_COUNT(gl_types) || !gl_types[whole.type].element)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "image has type %s, which no texture holds: use u8, u16, s16, f16 or f32",
                        pel_type_name(whole.type));
    const GLuint bound_texture = pel_gl_integer(GL_TEXTURE_BINDING_2D);
    const GLuint bound_buffer = pel_gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING);
    const pel_status status = write_texture(gl, &whole, texture);
    glBindTexture(GL_TEXTURE_2D, bound_texture);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, bound_buffer);
    return status;
}
