/* A long video to RGB, beside one session of libavcodec's NVDEC decoder that stops at NV12. Both
 * are timed from opening the same file to closing it. One pass over so many frames is one run. */
#include "bench.h"

#include <glob.h>
#include <isopel/video.h>
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/hwcontext.h>
#include <libavutil/intreadwrite.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FRAMES = 2400, SMALL_FRAMES = 2, PASSES = 3, CHECKS = 3, ROTATION = 16 };

typedef struct video_job {
    pel_queue *queue;
    char path[32];
    int64_t frames;
    int engines;
    pel_image images[ROTATION]; /* together they overflow L2 */
    AVBufferRef *device;        /* the peer's */
} video_job;

static void must_ffmpeg(bench *b, int result, const char *path) {
    if (result < 0)
        bench_fail(b, "%s: %s", path, av_err2str(result));
}

static void append(bench *b, int descriptor, const void *data, int size) {
    if (write(descriptor, data, size) != size)
        bench_fail(b, "no memory for the joined video");
}

/* The joined file is IVF, which frames its packets as MP4 does and needs no muxer to write. */
static void append_header(bench *b, int descriptor, const AVCodecParameters *stream) {
    uint8_t header[32] = "DKIF\0\0\40\0H264";
    AV_WL16(header + 12, stream->width);
    AV_WL16(header + 14, stream->height);
    AV_WL32(header + 16, 30); /* the clock ticks 30 times in 1 second */
    AV_WL32(header + 20, 1);
    append(b, descriptor, header, sizeof header);
}

static void append_packet(bench *b, int descriptor, const AVPacket *packet, int64_t number) {
    uint8_t header[12];
    AV_WL32(header, packet->size);
    AV_WL64(header + 4, number);
    append(b, descriptor, header, sizeof header);
    append(b, descriptor, packet->data, packet->size);
}

/* Appends an H.264 file's frames to the `count` that are there, up to `wanted` in all. */
static int64_t append_video(bench *b, const char *path, int descriptor, int64_t count,
                            int64_t wanted) {
    AVFormatContext *format = NULL;
    AVBSFContext *filter = NULL;
    AVPacket *packet = av_packet_alloc();
    must_ffmpeg(b, avformat_open_input(&format, path, NULL, NULL), path);
    const int stream = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    must_ffmpeg(b, stream, path);
    must_ffmpeg(b, av_bsf_list_parse_str("h264_mp4toannexb", &filter), path);
    must_ffmpeg(b, avcodec_parameters_copy(filter->par_in, format->streams[stream]->codecpar),
                path);
    must_ffmpeg(b, av_bsf_init(filter), path);
    const int64_t before = count;
    if (count == 0)
        append_header(b, descriptor, filter->par_in);
    for (; count < wanted && av_read_frame(format, packet) >= 0; av_packet_unref(packet)) {
        if (packet->stream_index != stream)
            continue;
        must_ffmpeg(b, av_bsf_send_packet(filter, packet), path);
        must_ffmpeg(b, av_bsf_receive_packet(filter, packet), path);
        append_packet(b, descriptor, packet, count++);
    }
    if (count == before)
        bench_fail(b, "%s has no frames", path);
    av_packet_free(&packet);
    av_bsf_free(&filter);
    avformat_close_input(&format);
    return count;
}

