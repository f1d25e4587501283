#include "codecs/jpeg/markers.h"

#include <string.h>

pel_status pel_markers_begin(pel_bytes file, pel_marker_reader *reader) {
    const uint8_t *bytes = file.data;
    if (file.size == 0)
        return pel_fail(PEL_ERROR_DATA, "the file is empty");
    if (!bytes)
        return pel_fail(PEL_ERROR_ARGUMENT, "file.data is NULL, and file.size %zu", file.size);
    if (file.size >= 4 && memcmp(bytes, "\x89PNG", 4) == 0)
        return pel_fail(PEL_ERROR_DATA, "the file is PNG, not JPEG: pel_decode() takes both");
    if (file.size < 2 || bytes[0] != 0xff || bytes[1] != PEL_MARKER_SOI)
        return pel_fail(PEL_ERROR_DATA, "the file is not JPEG: it does not start with ff d8");
    *reader = (pel_marker_reader){.next = bytes + 2, .end = bytes + file.size};
    return PEL_OK;
}

/* The next marker's code, or -1. Any number of 0xff may stand before it. */
static int find_marker(pel_marker_reader *reader) {
    for (;;) {
        const uint8_t *at = memchr(reader->next, 0xff, (size_t)(reader->end - reader->next));
        if (!at)
            return -1;
        reader->skipped_junk |= at != reader->next;
        while (at < reader->end && *at == 0xff)
            at++;
        if (at == reader->end)
            return -1;
        reader->next = at + 1;
        if (*at == 0)
            reader->skipped_junk = true;
        else if (*at != PEL_MARKER_TEM && (*at < PEL_MARKER_RST0 || *at > PEL_MARKER_RST7))
            return *at;
    }
}

bool pel_markers_next(pel_marker_reader *reader, pel_marker_segment *segment) {
    const int marker = find_marker(reader);
    *segment = (pel_marker_segment){.marker = marker, .data = reader->next};
    if (marker < 0 || marker == PEL_MARKER_SOI || marker == PEL_MARKER_EOI)
        return marker >= 0;
    const size_t left = (size_t)(reader->end - reader->next);
    if (left < 2)
        return false;
    const size_t length = (size_t)pel_read_u16(reader->next);
    segment->data += 2;
    segment->size = PEL_CLAMP(length, 2, left) - 2;
    segment->bad_length = length != segment->size + 2;
    reader->next = segment->data + segment->size;
    return true;
}

bool pel_segment_is(const pel_marker_segment *segment, int marker, pel_bytes signature,
                    size_t size) {
    return segment->marker == marker && segment->size >= PEL_MAX(size, signature.size) &&
           memcmp(segment->data, signature.data, signature.size) == 0;
}
