#include "video/vp9.h"

#include <libavutil/intreadwrite.h>

enum { SIZE_FIELD = 4, SUPERBLOCK = 64, MOST_COLUMN_BITS = 6, MOST_ROW_BITS = 2 };

/* NVDEC takes time over every byte, so a tile gets only twice the zeros that damaged ones were seen
 * to use. A blank picture uses about 20 for each superblock. */
enum { ZEROS_FOR_TILE = 512, ZEROS_FOR_SUPERBLOCK = 8, ZEROS_FOR_BLANK_SUPERBLOCK = 64 };

static size_t count_zeros(const pel_vp9_picture *picture, size_t for_superblock) {
    const size_t columns = PEL_CEIL_DIV(picture->width, SUPERBLOCK << picture->log2_tile_columns);
    const size_t rows = PEL_CEIL_DIV(picture->height, SUPERBLOCK << picture->log2_tile_rows);
    return ZEROS_FOR_TILE + for_superblock * columns * rows;
}

static int count_tiles(const pel_vp9_picture *picture) {
    return 1 << (picture->log2_tile_columns + picture->log2_tile_rows);
}

/* An arithmetic code starts with a bit of 0. */
static bool is_code(const uint8_t *start, size_t size, const uint8_t *end) {
    return size > 0 && size <= (size_t)(end - start) && *start < 0x80;
}

static bool copy_header(const pel_vp9_picture *picture, pel_byte_stream *stream) {
    const uint8_t *data = picture->data.data;
    stream->size = 0;
    return picture->log2_tile_columns <= MOST_COLUMN_BITS &&
           picture->log2_tile_rows <= MOST_ROW_BITS && picture->header_size < picture->data.size &&
           is_code(data + picture->header_size, picture->probabilities_size,
                   data + picture->data.size) &&
           pel_byte_stream_append(stream, data, picture->header_size);
}

/* The last tile has no size, and runs to the end of the picture. */
static bool add_tile(pel_byte_stream *stream, pel_bytes tile, size_t zeros, bool is_last) {
    uint8_t size[SIZE_FIELD];
    AV_WB32(size, tile.size + zeros);
    return pel_byte_stream_append(stream, size, is_last ? 0 : sizeof size) &&
           pel_byte_stream_append(stream, tile.data, tile.size) &&
           pel_byte_stream_append(stream, NULL, zeros);
}

bool pel_vp9_pad_tiles(const pel_vp9_picture *picture, pel_byte_stream *padded) {
    const uint8_t *next = picture->data.data, *end = next + picture->data.size;
    if (!copy_header(picture, padded) ||
        !pel_byte_stream_append(padded, next + picture->header_size, picture->probabilities_size))
        return false;
    next += picture->header_size + picture->probabilities_size;
    const size_t zeros = count_zeros(picture, ZEROS_FOR_SUPERBLOCK);
    for (int left = count_tiles(picture); left > 0; left--) {
        size_t size = (size_t)(end - next);
        if (left > 1) {
            if (size < SIZE_FIELD)
                return false;
            size = AV_RB32(next);
            next += SIZE_FIELD;
        }
        if (!is_code(next, size, end) ||
            !add_tile(padded, (pel_bytes){next, size}, zeros, left == 1))
            return false;
        next += size;
    }
    return true;
}

bool pel_vp9_make_blank(const pel_vp9_picture *keyframe, pel_byte_stream *blank) {
    if (!copy_header(keyframe, blank) ||
        !pel_byte_stream_append(blank, NULL, keyframe->probabilities_size))
        return false;
    const size_t zeros = count_zeros(keyframe, ZEROS_FOR_BLANK_SUPERBLOCK);
    for (int left = count_tiles(keyframe); left > 0; left--)
        if (!add_tile(blank, (pel_bytes){0}, zeros, left == 1))
            return false;
    return true;
}
