/* An engine is a thread with a reader, which decodes its share of the selected frames ahead of the
 * caller. The selection is cut at keyframes into segments, which go to the engines in turn, so the
 * caller gets its frames in order by taking them from the engines in turn. */
#ifndef PEL_VIDEO_ENGINE_H
#define PEL_VIDEO_ENGINE_H

#include "video/picture.h"

#include <pthread.h>

/* Frames that a lone engine keeps ready. */
enum { PEL_LOOKAHEAD = 4 };

/* The frames first + position * step, for each position below `count`. */
typedef struct pel_selection {
    int64_t first, step, count;
    int engines;
    size_t memory; /* for each engine's frames */
} pel_selection;

/* The position at which the segment that starts at `position` ends. */
int64_t pel_segment_end(const pel_clip *clip, const pel_selection *selection, int64_t position);

typedef struct pel_slot {
    pel_picture picture;
    bool damaged;
    pel_event *used; /* after which the picture can be overwritten */
    struct pel_slot *next;
} pel_slot;

typedef struct pel_engine pel_engine;

/* Engine 0 works on the queue's own stream. */
pel_status pel_engine_create(pel_engine **engine, const pel_clip *clip, pel_queue *queue,
                             int number);
void pel_engine_destroy(pel_engine **engine);

/* Opens the reader if need be. For the engine's thread, or for any while the engine is stopped. */
pel_status pel_engine_reader(pel_engine *engine, pel_reader **reader);

pel_status pel_engine_start(pel_engine *engine, const pel_selection *selection);

/* Cancelling all engines before stopping any lets them wind down together. Stopping drops the
 * frames that were not taken. Both are harmless on a stopped engine. */
void pel_engine_cancel(pel_engine *engine);
void pel_engine_stop(pel_engine *engine);

/* Waits for the engine's next frame, whose pixels are complete. After an error, stop the engine. */
pel_status pel_engine_peek(pel_engine *engine, pel_slot **slot);

/* Hands that frame back, once `used` is recorded after all work on it. */
void pel_engine_pop(pel_engine *engine);

#endif
