#include "video/reader.h"

#include "video/bitstream.h"
#include "video/nvdec.h"
#include "video/tail.h"

#include <pthread.h>

enum {
    HELD_FRAMES = 2,
    MAX_THREADS = 16,
    DEFAULT_FRAME_RATE = 25,
};

static enum AVPixelFormat choose_nvdec(AVCodecContext *codec, const enum AVPixelFormat *formats) {
    pel_reader *reader = codec->opaque;
    /* A new size means a new NVDEC session, which cannot see the old one's reference pictures. */
    const bool loses_references = !reader->sending_key && (codec->codec_id == AV_CODEC_ID_VP9 ||
                                                           codec->codec_id == AV_CODEC_ID_AV1);
    /* If the card then turns the stream down, libavcodec asks again without CUDA on the list. */
    for (; *formats != AV_PIX_FMT_NONE; formats++)
        if (*formats == AV_PIX_FMT_CUDA && !loses_references &&
            pel_nvdec_is_exact(codec, &reader->clip->index, reader->demuxer.packet))
            return AV_PIX_FMT_CUDA;
    reader->refused = true;
    return AV_PIX_FMT_NONE;
}

/* libavcodec counts its padded buffer; the picture itself is measured later. */
static int64_t max_buffer_pixels(const pel_clip *clip) {
    return 2 * (int64_t)PEL_MIN(clip->max_pixels, INT_MAX / 4) + (1 << 20);
}

typedef struct codec_start {
    pel_reader *reader;
    int result;
} codec_start;

static void *start_threaded_codec(void *argument) {
    codec_start *start = argument;
    pel_queue_adopt_thread(start->reader->clip->queue);
    start->result = avcodec_open2(start->reader->codec, NULL, NULL);
    return NULL;
}

/* A decoder's threads inherit the signals and the cores of the thread that starts it, which must
 * therefore not be the caller's. */
static int start_codec(pel_reader *reader) {
    if (reader->codec->thread_count == 1)
        return avcodec_open2(reader->codec, NULL, NULL);
    pthread_t starter;
    codec_start start = {reader, AVERROR(ENOMEM)};
    if (pthread_create(&starter, NULL, start_threaded_codec, &start) == 0)
        pthread_join(starter, NULL);
    return start.result;
}

static pel_status open_decoder(pel_reader *reader) {
    const AVCodecParameters *parameters = reader->demuxer.stream->codecpar;
    const enum AVCodecID id = parameters->codec_id;
    const AVCodec *decoder = reader->device ? pel_nvdec_find_decoder(id) : avcodec_find_decoder(id);
    /* FFmpeg's own AV1 decoder only drives hardware. */
    if (!decoder || (!reader->device && strcmp(decoder->name, "av1") == 0))
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "this FFmpeg has no software decoder for %s: install one that has",
                        avcodec_get_name(id));
    AVCodecContext *codec = reader->codec = avcodec_alloc_context3(decoder);
    if (!codec || avcodec_parameters_to_context(codec, parameters) < 0)
        return pel_out_of_memory();
    codec->opaque = reader;
    codec->thread_count = reader->device ? 1 : PEL_MIN(reader->clip->threads, MAX_THREADS);
    codec->max_pixels = max_buffer_pixels(reader->clip);
    /* libavcodec cannot crop the top and the left of an NVDEC surface. */
    codec->apply_cropping = 0;
    /* Otherwise H.264 guesses how far pictures are reordered, and drops those that go further. */
    if (id == AV_CODEC_ID_H264)
        codec->strict_std_compliance = FF_COMPLIANCE_STRICT;
    if (reader->device) {
        codec->get_format = choose_nvdec;
        codec->extra_hw_frames = HELD_FRAMES;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
        /* Surfaces are copied and given back at once, so libavcodec need not copy them too. */
        codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#endif
        codec->hw_device_ctx = av_buffer_ref(reader->device);
        if (!codec->hw_device_ctx)
            return pel_out_of_memory();
    }
    reader->fed = reader->draining = false;
    return pel_ffmpeg_status(start_codec(reader), "start the decoder");
}

