/* A software decoder tells of damage only as the picture comes out, which is after the B pictures
 * that refer to it. So a picture is held back until all that were sent before it have come out, and
 * is marked as corrupt if it may refer to one that is damaged or lost. NVDEC's pictures need none
 * of this, as it can be asked about them at once. */
#ifndef PEL_VIDEO_HOLDBACK_H
#define PEL_VIDEO_HOLDBACK_H

#include "video/index.h"

/* With so many held, the first waits no longer. No encoder sends a picture further ahead. */
enum { PEL_MAX_HELD = 32 };
/* Those that the decoder reorders, and those in its threads. */
enum { PEL_MAX_AWAITED = 48 };

typedef struct pel_sent_picture {
    int32_t packet;
    bool disposable; /* its damage harms no other */
    bool damaged;    /* by itself, or lost */
    AVFrame *frame;  /* NULL until it comes out, and if it is lost */
} pel_sent_picture;

/* It starts zeroed and cleared. */
typedef struct pel_holdback {
    pel_sent_picture awaited[PEL_MAX_AWAITED];                 /* in the order of the file */
    pel_sent_picture held[PEL_MAX_HELD + PEL_MAX_AWAITED + 1]; /* in the order of display */
    int awaited_count, held_count;
    bool met_damage; /* in any picture that came out; clearing leaves this as it is */

    /* Of the pictures that have left: */
    bool spoiled;                      /* those sent after `first_damage` may refer to damage */
    int32_t first_damage, last_damage; /* packets */
    int32_t last_key;
    int32_t last_disposed; /* the last damaged and disposable one that follows no damage, or -1 */
    int32_t suspect;       /* no such packet before the frame just taken comes after this */
} pel_holdback;

/* Frees the pictures, for a new start at a keyframe. */
void pel_holdback_clear(pel_holdback *self);

/* Tells that a packet, which should give a picture, goes to the decoder. */
void pel_holdback_await(pel_holdback *self, int32_t packet, bool disposable);

/* Moves the decoder's next frame in. Call it only when none can be taken. */
pel_status pel_holdback_add(pel_holdback *self, const pel_index *index, AVFrame *frame,
                            int32_t packet);

/* Tells that the decoder has given all that it will. False if none is left to take. */
bool pel_holdback_end(pel_holdback *self, const pel_index *index);

/* Moves the next frame out, unless it must still wait. */
bool pel_holdback_take(pel_holdback *self, const pel_index *index, AVFrame *frame, int32_t *packet);

#endif
