/* Reading image files within an allowance of memory. Thread-safe. */
#ifndef PEL_IO_READ_H
#define PEL_IO_READ_H

#include "core/common.h"

#include <isopel/io.h>

/* pel_read_image_file(), with options that pel_settle_decode_options() gave. A regular file of more
 * than `most` bytes is left unread, and gives PEL_END. `size` receives the file's size. */
pel_status pel_read_image_within(const char *path, pel_buffer *contents,
                                 const pel_decode_options *settled, size_t most, size_t *size);

#endif
