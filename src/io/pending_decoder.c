/* Lets the library link until the JPEG decoder exists. Delete this file then. */
#include "core/result.h"

#include <isopel/jpeg.h>

pel_status pel_jpeg_decode(pel_queue *queue, const pel_bytes *files, size_t count,
                           pel_image *images, pel_result *results,
                           const pel_decode_options *options) {
    (void)queue, (void)files, (void)images, (void)options;
    return pel_results_fail(results, count, pel_fail(PEL_ERROR_UNSUPPORTED, "no JPEG decoder yet"));
}
