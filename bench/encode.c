/* Pixels on the GPU to JPEG bytes on the host, beside nvJPEG. */
#include "bench.h"

#include <string.h>

typedef struct encode_case {
    const bench_large_file *file; /* NULL for web/ */
    size_t count;
} encode_case;

static bool run_encode(void *context) {
    const bench_encode_job *job = context;
    return pel_jpeg_encode(job->queue, job->images, job->count, job->files, NULL, &job->options) >=
           0;
}

static void time_encode(bench *b, const void *argument) {
    const encode_case *entry = argument;
    const bench_jpeg_style style = {.quality = 90, .subsampling = PEL_SUBSAMPLING_420};
    const bench_photos sources = bench_load(b, entry->file);
    const size_t count = bench_count(b, entry->count);
    bench_encode_job job = {
        .queue = b->queue,
        .photos = bench_recode(b, sources.pixels, sources.count, style),
        .count = count,
        .images = bench_alloc(b, count, sizeof(pel_image)),
        .files = bench_alloc(b, count, sizeof(pel_buffer)),
        .options = {.quality = style.quality, .subsampling = style.subsampling}};
    for (size_t i = 0; i < count; i++)
        job.images[i] = bench_copy(
            b, b->queue, i < sources.count ? &sources.pixels[i] : &job.images[i - sources.count]);
    if (!run_encode(&job))
        bench_fail(b, "%s", pel_last_error());
    for (size_t i = 0; i < count; i++) {
        const pel_bytes expected = bench_file(&job.photos, i);
        if (job.files[i].size != expected.size ||
            memcmp(job.files[i].data, expected.data, expected.size) != 0)
            snprintf(b->result->error, sizeof b->result->error,
                     "wrong output: file %zu is not libjpeg-turbo's", i);
    }
    b->result->items = count;
    b->result->ours_us = bench_time_ours(b, run_encode, &job);
    for (size_t i = 0; i < count; i++)
        pel_buffer_free(&job.files[i]);
    if (BENCH_HAS_NVJPEG && bench_wants_gpu_peer(b))
        bench_nvjpeg_encode(b, &job);
}

const bench_case bench_encode_cases[] = {
    {"encode/web-batch", 8, time_encode, &(encode_case){NULL, 256}},
    {"encode/12mp-batch", 2.2, time_encode, &(encode_case){&bench_12mp, 64}},
    {0},
};
