/* JPEG in, 3x3 blur, JPEG out. On a GPU the pixels never visit the host.
 *
 *     blur_jpeg IN.jpg OUT.jpg [DEVICE]
 */
#include <isopel/isopel.h>

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: %s IN.jpg OUT.jpg [auto|cpu|cuda]\n", argv[0]);
        return 2;
    }
    pel_queue_options options = {0};
    pel_queue *queue = NULL;
    pel_image photo = {0}, blurred = {0};

    /* The calls run in the queue's order, so none of them needs a wait before it. */
    const bool failed = pel_device_parse(argc > 3 ? argv[3] : "auto", &options) < 0 ||
                        pel_queue_create(&queue, &options) < 0 ||
                        pel_load(queue, argv[1], &photo, NULL) < 0 ||
                        pel_box_blur(queue, &photo, &blurred, NULL) < 0 ||
                        pel_save(queue, argv[2], &blurred, NULL) < 0;
    if (failed)
        fprintf(stderr, "%s\n", pel_last_error());
    else
        printf("%s: %dx%d, on the %s\n", argv[2], blurred.width, blurred.height,
               pel_queue_backend(queue) == PEL_BACKEND_CUDA ? "GPU" : "CPU");

    pel_image_free(&blurred);
    pel_image_free(&photo);
    pel_queue_destroy(&queue);
    return failed;
}
