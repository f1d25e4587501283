/* The benchmark's frame. docs/performance.md has the method.
 *
 * Cases run in a worker process. bench_fail() ends that process, and a new one takes up the next
 * case, so a case needs no error paths. What a case gets from bench_alloc() and bench_image() is
 * freed after it. */
#ifndef PEL_BENCH_H
#define PEL_BENCH_H

#include <isopel/helpers.h>

#include <isopel/isopel.h>
#include <stdio.h>

typedef struct bench_settings {
    const char *folder;
    const char *json;
    pel_queue_options queue;
    bool ours_only;  /* time no peer */
    bool odd;        /* make every width and height odd */
    bool unaligned;  /* start rows off any boundary */
    bool small;      /* tiny sizes and single runs, to try the benchmark itself */
    bool exhaustive; /* drop none of the peer's set-ups early */
    bool quick_peer; /* try only its likeliest one */
    bool verbose;    /* print each of the peer's set-ups */
} bench_settings;

typedef struct bench_result {
    double ours_us, peer_us; /* for one run; 0 if not measured */
    size_t items;            /* images or frames in a run; 0 for a single operation */
    double bytes;            /* that a run must read and write in device memory, or 0 */
    char peer[96];
    char note[160];
    char error[600]; /* not empty if the case failed */
} bench_result;

typedef struct bench_machine {
    char name[256];
    int threads;
    double copy_bytes_per_us; /* read plus written */
} bench_machine;

typedef struct bench_photos {
    size_t count;
    pel_bytes *files;
    pel_image *pixels; /* libjpeg-turbo's, as RGB on the host */
} bench_photos;

typedef struct bench {
    bench_settings settings;
    pel_queue *queue; /* the one under test */
    pel_queue *cpu;
    bench_result *result; /* of the running case */
    bench_photos web;     /* read through bench_web() */
    struct bench_owned *owned;
} bench;

typedef struct bench_case {
    const char *name;
    double target; /* the speed-up required; 0 for a study, which sets isopel beside itself */
    void (*run)(bench *b, const void *argument);
    const void *argument;
} bench_case;

/* Each family ends with an empty case, and is listed in main.c. */
extern const bench_case bench_decode_cases[], bench_encode_cases[], bench_pipeline_cases[],
    bench_operation_cases[], bench_video_cases[], bench_cpu_cases[], bench_study_cases[];

/* measure.c */

/* Records why the case failed, and ends the worker. */
_Noreturn void bench_fail(bench *b, const char *format, ...) PEL_PRINTF(2, 3);

/* Fails the case if `status` is an error. */
void bench_must(bench *b, pel_status status);

/* One run, waited for. It returns false if it failed. */
typedef bool (*bench_run)(void *context);

#define BENCH_SECONDS 0.1

/* The median in microseconds of `fewest` runs, or more within `seconds`; 0 on failure. */
double bench_median(bench_run run, void *context, int fewest, double seconds);

/* The same after a warm-up, and of at least seven runs. With 0 seconds it is one cold run. */
double bench_time(const bench *b, bench_run run, void *context, double seconds);

/* The same for isopel: a failure fails the case, with pel_last_error(). */
double bench_time_ours(bench *b, bench_run run, void *context);

double bench_now_us(void);

/* Waits for the queue without sleeping, so that short runs are timed without the scheduler. */
bool bench_spin(const bench *b);

/* Whether a peer on the GPU is to be timed. */
bool bench_wants_gpu_peer(const bench *b);

double bench_copy_bandwidth(bench *b);

/* images.c */

/* Zeroed memory. */
void *bench_alloc(bench *b, size_t count, size_t size);

/* A zeroed image where `queue` computes, laid out as --unaligned says. */
pel_image bench_image(bench *b, pel_queue *queue, int width, int height, pel_type type,
                      pel_layout layout);

