/* Makes an image's draws, and lists the calls that they lead to. */
#include "recipe/plan.h"

#include "core/buffer.h"
#include "core/image.h"
#include "ops/op.h"
#include "ops/tensor/placement.h"
#include "recipe/random.h"

#include <inttypes.h>
#include <isopel/pixel.h>
#include <math.h>

enum { CROP_ATTEMPTS = 10 };

typedef struct planner {
    const pel_recipe *recipe;
    const pel_recipe_run_options *options;
    const pel_step *stage;
    pel_plan *plan;
    pel_buffer *calls;
    size_t call_count;
} planner;

/* A sample's generators are stretches of one sequence, far apart. The first number of each decides
 * a chance, and the others are a step's draws. */
static uint64_t generator(uint64_t key, uint32_t number) {
    return pel_random_skip(key, (uint64_t)number << 32);
}

static bool happens(const pel_step *step, uint64_t key) {
    uint64_t state = generator(key, step->chance_number);
    return pel_random_between(&state, 0, 1) >= 1 - step->chance;
}

static size_t draw_below(uint64_t *state, size_t count) {
    return (size_t)pel_random_between(state, 0, (double)count);
}

static pel_status draw_options(const pel_step *step, uint64_t *state, pel_step_options *options) {
    size_t count;
    const pel_alternative *first = pel_step_alternatives(step, &count);
    *options = step->options;
    for (size_t i = 0; i < count; i += first[i].rivals + 1) {
        const pel_alternative *value =
            &first[i + (first[i].rivals ? draw_below(state, first[i].rivals + 1) : 0)];
        double numbers[PEL_MAX_VALUES];
        for (size_t n = 0; n < value->count; n++) {
            const double low = value->low[n], high = value->high[n];
            numbers[n] = low == high ? low
                         : value->parameter->kind == PEL_PARAMETER_INTEGER
                             ? low + (double)draw_below(state, (size_t)(high - low + 1))
                             : pel_random_between(state, low, high);
        }
        PEL_TRY(pel_parameter_set(value->parameter, options, numbers, value->count));
    }
    return PEL_OK;
}

/* The middle, as large as the range of ratios allows. */
static pel_rect central_crop(const float ratios[2], int32_t width, int32_t height) {
    const double widest = nearbyint((double)height * ratios[1]);
    const double tallest = nearbyint((double)width / ratios[0]);
    const int32_t across = (int32_t)PEL_CLAMP(widest, 1, width);
    const int32_t down = (int32_t)PEL_CLAMP(tallest, 1, height);
    return (pel_rect){(width - across) / 2, (height - down) / 2, across, down};
}

static pel_rect draw_crop(const pel_random_crop_options *options, uint64_t *state, int32_t width,
                          int32_t height) {
    const double ratios[] = {options->ratio[0], options->ratio[1]};
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        const double area =
            pel_random_between(state, options->area[0], options->area[1]) * width * height;
        const double ratio = exp(pel_random_between(state, log(ratios[0]), log(ratios[1])));
        const double across = nearbyint(sqrt(area * ratio)), down = nearbyint(sqrt(area / ratio));
        if (across < 1 || across > width || down < 1 || down > height)
            continue;
        const double x = pel_random_between(state, 0, width - across + 1);
        const double y = pel_random_between(state, 0, height - down + 1);
        return (pel_rect){(int32_t)x, (int32_t)y, (int32_t)across, (int32_t)down};
    }
    return central_crop(options->ratio, width, height);
}

static pel_status append_call(planner *self, const pel_step *step, const pel_operation *operation,
                              const pel_step_options *options) {
    self->call_count++;
    const pel_call call = {step, self->stage, operation, *options};
    return self->calls ? pel_buffer_append(self->calls, &call, sizeof call) : PEL_OK;
}

static pel_status plan_crop(planner *self, const pel_step *step, pel_rect rect) {
    pel_image *shape = &self->plan->shape;
    if (self->call_count == 0 && self->options->cropped)
        rect = (pel_rect){0, 0, shape->width, shape->height};
    PEL_TRY(pel_check_rect(rect, shape->width, shape->height, "the rectangle"));
    if (self->call_count == 0)
        self->plan->region = rect;
    shape->width = rect.width;
    shape->height = rect.height;
    return append_call(self, step, NULL, &(pel_step_options){.crop.rect = rect});
}

static pel_status plan_call(planner *self, const pel_step *step, const pel_operation *operation,
                            const pel_step_options *options) {
    pel_plan *plan = self->plan;
    const pel_image sources[PEL_MAX_OPERANDS] = {plan->shape, plan->shape};
    pel_image results[PEL_MAX_OPERANDS];
    const pel_status status = pel_operation_get_shapes(operation, sources, results, options);
    /* Once its options are checked, resizing refuses nothing else. */
    if (status < 0 && operation == &pel_resize_operation &&
        (operation->types & PEL_BIT(plan->shape.type)))
        return pel_fail(PEL_ERROR_LIMIT, "%s, whatever --max-pixels allows", pel_last_error());
    PEL_TRY(status);
    const uint64_t pixels = (uint64_t)results->width * (uint64_t)results->height;
    if (pixels > self->options->max_pixels)
        return pel_fail(PEL_ERROR_LIMIT,
                        "the result would be %dx%d, past the limit of %" PRIu64
                        " pixels: raise --max-pixels (max_pixels) if that is meant",
                        results->width, results->height, self->options->max_pixels);
    plan->shape = *results;
    plan->peak_pixels = PEL_MAX(plan->peak_pixels, pixels);
    return append_call(self, step, operation, options);
}

