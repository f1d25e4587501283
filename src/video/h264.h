/* Follows H.264's count of reference pictures (frame_num), in which a lost one leaves a gap.
 * libavcodec and NVDEC fill such a gap without a word. */
#ifndef PEL_VIDEO_H264_H
#define PEL_VIDEO_H264_H

#include "video/units.h"

enum { PEL_H264_SEQUENCE_SETS = 32, PEL_H264_PICTURE_SETS = 256 };

typedef struct pel_h264_sequence_set {
    bool known, allows_gaps, has_chroma, has_separate_planes, has_fields, has_order_deltas;
    uint8_t count_bits, order_bits; /* the latter 0 if slices do not state their order */
} pel_h264_sequence_set;

typedef struct pel_h264_picture_set {
    bool known, has_bottom_order, has_redundancy, weights_p, weights_b;
    uint8_t sequence_set, list_sizes[2];
} pel_h264_picture_set;

/* It starts zeroed. */
typedef struct pel_h264_chain {
    pel_h264_sequence_set sequence_sets[PEL_H264_SEQUENCE_SETS];
    pel_h264_picture_set picture_sets[PEL_H264_PICTURE_SETS];
    bool started;
    uint32_t count; /* that of the last reference picture */
} pel_h264_chain;

/* Takes any unit that is no slice. */
void pel_h264_take_header(pel_h264_chain *chain, const pel_units *unit);

/* Takes each packet's first slice. */
pel_link pel_h264_take_slice(pel_h264_chain *chain, const pel_units *slice);

#endif
