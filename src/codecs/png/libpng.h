/* libpng on bytes in memory, with its errors as ours. */
#ifndef PEL_CODECS_PNG_LIBPNG_H
#define PEL_CODECS_PNG_LIBPNG_H

#include "codecs/codec.h"

#include <png.h>

typedef struct pel_libpng_session {
    png_structp png;
    png_infop info;
    pel_status failure; /* what an error from libpng stands for */
    pel_bytes input;
    size_t position;
    pel_buffer *output;
} pel_libpng_session;

/* An error in libpng jumps out of the work, so it keeps what it allocates in `context`. */
typedef pel_status (*pel_libpng_work)(pel_libpng_session *session, void *context);

/* Writes if the session has an output, and else reads its input. */
pel_status pel_libpng_run(pel_libpng_session session, pel_libpng_work work, void *context);

/* Reads up to the pixels, past every chunk that does not bear on them or on the profile. */
void pel_libpng_read_chunks(pel_libpng_session *session);

pel_shape pel_libpng_shape(const pel_libpng_session *session, int channels);

#endif
