"""Colour conversions against OpenCV."""

import cv2
import numpy as np
import pytest
from helpers import Guarded, assert_same, emulated, random_image, random_sizes

import isopel

CHANNELS = {"gray": 1, "gray-alpha": 2, "rgba": 4, "bgra": 4}
ORDERS = ("gray", "rgb", "bgr", "rgba", "bgra")
MODELS = {"ycrcb": "YCrCb", "yuv": "YUV", "hsv": "HSV", "lab": "Lab"}
# What a float's tolerance of 1e-5 is a share of.
FULL_SCALE = {"hsv": (360, 1, 1), "lab": (100, 256, 256)}


def opencv(pixels, source, target, linear=False):
    names = {**MODELS, "rgb": "LRGB", "bgr": "LBGR"} if linear else MODELS
    source, target = (names.get(name, name.upper()) for name in (source, target))
    return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{source}2{target}"))


def convert_guarded(rng, device, pixels, source, target, like, **options):
    out = Guarded.like(rng, like, device)
    image = Guarded(rng, pixels, device)
    return isopel.convert_color(image, target, source_layout=source, out=out, **options).numpy()


def assert_close(actual, expected, layout):
    if expected.dtype != np.float32:
        assert_same(actual, expected, layout)
    else:
        assert (np.abs(actual - expected) / FULL_SCALE.get(layout, 1)).max() <= 1e-5


def every_colour(device):
    """All 2^24, or on the emulator every 61st."""
    step = 61 if device == "cuda" and emulated() else 1
    words = np.arange(0, 1 << 24, step, dtype="<u4")
    colours = words.view(np.uint8).reshape(-1, 4)[:, :3]
    return np.ascontiguousarray(colours[: len(words) // 4096 * 4096]).reshape(-1, 4096, 3)


def assert_no_colour_differs(actual, expected):
    assert np.count_nonzero(np.asarray(actual) != expected) == 0


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("source", "target"), [("bgr", "lab"), ("lab", "rgb")])
def test_lab_on_every_colour(device, source, target, linear):
    colours = every_colour(device)
    actual = isopel.convert_color(
        colours, target, source_layout=source, linear=linear, device=device
    )
    assert actual.layout == target
    assert_no_colour_differs(actual, opencv(colours, source, target, linear))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("rgb", "gray"),
        ("rgb", "hsv"),
        ("rgb", "ycrcb"),
        ("rgb", "yuv"),
        ("ycrcb", "rgb"),
        ("yuv", "rgb"),
    ],
)
def test_other_models_on_every_colour(device, source, target):
    colours = every_colour(device)
    actual = isopel.convert_color(colours, target, source_layout=source, device=device)
    assert_no_colour_differs(actual, opencv(colours, source, target))


def test_hsv_to_rgb_is_correctly_rounded_and_within_one_of_opencv(device, rng):
    hsv = random_image(rng, 512, 200)
    actual = isopel.convert_color(hsv, "rgb", source_layout="hsv", device=device).numpy()
    exact = 255 * opencv((hsv * (2, 1 / 255, 1 / 255)).astype(np.float32), "hsv", "rgb")
    assert np.abs(actual - exact).max() < 0.501
    assert cv2.absdiff(actual, opencv(hsv, "hsv", "rgb")).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("source", ORDERS)
def test_channel_order_alpha_and_gray(device, rng, source, dtype):
    for target in (order for order in ORDERS if order != source):
        for width, height in random_sizes(rng, 3):
            pixels = random_image(rng, width, height, CHANNELS.get(source, 3), dtype)
            expected = opencv(pixels, source, target)
            assert_close(
                convert_guarded(rng, device, pixels, source, target, expected), expected, target
            )


