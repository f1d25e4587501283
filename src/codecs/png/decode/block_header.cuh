/* One thread reads the header of a deflate block that has Huffman codes. It accepts what zlib does,
 * and gives up early on bits that are no header. */
#ifndef PEL_CODECS_PNG_DECODE_BLOCK_HEADER_CUH
#define PEL_CODECS_PNG_DECODE_BLOCK_HEADER_CUH

#include "codecs/png/decode/kernels.h"
#include "core/launch.cuh"

static __device__ __forceinline__ uint32_t peek_bits(const uint32_t *words, uint32_t at) {
    return __funnelshift_r(words[at / 32], words[at / 32 + 1], at);
}

/* A thread's lookup table for the precode, in shared memory. Seven bits, with the first highest,
 * give a symbol times 8 plus its length. The spare word spreads threads over the banks. */
struct precode {
    uint32_t entries[(1 << PEL_DEFLATE_MAX_PRECODE_BITS) / 4 + 1];
};

/* `fields` has three bits for each symbol, in the header's order. False if the code is not full. */
static __device__ __forceinline__ bool fill_precode(uint64_t fields, precode &code) {
    constexpr uint8_t order[] = PEL_DEFLATE_PRECODE_ORDER;
    const uint32_t full = 1 << PEL_DEFLATE_MAX_PRECODE_BITS;
    uint64_t lengths = 0, taken = 0; /* a byte for each length */
    uint32_t total = 0;
#pragma unroll
    for (int i = 0; i < PEL_DEFLATE_PRECODE_SYMBOLS; i++) {
        const uint32_t length = fields >> 3 * i & 7, size = (full >> length) % full;
        lengths |= (uint64_t)length << 3 * order[i];
        taken += (uint64_t)size << 8 * length;
        total += size;
    }
    if (total != full)
        return false;
    uint64_t next = taken * 0x0101010101010100;
    for (uint32_t symbol = 0; lengths; symbol++, lengths >>= 3) {
        const uint32_t length = lengths & 7, size = (full >> length) % full;
        const uint32_t first = (uint8_t)(next >> 8 * length), entry = 8 * symbol + length;
        next += (uint64_t)size << 8 * length;
        if (size == 1 || size == 2)
            ((uint8_t *)code.entries)[first] = ((uint8_t *)code.entries)[first + size - 1] = entry;
#pragma unroll 1
        for (uint32_t i = 0; i < size / 4; i++)
            code.entries[first / 4 + i] = entry * 0x01010101;
    }
    return true;
}

/* The run-length coded lengths of both codes, which one run may span. */
struct length_reader {
    const uint32_t *next_word;
    uint32_t current, following, offset; /* two words with their bits reversed, and a place there */
    uint32_t value, repeats;

    __device__ __forceinline__ void read_run(const precode &code) {
        const uint32_t bits = __funnelshift_l(following, current, offset);
        const uint32_t entry =
            ((const uint8_t *)code.entries)[bits >> (32 - PEL_DEFLATE_MAX_PRECODE_BITS)];
        const uint32_t symbol = entry / 8, length = entry % 8;
        offset += length;
        if (symbol < 16) {
            value = symbol;
            repeats = 1;
        } else {
            const uint32_t extra = symbol == 18 ? 7 : symbol - 14;
            repeats = (symbol == 18 ? 11 : 3) + (__brev(bits << length) & ((1 << extra) - 1));
            value = symbol == 16 ? value : 0;
            offset += extra;
        }
        if (offset >= 32) {
            offset -= 32;
            current = following;
            following = __brev(__ldg(next_word++));
        }
    }

    /* Reads `count` lengths over zeros. True if they make a full code, or one of at most a bit. */
    __device__ __forceinline__ bool read(const precode &code, uint32_t count, uint8_t *lengths) {
        const uint32_t full = 1 << PEL_DEFLATE_MAX_CODE_BITS;
        uint32_t taken = 0, all = 0;
        for (uint32_t i = 0; i < count && taken <= full;) {
            if (repeats == 0)
                read_run(code);
            const uint32_t step = value ? 1 : min(repeats, count - i);
            lengths[i] = (uint8_t)value;
            taken += value ? full >> value : 0;
            all |= value;
            i += step;
            repeats -= step;
        }
        return all <= PEL_DEFLATE_MAX_CODE_BITS && (taken == full || (taken < full && all <= 1));
    }
};

static __device__ void give_fixed_lengths(pel_png_block_header &header) {
    for (uint32_t i = 0; i < sizeof header.lengths; i++)
        header.lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
}

/* False for a stored block too. It may read PEL_PNG_STREAM_PADDING bytes on from `at`. */
static __device__ bool read_block_header(const uint32_t *words, uint32_t at, precode &code,
                                         pel_png_block_header &header) {
    const uint32_t bits = peek_bits(words, at), type = bits >> 1 & 3;
    header = {};
    header.start = at;
    header.is_last = bits & 1;
    if (type == PEL_DEFLATE_FIXED) {
        header.symbols_start = at + 3;
        header.joins_fixed = !header.is_last;
        give_fixed_lengths(header);
        return true;
    }
    const uint32_t symbols = PEL_DEFLATE_FIRST_LENGTH + (bits >> 3 & 31);
    const uint32_t distances = 1 + (bits >> 8 & 31), field_bits = 3 * (4 + (bits >> 13 & 15));
    const uint64_t fields = (uint64_t)peek_bits(words, at + 49) << 32 | peek_bits(words, at + 17);
    if (type != PEL_DEFLATE_DYNAMIC || symbols > PEL_DEFLATE_SYMBOLS ||
        distances > PEL_DEFLATE_DISTANCES ||
        !fill_precode(fields & ((1ull << field_bits) - 1), code))
        return false;
    const uint32_t nothing_to_repeat = PEL_DEFLATE_MAX_CODE_BITS + 1;
    at += 17 + field_bits;
    const uint32_t *first = words + at / 32;
    length_reader reader = {first + 2, __brev(first[0]),  __brev(first[1]),
                            at % 32,   nothing_to_repeat, 0};
    const bool valid = reader.read(code, symbols, header.lengths) &&
                       header.lengths[PEL_DEFLATE_END_OF_BLOCK] > 0 &&
                       reader.read(code, distances, header.lengths + PEL_PNG_SYMBOL_SLOTS);
    header.symbols_start = 32 * (uint32_t)(reader.next_word - 2 - words) + reader.offset;
    return valid && reader.repeats == 0;
}

#endif
