#include "video/table.h"

enum {
    SMALL_FILE = 256 << 10, /* is scanned, which takes no longer than reading its first picture */
    FIRST_PACKETS = 16,     /* are checked at once, unless they are more than */
    CHECKED_SHARE = 500,    /* this share of the file */
};

pel_status pel_table_check_open(pel_table_check *check, const AVCodecParameters *parameters) {
    check->last = -1;
    return pel_bitstream_open(&check->bitstream, parameters);
}

/* Timestamps must turn back exactly where the codec's own order does. */
static bool is_in_order(pel_table_check *check, const pel_index *index, int32_t number,
                        const pel_coded_picture *picture) {
    const pel_packet *entry = &index->packets[number];
    const bool follows = number > 0 && check->last == number - 1;
    const bool turns_back = follows && entry->order < entry[-1].order;
    const bool late = follows && entry->order < check->highest;
    const int32_t last_order = check->last_order;
    check->highest = late ? check->highest : entry->order;
    check->last = number;
    check->last_order = picture->order;
    if (!follows || picture->entry)
        return !late;
    if (pel_has_parameter_sets(check->bitstream.codec))
        return turns_back == (picture->order < last_order);
    return late == picture->bidirectional;
}

bool pel_table_check_packet(pel_table_check *check, const pel_index *index, int32_t number,
                            const AVPacket *packet) {
    const enum AVCodecID codec = check->bitstream.codec;
    const pel_packet *entry = &index->packets[number];
    if (check->last != number - 1)
        pel_bitstream_jump(&check->bitstream);
    const pel_coded_picture picture = pel_bitstream_parse(&check->bitstream, packet);
    const bool packed =
        codec == AV_CODEC_ID_MPEG4 && packet->size != entry->size; /* the demuxer has split it */
    return is_in_order(check, index, number, &picture) && picture.present && !picture.unreadable &&
           !picture.lacks_slices && !picture.follows_loss && !packed &&
           (!entry->key || (picture.entry && picture.intra));
}

/* A packet this short may hold no picture, and only reading it tells. */
static bool may_be_empty(enum AVCodecID codec, int size) {
    enum { LONGEST_FILLER = 19, LONGEST_MARKER = 8 };
    if (codec == AV_CODEC_ID_MPEG4)
        return size <= LONGEST_FILLER;
    return pel_has_parameter_sets(codec) && size <= LONGEST_MARKER;
}

static pel_status list_packets(pel_index *index, pel_demuxer *demuxer, const pel_queue *queue) {
    const AVCodecParameters *parameters = demuxer->stream->codecpar;
    const AVPacket *packet = demuxer->packet;
    pel_status status;
    while ((status = pel_demuxer_skim(demuxer)) == PEL_OK) {
        PEL_TRY(pel_queue_check_interrupt(queue));
        if (packet->pts == AV_NOPTS_VALUE || packet->flags & AV_PKT_FLAG_CORRUPT ||
            packet->pos > demuxer->file->size - packet->size ||
            may_be_empty(parameters->codec_id, packet->size) ||
            av_packet_get_side_data(packet, pel_header_side_data(parameters->codec_id), NULL))
            return PEL_END;
        const pel_packet entry = {.position = packet->pos,
                                  .pts = packet->pts,
                                  .dts = packet->dts,
                                  .size = packet->size,
                                  .headers = index->header_count - 1,
                                  .shown = !(packet->flags & AV_PKT_FLAG_DISCARD),
                                  .key = packet->flags & AV_PKT_FLAG_KEY};
        PEL_TRY(pel_index_add_packet(index, &entry));
    }
    PEL_TRY(status);
    const bool whole = index->packet_count == avformat_index_get_entries_count(demuxer->stream) &&
                       !demuxer->gave_up_at && !pel_demuxer_truncated(demuxer);
    return whole && index->packet_count && index->packets[0].key ? PEL_OK : PEL_END;
}

/* Gives each packet its timestamp's rank, unless two are equal or a decoder could not reorder so
 * far. */
