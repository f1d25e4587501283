/* JPEG bytes to a normalised tensor, beside nvJPEG followed by NPP. */
#include "ops.h"

typedef struct pipeline_job {
    bench_decode_job decode;
    pel_tensor tensor;
    pel_tensor_options options;
} pipeline_job;

static bool run_pipeline(void *context) {
    pipeline_job *job = context;
    const bench_decode_job *d = &job->decode;
    return pel_jpeg_decode(d->queue, d->files, d->count, d->images, NULL, &d->options) >= 0 &&
           pel_to_tensor(d->queue, d->images, NULL, d->count, &job->tensor, NULL, &job->options) >=
               0 &&
           pel_queue_wait(d->queue) >= 0;
}

/* A row for each image of the batch. */
static pel_image as_image(const pel_tensor *tensor) {
    const int width = tensor->channels * tensor->height * tensor->width;
    return (pel_image){tensor->data, width,           tensor->count,  width * sizeof(float),
                       PEL_TYPE_F32, PEL_LAYOUT_GRAY, tensor->memory, .device = tensor->device};
}

static void time_peers(bench *b, const pipeline_job *job, const pel_image *expected) {
    if (!BENCH_HAS_NVJPEG || !bench_wants_gpu_peer(b) || !BENCH_HAS_NPP)
        return;
    pel_image tensor = {0};
    bench_must(b, pel_image_alloc(b->queue, &tensor, expected->width, expected->height,
                                  expected->type, expected->layout, PEL_MEMORY_DEFAULT));
    bench_nvjpeg_decode(b, &job->decode, bench_npp_run_to_tensor,
                        bench_npp_plan_to_tensor(b, job->decode.images, &tensor, &job->options));
    const double difference = bench_mean_difference(b, &tensor, expected);
    if (difference > 0.25)
        snprintf(b->result->note, sizeof b->result->note,
                 "its output is off by %.2f deviations on average", difference);
    pel_image_free(&tensor);
}

static void time_pipeline(bench *b, const void *argument) {
    (void)argument;
    const bench_photos *web = bench_web(b);
    const size_t count = b->result->items = bench_count(b, 256);
    pipeline_job job = {.decode = bench_decode_job_make(b, b->queue, *web, count),
                        .options = {.width = bench_length(b, 224),
                                    .height = bench_length(b, 224),
                                    .mean = {0.485f, 0.456f, 0.406f},
                                    .std = {0.229f, 0.224f, 0.225f}}};
    pel_image *pixels = bench_alloc(b, count, sizeof *pixels);
    for (size_t i = 0; i < count; i++)
        pixels[i] = *bench_pixels(web, i);
    pel_tensor reference = {0};
    bench_must(b, pel_to_tensor(b->cpu, pixels, NULL, count, &reference, NULL, &job.options));
    if (!run_pipeline(&job))
        bench_fail(b, "%s", pel_last_error());
    const pel_image found = as_image(&job.tensor), expected = as_image(&reference);
    bench_check(b, &found, &expected, "the CPU back end");
    b->result->ours_us = bench_time_ours(b, run_pipeline, &job);
    time_peers(b, &job, &expected);
    pel_tensor_free(&reference);
    pel_tensor_free(&job.tensor);
}

const bench_case bench_pipeline_cases[] = {
    {"pipeline/web-to-tensor", 9, time_pipeline, NULL},
    {0},
};
