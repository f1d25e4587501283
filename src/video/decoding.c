#include "video/decoding.h"

#include "video/omissions.h"
#include "video/software.h"
#include "video/units.h"

/* Software conceals damage and goes on. NVDEC does not. */
static pel_status note_result(pel_reader *reader, int result) {
    if (result >= 0 || result == AVERROR(EAGAIN) || result == AVERROR_EOF)
        return PEL_OK;
    /* dav1d's threads report a lack of memory for a picture whose reference has failed. */
    const bool lacks_memory = result == AVERROR(ENOMEM) && !reader->failed;
    reader->failed = true;
    reader->failed_at = reader->demuxer.next - 1;
    reader->refused |= reader->nvdec != NULL;
    return lacks_memory ? pel_out_of_memory() : PEL_OK;
}

/* Whether a picture is shown before the keyframe of the last jump, and so may lack its references.
 * At the start of a cut stream too there are such pictures, which are not shown. */
static bool is_leading(const pel_reader *reader, const pel_packet *entry) {
    const pel_index *index = &reader->media->index;
    const pel_packet *first = &index->packets[index->gops[reader->first_gop].packet];
    return entry->gop < reader->first_gop ||
           (entry->gop == reader->first_gop && !entry->shown && entry->order < first->order &&
            entry->order != PEL_UNKNOWN_ORDER);
}

/* Only once the index has numbered the pictures can it be told that one is lost. */
static bool holds_back(const pel_reader *reader) {
    return !reader->nvdec && reader->media->index.expendable;
}

/* Other codecs may give no picture for a sound packet. */
bool pel_reader_awaits_pictures(const pel_reader *reader) {
    return holds_back(reader) && pel_codec_marks_keyframes(reader->codec);
}

/* `trimmed` is for a picture that an edit list leaves out, and to which others may still refer. */
static int send_to_software(pel_reader *reader, int32_t number, bool trimmed) {
    const pel_index *index = &reader->media->index;
    const pel_packet *entry = &index->packets[number];
    const AVPacket *packet = reader->demuxer.packet;
    const bool has_picture = entry->shown || (trimmed && entry->order != PEL_UNKNOWN_ORDER);
    if (pel_reader_awaits_pictures(reader) && has_picture && !pel_packet_is_written_off(entry) &&
        !is_leading(reader, entry)) {
        /* Only a careful decoder's word counts, so the usual one is spared this question. */
        const bool disposable =
            reader->careful_gop >= 0 &&
            pel_packet_is_disposable(reader->codec, pel_index_headers(index, entry), packet);
        pel_holdback_await(&reader->holdback, number, disposable);
    }
    return avcodec_send_packet(reader->software, packet);
}

static int send_to_nvdec(pel_reader *reader, int32_t number) {
    const pel_index *index = &reader->media->index;
    const pel_packet *entry = &index->packets[number];
    const bool wanted = entry->shown && pel_reader_wants(reader, entry->picture);
    if (!wanted)
        reader->omitted.last_passed = PEL_MAX(reader->omitted.last_passed, entry->picture);
    const pel_packet_use use = is_leading(reader, entry) ? PEL_PACKET_UNDECODABLE
                               : !entry->shown           ? PEL_PACKET_HIDDEN
                               : wanted                  ? PEL_PACKET_WANTED
                                                         : PEL_PACKET_UNWANTED;
    const pel_nvdec_input input = {.packet = reader->demuxer.packet,
                                   .headers = pel_index_headers(index, entry),
                                   .use = use,
                                   .key = entry->key,
                                   .starts_gop = pel_index_starts_gop(index, number)};
    return pel_nvdec_send(reader->nvdec, &input);
}

pel_bar pel_reader_bar_for(const pel_reader *reader, int32_t number) {
    const pel_index *index = &reader->media->index;
    const bool opens = number == index->gops[reader->first_gop].packet ||
                       is_leading(reader, &index->packets[number]);
    return opens ? PEL_BAR_ALWAYS : PEL_BAR_IN_RUN;
}

static bool is_barred(const pel_reader *reader, int32_t number) {
    const pel_packet *entry = &reader->media->index.packets[number];
    return reader->nvdec &&
           ((entry->spoiled && !is_leading(reader, entry)) ||
            (reader->bars && reader->bars[number] >= pel_reader_bar_for(reader, number)));
}

