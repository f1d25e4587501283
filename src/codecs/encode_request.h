/* What a batch encoder is asked to do. */
#ifndef PEL_CODECS_ENCODE_REQUEST_H
#define PEL_CODECS_ENCODE_REQUEST_H

#include "core/result.h"

#include <isopel/io.h>

#include <string.h>

/* An encoder takes the images whose result is PEL_OK, and reports through the results. */
typedef struct pel_encode_request {
    const pel_image *images;
    pel_buffer *files; /* empty */
    pel_result *results;
    size_t count;
    pel_encode_options options;
    /* If there is an allocator, an encoder may write files straight into its memory, and leave
     * their buffers empty. It knows the first image as `first_index`. */
    const pel_file_allocator *allocator;
    size_t first_index;
} pel_encode_request;

/* Makes an error the result of the images that have none yet. */
static inline void pel_fail_remaining(const pel_encode_request *batch, pel_status status) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->results[i].status == PEL_OK)
            pel_result_set(&batch->results[i], status, PEL_ROUTE_NONE);
}

/* Moves what a buffer holds to the start of the place that the allocator was asked for. */
static inline void pel_move_to_place(pel_buffer *file, const pel_file_place *place,
                                     pel_result *result) {
    if (place->data)
        memcpy(place->data, file->data, file->size);
    else
        pel_result_set(
            result,
            pel_fail(PEL_ERROR_MEMORY, "the allocator has no room for %zu bytes", place->size),
            PEL_ROUTE_NONE);
    file->size = 0;
}

#endif
