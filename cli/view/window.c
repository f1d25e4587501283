#include "window.h"

#include <math.h>
#include <stdio.h>

#define ZOOM_STEP 1.4142135623730951
#define MIN_ZOOM (1.0 / 256)
#define MAX_ZOOM 128.0

enum { MIN_SIDE = 64 };

static double current_zoom(const window *self) {
    int width, height;
    glfwGetFramebufferSize(self->handle, &width, &height);
    if (self->zoom)
        return self->zoom;
    return fmin(width / (self->width * self->aspect), (double)height / self->height);
}

static void set_zoom(window *self, double zoom) {
    self->zoom = PEL_CLAMP(zoom, MIN_ZOOM, MAX_ZOOM);
    self->stale = true;
}

void window_fit(window *self) {
    self->zoom = 0;
    self->centre_x = self->centre_y = 0.5;
    self->stale = true;
}

static void on_key(GLFWwindow *handle, int key, int code, int action, int modifiers) {
    window *self = glfwGetWindowUserPointer(handle);
    (void)code, (void)modifiers;
    if (action != GLFW_RELEASE)
        self->on_key(self->context, key);
}

/* These go by the character, because keyboards put them in different places. */
static void on_character(GLFWwindow *handle, unsigned character) {
    window *self = glfwGetWindowUserPointer(handle);
    if (character == '+' || character == '=')
        set_zoom(self, current_zoom(self) * ZOOM_STEP);
    else if (character == '-')
        set_zoom(self, current_zoom(self) / ZOOM_STEP);
    else if (character == '1')
        set_zoom(self, 1);
    else if (character == '0' || character == 'f')
        window_fit(self);
    else if (character == 'q' || character == 'Q')
        glfwSetWindowShouldClose(handle, true);
}

static void on_scroll(GLFWwindow *handle, double sideways, double steps) {
    window *self = glfwGetWindowUserPointer(handle);
    (void)sideways;
    set_zoom(self, current_zoom(self) * pow(ZOOM_STEP, steps));
}

static void on_cursor(GLFWwindow *handle, double x, double y) {
    window *self = glfwGetWindowUserPointer(handle);
    if (self->zoom && glfwGetMouseButton(handle, GLFW_MOUSE_BUTTON_LEFT) == GLFW_PRESS) {
        self->centre_x -= (x - self->cursor_x) / (self->zoom * self->width * self->aspect);
        self->centre_y -= (y - self->cursor_y) / (self->zoom * self->height);
        self->centre_x = PEL_CLAMP(self->centre_x, 0, 1);
        self->centre_y = PEL_CLAMP(self->centre_y, 0, 1);
        self->stale = true;
    }
    self->cursor_x = x;
    self->cursor_y = y;
}

static void on_refresh(GLFWwindow *handle) {
    ((window *)glfwGetWindowUserPointer(handle))->stale = true;
}

static void on_resize(GLFWwindow *handle, int width, int height) {
    (void)width, (void)height;
    on_refresh(handle);
}

static pel_status glfw_failure(void) {
    const char *cause = NULL;
    glfwGetError(&cause);
    return pel_fail(PEL_ERROR_DEVICE, "cannot open a window: %s", cause ? cause : "unknown cause");
}

pel_status window_open(window *self, pel_queue *queue, key_handler handler, void *context) {
    *self = (window){.on_key = handler, .context = context};
    window_fit(self);
    if (!glfwInit())
        return glfw_failure();
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 2);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_VISIBLE, false);
    self->handle = glfwCreateWindow(MIN_SIDE, MIN_SIDE, "isopel", NULL, NULL);
    if (!self->handle)
        return glfw_failure();
    glfwSetWindowUserPointer(self->handle, self);
    glfwSetKeyCallback(self->handle, on_key);
    glfwSetCharCallback(self->handle, on_character);
    glfwSetScrollCallback(self->handle, on_scroll);
    glfwSetCursorPosCallback(self->handle, on_cursor);
    glfwSetWindowRefreshCallback(self->handle, on_refresh);
    glfwSetFramebufferSizeCallback(self->handle, on_resize);
    glfwMakeContextCurrent(self->handle);
    glfwSwapInterval(1);
    glGenFramebuffers(1, &self->framebuffer);
    return pel_gl_create(&self->gl, queue, NULL);
}

void window_close(window *self) {
    pel_gl_destroy(&self->gl);
    glfwTerminate();
}

/* At the image's own size, or as large as the screen has room for. */
static void appear(const window *self) {
    int room_x = self->width, room_y = self->height;
    GLFWmonitor *monitor = glfwGetPrimaryMonitor();
    if (monitor)
        glfwGetMonitorWorkarea(monitor, NULL, NULL, &room_x, &room_y);
    const double width = self->width * self->aspect;
    const double zoom = fmin(1, 0.9 * fmin(room_x / width, (double)room_y / self->height));
    glfwSetWindowSize(self->handle, (int)fmax(round(width * zoom), MIN_SIDE),
                      (int)fmax(round(self->height * zoom), MIN_SIDE));
    glfwShowWindow(self->handle);
}

pel_status window_show(window *self, const pel_image *image, double pixel_aspect) {
    const bool first = self->width == 0;
    if (image->width != self->width || image->height != self->height) {
        glDeleteTextures(1, &self->texture);
        glGenTextures(1, &self->texture);
    }
    self->width = image->width;
    self->height = image->height;
    self->aspect = pixel_aspect;
    self->stale = true;
    if (first)
        appear(self);
    PEL_TRY(pel_gl_write_texture(self->gl, image, self->texture));
    glBindTexture(GL_TEXTURE_2D, self->texture);
    glGenerateMipmap(GL_TEXTURE_2D);
    return PEL_OK;
}

/* Copying from the right level of detail needs no shader, and keeps a small picture smooth. */
static void blit(const window *self, double zoom) {
    int width, height;
    glfwGetFramebufferSize(self->handle, &width, &height);
    const double shown_width = self->width * self->aspect * zoom,
                 shown_height = self->height * zoom;
    const double left = width / 2.0 - self->centre_x * shown_width;
    const double top = height / 2.0 + self->centre_y * shown_height;
    int level = 0;
    while (zoom * (2 << level) <= 1 && PEL_MIN(self->width, self->height) >> (level + 1))
        level++;
    glBindFramebuffer(GL_READ_FRAMEBUFFER, self->framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, self->texture,
                           level);
    /* The window's rows count from the bottom. */
    glBlitFramebuffer(0, 0, self->width >> level, self->height >> level, (GLint)lround(left),
                      (GLint)lround(top), (GLint)lround(left + shown_width),
                      (GLint)lround(top - shown_height), GL_COLOR_BUFFER_BIT,
                      zoom > 1.99 ? GL_NEAREST : GL_LINEAR);
}

void window_draw(window *self, const char *title) {
    if (!self->stale || !self->width)
        return;
    self->stale = false;
    const double zoom = current_zoom(self);
    char text[512];
    snprintf(text, sizeof text, "%s, %.0f%%", title, 100 * zoom);
    glfwSetWindowTitle(self->handle, text);
    glClear(GL_COLOR_BUFFER_BIT);
    blit(self, zoom);
    glfwSwapBuffers(self->handle);
}
