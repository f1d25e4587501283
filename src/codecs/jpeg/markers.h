/* Steps through a file's marker segments, as tolerantly as libjpeg-turbo does. */
#ifndef PEL_CODECS_JPEG_MARKERS_H
#define PEL_CODECS_JPEG_MARKERS_H

#include "codecs/codec.h"
#include "codecs/jpeg/format.h"

typedef struct pel_marker_reader {
    const uint8_t *next, *end;
    bool skipped_junk;
} pel_marker_reader;

typedef struct pel_marker_segment {
    int marker;
    const uint8_t *data; /* after the length */
    size_t size;
    bool bad_length; /* below 2, or past the end of the file */
} pel_marker_segment;

/* Fails unless the file starts with SOI. */
pel_status pel_markers_begin(pel_bytes file, pel_marker_reader *reader);

/* False at the end of the file. Passes over the markers that mean nothing outside a scan. */
bool pel_markers_next(pel_marker_reader *reader, pel_marker_segment *segment);

/* The segment has this marker, starts with these bytes and is at least `size` long. */
bool pel_segment_is(const pel_marker_segment *segment, int marker, pel_bytes signature,
                    size_t size);

static inline int pel_read_u16(const uint8_t *bytes) {
    return bytes[0] << 8 | bytes[1];
}

#endif
