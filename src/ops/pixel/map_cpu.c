#include "ops/pixel/map.h"
#include "ops/spans.h"

typedef void (*map_function)(const pel_map *map, const void *a, const void *b, void *result,
                             int count);

#define EACH_ELEMENT(T, expression)                                                                \
    PEL_IN_PLACE_LOOP for (int i = 0; i < count; i++)((T *)result)[i] = (T)(expression)

/* Defines a map_function for everything but conversion. `distance` is of a[i] and b[i]. */
#define DEFINE_MAP(name, T, member, distance)                                                      \
    PEL_VECTORIZED static void name(const pel_map *shared, const void *first, const void *second,  \
                                    void *result, int count) {                                     \
        const pel_map map = *shared;                                                               \
        const T *a = first, *b = second, low = (T)map.low.member, high = (T)map.high.member;       \
        const T inside = (T)map.inside.value.member, outside = (T)map.outside.value.member;        \
        if (map.kind == PEL_MAP_COMPARE) {                                                         \
            EACH_ELEMENT(uint8_t, PEL_COMPARED(a[i], b[i], map));                                  \
        } else if (map.kind == PEL_MAP_ABSDIFF) {                                                  \
            EACH_ELEMENT(T, distance);                                                             \
        } else if (map.kind == PEL_MAP_MASK) {                                                     \
            EACH_ELEMENT(uint8_t, -PEL_IN_RANGE(a[i], low, high) ^ map.invert);                    \
        } else if (map.inside.keeps) {                                                             \
            EACH_ELEMENT(T, PEL_IN_RANGE(a[i], low, high) ? a[i] : outside);                       \
        } else if (map.outside.keeps) {                                                            \
            EACH_ELEMENT(T, PEL_IN_RANGE(a[i], low, high) ? inside : a[i]);                        \
        } else {                                                                                   \
            EACH_ELEMENT(T, PEL_IN_RANGE(a[i], low, high) ? inside : outside);                     \
        }                                                                                          \
    }

DEFINE_MAP(map_u8, uint8_t, whole, PEL_DISTANCE(a[i], b[i]))
DEFINE_MAP(map_u16, uint16_t, whole, PEL_DISTANCE(a[i], b[i]))
DEFINE_MAP(map_s16, int16_t, whole, PEL_MIN((uint16_t)PEL_DISTANCE(a[i], b[i]), INT16_MAX))
DEFINE_MAP(map_s32, int32_t, whole, pel_distance_s32(a[i], b[i]))
DEFINE_MAP(map_f32, float, real, fabsf(a[i] - b[i]))

static void map_f16(const pel_map *map, const void *a, const void *b, void *result, int count) {
    float first[PEL_SPAN], second[PEL_SPAN];
    pel_span_to_floats(a, PEL_TYPE_F16, first, count);
    if (b != a)
        pel_span_to_floats(b, PEL_TYPE_F16, second, count);
    const bool is_mask = map->destination.type == PEL_TYPE_U8;
    map_f32(map, first, b != a ? second : first, is_mask ? result : first, count);
    if (!is_mask)
        pel_span_from_floats(first, result, PEL_TYPE_F16, count);
}

/* Without the instruction, fmaf() is a slow call with the same result. */
PEL_CLONED("fma") static void scale_span(const pel_map *map, float *restrict values, int count) {
    for (int i = 0; i < count; i++)
        values[i] = fmaf(values[i], map->scale, map->offset);
    if (map->absolute)
        for (int i = 0; i < count; i++)
            values[i] = fabsf(values[i]);
}

static void convert(const pel_map *map, const void *a, const void *b, void *result, int count) {
    (void)b;
    _Alignas(32) float values[PEL_SPAN];
    pel_span_to_floats(a, map->a.type, values, count);
    if (map->scale != 1 || map->offset != 0 || map->absolute)
        scale_span(map, values, count);
    pel_span_from_floats(values, result, map->destination.type, count);
}

static void scale_s32(const pel_map *map, const void *a, const void *b, void *result, int count) {
    (void)b;
    EACH_ELEMENT(int32_t, pel_scale_s32(map, ((const int32_t *)a)[i]));
}

static void map_rows(const void *context, int32_t first_row, int32_t end_row, void *scratch) {
    static const map_function by_type[] = {
        [PEL_TYPE_U8] = map_u8,   [PEL_TYPE_U16] = map_u16, [PEL_TYPE_S16] = map_s16,
        [PEL_TYPE_F32] = map_f32, [PEL_TYPE_F16] = map_f16, [PEL_TYPE_S32] = map_s32,
    };
    (void)scratch;
    const pel_map *map = context;
    const map_function function = map->kind == PEL_MAP_CONVERT     ? convert
                                  : map->kind == PEL_MAP_SCALE_S32 ? scale_s32
                                                                   : by_type[map->a.type];
    const size_t in = pel_type_size(map->a.type), out = pel_type_size(map->destination.type);
    const size_t length = pel_surface_row_size(&map->a) / in;
    const size_t span = function == convert || function == map_f16 ? PEL_SPAN : length;
    for (int32_t y = first_row; y < end_row; y++)
        for (size_t x = 0; x < length; x += span)
            function(
                map, pel_surface_row(&map->a, y) + x * in, pel_surface_row(&map->b, y) + x * in,
                pel_surface_row(&map->destination, y) + x * out, (int)PEL_MIN(length - x, span));
}

pel_status pel_map_cpu(pel_jobs *jobs, void *plan) {
    const pel_map *map = plan;
    const pel_rows_work work = {.function = map_rows,
                                .rows = map->a.height,
                                .row_cost = pel_surface_row_size(&map->a) +
                                            pel_surface_row_size(&map->destination)};
    return pel_jobs_add_rows(jobs, work, map, sizeof *map);
}
