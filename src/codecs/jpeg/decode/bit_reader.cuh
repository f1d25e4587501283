/* One thread's way through a segment. Past its end it reads zeros, as libjpeg-turbo does. */
#ifndef PEL_CODECS_JPEG_DECODE_BIT_READER_CUH
#define PEL_CODECS_JPEG_DECODE_BIT_READER_CUH

#include "codecs/jpeg/decode/huffman.cuh"

/* For positions at most 32 apart. Seeing one bit tested, the compiler takes five instructions. */
PEL_DEVICE bool are_in_different_words(uint32_t a, uint32_t b) {
#ifdef PEL_EMULATED_GPU
    return (a ^ b) & 32;
#else
    uint32_t bit;
    asm("lop3.b32 %0, %1, %2, 32, 0x28;" : "=r"(bit) : "r"(a), "r"(b));
    return bit;
#endif
}

/* A word is loaded a step before it is needed. */
struct bit_reader {
    const uint32_t *words;
    uint32_t end_word, last_word;
    uint32_t position; /* only its low six bits count here, so a caller may keep more above them */
    uint32_t high, low, ahead;

    __device__ __forceinline__ bit_reader(const uint32_t *stream, uint32_t end, uint32_t bit)
        : words(stream), end_word(end), last_word(bit / 32 + 2), position(bit),
          high(big_endian(load(bit / 32))), low(big_endian(load(bit / 32 + 1))),
          ahead(load(last_word)) {}

    __device__ __forceinline__ uint32_t window() const {
        return __funnelshift_l(low, high, position);
    }
    /* By at most 32 bits. Given one `if` for all this, the compiler would branch. */
    __device__ __forceinline__ void skip(uint32_t step) {
        const bool crosses = are_in_different_words(position, position + step);
        position += step;
        high = crosses ? low : high;
        low = crosses ? big_endian(ahead) : low;
        ahead = crosses ? 0 : ahead;
        last_word = crosses ? last_word + 1 : last_word;
        if (crosses & (last_word < end_word))
            ahead = __ldg(words + last_word);
    }

  private:
    __device__ __forceinline__ uint32_t load(uint32_t index) const {
        return index < end_word ? __ldg(words + index) : 0;
    }
};

#endif
