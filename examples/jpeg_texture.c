/* Decodes a JPEG into an OpenGL texture, then shows that it is there by saving what OpenGL holds:
 *
 *     jpeg_texture photo.jpg texture.png
 */
#include "headless.h"

#include <isopel/gl.h>
#include <isopel/isopel.h>
#include <stdio.h>
#include <stdlib.h>

static void check(pel_status status) {
    if (status >= 0)
        return;
    fprintf(stderr, "jpeg_texture: %s\n", pel_last_error());
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: jpeg_texture INPUT OUTPUT\n", stderr);
        return 2;
    }
    if (!headless_start()) {
        fputs("jpeg_texture: EGL gives no context: install a GPU driver or libegl-mesa0\n", stderr);
        return EXIT_FAILURE;
    }
    pel_queue *queue;
    pel_gl *gl;
    pel_gl_info info;
    check(pel_queue_create(&queue, NULL));
    check(pel_gl_create(&gl, queue, NULL));
    check(pel_gl_get_info(gl, &info));

    pel_image photo = {0};
    GLuint texture;
    glGenTextures(1, &texture);
    check(pel_load(queue, argv[1], &photo, NULL));
    check(pel_gl_write_texture(gl, &photo, texture));
    printf("%dx%d by %s on %s\n", photo.width, photo.height, info.interop ? "interop" : "upload",
           glGetString(GL_RENDERER));

    /* A real program would draw with the texture here. */
    pel_image copy = {0};
    check(pel_image_alloc(queue, &copy, photo.width, photo.height, PEL_TYPE_U8, PEL_LAYOUT_RGBA,
                          PEL_MEMORY_HOST));
    glBindTexture(GL_TEXTURE_2D, texture);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, copy.data);
    check(pel_save(queue, argv[2], &copy, NULL));

    pel_image_free(&copy);
    pel_image_free(&photo);
    pel_gl_destroy(&gl);
    pel_queue_destroy(&queue);
    headless_stop();
    return EXIT_SUCCESS;
}
