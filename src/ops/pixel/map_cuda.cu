#include "ops/pixel/elements.cuh"
#include "ops/pixel/map.h"

template <pel_type TYPE> PEL_DEVICE auto constant(pel_map_value value) {
    if constexpr (pel_element<TYPE>::IS_FLOAT)
        return value.real;
    else
        return value.whole;
}

template <pel_type TYPE, pel_map_kind KIND>
PEL_DEVICE uint32_t map_element(const pel_map &map, typename pel_element<TYPE>::value a,
                                typename pel_element<TYPE>::value b) {
    using element = pel_element<TYPE>;
    using value = typename element::value;
    if (KIND == PEL_MAP_COMPARE)
        return PEL_COMPARED(a, b, map);
    if constexpr (KIND == PEL_MAP_ABSDIFF && element::IS_FLOAT)
        return element::bits(fabsf(a - b));
    if constexpr (KIND == PEL_MAP_ABSDIFF && TYPE == PEL_TYPE_S32)
        return pel_distance_s32(a, b);
    if constexpr (KIND == PEL_MAP_SCALE_S32)
        return pel_scale_s32(&map, a);
    if (KIND == PEL_MAP_ABSDIFF)
        return element::bits(TYPE == PEL_TYPE_S16 ? PEL_MIN(PEL_DISTANCE(a, b), INT16_MAX)
                                                  : PEL_DISTANCE(a, b));
    const bool inside = PEL_IN_RANGE(a, constant<TYPE>(map.low), constant<TYPE>(map.high));
    if (KIND == PEL_MAP_MASK)
        return inside ? ~map.invert : map.invert;
    const value if_inside = map.inside.keeps ? a : constant<TYPE>(map.inside.value);
    const value if_outside = map.outside.keeps ? a : constant<TYPE>(map.outside.value);
    return element::bits(inside ? if_inside : if_outside);
}

template <pel_map_kind KIND> PEL_DEVICE uint32_t map_four_bytes(const pel_map &map, uint32_t four) {
    const auto repeated = [](int32_t byte) { return (uint32_t)byte * 0x01010101; };
    const uint32_t inside =
        __vcmpleu4(repeated(map.low.whole), four) & __vcmpleu4(four, repeated(map.high.whole));
    if (KIND == PEL_MAP_MASK)
        return inside ^ repeated(map.invert);
    const uint32_t if_inside = map.inside.keeps ? four : repeated(map.inside.value.whole);
    const uint32_t if_outside = map.outside.keeps ? four : repeated(map.outside.value.whole);
    return (inside & if_inside) | (~inside & if_outside);
}

/* A thread writes one vector, or two where one source vector alone would be in flight. */
template <pel_type TYPE, pel_map_kind KIND> struct map_shape {
    static constexpr bool BINARY = KIND == PEL_MAP_COMPARE || KIND == PEL_MAP_ABSDIFF;
    static constexpr int IN = pel_element<TYPE>::SIZE;
    static constexpr int OUT = KIND == PEL_MAP_COMPARE || KIND == PEL_MAP_MASK ? 1 : IN;
    static constexpr int COUNT = (!BINARY && IN == OUT ? 32 : 16) / OUT;
};

template <pel_type TYPE, pel_map_kind KIND>
PEL_DEVICE void map_segment(const pel_map &map, const pel_segments &segments, uint32_t index) {
    using shape = map_shape<TYPE, KIND>;
    constexpr int IN = shape::IN, OUT = shape::OUT, COUNT = shape::COUNT;
    const pel_segment segment = pel_find_segment(segments, index, COUNT);
    pel_run<COUNT * IN> a, b = {};
    pel_fetch_run(a, pel_segment_start(map.a, segment, IN), segment.width * IN);
    if (shape::BINARY)
        pel_load_run(b, pel_segment_start(map.b, segment, IN), segment.width * IN);
    pel_align_run(a);

    uint32_t words[COUNT * OUT / 4];
    if constexpr (KIND == PEL_MAP_ABSDIFF && TYPE == PEL_TYPE_U8) {
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++)
            words[i] = __vabsdiffu4(a.words[i], b.words[i]);
    } else if constexpr (!shape::BINARY && TYPE == PEL_TYPE_U8) {
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++)
            words[i] = map_four_bytes<KIND>(map, a.words[i]);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            pel_set_element<OUT>(words, i,
                                 map_element<TYPE, KIND>(map, pel_element<TYPE>::get(a.words, i),
                                                         pel_element<TYPE>::get(b.words, i)));
    }
    pel_store_run<COUNT * OUT>(words, pel_segment_start(map.destination, segment, OUT),
                               segment.width * OUT);
}

