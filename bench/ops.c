/* Resize, colour, filter and pixel operations, beside NPP. The CPU back end is their reference
 * here, and the tests hold that to OpenCV. */
#include "ops.h"

/* Sets of operands take turns until this much lies between two uses of one: five times an H100's
 * L2. A run has enough calls to hide its one wait. */
enum { ROTATION_BYTES = 256 << 20, CALLS = 32 };

typedef struct operation_job {
    bench *b;
    bench_operation operation;
    bench_operands *sets;
    size_t set_count, calls;
    const bench_npp *npp;
} operation_job;

static pel_status apply(pel_queue *queue, const bench_operation *operation, bench_operands *set) {
    const pel_image *source = set->sources;
    pel_image *result = set->results;
    const pel_border replicate = {.mode = PEL_BORDER_REPLICATE};
    switch (operation->kind) {
    case BENCH_RESIZE:
        return pel_resize(queue, source, result,
                          &(pel_resize_options){.width = operation->resized_width,
                                                .height = operation->resized_height,
                                                .filter = operation->filter});
    case BENCH_LAB:
        return pel_convert_color(queue, source, result,
                                 &(pel_color_options){.layout = PEL_LAYOUT_LAB});
    case BENCH_NV12:
        return pel_convert_yuv(queue, source, 2, result,
                               &(pel_yuv_options){.layout = PEL_LAYOUT_BGR});
    case BENCH_BOX:
        return pel_box_blur(queue, source, result,
                            &(pel_box_blur_options){.width = 3, .border = replicate});
    case BENCH_GAUSSIAN:
        return pel_gaussian_blur(queue, source, result,
                                 &(pel_gaussian_blur_options){.width = 5, .border = replicate});
    case BENCH_PREWITT:
        return pel_gradient(
            queue, source, &result[1], &result[0], NULL, NULL,
            &(pel_gradient_options){.kernel = PEL_GRADIENT_PREWITT, .border = replicate});
    case BENCH_COMPARE:
        return pel_compare_value(queue, source, result, PEL_COMPARE_GE, BENCH_COMPARED_VALUE);
    case BENCH_ABSDIFF:
        return pel_absdiff(queue, &source[0], &source[1], result);
    case BENCH_PAD:
        return pel_pad(queue, source, result,
                       &(pel_pad_options){
                           .size = {1, 1, 1, 1},
                           .border = {.mode = PEL_BORDER_CONSTANT, .value = {BENCH_PAD_VALUE}}});
    }
    return pel_fail(PEL_ERROR_ARGUMENT, "there is no operation %d", operation->kind);
}

static bool run_ours(void *context) {
    operation_job *job = context;
    for (size_t i = 0; i < job->calls; i++)
        if (apply(job->b->queue, &job->operation, &job->sets[i % job->set_count]) < 0)
            return false;
    return bench_spin(job->b);
}

static bool run_npp(void *context) {
    const operation_job *job = context;
    for (size_t i = 0; BENCH_HAS_NPP && i < job->calls; i++)
        if (!bench_npp_apply(job->npp, &job->operation, &job->sets[i % job->set_count]))
            return false;
    return bench_spin(job->b);
}

static pel_image image_like(bench *b, const pel_image *model) {
    return bench_image(b, b->queue, model->width, model->height, model->type, model->layout);
}

/* NPP's pixels are not OpenCV's, least of all its colours, so this only shows that it did the job.
 */
static void time_npp(operation_job *job, const pel_image *expected, const char *name) {
    bench *b = job->b;
    const bench_operation_kind kind = job->operation.kind;
    if (!BENCH_HAS_NPP || !bench_wants_gpu_peer(b))
        return;
    job->npp = bench_npp_open(b);
    pel_image *result = &job->sets[0].results[0];
    *result = image_like(b, expected);
    const double tolerance = kind == BENCH_LAB || kind == BENCH_NV12 ? 40
                             : kind == BENCH_RESIZE                  ? 16
                                                                     : 2;
    const bool ran = run_npp(job);
    const double difference =
        bench_mean_difference(b, result, expected) * (expected->type == PEL_TYPE_F32 ? 255 : 1);
    snprintf(b->result->peer, sizeof b->result->peer, "%s", name);
    if (ran)
        b->result->peer_us = bench_time(b, run_npp, job, BENCH_SECONDS);
    if (!ran || difference > tolerance)
        snprintf(b->result->note, sizeof b->result->note,
                 ran ? "its output is off by %.1f on average" : "it refuses these images",
                 difference);
}

