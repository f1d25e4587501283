/* Turns box and Gaussian options into the taps and the scale that give OpenCV's results. */
#include "ops/filter/blur_math.h"

#include <float.h>

/* Floats hold every integer below this. */
static const double exact_in_float = 1 << 24;

/* Up to this many taps in both passes, float sums stay well within 1e-5 of full scale. */
enum { MOST_FLOAT_TAPS = 64 };

static void set_scale(pel_blur *blur, double total, float bias, bool truncate,
                      int32_t double_from) {
    blur->scale = (pel_blur_scale){1 / total, (float)(1 / total), bias, truncate, double_from};
}

static void plan_box(pel_blur *blur) {
    const pel_window *window = &blur->window;
    const int32_t area = window->width * window->height;
    if (window->type == PEL_TYPE_F32) {
        blur->double_sums = window->width + window->height > MOST_FLOAT_TAPS;
        set_scale(blur, area, 0, false, INT32_MAX);
        return;
    }
    const bool bytes = window->type == PEL_TYPE_U8;
    blur->double_sums = (double)area * (bytes ? UINT8_MAX : UINT16_MAX) >= exact_in_float;
    blur->integer_box = area <= 1 << (bytes ? 23 : window->type == PEL_TYPE_U16 ? 15 : 16);
    if (bytes && area <= 256) {
        /* OpenCV's fixed-point reciprocal amounts to this division, one too high where the area is
         * a power of two. The half keeps the float product clear of whole numbers. */
        const int32_t bias = area / 2 + (area > 1 && (area & (area - 1)) == 0);
        set_scale(blur, area, (float)bias + 0.5f, true, INT32_MAX);
        return;
    }
    set_scale(blur, area, 0, false, blur->integer_box ? pel_window_tail(window, 8) : 0);
}

/* Not normalised. Without a sigma, OpenCV has fixed weights for the smallest sizes. */
static double gaussian_weight(int32_t radius, double sigma, int32_t distance) {
    static const uint8_t fixed[5][5] = {
        {1}, {2, 1}, {6, 4, 1}, {18, 14, 7, 2}, {60, 51, 30, 13, 4}};
    if (sigma == 0 && radius < (int32_t)PEL_COUNT(fixed))
        return fixed[radius][distance];
    if (sigma == 0)
        sigma = fma(2 * radius + 1, 0.15, 0.35);
    return distance ? exp((double)distance * distance * (-0.5 / (sigma * sigma))) : 1;
}

/* Taps that add up to `total`. Unless that is 1 they are integers: each rounding error moves
 * inwards, and the centre takes the remainder. */
static void gaussian_taps(float *taps, int32_t size, double sigma, double total) {
    const int32_t radius = size / 2;
    double side = 0, near[PEL_SMALL_RADIUS + 1]; /* kept, since a batch may have many sigmas */
    for (int32_t distance = radius; distance > 0; distance--)
        side += near[PEL_MIN(distance, PEL_SMALL_RADIUS)] =
            gaussian_weight(radius, sigma, distance);
    const double centre = gaussian_weight(radius, sigma, 0);
    const double normalise = 1 / (2 * side + centre);

    double error = 0, remainder = total;
    for (int32_t distance = radius; distance > 0; distance--) {
        const double weight =
            distance > PEL_SMALL_RADIUS ? gaussian_weight(radius, sigma, distance) : near[distance];
        const double ideal = weight * normalise * total + error;
        const double tap = total == 1 ? ideal : rint(ideal);
        error = ideal - tap;
        remainder -= 2 * tap;
        taps[radius - distance] = taps[radius + distance] = (float)tap;
    }
    taps[radius] = (float)(total == 1 ? centre * normalise : remainder);
}

void pel_blur_build_taps(const void *key, void *table) {
    const pel_blur_kernel *kernel = key;
    float *along = table, *down = along + kernel->width;
    if (kernel->total == 0) {
        for (int32_t i = 0; i < kernel->width + kernel->height; i++)
            along[i] = 1;
        return;
    }
    gaussian_taps(along, kernel->width, kernel->sigma_x, kernel->total);
    if (kernel->height == kernel->width && kernel->sigma_y == kernel->sigma_x)
        memcpy(down, along, (size_t)kernel->width * sizeof *along);
    else
        gaussian_taps(down, kernel->height, kernel->sigma_y, kernel->total);
}

pel_status pel_blur_use_taps(pel_jobs *jobs, pel_blur *blur) {
    const pel_blur_kernel *kernel = &blur->kernel;
    const void *taps = NULL;
    const pel_status status =
        pel_jobs_table(jobs, pel_blur_build_taps, kernel, sizeof *kernel,
                       (size_t)(kernel->width + kernel->height) * sizeof(float), &taps);
    blur->taps = taps;
    return status;
}

