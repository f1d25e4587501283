/* The checks that decoding from bytes and from paths share. */
#ifndef PEL_CODECS_DECODE_H
#define PEL_CODECS_DECODE_H

#include "core/common.h"

#include <isopel/io.h>

/* Checks a batch call's arguments, and gives its options with the limits' defaults filled in. */
pel_status pel_begin_decoding(pel_queue *queue, const void *inputs, const char *inputs_name,
                              size_t count, const pel_image *images,
                              const pel_decode_options *options, pel_decode_options *settled);

pel_status pel_check_pixel_limit(const pel_file_info *info, const pel_decode_options *settled);

#endif
