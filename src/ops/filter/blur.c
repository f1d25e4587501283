/* Turns box and Gaussian options into the taps and the scale that give OpenCV's results. */
#include "ops/filter/blur_math.h"

/* Floats hold every integer below this. */
static const double exact_in_float = 1 << 24;

/* Up to this many taps in both passes, float sums stay well within 1e-5 of full scale. */
enum { MOST_FLOAT_TAPS = 64 };

static void set_scale(pel_blur *blur, double total, float bias, bool truncate,
                      int32_t double_from) {
    blur->scale = (pel_blur_scale){1 / total, (float)(1 / total), bias, truncate, double_from};
}

static void plan_box(pel_blur *blur, float *taps) {
    const pel_window *window = &blur->window;
    const int32_t area = window->width * window->height;
    for (int32_t i = 0; i < window->width + window->height; i++)
        taps[i] = 1;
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
    double side = 0;
    for (int32_t distance = radius; distance > 0; distance--)
        side += gaussian_weight(radius, sigma, distance);
    const double centre = gaussian_weight(radius, sigma, 0);
    const double normalise = 1 / (2 * side + centre);

    double error = 0, remainder = total;
    for (int32_t distance = radius; distance > 0; distance--) {
        const double ideal = gaussian_weight(radius, sigma, distance) * normalise * total + error;
        const double tap = total == 1 ? ideal : rint(ideal);
        error = ideal - tap;
        remainder -= 2 * tap;
        taps[radius - distance] = taps[radius + distance] = (float)tap;
    }
    taps[radius] = (float)(total == 1 ? centre * normalise : remainder);
}

static void plan_gaussian(pel_blur *blur, float *taps, double sigma_x, double sigma_y) {
    const pel_window *window = &blur->window;
    const double total = window->type == PEL_TYPE_U8    ? 1 << 8
                         : window->type == PEL_TYPE_U16 ? 1 << 16
                                                        : 1;
    gaussian_taps(taps, window->width, sigma_x, total);
    gaussian_taps(taps + window->width, window->height, sigma_y, total);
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
    blur->is_small = window->type == PEL_TYPE_U8 && radius <= PEL_SMALL_RADIUS &&
                     window->width % 2 && window->height % 2;
    if (!blur->is_small)
        return;
    pel_small_blur *small = &blur->small;
    const uint32_t total = small_taps(small->x_taps, blur->taps, window->width) *
                           small_taps(small->y_taps, blur->taps + window->width, window->height);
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

static pel_status run(pel_queue *queue, pel_blur *blur) {
    plan_small(blur);
    if (!(PEL_HAS_GPU && queue->on_gpu))
        return pel_blur_cpu(queue, blur);
    if (blur->is_small)
        return pel_small_blur_cuda(queue, blur);
    return pel_medium_blur_fits(queue, blur) ? pel_medium_blur_cuda(queue, blur)
                                             : pel_blur_cuda(queue, blur);
}

/* `sigmas` is NULL for a box. */
static pel_status blur_window(pel_queue *queue, const pel_image *source, pel_image *destination,
                              const pel_border *border, const pel_window *window,
                              const double *sigmas) {
    bool allocated;
    PEL_TRY(pel_window_prepare(queue, source, border, destination, "destination", source->type,
                               &allocated));
    pel_block *taps;
    pel_status status = pel_scratch_acquire(
        queue, PEL_MEMORY_HOST, (size_t)(window->width + window->height) * sizeof(float), &taps);
    if (status == PEL_OK) {
        pel_blur blur = {.window = *window, .destination = *destination, .taps = taps->data};
        if (sigmas)
            plan_gaussian(&blur, taps->data, sigmas[0], sigmas[1]);
        else
            plan_box(&blur, taps->data);
        status = run(queue, &blur);
        pel_scratch_release(&taps);
    }
    return pel_finish_destination(destination, allocated, status);
}

pel_status pel_box_blur(pel_queue *queue, const pel_image *source, pel_image *destination,
                        const pel_box_blur_options *options) {
    const pel_box_blur_options given = options ? *options : (pel_box_blur_options){0};
    pel_window window;
    PEL_TRY(PEL_CHECK_RESERVED(&given));
    PEL_TRY(pel_window_open(&window, queue, source, &given.border));
    const int32_t width = given.width ? given.width : 3;
    PEL_TRY(pel_window_resize(&window, width, given.height ? given.height : width, given.max_size));
    return blur_window(queue, source, destination, &given.border, &window, NULL);
}

static pel_status check_sigma(double sigma, const char *name) {
    if (sigma >= 0 && isfinite(sigma))
        return PEL_OK;
    return pel_fail(PEL_ERROR_ARGUMENT,
                    "options.%s is %g: use a positive number, or 0 to derive it from the size",
                    name, sigma);
}

/* Three sigmas each way for u8, and four for finer types. */
static int32_t size_for_sigma(double sigma, pel_type type) {
    if (sigma == 0)
        return 3;
    return (int32_t)fmin(rint(sigma * (type == PEL_TYPE_U8 ? 3 : 4) * 2 + 1), INT32_MAX) | 1;
}

pel_status pel_gaussian_blur(pel_queue *queue, const pel_image *source, pel_image *destination,
                             const pel_gaussian_blur_options *options) {
    const pel_gaussian_blur_options given = options ? *options : (pel_gaussian_blur_options){0};
    pel_window window;
    PEL_TRY(PEL_CHECK_RESERVED(&given));
    PEL_TRY(pel_window_open(&window, queue, source, &given.border));
    PEL_TRY(check_sigma(given.sigma_x, "sigma_x"));
    PEL_TRY(check_sigma(given.sigma_y, "sigma_y"));
    const double sigmas[2] = {given.sigma_x, given.sigma_y != 0 ? given.sigma_y : given.sigma_x};
    const int32_t width = given.width ? given.width : size_for_sigma(sigmas[0], source->type);
    const int32_t height = given.height  ? given.height
                           : given.width ? given.width
                                         : size_for_sigma(sigmas[1], source->type);
    PEL_TRY(pel_window_resize(&window, width, height, given.max_size));
    if (width % 2 == 0 || height % 2 == 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the kernel's width and height are %dx%d: a Gaussian needs odd ones", width,
                        height);
    return blur_window(queue, source, destination, &given.border, &window, sigmas);
}
