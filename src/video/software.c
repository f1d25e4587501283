#include "video/software.h"

#include <libavutil/intreadwrite.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MAX_THREADS = 16 };

typedef struct codec_start {
    AVCodecContext *codec;
    const pel_queue *queue;
    int result;
} codec_start;

static void *start_threaded_codec(void *argument) {
    codec_start *start = argument;
    pel_queue_adopt_thread(start->queue);
    start->result = avcodec_open2(start->codec, NULL, NULL);
    return NULL;
}

/* A decoder's threads inherit the signals and the cores of the thread that starts it, which must
 * therefore not be the caller's. */
static int start_codec(AVCodecContext *codec, const pel_queue *queue) {
    if (codec->thread_count == 1)
        return avcodec_open2(codec, NULL, NULL);
    pthread_t starter;
    codec_start start = {codec, queue, AVERROR(ENOMEM)};
    if (pthread_create(&starter, NULL, start_threaded_codec, &start) == 0)
        pthread_join(starter, NULL);
    return start.result;
}

/* Damage mostly ends an HEVC slice early, of which libavcodec says nothing. The rest then shows
 * what its memory held. So the last samples of each row of blocks start as a mark, which decoding
 * overwrites. The marks lie where the filters of a neighbouring slice do not reach. */
static const uint8_t mark[16] = "\x93\0\x1c\1\xe7\0\x48\1\xd2\0\x05\1\xbb\0\x6e";

static int count_marks(const AVFrame *frame) {
    return frame->width < (int)sizeof mark ? 0 : PEL_CEIL_DIV(frame->height, 16);
}

static uint8_t *place_of_mark(const AVFrame *frame, int number) {
    const int row_size = frame->width * av_pix_fmt_desc_get(frame->format)->comp[0].step;
    const ptrdiff_t row = PEL_MIN(16 * number + 8, frame->height - 1);
    return frame->data[0] + row * frame->linesize[0] + row_size - sizeof mark;
}

static int get_marked_buffer(AVCodecContext *codec, AVFrame *frame, int flags) {
    const int result = avcodec_default_get_buffer2(codec, frame, flags);
    for (int i = 0; result >= 0 && i < count_marks(frame); i++)
        memcpy(place_of_mark(frame, i), mark, sizeof mark);
    return result;
}

static bool has_mark(const AVFrame *frame) {
    for (int i = 0; i < count_marks(frame); i++)
        if (memcmp(place_of_mark(frame, i), mark, sizeof mark) == 0)
            return true;
    return false;
}

/* These note damage in the thread that decodes the picture, which may come out of another thread
 * without the note. In MPEG-4 that takes B pictures, which a stream need not announce. MPEG-1's and
 * MPEG-2's threads only count blocks, in which a gap and an overlap can cancel. */
bool pel_software_needs_one_thread(enum AVCodecID codec, bool strict) {
    const bool seldom = codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_MPEG1VIDEO ||
                        codec == AV_CODEC_ID_MPEG2VIDEO;
    return codec == AV_CODEC_ID_MPEG4 || (seldom && strict);
}

/* So what H.264 decodes is summed up as each band of rows is finished, in an `opaque_ref` that all
 * copies of the frame share. Damage leaves rows out, gives them twice, or is concealed afterwards.
 */
typedef struct tally {
    const uint8_t *samples; /* a copy with film grain has others */
    atomic_int rows;
    _Atomic uint64_t digest;
} tally;

static int get_tallied_buffer(AVCodecContext *codec, AVFrame *frame, int flags) {
    av_buffer_unref(&frame->opaque_ref);
    frame->opaque_ref = av_buffer_allocz(sizeof(tally));
    const int result =
        frame->opaque_ref ? avcodec_default_get_buffer2(codec, frame, flags) : AVERROR(ENOMEM);
    if (result >= 0)
        ((tally *)frame->opaque_ref->data)->samples = frame->data[0];
    return result;
}

