/* "Fastest nvJPEG": a search over its back ends and 1 to 16 threads. */
#include "bench.h"

#include <nvjpeg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LANES = 16, SLOTS = 2, GPU_BATCH_ABOVE = 50 };

#define TRIAL_SECONDS 0.02

/* nvJPEG rounds and upsamples in its own way, so it is held to a mean difference. */
#define TOLERANCE 4.0

/* Both CUDA and nvJPEG give 0 for success. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((call) != 0)                                                                           \
            return false;                                                                          \
    } while (0)

/* An image in flight. A thread alternates between two, so that host and GPU work overlap. */
typedef struct slot {
    cudaStream_t stream;
    nvjpegJpegState_t state;
    nvjpegJpegStream_t parsed;
    nvjpegBufferPinned_t pinned;
    nvjpegBufferDevice_t device;
    nvjpegEncoderState_t encoder;
} slot;

/* What one thread works with. */
typedef struct lane {
    bool ready;
    slot slots[SLOTS];
    nvjpegJpegDecoder_t decoder;
    nvjpegDecodeParams_t decode_settings;
    nvjpegEncoderParams_t encode_settings;
    size_t batch_size;
} lane;

typedef struct task {
    bench *b;
    const bench_decode_job *decode; /* one of these two */
    const bench_encode_job *encode;
    bench_run then;
    void *then_context;
    size_t count;
    nvjpegImage_t *images;
    const unsigned char **data;
    size_t *sizes;
} task;

typedef struct contender contender;

typedef struct method {
    const char *name;
    nvjpegBackend_t backend;
    bool (*prepare)(const contender *c, lane *l);
    bool (*run)(const contender *c, lane *l, size_t first, size_t end);
} method;

struct contender {
    const task *task;
    const method *method;
    nvjpegHandle_t handle;
    lane lanes[MAX_LANES];
    int threads;
    double time;
};

static bool prepare_batched(const contender *c, lane *l) {
    TRY(nvjpegJpegStateCreate(c->handle, &l->slots[0].state));
    return true;
}

static bool run_batched(const contender *c, lane *l, size_t first, size_t end) {
    const task *t = c->task;
    const slot *s = &l->slots[0];
    if (l->batch_size != end - first) {
        TRY(nvjpegDecodeBatchedInitialize(c->handle, s->state, (int)(end - first), 1,
                                          NVJPEG_OUTPUT_RGBI));
        l->batch_size = end - first;
    }
    TRY(nvjpegDecodeBatched(c->handle, s->state, t->data + first, t->sizes + first,
                            t->images + first, s->stream));
    TRY(cudaStreamSynchronize(s->stream));
    return true;
}

static bool prepare_decoupled(const contender *c, lane *l) {
    TRY(nvjpegDecoderCreate(c->handle, c->method->backend, &l->decoder));
    TRY(nvjpegDecodeParamsCreate(c->handle, &l->decode_settings));
    TRY(nvjpegDecodeParamsSetOutputFormat(l->decode_settings, NVJPEG_OUTPUT_RGBI));
    for (slot *s = l->slots; s < l->slots + SLOTS; s++) {
        TRY(nvjpegDecoderStateCreate(c->handle, l->decoder, &s->state));
        TRY(nvjpegJpegStreamCreate(c->handle, &s->parsed));
        TRY(nvjpegBufferPinnedCreate(c->handle, NULL, &s->pinned));
        TRY(nvjpegBufferDeviceCreate(c->handle, NULL, &s->device));
        TRY(nvjpegStateAttachPinnedBuffer(s->state, s->pinned));
        TRY(nvjpegStateAttachDeviceBuffer(s->state, s->device));
    }
    return true;
}