static void drop(pel_decoded *picture) {
    if (picture->frame)
        av_frame_unref(picture->frame);
    picture->number = -1;
}

static void forget_position(pel_reader *reader) {
    drop(&reader->current);
    drop(&reader->ahead);
    reader->lowest = INT32_MAX;
}

static void close_decoder(pel_reader *reader) {
    forget_position(reader);
    avcodec_free_context(&reader->codec);
}

/* Software then keeps the rest of the video, and has threads that an NVDEC decoder lacks. */
static void give_up_nvdec(pel_reader *reader) {
    close_decoder(reader);
    av_buffer_unref(&reader->device);
    reader->refused = false;
}

pel_status pel_reader_open(pel_reader *reader, const pel_clip *clip, void *stream,
                           const atomic_bool *cancelled) {
    *reader = (pel_reader){.clip = clip,
                           .cancelled = cancelled,
                           .current.frame = av_frame_alloc(),
                           .ahead.frame = av_frame_alloc()};
    if (!reader->current.frame || !reader->ahead.frame)
        return pel_out_of_memory();
    forget_position(reader);
    PEL_TRY(pel_demuxer_open(&reader->demuxer, &clip->file));
    if (clip->cuda_context && pel_nvdec_find_decoder(reader->demuxer.stream->codecpar->codec_id))
        reader->device = pel_nvdec_create_device(clip->cuda_context, stream);
    return PEL_OK;
}

void pel_reader_close(pel_reader *reader) {
    give_up_nvdec(reader);
    av_frame_free(&reader->current.frame);
    av_frame_free(&reader->ahead.frame);
    pel_demuxer_close(&reader->demuxer);
}

/* Flushing H.264 makes libavcodec tear down its NVDEC session, which takes as long as many frames.
 * An IDR picture, whose order is 0, resets the decoder just as well. */
static bool needs_flush(const pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->clip->index;
    const bool idr = reader->codec->codec_id == AV_CODEC_ID_H264 &&
                     index->packets[index->gops[gop].packet].order == 0;
    return reader->fed && (reader->draining || !reader->device || !idr);
}

static pel_status jump(pel_reader *reader, int32_t gop) {
    const pel_index *index = &reader->clip->index;
    forget_position(reader);
    if (!reader->codec)
        PEL_TRY(open_decoder(reader));
    if (needs_flush(reader, gop)) {
        avcodec_flush_buffers(reader->codec);
        reader->fed = reader->draining = false;
    }
    PEL_TRY(pel_demuxer_seek(&reader->demuxer, index, gop));
    reader->jumps = reader->jumps % INT16_MAX + 1;
    reader->gop = gop;
    reader->failed = reader->spoiled = false;
    reader->lowest = reader->number = index->gops[gop].first;
    return PEL_OK;
}

/* Software conceals damage and goes on, so it also takes over whatever NVDEC stumbles on. */
static pel_status note_result(pel_reader *reader, int result) {
    if (result >= 0 || result == AVERROR(EAGAIN) || result == AVERROR_EOF)
        return PEL_OK;
    /* dav1d's threads report a lack of memory for a picture whose reference has failed. */
    const bool lacks_memory = result == AVERROR(ENOMEM) && !reader->failed && !reader->device;
    reader->failed = true;
    reader->refused |= reader->device != NULL;
    return lacks_memory ? pel_out_of_memory() : PEL_OK;
}

