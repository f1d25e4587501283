/* Parses the input as a command line, split at spaces, and as a recipe. Takes small images through
 * the steps, and through the recipe that their text parses back to. */
#include "target.h"

#include "command.h"

#include <string.h>

enum { MAX_WORDS = 32, MAX_PIXELS = 1 << 10, IMAGES = 2 };

/* Gives the size of each result, or nothing where it fails. */
static void run_steps(pel_queue *queue, const pel_recipe *steps, pel_rect sizes[IMAGES]) {
    const pel_recipe_run_options options = {.samples = (uint64_t[IMAGES]){5, 5},
                                            .max_pixels = MAX_PIXELS};
    pel_image images[IMAGES] = {0};
    pel_result results[IMAGES] = {0};
    pel_recipe_forecast forecasts[IMAGES];
    REQUIRE(pel_image_alloc(queue, &images[0], 9, 7, PEL_TYPE_U8, PEL_LAYOUT_RGBA, 0) == PEL_OK);
    REQUIRE(pel_image_alloc(queue, &images[1], 9, 7, PEL_TYPE_F32, PEL_LAYOUT_GRAY, 0) == PEL_OK);
    bool is_harmless = true; /* no limit holds for the tensor, whose size the user states */
    for (int i = 0; i < IMAGES; i++) {
        (void)pel_recipe_predict(steps, &images[i], &forecasts[i], &options);
        sizes[i] = (pel_rect){0, 0, forecasts[i].width, forecasts[i].height};
        is_harmless &= (int64_t)sizes[i].width * sizes[i].height <= MAX_PIXELS;
    }
    pel_tensor tensor = {0};
    if (pel_recipe_get_info(steps)->tensor_type) {
        if (is_harmless)
            (void)pel_recipe_to_tensor(queue, steps, images, IMAGES, &tensor, results, &options);
        REQUIRE(!is_harmless ||
                tensor.count == (results[0].status == 0) + (results[1].status == 0));
    } else {
        (void)pel_recipe_apply(queue, steps, images, IMAGES, results, &options);
        /* The limits and the bound on memory rest on the forecasts. */
        for (int i = 0; i < IMAGES; i++)
            REQUIRE((results[i].status < 0) == (images[i].data == NULL) && is_harmless &&
                    images[i].width == sizes[i].width && images[i].height == sizes[i].height);
    }
    pel_tensor_free(&tensor);
    for (int i = 0; i < IMAGES; i++)
        pel_image_free(&images[i]);
}

static void check_recipe(const pel_recipe *steps) {
    const char *text = pel_recipe_get_info(steps)->text;
    pel_recipe *again;
    REQUIRE(pel_recipe_parse(&again, text, NULL) == PEL_OK);
    REQUIRE(strcmp(pel_recipe_get_info(again)->text, text) == 0);
    pel_queue *queue = create_cpu_queue();
    pel_rect sizes[2][IMAGES];
    run_steps(queue, steps, sizes[0]);
    run_steps(queue, again, sizes[1]);
    REQUIRE(memcmp(sizes[0], sizes[1], sizeof sizes[0]) == 0);
    pel_queue_destroy(&queue);
    pel_recipe_destroy(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const command anything = {
        .name = "fuzz", .synopsis = "", .takes = ~0U, .max_inputs = SIZE_MAX};
    char *line = strndup((const char *)data, size), *rest = line;
    REQUIRE(line);
    pel_recipe *recipe;
    if (pel_recipe_parse(&recipe, line, NULL) == PEL_OK && pel_recipe_get_info(recipe)->tensor_type)
        check_recipe(recipe);
    pel_recipe_destroy(&recipe);
    char *words[MAX_WORDS + 1] = {"fuzz"};
    int count = 1;
    while (rest && count < MAX_WORDS)
        words[count++] = strsep(&rest, " ");
    arguments args;
    if (arguments_parse(&args, &anything, count, words) == PEL_OK && !args.help)
        check_recipe(args.weighted_steps);
    arguments_free(&args);
    free(line);
    return 0;
}
