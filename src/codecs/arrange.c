#include "codecs/arrange.h"

#include <string.h>

/* Where a channel of the result comes from, if not from one of the stored channels. */
enum { FROM_LUMA = -1, FROM_OPAQUE = -2 };

typedef struct arrangement {
    const uint8_t *origin;    /* the stored pixel that comes out first */
    ptrdiff_t x_step, y_step; /* bytes to the one that comes out next to it, and below it */
    pel_type stored_type;
    pel_shape shape;
    int sources[PEL_MAX_PLANES];
    const uint32_t *luma_weights;
} arrangement;

static const uint32_t *luma_weights(const pel_codec *codec, pel_like like) {
    static const uint32_t pillow[] = {19595, 38470, 7471}, cvtcolor[] = {19596, 38470, 7470};
    return like != PEL_LIKE_OPENCV  ? pillow
           : codec->gray_weights[0] ? codec->gray_weights
                                    : cvtcolor;
}

static void choose_sources(arrangement *plan, pel_layout stored, pel_layout requested) {
    const int channels = pel_layout_channels(stored);
    const bool has_color = channels >= 3, has_alpha = channels % 2 == 0;
    pel_layout layout = requested;
    if (requested == PEL_LAYOUT_DEFAULT)
        layout = has_color ? PEL_LAYOUT_RGB : PEL_LAYOUT_GRAY;
    else if (requested == PEL_LAYOUT_NATIVE)
        layout = stored;
    plan->shape.layout = layout;
    for (int c = 0; c < 3; c++)
        plan->sources[c] = !has_color ? 0 : pel_is_blue_first(layout) ? 2 - c : c;
    plan->sources[3] = has_alpha ? channels - 1 : FROM_OPAQUE;
    if (layout == PEL_LAYOUT_GRAY && has_color)
        plan->sources[0] = FROM_LUMA;
    if (layout == PEL_LAYOUT_GRAY_ALPHA)
        plan->sources[1] = 1;
}

static void orient(arrangement *plan, const pel_image *stored, int orientation) {
    ptrdiff_t across = (ptrdiff_t)pel_pixel_size(stored), down = (ptrdiff_t)stored->pitch;
    plan->origin = stored->data;
    if (pel_mirrors_x(orientation)) {
        plan->origin += (stored->width - 1) * across;
        across = -across;
    }
    if (pel_mirrors_y(orientation)) {
        plan->origin += (stored->height - 1) * down;
        down = -down;
    }
    const bool transposed = pel_swaps_axes(orientation);
    plan->x_step = transposed ? down : across;
    plan->y_step = transposed ? across : down;
    plan->shape.width = transposed ? stored->height : stored->width;
    plan->shape.height = transposed ? stored->width : stored->height;
}

static pel_status crop(arrangement *plan, pel_rect region) {
    if (pel_rect_is_unset(region))
        return PEL_OK;
    PEL_TRY(pel_check_rect(region, plan->shape.width, plan->shape.height, "options.region"));
    plan->origin += region.x * plan->x_step + region.y * plan->y_step;
    plan->shape.width = region.width;
    plan->shape.height = region.height;
    return PEL_OK;
}

/* Elements travel as their bits. */
PEL_INLINE uint32_t load(const uint8_t *pixel, int channel, size_t stored_size, size_t size) {
    if (stored_size == 1)
        return pixel[channel];
    if (stored_size == 2)
        return ((const uint16_t *)pixel)[channel] >> (size == 1 ? 8 : 0);
    uint32_t bits;
    memcpy(&bits, pixel + (ptrdiff_t)channel * 4, sizeof bits);
    return bits;
}

PEL_INLINE uint32_t luma(const uint8_t *pixel, const uint32_t *weights, size_t stored_size,
                         size_t size) {
    uint32_t result = 1 << 15;
    if (size == sizeof(float)) {
        float rgb[3];
        memcpy(rgb, pixel, sizeof rgb);
        const float gray = 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
        memcpy(&result, &gray, sizeof result);
        return result;
    }
    for (int c = 0; c < 3; c++)
        result += weights[c] * load(pixel, c, stored_size, size);
    return result >> 16;
}

