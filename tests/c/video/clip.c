#include "clip.h"

#include "core/common.h"

#include <math.h>
#include <stdlib.h>

enum { SLICE_P, SLICE_B, SLICE_I };
enum { NAL_SLICE = 1, NAL_IDR = 5, NAL_SEI = 6, NAL_SPS = 7, NAL_PPS = 8 };
enum { FRAME_NUMBER_BITS = 8, ORDER_BITS = 10, WHOLE_FRAME = -1 };

typedef struct writer {
    const clip *spec;
    uint8_t *data;
    size_t size;
    unsigned byte, bits, zeros;
    int columns, rows; /* of macroblocks in a frame */
    int last_idr, frame_number, pictures;
} writer;

static void put(writer *out, int count, unsigned value) {
    while (count--) {
        out->byte = out->byte << 1 | (value >> count & 1);
        if (++out->bits < 8)
            continue;
        if (out->zeros >= 2 && out->byte <= 3) {
            out->data[out->size++] = 3;
            out->zeros = 0;
        }
        out->data[out->size++] = (uint8_t)out->byte;
        out->zeros = out->byte ? 0 : out->zeros + 1;
        out->byte = out->bits = 0;
    }
}

static void put_golomb(writer *out, unsigned value) {
    const int length = 32 - __builtin_clz(value + 1);
    put(out, length - 1, 0);
    put(out, length, value + 1);
}

static void align(writer *out) {
    put(out, (8 - out->bits) % 8, 0);
}

static void begin_unit(writer *out, int type, bool reference) {
    for (int i = 0; i < 4; i++)
        out->data[out->size++] = i == 3;
    put(out, 8, reference << 5 | type);
}

static void end_unit(writer *out) {
    put(out, 1, 1);
    align(out);
}

static int x_step(int plane) {
    return plane ? 2 : 1;
}

static int y_step(const clip *spec, int plane) {
    return plane && spec->chroma == CLIP_420 ? 2 : 1;
}

/* Macroblocks right of the first two columns stay as in the keyframe. */
static int coded_sample(const clip *spec, int frame, int plane, int x, int y) {
    if (plane && spec->chroma == CLIP_GRAY)
        return 128;
    if (x * x_step(plane) >= 32)
        frame -= frame % spec->gop;
    uint64_t seed = ((uint64_t)frame * 3 + plane) * 7919 + (uint64_t)y * 1000003 + x * 10007;
    seed ^= random_next(&seed);
    return random_between(&seed, 1, spec->ten_bits ? 1023 : 255);
}

int clip_sample(const clip *spec, int frame, int plane, int x, int y) {
    return coded_sample(spec, frame, plane, x + spec->left / x_step(plane),
                        y + spec->top / y_step(spec, plane));
}

static void put_usability(writer *out) {
    const clip *spec = out->spec;
    put(out, 2, 0); /* no aspect ratio or overscan */
    put(out, 1, spec->matrix != 0);
    if (spec->matrix) {
        put(out, 3, 5); /* no particular video format */
        put(out, 1, spec->full_range);
        put(out, 17, 1 << 16 | 2 << 8 | 2); /* a description, without primaries or transfer */
        put(out, 8, spec->matrix);
    }
    put(out, 2, 1); /* no chroma location; timing */
    put(out, 32, 1);
    put(out, 32, 50);
    put(out, 6, 0x23); /* a fixed rate; no buffer models or picture structure; restrictions */
    const unsigned restrictions[] = {0, 0, 15, 15, spec->reorder, 3};
    for (size_t i = 0; i < PEL_COUNT(restrictions); i++)
        put_golomb(out, restrictions[i]);
}

static void put_sequence_set(writer *out) {
    const clip *spec = out->spec;
    const unsigned formats[] = {[CLIP_GRAY] = 0, [CLIP_420] = 1, [CLIP_422] = 2};
    begin_unit(out, NAL_SPS, true);
    put(out, 8, spec->chroma == CLIP_422 ? 122 : (spec->ten_bits ? 110 : 100));
    put(out, 16, 51);
    put_golomb(out, 0);
    put_golomb(out, formats[spec->chroma]);
    put_golomb(out, 2 * spec->ten_bits);
    put_golomb(out, 2 * spec->ten_bits);
    put(out, 2, 0); /* no lossless mode or scaling lists */
    put_golomb(out, FRAME_NUMBER_BITS - 4);
    put_golomb(out, 0);
    put_golomb(out, ORDER_BITS - 4);
    put_golomb(out, 2); /* reference frames */
    put(out, 1, 0);
    put_golomb(out, out->columns - 1);
    put_golomb(out, (out->rows >> spec->fields) - 1);
    put(out, 1 + spec->fields, !spec->fields); /* frames only, or else no adaptive macroblocks */
    put(out, 2, 3);                            /* direct 8x8 inference; cropping */
    const int x_unit = spec->chroma == CLIP_GRAY ? 1 : 2, y_unit = y_step(spec, 1) << spec->fields;
    put_golomb(out, spec->left / x_unit);
    put_golomb(out, (16 * out->columns - spec->left - spec->width) / x_unit);
    put_golomb(out, spec->top / y_unit);
    put_golomb(out, (16 * out->rows - spec->top - spec->height) / y_unit);
    put(out, 1, 1);
    put_usability(out);
    end_unit(out);
}