/* The folder's first MP4 file, repeated, as a file in memory. -1 if there is none. */
static int join_video(bench *b, int64_t frames) {
    char pattern[4096];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/*.mp4", b->settings.folder);
    int descriptor = -1;
    if (glob(pattern, 0, NULL, &found) == 0) {
        descriptor = memfd_create("video", 0);
        for (int64_t count = 0; count < frames;)
            count = append_video(b, found.gl_pathv[0], descriptor, count, frames);
    }
    globfree(&found);
    return descriptor;
}

static bool run_ours(void *context) {
    video_job *job = context;
    pel_video *video = NULL;
    pel_status status = pel_video_open(&video, job->queue, job->path,
                                       &(pel_video_options){.engines = job->engines});
    for (int64_t i = 0; status == PEL_OK && i < job->frames; i++)
        status = pel_video_read(video, &job->images[i % ROTATION], NULL);
    pel_video_close(&video);
    return status == PEL_OK && pel_queue_wait(job->queue) == PEL_OK;
}

/* The last frames that a pass left in its images, against the CPU back end's. */
static void check_last_frames(bench *b, const video_job *job) {
    pel_video *video = NULL;
    const int64_t first = PEL_MAX(job->frames - CHECKS, 0);
    bench_must(b, pel_video_open(&video, b->cpu, job->path, NULL));
    bench_must(b, pel_video_seek(video, first));
    for (int64_t i = first; i < job->frames; i++) {
        pel_image expected = {0};
        bench_must(b, pel_video_read(video, &expected, NULL));
        bench_check(b, &job->images[i % ROTATION], &expected, "the software decoder");
        pel_image_free(&expected);
    }
    pel_video_close(&video);
}

static int64_t receive_frames(AVCodecContext *codec, AVFrame *frame) {
    int64_t count = 0;
    while (avcodec_receive_frame(codec, frame) >= 0)
        count += frame->format == AV_PIX_FMT_CUDA;
    return count;
}

static bool run_peer(void *context) {
    const video_job *job = context;
    AVFormatContext *format = NULL;
    AVCodecContext *codec = avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_H264));
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    int64_t count = 0;
    codec->hw_device_ctx = av_buffer_ref(job->device);
    if (avformat_open_input(&format, job->path, NULL, NULL) >= 0 &&
        avcodec_open2(codec, NULL, NULL) >= 0) {
        for (; count < job->frames && av_read_frame(format, packet) >= 0; av_packet_unref(packet)) {
            avcodec_send_packet(codec, packet);
            count += receive_frames(codec, frame);
        }
        avcodec_send_packet(codec, NULL);
        count += receive_frames(codec, frame);
    }
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&codec);
    avformat_close_input(&format);
    return count >= job->frames;
}

/* A short pass warms up. */
static double time_pass(const bench *b, bench_run run, const video_job *job) {
    video_job short_job = *job;
    short_job.frames = PEL_CEIL_DIV(job->frames, 50);
    return run(&short_job) ? bench_median(run, (void *)job, b->settings.small ? 1 : PASSES, 0) : 0;
}

/* Both cases have this peer, which is slow, so a worker times it once. */
static double time_peer(bench *b, video_job *job) {
    static double time;
    char device[16];
    snprintf(device, sizeof device, "%d", pel_queue_device(b->queue));
    if (!time && av_hwdevice_ctx_create(&job->device, AV_HWDEVICE_TYPE_CUDA, device, NULL, 0) >= 0)
        time = time_pass(b, run_peer, job);
    av_buffer_unref(&job->device);
    return time;
}

static void prepare_images(bench *b, video_job *job) {
    pel_video *video = NULL;
    pel_video_info info;
    bench_must(b, pel_video_open(&video, b->queue, job->path, NULL));
    bench_must(b, pel_video_get_info(video, &info));
    pel_video_close(&video);
    if (info.first.route != PEL_ROUTE_GPU)
        snprintf(b->result->note, sizeof b->result->note, "decoded in software");
    for (int i = 0; i < PEL_MIN(ROTATION, job->frames); i++)
        job->images[i] = bench_image(b, b->queue, info.first.width, info.first.height, PEL_TYPE_U8,
                                     PEL_LAYOUT_RGB);
}

static void time_video(bench *b, const void *engines) {
    video_job job = {.queue = b->queue,
                     .frames = b->settings.small ? SMALL_FRAMES : FRAMES,
                     .engines = *(const int *)engines};
    const int descriptor = join_video(b, job.frames);
    if (descriptor < 0) {
        snprintf(b->result->note, sizeof b->result->note, "the folder has no .mp4 file of H.264");
        return;
    }
    snprintf(job.path, sizeof job.path, "/proc/self/fd/%d", descriptor);
    prepare_images(b, &job);
    b->result->items = (size_t)job.frames;
    b->result->ours_us = time_pass(b, run_ours, &job);
    if (!b->result->ours_us)
        bench_fail(b, "%s", pel_last_error());
    check_last_frames(b, &job);
    if (bench_wants_gpu_peer(b)) {
        b->result->peer_us = time_peer(b, &job);
        snprintf(b->result->peer, sizeof b->result->peer, "libavcodec NVDEC, one session, to NV12");
    }
    close(descriptor);
}

const bench_case bench_video_cases[] = {
    {"video/one-session", 0.95, time_video, &(int){1}},
    {"video/one-file", 4, time_video, &(int){PEL_VIDEO_ALL_ENGINES}},
    {0},
};