static pel_status plan_premultiply(planner *self, const pel_step *step, bool undo) {
    return plan_call(self, step, &pel_premultiply_operation,
                     &(pel_step_options){.premultiply.undo = undo});
}

/* Plans a step's operation, and with a `type` the conversion of its result. An operation that
 * blends colours works on their products with alpha, if the step asks for that. */
static pel_status plan_operation(planner *self, const pel_step *step,
                                 const pel_operation *operation, const pel_step_options *options,
                                 pel_type type) {
    const pel_image *shape = &self->plan->shape;
    const pel_implementation *inside = operation->implementation;
    const bool weighs = step->weighs_alpha && pel_has_alpha(shape->layout) &&
                        (pel_premultiply_operation.types & PEL_BIT(shape->type)) &&
                        inside->blends_colors && inside->blends_colors(shape, options);
    if (weighs)
        PEL_TRY(plan_premultiply(self, step, false));
    PEL_TRY(plan_call(self, step, operation, options));
    if (type && type != shape->type)
        PEL_TRY(plan_call(self, step, &pel_convert_type_operation,
                          &(pel_step_options){.type.type = type}));
    return weighs ? plan_premultiply(self, step, true) : PEL_OK;
}

/* A recipe states `fill` and `full_scale` for 8 bits, so that they mean the same in any file. */
static pel_tensor_options scaled_to_depth(pel_tensor_options options, pel_type type) {
    const float factor = type == PEL_TYPE_U16 ? (float)UINT16_MAX / UINT8_MAX : 1;
    for (size_t c = 0; c < PEL_COUNT(options.fill); c++)
        options.fill[c] *= factor;
    options.full_scale *= factor;
    return options;
}

/* A sample of a tensor that is not normalised is a picture. It is u8 or f32, which holds any other
 * type's values. */
static pel_status plan_fit(planner *self, const pel_step *step, const pel_tensor_options *fit) {
    const pel_type type = self->plan->shape.type;
    pel_step_options options = {.tensor = scaled_to_depth(*fit, type)};
    options.tensor.type = type == PEL_TYPE_U8 ? PEL_TYPE_U8 : PEL_TYPE_F32;
    options.tensor.order = PEL_TENSOR_NHWC;
    options.tensor.full_scale = 1;
    return plan_operation(self, step, &pel_to_tensor_operation, &options, type);
}

static pel_status plan_step(planner *self, const pel_step *step, uint64_t key);

static pel_status plan_group(planner *self, const pel_step *group, pel_n_of_options choice,
                             uint64_t key, uint64_t *state) {
    const pel_step *steps = self->recipe->steps;
    uint8_t members[PEL_MAX_STEPS];
    size_t count = 0;
    for (size_t i = (size_t)(group - steps) + 1; i < group->next; i = steps[i].next)
        members[count++] = (uint8_t)i;
    for (size_t i = 0; i < count && group->type.role == PEL_ROLE_ALL_OF; i++)
        PEL_TRY(plan_step(self, &steps[members[i]], key));
    /* Each turn has a key of its own, so a member that comes twice draws anew. */
    for (int32_t turn = 0; turn < choice.count && count > 0; turn++) {
        const size_t place = draw_below(state, count), member = members[place];
        if (!choice.repeat)
            members[place] = members[--count];
        PEL_TRY(plan_step(self, &steps[member], pel_random_next(state)));
    }
    return PEL_OK;
}

static pel_status finish_tail(pel_plan *plan, const pel_tensor_options *values) {
    pel_tensor_options *tail = &plan->tail;
    if (!tail->width) {
        tail->width = plan->shape.width;
        tail->height = plan->shape.height;
        tail->filter = PEL_FILTER_NEAREST;
    }
    tail->type = values->type;
    tail->order = values->order;
    tail->full_scale = values->full_scale;
    memcpy(tail->mean, values->mean, sizeof tail->mean);
    memcpy(tail->std, values->std, sizeof tail->std);
    *tail = scaled_to_depth(*tail, plan->shape.type);
    pel_rect placement; /* a sliver may be too long once its shorter side is resized */
    if (pel_tensor_place(plan->shape.width, plan->shape.height, tail, &placement) < 0)
        return PEL_ERROR_LIMIT;
    /* This runs for every file of a loader, and any tensor takes u8. */
    pel_image results[PEL_MAX_OPERANDS];
    return plan->shape.type == PEL_TYPE_U8
               ? PEL_OK
               : pel_operation_get_shapes(&pel_to_tensor_operation, &plan->shape, results, tail);
}

