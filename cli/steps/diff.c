#include "step.h"

/* The first frame, and the first of a new size, have nothing to differ from and come out black. */
static pel_status apply_diff(const step *self, step_run run, const pel_image *source,
                             pel_image *destination) {
    (void)self;
    pel_image *previous = run.kept;
    if (!pel_is_same_shape(previous, source))
        pel_image_free(previous);
    PEL_TRY(pel_absdiff(run.queue, source, previous->data ? previous : source, destination));
    return pel_copy(run.queue, source, previous);
}

const step_type diff_step = {
    .name = "diff",
    .help = "Absolute difference from the previous frame; black for the first.",
    .needs_video = true,
    .apply = apply_diff,
};
