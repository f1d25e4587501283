/* Prints the size of a video's first frame. */
#include <isopel/video.h>
#include <stdio.h>

int main(int argc, char **argv) {
    pel_queue *queue = NULL;
    pel_video *video = NULL;
    pel_image frame = {0};
    const bool failed = argc != 2 || pel_queue_create(&queue, NULL) < 0 ||
                        pel_video_open(&video, queue, argv[1], NULL) < 0 ||
                        pel_video_read(video, &frame, NULL) < 0;
    printf("%dx%d%s\n", frame.width, frame.height, failed ? pel_last_error() : "");
    pel_image_free(&frame);
    pel_video_close(&video);
    pel_queue_destroy(&queue);
    return failed;
}
