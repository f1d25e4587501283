/* One small job for every kind of work that the library does, so that a promise about all of it
 * (threads, fork, running out of memory) is tested on all of it. Add a job with each new operation.
 * Jobs assert nothing, so they can run on any thread and in a child. */
#ifndef TESTS_SUPPORT_WORKLOAD_H
#define TESTS_SUPPORT_WORKLOAD_H

#include "support/suite.h"

/* Read-only, and good for every queue of the back end. The JPEGs come first. */
enum {
    SAMPLE_BASELINE,
    SAMPLE_RESTARTS,
    SAMPLE_GRAY,
    SAMPLE_PROGRESSIVE,
    SAMPLE_ARITHMETIC,
    SAMPLE_CMYK,
    SAMPLE_PNG,
    SAMPLE_PNM,
    SAMPLE_NPY,
    SAMPLE_COUNT,
    SAMPLE_JPEGS = SAMPLE_PNG,
};

typedef struct samples {
    pel_image rgb[2], gray, chroma, floats;
    pel_buffer buffers[SAMPLE_COUNT];
    pel_bytes files[SAMPLE_COUNT];
    char folder[256];
    char paths[SAMPLE_COUNT][300];
} samples;

/* `large` ones are worth sharing among host threads. The emulator gets small ones all the same. */
samples *samples_create(pel_queue *queue, bool large);
void samples_destroy(samples *in);

typedef struct outputs {
    pel_image images[SAMPLE_COUNT];
    pel_buffer files[2];
    pel_tensor tensor;
    pel_statistics statistics;
} outputs;

typedef struct job {
    const char *name;
    pel_status (*run)(pel_queue *queue, const samples *in, outputs *out);
    bool is_batch; /* some results may stand although it fails */
} job;

extern const job jobs[];
extern const size_t job_count;

void outputs_free(outputs *out);

/* Hashes what a job gave, and frees it. 0 if it cannot be read. */
uint64_t outputs_digest(pel_queue *queue, outputs *out);

/* Runs the job and hashes its results. 0 if it fails. */
uint64_t job_digest(pel_queue *queue, const job *chosen, const samples *in);

/* What each job gives on a new queue with one thread. The caller frees the array. */
uint64_t *reference_digests(const samples *in);

/* Fails the test unless the job gave the right results, or else a memory error that says so and
 * left its destinations empty. Frees the results. */
void check_right_or_out_of_memory(pel_queue *queue, const job *chosen, pel_status status,
                                  outputs *out, uint64_t expected);

#endif
