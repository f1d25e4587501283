/* One part of a batch on its way through the GPU encoder. */
#ifndef PEL_CODECS_JPEG_ENCODE_PART_H
#define PEL_CODECS_JPEG_ENCODE_PART_H

#include "codecs/jpeg/encode/tables.h"

enum { PEL_MAX_PART_IMAGES = 1024 };

typedef struct pel_part {
    const pel_encode_request *batch;
    const pel_quality_tables *tables;
    pel_queue *queue; /* lends its threads */
    pel_queue *lane;  /* does the GPU's work, and no other meanwhile */
    size_t count;
    size_t items[PEL_MAX_PART_IMAGES]; /* indices into the batch */

    pel_encode_part launch;
    pel_block *device, *output, *staging;
    pel_block *host; /* kept for the next part, which comes before the pool would lend it again */
    size_t host_size;
    pel_symbol_counts *counts; /* these three are in `host`, and only for fitted codes */
    pel_code_tables *codes;
    pel_code_lists *lists;
} pel_part;

typedef struct pel_encode_cost {
    size_t blocks;
    size_t memory; /* on the device, if every block is as long as it can be */
} pel_encode_cost;

pel_encode_cost pel_cost_of_image(const pel_image *image, const pel_encode_options *options);

/* The three steps of a part whose fields up to `items` are set. Each waits for the one before. */
pel_status pel_part_code(pel_part *part);
pel_status pel_part_download(pel_part *part);
pel_status pel_part_deliver(pel_part *part);

/* Empties the part. An error becomes the result of all its images. */
void pel_part_end(pel_part *part, pel_status status);

#endif
