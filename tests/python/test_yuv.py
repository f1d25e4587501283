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


@pytest.mark.parametrize("factors", [(2, 2), (1, 2), (2, 1), (4, 4)])
def test_interlaced_rows_take_their_own_fields_chroma(device, rng, factors):
    for width, height in [(37, 16), (8, 18), (5, 7), (4, 2), (3, 1)]:
        y, *chroma = random_planes(rng, width, height, factors, 8)
        rows = np.arange(height) // (2 * factors[1]) * 2 + np.arange(height) % 2
        rows = np.where(rows < len(chroma[0]), rows, np.maximum(rows - 2, 0))
        expected = isopel.convert_yuv([y, *(plane[rows] for plane in chroma)], device="cpu").numpy()
        actual = convert_guarded(rng, device, [y, *chroma], "rgb", expected, interlaced=True)
        assert_same(actual, expected)


PQ_M1, PQ_M2, PQ_C1, PQ_C2, PQ_C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073
CHROMATICITIES = {
    "bt709": [(0.64, 0.33), (0.30, 0.60), (0.15, 0.06)],
    "bt2020": [(0.708, 0.292), (0.170, 0.797), (0.131, 0.046)],
    "display-p3": [(0.68, 0.32), (0.265, 0.69), (0.15, 0.06)],
}


def to_xyz(primaries):
    columns = np.array([(x, y, 1 - x - y) for x, y in CHROMATICITIES[primaries]]).T
    return columns * np.linalg.solve(columns, np.array([0.3127, 0.3290, 0.3583]) / 0.3290)


def pq_from_nits(nits):
    power = (nits / 10000) ** PQ_M1
    return ((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power)) ** PQ_M2


def nits_from_pq(signal):
    power = signal ** (1 / PQ_M2)
    return 10000 * (np.maximum(power - PQ_C1, 0) / (PQ_C2 - PQ_C3 * power)) ** (1 / PQ_M1)


def tone_mapped(signal, transfer, primaries):
    """The steps that docs/video.md lists, in float64."""
    if transfer == "pq":
        nits = nits_from_pq(signal)
    else:
        bright = (np.exp((signal - HLG_C) / HLG_A) + HLG_B) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        nits = 1000 * scene**1.2
    nits = np.maximum(nits @ np.linalg.solve(to_xyz("bt709"), to_xyz(primaries)).T, 0)
    brightest = np.maximum(nits.max(-1, keepdims=True), 1e-9)
    level, white = (pq_from_nits(x) / pq_from_nits(1000) for x in (brightest.clip(0, 1000), 203))
    knee = 1.5 * white - 0.5
    t = (level - knee) / (1 - knee)
    spline = (2 * t**3 - 3 * t**2 + 1) * knee + (t**3 - 2 * t**2 + t) * (1 - knee)
    bent = np.where(t > 0, spline + (3 * t**2 - 2 * t**3) * white, level)
    light = nits * nits_from_pq(bent * pq_from_nits(1000)) / brightest / 203
    return 255 * light ** (1 / 2.2)


@pytest.mark.parametrize(("primaries", "bits"), [("bt2020", 10), ("display-p3", 12), ("bt709", 8)])
@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_tone_mapping_follows_its_formulas(device, rng, transfer, primaries, bits):
    planes = random_planes(rng, 203, 60, (2, 2), bits)
    for plane in planes[1:]:  # half of the colours are mild ones, as in real pictures
        plane[::2] = plane[::2] // 8 + (7 << bits - 4)
    options = {"matrix": "bt2020", "bits": bits, "below_black": True}
    options |= {"transfer": transfer, "primaries": primaries}
    rgb = isopel.convert_yuv(planes, device="cpu", **options).numpy()
    model = tone_mapped(formula(planes, (2, 2), bits, "bt2020", False) / 255, transfer, primaries)
    assert np.abs(rgb - model)[model >= 16].max() <= 1
    assert np.abs(rgb - model).max() <= 4  # the last curve is steep near black
    for layout, expected in (
        ("rgb", rgb),
        ("bgra", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA)),
        ("gray", cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)),
    ):
        assert_same(convert_guarded(rng, device, planes, layout, expected, **options), expected)


def test_tone_mapping_keeps_shadows_and_bends_highlights(device):
    nits = np.array([[0, 203 * (128 / 255) ** 2.2, 80, 203, 1000, 4000]])
    luma = np.rint(65535 * pq_from_nits(nits)).astype(np.uint16)
    gray = isopel.convert_yuv([luma], "gray", range="full", transfer="pq", device=device)
    assert gray.numpy().tolist() == [[0, 128, 167, 228, 255, 255]]
