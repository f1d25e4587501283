/* Reading Huffman symbols, with libjpeg-turbo's results for damaged data too. */
#ifndef PEL_CODECS_JPEG_DECODE_HUFFMAN_CUH
#define PEL_CODECS_JPEG_DECODE_HUFFMAN_CUH

#include "codecs/jpeg/decode/jobs.cuh"

/* A window is the next 32 bits of a stream, which hold any code and its value. */
static __device__ __forceinline__ uint32_t big_endian(uint32_t word) {
    return __byte_perm(word, 0, 0x0123);
}

/* Windows below the tail are looked up by 10 bits, the others by 16. The two ranges of indexes meet
 * without a gap, so a maximum picks between them. */
enum { HEAD_BITS = 10, TAIL_START = 0xfe00, TAIL_INDEX = TAIL_START >> (16 - HEAD_BITS) };

static __device__ __forceinline__ uint32_t lookup_index(uint32_t window) {
    return max((int)(window >> (32 - HEAD_BITS)), (int)(window >> 16) - (TAIL_START - TAIL_INDEX));
}

/* A symbol packs the length of its code, the length of its value, and how far it moves along the
 * block: END_OF_BLOCK for that. Zero stands for "not in the lookup". */
enum { END_OF_BLOCK = 64, INVALID_CODE_BITS = 17 };

static __device__ __forceinline__ uint32_t code_bits(uint32_t symbol) {
    return symbol & 31;
}

static __device__ __forceinline__ uint32_t value_bits(uint32_t symbol) {
    return symbol >> 5 & 15;
}

static __device__ __forceinline__ uint32_t advance_of(uint32_t symbol) {
    return symbol >> 9;
}

/* By the table itself. An invalid code takes 17 bits and means symbol 0. */
static __device__ uint32_t search_symbol(const uint8_t *table, uint32_t window, bool is_dc) {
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
    const uint32_t advance = is_dc || size || run == 15 ? run + 1 : (uint32_t)END_OF_BLOCK;
    return length | size << 5 | advance << 9;
}

/* The signed value that follows a code. */
static __device__ __forceinline__ int read_value(uint32_t window, uint32_t code, uint32_t size) {
    const uint32_t bits = window << code;
    const int negative = (int)~bits >> 31;
    return (int)__funnelshift_l(bits, (uint32_t)negative, size) - negative;
}

/* A stride has two halves, each a byte of bits and a byte of advance. The low half passes over as
 * many symbols as the index shows. The high half passes over one, for when a block's 64th
 * coefficient is among them. Where that cannot be, it holds the length of a DC value, or a flag. */
enum { STRIDE_ENDS_BLOCK = 128, STRIDE_IS_INVALID = 1 << 23 };

static __device__ __forceinline__ uint32_t stride_advance(uint32_t symbol) {
    return advance_of(symbol) == END_OF_BLOCK ? (uint32_t)STRIDE_ENDS_BLOCK : advance_of(symbol);
}

static __device__ __forceinline__ uint32_t single_stride(uint32_t symbol, bool is_dc) {
    const uint32_t half = (code_bits(symbol) + value_bits(symbol)) | stride_advance(symbol) << 8;
    if (code_bits(symbol) == INVALID_CODE_BITS)
        return half | STRIDE_IS_INVALID;
    return half | (is_dc ? value_bits(symbol) : half) << 16;
}

/* A sum of DC differences has 16 bits for each component. A negative one would borrow from the
 * next; with this bias added, none does in a legal picture. */
#define DC_BIAS UINT64_C(0x8000800080008000)

#endif
