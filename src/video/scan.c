/* The pass over a video's packets that builds its index. It parses headers and decodes nothing. */
#include "video/index.h"

#include <libavcodec/bsf.h>

typedef struct scanner {
    pel_index *index;
    uint64_t max_pixels;
    enum AVCodecID codec;
    AVCodecParameters *parameters;
    AVCodecContext *context;      /* the parser's; never opened */
    AVCodecParserContext *parser; /* NULL if the codec has none */
    AVBSFContext *extractor;      /* finds parameter sets among the pictures */
    bool lone_field;              /* the last packet was a first field */
    bool leading;                 /* nothing since the keyframe is shown after it */
} scanner;

/* `array` points to the array's pointer. A failure frees nothing. */
static pel_status append(void *array, int32_t *count, const void *item, size_t size) {
    uint8_t *items;
    memcpy(&items, array, sizeof items);
    if (*count == INT32_MAX / 2)
        return pel_fail(PEL_ERROR_UNSUPPORTED, "the video has more than %d packets", *count);
    if ((*count & (*count - 1)) == 0)
        items = av_realloc_array(items, PEL_MAX(2 * *count, 1), size);
    if (!items)
        return pel_out_of_memory();
    memcpy(array, &items, sizeof items);
    memcpy(items + size * (*count)++, item, size);
    return PEL_OK;
}

static pel_status remember_headers(pel_index *index, const uint8_t *data, size_t size) {
    const AVBufferRef *last = index->header_count ? index->headers[index->header_count - 1] : NULL;
    if (!data || !size || (last && last->size == size && memcmp(last->data, data, size) == 0))
        return PEL_OK;
    AVBufferRef *copy = av_buffer_alloc(size);
    if (!copy)
        return pel_out_of_memory();
    memcpy(copy->data, data, size);
    const pel_status status = append(&index->headers, &index->header_count, &copy, sizeof copy);
    if (status < 0)
        av_buffer_unref(&copy);
    return status;
}

static pel_status start_parser(scanner *scan) {
    av_parser_close(scan->parser);
    scan->parser = av_parser_init(scan->codec);
    if (scan->parser)
        scan->parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    else if (pel_has_parameter_sets(scan->codec))
        return pel_fail(PEL_ERROR_UNSUPPORTED, "FFmpeg gives no parser for %s",
                        avcodec_get_name(scan->codec));
    return pel_ffmpeg_status(avcodec_parameters_to_context(scan->context, scan->parameters),
                             "parse the video");
}

static pel_status start_extractor(scanner *scan) {
    const AVCodecParameters *parameters = scan->parameters;
    const AVBitStreamFilter *filter = av_bsf_get_by_name("extract_extradata");
    /* Headers in MP4's style start with a 1, and such a container announces new ones itself. */
    if (!filter || (parameters->extradata_size && parameters->extradata[0] == 1))
        return PEL_OK;
    int result = av_bsf_alloc(filter, &scan->extractor);
    if (result >= 0)
        result = avcodec_parameters_copy(scan->extractor->par_in, parameters);
    if (result >= 0)
        result = av_bsf_init(scan->extractor);
    return pel_ffmpeg_status(result, "parse the video");
}

static pel_status start_scanner(scanner *scan, const AVCodecParameters *parameters) {
    scan->parameters = avcodec_parameters_alloc();
    scan->context = avcodec_alloc_context3(NULL);
    if (!scan->parameters || !scan->context ||
        avcodec_parameters_copy(scan->parameters, parameters) < 0)
        return pel_out_of_memory();
    PEL_TRY(start_parser(scan));
    if (!pel_has_parameter_sets(scan->codec))
        return PEL_OK;
    PEL_TRY(remember_headers(scan->index, parameters->extradata, parameters->extradata_size));
    return start_extractor(scan);
}

static void stop_scanner(scanner *scan) {
    av_bsf_free(&scan->extractor);
    av_parser_close(scan->parser);
    avcodec_free_context(&scan->context);
    avcodec_parameters_free(&scan->parameters);
}

/* Takes up the parameter sets that the container hands over beside a packet. */
static pel_status follow_container(scanner *scan, const AVPacket *packet) {
    size_t size = 0;
    const uint8_t *data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (!data || !pel_has_parameter_sets(scan->codec))
        return PEL_OK;
    AVCodecParameters *parameters = scan->parameters;
    av_free(parameters->extradata);
    parameters->extradata = av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!parameters->extradata)
        return pel_out_of_memory();
    memcpy(parameters->extradata, data, size);
    parameters->extradata_size = (int)size;
    PEL_TRY(remember_headers(scan->index, data, size));
    return start_parser(scan);
}

/* Takes up those inside a keyframe, which later keyframes need not repeat. Consumes the packet. */
static pel_status follow_stream(scanner *scan, AVPacket *packet) {
    if (!scan->extractor || av_bsf_send_packet(scan->extractor, packet) < 0 ||
        av_bsf_receive_packet(scan->extractor, packet) < 0)
        return PEL_OK;
    size_t size = 0;
    const uint8_t *data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    return remember_headers(scan->index, data, size);
}

