/* A session is NVDEC's state and surfaces for one stream. Making one takes as long as decoding
 * dozens of pictures, so it serves one stream after another, and is reconfigured for their sizes.
 * Acquiring, decoding, copying and asking for damage need pel_driver_enter(). */
#ifndef PEL_VIDEO_SESSION_H
#define PEL_VIDEO_SESSION_H

#include "driver/driver.h"
#include "video/cuvid.h"
#include "video/spares.h"
#include "video/units.h"

#include <isopel/image.h>

enum { PEL_MAX_SURFACES = 32 };

typedef struct pel_session {
    pel_spare spare;
    pel_driver driver;
    CUvideodecoder decoder;
    CUVIDDECODECREATEINFO shape; /* as it is configured now */
    bool broken;                 /* the driver has reported an error, so it is not kept */
    bool needs_painting;         /* its surfaces may hold pixels that are not this stream's */
    pel_byte_stream rewritten;   /* the data of the latest VP9 picture */
} pel_session;

/* Makes *session, which may be NULL, one that decodes this format. False, and NULL, if the card
 * cannot. Nothing may be under way on it. */
bool pel_session_acquire(pel_session **session, const pel_queue *queue,
                         const CUVIDEOFORMAT *format);

/* Sets *session to NULL; harmless twice. */
void pel_session_release(pel_session **session);

/* Starts on a picture. The first after pel_session_acquire() may overwrite every surface. If it
 * fails and the session is not broken, the picture is damaged. */
bool pel_session_decode(pel_session *session, CUVIDPICPARAMS *picture);

/* Waits for a surface's picture, and copies its planes, one below the other, to a new gray image.
 */
pel_status pel_session_copy(pel_session *session, pel_queue *queue, int surface, pel_image *image);

/* Waits for a surface's picture, and says whether NVDEC has met damage in it. */
bool pel_session_met_damage(const pel_session *session, int surface);

/* How many sessions like this one repay their start, for so many pictures. */
int pel_session_count_worthwhile(const pel_session *session, int64_t pictures);

#endif
