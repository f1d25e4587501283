/* Operations that compute each element from the elements at its own place, as the back ends see
 * them. The arithmetic is macros so that it runs in each type's own width. */
#ifndef PEL_OPS_MAP_H
#define PEL_OPS_MAP_H

#include "core/image.h"

PEL_BEGIN_DECLS

typedef enum pel_map_kind {
    PEL_MAP_COMPARE,
    PEL_MAP_ABSDIFF,
    PEL_MAP_MASK, /* comparison with a constant */
    PEL_MAP_THRESHOLD,
    PEL_MAP_CONVERT,
} pel_map_kind;

/* Constants are floats that the source's type holds exactly, or for f16 any f32. */
typedef struct pel_map {
    pel_map_kind kind;
    pel_image a, b, destination; /* with one source, b is a */
    uint8_t if_less, if_equal;   /* COMPARE: 255 where that outcome counts */
    uint8_t invert;              /* COMPARE and MASK: 255 or 0 */
    float low, high;             /* MASK and THRESHOLD test for this closed range */
    struct {
        bool keeps;
        float value;
    } inside, outside;   /* THRESHOLD */
    float scale, offset; /* CONVERT */
    bool absolute;
} pel_map;

#define PEL_IN_RANGE(x, low, high) (((x) >= (low)) & ((x) <= (high)))

#define PEL_COMPARED(a, b, map)                                                                    \
    ((((a) < (b) ? (map).if_less : 0) | ((a) == (b) ? (map).if_equal : 0)) ^ (map).invert)

#define PEL_DISTANCE(a, b) (PEL_MAX(a, b) - PEL_MIN(a, b))

void pel_map_cpu(pel_queue *queue, const pel_map *map);
pel_status pel_map_cuda(pel_queue *queue, const pel_map *map);

PEL_END_DECLS
#endif
