/* Builds the list of steps and runs images through it. */
#include "step.h"

#include "path.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const step_type *const step_types[] = {
#define STEP(name) &name##_step,
#include "steps/list.h"
#undef STEP
    NULL,
};

static pel_status blame_step(const step *self, pel_status status) {
    if (status >= 0)
        return status;
    return pel_fail(status, "--%s%s%.80s: %s", self->type->name, self->argument ? " " : "",
                    self->argument ? self->argument : "", pel_last_error());
}

pel_status steps_add(step_list *steps, const step_type *type, const char *argument, pel_like like) {
    if (steps->count == MAX_STEPS)
        return pel_fail(PEL_ERROR_LIMIT, "there are more steps than the limit of %d", MAX_STEPS);
    step *added = &steps->items[steps->count];
    *added = (step){.type = type, .argument = argument, .like = like};
    if (steps->count > 0) {
        added->border = added[-1].border;
        added->max_kernel_size = added[-1].max_kernel_size;
    }
    if (type->state_size && !(added->state = calloc(1, type->state_size)))
        return fail_memory();
    steps->count++;
    return type->parse ? blame_step(added, type->parse(added, argument)) : PEL_OK;
}

void steps_free(step_list *steps) {
    while (steps->count > 0)
        free(steps->items[--steps->count].state);
}

bool steps_keep_profile(const step_list *steps) {
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].drops_profile)
            return false;
    return true;
}

/* The result's count of pixels. Sides are held where their product cannot overflow. */
static uint64_t predict(const step *self, int64_t *width, int64_t *height) {
    if (self->type->predict_size)
        self->type->predict_size(self, width, height);
    *width = PEL_CLAMP(*width, 1, INT32_MAX);
    *height = PEL_CLAMP(*height, 1, INT32_MAX);
    return (uint64_t)(*width * *height);
}

uint64_t steps_peak_pixels(const step_list *steps, int64_t width, int64_t height) {
    uint64_t peak = (uint64_t)(width * height);
    for (size_t i = 0; i < steps->count; i++) {
        const uint64_t pixels = predict(&steps->items[i], &width, &height);
        peak = PEL_MAX(peak, pixels);
    }
    return peak;
}

static pel_status check_limit(const step_list *steps, const step *self, const pel_image *source) {
    int64_t width = source->width, height = source->height;
    if (predict(self, &width, &height) <= steps->max_pixels)
        return PEL_OK;
    return pel_fail(PEL_ERROR_LIMIT,
                    "the result would be %" PRId64 "x%" PRId64 ", past the limit of %" PRIu64
                    " pixels: raise --max-pixels if that is meant",
                    width, height, steps->max_pixels);
}

static void replace(pel_image *image, const pel_image *result) {
    if (!result->data)
        return;
    pel_image_free(image);
    *image = *result;
}

static pel_status apply_step(pipeline *self, size_t index, pel_image *image) {
    const step *current = &self->steps->items[index];
    if (!current->type->apply)
        return PEL_OK;
    pel_image result = {0};
    pel_status status = check_limit(self->steps, current, image);
    if (status == PEL_OK)
        status = current->type->apply(current, (step_run){self->queue, &self->kept[index]}, image,
                                      &result);
    replace(image, &result);
    if (status < 0)
        pel_image_free(image);
    return blame_step(current, status);
}

/* Says whether the step took all the images at once. If not, they are as they were. */
static bool apply_step_at_once(pipeline *self, size_t index, pel_image *images, size_t count) {
    const step *current = &self->steps->items[index];
    if (!current->type->apply_batch || count < 2)
        return false;
    pel_image sources[MAX_BATCH] = {0}, results[MAX_BATCH] = {0};
    size_t live = 0;
    for (size_t i = 0; i < count; i++) {
        if (!images[i].data)
            continue;
        if (check_limit(self->steps, current, &images[i]) < 0)
            return false;
        sources[live++] = images[i];
    }
    const step_run run = {self->queue, &self->kept[index]};
    const bool done =
        live == 0 || current->type->apply_batch(current, run, sources, live, results) >= 0;
    for (size_t i = 0, next = 0; i < count; i++)
        if (images[i].data && done)
            replace(&images[i], &results[next++]);
        else if (images[i].data)
            pel_image_free(&results[next++]);
    return done;
}

pel_status pipeline_apply(pipeline *self, pel_image *image) {
    for (size_t index = 0; index < self->steps->count; index++)
        PEL_TRY(apply_step(self, index, image));
    return PEL_OK;
}

void pipeline_apply_batch(pipeline *self, pel_image *images, pel_result *results, size_t count) {
    for (size_t index = 0; index < self->steps->count; index++) {
        if (apply_step_at_once(self, index, images, count))
            continue;
        for (size_t i = 0; i < count; i++) {
            const pel_status status = images[i].data ? apply_step(self, index, &images[i]) : PEL_OK;
            if (status < 0) {
                results[i].status = status;
                snprintf(results[i].message, sizeof results[i].message, "%s", pel_last_error());
            }
        }
    }
}

void pipeline_reset(pipeline *self) {
    for (size_t i = 0; i < self->steps->count; i++)
        pel_image_free(&self->kept[i]);
}
