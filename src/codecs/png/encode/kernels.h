/* What the GPU encoder's host code and kernels share. Each kernel but one has a thread block for
 * each band. */
#ifndef PEL_CODECS_PNG_ENCODE_KERNELS_H
#define PEL_CODECS_PNG_ENCODE_KERNELS_H

#include "codecs/parts.h"
#include "codecs/png/encode/stream.h"

PEL_BEGIN_DECLS

/* A thread that writes bits reads so many tokens, so as many zeros follow those of a band. */
enum { PEL_PNG_THREAD_TOKENS = 16 };

/* An image, with its working memory. */
typedef struct pel_png_encode_job {
    pel_png_source source;
    pel_png_band *bands;
    pel_png_block *blocks; /* one for each band, in use where it starts a block */
    uint16_t *slots;       /* two for each band: for the runs' tokens, then the search's */
    uint8_t *filtered;
    /* The kernels fill in these two. */
    pel_png_stream stream;
    uint64_t body_offset;
} pel_png_encode_job;

typedef struct pel_png_encode_part {
    pel_png_encode_job *jobs;
    const uint32_t *band_ends; /* of each job, for pel_find_job() */
    pel_body *bodies;
    uint32_t job_count, band_count;
} pel_png_encode_part;

/* Fills `filtered`, and gives the bands their sums. */
pel_status pel_png_launch_filter(const pel_queue *queue, const pel_png_encode_part *part);

/* Fills `slots`, and gives the bands their counts. */
pel_status pel_png_launch_parse(const pel_queue *queue, const pel_png_encode_part *part);

/* Fills in the rest of the bands, the blocks, the jobs and `bodies`. */
pel_status pel_png_launch_plan(const pel_queue *queue, const pel_png_encode_part *part);

/* Writes the bodies over zeros. */
pel_status pel_png_launch_write(pel_queue *queue, const pel_png_encode_part *part, uint8_t *output);

PEL_END_DECLS
#endif
