/* Fetches a picture, and tries again in other ways while it does not come intact. Whatever was read
 * before, a damaged file must give the same picture. */
#include "video/decoding.h"
#include "video/position.h"

/* How a decoder conceals damage depends on its threads and on all that it has decoded before. So a
 * damaged group gets a new decoder of one thread, and looks the same however it is reached. */
static bool needs_care(const pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    const int32_t next = reader->ahead.number;
    /* For a group that gives no picture at all, that could only find the same stand-in again. */
    const bool gives_pictures = reader->current.number >= index->gops[gop].first ||
                                (next >= 0 && next < pel_index_gop_end(index, gop));
    return reader->careful_gop != gop &&
           (pel_reader_has_omitted(reader) || reader->current.number < 0 || gives_pictures);
}

/* A damaged picture to which nothing refers can still leave something in the decoder, such as
 * coefficients. The pictures after it are decoded again without it, as a list would have them. */
static bool may_show_trace(const pel_reader *reader) {
    return reader->careful_gop >= 0 && reader->current.number >= 0 &&
           reader->current.suspect > reader->shunned;
}

/* A packet at which the decoder fails can make it drop sound pictures that it was still holding
 * back, and so cast doubt on others. */
static bool fell_with_later_damage(const pel_reader *reader, int32_t gop, int32_t picture) {
    enum { MAX_HELD = 16 };
    const pel_index *index = &reader->media->index;
    const int32_t end = pel_index_gop_reach(index, gop);
    int32_t source = index->gops[gop].packet;
    while (source < end && index->packets[source].picture != picture)
        source++;
    for (int32_t i = source; i < PEL_MIN(source + MAX_HELD, end); i++)
        if (index->packets[i].spoiled || (reader->failed && i == reader->failed_at))
            return i > source;
    return false;
}

static pel_status decode_alone(pel_reader *reader, int32_t picture) {
    const pel_selection wanted = reader->wanted;
    reader->careful_gop = -1;
    pel_reader_forget_position(reader);
    pel_reader_expect(reader, pel_selection_one((int64_t)picture * reader->media->fields));
    const pel_status status = pel_reader_advance(reader, picture);
    reader->wanted = wanted;
    reader->omitted.gop = -1;
    reader->lowest = INT32_MAX;
    return status;
}

static pel_status reach_in_software(pel_reader *reader, int32_t picture) {
    const pel_index *index = &reader->media->index;
    const int32_t gop = pel_index_find_gop(index, picture);
    for (bool tried_alone = false;;) {
        const pel_status status = pel_reader_advance(reader, picture);
        if (status >= 0 && !pel_reader_is_interrupted(reader) && may_show_trace(reader)) {
            reader->shunned = reader->current.suspect;
            reader->shunned_before = reader->current.number;
            PEL_TRY(pel_reader_jump(reader, reader->first_gop));
            continue;
        }
        if (status < 0 || pel_reader_is_interrupted(reader) ||
            pel_reader_is_intact(reader, picture))
            return status;
        if (needs_care(reader, gop)) {
            pel_reader_forget_position(reader);
            reader->careful_gop = gop;
            reader->omitted.gop = -1;
        } else if (reader->first_gop > 0 && (reader->current.number < 0 ||
                                             (reader->first_gop == gop && !reader->has_start))) {
            /* What must stand in for the picture, or what it needs, lies further back. */
            PEL_TRY(pel_reader_jump(reader, PEL_MAX(2 * reader->first_gop - gop - 1, 0)));
        } else if (!tried_alone && fell_with_later_damage(reader, gop, picture)) {
            tried_alone = true;
            PEL_TRY(decode_alone(reader, picture));
        } else {
            return status;
        }
    }
}

static void leave_nvdec(pel_reader *reader) {
    pel_reader_close_fallback(reader);
    pel_nvdec_destroy(&reader->nvdec);
    reader->fed = true; /* for all that is known of the software decoder */
}

