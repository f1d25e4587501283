/* Prints what the OpenGL library says when no context is current. */
#include <isopel/gl.h>
#include <stdio.h>

int main(void) {
    pel_queue *queue = NULL;
    pel_gl *gl = NULL;
    if (pel_queue_create(&queue, NULL) < 0 || pel_gl_create(&gl, queue, NULL) < 0)
        puts(pel_last_error());
    pel_gl_destroy(&gl);
    pel_queue_destroy(&queue);
    return 0;
}
