/* What the headers inside a packet say about its picture. Nothing is decoded. */
#ifndef PEL_VIDEO_BITSTREAM_H
#define PEL_VIDEO_BITSTREAM_H

#include "video/h264.h"
#include "video/hevc.h"

typedef struct pel_bitstream {
    enum AVCodecID codec;
    AVCodecContext *context;      /* the parser's; never opened */
    AVCodecParserContext *parser; /* NULL if the codec has none */
    bool lone_field;              /* the last packet was a first field */
    pel_h264_chain h264;
    pel_hevc_chain hevc;
    bool lacks_earlier; /* a reference from before H.264's last intra picture is missing */
    int32_t intra_order;
} pel_bitstream;

typedef struct pel_coded_picture {
    bool present;       /* the packet starts a picture, or should */
    bool unreadable;    /* its header is damaged, so nothing more is known */
    bool lacks_headers; /* or else it refers to parameter sets that have not come */
    bool lacks_slices;  /* its own picture is incomplete */
    bool follows_loss;  /* a picture to which it may refer is lost */
    bool entry;         /* decoding can start here, but may take some pictures to recover */
    bool intra;         /* it refers to no other picture */
    bool bidirectional; /* a B picture */
    bool reference;     /* in H.264 or HEVC, others may refer to it */
    int32_t order;      /* H.264's or HEVC's picture order count */
} pel_coded_picture;

/* Starts from a zeroed struct, or starts again with new parameters. Close it in any case. */
pel_status pel_bitstream_open(pel_bitstream *bitstream, const AVCodecParameters *parameters);
void pel_bitstream_close(pel_bitstream *bitstream);

/* Tells that the next packet does not follow the last. */
void pel_bitstream_jump(pel_bitstream *bitstream);

/* Takes each packet in turn. */
pel_coded_picture pel_bitstream_parse(pel_bitstream *bitstream, const AVPacket *packet);

/* Whether `entry` comes from the codec's own headers, and not from the container's flag. */
bool pel_codec_marks_keyframes(enum AVCodecID codec);

/* Whether the headers tell in what order the pictures are shown. */
bool pel_codec_tells_order(enum AVCodecID codec);

/* The length of an MPEG-4 packet up to its second picture, or else its whole length. */
int pel_mpeg4_first_picture_size(const AVPacket *packet);

#endif
