#include "video/reader.h"

#include "video/decoding.h"
#include "video/omissions.h"
#include "video/software.h"

static void drop(pel_decoded *picture) {
    if (picture->frame)
        av_frame_unref(picture->frame);
    picture->number = -1;
}

void pel_reader_forget_position(pel_reader *reader) {
    drop(&reader->current);
    drop(&reader->ahead);
    pel_holdback_clear(&reader->holdback);
    reader->lowest = INT32_MAX;
}

static void give_up_nvdec(pel_reader *reader) {
    pel_reader_forget_position(reader);
    pel_nvdec_destroy(&reader->nvdec);
    reader->refused = false;
    reader->fed = true; /* for all that is known of the software decoder */
}

/* On larger pictures a core would hold up its batch. MPEG-2 leaves rounding to the decoder, and
 * FFmpeg may have no software for AV1. */
static bool suits_host(const AVCodecParameters *parameters) {
    enum { MAX_PIXELS = 640 * 480 };
    const int64_t pixels = (int64_t)parameters->width * parameters->height;
    return pixels > 0 && pixels <= MAX_PIXELS &&
           (pel_has_parameter_sets(parameters->codec_id) ||
            parameters->codec_id == AV_CODEC_ID_VP9);
}

pel_status pel_reader_open(pel_reader *reader, const pel_media *media, pel_queue *queue,
                           const atomic_bool *cancelled) {
    *reader = (pel_reader){.media = media,
                           .cancelled = cancelled,
                           .omitted = {-1, INT32_MAX, -1, -1},
                           .careful_gop = -1,
                           .shunned = -1,
                           .current.frame = av_frame_alloc(),
                           .ahead.frame = av_frame_alloc()};
    if (!reader->current.frame || !reader->ahead.frame)
        return pel_out_of_memory();
    pel_reader_forget_position(reader);
    PEL_TRY(pel_demuxer_open(&reader->demuxer, &media->file));
    const AVCodecParameters *parameters = reader->demuxer.stream->codecpar;
    reader->codec = parameters->codec_id;
    reader->threads =
        pel_software_needs_one_thread(reader->codec, media->strict) ? 1 : media->threads;
    if (media->driver && !(media->prefer_software && suits_host(parameters)))
        reader->nvdec =
            pel_nvdec_create(media->driver, queue, parameters, pel_max_buffer_pixels(media));
    return PEL_OK;
}

void pel_reader_close(pel_reader *reader) {
    give_up_nvdec(reader);
    avcodec_free_context(&reader->software);
    av_frame_free(&reader->current.frame);
    av_frame_free(&reader->ahead.frame);
    pel_bitstream_close(&reader->check.bitstream);
    pel_demuxer_close(&reader->demuxer);
}

/* Leaves the decoder empty. One that has met damage is replaced, since that can linger in it. */
static pel_status restart_decoder(pel_reader *reader) {
    const pel_media *media = reader->media;
    const bool careful = reader->careful_gop >= 0;
    if (careful || reader->was_careful || reader->holdback.met_damage)
        avcodec_free_context(&reader->software);
    reader->was_careful = careful;
    reader->holdback.met_damage = false;
    if (reader->nvdec) {
        pel_nvdec_flush(reader->nvdec);
        return PEL_OK;
    }
    if (reader->software && (!reader->fed || pel_software_flush(reader->software)))
        return PEL_OK;
    avcodec_free_context(&reader->software);
    return pel_software_open(&reader->software, reader->demuxer.stream->codecpar, media->queue,
                             careful ? 1 : reader->threads, pel_max_buffer_pixels(media));
}

static pel_status jump(pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    pel_reader_forget_position(reader);
    if (index->from_table && !reader->check.bitstream.context)
        PEL_TRY(pel_table_check_open(&reader->check, reader->demuxer.stream->codecpar));
    PEL_TRY(restart_decoder(reader));
    reader->fed = reader->draining = false;
    PEL_TRY(pel_demuxer_seek(&reader->demuxer, index, gop));
    reader->jumps = reader->jumps % INT16_MAX + 1;
    reader->gop = reader->first_gop = gop;
    reader->failed = reader->spoiled = reader->has_start = false;
    reader->lowest = reader->number = index->gops[gop].first;
    reader->omitted.last_passed = reader->omitted.stopped_gop = -1;
    return PEL_OK;
}