static void put_parameter_sets(writer *out) {
    put_sequence_set(out);
    begin_unit(out, NAL_PPS, true);
    put(out, 16, 0xCE3C); /* CAVLC and all defaults, with control of deblocking */
    end_unit(out);
}

static void put_recovery_point(writer *out) {
    begin_unit(out, NAL_SEI, false);
    put(out, 24, 0x0601C4); /* exact from this picture on */
    end_unit(out);
}

static void put_macroblock(writer *out, int frame, int parity, int column, int row) {
    const clip *spec = out->spec;
    align(out);
    for (int plane = 0; plane < (spec->chroma == CLIP_GRAY ? 1 : 3); plane++) {
        const int width = 16 / x_step(plane), height = 16 / y_step(spec, plane);
        for (int y = row * height; y < (row + 1) * height; y++)
            for (int x = column * width; x < (column + 1) * width; x++)
                put(out, spec->ten_bits ? 10 : 8,
                    coded_sample(spec, frame, plane, x, parity < 0 ? y : 2 * y + parity));
    }
}

static void put_slice_header(writer *out, int frame, int type, int parity, bool idr) {
    begin_unit(out, idr ? NAL_IDR : NAL_SLICE, type != SLICE_B);
    put_golomb(out, 0);
    put_golomb(out, type);
    put_golomb(out, 0);
    put(out, FRAME_NUMBER_BITS, out->frame_number);
    if (parity >= 0)
        put(out, 2, 2 + parity);
    if (idr)
        put_golomb(out, frame % 1024);
    put(out, ORDER_BITS, 2 * (frame - out->last_idr) + (parity == 1));
    if (type == SLICE_B)
        put(out, 4, 8); /* spatial prediction, and default reference lists */
    else
        put(out, (type == SLICE_P ? 3 : 1) + idr, 0); /* default lists and marking */
    put_golomb(out, 0);
    put_golomb(out, 1); /* no deblocking */
}

static void put_slice(writer *out, int frame, int type, int parity, bool idr) {
    const unsigned raw_macroblock[] = {[SLICE_I] = 25, [SLICE_P] = 30, [SLICE_B] = 48};
    put_slice_header(out, frame, type, parity, idr);
    unsigned skipped = 0;
    for (int i = 0; i < out->columns * (out->rows >> (parity >= 0)); i++) {
        if (type == SLICE_P && i % out->columns >= 2) {
            skipped++;
            continue;
        }
        if (type != SLICE_I)
            put_golomb(out, skipped);
        skipped = 0;
        put_golomb(out, raw_macroblock[type]);
        put_macroblock(out, frame, parity, i % out->columns, i / out->columns);
    }
    if (skipped)
        put_golomb(out, skipped);
    end_unit(out);
}

static void put_picture(writer *out, int frame, int type) {
    const clip *spec = out->spec;
    const size_t start = out->size;
    const bool idr = type == SLICE_I && (frame == 0 || !spec->open_gop);
    if (type == SLICE_I && (frame == 0 || !spec->headers_once))
        put_parameter_sets(out);
    if (idr) {
        out->last_idr = frame;
        out->frame_number = 0;
    } else if (type == SLICE_I) {
        put_recovery_point(out);
    }
    put_slice(out, frame, type, spec->fields ? 0 : WHOLE_FRAME, idr);
    if (spec->fields)
        put_slice(out, frame, type, 1, false);
    out->frame_number += type != SLICE_B;
    if (out->pictures++ < spec->skip)
        out->size = start;
}

static bool is_reference(const clip *spec, int frame) {
    return !spec->reorder || frame % spec->gop % 3 == 0 || frame == spec->frames - 1 ||
           (!spec->open_gop && (frame + 1) % spec->gop == 0);
}