static bool run_decoupled(const contender *c, lane *l, size_t first, size_t end) {
    const task *t = c->task;
    for (size_t i = first; i < end; i++) {
        const slot *s = &l->slots[(i - first) % SLOTS];
        if (i - first >= SLOTS)
            TRY(cudaStreamSynchronize(s->stream));
        TRY(nvjpegJpegStreamParse(c->handle, t->data[i], t->sizes[i], 0, 0, s->parsed));
        TRY(nvjpegDecodeJpegHost(c->handle, l->decoder, s->state, l->decode_settings, s->parsed));
        TRY(nvjpegDecodeJpegTransferToDevice(c->handle, l->decoder, s->state, s->parsed,
                                             s->stream));
        TRY(nvjpegDecodeJpegDevice(c->handle, l->decoder, s->state, &t->images[i], s->stream));
    }
    for (size_t i = 0; i < PEL_MIN(end - first, SLOTS); i++)
        TRY(cudaStreamSynchronize(l->slots[i].stream));
    return true;
}

static bool prepare_encoder(const contender *c, lane *l) {
    cudaStream_t stream = l->slots[0].stream;
    TRY(nvjpegEncoderParamsCreate(c->handle, &l->encode_settings, stream));
    TRY(nvjpegEncoderParamsSetQuality(l->encode_settings, c->task->encode->options.quality,
                                      stream));
    TRY(nvjpegEncoderParamsSetSamplingFactors(l->encode_settings, NVJPEG_CSS_420, stream));
    TRY(nvjpegEncoderParamsSetOptimizedHuffman(l->encode_settings, 0, stream));
    for (slot *s = l->slots; s < l->slots + SLOTS; s++)
        TRY(nvjpegEncoderStateCreate(c->handle, &s->encoder, s->stream));
    TRY(cudaStreamSynchronize(stream));
    return true;
}

static bool retrieve(const contender *c, const slot *s, pel_buffer *file) {
    TRY(cudaStreamSynchronize(s->stream));
    file->size = file->capacity;
    TRY(nvjpegEncodeRetrieveBitstream(c->handle, s->encoder, file->data, &file->size, s->stream));
    TRY(cudaStreamSynchronize(s->stream));
    return true;
}

static bool run_encoder(const contender *c, lane *l, size_t first, size_t end) {
    const bench_encode_job *job = c->task->encode;
    for (size_t i = first; i <= end; i++) {
        const slot *s = &l->slots[(i - first) % SLOTS];
        if (i < end)
            TRY(nvjpegEncodeImage(c->handle, s->encoder, l->encode_settings, &c->task->images[i],
                                  NVJPEG_INPUT_RGBI, job->images[i].width, job->images[i].height,
                                  s->stream));
        if (i > first && !retrieve(c, &l->slots[(i - 1 - first) % SLOTS], &job->files[i - 1]))
            return false;
    }
    return true;
}

/* The likely winners come first, so that the others can be dropped sooner. */
static const method decoders[] = {
    {"hardware, batched", NVJPEG_BACKEND_HARDWARE, prepare_batched, run_batched},
    {"GPU Huffman, decoupled", NVJPEG_BACKEND_GPU_HYBRID, prepare_decoupled, run_decoupled},
    {"hardware, decoupled", NVJPEG_BACKEND_HARDWARE, prepare_decoupled, run_decoupled},
    {"GPU Huffman, batched", NVJPEG_BACKEND_GPU_HYBRID, prepare_batched, run_batched},
    {"host Huffman, decoupled", NVJPEG_BACKEND_HYBRID, prepare_decoupled, run_decoupled},
};

static const method encoder = {"encoder", NVJPEG_BACKEND_DEFAULT, prepare_encoder, run_encoder};

static bool run_lane(contender *c, int index, size_t first, size_t end) {
    lane *l = &c->lanes[index];
    TRY(cudaSetDevice(pel_queue_device(c->task->b->queue)));
    if (!l->slots[0].stream) {
        for (slot *s = l->slots; s < l->slots + SLOTS; s++)
            TRY(cudaStreamCreateWithFlags(&s->stream, cudaStreamNonBlocking));
        l->ready = c->method->prepare(c, l);
    }
    return l->ready && c->method->run(c, l, first, end);
}

