/* libjpeg-turbo's upsampling, for eight pixels of a row at a time. Two samples share each 32-bit
 * operation. */
#ifndef PEL_CODECS_JPEG_DECODE_UPSAMPLE_CUH
#define PEL_CODECS_JPEG_DECODE_UPSAMPLE_CUH

#include "codecs/jpeg/decode/jobs.cuh"

/* Bytes 0 and 2, or 1 and 3, in 16 bits each. */
PEL_DEVICE uint32_t even_bytes(uint32_t word) {
    return word & 0x00ff00ff;
}

PEL_DEVICE uint32_t odd_bytes(uint32_t word) {
    return __byte_perm(word, 0, 0x4341);
}

PEL_DEVICE uint32_t blend_rows(uint32_t near, uint32_t far, uint32_t bias) {
    const uint32_t even = 3 * even_bytes(near) + even_bytes(far) + bias * 0x10001;
    const uint32_t odd = 3 * odd_bytes(near) + odd_bytes(far) + bias * 0x10001;
    return __byte_perm(even >> 2, odd >> 2, 0x6240);
}

/* Four samples, and the one on each side of them. */
struct sample_run {
    uint32_t even, odd, sides;
};

PEL_DEVICE sample_run load_run(const uint8_t *row, int x, int width) {
    uint32_t word = __ldg((const uint32_t *)(row + x));
    const uint32_t left = __ldg(row + max(x - 1, 0)), right = __ldg(row + min(x + 4, width - 1));
    /* Past the edge the last real sample repeats, which `right` then is. */
    const int real = min(width - x, 4);
    word = __byte_perm(word, right, (0x3210 & ~(0xffffu << 4 * real)) | 0x4444 << 4 * real);
    return {even_bytes(word), odd_bytes(word), left | right << 16};
}

PEL_DEVICE uint2 double_across(const pel_sample_plane &plane, const uint8_t *near_row,
                               const uint8_t *far_row, int x) {
    const bool two_rows = plane.ratio_y == 2;
    const sample_run near = load_run(near_row, x, plane.width);
    const sample_run far = two_rows ? load_run(far_row, x, plane.width) : near;
    const uint32_t even = 3 * near.even + far.even, odd = 3 * near.odd + far.odd;
    const uint32_t sides = 3 * near.sides + far.sides;
    /* One row's biases, 1 and 2 in quarters, are 4 and 8 in sixteenths. */
    const uint32_t left = two_rows ? 0x80008 : 0x40004, right = two_rows ? 0x70007 : 0x80008;
    const uint32_t from_even = __byte_perm((3 * even + __byte_perm(sides, odd, 0x5410) + left) >> 4,
                                           (3 * even + odd + right) >> 4, 0x6240);
    const uint32_t from_odd =
        __byte_perm((3 * odd + even + left) >> 4,
                    (3 * odd + __byte_perm(even, sides, 0x7632) + right) >> 4, 0x6240);
    return make_uint2(__byte_perm(from_even, from_odd, 0x5410),
                      __byte_perm(from_even, from_odd, 0x7632));
}

PEL_DEVICE uint2 repeat_across(const pel_sample_plane &plane, const uint8_t *row, int x) {
    uint64_t pixels = 0;
#pragma unroll 1
    for (int i = 0; i < 8; i++)
        pixels |= (uint64_t)row[min((x + i) / plane.ratio_x, plane.width - 1)] << 8 * i;
    return make_uint2((uint32_t)pixels, (uint32_t)(pixels >> 32));
}

/* `x` is a multiple of 8. */
PEL_DEVICE uint2 upsample(const uint8_t *arena, const pel_sample_plane &plane, int x, int y) {
    const int near_y = plane.ratio_y == 3 ? y / 3 : y >> plane.ratio_y / 2;
    const uint8_t *near = arena + (plane.origin + (int64_t)near_y * plane.pitch);
    if (!plane.interpolated)
        return plane.ratio_x == 1 ? __ldg((const uint2 *)(near + x))
                                  : repeat_across(plane, near, x);
    const int far_y = y % 2 ? min(near_y + 1, plane.height - 1) : max(near_y - 1, 0);
    const uint8_t *far = near + (far_y - near_y) * plane.pitch;
    if (plane.ratio_x == 2)
        return double_across(plane, near, far, x / 2);
    const uint2 nearer = __ldg((const uint2 *)(near + x)),
                farther = __ldg((const uint2 *)(far + x));
    return make_uint2(blend_rows(nearer.x, farther.x, 1 + y % 2),
                      blend_rows(nearer.y, farther.y, 1 + y % 2));
}

#endif
