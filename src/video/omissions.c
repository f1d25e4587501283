#include "video/omissions.h"

#include "video/units.h"

bool pel_reader_wants(const pel_reader *reader, int32_t picture) {
    const pel_selection *wanted = &reader->wanted;
    const int fields = reader->media->fields;
    if (picture < 0 || reader->careful_gop >= 0)
        return true;
    const int64_t position = pel_selection_find(wanted, (int64_t)picture * fields);
    return position == wanted->count ? !wanted->final
                                     : pel_selection_at(wanted, position) / fields == picture;
}

int32_t pel_reader_find_stop(const pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    const pel_selection *wanted = &reader->wanted;
    const int fields = reader->media->fields;
    const int64_t next =
        pel_selection_find(wanted, (int64_t)pel_index_gop_end(index, gop) * fields);
    if (reader->careful_gop >= 0 || (next == wanted->count && !wanted->final))
        return INT32_MAX;
    const int32_t end = pel_index_gop_reach(index, gop);
    int32_t stop = index->gops[gop].packet + 1;
    for (int32_t i = stop; i < end; i++) {
        const pel_packet *packet = &index->packets[i];
        const bool second_field =
            i == stop && reader->codec == AV_CODEC_ID_H264 && packet->order == PEL_UNKNOWN_ORDER;
        if (second_field ||
            (packet->gop == gop && packet->shown && pel_reader_wants(reader, packet->picture)))
            stop = i + 1;
    }
    if (next == wanted->count)
        return stop;
    /* Ending empties the decoder, and its threads then wait for each other. */
    const int32_t picture = (int32_t)(pel_selection_at(wanted, next) / fields);
    const int32_t saved = index->gops[pel_index_find_gop(index, picture)].packet - stop;
    return saved >= (reader->nvdec ? 1 : reader->threads) ? stop : INT32_MAX;
}

bool pel_reader_can_omit(const pel_reader *reader, int32_t number, bool barred) {
    const pel_index *index = &reader->media->index;
    const pel_packet *entry = &index->packets[number];
    const bool whole = number + 1 == index->packet_count || entry[1].order != PEL_UNKNOWN_ORDER;
    /* A damaged header can make the decoder drop its references. Had this picture been one, the
     * next header would have shown the gap. */
    if (whole && entry->unreadable && pel_has_parameter_sets(reader->codec) && index->expendable &&
        entry->picture >= 0 && index->expendable[entry->picture])
        return true;
    const bool shunned = reader->careful_gop >= 0 && number <= reader->shunned &&
                         entry->picture < reader->shunned_before;
    return whole && !pel_packet_is_written_off(entry) &&
           ((barred && entry->picture >= 0) || shunned ||
            !pel_reader_wants(reader, entry->picture)) &&
           pel_packet_is_disposable(reader->codec, pel_index_headers(index, entry),
                                    reader->demuxer.packet);
}
