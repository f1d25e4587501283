/* The loader's random choices. Each has a generator of its own, keyed by what it is for, so that
 * none depends on which thread or rank makes it. */
#include "loader/loader.h"

#include <math.h>

enum { CROP_ATTEMPTS = 10 };

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static uint64_t generator(const pel_loader_plan *plan, uint64_t purpose) {
    uint64_t state = plan->options.seed;
    state = next_random(&state) ^ plan->epoch;
    state = next_random(&state) ^ purpose;
    return next_random(&state);
}

static double random_between(uint64_t *state, double low, double high) {
    return low + (high - low) * (double)(next_random(state) >> 11) * 0x1p-53;
}

size_t pel_loader_sample_count(const pel_loader_plan *plan) {
    const size_t ranks = (size_t)plan->options.world_size;
    const size_t batch_size = (size_t)plan->options.batch_size;
    return plan->options.drop_last ? plan->count / ranks / batch_size * batch_size
                                   : PEL_CEIL_DIV(plan->count, ranks);
}

void pel_loader_draw_order(pel_loader_plan *plan) {
    uint64_t state = generator(plan, UINT64_MAX);
    for (size_t i = 0; i < plan->count; i++) {
        const size_t other = plan->options.shuffle ? next_random(&state) % (i + 1) : i;
        plan->order[i] = plan->order[other];
        plan->order[other] = i;
    }
}

size_t pel_loader_index(const pel_loader_plan *plan, size_t sample) {
    const size_t place = sample * (size_t)plan->options.world_size + (size_t)plan->options.rank;
    return plan->order[place % plan->count];
}

/* The middle, as large as the range of ratios allows. */
static pel_rect central_crop(const float ratios[2], int32_t width, int32_t height) {
    const double widest = nearbyint((double)height * ratios[1]);
    const double tallest = nearbyint((double)width / ratios[0]);
    const int32_t across = (int32_t)PEL_CLAMP(widest, 1, width);
    const int32_t down = (int32_t)PEL_CLAMP(tallest, 1, height);
    return (pel_rect){(width - across) / 2, (height - down) / 2, across, down};
}

static pel_rect random_crop(const pel_loader_options *options, uint64_t *state, int32_t width,
                            int32_t height) {
    const double ratios[] = {options->crop_ratio[0], options->crop_ratio[1]};
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        const double area =
            random_between(state, options->crop_area[0], options->crop_area[1]) * width * height;
        const double ratio = exp(random_between(state, log(ratios[0]), log(ratios[1])));
        const double across = nearbyint(sqrt(area * ratio)), down = nearbyint(sqrt(area / ratio));
        if (across < 1 || across > width || down < 1 || down > height)
            continue;
        const double x = random_between(state, 0, width - across + 1);
        const double y = random_between(state, 0, height - down + 1);
        return (pel_rect){(int32_t)x, (int32_t)y, (int32_t)across, (int32_t)down};
    }
    return central_crop(options->crop_ratio, width, height);
}

pel_tensor_item pel_loader_draw_item(const pel_loader_plan *plan, size_t index, int32_t width,
                                     int32_t height) {
    uint64_t state = generator(plan, index);
    const bool heads = next_random(&state) >> 63;
    pel_tensor_item item = {.flip_horizontal = heads && plan->options.random_flip};
    if (plan->options.random_crop)
        item.crop = random_crop(&plan->options, &state, width, height);
    return item;
}
