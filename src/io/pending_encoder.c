/* Lets the library link until the JPEG encoder exists. Delete this file then. */
#include "core/result.h"

#include <isopel/jpeg.h>

pel_status pel_jpeg_encode(pel_queue *queue, const pel_image *images, size_t count,
                           pel_buffer *files, pel_result *results,
                           const pel_encode_options *options) {
    (void)queue, (void)images, (void)files, (void)options;
    return pel_results_fail(results, count, pel_fail(PEL_ERROR_UNSUPPORTED, "no JPEG encoder yet"));
}
