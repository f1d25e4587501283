/* Runs a kernel of your own on each frame of a video, and reads one frame back while the next is
 * decoded. Writes the negative as raw RGB:
 *
 *     video_kernel clip.mp4 > negative.rgb
 */
#include <isopel/video.h>
#include <stdio.h>
#include <stdlib.h>

static __global__ void invert(pel_image frame) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < 3 * frame.width)
        ((uint8_t *)frame.data)[blockIdx.y * frame.pitch + x] ^= 255;
}

static pel_status check(pel_status status) {
    if (status < 0 || status == PEL_WARNING)
        fprintf(stderr, "video_kernel: %s\n", pel_last_error());
    if (status < 0)
        exit(EXIT_FAILURE);
    return status;
}

/* Waits for the oldest frame that is on its way, which is `host`. */
static void write_oldest(pel_readback *readback, pel_image *host) {
    check(pel_readback_finish(readback));
    fwrite(host->data, host->pitch, host->height, stdout);
    pel_image_free(host);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: video_kernel VIDEO > RAW_RGB\n", stderr);
        return 2;
    }
    pel_queue *queue;
    pel_video *video;
    pel_readback *readback;
    pel_queue_options queue_options = {};
    pel_video_options video_options = {};
    queue_options.backend = PEL_BACKEND_CUDA;
    video_options.layout = PEL_LAYOUT_RGB;
    check(pel_queue_create(&queue, &queue_options));
    check(pel_video_open(&video, queue, argv[1], &video_options));
    check(pel_readback_create(&readback, queue));

    const cudaStream_t stream = (cudaStream_t)pel_queue_stream(queue);
    pel_image frame = {}, host[2] = {};
    int count = 0;
    for (; check(pel_video_read(video, &frame, NULL)) != PEL_END; count++) {
        invert<<<dim3((3 * frame.width + 255) / 256, frame.height), 256, 0, stream>>>(frame);
        check(pel_readback_start(readback, &frame, &host[count % 2]));
        pel_image_free(&frame);
        if (count > 0)
            write_oldest(readback, &host[(count - 1) % 2]);
    }
    write_oldest(readback, &host[(count - 1) % 2]);

    pel_readback_destroy(&readback);
    pel_video_close(&video);
    pel_queue_destroy(&queue);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
