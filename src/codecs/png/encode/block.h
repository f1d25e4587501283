/* Groups bands into deflate blocks, and gives each block its type, its codes and its header. */
#ifndef PEL_CODECS_PNG_ENCODE_BLOCK_H
#define PEL_CODECS_PNG_ENCODE_BLOCK_H

#include "codecs/png/encode/huffman.h"
#include "codecs/png/encode/stream.h"

enum { PEL_PNG_BLOCK_TOKENS = PEL_PNG_BAND_SIZE };

/* The header matters in a file of one small block, which tries each kind of codes. Other blocks get
 * fitted ones. */
enum { PEL_PNG_SMALL_BLOCK_LITERALS = 14000 };
enum { PEL_PNG_FIXED_CODES, PEL_PNG_SMOOTHED_CODES, PEL_PNG_FITTED_CODES, PEL_PNG_KINDS_OF_CODES };

/* The precode's symbols for the length before, 3 to 6 times, and for 3 to 10 or 11 to 138 zeros. */
enum { PEL_PNG_REPEAT = 16, PEL_PNG_FEW_ZEROS, PEL_PNG_MANY_ZEROS };

typedef struct pel_png_block_work {
    pel_huffman_work huffman;
    uint32_t counts[PEL_PNG_SYMBOLS], weights[PEL_PNG_SYMBOLS];
    uint8_t lengths[PEL_PNG_SYMBOLS];

    /* A dynamic header lists so many lengths of each alphabet, as `items` for the precode. */
    uint32_t listed_symbols, listed_distances;
    uint32_t item_count;
    uint16_t items[PEL_PNG_SYMBOLS]; /* a symbol, under the value of its extra bits */
    uint32_t precode_counts[PEL_DEFLATE_PRECODE_SYMBOLS], precodes[PEL_DEFLATE_PRECODE_SYMBOLS];
    uint8_t precode_lengths[PEL_DEFLATE_PRECODE_SYMBOLS];
} pel_png_block_work;

/* A block is the largest aligned group of 2^n bands that has few enough tokens, which needs no
 * pass over the image. Returns how many bands the block has that starts at `first` of a stripe's
 * `count`, or 0 if none starts there. */
PEL_TEAM uint32_t pel_png_block_size(const pel_png_band *stripe, uint32_t count, uint32_t first) {
    uint32_t size = 1;
    for (; size < count; size *= 2) {
        const uint32_t start = first & ~(2 * size - 1);
        uint32_t tokens = 0;
        PEL_TEAM_FOR (i, PEL_MIN(2 * size, count - start))
            tokens += stripe[start + i].token_count;
        if (pel_team_sum(tokens) > PEL_PNG_BLOCK_TOKENS)
            break;
        if (start != first)
            return 0;
    }
    return PEL_MIN(size, count - first);
}

PEL_TEAM uint32_t pel_png_listed_length(const pel_png_block_work *work, uint32_t index) {
    const uint32_t gap = PEL_PNG_FIRST_DISTANCE - work->listed_symbols;
    return work->lengths[index < work->listed_symbols ? index : index + gap];
}

PEL_TEAM void pel_png_list_lengths(pel_png_block_work *work) {
    uint32_t symbols = PEL_DEFLATE_SYMBOLS, distances = PEL_DEFLATE_DISTANCES, items = 0;
    while (!work->lengths[symbols - 1])
        symbols--;
    while (!work->lengths[PEL_PNG_FIRST_DISTANCE + distances - 1])
        distances--;
    work->listed_symbols = symbols;
    work->listed_distances = distances;
    for (uint32_t symbol = 0; symbol < PEL_DEFLATE_PRECODE_SYMBOLS; symbol++)
        work->precode_counts[symbol] = 0;

    for (uint32_t at = 0, before = 0; at < symbols + distances;) {
        const uint32_t length = pel_png_listed_length(work, at);
        const uint32_t most = !length ? 138 : length == before ? 6 : 1;
        uint32_t run = 1, item = length;
        while (run < most && at + run < symbols + distances &&
               pel_png_listed_length(work, at + run) == length)
            run++;
        if (run >= 11)
            item = PEL_PNG_MANY_ZEROS | (run - 11) << 8;
        else if (run >= 3)
            item = (length ? PEL_PNG_REPEAT : PEL_PNG_FEW_ZEROS) | (run - 3) << 8;
        at += run >= 3 ? run : 1;
        before = length;
        work->items[items++] = (uint16_t)item;
        work->precode_counts[item & 255]++;
    }
    work->item_count = items;
}

typedef struct pel_png_header_writer {
    uint32_t *words;
    uint32_t bits, pending;
} pel_png_header_writer;

