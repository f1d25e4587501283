#include "video/sequence.h"

#include "video/hevc.h"
#include "video/nvdec.h"

/* A decoder asks for its picture's memory when it has read all the headers. */
static int stop_decoding(AVCodecContext *codec, AVFrame *frame, int flags) {
    (void)flags;
    pel_rect *origin = codec->opaque;
    *origin = (pel_rect){.x = (int32_t)frame->crop_left, .y = (int32_t)frame->crop_top};
    return AVERROR_EXIT;
}

static bool set_headers(AVCodecContext *codec, pel_bytes headers) {
    if (!headers.size)
        return true;
    av_free(codec->extradata);
    codec->extradata = av_mallocz(headers.size + AV_INPUT_BUFFER_PADDING_SIZE);
    codec->extradata_size = codec->extradata ? (int)headers.size : 0;
    return codec->extradata && memcpy(codec->extradata, headers.data, headers.size);
}

bool pel_sequence_read(pel_sequence *sequence, const AVCodecParameters *parameters,
                       pel_bytes headers, const AVPacket *keyframe, int64_t max_pixels) {
    /* HEVC's decoder tells where its crop starts only with a picture, and NVDEC's parser never. */
    const enum AVCodecID id = parameters->codec_id;
    if (id == AV_CODEC_ID_HEVC &&
        (pel_hevc_may_crop_origin(pel_units_of_headers(id, headers)) ||
         pel_hevc_may_crop_origin(pel_units_of_packet(id, headers, keyframe))))
        return false;
    pel_rect origin = {0};
    /* FFmpeg's own decoders bear the codec's name; others, such as libdav1d, may be its default. */
    const AVCodec *decoder = avcodec_find_decoder_by_name(avcodec_get_name(id));
    AVCodecContext *codec = decoder ? avcodec_alloc_context3(decoder) : NULL;
    bool known = false;
    if (codec && avcodec_parameters_to_context(codec, parameters) >= 0 &&
        set_headers(codec, headers)) {
        codec->opaque = &origin;
        codec->get_buffer2 = stop_decoding;
        codec->max_pixels = max_pixels;
        codec->sw_pix_fmt = AV_PIX_FMT_NONE;
        if (avcodec_open2(codec, decoder, NULL) >= 0)
            avcodec_send_packet(codec, keyframe);
        known = codec->sw_pix_fmt != AV_PIX_FMT_NONE;
    }
    if (known)
        *sequence = (pel_sequence){.left = origin.x,
                                   .top = origin.y,
                                   .width = codec->width,
                                   .height = codec->height,
                                   .format = codec->sw_pix_fmt,
                                   .tags = {codec->colorspace, codec->color_range, codec->color_trc,
                                            codec->color_primaries},
                                   .pixel_aspect = codec->sample_aspect_ratio};
    avcodec_free_context(&codec);
    return known;
}

bool pel_sequence_is_exact(const pel_sequence *sequence, const CUVIDEOFORMAT *format) {
    const AVPixFmtDescriptor *samples = av_pix_fmt_desc_get(sequence->format);
    const int shift = samples->log2_chroma_w;
    if (samples->nb_components != 3 || samples->flags & AV_PIX_FMT_FLAG_RGB || shift > 1 ||
        shift != samples->log2_chroma_h ||
        samples->comp[0].depth != format->bit_depth_luma_minus8 + 8 ||
        format->bit_depth_chroma_minus8 != format->bit_depth_luma_minus8 ||
        format->chroma_format != (shift ? cudaVideoChromaFormat_420 : cudaVideoChromaFormat_444))
        return false;
    return (sequence->width | sequence->height | format->coded_width | format->coded_height) % 2 ==
               0 &&
           sequence->left + sequence->width <= (int)format->coded_width &&
           sequence->top + sequence->height <= (int)format->coded_height;
}

static void free_picture(void *opaque, uint8_t *data) {
    (void)opaque;
    pel_image_free(&((pel_nvdec_picture *)data)->planes);
    av_free(data);
}

AVFrame *pel_sequence_make_frame(const pel_sequence *sequence, const CUVIDEOFORMAT *format) {
    AVFrame *frame = av_frame_alloc();
    pel_nvdec_picture *picture = av_mallocz(sizeof *picture);
    if (frame && picture)
        frame->buf[0] =
            av_buffer_create((uint8_t *)picture, sizeof *picture, free_picture, NULL, 0);
    if (!frame || !picture || !frame->buf[0]) {
        av_frame_free(&frame);
        av_free(picture);
        return NULL;
    }
    const bool deep = format->bit_depth_luma_minus8;
    picture->format = sequence->format;
    picture->layout = format->chroma_format == cudaVideoChromaFormat_444
                          ? (deep ? AV_PIX_FMT_YUV444P16 : AV_PIX_FMT_YUV444P)
                          : (deep ? AV_PIX_FMT_P016 : AV_PIX_FMT_NV12);
    frame->opaque = picture;
    frame->format = AV_PIX_FMT_CUDA;
    frame->width = (int)format->coded_width;
    frame->height = (int)format->coded_height;
    frame->crop_left = sequence->left;
    frame->crop_top = sequence->top;
    frame->crop_right = frame->width - frame->crop_left - sequence->width;
    frame->crop_bottom = frame->height - frame->crop_top - sequence->height;
    frame->colorspace = sequence->tags.matrix;
    frame->color_range = sequence->tags.range;
    frame->color_trc = sequence->tags.transfer;
    frame->color_primaries = sequence->tags.primaries;
    frame->sample_aspect_ratio = sequence->pixel_aspect;
    return frame;
}
