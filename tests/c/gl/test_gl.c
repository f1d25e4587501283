/* Textures and buffers, read back through OpenGL in a context without a window. */
#include "../../../examples/headless.h"
#include "support/suite.h"

#include "core/common.h"

#include <isopel/gl.h>

enum { WIDTH = 67, HEIGHT = 41 };

/* On a real GPU the context must be there, and must use interop unless told otherwise. */
static pel_gl *start(pel_queue *queue, bool upload) {
    if (!eglGetCurrentContext() && !headless_start()) {
        if (on_real_gpu(queue))
            fail_msg("EGL gives no context (error %#x)", eglGetError());
        skip();
    }
    pel_gl *gl = NULL;
    pel_gl_info info;
    assert_ok(pel_gl_create(&gl, queue, &(pel_gl_options){.upload = upload}));
    assert_ok(pel_gl_get_info(gl, &info));
    if (info.interop != (on_real_gpu(queue) && !upload))
        fail_msg("interop is %d on %s", info.interop, glGetString(GL_RENDERER));
    return gl;
}

static void finish(pel_gl *gl) {
    pel_gl_destroy(&gl);
    assert_int_equal(glGetError(), GL_NO_ERROR);
}

static GLuint new_texture(GLint internal, GLenum format) {
    GLuint texture = 0;
    glGenTextures(1, &texture);
    if (internal) {
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexImage2D(GL_TEXTURE_2D, 0, internal, WIDTH, HEIGHT, 0, format, GL_UNSIGNED_BYTE, NULL);
    }
    return texture;
}

static pel_image host_like(pel_queue *queue, const pel_image *image) {
    pel_image host = {0};
    assert_ok(pel_image_alloc(queue, &host, image->width, image->height, image->type, image->layout,
                              PEL_MEMORY_HOST));
    return host;
}

static void check_texture(pel_queue *queue, GLuint texture, GLenum channels, GLenum element,
                          const pel_image *expected) {
    pel_image host = host_like(queue, expected);
    glBindTexture(GL_TEXTURE_2D, texture);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glGetTexImage(GL_TEXTURE_2D, 0, channels, element, host.data);
    assert_same_pixels(queue, &host, expected);
    pel_image_free(&host);
}

static void check_buffer(pel_queue *queue, GLuint buffer, const pel_image *expected) {
    pel_image host = host_like(queue, expected);
    glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    glGetBufferSubData(GL_COPY_READ_BUFFER, 0, (GLsizeiptr)host.pitch * host.height, host.data);
    assert_same_pixels(queue, &host, expected);
    pel_image_free(&host);
}

static void no_context_is_an_error(void **state) {
    pel_gl *gl = NULL;
    assert_fails(pel_gl_create(&gl, *state, NULL), PEL_ERROR_ARGUMENT, "no OpenGL context");
    assert_null(gl);
}

static void textures_of_every_kind(void **state) {
    const struct {
        pel_layout layout;
        pel_type type;
        GLint format;
        GLenum channels, element;
    } kinds[] = {
        {PEL_LAYOUT_GRAY, PEL_TYPE_U8, GL_R8, GL_RED, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_GRAY, PEL_TYPE_U8, 0, GL_BLUE, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_RGB, PEL_TYPE_U8, 0, GL_RGB, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_RGB, PEL_TYPE_U8, GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_BGRA, PEL_TYPE_U8, GL_RGBA8, GL_BGRA, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_LAB, PEL_TYPE_U8, 0, GL_RGB, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_UV, PEL_TYPE_U8, GL_RG8, GL_RG, GL_UNSIGNED_BYTE},
        {PEL_LAYOUT_BGR, PEL_TYPE_U16, 0, GL_BGR, GL_UNSIGNED_SHORT},
        {PEL_LAYOUT_RGB, PEL_TYPE_F32, 0, GL_RGB, GL_FLOAT},
    };
    uint64_t seed = 1;
    for (int upload = 0; upload < 2; upload++) {
        pel_gl *gl = start(*state, upload);
        for (size_t i = 0; i < PEL_COUNT(kinds); i++) {
            pel_image image =
                random_image(*state, &seed, WIDTH, HEIGHT, kinds[i].type, kinds[i].layout);
            const GLuint texture = new_texture(kinds[i].format, GL_RED);
            assert_ok(pel_gl_write_texture(gl, &image, texture));
            check_texture(*state, texture, kinds[i].channels, kinds[i].element, &image);
            glDeleteTextures(1, &texture);
            pel_image_free(&image);
        }
        finish(gl);
    }
}

