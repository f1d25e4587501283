/* A ragged batch for any row of the operation table, drawn from the row alone. */
#ifndef TESTS_SUPPORT_DRAWN_BATCH_H
#define TESTS_SUPPORT_DRAWN_BATCH_H

#include "support/suite.h"

typedef struct drawn_batch {
    const pel_operation *operation;
    size_t count;
    pel_image *sources;  /* where the queue computes, as pel_apply() takes them */
    uint8_t *options;    /* one struct for each item */
    pel_image *expected; /* the results of a CPU queue, one item at a time */
} drawn_batch;

/* Every item is valid. Sides go up to `longest`. */
drawn_batch draw_batch(pel_queue *queue, const pel_operation *operation, uint64_t seed,
                       size_t count, int32_t longest);
void free_drawn_batch(drawn_batch *batch);

static inline void *options_of(const drawn_batch *batch, size_t item) {
    return batch->options + item * batch->operation->options_size;
}

/* Empty destinations for `count` items. */
pel_image *new_destinations(const drawn_batch *batch, size_t count);
void free_destinations(const drawn_batch *batch, pel_image *destinations, size_t count);

/* The item's destinations hold the expected results, and those that it has none for are empty. */
void check_item(pel_queue *queue, const drawn_batch *batch, size_t item,
                const pel_image *destinations);

#endif