static bool has_omitted(const pel_reader *reader) {
    return reader->omitted.last_passed >= 0 || reader->omitted.stopped_gop >= 0;
}

void pel_reader_expect(pel_reader *reader, pel_selection frames) {
    /* Software rounds MPEG-2 differently, so sound frames would show whether it had taken over. */
    if (reader->nvdec && reader->codec == AV_CODEC_ID_MPEG2VIDEO &&
        reader->media->index.has_spoiled)
        give_up_nvdec(reader);
    const int64_t first = pel_selection_at(&frames, 0) / reader->media->fields;
    if (reader->omitted.stopped_gop >= 0 || reader->omitted.last_passed >= first)
        reader->lowest = INT32_MAX;
    reader->wanted = frames;
    reader->omitted.gop = -1;
}

/* Simple codecs, such as those of screen recorders, give no picture where nothing has changed. */
static bool repeats(const pel_reader *reader) {
    return !reader->failed && reader->media->index.tells_order &&
           !pel_codec_marks_keyframes(reader->codec);
}

/* MPEG-4 need not announce B pictures. Until it meets one, the decoder gives each picture at once,
 * and so it gives the last of those twice. */
static bool comes_again(const pel_reader *reader, int32_t number) {
    const AVFrame *frame = reader->ahead.frame;
    return reader->codec == AV_CODEC_ID_MPEG4 && number > reader->number &&
           frame->pict_type != AV_PICTURE_TYPE_B && frame->pkt_dts == frame->pts &&
           reader->media->index.expendable[number - 1];
}

/* Gives the picture in `ahead` its number, or drops it if it is not one to deliver. */
static void number_picture(pel_reader *reader, int32_t packet) {
    const pel_index *index = &reader->media->index;
    const pel_packet *source = &index->packets[packet];
    if (source->gop > reader->gop) {
        reader->gop = source->gop;
        reader->number = index->gops[source->gop].first;
        reader->spoiled = false;
    }
    const int32_t number = source->picture >= 0 ? source->picture : reader->number;
    if (!source->shown || source->gop != reader->gop || number < reader->number ||
        number >= pel_index_gop_end(index, reader->gop) || comes_again(reader, number)) {
        drop(&reader->ahead);
        return;
    }
    const bool omitting = has_omitted(reader) && !reader->failed;
    for (int32_t lost = reader->number; lost < number && !pel_reader_awaits_pictures(reader);
         lost++)
        reader->spoiled |= !index->expendable[lost] && !repeats(reader) && !omitting;
    reader->spoiled &= !source->key;
    /* Damage can linger in a decoder's own state, and show in pictures that do not refer to it. */
    const bool doubted = reader->holdback.met_damage && !reader->was_careful;
    reader->ahead.damaged =
        pel_frame_is_damaged(reader->ahead.frame) || source->spoiled || reader->spoiled || doubted;
    reader->has_start |= number == index->gops[reader->first_gop].first;
    reader->ahead.number = number;
    reader->ahead.suspect = reader->holdback.suspect;
    reader->number = number + 1;
}

/* The usual decoder takes over, unless this one has had to start earlier, and holds what the groups
 * to come may lack too. */
static void end_care(pel_reader *reader) {
    if (reader->first_gop == reader->careful_gop)
        pel_reader_forget_position(reader);
    reader->careful_gop = -1;
}

/* Makes `current` the wanted picture, or the last before it if that never comes. */
static pel_status advance(pel_reader *reader, int32_t picture) {
    const pel_index *index = &reader->media->index;
    const int32_t gop = pel_index_find_gop(index, picture);
    pel_omissions *omitted = &reader->omitted;
    if (reader->current.number == picture)
        return PEL_OK;
    if (reader->careful_gop >= 0 && reader->careful_gop != gop)
        end_care(reader);
    const bool is_far = index->gops[gop].packet > reader->demuxer.next && reader->careful_gop < 0;
    if (picture < reader->lowest || is_far ||
        (omitted->stopped_gop >= 0 && omitted->stopped_gop != gop)) {
        reader->shunned = -1;
        PEL_TRY(jump(reader, gop));
    }
    if (omitted->gop != gop) {
        omitted->gop = gop;
        omitted->stop = pel_reader_find_stop(reader, gop);
    }
    while (reader->current.number < picture && reader->ahead.number <= picture) {
        if (reader->ahead.number >= 0) {
            drop(&reader->current);
            FFSWAP(pel_decoded, reader->current, reader->ahead);
            reader->lowest = reader->current.number;
            continue;
        }
        int32_t packet = 0;
        const pel_status status = pel_reader_decode(reader, &packet);
        if (status != PEL_OK)
            return status;
        number_picture(reader, packet);
    }
    return PEL_OK;
}