void clip_write(const clip *spec, pel_bytes *file) {
    writer out = {.spec = spec,
                  .size = file->size,
                  .columns = PEL_CEIL_DIV(spec->left + spec->width, 16),
                  .rows = PEL_ROUND_UP(spec->top + spec->height, 16 << spec->fields) / 16};
    out.data = realloc((void *)file->data,
                       file->size + (size_t)spec->frames * (out.columns * out.rows + 1) * 1024);
    assert_non_null(out.data);
    for (int frame = 0, pending = 0; frame < spec->frames; frame++) {
        if (!is_reference(spec, frame))
            continue;
        put_picture(&out, frame, frame % spec->gop ? SLICE_P : SLICE_I);
        while (pending < frame)
            put_picture(&out, pending++, SLICE_B);
        pending++;
    }
    *file = (pel_bytes){out.data, out.size};
}

void clip_free(pel_bytes *file) {
    free((void *)file->data);
    *file = (pel_bytes){0};
}

int plane_sample(const pel_image *plane, int x, int y) {
    const uint8_t *row = (const uint8_t *)plane->data + y * plane->pitch;
    return plane->type == PEL_TYPE_U16 ? ((const uint16_t *)row)[x] : row[x];
}

void check_colour(const pel_image *image, int x, int y, const pel_frame_info *format,
                  const int yuv[3]) {
    static const double weights[][2] = {[PEL_YUV_BT601] = {0.299, 0.114},
                                        [PEL_YUV_BT709] = {0.2126, 0.0722},
                                        [PEL_YUV_BT2020] = {0.2627, 0.0593}};
    const double red = weights[format->matrix][0], blue = weights[format->matrix][1];
    const bool full = format->range == PEL_YUV_FULL;
    const double unit = 1 << (format->bits - 8), span = full ? 256 * unit - 1 : 224 * unit;
    const double luma = full ? yuv[0] / span : (yuv[0] / unit - 16) / 219;
    const double r = luma + 2 * (1 - red) * (yuv[2] - 128 * unit) / span;
    const double b = luma + 2 * (1 - blue) * (yuv[1] - 128 * unit) / span;
    const bool reversed = image->layout == PEL_LAYOUT_BGR || image->layout == PEL_LAYOUT_BGRA;
    const double model[] = {reversed ? b : r, (luma - red * r - blue * b) / (1 - red - blue),
                            reversed ? r : b, 1};
    const int channels = pel_layout_channels(image->layout);
    for (int c = 0; c < PEL_MIN(channels, 4); c++) {
        const int actual = plane_sample(image, x * channels + c, y);
        const double expected = 255 * PEL_CLAMP(model[c], 0, 1);
        if (fabs(actual - expected) > 1)
            fail_msg("(%d, %d), channel %d is %d instead of %.2f", x, y, c, actual, expected);
    }
}

static void check_plane(const clip *spec, int frame, int parity, int plane, const pel_image *host) {
    assert_int_equal(host->type, spec->ten_bits ? PEL_TYPE_U16 : PEL_TYPE_U8);
    for (int y = 0; y < host->height; y++) {
        for (int x = 0; x < host->width; x++) {
            const int actual = plane_sample(host, x, y);
            const int expected =
                clip_sample(spec, frame, plane, x, parity < 0 ? y : y - y % 2 + parity);
            if (actual != expected)
                fail_msg("frame %d, plane %d, (%d, %d) is %d instead of %d", frame, plane, x, y,
                         actual, expected);
        }
    }
}

void clip_check_planes(pel_queue *queue, const clip *spec, int frame, int parity,
                       pel_image *planes) {
    for (int plane = 0; plane < PEL_VIDEO_PLANES; plane++) {
        pel_image host = to_host(queue, &planes[plane]);
        assert_int_equal(host.width, spec->width / x_step(plane));
        assert_int_equal(host.height, spec->height / (plane && spec->chroma != CLIP_422 ? 2 : 1));
        check_plane(spec, frame, parity, plane, &host);
        pel_image_free(&host);
        pel_image_free(&planes[plane]);
    }
}

pel_video *clip_open(pel_queue *queue, pel_bytes file, const pel_video_options *options) {
    pel_video *video = NULL;
    assert_ok(pel_video_open_bytes(&video, queue, file, options));
    return video;
}

pel_frame_info clip_expect(pel_queue *queue, pel_video *video, const clip *spec, int64_t index,
                           int frame) {
    pel_image planes[PEL_VIDEO_PLANES] = {{0}};
    pel_frame_info info;
    assert_ok(pel_video_read_planes(video, planes, &info));
    assert_int_equal(info.index, index);
    assert_int_equal(info.width, spec->width);
    assert_int_equal(info.height, spec->height);
    clip_check_planes(queue, spec, frame, WHOLE_FRAME, planes);
    return info;
}

void clip_expect_end(pel_video *video) {
    pel_image image = {0};
    assert_int_equal(pel_video_read(video, &image, NULL), PEL_END);
    assert_null(image.data);
}

pel_route best_route(const pel_queue *queue) {
    return on_real_gpu(queue) ? PEL_ROUTE_GPU : PEL_ROUTE_CPU;
}