static bool rank_packets(pel_index *index) {
    enum { REACH = 32 };
    pel_packet *packets = index->packets;
    int64_t passed = INT64_MIN; /* the latest time that is out of reach */
    for (int32_t i = 0; i < index->packet_count; i++) {
        if (i > REACH)
            passed = PEL_MAX(passed, packets[i - REACH - 1].pts);
        if (packets[i].pts <= passed)
            return false;
        packets[i].order = i;
        for (int32_t earlier = PEL_MAX(i - REACH, 0); earlier < i; earlier++) {
            if (packets[earlier].pts == packets[i].pts)
                return false;
            const bool overtakes = packets[i].pts < packets[earlier].pts;
            packets[i].order -= overtakes;
            packets[earlier].order += overtakes;
        }
    }
    return true;
}

static pel_status find_gops(pel_index *index) {
    const pel_packet *key = index->packets;
    for (int32_t i = 0; i < index->packet_count; i++) {
        pel_packet *packet = &index->packets[i];
        if (packet->key) {
            PEL_TRY(pel_index_add_gop(index, i));
            key = packet;
        }
        const bool leading = index->gop_count > 1 && packet->order < key->order;
        packet->gop = index->gop_count - 1 - leading;
    }
    return PEL_OK;
}

static pel_status check_first_packets(const pel_index *index, pel_demuxer *demuxer,
                                      uint64_t max_pixels) {
    pel_table_check check = {0};
    pel_status status = pel_table_check_open(&check, demuxer->stream->codecpar);
    if (status == PEL_OK)
        status = pel_demuxer_seek(demuxer, index, 0);
    int64_t budget = PEL_MAX(demuxer->file->size / CHECKED_SHARE, SMALL_FILE / 4);
    const int32_t count = PEL_MIN(index->packet_count, FIRST_PACKETS);
    for (int32_t i = 0; status == PEL_OK && i < count && (budget > 0 || i < 2); i++) {
        status = pel_demuxer_read(demuxer);
        if (status == PEL_OK && !pel_table_check_packet(&check, index, i, demuxer->packet))
            status = PEL_END;
        budget -= index->packets[i].size;
    }
    const AVCodecParserContext *parser = check.bitstream.parser;
    if (status == PEL_OK && parser)
        status = pel_check_frame_size(parser->width, parser->height, max_pixels);
    pel_bitstream_close(&check.bitstream);
    return status;
}

static pel_status read_table(pel_index *index, pel_demuxer *demuxer, const pel_queue *queue,
                             uint64_t max_pixels) {
    const AVCodecParameters *parameters = demuxer->stream->codecpar;
    const bool has_sets = pel_has_parameter_sets(parameters->codec_id);
    *index = (pel_index){
        .tells_order = true, .has_reference_b = has_sets, .starts_intra = true, .from_table = true};
    PEL_TRY(pel_check_frame_size(parameters->width, parameters->height, max_pixels));
    if (has_sets)
        PEL_TRY(pel_index_add_headers(index, parameters->extradata, parameters->extradata_size));
    const pel_status status = list_packets(index, demuxer, queue);
    if (status != PEL_OK)
        return status;
    if (!rank_packets(index))
        return PEL_END;
    PEL_TRY(find_gops(index));
    return check_first_packets(index, demuxer, max_pixels);
}

pel_status pel_index_read_table(pel_index *index, pel_demuxer *demuxer, const pel_queue *queue,
                                uint64_t max_pixels) {
    const AVCodecParameters *parameters = demuxer->stream->codecpar;
    const bool has_headers = !pel_has_parameter_sets(parameters->codec_id) ||
                             (parameters->extradata_size && parameters->extradata[0] == 1);
    if (!pel_demuxer_is(demuxer, "mp4") || demuxer->file->size <= SMALL_FILE || !has_headers ||
        !pel_codec_tells_order(parameters->codec_id))
        return PEL_END;
    const pel_status status = read_table(index, demuxer, queue, max_pixels);
    if (status != PEL_END)
        return status;
    pel_index_free(index);
    PEL_TRY(pel_demuxer_restart(demuxer));
    return PEL_END;
}
