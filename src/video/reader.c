#include "video/reader.h"

#include "video/decoding.h"
#include "video/omissions.h"
#include "video/position.h"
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

/* On larger pictures a core would hold up its batch. FFmpeg may have no software for AV1. */
static bool suits_host(const AVCodecParameters *parameters) {
    enum { MAX_PIXELS = 640 * 480 };
    const int64_t pixels = (int64_t)parameters->width * parameters->height;
    return pixels > 0 && pixels <= MAX_PIXELS && parameters->codec_id != AV_CODEC_ID_AV1;
}

static pel_status open_in_software(pel_reader *reader, const pel_media *media,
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
    reader->codec = reader->demuxer.stream->codecpar->codec_id;
    reader->threads =
        pel_software_needs_one_thread(reader->codec, media->strict) ? 1 : media->threads;
    return PEL_OK;
}

pel_status pel_reader_open(pel_reader *reader, const pel_media *media, pel_queue *queue,
                           const atomic_bool *cancelled) {
    PEL_TRY(open_in_software(reader, media, cancelled));
    const AVCodecParameters *parameters = reader->demuxer.stream->codecpar;
    if (media->driver && !(media->prefer_software && suits_host(parameters)))
        reader->nvdec =
            pel_nvdec_create(media->driver, queue, parameters, pel_max_buffer_pixels(media));
    return PEL_OK;
}

static void close_own(pel_reader *reader) {
    pel_reader_forget_position(reader);
    pel_nvdec_destroy(&reader->nvdec);
    av_freep(&reader->bars);
    avcodec_free_context(&reader->software);
    av_frame_free(&reader->current.frame);
    av_frame_free(&reader->ahead.frame);
    pel_bitstream_close(&reader->check.bitstream);
    pel_demuxer_close(&reader->demuxer);
}

void pel_reader_close(pel_reader *reader) {
    pel_reader_close_fallback(reader);
    close_own(reader);
}

pel_status pel_reader_open_fallback(pel_reader *reader) {
    if (reader->fallback)
        return PEL_OK;
    reader->fallback = av_malloc(sizeof *reader->fallback);
    if (!reader->fallback)
        return pel_out_of_memory();
    PEL_TRY(open_in_software(reader->fallback, reader->media, reader->cancelled));
    reader->fallback->threads = reader->threads;
    reader->fallback->wanted = reader->wanted;
    return PEL_OK;
}

void pel_reader_close_fallback(pel_reader *reader) {
    if (reader->fallback)
        close_own(reader->fallback);
    av_freep(&reader->fallback);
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

pel_status pel_reader_jump(pel_reader *reader, int32_t gop) {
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

bool pel_reader_has_omitted(const pel_reader *reader) {
    return reader->omitted.last_passed >= 0 || reader->omitted.stopped_gop >= 0;
}

static void expect(pel_reader *reader, pel_selection frames) {
    const int64_t first = pel_selection_at(&frames, 0) / reader->media->fields;
    if (reader->omitted.stopped_gop >= 0 || reader->omitted.last_passed >= first)
        reader->lowest = INT32_MAX;
    reader->wanted = frames;
    reader->omitted.gop = -1;
}

void pel_reader_expect(pel_reader *reader, pel_selection frames) {
    expect(reader, frames);
    if (reader->fallback)
        expect(reader->fallback, frames);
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
    const bool omitting = pel_reader_has_omitted(reader) && !reader->failed;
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

pel_status pel_reader_advance(pel_reader *reader, int32_t picture) {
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
        PEL_TRY(pel_reader_jump(reader, gop));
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

bool pel_reader_is_intact(const pel_reader *reader, int32_t picture) {
    const pel_decoded *found = &reader->current;
    return found->number >= 0 && !found->damaged &&
           (found->number == picture || (found->number < picture && repeats(reader)));
}

pel_status pel_reader_decode_next(pel_reader *reader, int32_t *packet) {
    pel_nvdec *nvdec = reader->nvdec;
    reader->nvdec = NULL;
    reader->wanted = (pel_selection){.step = 1}; /* not final, so every picture comes after it */
    drop(&reader->ahead);
    pel_status status = reader->jumps ? PEL_OK : pel_reader_jump(reader, 0);
    if (status >= 0)
        status = pel_reader_decode(reader, packet);
    reader->nvdec = nvdec;
    return status;
}