PEL_TEAM void pel_png_put_header(pel_png_header_writer *writer, uint32_t value, uint32_t count) {
    const uint32_t filled = writer->bits % 32;
    writer->pending |= value << filled;
    if (filled + count >= 32) {
        writer->words[writer->bits / 32] = writer->pending;
        writer->pending = value >> (32 - filled);
    }
    writer->bits += count;
}

PEL_TEAM void pel_png_write_dynamic_header(const pel_png_block_work *work, bool is_last,
                                           pel_png_block *block) {
    const uint8_t order[] = PEL_DEFLATE_PRECODE_ORDER;
    uint32_t listed = PEL_DEFLATE_PRECODE_SYMBOLS;
    while (listed > 4 && !work->precode_lengths[order[listed - 1]])
        listed--;
    pel_png_header_writer writer = {block->header, 0, 0};
    pel_png_put_header(&writer, is_last | PEL_DEFLATE_DYNAMIC << 1, 3);
    pel_png_put_header(&writer, work->listed_symbols - PEL_DEFLATE_FIRST_LENGTH, 5);
    pel_png_put_header(&writer, work->listed_distances - 1, 5);
    pel_png_put_header(&writer, listed - 4, 4);
    for (uint32_t i = 0; i < listed; i++)
        pel_png_put_header(&writer, work->precode_lengths[order[i]], 3);
    for (uint32_t i = 0; i < work->item_count; i++) {
        const uint32_t symbol = work->items[i] & 255, code = work->precodes[symbol];
        const uint32_t extra = symbol < PEL_PNG_REPEAT        ? 0
                               : symbol == PEL_PNG_MANY_ZEROS ? 7
                                                              : symbol - PEL_PNG_REPEAT + 2;
        pel_png_put_header(&writer, (code & 0xffff) | work->items[i] >> 8 << (code >> 16),
                           (code >> 16) + extra);
    }
    block->header[writer.bits / 32] = writer.pending;
    block->header_bits = writer.bits;
}

/* Rare literals that share their counts with their neighbours get codes of one length, which the
 * header lists cheaply. */
PEL_TEAM uint32_t pel_png_smoothed_count(const uint32_t *counts, uint32_t symbol) {
    enum { REACH = 3, RARE = 24 };
    if (symbol >= PEL_DEFLATE_END_OF_BLOCK || counts[symbol] > RARE)
        return (2 * REACH + 1) * counts[symbol];
    uint32_t sum = 0;
    for (uint32_t other = symbol - REACH; other != symbol + REACH + 1; other++)
        sum += PEL_MIN(counts[other % 256], (uint32_t)RARE);
    return sum;
}

/* The bits of the block's symbols under `lengths`. */
PEL_TEAM uint32_t pel_png_coded_bits(const pel_png_block_work *work) {
    uint32_t bits = 0;
    PEL_TEAM_FOR (symbol, PEL_PNG_SYMBOLS)
        bits += work->counts[symbol] * (work->lengths[symbol] + pel_png_extra_bits(symbol));
    return pel_team_sum(bits);
}

PEL_TEAM void pel_png_fit_codes(pel_png_block_work *work, bool smoothed, bool is_last,
                                pel_png_block *block) {
    PEL_TEAM_FOR (symbol, PEL_PNG_SYMBOLS)
        work->weights[symbol] =
            smoothed ? pel_png_smoothed_count(work->counts, symbol) : work->counts[symbol];
    pel_team_meet();
    for (uint32_t first = 0; first < PEL_PNG_SYMBOLS; first += PEL_PNG_FIRST_DISTANCE)
        pel_huffman_lengths(&work->huffman, work->weights + first,
                            first ? PEL_PNG_SYMBOLS - first : (uint32_t)PEL_PNG_FIRST_DISTANCE,
                            PEL_DEFLATE_MAX_CODE_BITS, work->lengths + first);
    if (PEL_TEAM_MEMBER == 0)
        pel_png_list_lengths(work);
    pel_team_meet();
    pel_huffman_lengths(&work->huffman, work->precode_counts, PEL_DEFLATE_PRECODE_SYMBOLS,
                        PEL_DEFLATE_MAX_PRECODE_BITS, work->precode_lengths);
    pel_huffman_codes(&work->huffman, work->precode_lengths, PEL_DEFLATE_PRECODE_SYMBOLS,
                      work->precodes);
    if (PEL_TEAM_MEMBER == 0)
        pel_png_write_dynamic_header(work, is_last, block);
}

