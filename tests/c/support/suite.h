/* What every C suite uses. A suite is a program that runs its tests on the back end that its first
 * argument names, "cpu" or "cuda"; a second argument is a pattern of test names. Each test finds
 * the queue in *state. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include "support/random.h"

#include <isopel/isopel.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define RUN_SUITE(tests, argc, argv)                                                               \
    run_suite(tests, sizeof(tests) / sizeof((tests)[0]), argc, argv)

int run_suite(const struct CMUnitTest *tests, size_t count, int argc, char **argv);

/* Another queue of the suite's back end, with these options, which may be NULL. */
pel_queue *create_queue(const pel_queue_options *options);

/* For reference results, whatever the suite's back end. 0 threads means all cores. */
pel_queue *create_reference_queue(int threads);

pel_memory_usage usage_of(pel_queue *queue);

bool on_gpu(const pel_queue *queue);

/* False on the emulator too, which is slow and has no real streams. */
bool on_real_gpu(const pel_queue *queue);
bool on_emulator(const pel_queue *queue);

#define assert_ok(call) check_status(call, PEL_OK, "", __FILE__, __LINE__)

/* The call gives `status`, with a message that contains `words`. */
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

void check_status(pel_status actual, pel_status expected, const char *words, const char *file,
                  int line);

/* Random pixels where the queue computes. Floats lie in [0, 1). */
pel_image random_image(pel_queue *queue, uint64_t *seed, int32_t width, int32_t height,
                       pel_type type, pel_layout layout);

/* A packed copy in ordinary memory, ready to read. */
pel_image to_host(pel_queue *queue, const pel_image *image);

/* The two images, in any memory, hold the same bytes. */
#define assert_same_pixels(queue, a, b) check_same_pixels(queue, a, b, __FILE__, __LINE__)

void check_same_pixels(pel_queue *queue, const pel_image *a, const pel_image *b, const char *file,
                       int line);

/* How many mutated files a test tries, and from which seed: ISOPEL_MUTATIONS and ISOPEL_SEED, if
 * those are set. */
long count_mutations(long usual);
uint64_t seed_of_mutations(uint64_t usual);

/* A destination at a random address and pitch, with guard bytes all round. */
typedef struct guarded_image {
    pel_image image;
    pel_image storage;
} guarded_image;

guarded_image guarded_create(pel_queue *queue, uint64_t *seed, int32_t width, int32_t height,
                             pel_type type, pel_layout layout);

/* Fails the test if a guard byte has changed. */
void guarded_check_and_free(pel_queue *queue, guarded_image *guarded);

#endif
