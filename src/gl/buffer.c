/* Buffer objects as images. A mapped one is device memory through CUDA interop, OpenGL's own host
 * mapping on the CPU back end, and otherwise a device image that is uploaded when it is unmapped.
 */
#include "gl/gl.h"

#include <stdlib.h>

#define TARGET GL_PIXEL_UNPACK_BUFFER

static pel_gl_buffer **find(pel_gl *gl, GLuint name) {
    pel_gl_buffer **link = &gl->buffers;
    while (*link && (*link)->name != name)
        link = &(*link)->next;
    return link;
}

static size_t extent(const pel_image *image) {
    return image->pitch * (image->height - 1) + pel_image_row_size(image);
}

static pel_status register_and_map(pel_gl *gl, pel_gl_buffer *buffer, void **data) {
    const pel_driver *cuda = &gl->driver;
    void *stream = pel_queue_stream(gl->queue);
    if (!buffer->resource) {
        void *resource = NULL;
        PEL_TRY(pel_driver_status(cuda, cuda->register_buffer(&resource, buffer->name, 0),
                                  "register the OpenGL buffer"));
        buffer->resource = resource;
        gl->info.registrations++;
    }
    PEL_TRY(
        pel_driver_status(cuda, cuda->map(1, &buffer->resource, stream), "map the OpenGL buffer"));
    size_t size;
    const int result = cuda->get_mapped_pointer(data, &size, buffer->resource);
    if (result)
        cuda->unmap(1, &buffer->resource, stream);
    return pel_driver_status(cuda, result, "address the OpenGL buffer");
}

static void enter(const pel_gl *gl) {
    gl->driver.push_context(gl->driver.context);
}

static void leave(const pel_gl *gl) {
    void *context;
    gl->driver.pop_context(&context);
}

static void unregister(const pel_gl *gl, pel_gl_buffer *buffer) {
    if (!buffer->resource)
        return;
    enter(gl);
    gl->driver.unregister(buffer->resource);
    leave(gl);
    buffer->resource = NULL;
}

/* The buffer is bound, here and in the next three. */
static pel_status map_on_host(pel_image *image) {
    /* Bytes between the rows are the caller's; without any, OpenGL need not keep the old ones. */
    const bool packed = image->pitch == pel_image_row_size(image);
    image->memory = PEL_MEMORY_HOST;
    image->device = 0;
    image->data = glMapBufferRange(TARGET, 0, (GLsizeiptr)extent(image),
                                   GL_MAP_WRITE_BIT | (packed ? GL_MAP_INVALIDATE_RANGE_BIT : 0));
    if (!image->data)
        return pel_fail(PEL_ERROR_DEVICE, "OpenGL could not map the buffer for writing (error %#x)",
                        glGetError());
    return PEL_OK;
}

static pel_status unmap_on_host(void) {
    return glUnmapBuffer(TARGET) ? PEL_OK
                                 : pel_fail(PEL_ERROR_DEVICE, "OpenGL lost the buffer's contents");
}

static pel_status map(pel_gl *gl, pel_gl_buffer *buffer, pel_image *image) {
    if (pel_queue_backend(gl->queue) == PEL_BACKEND_CPU)
        return map_on_host(image);
    image->memory = PEL_MEMORY_DEVICE;
    image->device = pel_queue_device(gl->queue);
    if (gl->info.interop) {
        enter(gl);
        const pel_status status = register_and_map(gl, buffer, &image->data);
        leave(gl);
        return status;
    }
    pel_image storage = {0};
    PEL_TRY(pel_image_alloc(gl->queue, &storage, (int32_t)image->pitch, image->height, PEL_TYPE_U8,
                            PEL_LAYOUT_GRAY, PEL_MEMORY_DEVICE));
    image->data = storage.data;
    image->pooled = storage.pooled;
    return PEL_OK;
}

static pel_image without_memory(const pel_image *image) {
    return (pel_image){.width = image->width,
                       .height = image->height,
                       .pitch = image->pitch,
                       .type = image->type,
                       .layout = image->layout};
}

static pel_status unmap(pel_gl *gl, pel_gl_buffer *buffer) {
    if (pel_queue_backend(gl->queue) == PEL_BACKEND_CPU)
        return unmap_on_host();
    if (gl->info.interop) {
        enter(gl);
        const int result = gl->driver.unmap(1, &buffer->resource, pel_queue_stream(gl->queue));
        leave(gl);
        return pel_driver_status(&gl->driver, result, "unmap the OpenGL buffer");
    }
    pel_image host = without_memory(&buffer->image);
    PEL_TRY(map_on_host(&host));
    const pel_status copied = pel_copy(gl->queue, &buffer->image, &host);
    const pel_status unmapped = unmap_on_host();
    return copied < 0 ? copied : unmapped;
}

static size_t bound_size(void) {
    GLint64 size = 0;
    glGetBufferParameteri64v(TARGET, GL_BUFFER_SIZE, &size);
    return (size_t)size;
}