static void plan_gaussian(pel_blur *blur) {
    const pel_window *window = &blur->window;
    const double total = blur->kernel.total;
    if (total == 1) {
        blur->double_sums = window->width + window->height > MOST_FLOAT_TAPS;
        set_scale(blur, 1, 0, false, INT32_MAX);
        return;
    }
    blur->double_sums = window->type == PEL_TYPE_U16;
    set_scale(blur, total * total, (float)(total * total / 2), true,
              blur->double_sums ? 0 : INT32_MAX);
}

/* Drops the powers of two that all taps share, and returns their total then. */
static uint32_t small_taps(uint32_t *small, const float *taps, int32_t size) {
    const int32_t radius = size / 2;
    uint32_t bits = (uint32_t)taps[radius], total = bits;
    for (int32_t i = 0; i < radius; i++) {
        bits |= (uint32_t)taps[i];
        total += 2 * (uint32_t)taps[i];
    }
    const int shift = __builtin_ctz(bits);
    for (int32_t distance = 0; distance <= radius; distance++)
        small[distance] = (uint32_t)taps[radius + distance] >> shift;
    return PEL_MAX(total >> shift, 1);
}

/* Where the integer form serves, zero taps make the window square for it. */
static void plan_small(pel_blur *blur) {
    pel_window *window = &blur->window;
    const int32_t radius = PEL_MAX(PEL_MAX(window->width, window->height) / 2, 1);
    blur->is_small = pel_blur_has_byte_taps(blur) && radius <= PEL_SMALL_RADIUS &&
                     window->width % 2 && window->height % 2;
    if (!blur->is_small)
        return;
    float taps[2 * (2 * PEL_SMALL_RADIUS + 1)] = {0};
    pel_blur_build_taps(&blur->kernel, taps);
    pel_small_blur *small = &blur->small;
    const uint32_t total = small_taps(small->x_taps, taps, window->width) *
                           small_taps(small->y_taps, taps + window->width, window->height);
    small->multiplier = PEL_CEIL_DIV(UINT32_C(1) << 24, total);
    small->addend = total / 2 * small->multiplier;
    small->narrow = total > 2 && total <= 256;
    if (small->narrow) {
        const int shift = 31 - __builtin_clz(total - 1);
        small->half = total / 2;
        small->reciprocal = PEL_CEIL_DIV(UINT32_C(1) << (16 + shift), total);
        small->lowering = 1 << (16 - shift);
    }
    pel_window_make_square(window, radius);
}

static void plan_blur(const pel_item *item, const pel_border *border, pel_blur_kernel kernel,
                      pel_blur *blur) {
    *blur = (pel_blur){.window = pel_window_of(item, border, kernel.width, kernel.height),
                       .destination = pel_surface_of(item->destinations[0]),
                       .kernel = kernel};
    if (kernel.total == 0)
        plan_box(blur);
    else
        plan_gaussian(blur);
    plan_small(blur);
}

static bool stack(void *plan, int32_t images) {
    pel_blur *blur = plan;
    blur->window.layers = images;
    return blur->is_small;
}

#define BLUR_BACK_ENDS                                                                             \
    .cpu = pel_blur_cpu, PEL_LAUNCH(pel_blur_launch), .stack = stack,                              \
    .blends_colors = pel_always_blends

static pel_blur_kernel box_kernel(const pel_box_blur_options *options) {
    const int32_t width = options->width ? options->width : 3;
    return (pel_blur_kernel){.width = width, .height = options->height ? options->height : width};
}

static pel_status check_box(const void *options) {
    const pel_blur_kernel kernel = box_kernel(options);
    return pel_check_window(kernel.width, kernel.height,
                            ((const pel_box_blur_options *)options)->max_size);
}

static void plan_box_blur(const pel_item *item, void *plan) {
    const pel_box_blur_options *options = item->options;
    plan_blur(item, &options->border, box_kernel(options), plan);
}

static const pel_parameter box_parameters[] = {
    {.name = "size",
     .summary = "Of the window, odd or even.",
     .default_text = "3",
     PEL_FIELD(pel_box_blur_options, width),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_SIZE,
     .minimum = 1,
     .maximum = INT32_MAX,
     .advice = "both sides must be positive",
     .positional = true},
    PEL_BORDER_PARAMETERS(pel_box_blur_options, "reflect101"),
    PEL_MAX_SIZE_PARAMETER(pel_box_blur_options),
};

const pel_operation pel_box_blur_operation = {
    .name = "box_blur",
    .summary = "The mean of each window.",
    .equals = "cv2.blur",
    PEL_OPTIONS(pel_box_blur_options),
    PEL_PARAMETERS(box_parameters),
    .types = PEL_FILTER_TYPES,
    PEL_ONE_TO_ONE,
    .step = "blur",
    .step_syntax = "size",
    .step_summary = "The mean of each window. One number gives a square window.",
    .implementation = &(const pel_implementation){.check = check_box,
                                                  .plan = plan_box_blur,
                                                  BLUR_BACK_ENDS,
                                                  PEL_RESERVED(pel_box_blur_options)},
};

