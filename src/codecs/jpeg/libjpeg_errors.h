/* Keeps libjpeg-turbo from printing and exiting:
 *
 *     pel_libjpeg_errors errors;
 *     codec.err = pel_libjpeg_errors_init(&errors);
 *     if (setjmp(errors.escape))
 *         return pel_libjpeg_status(&errors);
 */
#ifndef PEL_CODECS_JPEG_LIBJPEG_ERRORS_H
#define PEL_CODECS_JPEG_LIBJPEG_ERRORS_H

#include "core/common.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct pel_libjpeg_errors {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    pel_status status;
    char message[JMSG_LENGTH_MAX]; /* of the error, or else of the first warning */
} pel_libjpeg_errors;

struct jpeg_error_mgr *pel_libjpeg_errors_init(pel_libjpeg_errors *errors);

/* PEL_OK, or the warning or error so far, with its message as the thread's. */
pel_status pel_libjpeg_status(const pel_libjpeg_errors *errors);

#endif