/* A copy of `image` in such an image. */
pel_image bench_copy(bench *b, pel_queue *queue, const pel_image *image);

void bench_free_owned(bench *b);

/* A width or height, and a batch's size, as --odd and --small have them. */
int bench_length(const bench *b, int length);
size_t bench_count(const bench *b, size_t count);

double bench_image_bytes(const pel_image *image);

/* The mean absolute difference between an image anywhere and one on the host. */
double bench_mean_difference(bench *b, const pel_image *image, const pel_image *expected);

/* Marks the case as wrong unless the bytes are the same, or floats within 1e-5 of full scale. A
 * wrong case is still timed, for whoever has to mend it. */
void bench_check(bench *b, const pel_image *image, const pel_image *expected, const char *source);

/* inputs.c */

typedef struct bench_jpeg_style {
    int quality;
    pel_subsampling subsampling;
    bool gray, progressive, optimize;
} bench_jpeg_style;

/* A file of the inputs' folder, and what is made in its place if there is none. */
typedef struct bench_large_file {
    const char *name;
    int width, height;
    bool progressive;
} bench_large_file;

extern const bench_large_file bench_hd, bench_12mp, bench_hd_progressive;

/* Past the last photo these start again. */
pel_bytes bench_file(const bench_photos *photos, size_t index);
const pel_image *bench_pixels(const bench_photos *photos, size_t index);

/* The JPEGs of the folder's web/, or else of the folder itself. */
const bench_photos *bench_web(bench *b);

/* That file alone, or web/ for NULL. */
bench_photos bench_load(bench *b, const bench_large_file *file);

/* The same pictures in files of another style. */
bench_photos bench_recode(bench *b, const pel_image *pictures, size_t count,
                          bench_jpeg_style style);

/* A host image tiled with the samples of web/. */
pel_image bench_mosaic(bench *b, int width, int height, pel_type type, pel_layout layout);

/* peer_libjpeg.c. All are thread-safe; the last two end the process on an error. */

/* Whether the file is undamaged, and gray or of three components, which every peer takes. */
bool bench_libjpeg_accepts(pel_bytes file);

void bench_libjpeg_decode(pel_bytes file, const pel_image *rgb);

/* The caller frees the bytes. */
pel_bytes bench_libjpeg_encode(const pel_image *rgb, bench_jpeg_style style);

/* decode.c */

/* Files, each in pageable memory of its own, and the images that they decode into. */
typedef struct bench_decode_job {
    pel_queue *queue;
    bench_photos photos; /* repeated to fill the job */
    size_t count;
    pel_bytes *files;
    pel_image *images;
    pel_decode_options options;
    bool one_at_a_time;
    bool progressive;
} bench_decode_job;

bench_decode_job bench_decode_job_make(bench *b, pel_queue *queue, bench_photos photos,
                                       size_t count);
bool bench_decode_run(void *job);

/* Checks the pixels against libjpeg-turbo's, then gives the time of a run, or 0 on failure. */
double bench_decode_time(bench *b, bench_decode_job *job);

/* encode.c */

typedef struct bench_encode_job {
    pel_queue *queue;
    bench_photos photos;
    size_t count;
    pel_image *images;
    pel_buffer *files;
    pel_encode_options options;
} bench_encode_job;

/* peer_nvjpeg.c. Each fills in the result's peer with the fastest set-up that gives right output.
 */

/* `then` may be NULL; otherwise it follows each batch and is timed with it. */
void bench_nvjpeg_decode(bench *b, const bench_decode_job *job, bench_run then, void *context);
void bench_nvjpeg_encode(bench *b, const bench_encode_job *job);

/* report.c */

void bench_print_heading(const bench_machine *machine);
void bench_print_row(const bench_machine *machine, const bench_case *entry,
                     const bench_result *result);
void bench_write_json(FILE *file, const bench_machine *machine, const bench_case *const *cases,
                      const bench_result *results, size_t count);

#endif
