/* A decoder on NVDEC that is used as libavcodec's are. Whatever it cannot decode exactly is an
 * error, after which it needs a flush. */
#ifndef PEL_VIDEO_NVDEC_H
#define PEL_VIDEO_NVDEC_H

#include "driver/driver.h"
#include "video/ffmpeg.h"

typedef struct pel_nvdec pel_nvdec;

/* The `opaque` of its frames, whose format is AV_PIX_FMT_CUDA and whose pixels are complete. */
typedef struct pel_nvdec_picture {
    pel_image planes;          /* one below the other */
    enum AVPixelFormat layout; /* of those, such as NV12 */
    enum AVPixelFormat format; /* what the software decoder would give */
} pel_nvdec_picture;

typedef enum pel_packet_use {
    PEL_PACKET_UNDECODABLE, /* it may refer to pictures from before the start */
    PEL_PACKET_HIDDEN,      /* it starts no picture that is ever shown */
    PEL_PACKET_UNWANTED,    /* its picture is not delivered */
    PEL_PACKET_WANTED,
} pel_packet_use;

typedef struct pel_nvdec_input {
    const AVPacket *packet;
    pel_bytes headers; /* the parameter sets in force, which stay where they are */
    pel_packet_use use;
    bool key, starts_gop;
} pel_nvdec_input;

/* NULL if NVDEC is missing or has no such codec. The queue copies the pictures, and holds them. */
pel_nvdec *pel_nvdec_create(const pel_driver *driver, pel_queue *queue,
                            const AVCodecParameters *parameters, int64_t max_pixels);

/* Sets *nvdec to NULL; harmless twice. Its frames stay valid. */
void pel_nvdec_destroy(pel_nvdec **nvdec);

/* Drops the pictures under way. The next packet starts a group. */
void pel_nvdec_flush(pel_nvdec *self);

/* These give FFmpeg's results. NULL ends the stream. A frame has its packet's `pts`. */
int pel_nvdec_send(pel_nvdec *self, const pel_nvdec_input *input);
int pel_nvdec_receive(pel_nvdec *self, AVFrame *frame);

typedef struct pel_nvdec_refusal {
    int64_t tag;  /* the `pts` of the packet that it has failed at, or -1 if none is to blame */
    bool damaged; /* that packet's picture is */
} pel_nvdec_refusal;

/* After an error. */
pel_nvdec_refusal pel_nvdec_get_refusal(const pel_nvdec *self);

/* How many sessions repay their start, for this many pictures like those decoded so far. */
int pel_nvdec_worthwhile_sessions(const pel_nvdec *self, int64_t pictures);

#endif