static bool run_contender(void *context) {
    contender *c = context;
    const task *t = c->task;
    bool passed = true;
    if (t->decode && t->decode->one_at_a_time) {
        for (size_t i = 0; i < t->count && passed; i++)
            passed = run_lane(c, 0, i, i + 1);
        return passed;
    }
#pragma omp parallel for num_threads(c->threads) reduction(&& : passed)
    for (int i = 0; i < c->threads; i++)
        passed =
            run_lane(c, i, t->count * i / c->threads, t->count * (i + 1) / c->threads) && passed;
    return passed && (!t->then || t->then(t->then_context));
}

static void close_lane(lane *l) {
    for (slot *s = l->slots; s < l->slots + SLOTS; s++) {
        if (s->state)
            nvjpegJpegStateDestroy(s->state);
        if (s->parsed)
            nvjpegJpegStreamDestroy(s->parsed);
        if (s->pinned)
            nvjpegBufferPinnedDestroy(s->pinned);
        if (s->device)
            nvjpegBufferDeviceDestroy(s->device);
        if (s->encoder)
            nvjpegEncoderStateDestroy(s->encoder);
        if (s->stream)
            cudaStreamDestroy(s->stream);
    }
    if (l->decode_settings)
        nvjpegDecodeParamsDestroy(l->decode_settings);
    if (l->encode_settings)
        nvjpegEncoderParamsDestroy(l->encode_settings);
    if (l->decoder)
        nvjpegDecoderDestroy(l->decoder);
}

static void close_contender(contender *c) {
    cudaDeviceSynchronize();
    for (int i = 0; i < MAX_LANES; i++)
        close_lane(&c->lanes[i]);
    if (c->handle)
        nvjpegDestroy(c->handle);
    cudaGetLastError();
}

/* Runs once, which also makes its allocations, and looks at the last image or file. */
static bool gives_right_output(contender *c) {
    const task *t = c->task;
    const size_t last = t->count - 1;
    if (!t->decode) {
        const pel_buffer *file = &t->encode->files[last];
        const pel_bytes expected = bench_file(&t->encode->photos, last);
        memset(file->data, 0, file->size);
        return run_contender(c) && file->size > expected.size * 9 / 10 &&
               file->size < expected.size * 11 / 10 &&
               memcmp(file->data + file->size - 2, "\xff\xd9", 2) == 0;
    }
    const pel_image *image = &t->decode->images[last];
    TRY(cudaMemset2D(image->data, image->pitch, 0, pel_image_row_size(image), image->height));
    TRY(cudaDeviceSynchronize());
    return run_contender(c) &&
           bench_mean_difference(t->b, image, bench_pixels(&t->decode->photos, last)) < TOLERANCE;
}

static int most_threads(const task *t, const method *m) {
    size_t most = t->count;
    if (t->decode && t->decode->one_at_a_time)
        return 1;
    /* Smaller shares make this back end fall back on host Huffman decoding, which has a turn of
     * its own. */
    if (m->run == run_batched && m->backend == NVJPEG_BACKEND_GPU_HYBRID && t->decode &&
        !t->decode->progressive && !t->b->settings.exhaustive)
        most = t->count / (GPU_BATCH_ABOVE + 1);
    return (int)PEL_CLAMP(most, 1, MAX_LANES);
}

/* 0 if it refuses the files or gets them wrong. The check has warmed it up. */
static double time_trial(contender *c) {
    const bench *b = c->task->b;
    const double start = bench_now_us();
    const double time =
        gives_right_output(c) ? bench_median(run_contender, c, 1, TRIAL_SECONDS) : 0;
    if (b->settings.verbose)
        printf("    nvJPEG %s, %d threads: %.0f us%s, found in %.2f s\n", c->method->name,
               c->threads, time, time ? "" : " (refused or wrong)", (bench_now_us() - start) / 1e6);
    return time;
}

/* Leaves the best number of threads in `c`. The hardware wants few and is slow to set up, so it
 * starts from one and doubles; the others start from the most and halve. Either goes on until it is
 * clearly past its best, or hopelessly behind `rival`, the best time so far. */
