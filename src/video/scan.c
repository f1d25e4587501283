/* The pass over a video's packets that builds its index. It parses headers and decodes nothing. */
#include "video/bitstream.h"
#include "video/index.h"

#include <libavcodec/bsf.h>

/* The encoder's habits, from which the kind of an unreadable picture is guessed. */
typedef struct habits {
    int32_t most_b_count; /* B pictures in a row */
    bool has_leading;     /* pictures that are shown before their keyframe */
    bool has_packed;
} habits;

typedef struct scanner {
    pel_index *index;
    pel_demuxer *demuxer;
    uint64_t max_pixels;
    enum AVCodecID codec;
    AVCodecParameters *parameters;
    pel_bitstream bitstream;
    AVBSFContext *extractor; /* finds parameter sets among the pictures */

    bool leading;     /* nothing since the keyframe is shown after it */
    int32_t anchor;   /* the last packet with a picture other than a B, or -1 */
    int32_t b_count;  /* B pictures in a row */
    int32_t packed;   /* the packed picture whose filler is yet to come, or -1 */
    bool lost_packed; /* a damaged packet may have held two pictures */
    habits habits;
    bool guessed;
    int32_t unreadable_count, faulted_count;
} scanner;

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
    if (!scan->parameters || avcodec_parameters_copy(scan->parameters, parameters) < 0)
        return pel_out_of_memory();
    PEL_TRY(pel_bitstream_open(&scan->bitstream, parameters));
    if (!pel_has_parameter_sets(scan->codec))
        return PEL_OK;
    PEL_TRY(pel_index_add_headers(scan->index, parameters->extradata, parameters->extradata_size));
    return start_extractor(scan);
}

static void stop_scanner(scanner *scan) {
    av_bsf_free(&scan->extractor);
    pel_bitstream_close(&scan->bitstream);
    avcodec_parameters_free(&scan->parameters);
}

/* Takes up the parameter sets or the palette that the container hands over beside a packet. */
static pel_status follow_container(scanner *scan, const AVPacket *packet) {
    size_t size = 0;
    const uint8_t *data = av_packet_get_side_data(packet, pel_header_side_data(scan->codec), &size);
    PEL_TRY(pel_index_add_headers(scan->index, data, size));
    if (!data || !pel_has_parameter_sets(scan->codec))
        return PEL_OK;
    AVCodecParameters *parameters = scan->parameters;
    av_free(parameters->extradata);
    parameters->extradata = av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!parameters->extradata)
        return pel_out_of_memory();
    memcpy(parameters->extradata, data, size);
    parameters->extradata_size = (int)size;
    return pel_bitstream_open(&scan->bitstream, parameters);
}

/* Takes up those inside a keyframe, which later keyframes need not repeat. Consumes the packet. */
static pel_status follow_stream(scanner *scan, AVPacket *packet) {
    if (!scan->extractor || av_bsf_send_packet(scan->extractor, packet) < 0 ||
        av_bsf_receive_packet(scan->extractor, packet) < 0)
        return PEL_OK;
    size_t size = 0;
    const uint8_t *data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    return pel_index_add_headers(scan->index, data, size);
}

/* Where a file was cut before a packed picture's filler, there is no frame left for the last B
 * picture. FFmpeg leaves it out too. */
static void abandon_packed(scanner *scan) {
    const int32_t last = scan->index->packet_count - 1;
    if (scan->packed >= 0 && last != scan->anchor)
        scan->index->packets[last].shown = false;
    scan->packed = -1;
}

/* DivX and Xvid pack the first B picture with the picture before it, and make up the number of
 * packets with an empty picture after the last. The B picture takes that filler's timestamps. */
static void follow_packing(scanner *scan, const AVPacket *packet, pel_coded_picture *picture,
                           pel_packet *entry) {
    /* FFmpeg goes by the first size. Few B pictures are as short as the second. */
    const int longest_filler = picture->unreadable ? 8 : 19;
    if (scan->demuxer->unpacked) {
        if (picture->present)
            scan->packed = scan->index->packet_count;
        scan->habits.has_packed = true;
        scan->lost_packed = false;
    } else if (scan->packed >= 0 && packet->size <= longest_filler &&
               !(picture->present && picture->bidirectional)) {
        pel_packet *packed = &scan->index->packets[scan->packed];
        packed->pts = entry->pts;
        packed->dts = entry->dts;
        packed->shown = !(packet->flags & AV_PKT_FLAG_DISCARD);
        scan->packed = -1;
        entry->filler = true;
        *picture = (pel_coded_picture){0};
    } else if (picture->unreadable) {
        scan->lost_packed = scan->habits.has_packed && scan->packed < 0;
    } else if (!picture->present && scan->lost_packed) {
        /* The damaged packet held two pictures, so the filler stands for the second. */
        scan->lost_packed = false;
        entry->filler = true;
        *picture = (pel_coded_picture){.present = true, .unreadable = true, .bidirectional = true};
    } else if (picture->present && picture->entry) {
        abandon_packed(scan);
    }
}