static bench_operands make_sources(bench *b, const bench_operation *operation) {
    const int width = operation->width, height = operation->height;
    bench_operands set = {0};
    set.sources[0] = bench_mosaic(b, width, height, operation->type, operation->layout);
    if (operation->kind == BENCH_NV12)
        set.sources[1] =
            bench_mosaic(b, (width + 1) / 2, (height + 1) / 2, PEL_TYPE_U8, PEL_LAYOUT_UV);
    if (operation->kind == BENCH_ABSDIFF) {
        const pel_image taller = bench_mosaic(b, width, height + 1, PEL_TYPE_U8, PEL_LAYOUT_GRAY);
        bench_must(b, pel_image_view(&taller, (pel_rect){0, 1, width, height}, &set.sources[1]));
    }
    return set;
}

static bench_operands operands_like(bench *b, const bench_operands *model) {
    bench_operands set = {0};
    for (int i = 0; i < 2; i++) {
        if (model->sources[i].data)
            set.sources[i] = bench_copy(b, b->queue, &model->sources[i]);
        if (model->results[i].data)
            set.results[i] = image_like(b, &model->results[i]);
    }
    return set;
}

static void time_operation(bench *b, const void *argument) {
    operation_job job = {b, *(const bench_operation *)argument, .calls = bench_count(b, CALLS)};
    bench_operation *operation = &job.operation;
    operation->width = bench_length(b, operation->width);
    operation->height = bench_length(b, operation->height);
    operation->resized_width = bench_length(b, operation->resized_width);
    operation->resized_height = bench_length(b, operation->resized_height);

    bench_operands expected = make_sources(b, operation);
    bench_must(b, apply(b->cpu, operation, &expected));
    double bytes = 0;
    for (int i = 0; i < 2; i++)
        bytes += bench_image_bytes(&expected.sources[i]) + bench_image_bytes(&expected.results[i]);
    job.set_count = PEL_MIN(job.calls, 2 + (size_t)(ROTATION_BYTES / bytes));
    job.calls = PEL_ROUND_UP(job.calls, job.set_count);
    job.sets = bench_alloc(b, job.set_count, sizeof *job.sets);
    for (size_t i = 0; i < job.set_count; i++)
        job.sets[i] = operands_like(b, i ? &job.sets[0] : &expected);

    bench_must(b, apply(b->queue, operation, &job.sets[0]));
    for (int i = 0; i < 2 && expected.results[i].data; i++)
        bench_check(b, &job.sets[0].results[i], &expected.results[i], "the CPU back end");
    b->result->bytes = bytes;
    b->result->ours_us = bench_time_ours(b, run_ours, &job) / (double)job.calls;
    time_npp(&job, &expected.results[0],
             operation->filter == PEL_FILTER_AREA ? "NPP super" : "NPP");
    b->result->peer_us /= (double)job.calls;
    for (int i = 0; i < 2; i++)
        pel_image_free(&expected.results[i]);
}

typedef struct batch_job {
    const bench *b;
    size_t count;
    pel_image *sources, *results;
    pel_resize_options options;
} batch_job;

static bool run_batch(void *context) {
    const batch_job *job = context;
    return pel_resize_batch(job->b->queue, job->sources, job->count, job->results, NULL,
                            &job->options) >= 0 &&
           bench_spin(job->b);
}

