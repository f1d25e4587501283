/* Operations that compute each element from the elements at its own place, as the back ends see
 * them. The arithmetic is macros so that it runs in each type's own width. */
#ifndef PEL_OPS_MAP_H
#define PEL_OPS_MAP_H

#include "ops/element_math.h"
#include "ops/op.h"

PEL_BEGIN_DECLS

typedef enum pel_map_kind {
    PEL_MAP_COMPARE,
    PEL_MAP_ABSDIFF,
    PEL_MAP_MASK, /* comparison with a constant */
    PEL_MAP_THRESHOLD,
    PEL_MAP_CONVERT,
    PEL_MAP_SCALE_S32, /* conversion from s32 to s32, whose digits an f32 would lose */
} pel_map_kind;

/* A value that the source's type holds exactly, or for f16 any f32. */
typedef union pel_map_value {
    float real;
    int32_t whole;
} pel_map_value;

typedef struct pel_map {
    pel_map_kind kind;
    pel_surface a, b, destination; /* with one source, b is a */
    uint8_t if_less, if_equal;     /* COMPARE: 255 where that outcome counts */
    uint8_t invert;                /* COMPARE and MASK: 255 or 0 */
    pel_map_value low, high;       /* MASK and THRESHOLD test for this closed range */
    struct {
        bool keeps;
        pel_map_value value;
    } inside, outside;              /* THRESHOLD */
    float scale, offset;            /* CONVERT */
    double wide_scale, wide_offset; /* SCALE_S32 */
    bool absolute;
} pel_map;

#define PEL_IN_RANGE(x, low, high) (((x) >= (low)) & ((x) <= (high)))

#define PEL_COMPARED(a, b, map)                                                                    \
    ((((a) < (b) ? (map).if_less : 0) | ((a) == (b) ? (map).if_equal : 0)) ^ (map).invert)

#define PEL_DISTANCE(a, b) (PEL_MAX(a, b) - PEL_MIN(a, b))

PEL_INLINE int32_t pel_distance_s32(int32_t a, int32_t b) {
    return (int32_t)PEL_MIN((uint32_t)PEL_MAX(a, b) - (uint32_t)PEL_MIN(a, b), (uint32_t)INT32_MAX);
}

PEL_INLINE int32_t pel_scale_s32(const pel_map *map, int32_t element) {
    const double scaled = fma((double)element, map->wide_scale, map->wide_offset);
    return pel_round_s32(map->absolute ? fabs(scaled) : scaled);
}

pel_status pel_map_cpu(pel_jobs *jobs, void *plan);
pel_status pel_map_launch(pel_jobs *jobs, void *plan);

PEL_END_DECLS
#endif
