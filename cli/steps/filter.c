/* --blur, --gaussian, --median and --gradient, and the two settings that they follow. */
#include "step.h"

#include <float.h>

typedef struct filter_state {
    int32_t width, height;
    double sigma;
    int kernel, output;
} filter_state;

static pel_status parse_border(step *self, const char *text) {
    static const choice modes[] = {
        {"reflect101", PEL_BORDER_REFLECT101}, {"replicate", PEL_BORDER_REPLICATE},
        {"reflect", PEL_BORDER_REFLECT},       {"wrap", PEL_BORDER_WRAP},
        {"constant", PEL_BORDER_CONSTANT},     {0},
    };
    int mode;
    double value = 0;
    PEL_TRY(parse_choice(&text, "the border", modes, &mode));
    if (mode == PEL_BORDER_CONSTANT && parse_skip(&text, ':'))
        PEL_TRY(parse_real(&text, "the value", -FLT_MAX, FLT_MAX, &value));
    const float all = (float)value;
    self->border = (pel_border){.mode = mode, .value = {all, all, all, all}};
    return parse_end(text);
}

const step_type border_step = {
    .name = "border",
    .synopsis = "MODE",
    .help = "What later filters and --pad find beyond the edge: reflect101 (the\n"
            "default), replicate, reflect, wrap or constant[:VALUE].",
    .parse = parse_border,
};

static pel_status parse_max_kernel(step *self, const char *text) {
    PEL_TRY(parse_int(&text, "the limit", 1, PEL_LARGEST_KERNEL_SIZE, &self->max_kernel_size));
    return parse_end(text);
}

const step_type max_kernel_step = {
    .name = "max-kernel",
    .synopsis = "N",
    .help = "The limit on the window of later filters (1023).",
    .parse = parse_max_kernel,
};

/* N, or WxH. */
static pel_status parse_window(step *self, const char **text) {
    filter_state *state = self->state;
    PEL_TRY(parse_int(text, "the size", 1, INT32_MAX, &state->width));
    state->height = state->width;
    if (parse_skip(text, 'x'))
        PEL_TRY(parse_int(text, "the height", 1, INT32_MAX, &state->height));
    const int32_t limit =
        self->max_kernel_size ? self->max_kernel_size : PEL_DEFAULT_MAX_KERNEL_SIZE;
    if (state->width > limit || state->height > limit)
        return pel_fail(PEL_ERROR_LIMIT,
                        "the kernel is past the limit of %d a side: put --max-kernel before it if "
                        "that is meant",
                        limit);
    return PEL_OK;
}

static pel_status parse_blur(step *self, const char *text) {
    PEL_TRY(parse_window(self, &text));
    return parse_end(text);
}

static pel_status apply_blur(const step *self, step_run run, const pel_image *source,
                             pel_image *destination) {
    const filter_state *state = self->state;
    return pel_box_blur(run.queue, source, destination,
                        &(pel_box_blur_options){.width = state->width,
                                                .height = state->height,
                                                .border = self->border,
                                                .max_size = self->max_kernel_size});
}

const step_type blur_step = {
    .name = "blur",
    .synopsis = "N",
    .help = "The mean of each NxN window (or WxH), as cv2.blur.",
    .state_size = sizeof(filter_state),
    .parse = parse_blur,
    .apply = apply_blur,
};

static pel_status parse_gaussian(step *self, const char *text) {
    filter_state *state = self->state;
    PEL_TRY(parse_window(self, &text));
    if (state->width % 2 == 0 || state->height % 2 == 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "the size must be odd");
    if (parse_skip(&text, ':'))
        PEL_TRY(parse_real(&text, "sigma", 0, 1e6, &state->sigma));
    return parse_end(text);
}

static pel_status apply_gaussian(const step *self, step_run run, const pel_image *source,
                                 pel_image *destination) {
    const filter_state *state = self->state;
    return pel_gaussian_blur(run.queue, source, destination,
                             &(pel_gaussian_blur_options){.width = state->width,
                                                          .height = state->height,
                                                          .sigma_x = state->sigma,
                                                          .border = self->border,
                                                          .max_size = self->max_kernel_size});
}

const step_type gaussian_step = {
    .name = "gaussian",
    .synopsis = "N[:SIGMA]",
    .help = "Gaussian blur over an odd NxN window (or WxH), as cv2.GaussianBlur.\n"
            "SIGMA follows from N unless it is given.",
    .state_size = sizeof(filter_state),
    .parse = parse_gaussian,
    .apply = apply_gaussian,
};

static pel_status parse_median(step *self, const char *text) {
    static const choice sizes[] = {{"3", 3}, {"5", 5}, {0}};
    filter_state *state = self->state;
    PEL_TRY(parse_choice(&text, "the size", sizes, &state->width));
    return parse_end(text);
}

static pel_status apply_median(const step *self, step_run run, const pel_image *source,
                               pel_image *destination) {
    const filter_state *state = self->state;
    return pel_median_blur(
        run.queue, source, destination,
        &(pel_median_blur_options){.size = state->width, .border = self->border});
}

const step_type median_step = {
    .name = "median",
    .synopsis = "N",
    .help = "The median of each 3x3 or 5x5 window, as cv2.medianBlur: so without\n"
            "--border it replicates the edge.",
    .state_size = sizeof(filter_state),
    .parse = parse_median,
    .apply = apply_median,
};

enum { MAGNITUDE, X, Y };

static pel_status parse_gradient(step *self, const char *text) {
    static const choice kernels[] = {{"prewitt", PEL_GRADIENT_PREWITT},
                                     {"sobel", PEL_GRADIENT_SOBEL},
                                     {"scharr", PEL_GRADIENT_SCHARR},
                                     {0}};
    static const choice outputs[] = {{"x", X}, {"y", Y}, {"magnitude", MAGNITUDE}, {0}};
    filter_state *state = self->state;
    self->drops_profile = true;
    PEL_TRY(parse_choice(&text, "the kernel", kernels, &state->kernel));
    if (parse_skip(&text, ':'))
        PEL_TRY(parse_choice(&text, "the result", outputs, &state->output));
    return parse_end(text);
}

static pel_status apply_gradient(const step *self, step_run run, const pel_image *source,
                                 pel_image *destination) {
    const filter_state *state = self->state;
    pel_image *outputs[3] = {NULL};
    outputs[state->output] = destination;
    return pel_gradient(run.queue, source, outputs[X], outputs[Y], outputs[MAGNITUDE], NULL,
                        &(pel_gradient_options){.kernel = state->kernel, .border = self->border});
}

const step_type gradient_step = {
    .name = "gradient",
    .synopsis = "KERNEL[:x|y|magnitude]",
    .help = "The prewitt, sobel or scharr gradient of each channel; by default its\n"
            "L2 magnitude. 8-bit input gives s16, which JPEG, PNG and PNM hold as\n"
            "absolute values up to 255.",
    .state_size = sizeof(filter_state),
    .parse = parse_gradient,
    .apply = apply_gradient,
};
