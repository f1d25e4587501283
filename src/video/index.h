/* What one pass over a video's packets learns: where decoding can start, which picture each packet
 * gives, when it is shown, and what is damaged. Constant once it is finished. */
#ifndef PEL_VIDEO_INDEX_H
#define PEL_VIDEO_INDEX_H

#include "video/demuxer.h"

#define PEL_UNKNOWN_ORDER INT32_MIN

typedef struct pel_packet {
    int64_t position, pts, dts;
    int32_t size;
    int32_t order;   /* of two nearby pictures, the one with the lower is shown first */
    int32_t gop;     /* -1 before the first keyframe */
    int32_t headers; /* the parameter sets or the palette in force, or -1 */
    int32_t picture; /* its number, or -1 where only counting the decoder's pictures can tell */
    bool shown;      /* it starts a picture that is delivered */
    bool key;        /* the container or the codec says that decoding can start here */
    bool filler;     /* it only takes up a frame's place, and is not for the decoder */
    bool unreadable; /* its header is damaged */
    bool incomplete; /* it lacks slices */
    bool spoiled;    /* it is damaged, or may refer to a picture that is */
} pel_packet;

/* Whether the index has followed its damage, which the decoder then need not tell of. */
static inline bool pel_packet_is_written_off(const pel_packet *packet) {
    return packet->spoiled && !packet->incomplete;
}

/* A group of pictures: those from one keyframe up to the next, in display order. Those that follow
 * a keyframe in the file but are shown before it belong to the group before. */
typedef struct pel_gop {
    int32_t packet; /* the keyframe's */
    int32_t first;  /* the number of its first picture */
} pel_gop;

typedef struct pel_index {
    pel_packet *packets;
    pel_gop *gops;
    AVBufferRef **headers;
    int32_t packet_count, gop_count, header_count;
    bool tells_order;     /* the packets' `order` can be relied on */
    bool has_reference_b; /* other pictures refer to some B pictures */
    bool starts_intra;    /* the first packet's picture refers to no other */
    bool from_table;      /* most packets were not read, and are checked when they are */
    bool truncated;
    int64_t hole_count;
    int64_t first_hole; /* its offset in the file */

    int32_t picture_count;
    double *times;    /* of each picture, then of the end; increasing */
    bool *expendable; /* for each picture, whether it is known that no other refers to it */
} pel_index;

/* Reads all packets of a fresh demuxer, unless the queue is interrupted. Free the index whatever
 * the outcome. */
pel_status pel_index_scan(pel_index *index, pel_demuxer *demuxer, const pel_queue *queue,
                          uint64_t max_pixels);

/* These add to the ends of the lists. Headers that are empty, or the same as the last, are not. */
pel_status pel_index_add_packet(pel_index *index, const pel_packet *packet);
pel_status pel_index_add_gop(pel_index *index, int32_t packet);
pel_status pel_index_add_headers(pel_index *index, const uint8_t *data, size_t size);

/* Keeps only so many packets, because the file is truncated. */
void pel_index_cut(pel_index *index, int32_t packet_count);

/* Counts and times the pictures. Only a decoder knows whether those at the very start can be shown,
 * so it tells which packet gives the first picture. `frame_rate` serves where timestamps do not. */
pel_status pel_index_time_pictures(pel_index *index, int32_t first_decoded, AVRational time_base,
                                   double frame_rate);

/* Next, finds the stretches of the file in which the demuxer has silently lost packets. */
pel_status pel_index_find_holes(pel_index *index, const pel_demuxer *demuxer);

/* Last, gives each packet its picture's number, and follows damage to the pictures that it spoils.
 */
pel_status pel_index_number_pictures(pel_index *index);

void pel_index_free(pel_index *index);

int32_t pel_index_find_gop(const pel_index *index, int32_t picture);

bool pel_index_starts_gop(const pel_index *index, int32_t packet);

/* The number of the first picture after this group. */
int32_t pel_index_gop_end(const pel_index *index, int32_t gop);

/* No packet from this one on belongs to the group. */
int32_t pel_index_gop_reach(const pel_index *index, int32_t gop);

/* The parameter sets or the palette in force for a packet, if any. */
pel_bytes pel_index_headers(const pel_index *index, const pel_packet *packet);

/* The last picture that is shown at or before `time`, or else the first. */
int32_t pel_index_find_time(const pel_index *index, double time);

#endif
