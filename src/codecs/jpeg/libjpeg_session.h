/* libjpeg-turbo's decoder, kept within our limits. */
#ifndef PEL_CODECS_JPEG_LIBJPEG_SESSION_H
#define PEL_CODECS_JPEG_LIBJPEG_SESSION_H

#include "codecs/jpeg/frame.h"
#include "codecs/jpeg/libjpeg_errors.h"

/* May be left by longjmp, so it takes its memory from the codec. */
typedef void (*pel_libjpeg_work)(struct jpeg_decompress_struct *codec, const void *context);

/* Reads the file's header, sets the scale from `options`, and runs `work`. Returns libjpeg-turbo's
 * first warning or its error. */
pel_status pel_libjpeg_run(const pel_jpeg_frame *frame, const pel_decode_options *options,
                           pel_libjpeg_work work, const void *context);

pel_status pel_libjpeg_get_standard_tables(pel_standard_tables *standard);

#endif
