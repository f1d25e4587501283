/* The decoder beside itself: at scale, on part of a picture, and on other kinds of file. */
#include "bench.h"

#include <string.h>

typedef struct cost {
    double time_us, megabytes;
} cost;

/* On a new queue, so that its peak is this batch's working memory alone. */
static cost measure_cost(bench *b, bench_photos photos, size_t count, size_t batch_memory) {
    bench_decode_job job = bench_decode_job_make(b, b->queue, photos, count);
    pel_queue_options options = b->settings.queue;
    pel_memory_usage usage;
    options.batch_memory = batch_memory;
    bench_must(b, pel_queue_wait(b->queue));
    bench_must(b, pel_queue_create(&job.queue, &options));
    const double time = bench_decode_time(b, &job);
    bench_must(b, pel_queue_get_usage(job.queue, &usage));
    pel_queue_destroy(&job.queue);
    return (cost){time, (double)usage.peak_device_bytes / 1e6};
}

static void report_growth(bench *b, const char *base_name, cost base, cost grown) {
    bench_result *result = b->result;
    result->ours_us = grown.time_us;
    result->peer_us = base.time_us;
    snprintf(result->peer, sizeof result->peer, "%s", base_name);
    snprintf(result->note, sizeof result->note,
             "%.1f times the time; working memory %.0f MB against %.0f MB",
             grown.time_us / base.time_us, grown.megabytes, base.megabytes);
}

static void time_larger_batch(bench *b, const void *argument) {
    (void)argument;
    const size_t count = bench_count(b, 256);
    const cost base = measure_cost(b, *bench_web(b), count, 0);
    b->result->items = 10 * count;
    report_growth(b, "a tenth of the files", base, measure_cost(b, *bench_web(b), 10 * count, 0));
}

static void time_larger_pictures(bench *b, const void *argument) {
    (void)argument;
    static const int sides[2][2] = {{1280, 960}, {4048, 3036}};
    cost costs[2];
    b->result->items = bench_count(b, 32);
    for (int i = 0; i < 2; i++) {
        const pel_image picture =
            bench_mosaic(b, bench_length(b, sides[i][0]), bench_length(b, sides[i][1]), PEL_TYPE_U8,
                         PEL_LAYOUT_RGB);
        const bench_photos photos = bench_recode(b, &picture, 1, (bench_jpeg_style){.quality = 90});
        costs[i] = measure_cost(b, photos, b->result->items, 0);
    }
    report_growth(b, "a tenth of the pixels", costs[0], costs[1]);
}

enum { WHITE = 255 };

static void paint(const pel_image *picture, int y, int left, int right, int level) {
    memset((uint8_t *)picture->data + y * picture->pitch + 3 * left, level,
           3 * (size_t)(right - left));
}

/* A checkerboard makes periodic data, so a decoder that starts out of step stays so. */
static void time_periodic_data(bench *b, const void *argument) {
    (void)argument;
    cost costs[2];
    b->result->items = 1;
    for (int i = 0; i < 2; i++) {
        const pel_image board =
            bench_image(b, b->cpu, bench_length(b, 1280), bench_length(b, i ? 9600 : 960),
                        PEL_TYPE_U8, PEL_LAYOUT_RGB);
        for (int y = 0; y < board.height; y++)
            for (int x = 0; x < board.width; x++)
                paint(&board, y, x, x + 1, (x + y) % 2 * WHITE);
        costs[i] =
            measure_cost(b, bench_recode(b, &board, 1, (bench_jpeg_style){.quality = 90}), 1, 0);
    }
    report_growth(b, "a tenth of the pixels", costs[0], costs[1]);
}

/* `argument` is the share of each side that stays, in the middle of a white ground. */
static void time_blank_areas(bench *b, const void *argument) {
    const double kept = *(const double *)argument;
    const bench_jpeg_style style = {.quality = 90};
    const pel_image picture = bench_copy(b, b->cpu, bench_load(b, &bench_12mp).pixels);
    const cost base = measure_cost(b, bench_recode(b, &picture, 1, style), 1, 0);
    const int left = (int)(picture.width * (1 - kept) / 2),
              top = (int)(picture.height * (1 - kept) / 2);
    for (int y = 0; y < picture.height; y++) {
        paint(&picture, y, 0, y < top || y >= picture.height - top ? picture.width : left, WHITE);
        paint(&picture, y, picture.width - left, picture.width, WHITE);
    }
    b->result->items = 1;
    report_growth(b, "the whole photo", base,
                  measure_cost(b, bench_recode(b, &picture, 1, style), 1, 0));
}

