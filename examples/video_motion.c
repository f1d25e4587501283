/* Writes the part of each frame that moved since the one before, and prints where it is:
 *
 *     video_motion clip.mp4 out
 */
#include <inttypes.h>
#include <isopel/isopel.h>
#include <isopel/video.h>
#include <stdio.h>
#include <stdlib.h>

enum { THRESHOLD = 32 };

static pel_status save_moving_part(pel_queue *queue, const pel_image *previous,
                                   const pel_image *frame, int64_t index, const char *folder) {
    pel_rect box;
    pel_image part;
    pel_status status = pel_detect_motion(queue, previous, frame, NULL, &box, THRESHOLD);
    if (status < 0 || box.width == 0)
        return status;
    printf("%" PRId64 " %dx%d+%d+%d\n", index, box.width, box.height, box.x, box.y);
    char path[4096];
    snprintf(path, sizeof path, "%s/moving_%06" PRId64 ".png", folder, index);
    status = pel_image_view(frame, box, &part);
    return status < 0 ? status : pel_save(queue, path, &part, NULL);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: video_motion VIDEO FOLDER\n", stderr);
        return 2;
    }
    pel_queue *queue = NULL;
    pel_video *video = NULL;
    pel_image previous = {0};
    pel_status status = pel_queue_create(&queue, NULL);
    if (status >= 0)
        status = pel_video_open(&video, queue, argv[1], NULL);
    while (status >= 0 && status != PEL_END) {
        pel_image frame = {0};
        pel_frame_info info;
        status = pel_video_read(video, &frame, &info);
        if (frame.data && frame.width == previous.width && frame.height == previous.height)
            status = save_moving_part(queue, &previous, &frame, info.index, argv[2]);
        pel_image_free(&previous);
        previous = frame;
    }
    if (status < 0)
        fprintf(stderr, "video_motion: %s\n", pel_last_error());
    pel_image_free(&previous);
    pel_video_close(&video);
    pel_queue_destroy(&queue);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
