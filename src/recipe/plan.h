/* An image's plan: the calls that a recipe makes on it, once everything is drawn. Shapes follow
 * from options alone, so a plan is whole, or has failed, before any pixel is touched. */
#ifndef PEL_RECIPE_PLAN_H
#define PEL_RECIPE_PLAN_H

#include "recipe/recipe.h"

typedef struct pel_call {
    const pel_step *step;
    const pel_step *stage;          /* the outermost step that it comes from */
    const pel_operation *operation; /* NULL for a crop, which is a view and costs nothing */
    pel_step_options options;
} pel_call;

typedef struct pel_plan {
    pel_image shape;         /* after the calls */
    pel_tensor_options tail; /* of the last call, which writes into the tensor */
    pel_rect region;         /* of the first call, if that is a crop */
    uint64_t peak_pixels;
} pel_plan;

/* Fills in the defaults. `options` may be NULL. */
pel_status pel_settle_run_options(const pel_recipe *recipe, const pel_recipe_run_options *options,
                                  pel_recipe_run_options *settled);

/* Plans the batch's `index`-th image, and appends its pel_call structs to `calls` unless that is
 * NULL. */
pel_status pel_make_plan(const pel_recipe *recipe, const pel_image *image, size_t index,
                         const pel_recipe_run_options *options, pel_plan *plan, pel_buffer *calls);

#endif