static pel_status feed(pel_reader *reader) {
    pel_demuxer *demuxer = &reader->demuxer;
    const int32_t number = demuxer->next;
    const pel_index *index = &reader->clip->index;
    const pel_status status = number < index->packet_count ? pel_demuxer_read(demuxer) : PEL_END;
    PEL_TRY(status);
    if (status == PEL_OK && index->packets[number].filler)
        return PEL_OK;
    /* After a seek, AVI's demuxer applies a change of palette to the wrong one. */
    if (status == PEL_OK && av_packet_get_side_data(demuxer->packet, AV_PKT_DATA_PALETTE, NULL))
        PEL_TRY(pel_demuxer_attach_headers(demuxer, index, number));
    reader->fed = true;
    reader->draining = status == PEL_END;
    AVPacket *packet = demuxer->packet;
    /* The decoder hands the timestamp on to the picture, so it can carry the packet's number. */
    packet->pts = (int64_t)reader->jumps << 32 | number;
    packet->dts = packet->pts;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    reader->sending_key = status == PEL_OK && index->packets[number].key;
    return note_result(reader,
                       avcodec_send_packet(reader->codec, reader->draining ? NULL : packet));
}

static bool interrupted(const pel_reader *reader) {
    return reader->refused || atomic_load_explicit(reader->cancelled, memory_order_relaxed);
}

/* Decodes a picture into `ahead` and tells which packet started it, or gives PEL_END. */
static pel_status decode(pel_reader *reader, int32_t *packet) {
    AVFrame *frame = reader->ahead.frame;
    while (!interrupted(reader)) {
        const int result = avcodec_receive_frame(reader->codec, frame);
        PEL_TRY(note_result(reader, result));
        *packet = (int32_t)(frame->pts & INT32_MAX);
        if (result >= 0 && frame->pts >> 32 == reader->jumps && *packet < reader->demuxer.next)
            return PEL_OK;
        av_frame_unref(frame);
        if (result == AVERROR_EOF || (result == AVERROR(EAGAIN) && reader->draining))
            break;
        if (result == AVERROR(EAGAIN))
            PEL_TRY(feed(reader));
    }
    return PEL_END;
}

/* Simple codecs, such as those of screen recorders, give no picture where nothing has changed. */
static bool repeats(const pel_reader *reader) {
    return !reader->failed && reader->clip->index.tells_order &&
           !pel_codec_marks_keyframes(reader->codec->codec_id);
}

/* MPEG-4 need not announce B pictures. Until it meets one, the decoder gives each picture at once,
 * and so it gives the last of those twice. */
static bool comes_again(const pel_reader *reader, int32_t number) {
    const AVFrame *frame = reader->ahead.frame;
    return reader->codec->codec_id == AV_CODEC_ID_MPEG4 && number > reader->number &&
           frame->pict_type != AV_PICTURE_TYPE_B && frame->pkt_dts == frame->pts &&
           reader->clip->index.expendable[number - 1];
}

/* Gives the picture in `ahead` its number, or drops it if it is not one to deliver. */
static void number_picture(pel_reader *reader, int32_t packet) {
    const pel_index *index = &reader->clip->index;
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
    for (int32_t lost = reader->number; lost < number; lost++)
        reader->spoiled |= !index->expendable[lost] && !repeats(reader);
    reader->spoiled &= !source->key;
    const AVFrame *frame = reader->ahead.frame;
    const bool concealed = frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT;
    reader->ahead.damaged = concealed || source->spoiled || reader->spoiled;
    reader->spoiled |= concealed && !index->expendable[number];
    reader->ahead.number = number;
    reader->number = number + 1;
}

/* Makes `current` the wanted picture, or the last before it if that never comes. */
static pel_status advance(pel_reader *reader, int32_t picture) {
    const pel_index *index = &reader->clip->index;
    const int32_t gop = pel_index_find_gop(index, picture);
    if (picture < reader->lowest || index->gops[gop].packet > reader->demuxer.next)
        PEL_TRY(jump(reader, gop));
    while (reader->current.number < picture && reader->ahead.number <= picture) {
        if (reader->ahead.number >= 0) {
            drop(&reader->current);
            FFSWAP(pel_decoded, reader->current, reader->ahead);
            reader->lowest = reader->current.number;
            continue;
        }
        int32_t packet = 0;
        const pel_status status = decode(reader, &packet);
        if (status != PEL_OK)
            return status;
        number_picture(reader, packet);
    }
    return PEL_OK;
}

