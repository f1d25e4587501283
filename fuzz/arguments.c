/* Parses a command line, split at spaces, and takes a small image through its steps. */
#include "target.h"

#include "command.h"

#include <string.h>

enum { MAX_WORDS = 32, MAX_PIXELS = 1 << 10 };

static void run_steps(step_list *steps) {
    steps->max_pixels = MAX_PIXELS;
    pipeline work = {.steps = steps, .queue = create_cpu_queue()};
    pel_image images[2] = {0};
    pel_result results[2] = {0};
    REQUIRE(pel_image_alloc(work.queue, &images[0], 9, 7, PEL_TYPE_U8, PEL_LAYOUT_RGB, 0) ==
            PEL_OK);
    REQUIRE(pel_image_alloc(work.queue, &images[1], 9, 7, PEL_TYPE_F32, PEL_LAYOUT_GRAY, 0) ==
            PEL_OK);
    pipeline_apply_batch(&work, images, results, 2);
    for (int i = 0; i < 2; i++) {
        REQUIRE((results[i].status < 0) == (images[i].data == NULL));
        /* The limits and the bound on memory rest on the steps' predictions. */
        const uint64_t pixels = (uint64_t)images[i].width * (uint64_t)images[i].height;
        REQUIRE(pixels <= MAX_PIXELS && pixels <= steps_peak_pixels(steps, 9, 7));
        pel_image_free(&images[i]);
    }
    pipeline_reset(&work);
    pel_queue_destroy(&work.queue);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const command anything = {
        .name = "fuzz", .synopsis = "", .takes = ~0U, .max_inputs = SIZE_MAX};
    char *line = strndup((const char *)data, size), *rest = line;
    REQUIRE(line);
    char *words[MAX_WORDS + 1] = {"fuzz"};
    int count = 1;
    while (rest && count < MAX_WORDS)
        words[count++] = strsep(&rest, " ");
    arguments args;
    if (arguments_parse(&args, &anything, count, words) == PEL_OK)
        run_steps(&args.steps);
    arguments_free(&args);
    free(line);
    return 0;
}
