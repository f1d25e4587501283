/* Where a tensor's options put a picture. */
#include "ops/tensor/placement.h"

#include "ops/resize/job.h"

typedef struct size {
    int64_t width, height;
} size;

pel_status pel_check_tensor_size(int32_t width, int32_t height) {
    if (PEL_MIN(width, height) < 1 || PEL_MAX(width, height) > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the tensor's size is %dx%d: give a width and a height from 1 to %d", width,
                        height, PEL_MAX_SIDE);
    return PEL_OK;
}

/* torchvision rounds the longer side down. */
static size covering(size picture, size box) {
    if (box.width * picture.height >= box.height * picture.width)
        return (size){box.width, box.width * picture.height / picture.width};
    return (size){box.height * picture.width / picture.height, box.height};
}

static size contained(size picture, size box) {
    if (box.width * picture.height <= box.height * picture.width)
        return (size){box.width, pel_proportional_side(picture.height, box.width, picture.width)};
    return (size){pel_proportional_side(picture.width, box.height, picture.height), box.height};
}

/* torchvision rounds a crop's offset half to even, and a margin down. */
static int32_t centered(int64_t length, int32_t room) {
    return length > room ? -(int32_t)rint((double)(length - room) / 2)
                         : (int32_t)(room - length) / 2;
}

pel_status pel_tensor_place(int32_t width, int32_t height, const pel_tensor_options *options,
                            pel_rect *placement) {
    PEL_TRY(pel_check_tensor_size(options->width, options->height));
    const size picture = {width, height}, tensor = {options->width, options->height};
    const size square = {options->shorter_side, options->shorter_side};
    size resized = tensor;
    if (options->fit == PEL_FIT_CENTER_CROP)
        resized = covering(picture, options->shorter_side ? square : tensor);
    else if (options->fit == PEL_FIT_LETTERBOX)
        resized = contained(picture, tensor);
    PEL_TRY(pel_check_resized_size((double)resized.width, (double)resized.height));
    *placement = (pel_rect){centered(resized.width, options->width),
                            centered(resized.height, options->height), (int32_t)resized.width,
                            (int32_t)resized.height};
    return PEL_OK;
}

pel_status pel_tensor_get_placement(int32_t width, int32_t height, pel_rect *placement,
                                    const pel_tensor_options *options) {
    if (!placement || !options)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s is NULL",
                        placement ? "options, which holds the tensor's size," : "placement");
    if (width < 1 || height < 1)
        return pel_fail(PEL_ERROR_ARGUMENT, "the picture is %dx%d: give positive sides", width,
                        height);
    PEL_TRY(pel_operation_check(&pel_to_tensor_operation, options));
    return pel_tensor_place(width, height, options, placement);
}