PEL_INLINE void fill_rows(const arrangement *plan, const int *sources, const pel_image *image,
                          size_t stored_size, size_t size) {
    static const uint32_t opaque[] = {
        [PEL_TYPE_U8] = UINT8_MAX,   [PEL_TYPE_U16] = UINT16_MAX, [PEL_TYPE_S16] = INT16_MAX,
        [PEL_TYPE_F32] = 0x3F800000, [PEL_TYPE_F16] = 0x3C00,     [PEL_TYPE_S32] = INT32_MAX};
    const int channels = pel_layout_channels(image->layout);
    const int32_t width = image->width;
    const ptrdiff_t x_step = plan->x_step;
    for (int32_t y = 0; y < image->height; y++)
        for (int c = 0; c < channels; c++) {
            const uint8_t *first = plan->origin + y * plan->y_step;
            uint8_t *row = pel_image_row(image, y);
            const int source = sources[c];
            for (int32_t x = 0, index = c; x < width; x++, index += channels) {
                const uint8_t *pixel = first + x * x_step;
                const uint32_t value = source >= 0 ? load(pixel, source, stored_size, size)
                                       : source == FROM_LUMA
                                           ? luma(pixel, plan->luma_weights, stored_size, size)
                                           : opaque[image->type];
                if (size == 1)
                    row[index] = (uint8_t)value;
                else if (size == 2)
                    ((uint16_t *)row)[index] = (uint16_t)value;
                else
                    ((uint32_t *)row)[index] = value;
            }
        }
}

static pel_status produce(const arrangement *plan, const int *sources, pel_layout layout,
                          pel_raster *result) {
    pel_shape shape = plan->shape;
    shape.layout = layout;
    PEL_TRY(pel_raster_alloc(result, shape));
    const size_t size = pel_type_size(shape.type);
    if (plan->stored_type == PEL_TYPE_U8)
        fill_rows(plan, sources, &result->image, 1, 1);
    else
        fill_rows(plan, sources, &result->image, pel_type_size(plan->stored_type), size);
    return PEL_OK;
}

pel_status pel_arrange(const pel_image *stored, const pel_file_info *info,
                       const pel_decode_options *options, pel_raster results[PEL_MAX_PLANES]) {
    const pel_codec *codec = pel_codec_of(info->format);
    const bool narrow = options->eight_bit && !codec->info.holds_arrays;
    const int orientation = info->orientation;
    arrangement plan = {.stored_type = stored->type,
                        .shape.type = narrow ? PEL_TYPE_U8 : stored->type,
                        .luma_weights = luma_weights(codec, options->like)};
    choose_sources(&plan, stored->layout, options->layout);
    orient(&plan, stored, orientation);
    PEL_TRY(crop(&plan, options->region));
    if (plan.sources[0] == FROM_LUMA &&
        (stored->type == PEL_TYPE_S16 || stored->type == PEL_TYPE_S32 ||
         stored->type == PEL_TYPE_F16))
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "options.layout is gray, but the file holds %s colours: decode them as "
                        "they are and convert their type first",
                        pel_type_name(stored->type));

    if (options->planes != PEL_PLANES_INTERLEAVED) {
        for (int c = 0; c < pel_layout_channels(plan.shape.layout); c++)
            PEL_TRY(produce(&plan, &plan.sources[c], PEL_LAYOUT_GRAY, &results[c]));
        return PEL_OK;
    }
    if (orientation != 1 || plan.shape.type != stored->type || plan.shape.layout != stored->layout)
        return produce(&plan, plan.sources, plan.shape.layout, &results[0]);
    results[0].image = pel_host_image(plan.origin, plan.shape);
    results[0].image.pitch = stored->pitch;
    return PEL_OK;
}