/* The steps of the tail make no calls of their own, but add to the options of the last. */
static pel_status extend_tail(pel_plan *plan, const pel_step *step,
                              const pel_step_options *options) {
    pel_tensor_options *tail = &plan->tail;
    const pel_resize_options *resize = &options->resize;
    const pel_flip_direction flip = options->flip.direction;
    if (step->type.role == PEL_ROLE_TENSOR)
        return finish_tail(plan, &options->tensor);
    if (step->type.role == PEL_ROLE_FIT) {
        *tail = options->tensor;
    } else if (step->type.row == &pel_resize_operation) {
        *tail = (pel_tensor_options){.width = resize->width,
                                     .height = resize->height,
                                     .filter = resize->filter,
                                     .like = resize->like,
                                     .antialias = resize->antialias};
    } else {
        tail->flip_horizontal ^= flip == PEL_FLIP_HORIZONTAL || flip == PEL_FLIP_BOTH;
        tail->flip_vertical ^= flip == PEL_FLIP_VERTICAL || flip == PEL_FLIP_BOTH;
    }
    return PEL_OK;
}

static pel_status plan_action(planner *self, const pel_step *step, pel_step_options *options,
                              uint64_t *state) {
    const pel_image *shape = &self->plan->shape;
    const int channels = pel_layout_channels(shape->layout);
    if (step->channels && step->channels != (size_t)channels)
        return pel_fail(PEL_ERROR_ARGUMENT, "there are %zu values, but the image has %d channels",
                        step->channels, channels);
    if (step >= self->recipe->steps + self->recipe->tail)
        return extend_tail(self->plan, step, options);
    switch (step->type.role) {
    case PEL_ROLE_RANDOM_CROP:
        return plan_crop(self, step,
                         draw_crop(&options->random_crop, state, shape->width, shape->height));
    case PEL_ROLE_FIT:
        return plan_fit(self, step, &options->tensor);
    case PEL_ROLE_DIFF:
        return plan_call(self, step, &pel_absdiff_operation, options);
    default:
        if (step->type.row == &pel_crop_operation)
            return plan_crop(self, step, options->crop.rect);
        pel_step_keep_alpha(step, shape, options);
        return plan_operation(self, step, step->type.row, options, PEL_TYPE_DEFAULT);
    }
}

static pel_status plan_step(planner *self, const pel_step *step, uint64_t key) {
    if (!happens(step, key))
        return PEL_OK;
    uint64_t state = pel_random_skip(generator(key, step->draw_number), 1);
    pel_step_options options;
    PEL_TRY(pel_blame_step(step, draw_options(step, &state, &options)));
    return pel_is_group(step) ? plan_group(self, step, options.n_of, key, &state)
                              : pel_blame_step(step, plan_action(self, step, &options, &state));
}

pel_status pel_make_plan(const pel_recipe *recipe, const pel_image *image, size_t index,
                         const pel_recipe_run_options *options, pel_plan *plan, pel_buffer *calls) {
    *plan = (pel_plan){.shape = {.width = image->width,
                                 .height = image->height,
                                 .type = image->type,
                                 .layout = image->layout},
                       .peak_pixels = (uint64_t)image->width * (uint64_t)image->height};
    planner self = {recipe, options, .plan = plan, .calls = calls};
    const uint64_t key = pel_random_start(options->seed, options->epoch,
                                          options->samples ? options->samples[index] : index);
    for (size_t i = 0; i < recipe->count; i = recipe->steps[i].next) {
        self.stage = &recipe->steps[i];
        PEL_TRY(plan_step(&self, self.stage, key));
    }
    return PEL_OK;
}

pel_status pel_settle_run_options(const pel_recipe *recipe, const pel_recipe_run_options *options,
                                  pel_recipe_run_options *settled) {
    if (!recipe)
        return pel_fail(PEL_ERROR_ARGUMENT, "recipe is NULL: make one with pel_recipe_parse()");
    *settled = options ? *options : (pel_recipe_run_options){0};
    settled->max_pixels = settled->max_pixels ? settled->max_pixels : PEL_DEFAULT_MAX_PIXELS;
    return PEL_CHECK_RESERVED(settled);
}

pel_status pel_recipe_predict(const pel_recipe *recipe, const pel_image *image,
                              pel_recipe_forecast *forecast,
                              const pel_recipe_run_options *options) {
    if (!image || !forecast)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL", image ? "forecast" : "image");
    *forecast = (pel_recipe_forecast){0};
    pel_recipe_run_options settled;
    PEL_TRY(pel_settle_run_options(recipe, options, &settled));
    PEL_TRY(pel_check_shape(pel_image_shape(image), "image"));
    pel_plan plan;
    const pel_status status = pel_make_plan(recipe, image, 0, &settled, &plan, NULL);
    forecast->peak_pixels = plan.peak_pixels;
    PEL_TRY(status);
    forecast->width = plan.tail.width ? plan.tail.width : plan.shape.width;
    forecast->height = plan.tail.height ? plan.tail.height : plan.shape.height;
    forecast->layout = plan.shape.layout;
    forecast->region = plan.region;
    return PEL_OK;
}
