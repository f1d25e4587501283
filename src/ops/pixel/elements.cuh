/* Elements of a type that is known when a kernel is compiled. */
#ifndef PEL_OPS_PIXEL_ELEMENTS_CUH
#define PEL_OPS_PIXEL_ELEMENTS_CUH

#include "ops/runs.cuh"

#include "ops/element_math.h"

#include <type_traits>

template <pel_type TYPE> struct pel_element {
    static constexpr int SIZE = TYPE == PEL_TYPE_U8                            ? 1
                                : TYPE == PEL_TYPE_F32 || TYPE == PEL_TYPE_S32 ? 4
                                                                               : 2;
    static constexpr bool IS_FLOAT =
        TYPE == PEL_TYPE_F32 || TYPE == PEL_TYPE_F16 || TYPE == PEL_TYPE_BF16;
    using value = std::conditional_t<IS_FLOAT, float, int32_t>;

    PEL_DEVICE value get(const uint32_t *words, int index) {
        const uint32_t bits = pel_get_element<SIZE>(words, index);
        if constexpr (IS_FLOAT)
            return pel_element_value(bits, TYPE);
        else if constexpr (TYPE == PEL_TYPE_S16)
            return index % 2 ? (int32_t)words[index / 2] >> 16 : (int16_t)words[index / 2];
        else
            return (int32_t)bits;
    }

    /* An integer must be in the type's range. */
    PEL_DEVICE uint32_t bits(value x) {
        if constexpr (IS_FLOAT)
            return pel_element_bits(x, TYPE);
        else
            return (uint32_t)x;
    }
};

/* Calls a function template for one of PEL_COLOR_TYPES that is known at run time. */
#define PEL_FOR_TYPE(type, function, ...)                                                          \
    ((type) == PEL_TYPE_U8    ? function<PEL_TYPE_U8>(__VA_ARGS__)                                 \
     : (type) == PEL_TYPE_U16 ? function<PEL_TYPE_U16>(__VA_ARGS__)                                \
     : (type) == PEL_TYPE_S16 ? function<PEL_TYPE_S16>(__VA_ARGS__)                                \
     : (type) == PEL_TYPE_F32 ? function<PEL_TYPE_F32>(__VA_ARGS__)                                \
                              : function<PEL_TYPE_F16>(__VA_ARGS__))

/* The same for any type. */
#define PEL_FOR_ANY_TYPE(type, function, ...)                                                      \
    ((type) == PEL_TYPE_S32    ? function<PEL_TYPE_S32>(__VA_ARGS__)                               \
     : (type) == PEL_TYPE_BF16 ? function<PEL_TYPE_BF16>(__VA_ARGS__)                              \
                               : PEL_FOR_TYPE(type, function, __VA_ARGS__))

#endif
