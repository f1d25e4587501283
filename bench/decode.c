/* JPEG bytes in pageable memory to RGB, beside nvJPEG and libjpeg-turbo. */
#include "bench.h"

#include <string.h>

typedef struct decode_case {
    const bench_large_file *file; /* NULL for web/ */
    size_t count;
    bool singly;
    int threads; /* isopel's; 0 for as many as the peer may have */
} decode_case;

bench_decode_job bench_decode_job_make(bench *b, pel_queue *queue, bench_photos photos,
                                       size_t count) {
    bench_decode_job job = {.queue = queue,
                            .photos = photos,
                            .count = count,
                            .files = bench_alloc(b, count, sizeof(pel_bytes)),
                            .images = bench_alloc(b, count, sizeof(pel_image)),
                            .options = {.ignore_orientation = true}};
    for (size_t i = 0; i < count; i++) {
        const pel_bytes file = bench_file(&photos, i);
        pel_jpeg_info info;
        bench_must(b, pel_jpeg_get_info(file, &info));
        job.progressive |= info.process == PEL_JPEG_PROGRESSIVE;
        job.files[i] = (pel_bytes){bench_alloc(b, file.size, 1), file.size};
        job.images[i] = bench_image(b, queue, info.width, info.height, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    }
#pragma omp parallel for
    for (size_t i = 0; i < count; i++)
        memcpy((void *)job.files[i].data, bench_file(&photos, i).data, job.files[i].size);
    return job;
}

bool bench_decode_run(void *context) {
    const bench_decode_job *job = context;
    const size_t step = job->one_at_a_time ? 1 : job->count;
    for (size_t i = 0; i < job->count; i += step)
        if (pel_jpeg_decode(job->queue, &job->files[i], step, &job->images[i], NULL,
                            &job->options) < 0 ||
            pel_queue_wait(job->queue) < 0)
            return false;
    return true;
}

double bench_decode_time(bench *b, bench_decode_job *job) {
    if (!bench_decode_run(job)) {
        snprintf(b->result->error, sizeof b->result->error, "%s", pel_last_error());
        return 0;
    }
    /* Every photo once, and of their repeats a few, the last among them. */
    for (size_t i = 0; i < job->count; i++)
        if (i < job->photos.count || (job->count - 1 - i) % (job->count / 3 + 1) == 0)
            bench_check(b, &job->images[i], bench_pixels(&job->photos, i), "libjpeg-turbo");
    return bench_time_ours(b, bench_decode_run, job);
}

static void time_photos(bench *b, bench_photos photos, const decode_case *entry) {
    bench_decode_job job = bench_decode_job_make(b, b->queue, photos, bench_count(b, entry->count));
    job.one_at_a_time = entry->singly;
    pel_queue *own_queue = NULL;
    if (entry->threads) {
        pel_queue_options options = b->settings.queue;
        options.threads = entry->threads;
        bench_must(b, pel_queue_wait(b->queue));
        bench_must(b, pel_queue_create(&own_queue, &options));
        job.queue = own_queue;
    }
    const size_t runs = job.one_at_a_time ? job.count : 1;
    b->result->items = job.count / runs;
    b->result->ours_us = bench_decode_time(b, &job) / (double)runs;
    pel_queue_destroy(&own_queue);
    job.queue = b->queue;
    if (BENCH_HAS_NVJPEG && bench_wants_gpu_peer(b))
        bench_nvjpeg_decode(b, &job, NULL, NULL);
    b->result->peer_us /= (double)runs;
}

static void time_decode(bench *b, const void *argument) {
    const decode_case *entry = argument;
    time_photos(b, bench_load(b, entry->file), entry);
}

/* Squared paper, A4 at 300 dots an inch. Every MCU is the same, so the data is periodic. */
static void time_grid(bench *b, const void *argument) {
    enum { RULING = 16 };
    const pel_image sheet = bench_image(b, b->cpu, bench_length(b, 3508), bench_length(b, 2480),
                                        PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (int y = 0; y < sheet.height; y++)
        for (int x = 0; x < sheet.width; x++)
            memset((uint8_t *)sheet.data + y * sheet.pitch + 3 * (size_t)x,
                   x % RULING && y % RULING ? UINT8_MAX : 0, 3);
    time_photos(b, bench_recode(b, &sheet, 1, (bench_jpeg_style){.quality = 90}), argument);
}

/* A single file is timed over a round of copies whose pixels together overflow L2. */
const bench_case bench_decode_cases[] = {
    {"decode/web-batch", 10, time_decode, &(decode_case){.count = 256}},
    {"decode/hd-batch", 9, time_decode, &(decode_case){.file = &bench_hd, .count = 128}},
    {"decode/12mp-batch", 10, time_decode, &(decode_case){.file = &bench_12mp, .count = 64}},
    {"decode/web-single", 1.9, time_decode, &(decode_case){.count = 128, .singly = true}},
    {"decode/hd-single", 5, time_decode,
     &(decode_case){.file = &bench_hd, .count = 12, .singly = true}},
    {"decode/12mp-single", 16, time_decode,
     &(decode_case){.file = &bench_12mp, .count = 2, .singly = true}},
    {"decode/progressive-batch", 2.5, time_decode,
     &(decode_case){.file = &bench_hd_progressive, .count = 64}},
    {"decode/web-batch-2-threads", 4, time_decode, &(decode_case){.count = 256, .threads = 2}},
    {"decode/grid-single", 2, time_grid, &(decode_case){.count = 3, .singly = true}},
    {0},
};

static bool run_libjpeg(void *context) {
    const bench_decode_job *job = context;
#pragma omp parallel for schedule(dynamic) num_threads(pel_queue_threads(job->queue))
    for (size_t i = 0; i < job->count; i++)
        bench_libjpeg_decode(job->files[i], &job->images[i]);
    return true;
}

static void time_cpu_decode(bench *b, const void *argument) {
    (void)argument;
    bench_decode_job job = bench_decode_job_make(b, b->cpu, *bench_web(b), bench_count(b, 256));
    b->result->items = job.count;
    b->result->ours_us = bench_decode_time(b, &job);
    if (b->settings.ours_only)
        return;
    snprintf(b->result->peer, sizeof b->result->peer, "libjpeg-turbo, %d threads",
             pel_queue_threads(b->cpu));
    b->result->peer_us = bench_time(b, run_libjpeg, &job, BENCH_SECONDS);
}

const bench_case bench_cpu_cases[] = {
    {"cpu/decode", 0.95, time_cpu_decode, NULL},
    {0},
};
