/* VP9's pictures, as they are rewritten for NVDEC. */
#include "clip.h"

#include "video/vp9.h"

#include <libavutil/intreadwrite.h>

enum { HEADER = 10, PROBABILITIES = 5, FIRST_TILE = HEADER + PROBABILITIES, MOST_TILES = 32 };

typedef struct sample {
    pel_vp9_picture picture;
    uint8_t data[FIRST_TILE + MOST_TILES * 24];
    size_t starts[MOST_TILES], sizes[MOST_TILES];
    int tiles;
} sample;

static void draw_sample(sample *self, uint64_t *seed) {
    const uint8_t columns = random_next(seed) % 4, rows = random_next(seed) % 3;
    for (size_t i = 0; i < sizeof self->data; i++)
        self->data[i] = (uint8_t)(1 + random_next(seed) % 127);
    size_t end = FIRST_TILE;
    self->tiles = 1 << (columns + rows);
    for (int i = 0; i < self->tiles; i++) {
        self->sizes[i] = 1 + random_next(seed) % 20;
        if (i + 1 < self->tiles) {
            AV_WB32(self->data + end, self->sizes[i]);
            end += 4;
        }
        self->starts[i] = end;
        end += self->sizes[i];
    }
    self->picture =
        (pel_vp9_picture){.data = {self->data, end},
                          .header_size = HEADER,
                          .probabilities_size = PROBABILITIES,
                          .width = (uint16_t)((256 << columns) + random_next(seed) % 99),
                          .height = (uint16_t)(1 + random_next(seed) % 300),
                          .log2_tile_columns = columns,
                          .log2_tile_rows = rows};
}

static void check_zeros(const uint8_t *start, const uint8_t *end) {
    while (start < end && !*start)
        start++;
    assert_ptr_equal(start, end);
}

/* Each tile has its own bytes unless it is blank, and then enough zeros to finish on. */
static void check_tiles(const sample *self, const pel_byte_stream *stream, bool blank) {
    const size_t superblocks = self->picture.width * self->picture.height / 4096 / self->tiles;
    const uint8_t *next = stream->data + FIRST_TILE, *end = stream->data + stream->size;
    for (int i = 0; i < self->tiles; i++) {
        const bool is_last = i + 1 == self->tiles;
        const size_t size = is_last ? (size_t)(end - next) : AV_RB32(next);
        const size_t kept = blank ? 0 : self->sizes[i];
        next += is_last ? 0 : 4;
        assert_in_range(size, kept + 256 + (blank ? 32 : 4) * superblocks, end - next);
        assert_memory_equal(next, self->data + self->starts[i], kept);
        check_zeros(next + kept, next + size);
        next += size;
    }
}

static void each_tile_is_followed_by_zeros(void **state) {
    (void)state;
    pel_byte_stream stream = {0};
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        sample drawn;
        draw_sample(&drawn, &seed);
        assert_true(pel_vp9_pad_tiles(&drawn.picture, &stream));
        assert_memory_equal(stream.data, drawn.data, FIRST_TILE);
        check_tiles(&drawn, &stream, false);
        assert_true(pel_vp9_make_blank(&drawn.picture, &stream));
        assert_memory_equal(stream.data, drawn.data, HEADER);
        check_zeros(stream.data + HEADER, stream.data + FIRST_TILE);
        check_tiles(&drawn, &stream, true);
    }
    av_free(stream.data);
}

static void a_missing_or_marked_tile_is_refused(void **state) {
    (void)state;
    pel_byte_stream stream = {0};
    for (uint64_t round = 0, seed = 2; round < 100; round++) {
        sample drawn;
        draw_sample(&drawn, &seed);
        pel_vp9_picture cut = drawn.picture;
        cut.data.size = random_next(&seed) % (drawn.starts[drawn.tiles - 1] + 1);
        assert_false(pel_vp9_pad_tiles(&cut, &stream));
        drawn.data[round % 4 ? drawn.starts[random_next(&seed) % drawn.tiles] : HEADER] |= 0x80;
        assert_false(pel_vp9_pad_tiles(&drawn.picture, &stream));
    }
    av_free(stream.data);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_tile_is_followed_by_zeros),
                                       cmocka_unit_test(a_missing_or_marked_tile_is_refused)};
    return RUN_SUITE(tests, argc, argv);
}
