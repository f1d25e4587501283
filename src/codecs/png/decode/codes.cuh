/* The lookup tables of a deflate block's two Huffman codes, which a thread block builds together.
 */
#ifndef PEL_CODECS_PNG_DECODE_CODES_CUH
#define PEL_CODECS_PNG_DECODE_CODES_CUH

#include "codecs/png/decode/kernels.h"
#include "core/warp.cuh"

enum { SHORT_BITS = 10, LONGEST_BITS = PEL_DEFLATE_MAX_CODE_BITS };

/* An entry has the code's length in its lowest four bits, and a value in its high byte: a literal,
 * a match's least length above PEL_DEFLATE_MIN_MATCH, or a distance's leading bits. Between them
 * are the number of extra bits and, in the first code, NOT_LITERAL. */
enum { NOT_LITERAL = 0x80, END_OF_BLOCK = 0xe0, NO_SYMBOL = 0xf0, KIND_MASK = 0xf0 };

/* Long codes are numerically the last, so a small table that is indexed from the end holds them. */
template <int SYMBOLS> struct code_table {
    uint16_t short_codes[1 << SHORT_BITS]; /* with a length of 0 where the code is long */
    uint16_t long_codes[SYMBOLS << (LONGEST_BITS - SHORT_BITS - 1)];

    __device__ __forceinline__ uint32_t find(uint32_t bits) const {
        const uint32_t entry = short_codes[bits % (1 << SHORT_BITS)];
        return entry & 15
                   ? entry
                   : long_codes[(1 << LONGEST_BITS) - 1 - (__brev(bits) >> (32 - LONGEST_BITS))];
    }
};

/* An entry for a short literal has its length, ONE_LITERAL, and its value in the high byte. All
 * others are 0. Three entries can be added up, into their bits and their number. */
enum { ONE_LITERAL = 32 };

struct block_codes {
    uint16_t short_literals[1 << SHORT_BITS];
    code_table<PEL_PNG_SYMBOL_SLOTS> symbols;
    code_table<PEL_PNG_DISTANCE_SLOTS> distances;
};

/* A code's entries in the order of their code words. Words are compared with their first bit
 * highest, and padded to LONGEST_BITS. */
template <int SYMBOLS> struct sorted_code {
    uint32_t members[LONGEST_BITS + 1][SYMBOLS / 32]; /* a bit for each symbol of each length */
    uint16_t limits[LONGEST_BITS + 1];                /* the first word past each length */
    uint16_t ends[LONGEST_BITS + 1];                  /* the first entry past each length */
    uint16_t entries[SYMBOLS];

    __device__ uint32_t count_below(uint32_t length, uint32_t symbol) const {
        uint32_t count = 0;
#pragma unroll
        for (uint32_t word = 0; word < SYMBOLS / 32; word++)
            count += __popc(members[length][word] &
                            __funnelshift_lc(~0u, 0, max((int)(symbol - 32 * word), 0)));
        return count;
    }

    __device__ void clear() {
        for (uint32_t i = threadIdx.x; i < sizeof members / 4; i += blockDim.x)
            members[i / (SYMBOLS / 32)][i % (SYMBOLS / 32)] = 0;
    }

    __device__ void enrol(const uint8_t *lengths) {
        for (uint32_t symbol = threadIdx.x; symbol < SYMBOLS; symbol += blockDim.x)
            if (lengths[symbol])
                atomicOr(&members[lengths[symbol]][symbol / 32], 1u << symbol % 32);
    }

    /* For one whole warp. */
    __device__ void count() {
        const uint32_t length = threadIdx.x % 32;
        const uint32_t own = length <= LONGEST_BITS ? count_below(length, SYMBOLS) : 0;
        const uint32_t end = warp_sum_through(own);
        const uint32_t limit = warp_sum_through(own << LONGEST_BITS >> length);
        if (length <= LONGEST_BITS) {
            ends[length] = (uint16_t)end;
            limits[length] = (uint16_t)limit;
        }
    }

    template <typename Describe> __device__ void sort(const uint8_t *lengths, Describe describe) {
        for (uint32_t symbol = threadIdx.x; symbol < SYMBOLS; symbol += blockDim.x)
            if (const uint32_t length = lengths[symbol])
                entries[ends[length - 1] + count_below(length, symbol)] =
                    (uint16_t)(describe(symbol) | length);
    }

    __device__ uint16_t entry_of(uint32_t word) const {
        if (word >= limits[LONGEST_BITS])
            return NO_SYMBOL | 1;
        uint32_t shorter = 0;
#pragma unroll
        for (uint32_t step = 8; step > 0; step /= 2)
            shorter += word >= limits[shorter + step] ? step : 0;
        return entries[ends[shorter] + ((word - limits[shorter]) >> (LONGEST_BITS - 1 - shorter))];
    }

    __device__ void fill(code_table<SYMBOLS> &table) const {
        for (uint32_t bits = threadIdx.x; bits < 1 << SHORT_BITS; bits += blockDim.x) {
            const uint16_t entry = entry_of(__brev(bits) >> (32 - LONGEST_BITS));
            table.short_codes[bits] = (entry & 15) > SHORT_BITS ? (uint16_t)NOT_LITERAL : entry;
        }
        for (uint32_t word = limits[SHORT_BITS] + threadIdx.x; word < limits[LONGEST_BITS];
             word += blockDim.x)
            table.long_codes[(1 << LONGEST_BITS) - 1 - word] = entry_of(word);
    }
};

