/* The main job as a user of the installed library writes it. It is built as C99 and as C++. */
#include <isopel/isopel.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    pel_queue *queue = NULL;
    pel_image images[3];
    pel_resize_options resize;
    memset(images, 0, sizeof images);
    memset(&resize, 0, sizeof resize);
    resize.width = resize.height = 224;
    const bool failed = argc != 3 || pel_queue_create(&queue, NULL) < 0 ||
                        pel_load(queue, argv[1], &images[0], NULL) < 0 ||
                        pel_resize(queue, &images[0], &images[1], &resize) < 0 ||
                        pel_box_blur(queue, &images[1], &images[2], NULL) < 0 ||
                        pel_save(queue, argv[2], &images[2], NULL) < 0;
    if (failed)
        fprintf(stderr, "%s\n", pel_last_error());
    for (int i = 0; i < 3; i++)
        pel_image_free(&images[i]);
    pel_queue_destroy(&queue);
    return failed;
}
