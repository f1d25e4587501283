#include "ops/color/yuv.h"

#include "ops/arguments.h"

#include <isopel/color.h>

enum { MAX_CHROMA_SHIFT = 2 };

/* The shift that takes `luma` samples to `chroma` ones, or -1. */
static int subsampling(int32_t luma, int32_t chroma) {
    for (int shift = 0; shift <= MAX_CHROMA_SHIFT; shift++)
        if (PEL_CEIL_DIV(luma, 1 << shift) == chroma)
            return shift;
    return -1;
}

static pel_status check_plane(const pel_queue *queue, const pel_image *planes, size_t count,
                              size_t index) {
    const pel_image *plane = &planes[index];
    const char *name = pel_plane_name(index);
    PEL_TRY(pel_check_source(queue, plane, name));
    const int channels = count == 2 && index == 1 ? 2 : 1;
    if (pel_layout_channels(plane->layout) != channels)
        return pel_fail(PEL_ERROR_ARGUMENT, "%s has layout %s: of %zu planes it must be %s", name,
                        pel_layout_name(plane->layout), count, channels == 2 ? "uv" : "gray");
    if (plane->type != planes->type || (plane->type != PEL_TYPE_U8 && plane->type != PEL_TYPE_U16))
        return pel_fail(PEL_ERROR_ARGUMENT, "%s has type %s: the planes must be all u8 or all u16",
                        name, pel_type_name(plane->type));
    if (subsampling(planes->width, plane->width) < 0 ||
        subsampling(planes->height, plane->height) < 0)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "%s has size %dx%d: each side must be that of the luma, %dx%d, divided by "
                        "1, 2 or 4 and rounded up",
                        name, plane->width, plane->height, planes->width, planes->height);
    return index == 2 ? pel_check_same_shape(&planes[1], pel_plane_name(1), plane, name) : PEL_OK;
}

static pel_status check_options(const pel_yuv_options *options, pel_type type) {
    PEL_TRY(PEL_CHECK_RESERVED(options));
    if (options->layout < PEL_LAYOUT_GRAY || options->layout > PEL_LAYOUT_BGRA ||
        options->layout == PEL_LAYOUT_GRAY_ALPHA) {
        const char *name = pel_layout_name(options->layout);
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.layout is %s: use rgb, bgr, rgba, bgra or gray",
                        name ? name : "unknown");
    }
    if ((unsigned)options->matrix > PEL_YUV_BT2020)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.matrix is %d: use PEL_YUV_BT601, BT709 or BT2020",
                        (int)options->matrix);
    if ((unsigned)options->range > PEL_YUV_FULL)
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.range is %d: use PEL_YUV_LIMITED or PEL_YUV_FULL",
                        (int)options->range);
    if (options->bits < 8 || options->bits > 8 * (int)pel_type_size(type))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.bits is %d for %s planes: u8 holds 8, and u16 from 8 to 16",
                        options->bits, pel_type_name(type));
    return PEL_OK;
}

/* Of luma, V in red, U in green, V in green and U in blue. */
typedef struct factors {
    int32_t luma, red_v, green_u, green_v, blue_u;
} factors;

static factors choose_factors(const pel_yuv_options *options) {
    static const struct {
        double red, blue;
    } shares[] = {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}};
    const bool full = options->range == PEL_YUV_FULL;
    /* OpenCV's, which come from a matrix rounded to three decimals. */
    if (options->matrix == PEL_YUV_BT601 && !full && options->bits == 8)
        return (factors){1220542, 1673527, -409993, -852492, 2116026};

    const double red = shares[options->matrix].red, blue = shares[options->matrix].blue;
    const double white = 255 << PEL_YUV_SHIFT, levels = (1 << options->bits) - 1;
    const double chroma = 2 * white / (full ? levels : 224 << (options->bits - 8));
    const double green = 1 - red - blue;
    return (factors){
        (int32_t)lrint(white / (full ? levels : 219 << (options->bits - 8))),
        (int32_t)lrint(chroma * (1 - red)),
        (int32_t)lrint(-chroma * (1 - blue) * blue / green),
        (int32_t)lrint(-chroma * (1 - red) * red / green),
        (int32_t)lrint(chroma * (1 - blue)),
    };
}

static pel_yuv_weights make_weights(const pel_yuv_options *options, bool has_chroma) {
    const factors chosen = choose_factors(options);
    const int32_t black = options->range == PEL_YUV_FULL ? 0 : 16 << (options->bits - 8);
    pel_yuv_weights weights = {
        .luma = chosen.luma,
        .luma_floor = options->below_black ? 0 : black,
        .sample_shift = options->high_bits ? 16 - options->bits : 0,
        .sample_mask = (1 << options->bits) - 1,
    };
    if (has_chroma) {
        const int red = pel_is_blue_first(options->layout) ? 2 : 0;
        weights.v[red] = chosen.red_v;
        weights.u[1] = chosen.green_u;
        weights.v[1] = chosen.green_v;
        weights.u[2 - red] = chosen.blue_u;
    }
    for (int c = 0; c < 3; c++)
        weights.bias[c] = (1 << (PEL_YUV_SHIFT - 1)) - black * chosen.luma -
                          (weights.u[c] + weights.v[c]) * (1 << (options->bits - 1));
    return weights;
}

static pel_status run(pel_queue *queue, const pel_image *planes, size_t count,
                      const pel_image *destination, const pel_yuv_options *options) {
    pel_yuv_plan plan = {.destination = *destination,
                         .channels = pel_layout_channels(options->layout)};
    plan.count = plan.channels == 1 ? 1 : (int)count;
    memcpy(plan.planes, planes, count * sizeof *planes);
    plan.x_shift = subsampling(planes->width, planes[count - 1].width);
    plan.y_shift = subsampling(planes->height, planes[count - 1].height);
    plan.weights = make_weights(options, plan.count > 1);
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_convert_yuv_cuda(queue, &plan);
    pel_convert_yuv_cpu(queue, &plan);
    return PEL_OK;
}

pel_status pel_convert_yuv(pel_queue *queue, const pel_image *planes, size_t count,
                           pel_image *destination, const pel_yuv_options *options) {
    if (!planes || count < 1 || count > 3)
        return pel_fail(
            PEL_ERROR_ARGUMENT,
            "planes is NULL or count, %zu, is not 1, 2 or 3: pass Y, Y and UV, or Y, U and V",
            count);
    for (size_t i = 0; i < count; i++) {
        PEL_TRY(check_plane(queue, planes, count, i));
        PEL_TRY(pel_check_disjoint(&planes[i], false, destination));
    }
    pel_yuv_options chosen = options ? *options : (pel_yuv_options){0};
    chosen.layout = pel_result_layout(chosen.layout, destination, PEL_LAYOUT_RGB);
    if (!chosen.bits)
        chosen.bits = 8 * (int32_t)pel_type_size(planes->type);
    chosen.high_bits &= planes->type == PEL_TYPE_U16;
    PEL_TRY(check_options(&chosen, planes->type));

    const pel_shape shape = {planes->width, planes->height, PEL_TYPE_U8, chosen.layout};
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    return pel_finish_destination(destination, allocated,
                                  run(queue, planes, count, destination, &chosen));
}
