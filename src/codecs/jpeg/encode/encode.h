/* What the encoder's two back ends share. Their options have the defaults filled in. */
#ifndef PEL_CODECS_JPEG_ENCODE_ENCODE_H
#define PEL_CODECS_JPEG_ENCODE_ENCODE_H

#include "codecs/parts.h"

#include <isopel/jpeg.h>

struct jpeg_compress_struct;

/* An ICC profile travels in up to 255 numbered APP2 segments. */
enum { PEL_ICC_PIECE_SIZE = 65519, PEL_MAX_ICC_PIECES = 255 };

/* Luma blocks across and down an MCU. */
typedef struct pel_sampling {
    int horizontal, vertical;
} pel_sampling;

static inline pel_sampling pel_luma_sampling(pel_layout layout, const pel_encode_options *options) {
    if (layout == PEL_LAYOUT_GRAY || options->subsampling == PEL_SUBSAMPLING_444)
        return (pel_sampling){1, 1};
    return (pel_sampling){2, options->subsampling == PEL_SUBSAMPLING_420 ? 2 : 1};
}

/* Gives libjpeg-turbo the settings that define our bytes. Errors leave through its handler. */
void pel_configure_compressor(struct jpeg_compress_struct *compressor, pel_layout layout,
                              const pel_encode_options *options);

/* The entry of the table of codecs. It checks the options and the images. */
void pel_jpeg_encode_batch(pel_queue *queue, const pel_encode_request *request);

void pel_jpeg_encode_cpu(pel_queue *queue, const pel_encode_request *batch);
void pel_jpeg_encode_gpu(pel_queue *queue, const pel_encode_request *batch);

#endif
