/* Follows the pictures that HEVC's headers keep as references. libavcodec and NVDEC make up one
 * that is missing without a word. */
#ifndef PEL_VIDEO_HEVC_H
#define PEL_VIDEO_HEVC_H

#include "video/units.h"

enum { PEL_HEVC_SEQUENCE_SETS = 16, PEL_HEVC_PICTURE_SETS = 64 };
enum { PEL_HEVC_MAX_KEPT = 16, PEL_HEVC_MAX_LISTS = 64 };

/* The pictures that are kept for the short term, by their distances in the order of display: the
 * earlier ones and then the later ones, the nearest of each first. */
typedef struct pel_hevc_list {
    int32_t count;
    int32_t distances[PEL_HEVC_MAX_KEPT];
    bool used[PEL_HEVC_MAX_KEPT]; /* by the picture itself, and not only by later ones */
} pel_hevc_list;

typedef struct pel_hevc_picture_set {
    bool known;
    uint8_t sequence_set, extra_bits, output_bits;
} pel_hevc_picture_set;

/* It starts zeroed. Only the last sequence set is known, as streams hardly have two at once. */
typedef struct pel_hevc_chain {
    pel_hevc_picture_set picture_sets[PEL_HEVC_PICTURE_SETS];
    bool has_sequence_set;
    int sequence_set, layers, plane_bits, order_bits, list_count;
    pel_hevc_list lists[PEL_HEVC_MAX_LISTS];

    bool started;                        /* at a keyframe */
    bool follows_idr;                    /* the order began again at the last keyframe */
    bool has_earlier;                    /* what a skipped picture refers to was followed too */
    int32_t kept[PEL_HEVC_MAX_KEPT + 1]; /* by their order */
    int kept_count;
} pel_hevc_chain;

/* Takes any unit that is no slice. */
void pel_hevc_take_header(pel_hevc_chain *chain, const pel_units *unit);

/* Takes each packet's first slice, with its picture's place in the order of display. */
pel_link pel_hevc_take_slice(pel_hevc_chain *chain, const pel_units *slice, int32_t order);

/* Whether one of these units may crop pictures at the left or the top. */
bool pel_hevc_may_crop_origin(pel_units units);

#endif