/* One kernel converts between all types, with a branch at each end. */
enum { CONVERTED = 16 };

template <pel_type TYPE>
PEL_DEVICE void load_floats(float *values, const pel_surface &image, pel_segment segment) {
    constexpr int SIZE = pel_element<TYPE>::SIZE;
    pel_run<CONVERTED * SIZE> run;
    pel_load_run(run, pel_segment_start(image, segment, SIZE), segment.width * SIZE);
#pragma unroll
    for (int i = 0; i < CONVERTED; i++)
        values[i] = (float)pel_element<TYPE>::get(run.words, i);
}

template <pel_type TYPE>
PEL_DEVICE void store_floats(const float *values, const pel_surface &image, pel_segment segment) {
    constexpr int SIZE = pel_element<TYPE>::SIZE;
    uint32_t words[CONVERTED * SIZE / 4];
#pragma unroll
    for (int i = 0; i < CONVERTED; i++)
        pel_set_element<SIZE>(words, i, pel_element_bits(values[i], TYPE));
    pel_store_run<CONVERTED * SIZE>(words, pel_segment_start(image, segment, SIZE),
                                    segment.width * SIZE);
}

PEL_DEVICE void convert_segment(const pel_map &map, const pel_segments &segments, uint32_t index) {
    const pel_segment segment = pel_find_segment(segments, index, CONVERTED);
    float values[CONVERTED];
    PEL_FOR_ANY_TYPE(map.a.type, load_floats, values, map.a, segment);
#pragma unroll
    for (int i = 0; i < CONVERTED; i++) {
        const float scaled = fmaf(values[i], map.scale, map.offset);
        values[i] = map.absolute ? fabsf(scaled) : scaled;
    }
    PEL_FOR_ANY_TYPE(map.destination.type, store_floats, values, map.destination, segment);
}

template <auto WARP_BODY> static pel_status add(pel_jobs *jobs, const pel_map &map, int count) {
    const bool packed =
        pel_is_packed(&map.a) && pel_is_packed(&map.b) && pel_is_packed(&map.destination);
    const int64_t length = (int64_t)map.a.width * pel_layout_channels(map.a.layout);
    return pel_add_runs<WARP_BODY>(jobs, map, pel_cut_rows(length, map.a.height, count, packed),
                                   count * (int)pel_type_size(map.destination.type));
}

template <pel_type TYPE, pel_map_kind KIND>
static pel_status add_kind(pel_jobs *jobs, const pel_map &map) {
    return add<map_segment<TYPE, KIND>>(jobs, map, map_shape<TYPE, KIND>::COUNT);
}

template <pel_type TYPE> static pel_status add_type(pel_jobs *jobs, const pel_map &map) {
    switch (map.kind) {
    case PEL_MAP_COMPARE:
        return add_kind<TYPE, PEL_MAP_COMPARE>(jobs, map);
    case PEL_MAP_ABSDIFF:
        return add_kind<TYPE, PEL_MAP_ABSDIFF>(jobs, map);
    case PEL_MAP_MASK:
        return add_kind<TYPE, PEL_MAP_MASK>(jobs, map);
    default:
        return add_kind<TYPE, PEL_MAP_THRESHOLD>(jobs, map);
    }
}

pel_status pel_map_launch(pel_jobs *jobs, void *plan) {
    const pel_map &map = *(const pel_map *)plan;
    if (map.kind == PEL_MAP_CONVERT)
        return add<convert_segment>(jobs, map, CONVERTED);
    if (map.kind == PEL_MAP_SCALE_S32)
        return add_kind<PEL_TYPE_S32, PEL_MAP_SCALE_S32>(jobs, map);
    return map.a.type == PEL_TYPE_S32 ? add_type<PEL_TYPE_S32>(jobs, map)
                                      : PEL_FOR_TYPE(map.a.type, add_type, jobs, map);
}