pel_status pel_box_blur(pel_queue *queue, const pel_image *source, pel_image *destination,
                        const pel_box_blur_options *options) {
    return pel_apply_one(queue, &pel_box_blur_operation, source, destination, options);
}

/* Three sigmas each way for u8, and four for finer types. */
static int32_t size_for_sigma(double sigma, pel_type type) {
    if (sigma == 0)
        return 3;
    return (int32_t)fmin(rint(sigma * (type == PEL_TYPE_U8 ? 3 : 4) * 2 + 1), INT32_MAX) | 1;
}

static pel_blur_kernel gaussian_kernel(const pel_gaussian_blur_options *options, pel_type type) {
    const double sigma_y = options->sigma_y != 0 ? options->sigma_y : options->sigma_x;
    const int32_t height = options->height ? options->height : options->width;
    return (pel_blur_kernel){options->sigma_x, sigma_y,
                             options->precise       ? 1
                             : type == PEL_TYPE_U8  ? 1 << 8
                             : type == PEL_TYPE_U16 ? 1 << 16
                                                    : 1,
                             options->width ? options->width
                                            : size_for_sigma(options->sigma_x, type),
                             height ? height : size_for_sigma(sigma_y, type)};
}

static pel_status check_gaussian_for(const pel_gaussian_blur_options *options, pel_type type) {
    const pel_blur_kernel kernel = gaussian_kernel(options, type);
    PEL_TRY(pel_check_window(kernel.width, kernel.height, options->max_size));
    if (kernel.width % 2 == 0 || kernel.height % 2 == 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "the size is %dx%d: a Gaussian's must be odd",
                        kernel.width, kernel.height);
    return PEL_OK;
}

/* u8 has the smallest window for a sigma. */
static pel_status check_gaussian(const void *options) {
    return check_gaussian_for(options, PEL_TYPE_U8);
}

static pel_status shape_gaussian(const pel_item *item, pel_shapes *shapes) {
    return check_gaussian_for(item->options, shapes->of[0].type);
}

static void plan_gaussian_blur(const pel_item *item, void *plan) {
    const pel_gaussian_blur_options *options = item->options;
    plan_blur(item, &options->border, gaussian_kernel(options, item->sources[0]->type), plan);
}

static const pel_parameter gaussian_parameters[] = {
    {.name = "size",
     .summary =
         "Of the window, which is odd. By default it follows from sigma, or is 3 without one.",
     .default_text = "None",
     PEL_FIELD(pel_gaussian_blur_options, width),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_SIZE,
     .minimum = 1,
     .maximum = INT32_MAX,
     .advice = "both sides must be positive",
     .positional = true},
    {.name = "sigma",
     .summary = "In pixels. By default it follows from the size.",
     .default_text = "None",
     PEL_FIELD(pel_gaussian_blur_options, sigma_x),
     .kind = PEL_PARAMETER_DOUBLE,
     .form = PEL_FORM_PAIR,
     .maximum = DBL_MAX,
     .advice = "use a positive number, or 0 to derive it from the size",
     .positional = true},
    PEL_BORDER_PARAMETERS(pel_gaussian_blur_options, "reflect101"),
    PEL_MAX_SIZE_PARAMETER(pel_gaussian_blur_options),
    {.name = "precise",
     .summary = "Weighs integers with floats, where OpenCV rounds the weights. The result is "
                "within 1 of torchvision's GaussianBlur.",
     .default_text = "False",
     PEL_FIELD(pel_gaussian_blur_options, precise)},
};

const pel_operation pel_gaussian_blur_operation = {
    .name = "gaussian_blur",
    .summary = "The mean of each window, weighted by a Gaussian.",
    .equals = "cv2.GaussianBlur",
    PEL_OPTIONS(pel_gaussian_blur_options),
    PEL_PARAMETERS(gaussian_parameters),
    .types = PEL_FILTER_TYPES,
    PEL_ONE_TO_ONE,
    .step = "gaussian",
    .step_syntax = "size[:sigma]",
    .step_summary = "Gaussian blur over a window with odd sides. SIGMA follows from the size "
                    "unless it is given.",
    .implementation = &(const pel_implementation){.check = check_gaussian,
                                                  .shape = shape_gaussian,
                                                  .plan = plan_gaussian_blur,
                                                  BLUR_BACK_ENDS,
                                                  PEL_RESERVED(pel_gaussian_blur_options)},
};

pel_status pel_gaussian_blur(pel_queue *queue, const pel_image *source, pel_image *destination,
                             const pel_gaussian_blur_options *options) {
    return pel_apply_one(queue, &pel_gaussian_blur_operation, source, destination, options);
}
