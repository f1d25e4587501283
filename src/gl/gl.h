/* The inside of a pel_gl. */
#ifndef PEL_GL_GL_H
#define PEL_GL_GL_H

#include "driver/driver.h"
#include <isopel/helpers.h>

#include <isopel/gl.h>

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

/* A buffer that was used before. */
typedef struct pel_gl_buffer {
    GLuint name;
    size_t size;
    void *resource;  /* its registration with CUDA, or NULL */
    pel_image image; /* empty unless it is mapped */
    struct pel_gl_buffer *next;
} pel_gl_buffer;

struct pel_gl {
    pel_queue *queue;
    pel_driver driver;
    pel_gl_info info;
    pel_gl_buffer *buffers;
    GLuint staging; /* the buffer that textures are written through */
    size_t staging_size;
};

pel_status pel_gl_check(const pel_gl *gl);

static inline GLint pel_gl_integer(GLenum name) {
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

/* Unmaps a buffer after work on it that gave `status`. Fails if either did. */
pel_status pel_gl_finish_buffer(pel_gl *gl, uint32_t buffer, pel_status status);

#endif
