/* What the decoder's two interfaces share: the phases of decoder.c, and the one call of passes.c.
 */
#ifndef PEL_CODECS_JPEG_DECODE_DECODER_H
#define PEL_CODECS_JPEG_DECODE_DECODER_H

#include "codecs/jpeg/decode/batch.h"

struct pel_jpeg_decoder {
    pel_queue *queue;
    pel_standard_tables standard_tables;
    /* Oldest first. These many of them have been staged, transferred and launched. */
    pel_jpeg_batch batches[PEL_JPEG_MAX_BATCHES];
    int staged, transferred, launched;
    unsigned next_lane;
    unsigned slow_lanes; /* the first so many have progressive chunks, which others avoid */
    pel_buffer worker_scratch[];
};

void pel_assign_lane(pel_jpeg_decoder *decoder, pel_jpeg_batch *batch, pel_chunk *chunk);

/* Makes the queue's later work follow the batch's chunks. */
void pel_join_lanes(pel_jpeg_batch *batch);

#endif
