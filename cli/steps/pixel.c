/* --crop, --flip, --rotate, --pad, --color and --compare. */
#include "step.h"

#include <float.h>

typedef struct pixel_state {
    pel_rect rect;
    int chosen;
    int32_t size;
    double value;
} pixel_state;

static pel_status parse_only_choice(step *self, const char *text, const char *what,
                                    const choice *choices) {
    PEL_TRY(parse_choice(&text, what, choices, &((pixel_state *)self->state)->chosen));
    return parse_end(text);
}

static pel_status parse_crop(step *self, const char *text) {
    pel_rect *rect = &((pixel_state *)self->state)->rect;
    PEL_TRY(parse_size(&text, &rect->width, &rect->height));
    PEL_TRY(parse_expect(&text, '+'));
    PEL_TRY(parse_int(&text, "x", 0, PEL_MAX_SIDE, &rect->x));
    PEL_TRY(parse_expect(&text, '+'));
    PEL_TRY(parse_int(&text, "y", 0, PEL_MAX_SIDE, &rect->y));
    return parse_end(text);
}

static pel_status apply_crop(const step *self, step_run run, const pel_image *source,
                             pel_image *destination) {
    return pel_crop(run.queue, source, destination, ((const pixel_state *)self->state)->rect);
}

static void predict_crop(const step *self, int64_t *width, int64_t *height) {
    const pel_rect rect = ((const pixel_state *)self->state)->rect;
    *width = PEL_MIN(*width, rect.width);
    *height = PEL_MIN(*height, rect.height);
}

const step_type crop_step = {
    .name = "crop",
    .synopsis = "WxH+X+Y",
    .help = "Keep the W by H pixels whose top left corner is at X, Y.",
    .state_size = sizeof(pixel_state),
    .parse = parse_crop,
    .apply = apply_crop,
    .predict_size = predict_crop,
};

static pel_status parse_flip(step *self, const char *text) {
    static const choice directions[] = {{"h", PEL_FLIP_HORIZONTAL}, {"v", PEL_FLIP_VERTICAL}, {0}};
    return parse_only_choice(self, text, "the direction", directions);
}

static pel_status apply_flip(const step *self, step_run run, const pel_image *source,
                             pel_image *destination) {
    return pel_flip(run.queue, source, destination, ((const pixel_state *)self->state)->chosen);
}

const step_type flip_step = {
    .name = "flip",
    .synopsis = "h|v",
    .help = "Swap left and right (h), or top and bottom (v).",
    .state_size = sizeof(pixel_state),
    .parse = parse_flip,
    .apply = apply_flip,
};

static pel_status parse_rotate(step *self, const char *text) {
    static const choice angles[] = {{"90", 90}, {"180", 180}, {"270", 270}, {0}};
    return parse_only_choice(self, text, "the angle", angles);
}

static pel_status apply_rotate(const step *self, step_run run, const pel_image *source,
                               pel_image *destination) {
    return pel_rotate(run.queue, source, destination, ((const pixel_state *)self->state)->chosen);
}

static void predict_rotate(const step *self, int64_t *width, int64_t *height) {
    if (((const pixel_state *)self->state)->chosen != 180) {
        const int64_t before = *width;
        *width = *height;
        *height = before;
    }
}

const step_type rotate_step = {
    .name = "rotate",
    .synopsis = "90|180|270",
    .help = "Rotate clockwise by that many degrees.",
    .state_size = sizeof(pixel_state),
    .parse = parse_rotate,
    .apply = apply_rotate,
    .predict_size = predict_rotate,
};

static pel_status parse_pad(step *self, const char *text) {
    PEL_TRY(
        parse_int(&text, "the size", 0, PEL_MAX_SIDE / 2 - 1, &((pixel_state *)self->state)->size));
    return parse_end(text);
}

static pel_status apply_pad(const step *self, step_run run, const pel_image *source,
                            pel_image *destination) {
    const int32_t size = ((const pixel_state *)self->state)->size;
    return pel_pad(run.queue, source, destination,
                   &(pel_pad_options){.size = {size, size, size, size}, .border = self->border});
}

static void predict_pad(const step *self, int64_t *width, int64_t *height) {
    const int64_t size = ((const pixel_state *)self->state)->size;
    *width += 2 * size;
    *height += 2 * size;
}

const step_type pad_step = {
    .name = "pad",
    .synopsis = "N",
    .help = "Add N pixels at every edge, as --border says.",
    .state_size = sizeof(pixel_state),
    .parse = parse_pad,
    .apply = apply_pad,
    .predict_size = predict_pad,
};

static pel_status parse_color(step *self, const char *text) {
    static const choice layouts[] = {
        {"gray", PEL_LAYOUT_GRAY}, {"lab", PEL_LAYOUT_LAB},
        {"hsv", PEL_LAYOUT_HSV},   {"ycrcb", PEL_LAYOUT_YCRCB},
        {"yuv", PEL_LAYOUT_YUV},   {"rgb", PEL_LAYOUT_RGB},
        {"bgr", PEL_LAYOUT_BGR},   {"rgba", PEL_LAYOUT_RGBA},
        {"bgra", PEL_LAYOUT_BGRA}, {0},
    };
    return parse_only_choice(self, text, "the layout", layouts);
}

static pel_status apply_color(const step *self, step_run run, const pel_image *source,
                              pel_image *destination) {
    const pel_layout layout = ((const pixel_state *)self->state)->chosen;
    if (layout == source->layout)
        return PEL_OK;
    return pel_convert_color(run.queue, source, destination,
                             &(pel_color_options){.layout = layout});
}

const step_type color_step = {
    .name = "color",
    .synopsis = "gray|lab|hsv|ycrcb|yuv|rgb|bgr|rgba|bgra",
    .help = "Convert the colours, as cv2.cvtColor.",
    .state_size = sizeof(pixel_state),
    .parse = parse_color,
    .apply = apply_color,
};

static pel_status parse_compare(step *self, const char *text) {
    static const choice comparisons[] = {
        {"lt", PEL_COMPARE_LT},
        {"le", PEL_COMPARE_LE},
        {"eq", PEL_COMPARE_EQ},
        {"ne", PEL_COMPARE_NE},
        {"ge", PEL_COMPARE_GE},
        {"gt", PEL_COMPARE_GT},
        {0},
    };
    pixel_state *state = self->state;
    self->drops_profile = true;
    PEL_TRY(parse_choice(&text, "the comparison", comparisons, &state->chosen));
    PEL_TRY(parse_expect(&text, ':'));
    PEL_TRY(parse_real(&text, "the value", -FLT_MAX, FLT_MAX, &state->value));
    return parse_end(text);
}

static pel_status apply_compare(const step *self, step_run run, const pel_image *source,
                                pel_image *destination) {
    const pixel_state *state = self->state;
    return pel_compare_value(run.queue, source, destination, state->chosen, state->value);
}

const step_type compare_step = {
    .name = "compare",
    .synopsis = "lt|le|eq|ne|ge|gt:VALUE",
    .help = "255 where a value compares so with VALUE and 0 elsewhere, in each\n"
            "channel, as cv2.compare.",
    .state_size = sizeof(pixel_state),
    .parse = parse_compare,
    .apply = apply_compare,
};