static bool is_intact(const pel_reader *reader, int32_t picture) {
    const pel_decoded *found = &reader->current;
    return found->number >= 0 && !found->damaged &&
           (found->number == picture || (found->number < picture && repeats(reader)));
}

/* How a decoder conceals damage depends on its threads and on all that it has decoded before. So a
 * damaged group gets a new decoder of one thread, and looks the same however it is reached. */
static bool needs_care(const pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->media->index;
    const int32_t next = reader->ahead.number;
    /* For a group that gives no picture at all, that could only find the same stand-in again. */
    const bool gives_pictures = reader->current.number >= index->gops[gop].first ||
                                (next >= 0 && next < pel_index_gop_end(index, gop));
    return reader->careful_gop != gop &&
           (has_omitted(reader) || reader->current.number < 0 || gives_pictures);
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
    const pel_status status = advance(reader, picture);
    reader->wanted = wanted;
    reader->omitted.gop = -1;
    reader->lowest = INT32_MAX;
    return status;
}

static pel_status reach(pel_reader *reader, int32_t picture) {
    const pel_index *index = &reader->media->index;
    const int32_t gop = pel_index_find_gop(index, picture);
    for (bool tried_alone = false;;) {
        const pel_status status = advance(reader, picture);
        if (status >= 0 && !pel_reader_is_interrupted(reader) && may_show_trace(reader)) {
            reader->shunned = reader->current.suspect;
            reader->shunned_before = reader->current.number;
            PEL_TRY(jump(reader, reader->first_gop));
            continue;
        }
        if (status < 0 ||
            (!reader->refused && (pel_reader_is_interrupted(reader) || is_intact(reader, picture))))
            return status;
        if (reader->nvdec) {
            /* The software decoder may not notice the damage. */
            reader->careful_gop = pel_nvdec_met_damage(reader->nvdec) ? gop : -1;
            reader->omitted.gop = -1;
            give_up_nvdec(reader);
        } else if (needs_care(reader, gop)) {
            pel_reader_forget_position(reader);
            reader->careful_gop = gop;
            reader->omitted.gop = -1;
        } else if (reader->first_gop > 0 && (reader->current.number < 0 ||
                                             (reader->first_gop == gop && !reader->has_start))) {
            /* What must stand in for the picture, or what it needs, lies further back. */
            PEL_TRY(jump(reader, PEL_MAX(2 * reader->first_gop - gop - 1, 0)));
        } else if (!tried_alone && fell_with_later_damage(reader, gop, picture)) {
            tried_alone = true;
            PEL_TRY(decode_alone(reader, picture));
        } else {
            return status;
        }
    }
}

pel_status pel_reader_fetch(pel_reader *reader, int32_t picture, const AVFrame **frame) {
    PEL_TRY(reach(reader, picture));
    if (pel_reader_is_interrupted(reader) && !is_intact(reader, picture))
        return PEL_END;
    const pel_decoded *found = reader->current.number >= 0 ? &reader->current : &reader->ahead;
    if (found->number < 0)
        return pel_fail(PEL_ERROR_DATA, "frame %" PRId64 " cannot be decoded",
                        (int64_t)picture * reader->media->fields);
    *frame = found->frame;
    return is_intact(reader, picture) ? PEL_OK : PEL_WARNING;
}

pel_status pel_reader_decode_next(pel_reader *reader, int32_t *packet) {
    pel_nvdec *nvdec = reader->nvdec;
    reader->nvdec = NULL;
    reader->wanted = (pel_selection){.step = 1}; /* not final, so every picture comes after it */
    drop(&reader->ahead);
    pel_status status = reader->jumps ? PEL_OK : jump(reader, 0);
    if (status >= 0)
        status = pel_reader_decode(reader, packet);
    reader->nvdec = nvdec;
    return status;
}
