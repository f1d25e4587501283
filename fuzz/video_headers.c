/* Any bytes are safe to read as H.264's or HEVC's units, and as VP9's tiles. FFmpeg is left out,
 * whose own parser would turn most damage away first. */
#include "target.h"

#include "video/h264.h"
#include "video/hevc.h"
#include "video/vp9.h"

#include <string.h>

static void take_h264(pel_h264_chain *chain, const pel_units *unit) {
    if (pel_unit_is_slice(unit))
        pel_h264_take_slice(chain, unit);
    else
        pel_h264_take_header(chain, unit);
    REQUIRE(chain->count <= UINT16_MAX);
}

/* The order comes from the unit's last byte, and is near to 0 or to either end of its range. */
static void take_hevc(pel_hevc_chain *chain, const pel_units *unit) {
    const int last = unit->data[unit->size - 1];
    const int32_t orders[] = {last % 16, -(last % 16), INT32_MAX - last % 4, INT32_MIN + last % 4};
    if (pel_unit_is_slice(unit))
        pel_hevc_take_slice(chain, unit, orders[last / 64]);
    else
        pel_hevc_take_header(chain, unit);
    REQUIRE(chain->kept_count <= PEL_HEVC_MAX_KEPT + 1 && chain->list_count <= PEL_HEVC_MAX_LISTS);
}

/* Each unit is copied, so that the sanitizers see a read beyond its end. */
static void take_units(pel_units units) {
    pel_h264_chain h264 = {0};
    pel_hevc_chain hevc = {0};
    while (pel_units_next(&units)) {
        uint8_t *copy = malloc(units.size);
        REQUIRE(copy);
        pel_units unit = units;
        unit.data = memcpy(copy, units.data, units.size);
        if (units.codec == AV_CODEC_ID_H264)
            take_h264(&h264, &unit);
        else
            take_hevc(&hevc, &unit);
        free(copy);
    }
}

/* The first bytes stand for what a header would say. What is rewritten has sound tiles again. */
static void take_tiles(const uint8_t *data, size_t size) {
    const pel_vp9_picture picture = {.data = {data, size},
                                     .header_size = data[0],
                                     .probabilities_size = data[1],
                                     .width = data[2],
                                     .height = data[3],
                                     .log2_tile_columns = data[4] % 8,
                                     .log2_tile_rows = data[5] % 4};
    pel_byte_stream once = {0}, twice = {0};
    if (pel_vp9_pad_tiles(&picture, &once) || pel_vp9_make_blank(&picture, &once)) {
        pel_vp9_picture rewritten = picture;
        rewritten.data = (pel_bytes){once.data, once.size};
        REQUIRE(pel_vp9_pad_tiles(&rewritten, &twice));
    }
    av_free(once.data);
    av_free(twice.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const pel_bytes bytes = {data, size};
    take_units(pel_units_of_headers(AV_CODEC_ID_H264, bytes));
    take_units(pel_units_of_headers(AV_CODEC_ID_HEVC, bytes));
    pel_hevc_may_crop_origin(pel_units_of_headers(AV_CODEC_ID_HEVC, bytes));
    if (size >= 6)
        take_tiles(data, size);
    return 0;
}
