/* Reading Huffman symbols, with libjpeg-turbo's results for damaged data too. */
#ifndef PEL_CODECS_JPEG_DECODE_HUFFMAN_CUH
#define PEL_CODECS_JPEG_DECODE_HUFFMAN_CUH

#include "codecs/jpeg/decode/jobs.cuh"

/* A window is the next 32 bits of a stream, which hold any code and its value. */
PEL_DEVICE uint32_t big_endian(uint32_t word) {
    return __byte_perm(word, 0, 0x0123);
}

/* Windows below the tail are looked up by 10 bits, the others by 16. The two ranges of indexes meet
 * without a gap, so a maximum picks between them. */
enum { HEAD_BITS = 10, TAIL_START = 0xfe00, TAIL_INDEX = TAIL_START >> (16 - HEAD_BITS) };

PEL_DEVICE uint32_t lookup_index(uint32_t window) {
    return max((int)(window >> (32 - HEAD_BITS)), (int)(window >> 16) - (TAIL_START - TAIL_INDEX));
}

/* A symbol packs the length of its code, the length of its value, and how far it moves along the
 * block: END_OF_BLOCK for that. Zero stands for "not in the lookup". */
enum { END_OF_BLOCK = 64, INVALID_CODE_BITS = 17 };

PEL_DEVICE uint32_t code_bits(uint32_t symbol) {
    return symbol & 31;
}

PEL_DEVICE uint32_t value_bits(uint32_t symbol) {
    return symbol >> 5 & 15;
}

PEL_DEVICE uint32_t advance_of(uint32_t symbol) {
    return symbol >> 9;
}

/* By the table itself. An invalid code takes 17 bits and means symbol 0. */
static __device__ uint32_t search_symbol(const uint8_t *table, uint32_t window, pel_table_use use) {
    uint32_t length = 1, offset = 0, shorter_codes = 0;
    for (; length < INVALID_CODE_BITS; length++) {
        const uint32_t count = table[length - 1];
        offset = 2 * offset + (window >> (32 - length) & 1);
        if (offset < count)
            break;
        offset -= count;
        shorter_codes += count;
    }
    const uint32_t byte =
        length < INVALID_CODE_BITS ? table[PEL_CODE_LENGTHS + shorter_codes + offset] : 0;
    const uint32_t run = byte >> 4, size = byte & 15;
    if (use == PEL_TABLE_DC || (use != PEL_TABLE_LONE_DC && (size || run == 15)))
        return length | size << 5 | (run + 1) << 9;
    return length | (use == PEL_TABLE_BAND ? run : size) << 5 | END_OF_BLOCK << 9;
}

/* `symbols` is a copy of the lookup's, or its own. */
template <typename Symbol>
PEL_DEVICE uint32_t band_symbol(const Symbol *symbols, const pel_huffman_lookup *lookup,
                                uint32_t window) {
    const uint32_t symbol = symbols[lookup_index(window)];
    return symbol ? symbol : search_symbol(lookup->table, window, PEL_TABLE_BAND);
}

/* The blocks that an end of band covers, this one included. */
PEL_DEVICE uint32_t blocks_ended(uint32_t window, uint32_t symbol) {
    return __funnelshift_l(window << code_bits(symbol), 1, value_bits(symbol));
}

/* The signed value that follows a code. Only the low five bits of the lengths count. */
PEL_DEVICE int read_value(uint32_t window, uint32_t code, uint32_t size) {
    const uint32_t bits = __funnelshift_l(0, window, code);
    const int negative = (int)~bits >> 31;
    return (int)__funnelshift_l(bits, (uint32_t)negative, size) - negative;
}

/* A stride has two halves, each a byte of bits and a byte of advance. The low half passes over as
 * many symbols as the index shows. The high half passes over one, for when a block's 64th
 * coefficient is among them. Where that cannot be, it holds the length of a DC value, or a flag. */
enum { STRIDE_ENDS_BLOCK = 128, STRIDE_IS_INVALID = 1 << 23 };

PEL_DEVICE uint32_t stride_advance(uint32_t symbol) {
    return advance_of(symbol) == END_OF_BLOCK ? (uint32_t)STRIDE_ENDS_BLOCK : advance_of(symbol);
}

PEL_DEVICE uint32_t single_stride(uint32_t symbol, bool is_dc) {
    const uint32_t half = (code_bits(symbol) + value_bits(symbol)) | stride_advance(symbol) << 8;
    if (code_bits(symbol) == INVALID_CODE_BITS)
        return half | STRIDE_IS_INVALID;
    return half | (is_dc ? value_bits(symbol) : half) << 16;
}

/* A step is an AC symbol in the form that needs no masks. Shifts look at five bits only, and adding
 * it to a word moves both a position in the low bits and a coefficient in the top byte. */
enum : uint32_t { STEP_CODE_BITS = 6, STEP_VALUE_BITS = 11, STEP_UNKNOWN = 128u << 24 };

PEL_DEVICE uint32_t ac_step(uint32_t symbol) {
    if (!symbol)
        return STEP_UNKNOWN;
    return (code_bits(symbol) + value_bits(symbol)) | code_bits(symbol) << STEP_CODE_BITS |
           value_bits(symbol) << STEP_VALUE_BITS | advance_of(symbol) << 24;
}

/* A sum of DC differences has 16 bits for each component. A negative one would borrow from the
 * next; with this bias added, none does in a legal picture. */
#define DC_BIAS UINT64_C(0x8000800080008000)

#endif