static void time_bounded_memory(bench *b, const void *argument) {
    (void)argument;
    const size_t count = b->result->items = bench_count(b, 1024);
    const cost base = measure_cost(b, *bench_web(b), count, 0);
    report_growth(b, "the default batch_memory", base,
                  measure_cost(b, *bench_web(b), count, 64 << 20));
}

/* `argument` is the shrink factor; 1 stands for the middle quarter at full size. */
static void time_partial(bench *b, const void *argument) {
    bench_decode_job job =
        bench_decode_job_make(b, b->queue, bench_load(b, &bench_hd), bench_count(b, 64));
    const double full = bench_decode_time(b, &job);
    const int width = job.images[0].width, height = job.images[0].height;
    job.options.shrink = *(const int *)argument;
    if (job.options.shrink == 1)
        job.options.region = (pel_rect){width / 4, height / 4, width / 2, height / 2};
    job.options.layout = PEL_LAYOUT_RGB;
    pel_image part = {0};
    bench_must(b, pel_jpeg_decode(b->cpu, job.files, 1, &part, NULL, &job.options));
    job.photos.pixels = &part;
    for (size_t i = 0; i < job.count; i++)
        job.images[i] = bench_image(b, b->queue, part.width, part.height, part.type, part.layout);
    bench_result *result = b->result;
    result->items = job.count;
    result->ours_us = bench_decode_time(b, &job);
    result->peer_us = full;
    snprintf(result->peer, sizeof result->peer, "the full decode");
    snprintf(result->note, sizeof result->note, "%.0f%% of the time", 100 * result->ours_us / full);
    pel_image_free(&part);
}

/* `argument` is NULL for the files as they are. */
static void time_style(bench *b, const void *argument) {
    const bench_photos *web = bench_web(b);
    const bench_photos photos =
        argument ? bench_recode(b, web->pixels, web->count, *(const bench_jpeg_style *)argument)
                 : *web;
    bench_decode_job job = bench_decode_job_make(b, b->queue, photos, bench_count(b, 256));
    double compressed = 0, decoded = 0;
    for (size_t i = 0; i < job.count; i++) {
        compressed += (double)job.files[i].size;
        decoded += bench_image_bytes(&job.images[i]);
    }
    bench_result *result = b->result;
    result->items = job.count;
    result->ours_us = bench_decode_time(b, &job);
    const double picoseconds = 1e6 * result->ours_us;
    snprintf(
        result->note, sizeof result->note,
        "files of %.0f kB; %.0f picoseconds for each compressed byte, or %.1f for each decoded one",
        compressed / 1e3 / (double)job.count, picoseconds / compressed, picoseconds / decoded);
}

#define STYLE(level, chroma)                                                                       \
    &(bench_jpeg_style) {                                                                          \
        .quality = (level), .subsampling = (chroma), .optimize = true                              \
    }

const bench_case bench_study_cases[] = {
    {"scale/batch-10x", 0, time_larger_batch, NULL},
    {"scale/pixels-10x", 0, time_larger_pictures, NULL},
    {"scale/never-in-step-10x", 0, time_periodic_data, NULL},
    {"scale/batch-memory-64mib", 0, time_bounded_memory, NULL},
    {"partial/middle-quarter", 0, time_partial, &(int){1}},
    {"partial/shrink-2", 0, time_partial, &(int){2}},
    {"partial/shrink-8", 0, time_partial, &(int){8}},
    {"blank/three-quarters", 0, time_blank_areas, &(double){0.5}},
    {"blank/all", 0, time_blank_areas, &(double){0}},
    {"quality/as-given", 0, time_style, NULL},
    {"quality/50-420", 0, time_style, STYLE(50, PEL_SUBSAMPLING_420)},
    {"quality/75-420", 0, time_style, STYLE(75, PEL_SUBSAMPLING_420)},
    {"quality/90-420", 0, time_style, STYLE(90, PEL_SUBSAMPLING_420)},
    {"quality/90-422", 0, time_style, STYLE(90, PEL_SUBSAMPLING_422)},
    {"quality/90-444", 0, time_style, STYLE(90, PEL_SUBSAMPLING_444)},
    {"quality/100-420", 0, time_style, STYLE(100, PEL_SUBSAMPLING_420)},
    {"quality/100-444", 0, time_style, STYLE(100, PEL_SUBSAMPLING_444)},
    {"quality/90-gray", 0, time_style, &(bench_jpeg_style){.quality = 90, .gray = true}},
    {0},
};
