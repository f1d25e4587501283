/* Turns pixels as a file stores them into what the decoding options ask for. Thread-safe. */
#ifndef PEL_CODECS_ARRANGE_H
#define PEL_CODECS_ARRANGE_H

#include "codecs/arrange_math.h"
#include "codecs/codec.h"

/* Applies info->orientation. Fails if the options do not fit the picture. */
pel_status pel_plan_arrangement(pel_shape stored, const pel_file_info *info,
                                const pel_decode_options *options, pel_arrangement *plan);

/* Carries that plan out. Gives one raster, or with planes one for each channel, and leaves the rest
 * empty. They may borrow from `stored`, and the caller frees them whatever the outcome. */
pel_status pel_arrange(const pel_image *stored, const pel_file_info *info,
                       const pel_decode_options *options, pel_raster results[PEL_MAX_PLANES]);

#endif
