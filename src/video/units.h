/* The units (NAL units) of H.264 and HEVC, which a start code or a length precedes. */
#ifndef PEL_VIDEO_UNITS_H
#define PEL_VIDEO_UNITS_H

#include "video/ffmpeg.h"

typedef struct pel_units {
    const uint8_t *data; /* the current unit, which is not empty */
    int size;
    bool malformed; /* the walk ended at a length that cannot be right */

    enum AVCodecID codec;
    const uint8_t *next, *end;
    int length_size;    /* 0 for start codes */
    int groups, listed; /* in MP4's headers: groups to come, and units left in this one */
} pel_units;

/* How a picture follows those before it, by its header. */
typedef enum pel_link {
    PEL_LINK_SOUND,      /* or nothing can be told */
    PEL_LINK_BROKEN,     /* a reference picture is missing */
    PEL_LINK_UNREADABLE, /* the header is damaged */
} pel_link;

/* `headers` are the parameter sets in force, or NULL. They tell how units are framed. */
pel_units pel_units_of_packet(enum AVCodecID codec, pel_bytes headers, const AVPacket *packet);
pel_units pel_units_of_headers(enum AVCodecID codec, pel_bytes headers);

/* Moves to the first unit, or the next. False at the end. */
bool pel_units_next(pel_units *units);

int pel_unit_type(const pel_units *units);
bool pel_unit_is_slice(const pel_units *units);
bool pel_unit_is_sequence_set(const pel_units *units);

/* Whether it announces a picture, as one does before each in MPEG-TS. */
bool pel_unit_is_delimiter(const pel_units *units);

/* Units after start codes, as a bare stream has them. Free `data` with av_free(). */
typedef struct pel_byte_stream {
    uint8_t *data;
    unsigned size, capacity;
} pel_byte_stream;

/* NULL for `data` gives zeros. False if memory runs out. */
bool pel_byte_stream_append(pel_byte_stream *stream, const void *data, size_t size);

/* Bytes without lengths, such as another codec's, are added as they are. False if the units are
 * malformed or memory runs out. */
bool pel_byte_stream_add(pel_byte_stream *stream, pel_units units);

bool pel_units_have_sequence_set(pel_units units);

/* Whether the stream decodes the same without this packet, because no other picture refers to its
 * picture and it carries no headers. It knows the B pictures of the MPEG codecs too. */
bool pel_packet_is_disposable(enum AVCodecID codec, pel_bytes headers, const AVPacket *packet);

#endif