/* Nothing waits between the writes, and each source is freed at once. */
static void writes_stay_in_order_and_register_once(void **state) {
    enum { COUNT = 12 };
    const int side = on_real_gpu(*state) ? 1024 : 64;
    pel_gl *gl = start(*state, false);
    GLuint textures[COUNT];
    glGenTextures(COUNT, textures);
    uint64_t seed = 2;
    pel_image sheet = random_image(*state, &seed, side + COUNT, side, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image views[COUNT];
    for (int i = 0; i < COUNT; i++) {
        pel_image copy = {0};
        assert_ok(pel_image_view(&sheet, (pel_rect){i, 0, side, side}, &views[i]));
        assert_ok(pel_copy(*state, &views[i], &copy));
        assert_ok(pel_gl_write_texture(gl, &copy, textures[i]));
        pel_image_free(&copy);
    }
    for (int i = 0; i < COUNT; i++)
        check_texture(*state, textures[i], GL_RGB, GL_UNSIGNED_BYTE, &views[i]);
    pel_gl_info info;
    assert_ok(pel_gl_get_info(gl, &info));
    assert_int_equal(info.registrations, info.interop);
    glDeleteTextures(COUNT, textures);
    pel_image_free(&sheet);
    finish(gl);
}

static void a_jpeg_decodes_into_a_mapped_buffer(void **state) {
    uint64_t seed = 3;
    pel_image noise = random_image(*state, &seed, WIDTH, HEIGHT, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_buffer file = {0};
    pel_image decoded = {0};
    assert_ok(pel_jpeg_encode(*state, &noise, 1, &file, NULL, NULL));
    const pel_bytes bytes = {file.data, file.size};
    assert_ok(pel_jpeg_decode(*state, &bytes, 1, &decoded, NULL, NULL));
    for (int upload = 0; upload < 2; upload++) {
        pel_gl *gl = start(*state, upload);
        GLuint buffer = 0;
        glGenBuffers(1, &buffer);
        assert_ok(pel_gl_write_buffer(gl, &noise, buffer));
        check_buffer(*state, buffer, &noise);

        pel_image mapped = {
            .width = WIDTH, .height = HEIGHT, .type = PEL_TYPE_U8, .layout = PEL_LAYOUT_RGB};
        assert_ok(pel_gl_map_buffer(gl, buffer, &mapped));
        assert_fails(pel_gl_write_buffer(gl, &noise, buffer), PEL_ERROR_ARGUMENT, "mapped already");
        assert_ok(pel_jpeg_decode(*state, &bytes, 1, &mapped, NULL, NULL));
        assert_ok(pel_gl_unmap_buffer(gl, buffer));
        check_buffer(*state, buffer, &decoded);
        assert_fails(pel_gl_unmap_buffer(gl, buffer), PEL_ERROR_ARGUMENT, "not mapped");

        pel_gl_info info;
        assert_ok(pel_gl_get_info(gl, &info));
        assert_int_equal(info.registrations, info.interop);
        pel_gl_forget_buffer(gl, buffer);
        glDeleteBuffers(1, &buffer);
        finish(gl);
    }
    pel_buffer_free(&file);
    pel_image_free(&noise);
    pel_image_free(&decoded);
}

static GLint integer(GLenum name) {
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

static void the_callers_state_is_kept(void **state) {
    pel_gl *gl = start(*state, false);
    uint64_t seed = 4;
    pel_image image = random_image(*state, &seed, WIDTH, HEIGHT, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    pel_image host = to_host(*state, &image);
    const GLuint textures[] = {new_texture(0, 0), new_texture(GL_RGBA8, GL_RGBA)};
    GLuint buffer = 0;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 500);
    assert_ok(pel_gl_write_texture(gl, &host, textures[0]));
    assert_int_equal(integer(GL_TEXTURE_BINDING_2D), textures[1]);
    assert_int_equal(integer(GL_PIXEL_UNPACK_BUFFER_BINDING), buffer);
    assert_int_equal(integer(GL_UNPACK_ROW_LENGTH), 500);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
    check_texture(*state, textures[0], GL_RGB, GL_UNSIGNED_BYTE, &image);
    glDeleteBuffers(1, &buffer);
    glDeleteTextures(2, textures);
    pel_image_free(&image);
    pel_image_free(&host);
    finish(gl);
}

static void wrong_targets_are_named(void **state) {
    pel_gl *gl = start(*state, false);
    uint64_t seed = 5;
    pel_image image = random_image(*state, &seed, WIDTH, HEIGHT, PEL_TYPE_U8, PEL_LAYOUT_RGB), part;
    assert_ok(pel_image_view(&image, (pel_rect){0, 0, 8, 8}, &part));
    const GLuint textures[] = {new_texture(GL_RGBA8, GL_RGBA),
                               new_texture(GL_RGBA8UI, GL_RGBA_INTEGER)};
    assert_fails(pel_gl_write_texture(gl, &part, textures[0]), PEL_ERROR_ARGUMENT, "67x41");
    assert_fails(pel_gl_write_texture(gl, &image, textures[1]), PEL_ERROR_ARGUMENT, "format");
    assert_fails(pel_gl_write_texture(gl, &image, 0), PEL_ERROR_ARGUMENT, "texture is 0");
    const pel_image labels = {.data = image.data,
                              .width = 4,
                              .height = 4,
                              .pitch = 16,
                              .type = PEL_TYPE_S32,
                              .layout = PEL_LAYOUT_GRAY,
                              .memory = image.memory};
    assert_fails(pel_gl_write_texture(gl, &labels, textures[0]), PEL_ERROR_ARGUMENT, "type s32");
    assert_fails(pel_gl_write_texture(gl, &image, 9999), PEL_ERROR_ARGUMENT, "texture is 9999");
    assert_fails(pel_gl_write_buffer(gl, &image, 0), PEL_ERROR_ARGUMENT, "buffer is 0");
    GLuint buffer = 0;
    glGenBuffers(1, &buffer);
    assert_ok(pel_gl_write_buffer(gl, &part, buffer));
    assert_fails(pel_gl_write_buffer(gl, &image, buffer), PEL_ERROR_ARGUMENT, "192 bytes");
    assert_fails(pel_gl_map_buffer(gl, buffer, &(pel_image){0}), PEL_ERROR_ARGUMENT, "0x0");
    finish(gl);
    glDeleteBuffers(1, &buffer);
    glDeleteTextures(2, textures);
    pel_image_free(&image);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_context_is_an_error),
        cmocka_unit_test(textures_of_every_kind),
        cmocka_unit_test(writes_stay_in_order_and_register_once),
        cmocka_unit_test(a_jpeg_decodes_into_a_mapped_buffer),
        cmocka_unit_test(the_callers_state_is_kept),
        cmocka_unit_test(wrong_targets_are_named),
    };
    /* The context is left open: once Mesa's driver is unloaded, its globals look like leaks. */
    return RUN_SUITE(tests, argc, argv);
}
