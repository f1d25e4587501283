/* A source is a numbered list of samples, each of which can be read on its own. A kind of source
 * starts its struct with this one.
 *
 * The loader asks for nothing else: which samples make a batch, and their draws, follow from the
 * seed, the epoch and the batch's number. */
#ifndef PEL_LOADER_SOURCE_H
#define PEL_LOADER_SOURCE_H

#include <isopel/loader.h>

typedef struct pel_sample_request {
    size_t index;
    const pel_decode_options *options; /* their limits refuse a file before it is read whole */
    size_t room;                       /* the most bytes that may go into the buffer */
    pel_buffer *buffer;
} pel_sample_request;

/* Several threads call the first two at once. */
struct pel_loader_source {
    size_t count;

    /* Gives the sample's image file, in the request's buffer or in the source's own memory. For one
     * that needs more room it gives PEL_END and the size alone. Messages start with its name. */
    pel_status (*read)(const pel_loader_source *self, const pel_sample_request *request,
                       pel_bytes *file);

    /* Puts the sample's name in front of a result's message. */
    void (*blame)(const pel_loader_source *self, size_t index, pel_result *result);

    void (*destroy)(pel_loader_source *self);
};

#endif
