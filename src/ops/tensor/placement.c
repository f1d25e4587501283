/* A tensor's options, and where they put a picture. */
#include "ops/tensor/placement.h"

#include "ops/resize/job.h"

typedef struct size {
    int64_t width, height;
} size;

static pel_status check_numbers(const pel_tensor_options *options) {
    if (!isfinite(options->full_scale))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.full_scale is %g: give a finite number",
                        options->full_scale);
    for (int c = 0; c < 4; c++)
        if (!isfinite(options->mean[c]) || !isfinite(options->std[c]) ||
            !isfinite(options->fill[c]))
            return pel_fail(PEL_ERROR_ARGUMENT,
                            "channel %d has mean %g, std %g and fill %g: give finite numbers", c,
                            options->mean[c], options->std[c], options->fill[c]);
    return PEL_OK;
}

pel_status pel_check_tensor_options(const pel_tensor_options *options) {
    PEL_TRY(PEL_CHECK_RESERVED(options));
    if (PEL_MIN(options->width, options->height) < 1 ||
        PEL_MAX(options->width, options->height) > PEL_MAX_SIDE)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "the tensor's size is %dx%d: give a width and a height from 1 to %d",
                        options->width, options->height, PEL_MAX_SIDE);
    if ((unsigned)options->fit > PEL_FIT_LETTERBOX)
        return pel_fail(PEL_ERROR_ARGUMENT, "options.fit is %d: use a PEL_FIT_ value",
                        (int)options->fit);
    if (options->shorter_side < 0 || (options->shorter_side && options->fit != PEL_FIT_CENTER_CROP))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "shorter_side is %d: give a positive length, and only with the centre crop",
                        options->shorter_side);
    PEL_TRY(check_numbers(options));
    return pel_check_resize_method(options->filter, options->like);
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
    PEL_TRY(pel_check_tensor_options(options));
    return pel_tensor_place(width, height, options, placement);
}