static void time_resize_batch(bench *b, const void *argument) {
    (void)argument;
    const bench_photos *web = bench_web(b);
    const int side = bench_length(b, 224);
    const size_t count = b->result->items = bench_count(b, 256);
    batch_job job = {b,
                     count,
                     bench_alloc(b, count, sizeof(pel_image)),
                     bench_alloc(b, count, sizeof(pel_image)),
                     {.width = side, .height = side}};
    operation_job each = {b,
                          {BENCH_RESIZE, .resized_width = side, .resized_height = side},
                          bench_alloc(b, count, sizeof(bench_operands)),
                          count,
                          count,
                          NULL};
    for (size_t i = 0; i < count; i++) {
        job.sources[i] = bench_copy(b, b->queue, bench_pixels(web, i));
        job.results[i] = bench_image(b, b->queue, side, side, PEL_TYPE_U8, PEL_LAYOUT_RGB);
        each.sets[i] = (bench_operands){{job.sources[i]}, {job.results[i]}};
        b->result->bytes += bench_image_bytes(&job.sources[i]) + bench_image_bytes(&job.results[i]);
    }
    if (!run_batch(&job))
        bench_fail(b, "%s", pel_last_error());
    pel_image expected = bench_image(b, b->cpu, side, side, PEL_TYPE_U8, PEL_LAYOUT_RGB);
    for (size_t i = count; i--;) {
        bench_must(b, pel_resize(b->cpu, bench_pixels(web, i), &expected, &job.options));
        bench_check(b, &job.results[i], &expected, "the CPU back end");
    }
    b->result->ours_us = bench_time_ours(b, run_batch, &job);
    time_npp(&each, &expected, "NPP, a call each");
}

#define LARGE(type, layout) PEL_TYPE_##type, PEL_LAYOUT_##layout, 8192, 6144
#define HD(type) PEL_TYPE_##type, PEL_LAYOUT_RGB, 1920, 1080
#define RESIZE(source, width, height, filter)                                                      \
    time_operation, &(bench_operation) {                                                           \
        BENCH_RESIZE, source, width, height, PEL_FILTER_##filter                                   \
    }
#define OPERATION(kind, source)                                                                    \
    time_operation, &(bench_operation) {                                                           \
        BENCH_##kind, source, .resized_width = 0                                                   \
    }

const bench_case bench_operation_cases[] = {
    {"resize/linear-half", 1.05, RESIZE(LARGE(U8, RGB), 4096, 3072, LINEAR)},
    {"resize/linear-down", 1.05, RESIZE(LARGE(U8, RGB), 3000, 2250, LINEAR)},
    {"resize/linear-up", 3, RESIZE(HD(U8), 3840, 2160, LINEAR)},
    {"resize/cubic-down", 1.5, RESIZE(LARGE(U8, RGB), 3000, 2250, CUBIC)},
    {"resize/cubic-up", 3, RESIZE(HD(U8), 3840, 2160, CUBIC)},
    {"resize/area-half", 1.75, RESIZE(LARGE(U8, RGB), 4096, 3072, AREA)},
    {"resize/area-down", 2.45, RESIZE(LARGE(U8, RGB), 3000, 2250, AREA)},
    {"resize/lanczos-down", 2.35, RESIZE(LARGE(U8, RGB), 3000, 2250, LANCZOS)},
    {"resize/f32-area", 1.15, RESIZE(HD(F32), 480, 270, AREA)},
    {"resize/f32-lanczos", 2.6, RESIZE(HD(F32), 480, 270, LANCZOS)},
    {"resize/web-batch", 10, time_resize_batch, NULL},
    {"color/bgr-lab", 1.75, OPERATION(LAB, LARGE(U8, BGR))},
    {"color/nv12-bgr", 1.2, OPERATION(NV12, LARGE(U8, GRAY))},
    {"filter/box3", 3.75, OPERATION(BOX, LARGE(U8, RGB))},
    {"filter/gaussian5", 4.3, OPERATION(GAUSSIAN, LARGE(U8, RGB))},
    {"filter/prewitt", 1.95, OPERATION(PREWITT, LARGE(U8, GRAY))},
    {"pixel/compare", 1.05, OPERATION(COMPARE, LARGE(S16, GRAY))},
    {"pixel/absdiff", 0.95, OPERATION(ABSDIFF, LARGE(U8, GRAY))},
    {"pixel/pad", 5.5, OPERATION(PAD, LARGE(U8, GRAY))},
    {0},
};
