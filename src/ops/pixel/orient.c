/* Cropping, flipping, rotating and EXIF's orientations. */
#include "ops/pixel/move.h"

#include <isopel/pixel.h>

static pel_status shape_cropped(const pel_item *item, pel_shapes *shapes) {
    const pel_rect rect = ((const pel_crop_options *)item->options)->rect;
    PEL_TRY(pel_check_rect(rect, shapes->of[0].width, shapes->of[0].height, "the rectangle"));
    shapes->of[0].width = rect.width;
    shapes->of[0].height = rect.height;
    return PEL_OK;
}

static void plan_crop(const pel_item *item, void *plan) {
    const pel_rect rect = ((const pel_crop_options *)item->options)->rect;
    const pel_surface part = pel_surface_part(pel_surface_of(item->sources[0]), rect);
    pel_plan_copy(plan, part, pel_surface_of(item->destinations[0]));
}

static const pel_parameter crop_parameters[] = {
    {.name = "rect",
     .summary = "The part to keep, which lies inside the image.",
     PEL_FIELD(pel_crop_options, rect),
     .kind = PEL_PARAMETER_INTEGER,
     .form = PEL_FORM_RECT,
     .maximum = PEL_MAX_SIDE,
     .positional = true},
};

const pel_operation pel_crop_operation = {
    .name = "crop",
    .summary = "Copies a rectangle. A view crops without copying.",
    .equals = "slicing an array",
    PEL_OPTIONS(pel_crop_options),
    PEL_PARAMETERS(crop_parameters),
    .types = PEL_ALL_TYPES,
    PEL_ONE_TO_ONE,
    .step = "crop",
    .step_syntax = "rect",
    .step_summary = "Keeps the W by H pixels whose top left corner is at X, Y.",
    .implementation = &(const pel_implementation){.shape = shape_cropped,
                                                  .plan = plan_crop,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_crop_options)},
};

pel_status pel_crop(pel_queue *queue, const pel_image *source, pel_image *destination,
                    pel_rect rect) {
    return pel_apply_one(queue, &pel_crop_operation, source, destination,
                         &(pel_crop_options){.rect = rect});
}

static pel_status shape_as(int32_t orientation, pel_shape *shape) {
    if (pel_swaps_axes(orientation))
        *shape = (pel_shape){shape->height, shape->width, shape->type, shape->layout};
    return PEL_OK;
}

static pel_surface upside_down(pel_surface surface) {
    surface.data = pel_surface_row(&surface, surface.height - 1);
    surface.pitch = -surface.pitch;
    return surface;
}

static void plan_as(int32_t orientation, const pel_item *item, pel_move *move) {
    const pel_surface source = pel_surface_of(item->sources[0]),
                      destination = pel_surface_of(item->destinations[0]);
    const pel_turn turn = {pel_mirrors_y(orientation) ? upside_down(source) : source,
                           orientation >= 7 ? upside_down(destination) : destination,
                           pel_swaps_axes(orientation)};
    if (orientation == 1 || orientation == 4) {
        pel_plan_copy(move, turn.source, turn.destination);
        return;
    }
    move->kind = PEL_MOVE_TURN;
    move->turn = turn;
}

static void plan_flip(const pel_item *item, void *plan) {
    static const int32_t orientations[] = {[PEL_FLIP_NONE] = 1,
                                           [PEL_FLIP_HORIZONTAL] = 2,
                                           [PEL_FLIP_VERTICAL] = 4,
                                           [PEL_FLIP_BOTH] = 3};
    plan_as(orientations[((const pel_flip_options *)item->options)->direction], item, plan);
}

static const char *const directions[] = {"none", "horizontal", "vertical", "both"};

static const pel_parameter flip_parameters[] = {
    {.name = "direction",
     .summary = "In a horizontal flip, left and right change places.",
     PEL_FIELD(pel_flip_options, direction),
     PEL_CHOICES(directions),
     .positional = true},
};

const pel_operation pel_flip_operation = {
    .name = "flip",
    .summary = "Mirrors the image.",
    .equals = "cv2.flip",
    PEL_OPTIONS(pel_flip_options),
    PEL_PARAMETERS(flip_parameters),
    .types = PEL_ALL_TYPES,
    PEL_ONE_TO_ONE,
    .step = "flip",
    .step_syntax = "direction",
    .implementation = &(const pel_implementation){.plan = plan_flip,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_flip_options)},
};

