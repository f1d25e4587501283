#include "video/bitstream.h"

#include "video/units.h"

#include <libavutil/intreadwrite.h>

enum { START_CODE_SIZE = 4 };

static bool is_mpeg(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO ||
           codec == AV_CODEC_ID_MPEG4;
}

bool pel_codec_marks_keyframes(enum AVCodecID codec) {
    return pel_has_parameter_sets(codec) || is_mpeg(codec) || codec == AV_CODEC_ID_VP8 ||
           codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1;
}

bool pel_codec_tells_order(enum AVCodecID codec) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(codec);
    return pel_codec_marks_keyframes(codec) ||
           (descriptor && !(descriptor->props & AV_CODEC_PROP_REORDER));
}

static pel_bytes headers_of(const pel_bitstream *bitstream) {
    return (pel_bytes){bitstream->context->extradata, bitstream->context->extradata_size};
}

static void take_header(pel_bitstream *bitstream, const pel_units *unit) {
    if (bitstream->codec == AV_CODEC_ID_H264)
        pel_h264_take_header(&bitstream->h264, unit);
    else
        pel_hevc_take_header(&bitstream->hevc, unit);
}

pel_status pel_bitstream_open(pel_bitstream *bitstream, const AVCodecParameters *parameters) {
    pel_bitstream_close(bitstream);
    bitstream->codec = parameters->codec_id;
    bitstream->context = avcodec_alloc_context3(NULL);
    if (!bitstream->context || avcodec_parameters_to_context(bitstream->context, parameters) < 0)
        return pel_out_of_memory();
    bitstream->parser = av_parser_init(bitstream->codec);
    if (bitstream->parser)
        bitstream->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    else if (pel_codec_marks_keyframes(bitstream->codec))
        return pel_fail(PEL_ERROR_UNSUPPORTED, "FFmpeg gives no parser for %s",
                        avcodec_get_name(bitstream->codec));
    pel_units units = pel_units_of_headers(bitstream->codec, headers_of(bitstream));
    while (pel_has_parameter_sets(bitstream->codec) && pel_units_next(&units))
        take_header(bitstream, &units);
    return PEL_OK;
}

void pel_bitstream_jump(pel_bitstream *bitstream) {
    bitstream->h264.started = bitstream->hevc.started = bitstream->lacks_earlier = false;
}

void pel_bitstream_close(pel_bitstream *bitstream) {
    av_parser_close(bitstream->parser);
    avcodec_free_context(&bitstream->context);
    *bitstream = (pel_bitstream){0};
}

/* The offset just after the next MPEG-4 picture's start code, or 0. */
static int find_mpeg4_picture(const AVPacket *packet, int from) {
    const uint8_t *code = memmem(packet->data + from, packet->size - from, "\0\0\1\xb6", 4);
    return code ? (int)(code - packet->data) + START_CODE_SIZE : 0;
}

int pel_mpeg4_first_picture_size(const AVPacket *packet) {
    const int first = find_mpeg4_picture(packet, 0);
    const int second = first ? find_mpeg4_picture(packet, first) : 0;
    return second ? second - START_CODE_SIZE : packet->size;
}

/* After two bits of type come the seconds in unary, a marker, the fraction of a second, a marker,
 * and whether anything is coded. An encoder codes nothing for a frame that it drops. */
static bool is_mpeg4_coded(const uint8_t *header, int size, int ticks_per_second) {
    enum { LONGEST_UNCODED = 8 };
    if (size > LONGEST_UNCODED || ticks_per_second <= 0)
        return true;
    uint64_t bits = AV_RB64(header) << 2; /* packets are padded */
    while (bits >> 63)
        bits <<= 1;
    bits <<= 2 + av_log2(ticks_per_second - 1) + 1;
    return bits >> 62 != 2;
}

static void parse_mpeg4(const pel_bitstream *bitstream, const AVPacket *packet,
                        pel_coded_picture *picture) {
    enum { TYPE_I = 0, TYPE_B = 2, LONGEST_PADDING = 16 };
    const int start = find_mpeg4_picture(packet, 0);
    if (!start) {
        /* DivX and Xvid write a single byte for each frame by which their encoder lags. */
        picture->present = picture->unreadable = packet->size > 1;
        return;
    }
    const uint8_t *header = packet->data + start;
    picture->present =
        is_mpeg4_coded(header, packet->size - start, bitstream->context->framerate.num);
    /* Before the first start code lies a picture that has lost its own. */
    pel_units units = pel_units_of_packet(bitstream->codec, (pel_bytes){0}, packet);
    picture->follows_loss = pel_units_next(&units) && units.data - packet->data > LONGEST_PADDING;
    picture->entry = picture->intra = header[0] >> 6 == TYPE_I;
    picture->bidirectional = header[0] >> 6 == TYPE_B;
}

/* Slices start with the number of their row, and in MPEG-2 each row has one. Those of a picture
 * that has lost its header follow the slices of the one before. */
