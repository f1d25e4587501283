/* What one pass over a video's packets learns: where decoding can start, which picture comes out
 * first from there, and when each is shown. Constant once it is finished.
 *
 * Pictures are numbered by counting what the decoder gives within a run, so timestamps that are
 * missing, repeated or out of order cannot misplace them. */
#ifndef PEL_VIDEO_INDEX_H
#define PEL_VIDEO_INDEX_H

#include "video/demuxer.h"

typedef struct pel_packet {
    int64_t position, pts, dts; /* as the demuxer gave them */
    int32_t size;
    int32_t order; /* of two nearby pictures, the one with the lower is shown first */
    int32_t gop;   /* -1 before the first keyframe */
    bool shown;    /* it starts a picture that is delivered */
} pel_packet;

/* The pictures from one keyframe up to the next, in display order. Those that follow a keyframe in
 * the file but are shown before it belong to the run before. */
typedef struct pel_gop {
    int32_t packet;  /* the keyframe's */
    int32_t first;   /* the number of its first picture */
    int32_t headers; /* the parameter sets in force, or -1 */
} pel_gop;

typedef struct pel_index {
    pel_packet *packets;
    pel_gop *gops;
    AVBufferRef **headers;
    int32_t packet_count, gop_count, header_count;
    bool truncated;

    int32_t picture_count;
    double *times; /* of each picture, then of the end; increasing */
} pel_index;

/* Reads all packets of a fresh demuxer. Free the index whatever the outcome. */
pel_status pel_index_scan(pel_index *index, pel_demuxer *demuxer, uint64_t max_pixels);

/* Keeps only so many packets, because the file is truncated. */
void pel_index_cut(pel_index *index, int32_t packet_count);

/* Numbers and times the pictures. Only a decoder knows whether those at the very start can be
 * shown, so it tells which packet gave its first picture. `frame_rate` serves where timestamps do
 * not. */
pel_status pel_index_finish(pel_index *index, int32_t first_decoded, AVRational time_base,
                            double frame_rate);

void pel_index_free(pel_index *index);

int32_t pel_index_find_gop(const pel_index *index, int32_t picture);

/* The number of the first picture after this run. */
int32_t pel_index_gop_end(const pel_index *index, int32_t gop);

/* The last picture that is shown at or before `time`, or else the first. */
int32_t pel_index_find_time(const pel_index *index, double time);

#endif
