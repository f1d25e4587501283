/* Clocks, medians and failure. */
#include "bench.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#if BENCH_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

enum { MAX_SAMPLES = 201 };

void bench_fail(bench *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(b->result->error, sizeof b->result->error, format, arguments);
    va_end(arguments);
    _exit(1);
}

void bench_must(bench *b, pel_status status) {
    if (status < 0)
        bench_fail(b, "%s", pel_last_error());
}

double bench_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double bench_median(bench_run run, void *context, int fewest, double seconds) {
    const double budget = seconds * 1e6;
    double samples[MAX_SAMPLES];
    int count = 0;
    for (double spent = 0; count < fewest || (count < MAX_SAMPLES && spent < budget); count++) {
        const double start = bench_now_us();
        if (!run(context))
            return 0;
        samples[count] = bench_now_us() - start;
        spent += samples[count];
    }
    qsort(samples, count, sizeof *samples, ascending);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

double bench_time(const bench *b, bench_run run, void *context, double seconds) {
    if (b->settings.small || !seconds)
        return bench_median(run, context, 1, 0);
    return bench_median(run, context, 1, seconds / 8) ? bench_median(run, context, 7, seconds) : 0;
}

double bench_time_ours(bench *b, bench_run run, void *context) {
    const double time = bench_time(b, run, context, BENCH_SECONDS);
    if (!time)
        bench_fail(b, "%s", pel_last_error());
    return time;
}

bool bench_spin(const bench *b) {
#if BENCH_HAS_CUDA
    if (pel_queue_backend(b->queue) == PEL_BACKEND_CUDA &&
        cudaStreamSynchronize(pel_queue_stream(b->queue)) == cudaSuccess)
        return true;
#endif
    return pel_queue_wait(b->queue) >= 0;
}

bool bench_wants_gpu_peer(const bench *b) {
    return !b->settings.ours_only && pel_queue_backend(b->queue) == PEL_BACKEND_CUDA;
}

typedef struct copy_job {
    const bench *b;
    pel_image images[2];
} copy_job;

enum { COPIES = 8 };

static bool run_copies(void *context) {
    copy_job *job = context;
    for (int i = 0; i < COPIES; i++)
        if (pel_copy(job->b->queue, &job->images[i % 2], &job->images[1 - i % 2]) < 0)
            return false;
    return bench_spin(job->b);
}

double bench_copy_bandwidth(bench *b) {
    const int side = b->settings.small ? 256 : 8192;
    copy_job job = {.b = b};
    pel_image pixels = bench_mosaic(b, side, side, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (int i = 0; i < 2; i++)
        bench_must(b, pel_copy(b->queue, &pixels, &job.images[i]));
    const double time = bench_time_ours(b, run_copies, &job);
    for (int i = 0; i < 2; i++)
        pel_image_free(&job.images[i]);
    bench_free_owned(b);
    return 2 * COPIES * bench_image_bytes(&pixels) / time;
}