static void check_mpeg_rows(enum AVCodecID codec, const AVPacket *packet,
                            pel_coded_picture *picture) {
    enum { PICTURE = 0, LAST_ROW = 0xaf, HIGH_ROWS = 128 };
    pel_units units = pel_units_of_packet(codec, (pel_bytes){0}, packet);
    for (int row = 0; pel_units_next(&units);) {
        const int next = units.data[0];
        if (next > LAST_ROW)
            continue;
        /* Beyond 2,800 lines the numbers start again. */
        const bool restarts = next == PICTURE || (row == HIGH_ROWS && next == 1);
        picture->lacks_slices |= next > row + 1 && (codec == AV_CODEC_ID_MPEG2VIDEO || row == 0);
        picture->follows_loss |= next < row && !restarts;
        row = next;
    }
}

/* VP8 and VP9 can spend a packet on a reference picture that is not shown. */
static void parse_vp8(const AVPacket *packet, pel_coded_picture *picture) {
    const uint32_t header = AV_RL24(packet->data), first_partition = header >> 5;
    picture->unreadable = first_partition == 0 || first_partition > (uint32_t)packet->size;
    picture->present = picture->unreadable || header & 0x10;
}

static void parse_vp9(const AVPacket *packet, pel_coded_picture *picture) {
    enum { FRAME_MARKER = 2 };
    const uint8_t header = packet->data[0];
    const bool superframe = (packet->data[packet->size - 1] & 0xe0) == 0xc0;
    /* After the marker and the profile: show_existing_frame, frame_type, show_frame. */
    const unsigned flags = (header & 0x30) == 0x30 ? header : header >> 1;
    picture->unreadable = header >> 6 != FRAME_MARKER;
    picture->present = picture->unreadable || superframe || flags & 4 || flags & 1;
}

/* AV1's parser turns down some packets that decode, so its word is not enough. */
static bool is_av1_unit(uint8_t header) {
    return header >> 3 > 0 && header >> 3 < 16;
}

typedef enum packet_content { SLICE, ONLY_METADATA, MALFORMED } packet_content;

/* Moves `units` to the first slice of an H.264 or HEVC packet. In MP4's style each unit follows its
 * length, and a muxer may give a message or the end of a sequence a packet of its own.
 * A picture whose start code is damaged looks like more of the unit before it, and FFmpeg joins
 * that to the next picture without a word. The lost one leaves its delimiter, or a keyframe's
 * headers. */
static packet_content find_slice(pel_bitstream *bitstream, pel_units *units,
                                 pel_coded_picture *picture) {
    enum { LONGEST_DELIMITER = 8 };
    for (bool announced = false, delimited = false; pel_units_next(units);) {
        if (pel_unit_is_slice(units))
            return SLICE;
        take_header(bitstream, units);
        if (pel_unit_is_delimiter(units)) {
            picture->follows_loss |= announced;
            announced = units->size > LONGEST_DELIMITER;
            delimited = true;
        }
        announced |= delimited && !picture->intra && pel_unit_is_sequence_set(units);
        if (bitstream->codec == AV_CODEC_ID_H264 && units->length_size && !pel_unit_type(units))
            return MALFORMED;
    }
    return units->length_size && !units->malformed ? ONLY_METADATA : MALFORMED;
}

/* What is lost before an intra picture harms only the pictures that are shown before that. */
static pel_link take_slice(pel_bitstream *bitstream, const pel_units *slice,
                           const pel_coded_picture *picture) {
    if (bitstream->codec == AV_CODEC_ID_HEVC)
        return pel_hevc_take_slice(&bitstream->hevc, slice, picture->order);
    const pel_link link = pel_h264_take_slice(&bitstream->h264, slice);
    if (link == PEL_LINK_UNREADABLE)
        return link;
    if (picture->intra) {
        bitstream->lacks_earlier = link == PEL_LINK_BROKEN;
        bitstream->intra_order = picture->order;
        return PEL_LINK_SOUND;
    }
    bitstream->lacks_earlier &= picture->order <= bitstream->intra_order;
    return bitstream->lacks_earlier ? PEL_LINK_BROKEN : link;
}

