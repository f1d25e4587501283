/* One thread decodes one block's coefficients, from the places that indexing found. */
#ifndef PEL_CODECS_JPEG_DECODE_BLOCK_CUH
#define PEL_CODECS_JPEG_DECODE_BLOCK_CUH

#include "codecs/jpeg/decode/huffman.cuh"

/* Coefficient k of a thread's block is own[k * PEL_IDCT_THREADS]. Two warps share each word, so
 * that the lanes of one are in different banks whatever coefficients they are at. */
PEL_DEVICE int16_t *own_coefficients(int16_t *all) {
    const uint32_t thread = threadIdx.x;
    return all + thread / 64 * 64 + thread % 32 * 2 + thread / 32 % 2;
}

/* Past the end of its segment it reads zeros. A word is loaded a step before it is needed. */
struct bit_reader {
    const uint32_t *words;
    uint32_t end_word, position;
    uint32_t high, low, ahead;

    __device__ __forceinline__ uint32_t load(uint32_t index) const {
        return index < end_word ? __ldg(words + index) : 0;
    }
    __device__ __forceinline__ void start() {
        high = big_endian(load(position / 32));
        low = big_endian(load(position / 32 + 1));
        ahead = load(position / 32 + 2);
    }
    __device__ __forceinline__ uint32_t window() const {
        return __funnelshift_l(low, high, position);
    }
    __device__ __forceinline__ void skip(uint32_t bits) {
        const bool crosses = ((position + bits) ^ position) & 32; /* `bits` is at most 32 */
        position += bits;
        high = crosses ? low : high;
        low = crosses ? big_endian(ahead) : low;
        ahead = crosses ? 0 : ahead;
        if (crosses & (position / 32 + 2 < end_word))
            ahead = __ldg(words + position / 32 + 2);
    }
};

/* A run past the end of the block puts its value last, as in libjpeg-turbo. The symbols without a
 * value store a zero where nothing has been stored yet. The inner loop has no branch. */
PEL_DEVICE void decode_ac(bit_reader reader, const uint16_t *symbols, const uint8_t *table,
                          int16_t *own) {
    for (uint32_t coefficient = 0; coefficient < 63;) {
        uint32_t window = reader.window(), symbol = symbols[lookup_index(window)];
        if (symbol == 0)
            symbol = search_symbol(table, window, PEL_TABLE_AC);
        do {
            const int value = read_value(window, code_bits(symbol), value_bits(symbol));
            coefficient = min(coefficient + advance_of(symbol), 63u);
            reader.skip(code_bits(symbol) + value_bits(symbol));
            window = reader.window();
            symbol = symbols[lookup_index(window)];
            own[coefficient * PEL_IDCT_THREADS] = (int16_t)value;
        } while ((coefficient < 63) & (symbol != 0));
    }
}

/* Of the DC differences in the scan before a subsequence. */
PEL_DEVICE uint64_t dc_sum_before(uint8_t *arena, const pel_scan_job &scan, uint32_t index) {
    return in_arena<uint64_t>(arena, scan.group_dc_sums)[index / PEL_GROUP_SIZE] +
           in_arena<uint64_t>(arena, scan.dc_sums)[index];
}

PEL_DEVICE uint32_t place_in_scan(pel_block_order order, uint32_t x, uint32_t y) {
    return (y / order.vertical * order.mcu_columns + x / order.horizontal) * order.mcu_blocks +
           order.first_in_mcu + y % order.vertical * order.horizontal + x % order.horizontal;
}

/* From a sequential scan, or a progressive file's first of the DC. */
PEL_DEVICE void decode_block(uint8_t *arena, const pel_idct_job &job, uint32_t x, uint32_t y,
                             const uint16_t *symbols, const uint8_t *table, int16_t *own) {
    const pel_scan_job &scan = job.scan;
    const uint32_t block = place_in_scan(job.order, x, y);
    const uint32_t number = scan.segment_count > 1 ? block / scan.segment_blocks : 0;
    const pel_segment segment = in_arena<pel_segment>(arena, scan.segments)[number];
    if (block - number * scan.segment_blocks >= segment.decoded_blocks)
        return;
    const uint2 packed = __ldg(in_arena<uint2>(arena, scan.entries) + block);
    const pel_block_entry entry = {packed.x, (uint16_t)packed.y, (uint16_t)(packed.y >> 16)};
    const uint32_t base = 32 * segment.first_word;
    bit_reader reader = {in_arena<uint32_t>(arena, scan.stream),
                         PEL_CEIL_DIV(base + segment.bits, 32),
                         entry.position,
                         0,
                         0,
                         0};
    reader.start();

    /* The last subsequence also owns the blocks that start past the end of the data. */
    const uint32_t start = min(entry.position - entry.dc_bits - base, max(segment.bits, 1u) - 1);
    const uint32_t first = segment.first_subsequence;
    const uint64_t before = dc_sum_before(arena, scan, first + start / PEL_SUBSEQUENCE_BITS) -
                            (number ? dc_sum_before(arena, scan, first) : 0) + DC_BIAS;
    if (job.block_size > 1 && scan.band.last > 0)
        decode_ac(reader, symbols, table, own);
    /* The two biases cancel. */
    const uint32_t shift = 16 * pel_field_at(scan.components, job.order.first_in_mcu);
    own[0] = (int16_t)((entry.dc + (uint32_t)(before >> shift)) << scan.band.low_bit);
}

