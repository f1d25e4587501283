#include "ops/filter/gradient_math.h"

enum { X, Y, MAGNITUDE, ANGLE, OUTPUTS };

static const char *const output_names[OUTPUTS] = {"x", "y", "magnitude", "angle"};

static const struct {
    const char *name;
    int32_t side, centre;
} kernels[] = {
    [PEL_GRADIENT_SOBEL] = {"sobel", 1, 2},
    [PEL_GRADIENT_PREWITT] = {"prewitt", 1, 1},
    [PEL_GRADIENT_SCHARR] = {"scharr", 3, 10},
};

const char *pel_gradient_kernel_name(pel_gradient_kernel kernel) {
    return (size_t)kernel < PEL_COUNT(kernels) ? kernels[kernel].name : NULL;
}

const char *pel_norm_name(pel_norm norm) {
    return norm == PEL_NORM_L2 ? "l2" : norm == PEL_NORM_L1 ? "l1" : NULL;
}

static pel_status check_options(const pel_gradient_options *options) {
    if (!pel_gradient_kernel_name(options->kernel))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.kernel is %d: use a PEL_GRADIENT_ value",
                        (int)options->kernel);
    if (!pel_norm_name(options->norm))
        return pel_fail(PEL_ERROR_ARGUMENT, "options.norm is %d: use a PEL_NORM_ value",
                        (int)options->norm);
    return PEL_CHECK_RESERVED(options);
}

static pel_type default_type(const pel_image *source, pel_image *const *outputs) {
    for (int i = X; i <= MAGNITUDE; i++)
        if (outputs[i] && outputs[i]->data)
            return outputs[i]->type;
    return source->type == PEL_TYPE_U8 ? PEL_TYPE_S16 : PEL_TYPE_F32;
}

static pel_status prepare_outputs(pel_queue *queue, const pel_image *source,
                                  const pel_border *border, pel_type type,
                                  pel_image *const *outputs, bool *allocated) {
    for (int i = 0; i < OUTPUTS; i++) {
        if (!outputs[i])
            continue;
        PEL_TRY(pel_window_prepare(queue, source, border, outputs[i], output_names[i],
                                   i == ANGLE ? PEL_TYPE_F32 : type, &allocated[i]));
        for (int other = 0; other < i; other++)
            if (outputs[other] && pel_check_disjoint(outputs[other], false, outputs[i]) < 0)
                return pel_fail(PEL_ERROR_ARGUMENT, "%s and %s overlap: give each its own image",
                                output_names[other], output_names[i]);
    }
    return PEL_OK;
}

pel_status pel_gradient(pel_queue *queue, const pel_image *source, pel_image *x, pel_image *y,
                        pel_image *magnitude, pel_image *angle,
                        const pel_gradient_options *options) {
    const pel_gradient_options given = options ? *options : (pel_gradient_options){0};
    pel_gradients job = {.norm = given.norm};
    PEL_TRY(check_options(&given));
    PEL_TRY(pel_window_open(&job.window, queue, source, &given.border));
    PEL_TRY(pel_window_resize(&job.window, 3, 3, 0));
    if (!x && !y && !magnitude && !angle)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "x, y, magnitude and angle are all NULL: give at least one destination");

    pel_image *const outputs[OUTPUTS] = {x, y, magnitude, angle};
    bool allocated[OUTPUTS] = {false};
    const pel_type type = given.type ? given.type : default_type(source, outputs);
    pel_status status = prepare_outputs(queue, source, &given.border, type, outputs, allocated);
    if (status == PEL_OK) {
        pel_image *const fields[OUTPUTS] = {&job.x, &job.y, &job.magnitude, &job.angle};
        for (int i = 0; i < OUTPUTS; i++)
            if (outputs[i])
                *fields[i] = *outputs[i];
        job.side = kernels[given.kernel].side;
        job.centre = kernels[given.kernel].centre;
        job.shorts = source->type == PEL_TYPE_U8 && type == PEL_TYPE_S16 && !angle;
        status = PEL_HAS_GPU && queue->on_gpu ? pel_gradient_cuda(queue, &job)
                                              : pel_gradient_cpu(queue, &job);
    }
    for (int i = 0; i < OUTPUTS; i++)
        if (outputs[i])
            pel_finish_destination(outputs[i], allocated[i], status);
    return status;
}
