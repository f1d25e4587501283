/* One thread decodes one block's coefficients, from the places that indexing found. */
#ifndef PEL_CODECS_JPEG_DECODE_BLOCK_CUH
#define PEL_CODECS_JPEG_DECODE_BLOCK_CUH

#include "codecs/jpeg/decode/bit_reader.cuh"

/* Coefficient k of a thread's block is own[k * PEL_IDCT_THREADS]. Two warps share each word, so
 * that the lanes of one are in different banks whatever coefficients they are at. */
PEL_DEVICE int16_t *own_coefficients(int16_t *all) {
    const uint32_t thread = threadIdx.x;
    return all + thread / 64 * 64 + thread % 32 * 2 + thread / 32 % 2;
}

/* A run past the end of the block puts its value last, as in libjpeg-turbo. The symbols without a
 * value store a zero where nothing has been stored yet. The inner loop has no branch. */
PEL_DEVICE void decode_ac(bit_reader reader, const uint32_t *steps, const uint8_t *table,
                          int16_t *own) {
    enum : uint32_t { LAST = 63 };
    reader.position %= 32;
    uint32_t window = reader.window(), step = steps[lookup_index(window)];
    for (;;) {
        int value;
        for (bool going = true; going;) {
            value = read_value(window, step >> STEP_CODE_BITS, step >> STEP_VALUE_BITS);
            reader.skip(step);
            window = reader.window();
            step = steps[lookup_index(window)];
            going = reader.position < LAST << 24;
            if (going)
                own[__byte_perm(reader.position, 0, 0x4443) * PEL_IDCT_THREADS] = (int16_t)value;
        }
        if (reader.position < STEP_UNKNOWN) {
            own[LAST * PEL_IDCT_THREADS] = (int16_t)value;
            return;
        }
        reader.position -= STEP_UNKNOWN;
        step = ac_step(search_symbol(table, window, PEL_TABLE_AC));
    }
}

/* Of the DC differences in the scan before a subsequence. */
PEL_DEVICE uint64_t dc_sum_before(uint8_t *arena, const pel_scan_job &scan, uint32_t index) {
    return in_arena<uint64_t>(arena, scan.group_dc_sums)[index / PEL_GROUP_SIZE] +
           in_arena<uint64_t>(arena, scan.dc_sums)[index];
}

PEL_DEVICE uint32_t place_in_scan(pel_block_order order, uint32_t x, uint32_t y) {
    const auto in_mcus = [](uint32_t blocks, uint32_t sampling) {
        return sampling == 3 ? blocks / 3 : blocks >> sampling / 2;
    };
    const uint32_t column = in_mcus(x, order.horizontal), row = in_mcus(y, order.vertical);
    return (row * order.mcu_columns + column) * order.mcu_blocks + order.first_in_mcu +
           (y - row * order.vertical - column) * order.horizontal + x;
}

/* From a sequential scan, or a progressive file's first of the DC. */
PEL_DEVICE void decode_block(uint8_t *arena, const pel_idct_job &job, uint32_t x, uint32_t y,
                             const uint32_t *steps, const uint8_t *table, int16_t *own) {
    const pel_scan_job &scan = job.scan;
    const uint32_t block = place_in_scan(job.order, x, y);
    const uint32_t number = scan.segment_count > 1 ? block / scan.segment_blocks : 0;
    const pel_segment segment = in_arena<pel_segment>(arena, scan.segments)[number];
    if (block - number * scan.segment_blocks >= segment.decoded_blocks)
        return;
    const uint2 packed = __ldg(in_arena<uint2>(arena, scan.entries) + block);
    const pel_block_entry entry = {packed.x, (uint16_t)packed.y, (uint16_t)(packed.y >> 16)};
    const uint32_t base = 32 * segment.first_word;
    const bit_reader reader(in_arena<uint32_t>(arena, scan.stream),
                            PEL_CEIL_DIV(base + segment.bits, 32), entry.position);

    /* The last subsequence also owns the blocks that start past the end of the data. */
    const uint32_t start = min(entry.position - entry.dc_bits - base, max(segment.bits, 1u) - 1);
    const uint32_t first = segment.first_subsequence;
    const uint64_t before = dc_sum_before(arena, scan, first + start / PEL_SUBSEQUENCE_BITS) -
                            (number ? dc_sum_before(arena, scan, first) : 0) + DC_BIAS;
    if (job.block_size > 1 && scan.band.last > 0)
        decode_ac(reader, steps, table, own);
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
    const bit_reader reader(in_arena<uint32_t>(arena, scan.stream), scan.stream_words, entry / 4);
    if (scan.band.kind == PEL_SCAN_AC_REFINE)
        refine_band(reader, lookup, scan.band, entry & PEL_BLOCK_HAS_CODES, own);
    else if (entry & PEL_BLOCK_HAS_CODES)
        start_band(reader, lookup, scan.band, own);
}

#endif
