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

/* A video that NVDEC cannot even start is most likely in a format that it lacks. */
static void give_up_nvdec(pel_reader *reader) {
    pel_reader_close_stand_in(reader);
    pel_nvdec_destroy(&reader->nvdec);
    reader->fed = true; /* for all that is known of the software decoder */
}

/* Keeps from NVDEC the packet that it has refused, or else this whole group. PEL_END if that is no
 * news. */
static pel_status bar_refused_packet(pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    const pel_nvdec_refusal refusal = pel_nvdec_get_refusal(reader->nvdec);
    int32_t packet = refusal.tag < 0 ? -1 : pel_packet_of_tag(refusal.tag);
    reader->refused = false;
    pel_reader_forget_position(reader);
    if (packet == index->gops[0].packet && !refusal.damaged) {
        give_up_nvdec(reader);
        return PEL_END;
    }
    /* The software decoder may not notice the damage, and then its threads would show. */
    if (refusal.damaged && reader->threads > 1) {
        pel_reader_close_stand_in(reader);
        reader->threads = 1;
    }
    if (!reader->barred && !(reader->barred = av_calloc(index->packet_count, sizeof(bool))))
        return pel_out_of_memory();
    if (packet < 0 || reader->barred[packet])
        packet = index->gops[gop].packet;
    if (reader->barred[packet])
        return PEL_END;
    reader->barred[packet] = true;
    return PEL_OK;
}

/* The two decoders make different pixels of damage that neither reports. So NVDEC gives every
 * picture whose own packets it takes, whichever others it has refused. */
static pel_status reach_on_nvdec(pel_reader *reader, int32_t picture) {
    pel_status status;
    do {
        status = pel_reader_advance(reader, picture);
        if (status < 0 || !reader->refused)
            return status;
        status = bar_refused_packet(reader, pel_index_find_gop(&reader->media->index, picture));
    } while (status == PEL_OK);
    return status;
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
        PEL_TRY(pel_reader_open_stand_in(reader));
    pel_reader *software = reader->nvdec ? reader->stand_in : reader;
    const pel_status status = reach_in_software(software, picture);
    reader->misled |= software->misled;
    return status < 0 ? status : deliver(software, picture, frame);
}
