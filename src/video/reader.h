/* A demuxer and a decoder, which give any picture of a video by its number. A reader on NVDEC has
 * a second one in software for the pictures that NVDEC refuses. */
#ifndef PEL_VIDEO_READER_H
#define PEL_VIDEO_READER_H

#include "video/holdback.h"
#include "video/nvdec.h"
#include "video/selection.h"
#include "video/table.h"

#include <stdatomic.h>

/* What the readers of one video share. Constant while they work. */
typedef struct pel_media {
    const pel_queue *queue;
    pel_video_file file;
    pel_index index;
    uint64_t max_pixels;
    const pel_driver *driver; /* NULL where NVDEC is not to be tried */
    int threads;              /* that a software decoder may have */
    bool strict, prefer_software, keep_alpha, code_values;
    const pel_yuv_matrix *matrix; /* in place of the file's, or NULL */
    int fields;                   /* frames for each picture: 1, or 2 at field rate */
} pel_media;

/* libavcodec counts its padded buffer; the picture itself is measured later. */
static inline int64_t pel_max_buffer_pixels(const pel_media *media) {
    return 2 * (int64_t)PEL_MIN(media->max_pixels, INT_MAX / 4) + (1 << 20);
}

typedef struct pel_decoded {
    AVFrame *frame;
    int32_t number; /* -1 if there is none */
    bool damaged;
    int32_t suspect; /* see pel_holdback */
} pel_decoded;

/* What a reader leaves out, because no wanted picture needs it. */
typedef struct pel_omissions {
    int32_t gop;         /* the group for which `stop` holds, or -1 */
    int32_t stop;        /* the packet at which decoding ends early */
    int32_t last_passed; /* the highest picture that was left out since the last jump, or -1 */
    int32_t stopped_gop; /* the group in which decoding has ended early, or -1 */
} pel_omissions;

/* When a packet is kept from NVDEC. One that it has refused in the wake of an earlier group may
 * still pass after a jump, as the keyframe or as a leading picture, which is only parsed. */
typedef enum pel_bar { PEL_BAR_NEVER, PEL_BAR_IN_RUN, PEL_BAR_ALWAYS } pel_bar;

/* It must not move while it is open. */
typedef struct pel_reader {
    const pel_media *media;
    const atomic_bool *cancelled;
    pel_demuxer demuxer;
    enum AVCodecID codec;
    pel_nvdec *nvdec;            /* NULL if the video is for the software decoder */
    uint8_t *bars;               /* a pel_bar for each packet, or NULL */
    struct pel_reader *fallback; /* NULL until it is needed */
    AVCodecContext *software;    /* NULL until it is needed */
    int threads;                 /* that it has, unless it is careful */
    pel_holdback holdback;       /* of the software decoder's pictures */
    bool refused;                /* NVDEC has just failed at a packet */
    bool fed, draining;          /* since the decoder was opened or flushed */
    bool failed;                 /* the decoder has reported an error since the last jump */
    int32_t failed_at;           /* the packet that it was given last before the latest error */
    bool spoiled;                /* the pictures to come may refer to one that was lost */

    pel_table_check check;
    bool misled; /* a packet is not what the index's table says, so the file must be scanned */

    pel_selection wanted;
    pel_omissions omitted;
    int32_t careful_gop; /* a damaged group that is decoded whole by a new decoder, or -1 */
    int32_t shunned; /* that decoder is spared the disposable pictures up to this packet, or -1, */
    int32_t shunned_before; /* if they are shown before this picture */
    bool was_careful;       /* at the last jump, for which the software decoder was made */
    int32_t jumps;          /* packets are tagged with this, which tells stale pictures apart */
    int32_t first_gop;      /* to which the last jump went */
    bool has_start;         /* the first picture of that group has come */
    int32_t lowest;         /* the first picture that can be reached without a jump */
    int32_t gop, number;    /* of the next picture that the decoder gives */
    pel_decoded current, ahead;
} pel_reader;

/* A decoder hands a packet's timestamp on to its picture, so that can carry the packet's number. */
static inline int64_t pel_tag_of_packet(const pel_reader *reader, int32_t packet) {
    return (int64_t)reader->jumps << 32 | packet;
}

static inline int32_t pel_packet_of_tag(int64_t tag) {
    return (int32_t)(tag & INT32_MAX);
}

/* NVDEC's pictures lie in the memory of `queue`. Once `cancelled` is set, calls return PEL_END and
 * the reader stays usable. Close the reader whatever the outcome. */
pel_status pel_reader_open(pel_reader *reader, const pel_media *media, pel_queue *queue,
                           const atomic_bool *cancelled);
void pel_reader_close(pel_reader *reader);

/* Builds the media's index with a fresh reader, from the container's table only if it may. */
pel_status pel_reader_build_index(pel_reader *reader, pel_index *index, bool may_use_table);

/* Tells which frames will be fetched next, in increasing order. Their list must stay meanwhile. */
void pel_reader_expect(pel_reader *reader, pel_selection frames);

/* The frame is valid until the next call. PEL_WARNING, with no message, means that it is damaged or
 * that a neighbour stands in for it. After an error, close the reader. */
pel_status pel_reader_fetch(pel_reader *reader, int32_t picture, const AVFrame **frame);

/* For an index whose pictures are not numbered yet: decodes the next picture into `ahead`, in
 * software, and tells which packet started it. The first call starts from the first group. */
pel_status pel_reader_decode_next(pel_reader *reader, int32_t *packet);

/* Makes the next fetch start from a keyframe. */
void pel_reader_forget_position(pel_reader *reader);

#endif
