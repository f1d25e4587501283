/* PNG's encoding: the entries of its row in the table, as codecs/codec.h describes them. They write
 * the header and the pixels; metadata is added afterwards. */
#ifndef PEL_CODECS_PNG_ENCODE_ENCODE_H
#define PEL_CODECS_PNG_ENCODE_ENCODE_H

#include "codecs/codec.h"

pel_status pel_png_write_pixels(const pel_image *image, const pel_encode_options *options,
                                pel_buffer *file);

/* A GPU queue takes every image. A CPU queue takes those that are large enough to share among its
 * threads, and leaves the others to get a thread each. */
void pel_png_encode_batch(pel_queue *queue, const pel_encode_request *batch);

#endif
