/* Finds edges three ways, to show what borders and views do.
 *
 *     prewitt IN.pgm FOLDER [DEVICE [REPEATS]]
 *
 * For each of x and y it writes to FOLDER:
 *     x.pgm                  where the Prewitt gradient is at least 32
 *     x_padded_diff.pgm      how that changes on a copy padded with white: at the rim only
 *     x_halves_diff.pgm      how it changes when each half is filtered alone: nowhere
 */
#include <isopel/isopel.h>

#include <stdio.h>
#include <stdlib.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            return false;                                                                          \
    } while (0)

enum { AXES = 2, THRESHOLD = 32 };

/* Every image of one round, so that one place frees them however far the round got. */
typedef struct images {
    pel_image source, padded;
    pel_image gradients[AXES], edges[AXES], other_edges[AXES], difference;
} images;

static void free_images(images *all) {
    pel_image_free(&all->source);
    pel_image_free(&all->padded);
    pel_image_free(&all->difference);
    for (int axis = 0; axis < AXES; axis++) {
        pel_image_free(&all->gradients[axis]);
        pel_image_free(&all->edges[axis]);
        pel_image_free(&all->other_edges[axis]);
    }
}

/* Where `source` is a view, its parent supplies the neighbours and the border never comes in. */
static bool differentiate(pel_queue *queue, const pel_image *source, pel_image *gradients) {
    const pel_gradient_options options = {.kernel = PEL_GRADIENT_PREWITT,
                                          .border = {.mode = PEL_BORDER_REPLICATE}};
    return pel_gradient(queue, source, &gradients[0], &gradients[1], NULL, NULL, &options) >= 0;
}

static bool threshold(pel_queue *queue, const pel_image *gradients, pel_image *edges) {
    for (int axis = 0; axis < AXES; axis++)
        TRY(pel_compare_value(queue, &gradients[axis], &edges[axis], PEL_COMPARE_GE, THRESHOLD));
    return true;
}

static bool save(pel_queue *queue, const char *folder, int axis, const char *suffix,
                 const pel_image *image) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%c%s.pgm", folder, "xy"[axis], suffix);
    return pel_save(queue, path, image, NULL) >= 0;
}

/* Thresholds the gradients as they are now, and saves how that differs from the first result. */
static bool save_differences(pel_queue *queue, images *all, const char *folder,
                             const char *suffix) {
    if (!threshold(queue, all->gradients, all->other_edges))
        return false;
    for (int axis = 0; axis < AXES; axis++) {
        TRY(pel_absdiff(queue, &all->edges[axis], &all->other_edges[axis], &all->difference));
        if (!save(queue, folder, axis, suffix, &all->difference))
            return false;
    }
    return true;
}

static bool differentiate_padded(pel_queue *queue, images *all) {
    const pel_pad_options white = {.size = {1, 1, 1, 1},
                                   .border = {.mode = PEL_BORDER_CONSTANT, .value = {255}}};
    pel_image inside;
    TRY(pel_pad(queue, &all->source, &all->padded, &white));
    TRY(pel_image_view(&all->padded, (pel_rect){1, 1, all->source.width, all->source.height},
                       &inside));
    return differentiate(queue, &inside, all->gradients);
}

static bool differentiate_halves(pel_queue *queue, images *all) {
    const int32_t width = all->source.width, height = all->source.height;
    const pel_rect halves[] = {{0, 0, width / 2, height},
                               {width / 2, 0, width - width / 2, height}};
    for (int i = 0; i < 2; i++) {
        pel_image source, gradients[AXES];
        TRY(pel_image_view(&all->source, halves[i], &source));
        for (int axis = 0; axis < AXES; axis++)
            TRY(pel_image_view(&all->gradients[axis], halves[i], &gradients[axis]));
        if (!differentiate(queue, &source, gradients))
            return false;
    }
    return true;
}

static bool run_round(pel_queue *queue, const char *input, const char *folder, images *all) {
    TRY(pel_load(queue, input, &all->source, &(pel_decode_options){.layout = PEL_LAYOUT_GRAY}));
    return differentiate(queue, &all->source, all->gradients) &&
           threshold(queue, all->gradients, all->edges) &&
           save(queue, folder, 0, "", &all->edges[0]) &&
           save(queue, folder, 1, "", &all->edges[1]) && differentiate_padded(queue, all) &&
           save_differences(queue, all, folder, "_padded_diff") &&
           differentiate_halves(queue, all) && save_differences(queue, all, folder, "_halves_diff");
}

static bool run(pel_queue *queue, const char *input, const char *folder, long repeats) {
    for (long round = 1; round <= repeats; round++) {
        images all = {0};
        const bool done = run_round(queue, input, folder, &all);
        free_images(&all);
        if (!done)
            return false;
        if (round % 100 == 0 || round == repeats) {
            pel_memory_usage usage;
            TRY(pel_queue_get_usage(queue, &usage));
            printf("round %ld: %zu bytes pooled, from %llu allocations\n", round,
                   usage.host_bytes + usage.pinned_bytes + usage.device_bytes,
                   (unsigned long long)usage.allocations);
            fflush(stdout);
        }
    }
    return true;
}

int main(int argc, char **argv) {
    const long repeats = argc > 4 ? strtol(argv[4], NULL, 10) : 1;
    if (argc < 3 || argc > 5 || repeats < 1) {
        fprintf(stderr, "usage: %s IN.pgm FOLDER [auto|cpu|cuda [REPEATS]]\n", argv[0]);
        return 2;
    }
    pel_queue_options options = {0};
    pel_queue *queue = NULL;
    const bool done = pel_device_parse(argc > 3 ? argv[3] : "auto", &options) >= 0 &&
                      pel_queue_create(&queue, &options) >= 0 &&
                      run(queue, argv[1], argv[2], repeats);
    if (!done)
        fprintf(stderr, "%s\n", pel_last_error());
    pel_queue_destroy(&queue);
    return !done;
}