@pytest.mark.parametrize(("dtype", "opaque"), [(np.int16, 32767), (np.float16, 1)])
def test_types_that_opencv_does_not_convert(device, rng, dtype, opaque):
    rgb = random_image(rng, 301, 5, 3, dtype)
    bgra = isopel.convert_color(rgb, "bgra", device=device)
    assert_same(bgra, np.dstack([rgb[..., ::-1], np.full((5, 301), opaque, dtype)]))
    gray = isopel.convert_color(bgra, "gray").numpy()
    exact = rgb.astype(float) @ (0.299, 0.587, 0.114)
    assert np.abs(gray - exact).max() <= (2 if dtype == np.int16 else 2**-11)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_gray_keeps_its_alpha(device, rng, dtype):
    rgba = random_image(rng, 77, 9, 4, dtype)
    pair = isopel.convert_color(rgba, "gray-alpha", device=device)
    gray = isopel.convert_color(rgba, "gray", device=device).numpy()
    assert_same(pair, np.dstack([gray, rgba[..., 3]]))
    assert_same(isopel.convert_color(pair, "bgra"), np.dstack([gray, gray, gray, rgba[..., 3]]))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("model", MODELS)
def test_models_at_any_size_and_alignment(device, rng, model, dtype):
    for index, (width, height) in enumerate(random_sizes(rng, 8)):
        order = ORDERS[1 + index % 4]
        pixels = random_image(rng, width, height, CHANNELS.get(order, 3), dtype)
        converted = opencv(pixels, order[:3], model)
        assert_close(
            convert_guarded(rng, device, pixels, order, model, converted), converted, model
        )
        if (model, dtype) != ("hsv", np.uint8):
            back = opencv(converted, model, order[:3])
            back = opencv(back, order[:3], order) if order in CHANNELS else back
            assert_close(convert_guarded(rng, device, converted, model, order, back), back, order)


@pytest.mark.parametrize("linear", [False, True])
def test_float_lab_near_black_and_out_of_range(device, rng, linear):
    # Whole vectors: OpenCV computes the pixels left at the end of a row in another way.
    rgb = (rng.uniform(-0.1, 1.1, (200, 512, 3)) ** 3).astype(np.float32)
    lab = opencv(rgb, "rgb", "lab", linear)
    assert_close(isopel.convert_color(rgb, "lab", linear=linear, device=device).numpy(), lab, "lab")
    back = isopel.convert_color(lab, "rgb", source_layout="lab", linear=linear, device=device)
    assert np.abs(back.numpy() - opencv(lab, "lab", "rgb", linear)).max() <= 1e-5


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_any_two_models_convert_through_rgb(device, rng, dtype):
    rgb = random_image(rng, 70, 3, 3, dtype)
    layouts = ("gray", "ycbcr", "yuv", "hsv", "lab")
    for source in layouts:
        image = isopel.convert_color(rgb, source, device=device)
        for target in layouts:
            stepwise = isopel.convert_color(isopel.convert_color(image, "rgb"), target)
            assert_same(
                isopel.convert_color(image, target), image if source == target else stepwise
            )


def test_ycbcr_is_ycrcb_in_jpegs_order(device, rng):
    rgb = random_image(rng, 40, 7)
    ycbcr = isopel.convert_color(rgb, "ycbcr", device=device)
    assert_same(ycbcr, opencv(rgb, "rgb", "ycrcb")[..., [0, 2, 1]])
    assert_same(isopel.convert_color(ycbcr, "ycrcb"), opencv(rgb, "rgb", "ycrcb"))


@pytest.mark.parametrize("model", MODELS)
def test_floats_are_the_same_on_both_back_ends(gpu, rng, model):
    rgb = random_image(rng, 300, 40, 3, np.float32)
    for linear in (False, True):
        host, card = (
            isopel.convert_color(rgb, model, linear=linear, device=name) for name in ("cpu", gpu)
        )
        assert_same(card, host)
        assert_same(*(isopel.convert_color(image, "bgr", linear=linear) for image in (card, host)))


@pytest.mark.parametrize("target", ["bgr", "lab"])
def test_in_place(device, rng, target):
    rgb = random_image(rng, 1201, 6)
    image = Guarded(rng, rgb, device)
    isopel.convert_color(image, target, out=image)
    assert_same(image, opencv(rgb, "rgb", target))


def test_source_layout_must_fit(rng):
    with pytest.raises(ValueError, match="source_layout is 'bgra', but image has 3 channels"):
        isopel.convert_color(random_image(rng, 4, 4), "gray", source_layout="bgra")