static pel_status drain(pel_reader *reader) {
    reader->fed = reader->draining = true;
    return note_result(reader, reader->nvdec
                                   ? pel_nvdec_send(reader->nvdec, NULL)
                                   : pel_software_drain(reader->software, holds_back(reader)));
}

static pel_status stop_early(pel_reader *reader) {
    reader->omitted.stopped_gop = reader->omitted.gop;
    return drain(reader);
}

static pel_status feed(pel_reader *reader) {
    pel_demuxer *demuxer = &reader->demuxer;
    const int32_t number = demuxer->next;
    const pel_index *index = &reader->media->index;
    const pel_status status = number < index->packet_count ? pel_demuxer_read(demuxer) : PEL_END;
    PEL_TRY(status);
    if (status == PEL_END)
        return drain(reader);
    const pel_packet *entry = &index->packets[number];
    AVPacket *packet = demuxer->packet;
    /* The packet at which decoding ends is checked too, as it can belie the order of the last. */
    reader->misled =
        index->from_table && !pel_table_check_packet(&reader->check, index, number, packet);
    if (reader->misled)
        return pel_fail(PEL_ERROR_DATA, "the file's table does not match its packets");
    if (number >= reader->omitted.stop)
        return stop_early(reader);
    if (entry->filler)
        return PEL_OK;
    const bool barred = is_barred(reader, number);
    if (pel_reader_can_omit(reader, number, barred)) {
        reader->omitted.last_passed = PEL_MAX(reader->omitted.last_passed, entry->picture);
        return PEL_OK;
    }
    if (barred)
        return is_leading(reader, entry) ? PEL_OK : stop_early(reader);
    /* After a seek, AVI's demuxer applies a change of palette to the wrong one. */
    if (av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, NULL))
        PEL_TRY(pel_demuxer_attach_headers(demuxer, index, number));
    reader->fed = true;
    packet->dts = packet->pts = pel_tag_of_packet(reader, number);
    const bool trimmed = packet->flags & AV_PKT_FLAG_DISCARD;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    return note_result(reader, reader->nvdec ? send_to_nvdec(reader, number)
                                             : send_to_software(reader, number, trimmed));
}

bool pel_reader_is_interrupted(const pel_reader *reader) {
    return reader->refused || atomic_load_explicit(reader->cancelled, memory_order_relaxed);
}

/* Puts the decoder's next picture into `ahead` and tells which packet started it, or gives PEL_END.
 */
static pel_status receive(pel_reader *reader, int32_t *packet) {
    AVFrame *frame = reader->ahead.frame;
    while (!pel_reader_is_interrupted(reader)) {
        const int result = reader->nvdec ? pel_nvdec_receive(reader->nvdec, frame)
                                         : pel_software_receive(reader->software, frame);
        PEL_TRY(note_result(reader, result));
        *packet = pel_packet_of_tag(frame->pts);
        if (result >= 0 && frame->pts == pel_tag_of_packet(reader, *packet) &&
            *packet < reader->demuxer.next)
            return PEL_OK;
        av_frame_unref(frame);
        if (result == AVERROR_EOF || (result == AVERROR(EAGAIN) && reader->draining))
            break;
        if (result == AVERROR(EAGAIN))
            PEL_TRY(feed(reader));
    }
    return PEL_END;
}

pel_status pel_reader_decode(pel_reader *reader, int32_t *packet) {
    if (!holds_back(reader))
        return receive(reader, packet);
    const pel_index *index = &reader->media->index;
    pel_holdback *holdback = &reader->holdback;
    AVFrame *frame = reader->ahead.frame;
    while (!pel_holdback_take(holdback, index, frame, packet)) {
        const pel_status status = receive(reader, packet);
        PEL_TRY(status);
        if (status == PEL_OK && is_leading(reader, &index->packets[*packet]))
            av_frame_unref(frame);
        else if (status == PEL_OK)
            PEL_TRY(pel_holdback_add(holdback, index, frame, *packet));
        else if (pel_reader_is_interrupted(reader) || !pel_holdback_end(holdback, index))
            return PEL_END;
    }
    return PEL_OK;
}
