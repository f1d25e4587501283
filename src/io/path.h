/* Messages that name a file. */
#ifndef PEL_IO_PATH_H
#define PEL_IO_PATH_H

#include "core/common.h"

/* Puts the path in front of the thread's message, unless it is NULL or `status` is PEL_OK. Returns
 * `status`. */
pel_status pel_blame_path(const char *path, pel_status status);

/* The same for the message of a stored result. */
void pel_blame_result(const char *path, pel_result *result);

/* Fails with "PATH: cannot ACTION: " and the cause in errno. */
pel_status pel_fail_errno(const char *path, const char *action);

#endif
