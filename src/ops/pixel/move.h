/* Operations that only move pixels, as the back ends see them. An image here may be upside down:
 * its data is then the last row and its pitch is negative. That reduces every orientation to a
 * copy, a mirror or a transposition. */
#ifndef PEL_OPS_MOVE_H
#define PEL_OPS_MOVE_H

#include "ops/border_math.h"
#include "ops/op.h"

PEL_BEGIN_DECLS

/* With nothing to add it is a plain copy. */
typedef struct pel_padding {
    pel_surface source, destination;
    int pixel_size;
    int32_t left, top;   /* where the source's first pixel lands */
    int32_t begin, end;  /* the destination's columns that have real pixels to copy */
    pel_margins margins; /* the source's neighbours that count as real */
    pel_border_mode mode;
    uint32_t fill[8]; /* the constant pixel, repeated */
} pel_padding;

/* The source's row for the destination's row y, or NULL for the constant. */
PEL_INLINE const uint8_t *pel_padded_row(const pel_padding *plan, int32_t y) {
    const int32_t found = pel_border_view_index(
        y - plan->top, plan->source.height, plan->margins.top, plan->margins.bottom, plan->mode);
    return found == PEL_BORDER_OUTSIDE ? NULL : pel_surface_row(&plan->source, found);
}

/* Writes pixel x of a destination's row, in any mode but the constant one. */
PEL_INLINE void pel_pad_pixel(const pel_padding *plan, const uint8_t *in, uint8_t *out, int32_t x) {
    const int32_t found = pel_border_view_index(
        x - plan->left, plan->source.width, plan->margins.left, plan->margins.right, plan->mode);
    for (int i = 0; i < plan->pixel_size; i++)
        out[(int64_t)x * plan->pixel_size + i] = in[(int64_t)found * plan->pixel_size + i];
}

typedef struct pel_turn {
    pel_surface source, destination;
    bool transposes; /* or else mirrors */
} pel_turn;

/* Evaluates CALL(size) with the size of a pixel as a constant. */
#define PEL_FOR_PIXEL_SIZE(size, CALL)                                                             \
    ((size) == 1    ? CALL(1)                                                                      \
     : (size) == 2  ? CALL(2)                                                                      \
     : (size) == 3  ? CALL(3)                                                                      \
     : (size) == 4  ? CALL(4)                                                                      \
     : (size) == 6  ? CALL(6)                                                                      \
     : (size) == 8  ? CALL(8)                                                                      \
     : (size) == 12 ? CALL(12)                                                                     \
                    : CALL(16))

/* Between an image of 2 to 4 channels and its planes. */
typedef struct pel_weave {
    pel_surface whole, planes[4];
    int channels;
    bool splits; /* or else merges */
} pel_weave;

typedef enum pel_move_kind { PEL_MOVE_PAD, PEL_MOVE_TURN, PEL_MOVE_WEAVE } pel_move_kind;

/* The plan of any of these operations. */
typedef struct pel_move {
    pel_move_kind kind;
    union {
        pel_padding padding;
        pel_turn turn;
        pel_weave weave;
    };
} pel_move;

void pel_plan_copy(pel_move *move, pel_surface source, pel_surface destination);

pel_status pel_move_cpu(pel_jobs *jobs, void *plan);
pel_status pel_move_launch(pel_jobs *jobs, void *plan);
#define PEL_MOVE_BACK_ENDS .cpu = pel_move_cpu, PEL_LAUNCH(pel_move_launch)

pel_status pel_turn_launch(pel_jobs *jobs, const pel_turn *plan);
pel_status pel_weave_launch(pel_jobs *jobs, const pel_weave *plan);

PEL_END_DECLS
#endif
