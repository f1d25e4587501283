/* One demuxer and one decoder, which give any picture of a video by its number. */
#ifndef PEL_VIDEO_READER_H
#define PEL_VIDEO_READER_H

#include "video/index.h"

#include <stdatomic.h>

/* What the readers of one video share. Constant while they work. */
typedef struct pel_clip {
    const pel_queue *queue;
    pel_video_file file;
    pel_index index;
    uint64_t max_pixels;
    void *cuda_context; /* NULL where NVDEC is not to be tried */
    int threads;        /* of a software decoder */
    bool keep_alpha, code_values;
    int fields; /* frames for each picture: 1, or 2 at field rate */
} pel_clip;

typedef struct pel_decoded {
    AVFrame *frame;
    int32_t number; /* -1 if there is none */
    bool damaged;
} pel_decoded;

/* It must not move while it is open. */
typedef struct pel_reader {
    const pel_clip *clip;
    const atomic_bool *cancelled;
    pel_demuxer demuxer;
    AVCodecContext *codec;
    AVBufferRef *device; /* NULL in software */
    bool refused;        /* NVDEC cannot go on, so software must take over */
    bool fed, draining;  /* since the decoder was opened or flushed */
    bool sending_key;
    bool failed;  /* the decoder has reported an error since the last jump */
    bool spoiled; /* the pictures to come may refer to one that was lost or damaged */

    int32_t jumps;       /* packets are tagged with this, which tells stale pictures apart */
    int32_t lowest;      /* the first picture that can be reached without a jump */
    int32_t gop, number; /* of the next picture that the decoder gives */
    pel_decoded current, ahead;
} pel_reader;

/* `stream` is the one that NVDEC's surfaces are ready on. Once `cancelled` is set, calls return
 * PEL_END and the reader stays usable. Close the reader whatever the outcome. */
pel_status pel_reader_open(pel_reader *reader, const pel_clip *clip, void *stream,
                           const atomic_bool *cancelled);
void pel_reader_close(pel_reader *reader);

/* Builds the clip's index with a fresh reader. */
pel_status pel_reader_build_index(pel_reader *reader, pel_index *index);

/* The frame is valid until the next call. PEL_WARNING, with no message, means that it is damaged or
 * that a neighbour stands in for it. */
pel_status pel_reader_fetch(pel_reader *reader, int32_t picture, const AVFrame **frame);

#endif
