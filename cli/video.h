/* What the commands need of video. modules.c loads it from video/, or says what to install. */
#ifndef CLI_VIDEO_H
#define CLI_VIDEO_H

#include "job.h"
#include "record.h"

/* Whether a file that is no image is a video. If not, the message says why. Thread-safe. */
pel_status video_probe(const char *path);

/* Adds a video's header information to a record of `info`, or adds nothing and fails. */
pel_status video_describe(const char *path, record *out);

/* Whether NVDEC can be loaded. If not, the message says why. */
pel_status video_check_nvdec(void);

/* Runs one job. The caller reports the error or warning that it returns. */
pel_status video_convert(pel_queue *queue, const job *work, const arguments *args);

#endif