static __device__ uint32_t describe_symbol(uint32_t symbol) {
    if (symbol < PEL_DEFLATE_END_OF_BLOCK)
        return symbol << 8;
    if (symbol == PEL_DEFLATE_END_OF_BLOCK || symbol >= PEL_DEFLATE_SYMBOLS)
        return symbol == PEL_DEFLATE_END_OF_BLOCK ? END_OF_BLOCK : NO_SYMBOL;
    const pel_deflate_range range = pel_deflate_length_range(symbol - PEL_DEFLATE_FIRST_LENGTH);
    return (range.base - PEL_DEFLATE_MIN_MATCH) << 8 | NOT_LITERAL | range.extra_bits << 4;
}

static __device__ uint32_t describe_distance(uint32_t symbol) {
    if (symbol >= PEL_DEFLATE_DISTANCES)
        return NO_SYMBOL;
    const pel_deflate_range range = pel_deflate_distance_range(symbol);
    return (range.base - 1) >> range.extra_bits << 8 | range.extra_bits << 4;
}

/* For a whole block. It starts and ends with a barrier. */
static __device__ void build_codes(const pel_png_block_header &header, block_codes &codes) {
    __shared__ sorted_code<PEL_PNG_SYMBOL_SLOTS> symbols;
    __shared__ sorted_code<PEL_PNG_DISTANCE_SLOTS> distances;
    const uint8_t *distance_lengths = header.lengths + PEL_PNG_SYMBOL_SLOTS;
    symbols.clear();
    distances.clear();
    __syncthreads();
    symbols.enrol(header.lengths);
    distances.enrol(distance_lengths);
    __syncthreads();
    if (threadIdx.x / 32 == 0)
        symbols.count();
    if (threadIdx.x / 32 == 1)
        distances.count();
    __syncthreads();
    symbols.sort(header.lengths, [](uint32_t symbol) { return describe_symbol(symbol); });
    distances.sort(distance_lengths, [](uint32_t symbol) { return describe_distance(symbol); });
    __syncthreads();
    symbols.fill(codes.symbols);
    distances.fill(codes.distances);
    for (uint32_t bits = threadIdx.x; bits < 1 << SHORT_BITS; bits += blockDim.x) {
        const uint16_t entry = codes.symbols.short_codes[bits];
        codes.short_literals[bits] = entry & NOT_LITERAL ? 0 : entry | ONE_LITERAL;
    }
    __syncthreads();
}

#endif
