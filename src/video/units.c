#include "video/units.h"

#include <libavutil/intreadwrite.h>

enum { UNLISTED = -1, H264_SEQUENCE_SET = 7, H264_ACCESS_DELIMITER = 9 };
enum { HEVC_SEQUENCE_SET = 33, HEVC_ACCESS_DELIMITER = 35, HEVC_MESSAGE = 39 };

/* Where headers in MP4's style, which start with a 1, give the size of a length. Else 0. */
static size_t length_field(enum AVCodecID codec, pel_bytes headers) {
    const size_t at = codec == AV_CODEC_ID_HEVC ? 21 : 4;
    return pel_has_parameter_sets(codec) && headers.size > at + 1 &&
                   ((const uint8_t *)headers.data)[0] == 1
               ? at
               : 0;
}

pel_units pel_units_of_packet(enum AVCodecID codec, pel_bytes headers, const AVPacket *packet) {
    const size_t field = length_field(codec, headers);
    return (pel_units){.codec = codec,
                       .next = packet->data,
                       .end = packet->data + packet->size,
                       .length_size = field ? (((const uint8_t *)headers.data)[field] & 3) + 1 : 0,
                       .listed = UNLISTED};
}

pel_units pel_units_of_headers(enum AVCodecID codec, pel_bytes headers) {
    const uint8_t *data = headers.size ? headers.data : (const uint8_t *)"";
    pel_units units = {
        .codec = codec, .next = data, .end = data + headers.size, .listed = UNLISTED};
    const size_t field = length_field(codec, headers);
    if (field) {
        const bool hevc = codec == AV_CODEC_ID_HEVC;
        units.length_size = 2;
        units.groups = hevc ? data[field + 1] : 1;
        units.listed = hevc ? 0 : data[field + 1] & 31;
        units.next += field + 2;
    }
    return units;
}

/* A group starts with the count of its units: in HEVC after their type, and in two bytes. */
static bool take_listed(pel_units *units) {
    const int size = units->codec == AV_CODEC_ID_HEVC ? 3 : 1;
    for (; units->listed == 0; units->groups--, units->next += size) {
        if (units->groups == 0 || units->end - units->next < size)
            return false;
        units->listed = size == 1 ? units->next[0] : AV_RB16(units->next + 1);
    }
    units->listed--;
    return true;
}

static bool next_by_length(pel_units *units) {
    if (units->listed != UNLISTED && !take_listed(units))
        return false;
    const ptrdiff_t room = units->end - units->next - units->length_size;
    int64_t length = 0;
    for (int i = 0; room > 0 && i < units->length_size; i++)
        length = length << 8 | units->next[i];
    if (length == 0 || length > room) {
        units->malformed = units->next != units->end;
        return false;
    }
    units->data = units->next + units->length_size;
    units->size = (int)length;
    units->next = units->data + length;
    return true;
}

/* Looking for the last byte alone is several times as fast as memmem(). */
static const uint8_t *find_start_code(const uint8_t *from, const uint8_t *end) {
    while (end - from > 2) {
        const uint8_t *one = memchr(from + 2, 1, end - from - 2);
        if (!one)
            break;
        if (one[-1] == 0 && one[-2] == 0)
            return one - 2;
        from = one + 1;
    }
    return end;
}

bool pel_units_next(pel_units *units) {
    if (units->length_size)
        return next_by_length(units);
    const uint8_t *code = find_start_code(units->next, units->end);
    if (units->end - code <= 3)
        return false;
    units->data = code + 3;
    units->next = find_start_code(units->data + 1, units->end);
    units->size = (int)(units->next - units->data);
    return true;
}

bool pel_byte_stream_append(pel_byte_stream *stream, const void *data, size_t size) {
    if (size == 0)
        return true;
    uint8_t *grown = av_fast_realloc(stream->data, &stream->capacity, stream->size + size);
    if (!grown)
        return false;
    if (data)
        memcpy(grown + stream->size, data, size);
    else
        memset(grown + stream->size, 0, size);
    stream->data = grown;
    stream->size += size;
    return true;
}

