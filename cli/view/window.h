/* The viewer's window, which shows one image, fitted or zoomed. */
#ifndef CLI_VIEW_WINDOW_H
#define CLI_VIEW_WINDOW_H

#include <isopel/helpers.h>

#include <isopel/gl.h>

#define GLFW_INCLUDE_GLCOREARB
#define GL_GLEXT_PROTOTYPES
#include <GLFW/glfw3.h>

/* Gets the keys that are not about zooming. */
typedef void (*key_handler)(void *context, int key);

/* It must not move while it is open. */
typedef struct window {
    GLFWwindow *handle;
    pel_gl *gl;
    GLuint texture, framebuffer;
    key_handler on_key;
    void *context;

    int width, height;         /* of the image; 0 before the first */
    double aspect;             /* of its pixels */
    double zoom;               /* screen pixels for one of the image's rows; 0 to fit */
    double centre_x, centre_y; /* the part of the image in mid-window, from 0 to 1 */
    double cursor_x, cursor_y;
    bool stale; /* it must be drawn again */
} window;

/* The window appears with its first image. Close it whatever the outcome. */
pel_status window_open(window *self, pel_queue *queue, key_handler handler, void *context);
void window_close(window *self);

pel_status window_show(window *self, const pel_image *image, double pixel_aspect);
void window_fit(window *self);

/* Draws the image if it is stale, under `title` and the zoom. */
void window_draw(window *self, const char *title);

#endif
