#ifndef PEL_VIDEO_TAIL_H
#define PEL_VIDEO_TAIL_H

#include "video/index.h"

/* Takes the last picture out of a scanned index if the stream ends inside it. */
pel_status pel_tail_drop_partial(pel_index *index, pel_demuxer *demuxer, int64_t max_pixels);

#endif