pel_status pel_reader_fetch(pel_reader *reader, int32_t picture, const AVFrame **frame) {
    pel_status status = advance(reader, picture);
    if (reader->refused) {
        give_up_nvdec(reader);
        status = advance(reader, picture);
    }
    PEL_TRY(status);
    if (status == PEL_END && interrupted(reader))
        return PEL_END;
    const pel_decoded *found = reader->current.number >= 0 ? &reader->current : &reader->ahead;
    if (found->number < 0)
        return pel_fail(PEL_ERROR_DATA, "frame %" PRId64 " cannot be decoded",
                        (int64_t)picture * reader->clip->fields);
    *frame = found->frame;
    const bool right = found->number == picture || (found->number < picture && repeats(reader));
    return right && !found->damaged ? PEL_OK : PEL_WARNING;
}

/* Some decoders make up what the first pictures of a cut stream refer to. */
static bool lacks_references(const pel_reader *reader, int32_t packet) {
    const pel_index *index = &reader->clip->index;
    return index->gop_count > 1 && packet < index->gops[1].packet &&
           !index->packets[index->gops[0].packet].key &&
           !pel_codec_marks_keyframes(reader->codec->codec_id) &&
           reader->ahead.frame->pict_type > AV_PICTURE_TYPE_I;
}

static pel_status decode_first(pel_reader *reader, int32_t *packet) {
    PEL_TRY(jump(reader, 0));
    pel_status status;
    while ((status = decode(reader, packet)) == PEL_OK && lacks_references(reader, *packet))
        drop(&reader->ahead);
    return status;
}

/* Whether it is damage, and no cut, that kept the packets before this one from being decoded. Only
 * H.264 and HEVC may take some pictures to recover from where they start. */
static bool opens_with_damage(const pel_reader *reader, int32_t first_decoded) {
    const pel_packet *packets = reader->clip->index.packets;
    const int32_t start = reader->clip->index.gops[0].packet;
    for (int32_t i = start; i < first_decoded; i++)
        if (packets[i].unreadable)
            return !pel_demuxer_is_bare(&reader->demuxer);
    return packets[start].key && packets[first_decoded].order > packets[start].order &&
           !pel_has_parameter_sets(reader->codec->codec_id) &&
           !pel_demuxer_is_bare(&reader->demuxer);
}

/* For the pictures that have no usable timestamp. A container's rate can be merely its clock's. */
static double nominal_frame_rate(const pel_reader *reader) {
    const AVRational rates[] = {reader->codec->framerate, reader->demuxer.stream->avg_frame_rate,
                                reader->demuxer.stream->r_frame_rate};
    for (size_t i = 0; i < PEL_COUNT(rates); i++)
        if (rates[i].num > 0 && rates[i].den > 0 && av_q2d(rates[i]) < 1000)
            return av_q2d(rates[i]);
    return DEFAULT_FRAME_RATE;
}

pel_status pel_reader_build_index(pel_reader *reader, pel_index *index) {
    PEL_TRY(pel_index_scan(index, &reader->demuxer, reader->clip->queue, reader->clip->max_pixels));
    PEL_TRY(pel_tail_drop_partial(index, &reader->demuxer, max_buffer_pixels(reader->clip)));
    int32_t packet = 0;
    pel_status status = decode_first(reader, &packet);
    if (reader->refused) {
        give_up_nvdec(reader);
        status = decode_first(reader, &packet);
    }
    PEL_TRY(status);
    if (status == PEL_END)
        return pel_fail(PEL_ERROR_DATA, "no frame of the video can be decoded");
    const int32_t first = opens_with_damage(reader, packet) ? index->gops[0].packet : packet;
    PEL_TRY(pel_index_time_pictures(index, first, reader->demuxer.stream->time_base,
                                    nominal_frame_rate(reader)));
    PEL_TRY(pel_index_find_holes(index, &reader->demuxer));
    PEL_TRY(pel_index_number_pictures(index));
    number_picture(reader, packet);
    return PEL_OK;
}
