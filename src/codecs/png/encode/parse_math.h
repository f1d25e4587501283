/* From a band's filtered bytes to tokens. Each band is parsed twice, and the cheaper parse
 * wins. The first finds only runs of one byte, as zlib's Z_RLE does, which suits photos and masks.
 * The second also searches a hash table for repeats, which suits text and patterns.
 *
 * Both go greedily through windows of 32 bytes. A window's bytes are all looked up before any of
 * them enters the table, so that a warp can take them at once. The next window starts after this
 * one, or after the match that reaches out of it. */
#ifndef PEL_CODECS_PNG_ENCODE_PARSE_MATH_H
#define PEL_CODECS_PNG_ENCODE_PARSE_MATH_H

#include "codecs/png/encode/band.h"

enum {
    PEL_PNG_WINDOW = 32,
    PEL_PNG_KEY_SIZE = 6, /* the bytes that are hashed, and the shortest repeat */
    PEL_PNG_TABLE_BITS = 11,
    PEL_PNG_TABLE_SIZE = 1 << PEL_PNG_TABLE_BITS,
    PEL_PNG_HISTORY = 8192, /* bytes before the band that the table starts with */
};

/* A token is a literal, a match's length plus PEL_PNG_LENGTH_TOKEN, or the distance that follows
 * that plus PEL_PNG_DISTANCE_TOKEN. Each is coded without regard to the others. */
enum {
    PEL_PNG_LENGTH_TOKEN = PEL_DEFLATE_FIRST_LENGTH - PEL_DEFLATE_MIN_MATCH,
    PEL_PNG_SHORT_TOKENS = PEL_PNG_LENGTH_TOKEN + PEL_DEFLATE_MAX_MATCH + 1,
    PEL_PNG_DISTANCE_TOKEN = 32767,
};

PEL_INLINE uint32_t pel_png_history_size(const pel_png_source *source, uint32_t band) {
    const uint64_t before =
        pel_png_extent_of(source, band).offset - pel_png_stripe_offset(source, band);
    return (uint32_t)PEL_MIN(before, (uint64_t)PEL_PNG_HISTORY);
}

/* Of the first PEL_PNG_KEY_SIZE of eight bytes. */
PEL_INLINE uint32_t pel_png_hash(uint64_t bytes) {
    return (uint32_t)(bytes * (UINT64_C(0x9e3779b97f4b) << (64 - 8 * PEL_PNG_KEY_SIZE)) >> 32);
}

PEL_INLINE uint32_t pel_png_table_index(uint32_t hash) {
    return hash >> (32 - PEL_PNG_TABLE_BITS);
}

/* An entry has its place above 16 more bits of its hash, which spare most comparisons. A later
 * place gives a greater entry, and 0 is too far from everything. */
PEL_INLINE uint32_t pel_png_table_entry(uint32_t hash, int32_t place) {
    return (uint32_t)(place + PEL_PNG_BAND_SIZE) << 16 | (hash & 0xffff);
}

/* How far back the key of `entry` may have been seen, or 0. */
PEL_INLINE uint32_t pel_png_distance_to(uint32_t earlier, uint32_t entry) {
    const uint32_t gap = entry - earlier;
    return gap & 0x8000ffff ? 0 : gap >> 16;
}

typedef struct pel_png_match {
    uint32_t length, distance; /* a length of 0 means a literal */
} pel_png_match;

/* `span` bytes from here on are alike, and `continues` says that the one before is too. A repeat
 * costs more than a run, or a literal and a run, so it must be longer. */
PEL_INLINE pel_png_match pel_png_best_match(uint32_t span, bool continues, pel_png_match repeat) {
    const pel_png_match run = {continues && span >= PEL_DEFLATE_MIN_MATCH ? span : 0, 1};
    return repeat.length >= PEL_PNG_KEY_SIZE && repeat.length > span + 2 ? repeat : run;
}

PEL_INLINE uint32_t pel_png_length_symbol(uint32_t length) {
    const uint32_t above = length - PEL_DEFLATE_MIN_MATCH, extra = pel_png_top_bit(above | 4) - 2;
    return PEL_DEFLATE_FIRST_LENGTH + 4 * extra + (above >> extra) +
           (length == PEL_DEFLATE_MAX_MATCH);
}

PEL_INLINE uint32_t pel_png_distance_symbol(uint32_t distance) {
    const uint32_t above = distance - 1, extra = pel_png_top_bit(above | 2) - 1;
    return PEL_PNG_FIRST_DISTANCE + 2 * extra + (above >> extra);
}

PEL_INLINE uint32_t pel_png_extra_bits(uint32_t symbol) {
    if (symbol >= PEL_PNG_FIRST_DISTANCE)
        return pel_deflate_distance_range(symbol - PEL_PNG_FIRST_DISTANCE).extra_bits;
    if (symbol >= PEL_DEFLATE_FIRST_LENGTH)
        return pel_deflate_length_range(symbol - PEL_DEFLATE_FIRST_LENGTH).extra_bits;
    return 0;
}

/* A symbol's share in the cost of a parse, its place in the block's header included. */
PEL_INLINE uint32_t pel_png_parse_cost(uint32_t symbol, uint32_t count, uint32_t tokens,
                                       uint32_t matches) {
    const uint32_t total = symbol < PEL_PNG_FIRST_DISTANCE ? tokens - matches : matches;
    return pel_png_symbol_cost(count, total) +
           PEL_PNG_BIT * (count * pel_png_extra_bits(symbol) + (count ? 4 : 0));
}

/* The estimates are rough, so the search must win clearly. */
PEL_INLINE bool pel_png_search_wins(uint32_t cost_of_runs, uint32_t cost_of_search) {
    return cost_of_search + cost_of_search / 128 + 16 * PEL_PNG_BIT < cost_of_runs;
}

#endif