/* VP8 and VP9 can spend a packet on a reference picture that is not shown. */
static bool is_invisible(enum AVCodecID codec, const AVPacket *packet) {
    const uint8_t header = packet->data[0];
    if (codec == AV_CODEC_ID_VP8)
        return !(header & 0x10);
    const bool superframe = (packet->data[packet->size - 1] & 0xe0) == 0xc0;
    if (codec != AV_CODEC_ID_VP9 || superframe)
        return false;
    /* After the marker and the profile: show_existing_frame, frame_type, show_frame. */
    const unsigned flags = (header & 0x30) == 0x30 ? header : header >> 1;
    return !(flags & 4) && !(flags & 1);
}

/* H.264's two fields may come as two packets, which give one picture. */
static bool is_second_field(scanner *scan) {
    const AVCodecParserContext *parser = scan->parser;
    const bool field = scan->codec == AV_CODEC_ID_H264 &&
                       (parser->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
                        parser->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
    const bool second = field && scan->lone_field && parser->field_order != AV_FIELD_UNKNOWN;
    scan->lone_field = field && !second;
    return second;
}

typedef struct picture_kind {
    bool present;   /* the packet starts a picture */
    bool intra_key; /* decoding from here gives exact pictures at once */
    int32_t order;
} picture_kind;

static picture_kind parse_picture(scanner *scan, const AVPacket *packet) {
    AVCodecParserContext *parser = scan->parser;
    picture_kind kind = {.present = !is_invisible(scan->codec, packet),
                         .intra_key = packet->flags & AV_PKT_FLAG_KEY};
    if (!parser)
        return kind;
    uint8_t *data;
    int size;
    av_parser_parse2(parser, scan->context, &data, &size, packet->data, packet->size,
                     AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
    kind.present &= !is_second_field(scan);
    kind.intra_key &= kind.present && parser->key_frame && parser->pict_type == AV_PICTURE_TYPE_I;
    /* The older codecs show a B picture before the last picture of any other type. */
    kind.order = pel_has_parameter_sets(scan->codec) ? parser->output_picture_number
                                                     : -(parser->pict_type == AV_PICTURE_TYPE_B);
    return kind;
}

static pel_status start_gop(pel_index *index, int32_t packet, int32_t headers) {
    const pel_gop gop = {.packet = packet, .headers = headers};
    return append(&index->gops, &index->gop_count, &gop, sizeof gop);
}

static pel_status add_packet(scanner *scan, AVPacket *packet) {
    pel_index *index = scan->index;
    PEL_TRY(follow_container(scan, packet));
    const picture_kind kind = parse_picture(scan, packet);
    if (scan->parser)
        PEL_TRY(pel_check_frame_size(scan->parser->width, scan->parser->height, scan->max_pixels));
    pel_packet entry = {.position = packet->pos,
                        .pts = packet->pts,
                        .dts = packet->dts,
                        .size = packet->size,
                        .order = kind.order,
                        .shown = kind.present && !(packet->flags & AV_PKT_FLAG_DISCARD)};
    /* Any keyframe will do for the start, where the decoder says what can be shown. */
    if (kind.intra_key || (index->gop_count == 0 && packet->flags & AV_PKT_FLAG_KEY)) {
        PEL_TRY(follow_stream(scan, packet));
        PEL_TRY(start_gop(index, index->packet_count, index->header_count - 1));
        scan->leading = index->gop_count > 1;
        entry.gop = index->gop_count - 1;
    } else {
        if (scan->leading && kind.present)
            scan->leading =
                kind.order < index->packets[index->gops[index->gop_count - 1].packet].order;
        entry.gop = index->gop_count - 1 - scan->leading;
    }
    return append(&index->packets, &index->packet_count, &entry, sizeof entry);
}

static pel_status add_packets(scanner *scan, pel_demuxer *demuxer) {
    pel_index *index = scan->index;
    bool last_is_partial = false;
    pel_status status;
    while ((status = pel_demuxer_read(demuxer)) == PEL_OK) {
        const AVPacket *packet = demuxer->packet;
        last_is_partial = packet->flags & AV_PKT_FLAG_CORRUPT;
        PEL_TRY(add_packet(scan, demuxer->packet));
    }
    PEL_TRY(status);
    index->truncated = pel_demuxer_truncated(demuxer);
    if (last_is_partial)
        pel_index_cut(index, index->packet_count - 1);
    if (index->packet_count == 0)
        return pel_fail(PEL_ERROR_DATA, "the video has no frames%s",
                        index->truncated ? ": the file is truncated before the first ends" : "");
    if (index->gop_count)
        return PEL_OK;
    /* No packet is marked as a keyframe, so let the decoder try from the first. */
    for (int32_t i = 0; i < index->packet_count; i++)
        index->packets[i].gop = 0;
    return start_gop(index, 0, index->header_count ? 0 : -1);
}

pel_status pel_index_scan(pel_index *index, pel_demuxer *demuxer, uint64_t max_pixels) {
    const AVCodecParameters *parameters = demuxer->stream->codecpar;
    *index = (pel_index){0};
    PEL_TRY(pel_check_frame_size(parameters->width, parameters->height, max_pixels));
    scanner scan = {.index = index, .max_pixels = max_pixels, .codec = parameters->codec_id};
    pel_status status = start_scanner(&scan, parameters);
    if (status >= 0)
        status = add_packets(&scan, demuxer);
    stop_scanner(&scan);
    return status;
}
