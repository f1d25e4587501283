"""Video planes to RGB, against OpenCV and against the standards' formulas in float64."""

import cv2
import numpy as np
import pytest
from helpers import Guarded, assert_same, random_image, random_sizes

import isopel

RED_AND_BLUE = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
SUBSAMPLINGS = [(2, 2), (2, 1), (1, 2), (1, 1), (4, 1), (4, 4)]


def random_planes(rng, width, height, factors, bits):
    chroma = (-(-height // factors[1]), -(-width // factors[0]))
    dtype = np.uint8 if bits == 8 else np.uint16
    return [
        rng.integers(1 << bits, size=size, dtype=dtype)
        for size in ((height, width), chroma, chroma)
    ]


def formula(planes, factors, bits, matrix, full):
    height, width = planes[0].shape
    y = planes[0].astype(float)
    u, v = (
        plane.repeat(factors[1], 0).repeat(factors[0], 1)[:height, :width] - 2.0 ** (bits - 1)
        for plane in planes[1:]
    )
    unit, levels = 2 ** (bits - 8), 2**bits - 1
    y = y / levels if full else (y - 16 * unit) / (219 * unit)
    u, v = (plane / (levels if full else 224 * unit) for plane in (u, v))
    red, blue = RED_AND_BLUE[matrix]
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    g = (y - red * r - blue * b) / (1 - red - blue)
    return (255 * np.dstack([r, g, b])).clip(0, 255)


def convert_guarded(rng, device, planes, layout, like, **options):
    planes = [Guarded(rng, plane, device) for plane in planes]
    return isopel.convert_yuv(
        planes, layout, out=Guarded.like(rng, like, device), **options
    ).numpy()


@pytest.mark.parametrize("layout", ["rgb", "bgr", "rgba", "bgra"])
def test_nv12_and_i420_equal_opencv(device, rng, layout):
    for half_width, half_height in [*random_sizes(rng, 6), (512, 64)]:
        y, u, v = random_planes(rng, 2 * half_width, 2 * half_height, (2, 2), 8)
        for name, chroma in (("NV12", [np.dstack([u, v])]), ("I420", [u, v])):
            frame = np.concatenate([plane.ravel() for plane in (y, *chroma)]).reshape(
                -1, y.shape[1]
            )
            expected = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2{layout.upper()}_{name}"))
            assert_same(convert_guarded(rng, device, [y, *chroma], layout, expected), expected)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", RED_AND_BLUE)
def test_every_storage_gives_the_formulas_result(device, rng, matrix, full, bits):
    options = {"matrix": matrix, "range": "full" if full else "limited", "below_black": True}
    for factors, (width, height) in zip(SUBSAMPLINGS, random_sizes(rng, 6), strict=True):
        planes = random_planes(rng, width, height, factors, bits)
        actual = isopel.convert_yuv(planes, bits=bits, device=device, **options).numpy()
        # OpenCV's rounded matrix, which 8-bit limited BT.601 shares, is the furthest out.
        assert np.abs(actual - formula(planes, factors, bits, matrix, full)).max() < 0.8
        assert_same(
            convert_guarded(rng, device, planes, "rgb", actual, bits=bits, **options), actual
        )

        y, u, v = (plane.astype(np.uint16) << 16 - bits for plane in planes)
        high = convert_guarded(
            rng, device, [y, np.dstack([u, v])], "bgr", actual, bits=bits, high_bits=True, **options
        )
        assert_same(high, actual[..., ::-1])


def test_bits_outside_a_sample_are_ignored(device, rng):
    planes = random_planes(rng, 45, 11, (2, 2), 10)
    expected = isopel.convert_yuv(planes, bits=10, device=device)
    assert_same(
        isopel.convert_yuv([plane | 0xFC00 for plane in planes], bits=10, device=device), expected
    )
    high = [plane << 6 | 63 for plane in planes]
    assert_same(isopel.convert_yuv(high, bits=10, high_bits=True, device=device), expected)


@pytest.mark.parametrize("bits", [8, 10])
def test_gray_is_luma_at_full_range(device, rng, bits):
    planes = random_planes(rng, 601, 7, (2, 2), bits)
    gray = isopel.convert_yuv(planes, "gray", bits=bits, device=device).numpy()
    assert np.abs(gray - ((planes[0] / 2 ** (bits - 8) - 16) * 255 / 219).clip(0, 255)).max() < 0.6
    assert_same(isopel.convert_yuv(planes[:1], bits=bits, device=device), np.dstack([gray] * 3))


def test_full_range_gray_is_unchanged(device, rng):
    y = random_image(rng, 300, 5, 1)
    assert_same(isopel.convert_yuv([y], "gray", range="full", device=device), y)


def test_one_array_is_not_taken_for_planes(rng):
    with pytest.raises(TypeError, match=r"such as \(y, uv\)"):
        isopel.convert_yuv(random_image(rng, 4, 6, 1))
