/* Comparison, absolute difference, threshold and type conversion. */
#include "ops/pixel/map.h"

#include "ops/element_math.h"

#include <isopel/pixel.h>

static pel_status run(pel_queue *queue, pel_map *map, pel_image *destination, pel_type type) {
    PEL_TRY(pel_check_same_or_disjoint(&map->a, destination));
    if (map->b.data)
        PEL_TRY(pel_check_same_or_disjoint(&map->b, destination));
    else
        map->b = map->a;
    pel_shape shape = pel_image_shape(&map->a);
    shape.type = type;
    bool allocated;
    PEL_TRY(pel_prepare_destination(queue, destination, "destination", shape, &allocated));
    map->destination = *destination;
    if (PEL_HAS_GPU && queue->on_gpu)
        return pel_finish_destination(destination, allocated, pel_map_cuda(queue, map));
    pel_map_cpu(queue, map);
    return PEL_OK;
}

static pel_status check_pair(const pel_queue *queue, const pel_image *a, const pel_image *b) {
    PEL_TRY(pel_check_source(queue, a, "a"));
    PEL_TRY(pel_check_source(queue, b, "b"));
    return pel_check_same_shape(a, "a", b, "b");
}

static pel_status check_comparison(pel_comparison comparison) {
    if ((unsigned)comparison > PEL_COMPARE_GE)
        return pel_fail(PEL_ERROR_ARGUMENT, "comparison is %d: use a PEL_COMPARE_ value",
                        (int)comparison);
    return PEL_OK;
}

static pel_status check_number(double value, const char *name) {
    return isnan(value) ? pel_fail(PEL_ERROR_ARGUMENT, "%s is NaN: give a number", name) : PEL_OK;
}

/* Sets the range of elements for which the comparison holds, or for NE those for which it fails. */
static void set_range(pel_map *map, pel_comparison comparison, double value) {
    const bool real = pel_type_is_float(map->a.type);
    const double least = pel_nearest_element(-INFINITY, map->a.type),
                 most = pel_nearest_element(INFINITY, map->a.type);
    double low = real ? (float)value : ceil(value), high = real ? low : floor(value);
    if (comparison == PEL_COMPARE_LT) {
        high = low == least ? NAN : real ? nextafterf((float)low, -INFINITY) : low - 1;
        low = least;
    } else if (comparison == PEL_COMPARE_GT) {
        low = high == most ? NAN : real ? nextafterf((float)high, INFINITY) : high + 1;
        high = most;
    } else if (comparison == PEL_COMPARE_LE) {
        low = least;
    } else if (comparison == PEL_COMPARE_GE) {
        high = most;
    }
    const bool any = low <= high && low <= most && high >= least;
    map->low = any ? (float)fmax(low, least) : 1;
    map->high = any ? (float)fmin(high, most) : 0;
}

pel_status pel_compare(pel_queue *queue, const pel_image *a, const pel_image *b,
                       pel_image *destination, pel_comparison comparison) {
    PEL_TRY(check_pair(queue, a, b));
    PEL_TRY(check_comparison(comparison));
    const bool swap = comparison == PEL_COMPARE_GT || comparison == PEL_COMPARE_GE;
    pel_map map = {
        .kind = PEL_MAP_COMPARE,
        .a = swap ? *b : *a,
        .b = swap ? *a : *b,
        .if_less = comparison == PEL_COMPARE_EQ || comparison == PEL_COMPARE_NE ? 0 : 255,
        .if_equal = comparison == PEL_COMPARE_LT || comparison == PEL_COMPARE_GT ? 0 : 255,
        .invert = comparison == PEL_COMPARE_NE ? 255 : 0,
    };
    map.a.layout = a->layout;
    return run(queue, &map, destination, PEL_TYPE_U8);
}

pel_status pel_compare_value(pel_queue *queue, const pel_image *source, pel_image *destination,
                             pel_comparison comparison, double value) {
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(check_comparison(comparison));
    pel_map map = {
        .kind = PEL_MAP_MASK, .a = *source, .invert = comparison == PEL_COMPARE_NE ? 255 : 0};
    set_range(&map, comparison, value);
    return run(queue, &map, destination, PEL_TYPE_U8);
}

pel_status pel_absdiff(pel_queue *queue, const pel_image *a, const pel_image *b,
                       pel_image *destination) {
    PEL_TRY(check_pair(queue, a, b));
    return run(queue, &(pel_map){.kind = PEL_MAP_ABSDIFF, .a = *a, .b = *b}, destination, a->type);
}

pel_status pel_threshold(pel_queue *queue, const pel_image *source, pel_image *destination,
                         const pel_threshold_options *options) {
    const pel_threshold_options chosen = options ? *options : (pel_threshold_options){0};
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(PEL_CHECK_RESERVED(&chosen));
    PEL_TRY(check_number(chosen.threshold, "options.threshold"));
    PEL_TRY(check_number(chosen.value, "options.value"));
    const pel_type type = source->type;
    const float value =
        chosen.value == 0 ? pel_full_scale(type) : pel_nearest_element((float)chosen.value, type);
    const double limit = pel_type_is_float(type) ? chosen.threshold : floor(chosen.threshold);

    pel_map map = {.kind = PEL_MAP_THRESHOLD, .a = *source};
    set_range(&map, PEL_COMPARE_GT, chosen.threshold);
    switch (chosen.mode) {
    case PEL_THRESHOLD_BINARY:
        map.inside.value = value;
        break;
    case PEL_THRESHOLD_BINARY_INVERTED:
        map.outside.value = value;
        break;
    case PEL_THRESHOLD_TRUNCATE:
        map.inside.value = pel_nearest_element((float)limit, type);
        map.outside.keeps = true;
        break;
    case PEL_THRESHOLD_TO_ZERO:
        map.inside.keeps = true;
        break;
    case PEL_THRESHOLD_TO_ZERO_INVERTED:
        map.outside.keeps = true;
        break;
    default:
        return pel_fail(PEL_ERROR_ARGUMENT, "options.mode is %d: use a PEL_THRESHOLD_ value",
                        (int)chosen.mode);
    }
    return run(queue, &map, destination, type);
}

pel_status pel_convert_type(pel_queue *queue, const pel_image *source, pel_image *destination,
                            const pel_type_options *options) {
    const pel_type_options chosen = options ? *options : (pel_type_options){0};
    PEL_TRY(pel_check_source(queue, source, "source"));
    PEL_TRY(PEL_CHECK_RESERVED(&chosen));
    if (chosen.type != PEL_TYPE_DEFAULT && !pel_type_size(chosen.type))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.type is %d: use an element type such as PEL_TYPE_F32",
                        (int)chosen.type);
    pel_map map = {
        .kind = PEL_MAP_CONVERT,
        .a = *source,
        .scale = chosen.scale == 0 ? 1 : (float)chosen.scale,
        .offset = chosen.offset == 0 ? -0.0f : (float)chosen.offset, /* keeps a zero's sign */
        .absolute = chosen.absolute,
    };
    if (!isfinite(map.scale) || !isfinite(map.offset))
        return pel_fail(PEL_ERROR_ARGUMENT,
                        "options.scale is %g and options.offset is %g: both must be finite in f32",
                        chosen.scale, chosen.offset);
    if (!destination)
        return pel_fail(PEL_ERROR_ARGUMENT, "destination is NULL");
    const pel_type unasked = destination->data ? destination->type : source->type;
    return run(queue, &map, destination, chosen.type ? chosen.type : unasked);
}
