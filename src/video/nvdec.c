#include "video/nvdec.h"

#include <dlfcn.h>
#include <math.h>

/* These stand in for cuda.h, of which FFmpeg's header needs no more. */
#define CUDA_VERSION 12000
typedef void *CUcontext;
typedef void *CUstream;
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>

static bool can_use_cuda(const AVCodec *decoder) {
    const AVCodecHWConfig *config;
    for (int i = 0; (config = avcodec_get_hw_config(decoder, i)); i++)
        if (config->device_type == AV_HWDEVICE_TYPE_CUDA)
            return true;
    return false;
}

const AVCodec *pel_nvdec_find_decoder(enum AVCodecID codec) {
    if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC && codec != AV_CODEC_ID_VP9 &&
        codec != AV_CODEC_ID_AV1 && codec != AV_CODEC_ID_MPEG2VIDEO)
        return NULL;
    /* FFmpeg's own decoders bear the codec's name; others, such as libdav1d, may be its default. */
    const AVCodec *decoder = avcodec_find_decoder_by_name(avcodec_get_name(codec));
    return decoder && can_use_cuda(decoder) ? decoder : NULL;
}

pel_status pel_video_check_nvdec(void) {
    if (!pel_nvdec_find_decoder(AV_CODEC_ID_H264))
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "this FFmpeg was built without NVDEC: install one that has it");
    void *library = dlopen("libnvcuvid.so.1", RTLD_LAZY);
    if (!library)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "%s: install the driver's libnvcuvid1 or libnvidia-decode package, or in "
                        "Docker set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video",
                        dlerror());
    dlclose(library);
    return PEL_OK;
}

/* av_hwdevice_ctx_create() would make a context of its own, or set the primary one's flags. */
AVBufferRef *pel_nvdec_create_device(void *context, void *stream) {
    AVBufferRef *device = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!device)
        return NULL;
    AVCUDADeviceContext *cuda = ((AVHWDeviceContext *)device->data)->hwctx;
    cuda->cuda_ctx = context;
    cuda->stream = stream;
    if (av_hwdevice_ctx_init(device) < 0)
        av_buffer_unref(&device);
    return device;
}

/* `set` starts at the profile. Two bytes on come the set's number and, from the High profile up,
 * the chroma format, as Exp-Golomb codes; that of 0, monochrome, is a single 1. */
static bool is_monochrome_set(const uint8_t *set) {
    enum { HIGH_PROFILE = 100 };
    const unsigned bits = set[3] << 8 | set[4];
    const int number_length = 2 * (15 - av_log2(bits)) + 1;
    return set[0] >= HIGH_PROFILE && number_length < 16 && (bits << number_length & 0x8000);
}

/* libavcodec passes monochrome H.264 off as 4:2:0, and NVDEC then silently decodes garbage. */
static bool has_monochrome_h264(const pel_index *index) {
    enum { SEQUENCE_SET = 7, FIRST_SET_IN_MP4 = 8 };
    for (int32_t i = 0; i < index->header_count; i++) {
        const uint8_t *data = index->headers[i]->data;
        for (size_t at = 3; at + 5 < index->headers[i]->size; at++) {
            const bool starts_unit =
                data[0] == 1 ? at == FIRST_SET_IN_MP4 : memcmp(data + at - 3, "\0\0\1", 3) == 0;
            if (starts_unit && (data[at] & 31) == SEQUENCE_SET && is_monochrome_set(data + at + 1))
                return true;
        }
    }
    return false;
}

static bool has_interlaced_sequence(const uint8_t *data, int size) {
    enum { SEQUENCE_EXTENSION = 1, PROGRESSIVE = 8 };
    for (int at = 0; at + 6 <= size; at++)
        if (memcmp(data + at, "\0\0\1\xb5", 4) == 0 && data[at + 4] >> 4 == SEQUENCE_EXTENSION)
            return !(data[at + 5] & PROGRESSIVE);
    return false;
}

/* Interlaced MPEG-2 has an even number of macroblock rows. libavcodec gives NVDEC only those that
 * are shown, and pictures that refer to the other come out wrong at the bottom. */
static bool loses_mpeg2_row(const AVCodecContext *codec, const AVPacket *packet) {
    return PEL_CEIL_DIV(codec->coded_height, 16) % 2 &&
           (has_interlaced_sequence(packet->data, packet->size) ||
            has_interlaced_sequence(codec->extradata, codec->extradata_size));
}

bool pel_nvdec_is_exact(const AVCodecContext *codec, const pel_index *index,
                        const AVPacket *packet) {
    if (codec->codec_id == AV_CODEC_ID_MPEG2VIDEO && loses_mpeg2_row(codec, packet))
        return false;
    if (codec->codec_id == AV_CODEC_ID_H264 && has_monochrome_h264(index))
        return false;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(codec->sw_pix_fmt);
    /* Its surfaces have even sizes, and FFmpeg's releases differ on where odd planes then lie. */
    return format && format->nb_components == 3 && !(format->flags & AV_PIX_FMT_FLAG_RGB) &&
           format->log2_chroma_w == format->log2_chroma_h && codec->coded_width % 2 == 0 &&
           codec->coded_height % 2 == 0;
}

/* Neither CUDA's runtime nor FFmpeg tells, so this goes by generation. Sessions beyond the engines
 * share them, and cost only memory. */
int pel_nvdec_engines(const pel_queue *queue) {
    pel_device_info card;
    if (pel_device_get_info(pel_queue_device(queue), &card) < 0)
        return 1;
    switch (card.capability) {
    case 80:
        return 5;
    case 90:
    case 100:
    case 103:
        return 7;
    default:
        return card.capability >= 89 ? 4 : 2;
    }
}

/* Sessions start and end one after another, each in the time that an engine takes for about this
 * many pixels. With n of them a job lasts work / n + n * SESSION_COST. */
#define SESSION_COST 1.4e8

int pel_nvdec_worthwhile_sessions(int64_t pictures, int64_t pixels) {
    enum { SMALLEST_PICTURE = 1 << 18 }; /* smaller ones are no quicker */
    const double work = (double)pictures * (double)PEL_MAX(pixels, SMALLEST_PICTURE);
    return (int)PEL_CLAMP(round(sqrt(work / SESSION_COST)), 1, PEL_VIDEO_MAX_ENGINES);
}