/* Where pictures are numbered by counting, one that is missing would move the others. */
static bool is_counted(const pel_index *index, int32_t gop) {
    for (int32_t i = index->gops[gop].packet; i < pel_index_gop_reach(index, gop); i++)
        if (index->packets[i].gop == gop && index->packets[i].shown &&
            index->packets[i].picture < 0)
            return true;
    return false;
}

static bool raise_bar(pel_reader *reader, int32_t packet, pel_bar bar) {
    const bool is_higher = bar > reader->bars[packet];
    if (is_higher)
        reader->bars[packet] = bar;
    return is_higher;
}

static bool bar_group(pel_reader *reader, int32_t gop) {
    return raise_bar(reader, reader->media->index.gops[gop].packet, PEL_BAR_ALWAYS);
}

/* False if it was barred already. */
static bool bar_packet(pel_reader *reader, int32_t packet) {
    const pel_index *index = &reader->media->index;
    const int32_t gop = index->packets[packet].gop;
    return gop >= 0 && is_counted(index, gop)
               ? bar_group(reader, gop)
               : raise_bar(reader, packet, pel_reader_bar_for(reader, packet));
}

/* Gives PEL_END unless NVDEC is worth another try at this group. */
static pel_status take_refusal(pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    const pel_nvdec_refusal refusal = pel_nvdec_get_refusal(reader->nvdec);
    const int32_t packet = refusal.tag < 0 ? -1 : pel_packet_of_tag(refusal.tag);
    reader->refused = false;
    pel_reader_forget_position(reader);
    /* A video that NVDEC cannot even start is most likely in a format that it lacks. */
    if (packet == index->gops[0].packet && !refusal.damaged) {
        leave_nvdec(reader);
        return PEL_END;
    }
    /* The software decoder may not notice the damage, and then its threads would show. */
    if (refusal.damaged && reader->threads > 1) {
        pel_reader_close_fallback(reader);
        reader->threads = 1;
    }
    if (!reader->bars && !(reader->bars = av_mallocz(index->packet_count)))
        return pel_out_of_memory();
    return (packet >= 0 && bar_packet(reader, packet)) || bar_group(reader, gop) ? PEL_OK : PEL_END;
}

/* The two decoders make different pixels of damage that neither reports. So NVDEC gives every
 * picture that it would give after a jump to its group, whatever else it has refused. */
static pel_status reach_on_nvdec(pel_reader *reader, int32_t picture) {
    const int32_t gop = pel_index_find_gop(&reader->media->index, picture);
    for (;;) {
        PEL_TRY(pel_reader_advance(reader, picture));
        if (reader->refused) {
            const pel_status status = take_refusal(reader, gop);
            if (status != PEL_OK)
                return status;
        } else if (reader->first_gop == gop || pel_reader_is_intact(reader, picture) ||
                   pel_reader_is_interrupted(reader)) {
            return PEL_OK;
        } else {
            pel_reader_forget_position(reader);
        }
    }
}

static pel_status deliver(const pel_reader *reader, int32_t picture, const AVFrame **frame) {
    if (pel_reader_is_interrupted(reader) && !pel_reader_is_intact(reader, picture))
        return PEL_END;
    const pel_decoded *found = reader->current.number >= 0 ? &reader->current : &reader->ahead;
    if (found->number < 0)
        return pel_fail(PEL_ERROR_DATA, "frame %" PRId64 " cannot be decoded",
                        (int64_t)picture * reader->media->fields);
    *frame = found->frame;
    return pel_reader_is_intact(reader, picture) ? PEL_OK : PEL_WARNING;
}

pel_status pel_reader_fetch(pel_reader *reader, int32_t picture, const AVFrame **frame) {
    if (reader->nvdec) {
        PEL_TRY(reach_on_nvdec(reader, picture));
        if (pel_reader_is_intact(reader, picture) || pel_reader_is_interrupted(reader))
            return deliver(reader, picture, frame);
    }
    if (reader->nvdec)
        PEL_TRY(pel_reader_open_fallback(reader));
    pel_reader *software = reader->nvdec ? reader->fallback : reader;
    const pel_status status = reach_in_software(software, picture);
    reader->misled |= software->misled;
    return status < 0 ? status : deliver(software, picture, frame);
}
