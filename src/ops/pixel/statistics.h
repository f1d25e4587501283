/* Each back end summarises parts of an image, then adds the parts up in a fixed order. */
#ifndef PEL_OPS_STATISTICS_H
#define PEL_OPS_STATISTICS_H

#include "core/image.h"

#include <math.h>

PEL_BEGIN_DECLS

typedef struct pel_channel_summary {
    double sum, squares;
    uint64_t nonzero;
    float minimum, maximum;
} pel_channel_summary;

typedef struct pel_summary {
    pel_channel_summary channels[4];
    uint64_t nonzero;
    int32_t left, top, right, bottom; /* of the pixels that are not zero, all included */
} pel_summary;

PEL_INLINE pel_summary pel_empty_summary(void) {
    const pel_channel_summary none = {0, 0, 0, INFINITY, -INFINITY};
    const pel_summary empty = {{none, none, none, none}, 0, INT32_MAX, INT32_MAX, -1, -1};
    return empty;
}

PEL_INLINE void pel_add_channel_summary(pel_channel_summary *total,
                                        const pel_channel_summary *part) {
    total->sum += part->sum;
    total->squares += part->squares;
    total->nonzero += part->nonzero;
    total->minimum = PEL_MIN(part->minimum, total->minimum);
    total->maximum = PEL_MAX(part->maximum, total->maximum);
}

PEL_INLINE void pel_extend_bounds(pel_summary *total, int32_t left, int32_t top, int32_t right,
                                  int32_t bottom) {
    total->left = PEL_MIN(total->left, left);
    total->top = PEL_MIN(total->top, top);
    total->right = PEL_MAX(total->right, right);
    total->bottom = PEL_MAX(total->bottom, bottom);
}

PEL_INLINE void pel_add_summary(pel_summary *total, const pel_summary *part) {
    for (int c = 0; c < 4; c++)
        pel_add_channel_summary(&total->channels[c], &part->channels[c]);
    total->nonzero += part->nonzero;
    pel_extend_bounds(total, part->left, part->top, part->right, part->bottom);
}

/* It does not depend on the threads, so neither do the roundings of float sums. */
static inline int pel_count_parts(const pel_image *source, int most) {
    const size_t size = pel_image_row_size(source) * (size_t)source->height;
    return (int)PEL_MIN(PEL_CEIL_DIV(size, 32 << 10), (size_t)most);
}

/* Both return with the total complete. */
pel_status pel_summarize_cpu(pel_queue *queue, const pel_image *source, pel_summary *total);
pel_status pel_summarize_cuda(pel_queue *queue, const pel_image *source, pel_summary *total);

PEL_END_DECLS
#endif
