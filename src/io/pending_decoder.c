/* Lets the library link until the JPEG decoder exists. Delete this file then. */
#include "core/result.h"

#include <isopel/jpeg.h>

pel_status pel_jpeg_get_info(pel_bytes file, pel_jpeg_info *info) {
    (void)file, (void)info;
    return pel_fail(PEL_ERROR_UNSUPPORTED, "no JPEG decoder yet");
}

pel_status pel_jpeg_get_icc_profile(pel_bytes file, pel_buffer *profile) {
    (void)profile;
    return pel_jpeg_get_info(file, NULL);
}

pel_status pel_jpeg_decode(pel_queue *queue, const pel_bytes *files, size_t count,
                           pel_image *images, pel_result *results,
                           const pel_decode_options *options) {
    (void)queue, (void)files, (void)images, (void)options;
    return pel_results_fail(results, count, pel_jpeg_get_info((pel_bytes){0}, NULL));
}
