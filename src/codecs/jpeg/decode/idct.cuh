/* libjpeg-turbo's accurate integer inverse DCT and its reduced forms. Its products have 13 fraction
 * bits and are exact, so they can be regrouped into the plain matrices below, which suit a GPU's
 * multiply-add. Columns come first, and keep two fraction bits. */
#ifndef PEL_CODECS_JPEG_DECODE_IDCT_CUH
#define PEL_CODECS_JPEG_DECODE_IDCT_CUH

#include "codecs/jpeg/decode/jobs.cuh"

/* Eight values, STEP apart, become the first SIZE of them. `bias` rounds and centres. */
template <int SIZE, int STEP, int SHIFT> PEL_DEVICE void transform(int *v, int bias) {
    const int in0 = v[0], in1 = v[STEP], in2 = v[2 * STEP], in3 = v[3 * STEP];
    const int in4 = v[4 * STEP], in5 = v[5 * STEP], in6 = v[6 * STEP], in7 = v[7 * STEP];
    int even[4] = {}, odd[4] = {};
    if (SIZE == 8) {
        const int sum = (in0 + in4) * 8192 + bias, difference = (in0 - in4) * 8192 + bias;
        const int outer = in2 * 10703 + in6 * 4433, inner = in2 * 4433 - in6 * 10704;
        even[0] = sum + outer;
        even[1] = difference + inner;
        even[2] = difference - inner;
        even[3] = sum - outer;
        odd[0] = in1 * 11363 + in3 * 9633 + in5 * 6437 + in7 * 2260;
        odd[1] = in1 * 9633 - in3 * 2259 - in5 * 11362 - in7 * 6436;
        odd[2] = in1 * 6437 - in3 * 11362 + in5 * 2261 + in7 * 9633;
        odd[3] = in1 * 2260 - in3 * 6436 + in5 * 9633 - in7 * 11363;
    } else if (SIZE == 4) {
        const int level = in0 * 16384 + bias, wave = in2 * 15137 - in6 * 6270;
        even[0] = level + wave;
        even[1] = level - wave;
        odd[0] = in1 * 20995 + in3 * 7373 - in5 * 4926 - in7 * 4176;
        odd[1] = in1 * 8697 - in3 * 17799 + in5 * 11893 - in7 * 1730;
    } else {
        even[0] = in0 * 32768 + bias;
        odd[0] = in1 * 29692 - in3 * 10426 + in5 * 6967 - in7 * 5906;
    }
#pragma unroll
    for (int i = 0; i < SIZE / 2; i++) {
        v[i * STEP] = (even[i] + odd[i]) >> SHIFT;
        v[(SIZE - 1 - i) * STEP] = (even[i] - odd[i]) >> SHIFT;
    }
}

/* From dequantised coefficients, row by row, to SIZE rows of SIZE samples. */
template <int SIZE> PEL_DEVICE void inverse_dct(int (&block)[64], uint8_t *out, size_t pitch) {
    enum { EXTRA = SIZE == 8 ? 0 : SIZE == 4 ? 1 : 2, FIRST = 11 + EXTRA, SECOND = 18 + EXTRA };
#pragma unroll
    for (int x = 0; x < 8; x++)
        transform<SIZE, 8, FIRST>(block + x, 1 << (FIRST - 1));
#pragma unroll
    for (int y = 0; y < SIZE; y++, out += pitch) {
        int *row = block + 8 * y;
        transform<SIZE, 1, SECOND>(row, (128 << SECOND) + (1 << (SECOND - 1)));
        const uint32_t left = pack_clamped(row[0], row[1], row[2], row[3]);
        if (SIZE == 8)
            *(uint2 *)out = make_uint2(left, pack_clamped(row[4], row[5], row[6], row[7]));
        else if (SIZE == 4)
            *(uint32_t *)out = left;
        else
            *(uint16_t *)out = (uint16_t)left;
    }
}

#endif