static void tune(contender *c, double rival) {
    const bench_settings *settings = &c->task->b->settings;
    const bool doubling = c->method->backend == NVJPEG_BACKEND_HARDWARE;
    const int most = most_threads(c->task, c->method);
    int best = 0;
    if (nvjpegCreateEx(c->method->backend, NULL, NULL, NVJPEG_FLAGS_DEFAULT, &c->handle) != 0)
        return;
    for (c->threads = doubling ? 1 : most; c->threads >= 1 && c->threads <= most;
         c->threads = doubling ? c->threads * 2 : c->threads / 2) {
        const double time = time_trial(c);
        if (time && (!best || time < c->time)) {
            c->time = time;
            best = c->threads;
        }
        const bool futile = !time || time > 1.1 * c->time || (rival && time > 2 * rival);
        if ((futile && !settings->exhaustive) || (settings->quick_peer && c->task->decode))
            break;
    }
    c->threads = best;
}

static void time_fastest(const task *t, const method *methods, size_t count) {
    bench_result *result = t->b->result;
    const bool quick = t->b->settings.quick_peer && t->decode;
    contender best = {.task = t};
    if (cudaSetDevice(pel_queue_device(t->b->queue)) != cudaSuccess)
        return;
    for (size_t i = 0; i < count && !(quick && best.time); i++) {
        contender other = {.task = t, .method = &methods[i]};
        tune(&other, best.time);
        if (other.time && (!best.time || other.time < best.time)) {
            const contender beaten = best;
            best = other;
            other = beaten;
        }
        close_contender(&other);
    }
    if (best.time && run_contender(&best)) {
        result->peer_us = bench_time(t->b, run_contender, &best, BENCH_SECONDS);
        snprintf(result->peer, sizeof result->peer, "nvJPEG %s, %d thread%s%s%s", best.method->name,
                 best.threads, best.threads > 1 ? "s" : "", t->then ? ", then NPP" : "",
                 quick ? " (not searched)" : "");
    } else {
        snprintf(result->note, sizeof result->note, "no set-up of nvJPEG gave right output");
    }
    close_contender(&best);
}

static task make_task(bench *b, const pel_image *images, size_t count) {
    const task t = {.b = b, .count = count, .images = bench_alloc(b, count, sizeof(nvjpegImage_t))};
    for (size_t i = 0; i < count; i++)
        t.images[i] = (nvjpegImage_t){{images[i].data}, {images[i].pitch}};
    return t;
}

void bench_nvjpeg_decode(bench *b, const bench_decode_job *job, bench_run then, void *context) {
    task t = make_task(b, job->images, job->count);
    t.decode = job;
    t.then = then;
    t.then_context = context;
    t.data = bench_alloc(b, job->count, sizeof *t.data);
    t.sizes = bench_alloc(b, job->count, sizeof *t.sizes);
    for (size_t i = 0; i < job->count; i++) {
        t.data[i] = job->files[i].data;
        t.sizes[i] = job->files[i].size;
    }
    time_fastest(&t, decoders, PEL_COUNT(decoders));
}

void bench_nvjpeg_encode(bench *b, const bench_encode_job *job) {
    task t = make_task(b, job->images, job->count);
    t.encode = job;
    /* Pinned memory spares nvJPEG a copy that isopel has to make. */
    size_t largest = 0;
    for (size_t i = 0; i < job->photos.count; i++)
        largest = PEL_MAX(largest, job->photos.files[i].size);
    pel_image files = {0};
    bench_must(b,
               pel_image_alloc(b->queue, &files, (int)PEL_ROUND_UP(largest * 5 / 4, 4096),
                               (int)job->count, PEL_TYPE_U8, PEL_LAYOUT_GRAY, PEL_MEMORY_PINNED));
    bench_must(b, pel_queue_wait(b->queue));
    for (size_t i = 0; i < job->count; i++)
        job->files[i] = (pel_buffer){(uint8_t *)files.data + i * files.pitch, 0, files.pitch};
    time_fastest(&t, &encoder, 1);
    pel_image_free(&files);
}
