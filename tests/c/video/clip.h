/* H.264 streams whose every sample is known, written without an encoder. Macroblocks are raw (PCM)
 * or copied from the picture before, so a frame is right only if its references were. */
#ifndef TESTS_VIDEO_CLIP_H
#define TESTS_VIDEO_CLIP_H

#include "support/suite.h"

#include <isopel/video.h>

typedef enum clip_chroma { CLIP_420, CLIP_422, CLIP_GRAY } clip_chroma;

typedef struct clip {
    int width, height; /* displayed; even, and the height a multiple of 4 with `fields` */
    int left, top;     /* cropped away before that */
    int frames;
    int gop;           /* frames from one keyframe to the next */
    bool reorder;      /* two B pictures before each P picture */
    bool open_gop;     /* and before each keyframe, whose distance is then a multiple of 3 */
    bool fields;       /* each frame is two field pictures, the top one first */
    bool headers_once; /* only the first keyframe has parameter sets */
    bool ten_bits;
    clip_chroma chroma;
    int matrix; /* H.264's number, or 0 to leave it and the range unstated */
    bool full_range;
    int skip; /* pictures to leave out at the start of the stream */
} clip;

/* Appends the stream, which has 25 frames a second. Free the bytes with clip_free(). */
void clip_write(const clip *spec, pel_bytes *file);
void clip_free(pel_bytes *file);

/* At a position in the displayed plane. */
int clip_sample(const clip *spec, int frame, int plane, int x, int y);

/* Fails the test unless these are that frame's planes, then frees them. `parity` is -1, or that of
 * the field whose lines are doubled. */
void clip_check_planes(pel_queue *queue, const clip *spec, int frame, int parity,
                       pel_image *planes);

pel_video *clip_open(pel_queue *queue, pel_bytes file, const pel_video_options *options);

/* Reads a frame, which must have this index and be `frame` of the clip. */
pel_frame_info clip_expect(pel_queue *queue, pel_video *video, const clip *spec, int64_t index,
                           int frame);

void clip_expect_end(pel_video *video);

/* Of a plane on the host. */
int plane_sample(const pel_image *plane, int x, int y);

/* Fails the test unless a pixel on the host is within 1 of these samples converted in float64. */
void check_colour(const pel_image *image, int x, int y, const pel_frame_info *format,
                  const int yuv[3]);

/* The route of what NVDEC can decode. */
pel_route best_route(const pel_queue *queue);

#endif