static pel_status bind_and_fit(GLuint name, size_t needed, size_t *size) {
    glBindBuffer(TARGET, name);
    if (!name || (GLuint)pel_gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING) != name) {
        glGetError();
        return pel_fail(PEL_ERROR_ARGUMENT, "buffer is %u: use a name from glGenBuffers()", name);
    }
    *size = bound_size();
    if (*size == 0) {
        /* This usage keeps it in the GPU's memory. */
        glBufferData(TARGET, (GLsizeiptr)needed, NULL, GL_DYNAMIC_COPY);
        *size = bound_size();
        if (*size != needed)
            return pel_fail(PEL_ERROR_MEMORY, "OpenGL has no %zu bytes for the buffer (error %#x)",
                            needed, glGetError());
    }
    if (*size < needed)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "buffer %u has %zu bytes and the image needs %zu: enlarge it, or pass one "
                        "without storage",
                        name, *size, needed);
    return PEL_OK;
}

static pel_status bind_and_map(pel_gl *gl, GLuint name, pel_image *image) {
    pel_gl_buffer **link = find(gl, name);
    if (*link && (*link)->image.data)
        return pel_fail(PEL_ERROR_ARGUMENT, "buffer %u is mapped already: unmap it first", name);
    size_t size = 0;
    PEL_TRY(bind_and_fit(name, extent(image), &size));
    if (!*link && !(*link = calloc(1, sizeof **link)))
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a buffer's record");
    pel_gl_buffer *buffer = *link;
    if (buffer->size != size)
        unregister(gl, buffer);
    buffer->name = name;
    buffer->size = size;
    PEL_TRY(map(gl, buffer, image));
    buffer->image = *image;
    return PEL_OK;
}

static pel_status check_shape(const pel_image *image) {
    const size_t element = pel_type_size(image->type);
    if (image->width < 1 || image->height < 1 || image->width > PEL_MAX_SIDE ||
        image->height > PEL_MAX_SIDE || !element || !pel_layout_channels(image->layout))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "image is %dx%d with type %d and layout %d: set all four", image->width,
                        image->height, image->type, image->layout);
    if (image->pitch && (image->pitch < pel_image_row_size(image) || image->pitch % element ||
                         image->pitch > PEL_MAX_SIDE))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "image.pitch is %zu: use 0, or whole elements from a row's %zu bytes up",
                        image->pitch, pel_image_row_size(image));
    return PEL_OK;
}

pel_status pel_gl_map_buffer(pel_gl *gl, uint32_t buffer, pel_image *image) {
    PEL_TRY(pel_gl_check(gl));
    if (!image || image->data)
        return pel_fail(PEL_ERROR_ARGUMENT, "image is %s: pass an empty one that has only a shape",
                        image ? "filled" : "NULL");
    PEL_TRY(check_shape(image));
    pel_image mapped = without_memory(image);
    if (!mapped.pitch)
        mapped.pitch = pel_image_row_size(image);
    const GLuint bound = pel_gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING);
    const pel_status status = bind_and_map(gl, buffer, &mapped);
    glBindBuffer(TARGET, bound);
    PEL_TRY(status);
    /* The caller's image owns nothing, so freeing it is harmless. */
    *image = without_memory(&mapped);
    image->data = mapped.data;
    image->memory = mapped.memory;
    image->device = mapped.device;
    return PEL_OK;
}

pel_status pel_gl_unmap_buffer(pel_gl *gl, uint32_t buffer) {
    PEL_TRY(pel_gl_check(gl));
    pel_gl_buffer *record = *find(gl, buffer);
    if (!record || !record->image.data)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "buffer %u is not mapped: call pel_gl_map_buffer() first", buffer);
    const GLuint bound = pel_gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING);
    glBindBuffer(TARGET, buffer);
    const pel_status status = unmap(gl, record);
    glBindBuffer(TARGET, bound);
    pel_image_free(&record->image);
    return status;
}

pel_status pel_gl_finish_buffer(pel_gl *gl, uint32_t buffer, pel_status status) {
    const pel_status unmapped = pel_gl_unmap_buffer(gl, buffer);
    return unmapped < 0 ? unmapped : status;
}

pel_status pel_gl_write_buffer(pel_gl *gl, const pel_image *image, uint32_t buffer) {
    if (!image || !image->data)
        return pel_fail(PEL_ERROR_ARGUMENT, "image is %s", image ? "empty" : "NULL");
    pel_image mapped = without_memory(image);
    mapped.pitch = 0;
    PEL_TRY(pel_gl_map_buffer(gl, buffer, &mapped));
    return pel_gl_finish_buffer(gl, buffer, pel_copy(gl->queue, image, &mapped));
}

void pel_gl_forget_buffer(pel_gl *gl, uint32_t buffer) {
    pel_gl_buffer **link = gl ? find(gl, buffer) : NULL;
    pel_gl_buffer *record = link ? *link : NULL;
    if (!record)
        return;
    if (record->image.data)
        pel_gl_unmap_buffer(gl, buffer);
    unregister(gl, record);
    pel_image_free(&record->image);
    *link = record->next;
    free(record);
}
