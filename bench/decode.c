/* JPEG bytes in pageable memory to RGB, beside nvJPEG and libjpeg-turbo. */
#include "bench.h"

#include <string.h>

typedef struct decode_case {
    const bench_large_file *file; /* NULL for web/ */
    size_t count;
    bool one_at_a_time;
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

static void time_decode(bench *b, const void *argument) {
    const decode_case *entry = argument;
    bench_decode_job job = bench_decode_job_make(b, b->queue, bench_load(b, entry->file),
                                                 bench_count(b, entry->count));
    job.one_at_a_time = entry->one_at_a_time;
    const size_t runs = job.one_at_a_time ? job.count : 1;
    b->result->items = job.count / runs;
    b->result->ours_us = bench_decode_time(b, &job) / (double)runs;
    if (BENCH_HAS_NVJPEG && bench_wants_gpu_peer(b))
        bench_nvjpeg_decode(b, &job, NULL, NULL);
    b->result->peer_us /= (double)runs;
}

/* A single file is timed over a round of copies whose pixels together overflow L2. */
const bench_case bench_decode_cases[] = {
    {"decode/web-batch", 3, time_decode, &(decode_case){NULL, 256, false}},
    {"decode/hd-batch", 3, time_decode, &(decode_case){&bench_hd, 128, false}},
    {"decode/12mp-batch", 3, time_decode, &(decode_case){&bench_12mp, 64, false}},
    {"decode/web-single", 1, time_decode, &(decode_case){NULL, 128, true}},
    {"decode/hd-single", 3, time_decode, &(decode_case){&bench_hd, 12, true}},
    {"decode/12mp-single", 5, time_decode, &(decode_case){&bench_12mp, 2, true}},
    {"decode/progressive-batch", 1, time_decode, &(decode_case){&bench_hd_progressive, 64, false}},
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
