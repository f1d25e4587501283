/* From a block's samples to its quantised coefficients, in one thread's registers. The DCT is that
 * of Loeffler, Ligtenberg and Moschytz, with libjpeg-turbo's 13-bit constants and rounding. */
#ifndef PEL_CODECS_JPEG_ENCODE_TRANSFORM_CUH
#define PEL_CODECS_JPEG_ENCODE_TRANSFORM_CUH

#include "codecs/jpeg/encode/samples.cuh"

/* Coefficients lie in pairs at the end of their block's column. The block's codes grow from its
 * start, and at their longest they only just fail to catch up. */
enum { FIRST_COEFFICIENT_WORD = PEL_SLOT_WORDS - 32 };

/* Rows leave with two bits of fraction, which the columns take off again. */
template <bool ROWS> static __device__ __forceinline__ void transform_line(int *line) {
    const int step = ROWS ? 1 : 8, shift = ROWS ? 11 : 15, half = 1 << (shift - 1);
    int sums[4], gaps[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        sums[i] = line[i * step] + line[(7 - i) * step];
        gaps[i] = line[i * step] - line[(7 - i) * step];
    }

    const int outer = sums[0] + sums[3], inner = sums[1] + sums[2];
    line[0] = ROWS ? 4 * (outer + inner) : (outer + inner + 2) >> 2;
    line[4 * step] = ROWS ? 4 * (outer - inner) : (outer - inner + 2) >> 2;
    const int outer_gap = sums[0] - sums[3], inner_gap = sums[1] - sums[2];
    line[2 * step] = (half + 10703 * outer_gap + 4433 * inner_gap) >> shift;
    line[6 * step] = (half + 4433 * outer_gap - 10704 * inner_gap) >> shift;

    /* The odd part's butterflies, multiplied out: a multiply-add costs what an addition does. */
    const int weights[4][4] = {{11363, 9633, 6437, 2260},
                               {9633, -2259, -11362, -6436},
                               {6437, -11362, 2261, 9633},
                               {2260, -6436, 9633, -11363}};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int sum = half;
#pragma unroll
        for (int j = 0; j < 4; j++)
            sum += weights[i][j] * gaps[j];
        line[(2 * i + 1) * step] = sum >> shift;
    }
}

/* Divides, rounding halves away from zero because the reciprocal is a little too large. Adding
 * 1.5 * 2^23 leaves the quotient in the low 16 bits. */
static __device__ __forceinline__ uint32_t quantize(int value, float reciprocal) {
    return __float_as_uint(fmaf((float)value, reciprocal, 12582912.0F));
}

/* Which coefficients are not zero: the top bit of the first word is the first in zigzag order. */
struct block_summary {
    uint32_t present[2];
    int dc;
};

static __device__ __forceinline__ block_summary transform_block(uint32_t *block,
                                                                const float *reciprocals) {
    int values[64];
#pragma unroll
    for (int i = 0; i < 64; i++)
        values[i] = (int)__byte_perm(block[i / 4 * WORD_STRIDE], 0, 0x4440 + i % 4);
#pragma unroll
    for (int i = 0; i < 8; i++)
        transform_line<true>(values + 8 * i);
#pragma unroll
    for (int i = 0; i < 8; i++)
        transform_line<false>(values + i);
    values[0] -= 64 * 128; /* centring the samples changes nothing else */

    const uint8_t zigzag[64] = PEL_ZIGZAG_ORDER;
    block_summary summary = {{0, 0}, 0};
#pragma unroll
    for (int quarter = 0; quarter < 4; quarter++) {
        uint32_t flags = 0;
#pragma unroll
        for (int word = 8 * quarter; word < 8 * quarter + 8; word++) {
            const int first = zigzag[2 * word], second = zigzag[2 * word + 1];
            const uint32_t pair =
                __byte_perm(quantize(values[first], reciprocals[first]),
                            quantize(values[second], reciprocals[second]), 0x5410);
            block[(FIRST_COEFFICIENT_WORD + word) * WORD_STRIDE] = pair;
            flags = 4 * flags + __vminu2(pair, 0x10001);
            if (word == 0)
                summary.dc = (int16_t)pair;
        }
        summary.present[quarter / 2] |= ((flags << 1 | flags >> 16) & 0xffff)
                                        << (quarter % 2 ? 0 : 16);
    }
    return summary;
}

#endif
