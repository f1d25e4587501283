/* A bare stream states no sizes, so only a decoder can tell that it ends inside a picture. NVDEC
 * does not say, and libavcodec's threads can lose the news, so one software thread is asked. */
#include "video/tail.h"

static bool gives_intact_picture(AVCodecContext *codec, const AVPacket *packet, AVFrame *frame,
                                 int32_t wanted) {
    bool found = false;
    avcodec_send_packet(codec, packet);
    while (avcodec_receive_frame(codec, frame) >= 0)
        found |= frame->pts == wanted && !frame->decode_error_flags;
    return found;
}

/* Decodes the group of packet `last`, or only its keyframe and the packets from `last` on. */
static pel_status decode_tail(pel_demuxer *demuxer, const pel_index *index, AVCodecContext *codec,
                              int32_t last, bool whole_gop, bool *intact) {
    const int32_t gop = index->packets[last].gop;
    avcodec_flush_buffers(codec);
    PEL_TRY(pel_demuxer_seek(demuxer, index, gop));
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return pel_out_of_memory();
    pel_status status;
    while ((status = pel_demuxer_read(demuxer)) == PEL_OK) {
        const int32_t number = demuxer->next - 1;
        demuxer->packet->pts = number;
        if (number < index->packet_count && index->packets[number].filler)
            continue;
        if (whole_gop || number >= last || number == index->gops[gop].packet)
            *intact |= gives_intact_picture(codec, demuxer->packet, frame, last);
    }
    *intact |= gives_intact_picture(codec, NULL, frame, last);
    av_frame_free(&frame);
    return status;
}

static pel_status check_tail(pel_demuxer *demuxer, pel_index *index, AVCodecContext *codec) {
    int32_t last = index->packet_count - 1;
    while (last > 0 && !index->packets[last].shown)
        last--;
    if (last <= index->gops[0].packet)
        return PEL_OK;
    /* A picture mostly parses without its references, but their absence can look like damage. */
    bool intact = false;
    PEL_TRY(decode_tail(demuxer, index, codec, last, false, &intact));
    if (!intact)
        PEL_TRY(decode_tail(demuxer, index, codec, last, true, &intact));
    if (!intact)
        pel_index_cut(index, last);
    return PEL_OK;
}

pel_status pel_tail_drop_partial(pel_index *index, pel_demuxer *demuxer, int64_t max_pixels) {
    const AVCodecParameters *parameters = demuxer->stream->codecpar;
    const AVCodec *decoder = avcodec_find_decoder(parameters->codec_id);
    if (!decoder || !pel_demuxer_is_bare(demuxer))
        return PEL_OK;
    AVCodecContext *codec = avcodec_alloc_context3(decoder);
    pel_status status = PEL_OK;
    if (!codec || avcodec_parameters_to_context(codec, parameters) < 0) {
        status = pel_out_of_memory();
    } else {
        codec->max_pixels = max_pixels;
        codec->skip_loop_filter = AVDISCARD_ALL;
        codec->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
        /* HEVC conceals nothing and marks nothing, but can be made to fail. */
        if (codec->codec_id == AV_CODEC_ID_HEVC)
            codec->err_recognition |= AV_EF_EXPLODE;
        if (avcodec_open2(codec, decoder, NULL) >= 0)
            status = check_tail(demuxer, index, codec);
    }
    avcodec_free_context(&codec);
    return status;
}