/* H.264's two fields may come as two packets, which give one picture. */
static bool is_second_field(pel_bitstream *bitstream) {
    const AVCodecParserContext *parser = bitstream->parser;
    const bool field = bitstream->codec == AV_CODEC_ID_H264 &&
                       (parser->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
                        parser->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
    const bool second = field && bitstream->lone_field && parser->field_order != AV_FIELD_UNKNOWN;
    bitstream->lone_field = field && !second;
    return second;
}

/* Fewer bytes than a length takes are only padding. */
static bool has_false_length(pel_units units) {
    while (pel_units_next(&units))
        continue;
    return units.end - units.next > units.length_size;
}

static void parse_slices(pel_bitstream *bitstream, const AVPacket *packet,
                         pel_coded_picture *picture) {
    picture->order = bitstream->parser->output_picture_number;
    pel_units units = pel_units_of_packet(bitstream->codec, headers_of(bitstream), packet);
    const packet_content content = find_slice(bitstream, &units, picture);
    const bool parsed = picture->order != INT32_MIN;
    const pel_link link =
        parsed && content == SLICE ? take_slice(bitstream, &units, picture) : PEL_LINK_SOUND;
    if (parsed && link != PEL_LINK_UNREADABLE) {
        picture->present = !is_second_field(bitstream);
        picture->reference =
            content == SLICE && units.data[0] & (bitstream->codec == AV_CODEC_ID_HEVC ? 2 : 0x60);
        /* Where an edit list joins two parts, it trims the pictures that lack their references. */
        picture->follows_loss |= link == PEL_LINK_BROKEN && !(packet->flags & AV_PKT_FLAG_DISCARD);
        picture->lacks_slices = units.length_size && has_false_length(units);
    } else if (content == ONLY_METADATA) {
        picture->present = false;
    } else {
        picture->lacks_headers = content == SLICE && !parsed;
        picture->unreadable = true;
        picture->present = !bitstream->lone_field;
        bitstream->lone_field = false;
    }
}

/* The picture's type follows its size, unless the size announces the extended header. */
static bool is_h263_intra(const AVPacket *packet) {
    enum { START_CODE = 0x20, EXTENDED = 7, ALL_FIELDS = 1 };
    const uint64_t bits = AV_RB64(packet->data); /* packets are padded */
    if (bits >> 42 != START_CODE)
        return false;
    if ((bits >> 26 & 7) != EXTENDED)
        return (bits >> 25 & 1) == 0;
    return (bits >> 23 & 7) == ALL_FIELDS && (bits >> 2 & 7) == 0;
}

/* Whether the packet paints every block of 4 x 4 pixels, and skips none. */
static bool is_rpza_intra(const AVCodecContext *context, const AVPacket *packet) {
    enum { HEADER_SIZE = 4, ONE_COLOR = 0xa0, FOUR_COLORS = 0xc0 };
    int64_t blocks = ((int64_t)context->width + 3) / 4 * (((int64_t)context->height + 3) / 4);
    for (int64_t at = HEADER_SIZE; blocks > 0 && at < packet->size;) {
        const int code = packet->data[at], count = (code & 31) + 1;
        if (code < 0x80) { /* one block, of four colours or of sixteen */
            at += packet->data[at + 2] & 0x80 ? 8 : 32;
            blocks--;
        } else if ((code & 0xe0) == ONE_COLOR || (code & 0xe0) == FOUR_COLORS) {
            at += (code & 0xe0) == ONE_COLOR ? 3 : 5 + 4 * count;
            blocks -= count;
        } else {
            return false;
        }
    }
    return blocks <= 0;
}

/* FFmpeg calls every picture of these codecs a keyframe, in some containers or in all. */
static bool belies_keyframe_flag(const pel_bitstream *bitstream, const AVPacket *packet) {
    switch (bitstream->codec) {
    case AV_CODEC_ID_H261:
        return true; /* only its macroblocks have a type */
    case AV_CODEC_ID_H263:
    case AV_CODEC_ID_H263P:
        return !is_h263_intra(packet);
    case AV_CODEC_ID_RPZA:
        return !is_rpza_intra(bitstream->context, packet);
    default:
        return false;
    }
}

pel_coded_picture pel_bitstream_parse(pel_bitstream *bitstream, const AVPacket *packet) {
    const bool flagged =
        packet->flags & AV_PKT_FLAG_KEY && !belies_keyframe_flag(bitstream, packet);
    pel_coded_picture picture = {.present = true, .entry = flagged, .intra = flagged};
    AVCodecParserContext *parser = bitstream->parser;
    if (!parser)
        return picture;
    /* A parser reports no error, but leaves these as they are. */
    parser->pict_type = AV_PICTURE_TYPE_NONE;
    parser->output_picture_number = INT32_MIN;
    uint8_t *data;
    int size;
    av_parser_parse2(parser, bitstream->context, &data, &size, packet->data, packet->size,
                     AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    const bool typed = parser->pict_type != AV_PICTURE_TYPE_NONE;
    if (typed)
        picture.intra = parser->pict_type == AV_PICTURE_TYPE_I;
    picture.bidirectional = parser->pict_type == AV_PICTURE_TYPE_B;
    if (!pel_codec_marks_keyframes(bitstream->codec)) {
        picture.intra &= parser->key_frame != 0;
        return picture;
    }
    picture.entry = is_mpeg(bitstream->codec) ? picture.intra : parser->key_frame == 1;

    if (pel_has_parameter_sets(bitstream->codec))
        parse_slices(bitstream, packet, &picture);
    else if (bitstream->codec == AV_CODEC_ID_MPEG4)
        parse_mpeg4(bitstream, packet, &picture);
    else if (bitstream->codec == AV_CODEC_ID_VP8)
        parse_vp8(packet, &picture);
    else if (bitstream->codec == AV_CODEC_ID_VP9)
        parse_vp9(packet, &picture);
    else if (bitstream->codec == AV_CODEC_ID_AV1)
        picture.unreadable = !typed && !is_av1_unit(packet->data[0]);
    else if (typed)
        check_mpeg_rows(bitstream->codec, packet, &picture);
    else
        picture.unreadable = true;
    if (picture.unreadable)
        picture.entry = picture.intra = picture.bidirectional = false;
    return picture;
}
