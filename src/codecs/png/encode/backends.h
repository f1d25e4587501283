/* The encoder's two back ends, and the host code that they share. */
#ifndef PEL_CODECS_PNG_ENCODE_BACKENDS_H
#define PEL_CODECS_PNG_ENCODE_BACKENDS_H

#include "codecs/parts.h"
#include "codecs/png/encode/band.h"

pel_png_source pel_png_describe_source(const pel_image *image);

/* Writes the signature and IHDR into an empty file, and makes room for the body. */
pel_status pel_png_begin_file(const pel_image *image, size_t body_size, pel_buffer *file);

/* Uses the threads of `queue`, or if that is NULL only the caller's. */
pel_status pel_png_encode_cpu(pel_queue *queue, const pel_image *image, pel_buffer *file);

void pel_png_encode_gpu(pel_queue *queue, const pel_encode_request *batch);

#endif
