/* --resize */
#include "step.h"

#include <string.h>
#include <strings.h>

enum { MAX_FILTERS = 32 };

static pel_status parse_filter(const char **text, pel_resize_filter *filter) {
    choice filters[MAX_FILTERS + 1] = {{0}};
    for (int i = 0; i < MAX_FILTERS; i++)
        filters[i] = (choice){pel_resize_filter_name(i), i};
    int value = 0;
    PEL_TRY(parse_choice(text, "the filter", filters, &value));
    *filter = value;
    return PEL_OK;
}

static pel_status parse_percentage(const char **text, pel_resize_options *options) {
    double percent = 0;
    PEL_TRY(parse_real(text, "the percentage", 1e-6, 1e8, &percent));
    options->scale_x = percent / 100;
    return parse_expect(text, '%');
}

static bool skip_times(const char **text) {
    return parse_skip(text, 'x') || parse_skip(text, 'X');
}

static pel_status parse_sides(const char **text, pel_resize_options *options) {
    if (!skip_times(text)) {
        PEL_TRY(parse_int(text, "the width", 1, PEL_MAX_SIDE, &options->width));
        if (!skip_times(text))
            return pel_fail(PEL_ERROR_ARGUMENT, "give the size as WxH, Wx, xH or N%%");
        if (**text == '\0' || **text == ':')
            return PEL_OK;
    }
    return parse_int(text, "the height", 1, PEL_MAX_SIDE, &options->height);
}

static pel_status parse_resize(step *self, const char *text) {
    static const char antialias[] = ":antialias";
    pel_resize_options *options = self->state;
    PEL_TRY(strchr(text, '%') ? parse_percentage(&text, options) : parse_sides(&text, options));
    if (strcasecmp(text, antialias) != 0 && parse_skip(&text, ':'))
        PEL_TRY(parse_filter(&text, &options->filter));
    options->antialias = strcasecmp(text, antialias) == 0;
    return options->antialias ? PEL_OK : parse_end(text);
}

static pel_resize_options options_of(const step *self) {
    pel_resize_options options = *(const pel_resize_options *)self->state;
    options.like = self->like;
    return options;
}

static pel_status apply_resize(const step *self, step_run run, const pel_image *source,
                               pel_image *destination) {
    const pel_resize_options options = options_of(self);
    return pel_resize(run.queue, source, destination, &options);
}

static pel_status apply_resize_batch(const step *self, step_run run, const pel_image *sources,
                                     size_t count, pel_image *destinations) {
    const pel_resize_options options = options_of(self);
    return pel_resize_batch(run.queue, sources, count, destinations, NULL, &options);
}

/* A size that the library refuses is past any limit. */
static void predict_resize(const step *self, int64_t *width, int64_t *height) {
    int32_t new_width = PEL_MAX_SIDE, new_height = PEL_MAX_SIDE;
    pel_resize_get_size((int32_t)PEL_CLAMP(*width, 1, PEL_MAX_SIDE),
                        (int32_t)PEL_CLAMP(*height, 1, PEL_MAX_SIDE), &new_width, &new_height,
                        self->state);
    *width = new_width;
    *height = new_height;
}

const step_type resize_step = {
    .name = "resize",
    .synopsis = "WxH[:FILTER]",
    .help = "Resize; Wx or xH keeps the aspect ratio, and N% scales. FILTER is\n"
            "linear (the default), nearest, linear-exact, cubic, area, lanczos,\n"
            "catmull-rom, b-spline, mitchell, b05c03, box or hamming. Add :antialias\n"
            "to widen it when shrinking, as --like pillow always does.",
    .state_size = sizeof(pel_resize_options),
    .parse = parse_resize,
    .apply = apply_resize,
    .apply_batch = apply_resize_batch,
    .predict_size = predict_resize,
};
