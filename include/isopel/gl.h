/* Images into OpenGL textures and buffers: libisopel-gl. It needs OpenGL 3.2, through EGL or GLX.
 *
 * OpenGL commands issued after a call see the pixels, and only the upload route waits for them.
 * Bindings and pixel-store state are left as they were. */
#ifndef ISOPEL_GL_H
#define ISOPEL_GL_H

#include "image.h"

PEL_BEGIN_DECLS

/* Joins a queue to the OpenGL context that is current, and must be current for every call on it. It
 * shares the queue's thread, and is destroyed before both. */
typedef struct pel_gl pel_gl;

typedef struct pel_gl_options {
    bool upload; /* go through host memory even where CUDA interop would work */
    uint64_t reserved[6];
} pel_gl_options;

typedef struct pel_gl_info {
    bool interop;           /* the context is on the queue's GPU, so pixels never leave it */
    uint64_t registrations; /* of buffers with CUDA so far; constant in a steady state */
    uint64_t reserved[6];
} pel_gl_info;

PEL_API pel_status pel_gl_create(pel_gl **gl, pel_queue *queue, const pel_gl_options *options);

/* Sets *gl to NULL. The caller's textures and buffers stay. Harmless twice. */
PEL_API void pel_gl_destroy(pel_gl **gl);

PEL_API pel_status pel_gl_get_info(const pel_gl *gl, pel_gl_info *info);

/* Writes an image, unless S32 or BF16, into level 0 of a GL_TEXTURE_2D, with its top row at t = 0.
 * A texture without storage gets RGBA of the image's size and type; one with storage must have that
 * size, and a normalised or float format. Gray and BGR arrive as the colours that they are, and
 * other layouts channel by channel. */
PEL_API pel_status pel_gl_write_texture(pel_gl *gl, const pel_image *image, uint32_t texture);

/* Writes the image's bytes to the start of a buffer object, with packed rows. A buffer without
 * storage gets as much as that takes; one with storage must have enough. */
PEL_API pel_status pel_gl_write_buffer(pel_gl *gl, const pel_image *image, uint32_t buffer);

/* Makes the start of such a buffer an image, to decode or compute into. Give an empty image its
 * width, height, type and layout, and its pitch unless the rows are packed. Write every pixel, then
 * unmap the buffer before OpenGL uses it; the image is invalid from then on. */
PEL_API pel_status pel_gl_map_buffer(pel_gl *gl, uint32_t buffer, pel_image *image);
PEL_API pel_status pel_gl_unmap_buffer(pel_gl *gl, uint32_t buffer);

/* A buffer stays registered with CUDA from its first use. Forget it before deleting it or giving it
 * new storage. Harmless on any other buffer. Textures need no such care. */
PEL_API void pel_gl_forget_buffer(pel_gl *gl, uint32_t buffer);

PEL_END_DECLS
#endif