/* An unreadable picture is taken for a B where the encoder would have put one. */
static bool is_likely_b(const scanner *scan) {
    const pel_index *index = scan->index;
    if (index->gop_count == 0 || scan->lost_packed)
        return false;
    if (scan->packed >= 0)
        return true;
    const bool follows_keyframe =
        index->gops[index->gop_count - 1].packet == index->packet_count - 1;
    if (follows_keyframe && (index->gop_count == 1 || !scan->habits.has_leading))
        return false;
    return scan->b_count < scan->habits.most_b_count;
}

/* Without picture order counts, a B picture is shown at once, and any other when the next that is
 * no B arrives. */
static int32_t find_order(scanner *scan, pel_coded_picture *picture) {
    const int32_t number = scan->index->packet_count;
    if (picture->unreadable && !picture->bidirectional)
        picture->bidirectional = is_likely_b(scan);
    scan->b_count = picture->bidirectional ? scan->b_count + 1 : 0;
    if (!picture->unreadable)
        scan->habits.most_b_count = PEL_MAX(scan->habits.most_b_count, scan->b_count);
    if (pel_has_parameter_sets(scan->codec))
        return picture->unreadable ? PEL_UNKNOWN_ORDER : picture->order;
    if (picture->bidirectional)
        return 2 * number;
    if (scan->anchor >= 0)
        scan->index->packets[scan->anchor].order = 2 * number - 1;
    scan->anchor = number;
    return INT32_MAX;
}

/* Whether decoding from here gives exact pictures at once. In H.264 and HEVC that takes an IDR
 * picture, whose order is 0, or else the container's word. */
static bool is_keyframe(const scanner *scan, const pel_coded_picture *picture, bool flagged) {
    return picture->present && picture->entry && picture->intra &&
           (flagged || !pel_has_parameter_sets(scan->codec) || picture->order == 0);
}

/* At the start anything is tried that may decode, and the decoder says what can be shown. Damage
 * there is counted, unless the stream may simply have been cut. */
static bool opens_video(const scanner *scan, const pel_coded_picture *picture, bool flagged) {
    if (!picture->unreadable)
        return picture->present &&
               (flagged || picture->entry || !pel_codec_marks_keyframes(scan->codec));
    return !pel_demuxer_is_bare(scan->demuxer) && (flagged || !picture->lacks_headers);
}

static bool precedes_keyframe(const scanner *scan, const pel_coded_picture *picture,
                              const pel_packet *entry) {
    const pel_index *index = scan->index;
    const pel_packet *key = &index->packets[index->gops[index->gop_count - 1].packet];
    const bool timed = entry->pts != AV_NOPTS_VALUE && key->pts != AV_NOPTS_VALUE;
    if (picture->unreadable && timed && !scan->habits.has_packed)
        return entry->pts < key->pts;
    if (entry->order == PEL_UNKNOWN_ORDER)
        return scan->habits.has_leading && picture->bidirectional;
    return entry->order < key->order;
}

/* HEVC's count starts again at an IDR picture, and is negative for those that are shown before it.
 * They are the last of the group before, whose count they must therefore exceed. */
static bool counts_from_next_group(const scanner *scan, int32_t order) {
    const pel_index *index = scan->index;
    return scan->codec == AV_CODEC_ID_HEVC && scan->leading && order != PEL_UNKNOWN_ORDER &&
           order < 0 && index->packets[index->gops[index->gop_count - 1].packet].order == 0;
}