pel_status pel_flip(pel_queue *queue, const pel_image *source, pel_image *destination,
                    pel_flip_direction direction) {
    return pel_apply_one(queue, &pel_flip_operation, source, destination,
                         &(pel_flip_options){.direction = direction});
}

static pel_status check_rotation(const void *options) {
    const int32_t degrees = ((const pel_rotate_options *)options)->degrees;
    if (degrees % 90 != 0)
        return pel_fail(PEL_ERROR_ARGUMENT, "degrees is %d: use a multiple of 90", degrees);
    return PEL_OK;
}

static int32_t orientation_of_rotation(const pel_rotate_options *options) {
    static const int32_t orientations[] = {1, 6, 3, 8};
    return orientations[(uint32_t)(options->degrees / 90) % 4];
}

static pel_status shape_rotated(const pel_item *item, pel_shapes *shapes) {
    return shape_as(orientation_of_rotation(item->options), &shapes->of[0]);
}

static void plan_rotation(const pel_item *item, void *plan) {
    plan_as(orientation_of_rotation(item->options), item, plan);
}

static const pel_parameter rotate_parameters[] = {
    {.name = "degrees",
     .summary = "Clockwise, and any multiple of 90.",
     PEL_FIELD(pel_rotate_options, degrees),
     .kind = PEL_PARAMETER_INTEGER,
     .positional = true},
};

const pel_operation pel_rotate_operation = {
    .name = "rotate",
    .summary = "Turns the image by right angles.",
    .equals = "cv2.rotate",
    PEL_OPTIONS(pel_rotate_options),
    PEL_PARAMETERS(rotate_parameters),
    .types = PEL_ALL_TYPES,
    PEL_ONE_TO_ONE,
    .step = "rotate",
    .step_syntax = "degrees",
    .step_summary = "Turns the image clockwise, by a multiple of 90 degrees.",
    .implementation = &(const pel_implementation){.check = check_rotation,
                                                  .shape = shape_rotated,
                                                  .plan = plan_rotation,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_rotate_options)},
};

pel_status pel_rotate(pel_queue *queue, const pel_image *source, pel_image *destination,
                      int32_t degrees) {
    return pel_apply_one(queue, &pel_rotate_operation, source, destination,
                         &(pel_rotate_options){.degrees = degrees});
}

static pel_status shape_oriented(const pel_item *item, pel_shapes *shapes) {
    return shape_as(((const pel_orient_options *)item->options)->orientation, &shapes->of[0]);
}

static void plan_orientation(const pel_item *item, void *plan) {
    plan_as(((const pel_orient_options *)item->options)->orientation, item, plan);
}

static const pel_parameter orient_parameters[] = {
    {.name = "orientation",
     .summary = "EXIF's number for how the image is stored; 5 transposes.",
     PEL_FIELD(pel_orient_options, orientation),
     .kind = PEL_PARAMETER_INTEGER,
     .minimum = 1,
     .maximum = 8,
     .positional = true},
};

const pel_operation pel_orient_operation = {
    .name = "orient",
    .summary = "Turns a stored image upright, by a rotation and a flip in one pass.",
    .equals = "Pillow's ImageOps.exif_transpose",
    PEL_OPTIONS(pel_orient_options),
    PEL_PARAMETERS(orient_parameters),
    .types = PEL_ALL_TYPES,
    PEL_ONE_TO_ONE,
    .step = "orient",
    .step_syntax = "orientation",
    .step_summary = "Turns upright an image that is stored with this EXIF orientation, 1 to 8.",
    .implementation = &(const pel_implementation){.shape = shape_oriented,
                                                  .plan = plan_orientation,
                                                  PEL_MOVE_BACK_ENDS,
                                                  PEL_RESERVED(pel_orient_options)},
};

pel_status pel_orient(pel_queue *queue, const pel_image *source, pel_image *destination,
                      int32_t orientation) {
    return pel_apply_one(queue, &pel_orient_operation, source, destination,
                         &(pel_orient_options){.orientation = orientation});
}
