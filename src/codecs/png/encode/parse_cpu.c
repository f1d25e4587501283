#include "codecs/png/encode/band_cpu.h"
#include "codecs/png/encode/parse_math.h"

#include <string.h>

typedef struct parse {
    uint32_t counts[PEL_PNG_SYMBOLS];
    uint32_t tokens, matches;
} parse;

PEL_INLINE uint64_t eight_bytes(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

PEL_INLINE uint32_t common_length(const uint8_t *a, const uint8_t *b, uint32_t limit) {
    for (uint32_t length = 0; length < limit; length += 8) {
        const uint64_t difference = eight_bytes(a + length) ^ eight_bytes(b + length);
        if (difference)
            return PEL_MIN(length + (uint32_t)__builtin_ctzll(difference) / 8, limit);
    }
    return limit;
}

/* A bit for each of a window's flags, which are 0 or 1. */
PEL_INLINE uint32_t pack_flags(const uint8_t flags[PEL_PNG_WINDOW]) {
    uint32_t bits = 0;
    for (int i = 0; i < PEL_PNG_WINDOW; i += 8)
        bits |= (uint32_t)(eight_bytes(flags + i) * UINT64_C(0x0102040810204080) >> 56) << i;
    return bits;
}

/* Where in a window a byte and the next two equal the one before. */
PEL_INLINE uint32_t find_runs(const uint8_t *bytes) {
    uint8_t flags[PEL_PNG_WINDOW];
    for (int i = 0; i < PEL_PNG_WINDOW; i++)
        flags[i] =
            !((bytes[i] ^ bytes[i - 1]) | (bytes[i] ^ bytes[i + 1]) | (bytes[i] ^ bytes[i + 2]));
    return pack_flags(flags);
}

/* Looks up a window's keys, and then enters them. Returns which have a distance. */
PEL_INLINE uint32_t find_repeats(const uint8_t *bytes, uint32_t window, uint32_t *table,
                                 uint32_t distances[PEL_PNG_WINDOW]) {
    uint32_t hashes[PEL_PNG_WINDOW], entries[PEL_PNG_WINDOW];
    uint8_t flags[PEL_PNG_WINDOW];
#pragma GCC unroll 32
    for (uint32_t i = 0; i < PEL_PNG_WINDOW; i++) {
        hashes[i] = pel_png_hash(eight_bytes(bytes + window + i));
        distances[i] = table[pel_png_table_index(hashes[i])];
    }
    for (uint32_t i = 0; i < PEL_PNG_WINDOW; i++) {
        entries[i] = pel_png_table_entry(hashes[i], (int32_t)(window + i));
        distances[i] = pel_png_distance_to(distances[i], entries[i]);
        flags[i] = distances[i] != 0;
        hashes[i] = pel_png_table_index(hashes[i]);
    }
#pragma GCC unroll 32
    for (uint32_t i = 0; i < PEL_PNG_WINDOW; i++)
        table[hashes[i]] = entries[i];
    return pack_flags(flags);
}

/* Goes in whole steps, so that few lengths need a second. A slot has room for the excess. */
PEL_INLINE uint16_t *put_literals(const uint8_t *restrict bytes, size_t count,
                                  uint16_t *restrict tokens) {
    enum { STEP = 64 };
    size_t done = 0;
    do {
        for (size_t i = 0; i < STEP; i++)
            tokens[done + i] = bytes[done + i];
    } while ((done += STEP) < count);
    return tokens + count;
}

/* Neighbours are often equal, and in one table each would wait for the one before. */
PEL_INLINE void count_literals(const uint16_t *tokens, size_t count, uint32_t *counts) {
    enum { TABLES = 4, STEP = 64, OTHER = 256 };
    uint32_t tables[TABLES][OTHER + 1] = {{0}};
    size_t done = 0;
    for (; done + STEP <= count; done += STEP) {
        uint16_t values[STEP];
        for (size_t i = 0; i < STEP; i++)
            values[i] = PEL_MIN(tokens[done + i], OTHER);
#pragma GCC unroll 64
        for (size_t i = 0; i < STEP; i++)
            tables[i % TABLES][values[i]]++;
    }
    for (; done < count; done++)
        tables[0][PEL_MIN(tokens[done], OTHER)]++;
    for (int table = 0; table < TABLES; table++)
        for (int value = 0; value < OTHER; value++)
            counts[value] += tables[table][value];
}

/* Without a table it finds only runs. */
PEL_INLINE void parse_bytes(const uint8_t *bytes, uint32_t size, bool has_history, uint32_t *table,
                            uint16_t *tokens, parse *result) {
    uint16_t *next = tokens;
    uint32_t done = 0, matches = 0, distances[PEL_PNG_WINDOW];
    for (uint32_t window = 0; window < size; window = PEL_MAX(window + PEL_PNG_WINDOW, done)) {
        const uint32_t runs = find_runs(bytes + window) & (window || has_history ? ~0U : ~1U);
        uint64_t candidates = runs | (table ? find_repeats(bytes, window, table, distances) : 0);
        if (size - window < PEL_PNG_WINDOW)
            candidates &= ~(~0U << (size - window));
        while (candidates) {
            const uint32_t i = (uint32_t)__builtin_ctzll(candidates), at = window + i;
            const uint32_t limit = PEL_MIN(size - at, PEL_DEFLATE_MAX_MATCH);
            const uint32_t span = 1 + common_length(bytes + at + 1, bytes + at, limit - 1);
            pel_png_match match = {0, table ? distances[i] : 0};
            if (match.distance && span < limit)
                match.length = common_length(bytes + at, bytes + at - match.distance, limit);
            match = pel_png_best_match(span, runs >> i & 1, match);
            candidates &= ~UINT64_C(0) << PEL_MIN(i + PEL_MAX(match.length, 1), PEL_PNG_WINDOW);
            if (!match.length)
                continue;
            next = put_literals(bytes + done, at - done, next);
            *next++ = (uint16_t)(PEL_PNG_LENGTH_TOKEN + match.length);
            *next++ = (uint16_t)(PEL_PNG_DISTANCE_TOKEN + match.distance);
            result->counts[pel_png_length_symbol(match.length)]++;
            result->counts[pel_png_distance_symbol(match.distance)]++;
            matches++;
            done = at + match.length;
        }
    }
    result->tokens = (uint32_t)(put_literals(bytes + done, size - done, next) - tokens);
    result->matches = matches;
    count_literals(tokens, result->tokens, result->counts);
}

static uint32_t cost_of(const parse *result) {
    uint32_t cost = 0;
    for (uint32_t symbol = 0; symbol < PEL_PNG_SYMBOLS; symbol++)
        cost += pel_png_parse_cost(symbol, result->counts[symbol], result->tokens, result->matches);
    return cost;
}

PEL_VECTORIZED static void parse_band(const uint8_t *bytes, uint32_t size, uint32_t history,
                                      uint16_t *run_tokens, uint16_t *search_tokens,
                                      pel_png_band *band) {
    uint32_t table[PEL_PNG_TABLE_SIZE] = {0};
    for (int32_t at = -(int32_t)history; at < 0; at++) {
        const uint32_t hash = pel_png_hash(eight_bytes(bytes + at));
        table[pel_png_table_index(hash)] = pel_png_table_entry(hash, at);
    }
    parse runs = {0}, search = {0};
    parse_bytes(bytes, size, history > 0, NULL, run_tokens, &runs);
    parse_bytes(bytes, size, history > 0, table, search_tokens, &search);

    band->searched = pel_png_search_wins(cost_of(&runs), cost_of(&search));
    const parse *winner = band->searched ? &search : &runs;
    band->token_count = winner->tokens;
    for (uint32_t symbol = 0; symbol < PEL_PNG_SYMBOLS; symbol++)
        band->counts[symbol] = (uint16_t)winner->counts[symbol];
}

/* GCC exports a cloned function that is not static, whatever its visibility. */
void pel_png_parse_cpu(const uint8_t *bytes, uint32_t size, uint32_t history, uint16_t *run_tokens,
                       uint16_t *search_tokens, pel_png_band *band) {
    parse_band(bytes, size, history, run_tokens, search_tokens, band);
}
