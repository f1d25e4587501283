/* decode_loop ROUNDS LAST.png FILE.jpg...
 *
 * Decodes a batch of files over and over in the three phases. The host stages each batch while the
 * GPU decodes the one before, and once the loop is warm it allocates nothing. */
#include <isopel/isopel.h>

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILES = 1024, WARM_UP_ROUNDS = 8 };

static void check(pel_status status) {
    if (status != PEL_OK)
        fprintf(stderr, "decode_loop: %s\n", pel_last_error());
    if (status < 0)
        exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    static pel_buffer contents[MAX_FILES];
    static pel_bytes files[MAX_FILES];
    static pel_image images[MAX_FILES]; /* allocated by the first round, then written again */
    const long rounds = argc > 3 ? strtol(argv[1], NULL, 10) : 0;
    const size_t count = (size_t)argc - 3;
    if (rounds <= WARM_UP_ROUNDS || count > MAX_FILES) {
        fprintf(stderr,
                "usage: decode_loop ROUNDS LAST.png FILE.jpg... (over %d rounds, up to %d files)\n",
                WARM_UP_ROUNDS, MAX_FILES);
        return 2;
    }
    for (size_t i = 0; i < count; i++) {
        check(pel_read_file(argv[3 + i], &contents[i]));
        files[i] = (pel_bytes){contents[i].data, contents[i].size};
    }

    pel_queue *queue;
    pel_jpeg_decoder *decoder;
    pel_memory_usage warm = {0}, end;
    check(pel_queue_create(&queue, NULL));
    check(pel_jpeg_decoder_create(&decoder, queue));
    for (long round = 0; round < rounds; round++) {
        check(pel_jpeg_stage(decoder, files, count, NULL));
        check(pel_jpeg_transfer(decoder));
        check(pel_jpeg_launch(decoder, images));
        /* Work on `images` goes here: calls on the queue, or kernels on pel_queue_stream(queue). */
        if (round > 0)
            check(pel_jpeg_collect(decoder, NULL)); /* the round before */
        if (round == WARM_UP_ROUNDS)
            check(pel_queue_get_usage(queue, &warm));
    }
    check(pel_jpeg_collect(decoder, NULL));
    check(pel_queue_get_usage(queue, &end));
    check(pel_save(queue, argv[2], &images[count - 1], NULL));
    printf("%ld images, %d allocations once warm\n", rounds * (long)count,
           (int)(end.allocations - warm.allocations));

    for (size_t i = 0; i < count; i++) {
        pel_image_free(&images[i]);
        pel_buffer_free(&contents[i]);
    }
    pel_jpeg_decoder_destroy(&decoder);
    pel_queue_destroy(&queue);
    return 0;
}
