/* One thread reads the header of a deflate block that has Huffman codes. It accepts what zlib does,
 * and gives up early on bits that are no header. */
#ifndef PEL_CODECS_PNG_DECODE_BLOCK_HEADER_CUH
#define PEL_CODECS_PNG_DECODE_BLOCK_HEADER_CUH

#include "codecs/png/decode/kernels.h"
#include "core/launch.cuh"

static __device__ __forceinline__ uint32_t peek_bits(const uint32_t *words, uint32_t at) {
    return __funnelshift_r(words[at / 32], words[at / 32 + 1], at);
}

/* Each byte of these speaks of the codes that are no longer than its index. */
struct precode {
    uint64_t limits; /* the first word past them, with its first bit highest, in seven bits */
    uint64_t ends;   /* how many they are */
    uint8_t sorted[PEL_DEFLATE_PRECODE_SYMBOLS];
};

static __device__ __forceinline__ uint32_t byte_of(uint64_t bytes, uint32_t index) {
    return __byte_perm((uint32_t)bytes, (uint32_t)(bytes >> 32), index) & 255;
}

/* `fields` has three bits for each symbol, in the header's order. False if the code is not full. */
static __device__ __forceinline__ bool sort_precode(uint64_t fields, precode &code) {
    constexpr uint8_t order[] = PEL_DEFLATE_PRECODE_ORDER;
    uint64_t lengths = 0, counts = 0;
#pragma unroll
    for (int i = 0; i < PEL_DEFLATE_PRECODE_SYMBOLS; i++) {
        const uint64_t length = fields >> 3 * i & 7;
        lengths |= length << 3 * order[i];
        counts += 1ull << 8 * length;
    }
    uint32_t limit = 0;
    code.limits = 0;
#pragma unroll
    for (uint32_t length = 1; length <= PEL_DEFLATE_MAX_PRECODE_BITS; length++) {
        limit += byte_of(counts, length) << (PEL_DEFLATE_MAX_PRECODE_BITS - length);
        code.limits |= (uint64_t)limit << 8 * length;
    }
    code.ends = (counts & ~255ull) * 0x0101010101010101;
    uint64_t next = code.ends << 8;
    for (uint8_t symbol = 0; symbol < PEL_DEFLATE_PRECODE_SYMBOLS; symbol++, lengths >>= 3)
        if (const uint32_t length = lengths & 7) {
            code.sorted[byte_of(next, length)] = symbol;
            next += 1ull << 8 * length;
        }
    return limit == 1 << PEL_DEFLATE_MAX_PRECODE_BITS;
}

/* Compares the word with all limits at once. */
static __device__ __forceinline__ uint32_t read_presymbol(const precode &code, uint32_t bits,
                                                          uint32_t &length) {
    const uint32_t word = __brev(bits) >> (32 - PEL_DEFLATE_MAX_PRECODE_BITS);
    const uint32_t tops = 0x80808080, spread = word * 0x01010101 + tops;
    length = __popc(((spread - (uint32_t)code.limits) & tops) |
                    ((spread - (uint32_t)(code.limits >> 32)) & tops) >> 1);
    const uint32_t rank =
        (word - byte_of(code.limits, length - 1)) >> (PEL_DEFLATE_MAX_PRECODE_BITS - length);
    return code.sorted[byte_of(code.ends, length - 1) + rank];
}

/* The run-length coded lengths of both codes, which one run may span. */
struct length_reader {
    const uint32_t *words;
    uint32_t at, value, repeats;

    /* Reads `count` lengths. True if they make a full code, or one of at most a single bit. */
    __device__ __forceinline__ bool read(const precode &code, uint32_t count, uint8_t *lengths) {
        const uint32_t full = 1 << PEL_DEFLATE_MAX_CODE_BITS;
        uint32_t taken = 0, all = 0;
        for (uint32_t i = 0; i < count; i++, repeats--) {
            if (repeats == 0) {
                const uint32_t bits = peek_bits(words, at);
                uint32_t used;
                const uint32_t symbol = read_presymbol(code, bits, used);
                const uint32_t extra = symbol < 16 ? 0 : symbol == 18 ? 7 : symbol - 14;
                repeats = (symbol < 16    ? 1
                           : symbol == 18 ? 11
                                          : 3) +
                          (bits >> used & ((1 << extra) - 1));
                value = symbol < 16 ? symbol : symbol == 16 ? value : 0;
                at += used + extra;
            }
            taken += (full >> value) % full;
            all |= value;
            if (taken > full || value > PEL_DEFLATE_MAX_CODE_BITS)
                return false;
            lengths[i] = (uint8_t)value;
        }
        return taken == full || all <= 1;
    }
};

static __device__ void give_fixed_lengths(pel_png_block_header &header) {
    for (uint32_t i = 0; i < sizeof header.lengths; i++)
        header.lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
}

/* False for a stored block too. It may read PEL_PNG_STREAM_PADDING bytes on from `at`. */
static __device__ bool read_block_header(const uint32_t *words, uint32_t at,
                                         pel_png_block_header &header) {
    const uint32_t bits = peek_bits(words, at), type = bits >> 1 & 3;
    header = {};
    header.start = at;
    header.is_last = bits & 1;
    if (type == PEL_DEFLATE_FIXED) {
        header.symbols_start = at + 3;
        give_fixed_lengths(header);
        return true;
    }
    const uint32_t symbols = PEL_DEFLATE_FIRST_LENGTH + (bits >> 3 & 31);
    const uint32_t distances = 1 + (bits >> 8 & 31), field_bits = 3 * (4 + (bits >> 13 & 15));
    const uint64_t fields = (uint64_t)peek_bits(words, at + 49) << 32 | peek_bits(words, at + 17);
    precode code;
    if (type != PEL_DEFLATE_DYNAMIC || symbols > PEL_DEFLATE_SYMBOLS ||
        distances > PEL_DEFLATE_DISTANCES ||
        !sort_precode(fields & ((1ull << field_bits) - 1), code))
        return false;
    const uint32_t nothing_to_repeat = PEL_DEFLATE_MAX_CODE_BITS + 1;
    length_reader reader = {words, at + 17 + field_bits, nothing_to_repeat, 0};
    const bool valid = reader.read(code, symbols, header.lengths) &&
                       header.lengths[PEL_DEFLATE_END_OF_BLOCK] > 0 &&
                       reader.read(code, distances, header.lengths + PEL_PNG_SYMBOL_SLOTS);
    header.symbols_start = reader.at;
    return valid && reader.repeats == 0;
}

#endif
