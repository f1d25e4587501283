/* The geometry of one decode: from a file's components to its destination's bytes. */
#ifndef PEL_CODECS_JPEG_DECODE_PLAN_H
#define PEL_CODECS_JPEG_DECODE_PLAN_H

#include "codecs/jpeg/decode/pixel_math.h"
#include "codecs/jpeg/header.h"
#include "core/image.h"

/* A component after its inverse DCT. */
typedef struct pel_sample_grid {
    int32_t width, height;
    int block_size;       /* 8, or less in a shrunk decode */
    int ratio_x, ratio_y; /* pixels for each sample */
    bool interpolated;    /* or else repeated */
} pel_sample_grid;

typedef struct pel_decode_plan {
    int32_t width, height; /* shrunk, as stored */
    pel_rect source;       /* the part that is wanted, as stored */
    int orientation;
    pel_layout color_space;
    int component_count; /* that the output needs */
    pel_sample_grid grids[PEL_MAX_PLANES];
} pel_decode_plan;

pel_status pel_plan_decode(const pel_jpeg_header *header, const pel_decode_options *options,
                           pel_decode_plan *plan);

/* The destinations of one file, once they are checked or allocated. */
typedef struct pel_decode_output {
    pel_pixel_target target;
    pel_image *images;
    bool allocated[PEL_MAX_PLANES];
} pel_decode_output;

pel_status pel_open_output(pel_queue *queue, const pel_decode_plan *plan,
                           const pel_decode_options *options, pel_image *images,
                           pel_decode_output *output);

/* Frees what pel_open_output() allocated. */
void pel_abandon_output(pel_decode_output *output);

#endif
