#include "video/reader.h"

#include "video/nvdec.h"
#include "video/tail.h"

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
    return pel_ffmpeg_status(avcodec_open2(codec, decoder, NULL), "start the decoder");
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
    reader->lowest = reader->number = index->gops[gop].first;
    return PEL_OK;
}

/* Software conceals damage and goes on, so it also takes over whatever NVDEC stumbles on. */
static pel_status note_result(pel_reader *reader, int result) {
    if (result >= 0 || result == AVERROR(EAGAIN) || result == AVERROR_EOF)
        return PEL_OK;
    reader->refused |= reader->device != NULL;
    return result == AVERROR(ENOMEM) && !reader->device ? pel_out_of_memory() : PEL_OK;
}

static pel_status feed(pel_reader *reader) {
    pel_demuxer *demuxer = &reader->demuxer;
    const int32_t number = demuxer->next;
    const pel_status status =
        number < reader->clip->index.packet_count ? pel_demuxer_read(demuxer) : PEL_END;
    PEL_TRY(status);
    reader->fed = true;
    reader->draining = status == PEL_END;
    AVPacket *packet = demuxer->packet;
    /* The decoder hands the timestamp on to the picture, so it can carry the packet's number. */
    packet->pts = (int64_t)reader->jumps << 32 | number;
    packet->dts = AV_NOPTS_VALUE;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    reader->sending_key = packet->flags & AV_PKT_FLAG_KEY;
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

/* Gives the picture in `ahead` its number, or drops it if it is not one to deliver. */
static void count(pel_reader *reader, int32_t packet) {
    const pel_index *index = &reader->clip->index;
    const pel_packet *source = &index->packets[packet];
    if (source->gop > reader->gop) {
        reader->gop = source->gop;
        reader->number = index->gops[source->gop].first;
    }
    if (source->shown && source->gop == reader->gop &&
        reader->number < pel_index_gop_end(index, reader->gop))
        reader->ahead.number = reader->number++;
    else
        drop(&reader->ahead);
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
        count(reader, packet);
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
    const bool damaged = found->frame->decode_error_flags != 0 ||
                         found->frame->flags & AV_FRAME_FLAG_CORRUPT || found->number != picture;
    return damaged ? PEL_WARNING : PEL_OK;
}

static pel_status decode_first(pel_reader *reader, int32_t *packet) {
    PEL_TRY(jump(reader, 0));
    return decode(reader, packet);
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
    PEL_TRY(pel_index_scan(index, &reader->demuxer, reader->clip->max_pixels));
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
    PEL_TRY(pel_index_finish(index, packet, reader->demuxer.stream->time_base,
                             nominal_frame_rate(reader)));
    count(reader, packet);
    return PEL_OK;
}