bool pel_byte_stream_add(pel_byte_stream *stream, pel_units units) {
    if (!units.length_size)
        return pel_byte_stream_append(stream, units.next, units.end - units.next);
    while (pel_units_next(&units))
        if (!pel_byte_stream_append(stream, "\0\0\0\1", 4) ||
            !pel_byte_stream_append(stream, units.data, units.size))
            return false;
    return !units.malformed;
}

int pel_unit_type(const pel_units *units) {
    return units->codec == AV_CODEC_ID_HEVC ? units->data[0] >> 1 : units->data[0] & 31;
}

bool pel_unit_is_slice(const pel_units *units) {
    const int type = pel_unit_type(units);
    return units->codec == AV_CODEC_ID_HEVC ? type < 32 : type >= 1 && type <= 5;
}

bool pel_unit_is_delimiter(const pel_units *units) {
    return pel_unit_type(units) ==
           (units->codec == AV_CODEC_ID_HEVC ? HEVC_ACCESS_DELIMITER : H264_ACCESS_DELIMITER);
}

bool pel_unit_is_sequence_set(const pel_units *units) {
    return pel_unit_type(units) ==
           (units->codec == AV_CODEC_ID_HEVC ? HEVC_SEQUENCE_SET : H264_SEQUENCE_SET);
}

bool pel_units_have_sequence_set(pel_units units) {
    while (pel_units_next(&units) && !pel_unit_is_slice(&units))
        if (pel_unit_is_sequence_set(&units))
            return true;
    return false;
}

/* HEVC marks only that no picture of the same temporal layer refers to one. This gives the top
 * layer's number, from 1, or 0 if it is not known. */
static int top_hevc_layer(pel_bytes headers) {
    int top = 0;
    for (pel_units units = pel_units_of_headers(AV_CODEC_ID_HEVC, headers); pel_units_next(&units);)
        if (pel_unit_is_sequence_set(&units) && units.size > 2)
            top = PEL_MAX(top, (units.data[2] >> 1 & 7) + 1);
    return top;
}

static bool is_disposable_unit(const pel_units *units, pel_bytes headers) {
    enum { MESSAGE = 6, HEVC_KEYFRAMES = 16 };
    const int type = pel_unit_type(units);
    if (units->codec == AV_CODEC_ID_H264)
        return type == 1 ? !(units->data[0] & 0x60)
                         : type == MESSAGE || type == H264_ACCESS_DELIMITER;
    if (type >= HEVC_KEYFRAMES)
        return type == HEVC_ACCESS_DELIMITER || type == HEVC_MESSAGE || type == HEVC_MESSAGE + 1;
    return type % 2 == 0 && units->size > 1 && units->data[1] == top_hevc_layer(headers);
}

/* An MPEG-2 picture can load quantisation matrices for those after it. */
static bool loads_matrices(const AVPacket *packet) {
    enum { EXTENSION = 0xb5, MATRICES = 3 };
    pel_units units = pel_units_of_packet(AV_CODEC_ID_MPEG2VIDEO, (pel_bytes){0}, packet);
    while (pel_units_next(&units))
        if (units.size > 1 && units.data[0] == EXTENSION && units.data[1] >> 4 == MATRICES)
            return true;
    return false;
}

/* Other headers would come before the picture's. */
static bool is_mpeg_b_picture(enum AVCodecID codec, const AVPacket *packet) {
    enum { PICTURE = 0x100, B = 3, MPEG4_PICTURE = 0x1b6, MPEG4_B = 2 };
    if (packet->size < 6)
        return false;
    if (codec == AV_CODEC_ID_MPEG4)
        return AV_RB32(packet->data) == MPEG4_PICTURE && packet->data[4] >> 6 == MPEG4_B;
    return (codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO) &&
           AV_RB32(packet->data) == PICTURE && (packet->data[5] >> 3 & 7) == B &&
           !loads_matrices(packet);
}

bool pel_packet_is_disposable(enum AVCodecID codec, pel_bytes headers, const AVPacket *packet) {
    if (av_packet_get_side_data(packet, pel_header_side_data(codec), NULL))
        return false;
    if (!pel_has_parameter_sets(codec))
        return is_mpeg_b_picture(codec, packet);
    pel_units units = pel_units_of_packet(codec, headers, packet);
    while (pel_units_next(&units))
        if (!is_disposable_unit(&units, headers))
            return false;
    return units.data && !units.malformed;
}
