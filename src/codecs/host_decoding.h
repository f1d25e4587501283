/* Decodes files by their formats' read_pixels, on the queue's threads, beside its other work. */
#ifndef PEL_CODECS_HOST_DECODING_H
#define PEL_CODECS_HOST_DECODING_H

#include "codecs/codec.h"

/* Files that are under way together. */
typedef struct pel_host_group {
    pel_decode_item **items;
    size_t count;
    struct pel_host_pixels *pixels; /* one for each item */
} pel_host_group;

typedef struct pel_host_decoding {
    pel_queue *queue;
    pel_host_group running;
    pel_decode_item **waiting, **end;
} pel_host_decoding;

/* Sorts the items, and starts the other threads on them. */
void pel_host_decoding_start(pel_host_decoding *work, pel_queue *queue, pel_decode_item **items,
                             size_t count, bool has_other_work);

/* Joins the threads, until every result is final. */
void pel_host_decoding_finish(pel_host_decoding *work);

#endif
