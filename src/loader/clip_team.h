/* The threads that make a loader's clips. They serve all its batches, the earliest first, because a
 * batch holds few clips of unequal cost, and threads of its own would often wait for its last. */
#ifndef PEL_LOADER_CLIP_TEAM_H
#define PEL_LOADER_CLIP_TEAM_H

#include "core/image.h"

#include <isopel/codec.h>

typedef struct pel_clip_team pel_clip_team;

/* What one thread makes clips with. */
typedef struct pel_clip_thread {
    int32_t number;
    pel_queue *queue;
    pel_image *frames; /* followed by as many views of them, and as many numbers */
    pel_buffer file;
} pel_clip_thread;

typedef struct pel_clip_team_options {
    int32_t threads;
    size_t frames;                  /* of a clip */
    bool (*is_interrupted)(void *); /* for the threads' queues */
    void *context;
} pel_clip_team_options;

/* The threads share the memory that `caller` allows. Destroy the team whatever the outcome. */
pel_status pel_clip_team_create(pel_clip_team **team, const pel_queue *caller,
                                const pel_clip_team_options *options);

/* For an idle team. Sets *team to NULL; harmless twice. */
void pel_clip_team_destroy(pel_clip_team **team);

typedef void (*pel_clip_task)(void *context, size_t number, pel_clip_thread *thread);

/* Returns once the task has run for each number below `count`. Several may call it at once. */
void pel_clip_team_run(pel_clip_team *team, size_t batch, size_t count, pel_clip_task task,
                       void *context);

#endif