static pel_status add_packet(scanner *scan, AVPacket *packet) {
    pel_index *index = scan->index;
    PEL_TRY(follow_container(scan, packet));
    pel_coded_picture picture = pel_bitstream_parse(&scan->bitstream, packet);
    const AVCodecParserContext *parser = scan->bitstream.parser;
    if (parser)
        PEL_TRY(pel_check_frame_size(parser->width, parser->height, scan->max_pixels));
    pel_packet entry = {
        .position = packet->pos, .pts = packet->pts, .dts = packet->dts, .size = packet->size};
    if (scan->codec == AV_CODEC_ID_MPEG4)
        follow_packing(scan, packet, &picture, &entry);
    const bool flagged = packet->flags & AV_PKT_FLAG_KEY;
    entry.key = picture.entry;
    entry.shown = picture.present && !(packet->flags & AV_PKT_FLAG_DISCARD);
    entry.unreadable = picture.unreadable;
    entry.incomplete = picture.lacks_slices;
    entry.spoiled = picture.follows_loss;
    entry.order = picture.present ? find_order(scan, &picture) : PEL_UNKNOWN_ORDER;
    scan->unreadable_count += picture.unreadable;
    scan->faulted_count += picture.lacks_slices || picture.follows_loss;
    scan->guessed |= picture.unreadable && index->gop_count;
    index->starts_intra |= index->packet_count == 0 && picture.intra;
    index->has_reference_b |= picture.bidirectional && picture.reference;

    if (index->gop_count ? is_keyframe(scan, &picture, flagged)
                         : opens_video(scan, &picture, flagged)) {
        PEL_TRY(follow_stream(scan, packet));
        PEL_TRY(pel_index_add_gop(index, index->packet_count));
        scan->leading = index->gop_count > 1;
        entry.gop = index->gop_count - 1;
    } else {
        if (scan->leading && picture.present)
            scan->leading = precedes_keyframe(scan, &picture, &entry);
        scan->habits.has_leading |= scan->leading && picture.present && !picture.unreadable;
        /* A second field, or a hidden picture of VP9, goes with the picture before it. */
        entry.gop = picture.present || !index->packet_count
                        ? index->gop_count - 1 - scan->leading
                        : index->packets[index->packet_count - 1].gop;
        if (counts_from_next_group(scan, entry.order))
            entry.order += INT32_MAX;
    }
    entry.headers = index->header_count - 1;
    return pel_index_add_packet(index, &entry);
}

/* A parser that fails on most packets misreads the stream, which the decoder may not. */
static void distrust_parser(pel_index *index) {
    index->tells_order = false;
    for (int32_t i = 0; i < index->packet_count; i++)
        index->packets[i].unreadable = false;
}

/* Likewise, a fault in most packets is the encoder's habit, and no damage. */
static void forgive_faults(pel_index *index) {
    for (int32_t i = 0; i < index->packet_count; i++)
        index->packets[i].incomplete = index->packets[i].spoiled = false;
}

/* Newer releases of libavcodec give the last picture the timestamp of an empty one after it. */
static void withhold_empty_tail(pel_index *index) {
    for (int32_t i = index->packet_count - 1; i >= 0; i--) {
        if (index->packets[i].order != PEL_UNKNOWN_ORDER)
            break;
        index->packets[i].filler = true;
    }
}

static pel_status add_packets(scanner *scan, const pel_queue *queue) {
    pel_index *index = scan->index;
    pel_demuxer *demuxer = scan->demuxer;
    bool last_is_partial = false;
    pel_status status;
    while ((status = pel_demuxer_read(demuxer)) == PEL_OK) {
        PEL_TRY(pel_queue_check_interrupt(queue));
        last_is_partial = demuxer->packet->flags & AV_PKT_FLAG_CORRUPT;
        PEL_TRY(add_packet(scan, demuxer->packet));
    }
    PEL_TRY(status);
    abandon_packed(scan);
    if (scan->codec == AV_CODEC_ID_MPEG4)
        withhold_empty_tail(index);
    if (scan->unreadable_count > index->packet_count / 2)
        distrust_parser(index);
    if (scan->faulted_count > index->packet_count / 2)
        forgive_faults(index);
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
    return pel_index_add_gop(index, 0);
}

static pel_status scan_file(scanner *scan, const pel_queue *queue) {
    const AVCodecParameters *parameters = scan->demuxer->stream->codecpar;
    *scan->index = (pel_index){.tells_order = pel_codec_tells_order(parameters->codec_id)};
    PEL_TRY(pel_check_frame_size(parameters->width, parameters->height, scan->max_pixels));
    pel_status status = start_scanner(scan, parameters);
    if (status >= 0)
        status = add_packets(scan, queue);
    stop_scanner(scan);
    return status;
}

pel_status pel_index_scan(pel_index *index, pel_demuxer *demuxer, const pel_queue *queue,
                          uint64_t max_pixels) {
    scanner fresh = {.index = index,
                     .demuxer = demuxer,
                     .max_pixels = max_pixels,
                     .codec = demuxer->stream->codecpar->codec_id,
                     .anchor = -1,
                     .packed = -1};
    scanner scan = fresh;
    PEL_TRY(scan_file(&scan, queue));
    if (!scan.guessed || !scan.habits.most_b_count)
        return PEL_OK;
    /* The guesses are made again, now that the habits of the whole file are known. */
    fresh.habits = scan.habits;
    pel_index_free(index);
    PEL_TRY(pel_demuxer_restart(demuxer));
    return scan_file(&fresh, queue);
}