PEL_DEVICE void start_band(bit_reader reader, const pel_huffman_lookup *lookup, pel_band band,
                           int16_t *own) {
    for (uint32_t coefficient = band.first - 1u; coefficient < band.last;) {
        const uint32_t window = reader.window();
        const uint32_t symbol = band_symbol(lookup->symbols, lookup, window);
        const int value = read_value(window, code_bits(symbol), value_bits(symbol));
        reader.skip(code_bits(symbol) + value_bits(symbol));
        coefficient += advance_of(symbol);
        if (coefficient <= band.last)
            own[coefficient * PEL_IDCT_THREADS] = (int16_t)(value * (1 << band.low_bit));
    }
}

/* The threads of a warp go through the coefficients in step, each reading a code when it is due. */
PEL_DEVICE void refine_band(bit_reader reader, const pel_huffman_lookup *lookup, pel_band band,
                            bool has_codes, int16_t *own) {
    const int unit = 1 << band.low_bit;
    uint32_t zeros_left = has_codes ? 0 : END_OF_BLOCK; /* up to where `value` goes */
    int value = 0;
    for (uint32_t k = band.first; k <= band.last; k++) {
        const int known = own[k * PEL_IDCT_THREADS];
        uint32_t window = reader.window(), used = 0;
        if (zeros_left == 0) {
            const uint32_t symbol = band_symbol(lookup->symbols, lookup, window);
            value = read_value(window, code_bits(symbol), value_bits(symbol)) * unit;
            zeros_left = advance_of(symbol);
            used = code_bits(symbol) + value_bits(symbol);
        }
        const int correction = (int)(window << used) < 0 ? (known < 0 ? -unit : unit) : 0;
        zeros_left -= known == 0;
        reader.skip(used + (known != 0));
        own[k * PEL_IDCT_THREADS] = (int16_t)(known ? known + correction : zeros_left ? 0 : value);
    }
}

/* A bit for each block, in segments of the same size. */
PEL_DEVICE void refine_dc(uint8_t *arena, const pel_later_scan &scan, uint32_t block,
                          int16_t *own) {
    const uint32_t segment_bits = PEL_ROUND_UP(scan.segment_blocks, 32);
    const uint32_t bit = block / scan.segment_blocks * segment_bits + block % scan.segment_blocks;
    own[0] |= (int16_t)((arena[scan.stream + bit / 8] >> (7 - bit % 8) & 1) << scan.band.low_bit);
}

PEL_DEVICE void apply_later_scan(uint8_t *arena, const pel_later_scan &scan, uint32_t x, uint32_t y,
                                 int16_t *own) {
    const uint32_t block = place_in_scan(scan.order, x, y);
    if (scan.band.kind == PEL_SCAN_DC_REFINE) {
        refine_dc(arena, scan, block, own);
        return;
    }
    const uint32_t entry = __ldg(in_arena<uint32_t>(arena, scan.entries) + block);
    const pel_huffman_lookup *lookup = in_arena<pel_huffman_lookup>(arena, scan.lookup);
    bit_reader reader = {
        in_arena<uint32_t>(arena, scan.stream), scan.stream_words, entry / 4, 0, 0, 0};
    reader.start();
    if (scan.band.kind == PEL_SCAN_AC_REFINE)
        refine_band(reader, lookup, scan.band, entry & PEL_BLOCK_HAS_CODES, own);
    else if (entry & PEL_BLOCK_HAS_CODES)
        start_band(reader, lookup, scan.band, own);
}

#endif
