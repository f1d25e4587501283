#include "gl/gl.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_DEVICES_OF_CONTEXT = 1, MAX_DEVICES = 8 };

static pel_status check_context(void) {
    const GLubyte *version = glGetString(GL_VERSION);
    if (!version)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "no OpenGL context is current on this thread: make one current first");
    if (!isdigit(version[0]) || strverscmp((const char *)version, "3.2") < 0)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "the context is %s: make one for desktop OpenGL 3.2 or newer", version);
    return PEL_OK;
}

pel_status pel_gl_check(const pel_gl *gl) {
    if (!gl)
        return pel_fail(PEL_ERROR_ARGUMENT, "gl is NULL: make one with pel_gl_create()");
    return check_context();
}

static bool context_is_on_device(const pel_driver *driver) {
    int devices[MAX_DEVICES];
    unsigned count = 0;
    if (driver->get_gl_devices(&count, devices, MAX_DEVICES, ALL_DEVICES_OF_CONTEXT) != 0)
        return false;
    for (unsigned i = 0; i < PEL_MIN(count, MAX_DEVICES); i++)
        if (devices[i] == driver->device)
            return true;
    return false;
}

pel_status pel_gl_create(pel_gl **gl, pel_queue *queue, const pel_gl_options *options) {
    if (gl)
        *gl = NULL;
    if (!gl || !queue)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", gl ? "queue" : "gl");
    if (options)
        PEL_TRY(PEL_CHECK_RESERVED(options));
    PEL_TRY(check_context());
    pel_gl *self = *gl = calloc(1, sizeof *self);
    if (!self)
        return pel_fail(PEL_ERROR_MEMORY, "out of host memory for a pel_gl");
    self->queue = queue;
    self->info.interop = !(options && options->upload) && pel_driver_open(&self->driver, queue) &&
                         context_is_on_device(&self->driver);
    return PEL_OK;
}

void pel_gl_destroy(pel_gl **gl) {
    pel_gl *self = gl ? *gl : NULL;
    if (!self)
        return;
    while (self->buffers)
        pel_gl_forget_buffer(self, self->buffers->name);
    glDeleteBuffers(1, &self->staging);
    pel_driver_close(&self->driver);
    free(self);
    *gl = NULL;
}

pel_status pel_gl_get_info(const pel_gl *gl, pel_gl_info *info) {
    if (!gl || !info)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", gl ? "info" : "gl");
    *info = gl->info;
    return PEL_OK;
}
