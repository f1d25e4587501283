/* Steps: the options of convert and view that change pixels, in the order given.
 *
 * To add one, define `const step_type NAME_step` in a file of steps/ and add STEP(NAME) to
 * steps/list.h. Option parsing, --help, limits and the fuzzer follow from that. */
#ifndef CLI_STEP_H
#define CLI_STEP_H

#include "parse.h"

#include <isopel/isopel.h>

typedef struct step_type step_type;

/* One step of the command line. Constant once it is parsed, and shared by all threads. */
typedef struct step {
    const step_type *type;
    const char *argument;    /* as typed; NULL if the step takes none */
    pel_like like;           /* --like, wherever it stands on the line */
    pel_border border;       /* the previous step's; what parse() sets here holds for later steps */
    int32_t max_kernel_size; /* likewise; 0 is the default */
    bool drops_profile;      /* set by parse() if an ICC profile no longer describes the result */
    void *state;             /* state_size bytes for parse() to fill, zero at first */
} step;

/* What a step works with on one thread. */
typedef struct step_run {
    pel_queue *queue;
    pel_image *kept; /* the step's own from frame to frame: empty at first, and freed for it */
} step_run;

/* Messages need not name the step or the file: the caller puts both in front. */
struct step_type {
    const char *name;     /* the option, without its dashes */
    const char *synopsis; /* its argument, such as "WxH[:FILTER]"; NULL if it takes none */
    const char *help;     /* lines of at most 72 characters */
    size_t state_size;
    bool needs_video; /* it relates a frame to earlier ones */

    /* Refuses whatever is wrong for every image, which makes it a wrong command line. Optional. */
    pel_status (*parse)(step *self, const char *text);

    /* Fills the empty `destination` with an image that owns its memory, or leaves it empty to pass
     * the source on unchanged. NULL for a step that only sets state. */
    pel_status (*apply)(const step *self, step_run run, const pel_image *source,
                        pel_image *destination);

    /* Optional: the same for images of any sizes and kinds at once. If it fails, the destinations
     * are freed and each image goes through apply(), so that one bad image costs no other. */
    pel_status (*apply_batch)(const step *self, step_run run, const pel_image *sources,
                              size_t count, pel_image *destinations);

    /* For a step that changes the size: turns the source's into the result's. It holds --max-pixels
     * and the bound on memory before anything is allocated. */
    void (*predict_size)(const step *self, int64_t *width, int64_t *height);
};

#define STEP(name) extern const step_type name##_step;
#include "steps/list.h"
#undef STEP

/* Every step, then NULL. */
extern const step_type *const step_types[];

enum { MAX_STEPS = 256, MAX_BATCH = 64 };

typedef struct step_list {
    step items[MAX_STEPS];
    size_t count;
    uint64_t max_pixels; /* of any step's result */
} step_list;

/* Parses `argument` and appends the step. */
pel_status steps_add(step_list *steps, const step_type *type, const char *argument, pel_like like);
void steps_free(step_list *steps);

bool steps_keep_profile(const step_list *steps);

/* The most pixels that an image of this size has on its way through the steps. */
uint64_t steps_peak_pixels(const step_list *steps, int64_t width, int64_t height);

/* The steps at work on one thread, or on one video. Start from `{.steps = ..., .queue = ...}`. */
typedef struct pipeline {
    const step_list *steps;
    pel_queue *queue;
    pel_image kept[MAX_STEPS];
} pipeline;

/* Replaces the image, which owns its memory, by the result. A failure leaves it empty. */
pel_status pipeline_apply(pipeline *self, pel_image *image);

/* The same for up to MAX_BATCH images, past empty ones. Only failures are written to `results`. */
void pipeline_apply_batch(pipeline *self, pel_image *images, pel_result *results, size_t count);

/* Frees what the steps kept. The pipeline can then start on another video. */
void pipeline_reset(pipeline *self);

#endif