/* Of a line through each row of blocks, where the filters of the rows around it do not reach. */
static uint64_t digest_rows(const AVFrame *frame, int first, int end) {
    const int row_size = frame->width * av_pix_fmt_desc_get(frame->format)->comp[0].step;
    uint64_t total = 0;
    for (ptrdiff_t y = (first + 7) / 16 * 16 + 8; y < end; y += 16) {
        uint64_t line = 0;
        for (int x = 0; x + 8 <= row_size; x += 8)
            line = 3 * line + AV_RN64(frame->data[0] + y * frame->linesize[0] + x);
        total += line;
    }
    return total;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is libavcodec's */
static void tally_band(AVCodecContext *codec, const AVFrame *frame,
                       int offset[AV_NUM_DATA_POINTERS], int y, int type, int height) {
    (void)codec, (void)offset, (void)type;
    if (!frame->opaque_ref || height <= 0)
        return;
    tally *sums = (tally *)frame->opaque_ref->data;
    sums->rows += height;
    sums->digest += digest_rows(frame, y, y + height);
}

static bool belies_tally(const AVFrame *frame) {
    const int height = frame->height - (int)(frame->crop_top + frame->crop_bottom);
    const tally *sums = frame->opaque_ref ? (const tally *)frame->opaque_ref->data : NULL;
    return sums && (sums->rows != height || (sums->samples == frame->data[0] &&
                                             sums->digest != digest_rows(frame, 0, height)));
}

int pel_software_receive(AVCodecContext *decoder, AVFrame *frame) {
    const int result = avcodec_receive_frame(decoder, frame);
    if (result >= 0 && ((decoder->get_buffer2 == get_marked_buffer && has_mark(frame)) ||
                        (decoder->get_buffer2 == get_tallied_buffer && belies_tally(frame))))
        frame->decode_error_flags |= FF_DECODE_ERROR_DECODE_SLICES;
    return result;
}

/* After a start in an open group, FFmpeg 5's H.264 doubts the pictures that it decodes before the
 * keyframe has come out. It clears them as they come out, but not once the stream has ended. */
int pel_software_drain(AVCodecContext *decoder, bool keep_all) {
    if (keep_all && decoder->codec_id == AV_CODEC_ID_H264)
        decoder->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    return avcodec_send_packet(decoder, NULL);
}

/* H.264 keeps the coefficients of a block at which it fails, even through a flush, and adds them to
 * the next block that it decodes. */
static bool ends_soundly(AVCodecContext *decoder) {
    AVFrame *frame = av_frame_alloc();
    bool sound = frame;
    pel_software_drain(decoder, true);
    for (int result = 0; sound && result != AVERROR_EOF && result != AVERROR(EAGAIN);) {
        result = pel_software_receive(decoder, frame);
        sound = !frame->decode_error_flags;
    }
    av_frame_free(&frame);
    return sound;
}

bool pel_software_flush(AVCodecContext *decoder) {
    const bool sound = decoder->codec_id != AV_CODEC_ID_H264 || ends_soundly(decoder);
    avcodec_flush_buffers(decoder);
    decoder->flags &= ~AV_CODEC_FLAG_OUTPUT_CORRUPT;
    return sound;
}

pel_status pel_software_open(AVCodecContext **decoder, const AVCodecParameters *parameters,
                             const pel_queue *queue, int threads, int64_t max_pixels) {
    const enum AVCodecID id = parameters->codec_id;
    const AVCodec *kind = avcodec_find_decoder(id);
    /* FFmpeg's own AV1 decoder only drives hardware. */
    if (!kind || strcmp(kind->name, "av1") == 0)
        return pel_fail(PEL_ERROR_UNSUPPORTED,
                        "this FFmpeg has no software decoder for %s: install one that has",
                        avcodec_get_name(id));
    AVCodecContext *codec = *decoder = avcodec_alloc_context3(kind);
    if (!codec || avcodec_parameters_to_context(codec, parameters) < 0)
        return pel_out_of_memory();
    codec->thread_count = PEL_MIN(threads, MAX_THREADS);
    codec->max_pixels = max_pixels;
    /* libavcodec would leave the left edge uncropped, to keep rows aligned. */
    codec->apply_cropping = 0;
    /* Otherwise H.264 guesses how far pictures are reordered, and drops those that go further. */
    if (id == AV_CODEC_ID_H264)
        codec->strict_std_compliance = FF_COMPLIANCE_STRICT;
    if (id == AV_CODEC_ID_HEVC)
        codec->get_buffer2 = get_marked_buffer;
    if (id == AV_CODEC_ID_H264 && threads > 1) {
        codec->get_buffer2 = get_tallied_buffer;
        codec->draw_horiz_band = tally_band;
    }
#if LIBAVCODEC_VERSION_MAJOR < 60
    /* Otherwise the decoder's threads would take turns to ask for buffers. */
    AV_NOWARN_DEPRECATED(codec->thread_safe_callbacks = 1;)
#endif
    return pel_ffmpeg_status(start_codec(codec, queue), "start the decoder");
}