PEL_TEAM void pel_png_fix_codes(pel_png_block_work *work, bool is_last, pel_png_block *block) {
    PEL_TEAM_FOR (symbol, PEL_PNG_SYMBOLS)
        work->lengths[symbol] = symbol >= PEL_PNG_FIRST_DISTANCE ? 5
                                : symbol >= 144 && symbol < 256  ? 9
                                : symbol >= 256 && symbol < 280  ? 7
                                                                 : 8;
    if (PEL_TEAM_MEMBER == 0) {
        block->header[0] = is_last | PEL_DEFLATE_FIXED << 1;
        block->header_bits = 3;
    }
}

/* Fills in `lengths` and the block's header, and returns the block's bits. */
PEL_TEAM uint32_t pel_png_try_codes(pel_png_block_work *work, int kind, bool is_last,
                                    pel_png_block *block) {
    pel_team_meet();
    if (kind == PEL_PNG_FIXED_CODES)
        pel_png_fix_codes(work, is_last, block);
    else
        pel_png_fit_codes(work, kind == PEL_PNG_SMOOTHED_CODES, is_last, block);
    pel_team_meet();
    return block->header_bits + pel_png_coded_bits(work);
}

/* From `counts` to the block's header and codes. Returns the block's bits. */
PEL_TEAM uint32_t pel_png_choose_codes(pel_png_block_work *work, bool is_small, bool is_last,
                                       pel_png_block *block) {
    int best = PEL_PNG_FITTED_CODES;
    uint32_t least = UINT32_MAX;
    for (int kind = 0; is_small && kind < PEL_PNG_KINDS_OF_CODES; kind++) {
        const uint32_t bits = pel_png_try_codes(work, kind, is_last, block);
        best = bits < least ? kind : best;
        least = PEL_MIN(bits, least);
    }
    if (!is_small || best != PEL_PNG_KINDS_OF_CODES - 1)
        least = pel_png_try_codes(work, best, is_last, block);
    pel_huffman_codes(&work->huffman, work->lengths, PEL_PNG_FIRST_DISTANCE, block->codes);
    pel_huffman_codes(&work->huffman, work->lengths + PEL_PNG_FIRST_DISTANCE,
                      PEL_PNG_SYMBOLS - PEL_PNG_FIRST_DISTANCE,
                      block->codes + PEL_PNG_FIRST_DISTANCE);
    return least;
}

/* If a block starts at the image's band `index`, which is `bands[0]`, this fills in `block`,
 * and tells its bands their bits. */
PEL_TEAM void pel_png_plan_block(const pel_png_source *source, uint32_t index, pel_png_band *bands,
                                 pel_png_block *block, pel_png_block_work *work) {
    const uint32_t in_stripe = index % PEL_PNG_STRIPE_BANDS;
    const uint32_t stripe_size =
        PEL_MIN(source->bands - (index - in_stripe), (uint32_t)PEL_PNG_STRIPE_BANDS);
    const uint32_t size = pel_png_block_size(bands - in_stripe, stripe_size, in_stripe);
    if (!size)
        return;
    uint32_t literals = 0;
    PEL_TEAM_FOR (symbol, PEL_PNG_SYMBOLS) {
        uint32_t count = symbol == PEL_DEFLATE_END_OF_BLOCK;
        for (uint32_t i = 0; i < size; i++)
            count += bands[i].counts[symbol];
        work->counts[symbol] = count;
        literals += symbol < PEL_DEFLATE_END_OF_BLOCK ? count : 0;
    }
    const bool is_last = index + size == source->bands;
    const bool is_small =
        index == 0 && is_last && pel_team_sum(literals) <= PEL_PNG_SMALL_BLOCK_LITERALS;
    const uint32_t coded = pel_png_choose_codes(work, is_small, is_last, block);

    const pel_png_extent last = pel_png_extent_of(source, index + size - 1);
    const uint64_t bytes = last.offset + last.size - pel_png_extent_of(source, index).offset;
    const bool stored = 8 * (bytes + PEL_PNG_STORED_OVERHEAD * size) < coded;
    for (uint32_t i = 0; i < size; i++) {
        uint32_t bits = 0;
        PEL_TEAM_FOR (symbol, PEL_PNG_SYMBOLS)
            bits += bands[i].counts[symbol] * (work->lengths[symbol] + pel_png_extra_bits(symbol));
        bits = pel_team_sum(bits) + (i == 0 ? block->header_bits : 0) +
               (i == size - 1 ? work->lengths[PEL_DEFLATE_END_OF_BLOCK] : 0);
        if (PEL_TEAM_MEMBER == 0) {
            bands[i].bits = stored ? 0 : bits;
            bands[i].block = index;
            bands[i].ends_block = i == size - 1;
        }
    }
}

#endif
