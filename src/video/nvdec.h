/* What it takes to run libavcodec's decoders on NVDEC. */
#ifndef PEL_VIDEO_NVDEC_H
#define PEL_VIDEO_NVDEC_H

#include "video/index.h"

/* The decoder that can use NVDEC for this codec, or NULL. */
const AVCodec *pel_nvdec_find_decoder(enum AVCodecID codec);

/* FFmpeg's device for a CUcontext and a stream of it, or NULL if this FFmpeg has no CUDA. */
AVBufferRef *pel_nvdec_create_device(void *context, void *stream);

/* Whether NVDEC, if the card takes such pictures at all, gives the software decoder's samples. */
bool pel_nvdec_is_exact(const AVCodecContext *codec, const pel_index *index,
                        const AVPacket *packet);

/* About how many engines the queue's card has. */
int pel_nvdec_engines(const pel_queue *queue);

/* How many sessions repay their start, for this many pictures of this size. */
int pel_nvdec_worthwhile_sessions(int64_t pictures, int64_t pixels);

#endif
