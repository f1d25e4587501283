"""Lists, N x H x W x C arrays and isopel.each, which every operation takes."""

import pickle
import subprocess
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import assert_same, random_image

import isopel

CALLS = {
    "resize": lambda x, **k: isopel.resize(x, (9, 7), "cubic", **k),
    "convert_color": lambda x, **k: isopel.convert_color(x, "hsv", **k),
    "gaussian_blur": lambda x, **k: isopel.gaussian_blur(x, 5, 1.1, border="wrap", **k),
    "median_blur": isopel.median_blur,
    "gradient": lambda x, **k: isopel.gradient(x, "y", **k),
    "compare": lambda x, **k: isopel.compare(x, "gt", 99, **k),
    "absdiff": lambda x, **k: isopel.absdiff(x, x, **k),
    "pad": lambda x, **k: isopel.pad(x, (1, 0, 2, 3), border_value=7, **k),
    "rotate": lambda x, **k: isopel.rotate(x, 90, **k),
}


@pytest.fixture
def stack(rng):
    return np.stack([random_image(rng, 37, 11) for _ in range(3)])


@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_a_list_and_a_stack_equal_their_images(device, stack, call):
    expected = np.stack([call(image).numpy() for image in stack])
    listed = call(list(stack), device=device)
    assert isinstance(listed, list)
    assert_same([image.numpy() for image in listed], expected)
    stacked = call(stack, device=device)
    assert isinstance(stacked, isopel.Tensor)
    assert_same(stacked, expected)
    assert_same(call(stack[::-1], device=device), expected[::-1])
    out = np.zeros_like(expected)
    assert call(stack, out=out) is out
    assert_same(out, expected)


BYTE_FILTERS = {
    "box": lambda x, **k: isopel.box_blur(x, 3, **k),
    "gaussian5": lambda x, **k: isopel.gaussian_blur(x, 5, 1.3, **k),
    "gaussian7": lambda x, **k: isopel.gaussian_blur(x, 7, 1.9, **k),
    "gradient": lambda x, **k: isopel.gradient(x, "x", **k),
    "dilate": lambda x, **k: isopel.dilate(x, 5, **k),
}


@pytest.mark.parametrize("call", BYTE_FILTERS.values(), ids=list(BYTE_FILTERS))
def test_filters_take_a_batch_of_views_at_any_alignment(gpu, rng, call):
    """Views touch some edges of their parents and not others, and some are several tiles wide."""
    parents = [
        random_image(rng, width, int(rng.integers(1, 24)), channels)
        for channels in (1, 3, 4)
        for width in (1, 2, 16, 17, 48, 1100 // channels, *map(int, rng.integers(3, 200, 4)))
    ]
    rects = []
    for height, width, *_ in (parent.shape for parent in parents):
        left, top, right, bottom = (int(x) for x in rng.choice([0, 0, 1, 2, 16], 4))
        left, top = min(left, width - 1), min(top, height - 1)
        rects.append((left, top, max(width - left - right, 1), max(height - top - bottom, 1)))
    borders = rng.choice(["constant", "replicate", "reflect", "reflect101", "wrap"], len(parents))

    def filtered(device):
        views = [
            isopel.Image(parent, device=device).view(rect)
            for parent, rect in zip(parents, rects, strict=True)
        ]
        return call(views, border=isopel.each(borders.tolist()))

    for found, expected in zip(filtered(gpu), filtered("cpu"), strict=True):
        assert_same(found, expected)


def test_each_image_has_its_own_parameters(device, rng):
    images = [random_image(rng, width, 9) for width in (5, 40, 700)]
    sizes, sigmas = [3, (5, 9), 21], np.array([0.5, 1, 2])
    blurred = isopel.gaussian_blur(images, isopel.each(sizes), isopel.each(sigmas), device=device)
    for found, image, size, sigma in zip(blurred, images, sizes, sigmas, strict=True):
        assert_same(found, cv2.GaussianBlur(image, np.broadcast_to(size, 2).tolist(), sigma))
    masks = isopel.compare(images, isopel.each(["lt", "gt", "eq"]), isopel.each([9, 200, 0]))
    for found, holds in zip(masks, [images[0] < 9, images[1] > 200, images[2] == 0], strict=True):
        assert_same(found, holds * np.uint8(255))


def test_a_stack_keeps_its_layout(device, stack):
    bgr = isopel.convert_color(stack, "bgr", device=device)
    gray = isopel.convert_color(isopel.flip(bgr, "none").to("cpu"), "gray")
    assert_same(gray.numpy()[..., 0], [cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in stack])


def test_planes_and_several_results_come_in_batches_too(device, stack):
    planes = isopel.split(stack, device=device)
    assert_same(np.concatenate(planes, axis=3), stack)
    assert_same(isopel.merge(planes), stack)
    merged = isopel.merge(isopel.split([stack[0], stack[1, ..., :2]], device=device))
    assert_same(merged[0], stack[0])
    assert_same(merged[1], stack[1, ..., :2])
    found = isopel.statistics(stack, device=device)
    assert found == [isopel.statistics(image) for image in stack]
    assert found[2]["channels"][1]["mean"] == pytest.approx(stack[2, ..., 1].mean())


def test_one_image_serves_a_whole_batch_as_the_second_source(device, stack):
    expected = [cv2.absdiff(image, stack[0]) for image in stack]
    assert_same(isopel.absdiff(stack, stack[0], device=device), expected)


def test_one_image_is_a_tensor_of_one(device, stack):
    expected = isopel.to_tensor(list(stack), 8).numpy()
    assert_same(isopel.to_tensor(stack[0], 8, device=device), expected[:1])
    assert isopel.to_tensor(stack[0, ..., 0], 8, device=device).shape == (1, 1, 8, 8)
    assert isopel.to_tensor(PIL.Image.fromarray(stack[0]), 8, device=device).shape == (1, 3, 8, 8)
    assert_same(isopel.to_tensor(stack, 8, device=device), expected)


def test_an_empty_list_gives_an_empty_list():
    assert isopel.flip([], "both") == isopel.statistics([]) == []
    assert isopel.warp_affine([], isopel.each([])) == isopel.label([]) == []


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: isopel.flip([x[0], "a"], "both"), TypeError, "image 1: image is of"),
        (lambda x: isopel.flip(x, isopel.each(["both", "up", "both"])), ValueError, "image 1: dir"),
        (lambda x: isopel.box_blur(x, isopel.each([3, 3, -1])), ValueError, "image 2: size is"),
        (lambda x: isopel.crop([x[0], x[1, :2]], (0, 0, 5, 5)), ValueError, "image 1: the rect"),
        (lambda x: isopel.box_blur(x, isopel.each([3])), ValueError, "1 items, but there are 3"),
        (lambda x: isopel.rotate(x, isopel.each([0, 90, 0])), ValueError, "image 1: the sizes"),
        (lambda x: isopel.absdiff(x, x[:2]), ValueError, "b is a batch of 2"),
        (lambda x: isopel.flip(x, "both", out=x[:2].copy()), ValueError, "out holds 2 images"),
        (lambda x: isopel.threshold(x[:2], 9, out=x[1:]), ValueError, "overlap"),
        (lambda x: isopel.flip([x[0], x[1]], "both", out=[x[2], x[2]]), ValueError, "overlap"),
        (lambda x: isopel.resize([x[0], x[1]], (37, 11), out=[x[1], x[2]]), ValueError, "overlap"),
        (lambda x: isopel.flip(isopel.to_tensor(x, 4), "both"), ValueError, "NCHW"),
        (lambda x: isopel.to_tensor(x[..., 0], 4), ValueError, "shape"),
        (lambda x: isopel.merge(x[0]), TypeError, "list or tuple"),
        (lambda x: isopel.flip(x, "both", None), TypeError, "2 positional"),
        (lambda x: isopel.flip(x, way="both"), TypeError, "unexpected keyword argument 'way'"),
        (isopel.flip, TypeError, "missing its argument 'direction'"),
    ],
)
def test_a_wrong_batch_is_named_and_writes_nothing(stack, call, error, words):
    before = stack.copy()
    with pytest.raises(error, match=words):
        call(stack)
    assert_same(stack, before)


@pytest.mark.parametrize(("channels", "planes"), [(4, 3), (1, 3), (3, 1), (3, 4)])
def test_a_tensor_of_other_channels_is_refused(rng, channels, planes):
    out = np.zeros((1, planes, 12, 12), np.float32)
    with pytest.raises(ValueError, match=f"has {planes} channels, but the images have {channels}"):
        isopel.to_tensor([np.ones((12, 12, channels), np.uint8)], out=out)
    assert not out.any()


def test_a_stack_has_the_same_outputs_for_all(stack):
    outputs = isopel.each([("x",), ("x", "y"), ("y",)])
    with pytest.raises(ValueError, match="outputs must be the same for all"):
        isopel.gradient(stack, outputs)
    assert [len(results) for results in isopel.gradient(list(stack), outputs)] == [1, 2, 1]


def test_destinations_are_refused_exactly_if_they_share_a_pixel(rng):
    source, refused = np.ones((2, 3), np.uint8), 0
    for _ in range(300):
        sheet, covered = np.zeros((6, 24), np.uint8), np.zeros((6, 24), int)
        corners = zip(rng.integers(0, 3, 4) ** 2, rng.integers(0, 22, 4), strict=True)
        places = [np.s_[y : y + 2, x : x + 3] for y, x in corners]
        for place in places:
            covered[place] += 1
        try:
            isopel.flip([source] * 4, "horizontal", out=[sheet[place] for place in places])
        except ValueError:
            refused += 1
        assert_same(sheet, (covered * (covered.max() == 1)).astype(np.uint8))
    assert 0 < refused < 300


def test_a_loaders_batch_keeps_its_layout(device, stack):
    files = isopel.encode(list(stack), format="png")
    options = {"layout": "bgr", "dtype": "u8", "order": "nhwc", "fit": "stretch", "device": device}
    batch, _ = next(iter(isopel.Loader(files, 3, (37, 11), **options)))
    assert_same(isopel.convert_color(batch, "rgb").numpy(), stack)


def test_functions_pickle_by_name():
    assert pickle.loads(pickle.dumps(isopel.resize)) is isopel.resize


def test_int32_keeps_all_its_digits(device, rng):
    a, b = (random_image(rng, 70, 5, 1, np.int32) for _ in range(2))
    a[0, :2] = 2**24 + 1, 2**24
    distance = np.minimum(np.abs(a.astype(np.int64) - b), 2**31 - 1)
    assert_same(isopel.absdiff(a, b, device=device), distance.astype(np.int32))
    assert_same(isopel.compare(a, "eq", 2**24 + 1, device=device), (a == a[0, 0]) * np.uint8(255))
    assert_same(isopel.threshold(a, -5, mode="truncate", device=device), np.minimum(a, -5))
    shifted = np.clip(a.astype(np.int64) + 3, None, 2**31 - 1).astype(np.int32)
    assert_same(isopel.convert_type(a, offset=3, device=device), shifted)
    extremes = np.float32([[np.nan, 3e9, -3e9, 2.5, -3.5]])
    expected = np.int32([[0, 2**31 - 1, -(2**31), 2, -4]])
    assert_same(isopel.convert_type(extremes, "int32", device=device), expected)
    with pytest.raises(ValueError, match="s32, but box_blur takes u8, u16, s16 or f32"):
        isopel.box_blur(a)


def test_a_bfloat16_tensor_is_the_float32_one_rounded(device, stack):
    options = {"order": "nhwc", "mean": 0.4, "std": 0.3, "device": device}
    bits = isopel.to_tensor(stack, 8, **options).numpy().view(np.uint32)
    rounded = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    tensor = isopel.to_tensor(stack, 8, dtype="bfloat16", **options)
    assert_same(isopel.convert_type(tensor, "float32"), rounded)


def test_premultiplying_equals_pillow(device):
    color, alpha = np.mgrid[:256, :256].astype(np.uint8)
    pixels = np.dstack([color, color, ~color, alpha])
    for undo, modes in (False, ("RGBA", "RGBa")), (True, ("RGBa", "RGBA")):
        expected = PIL.Image.frombytes(modes[0], (256, 256), pixels).convert(modes[1])
        assert (
            isopel.premultiply(pixels, undo=undo, device=device).numpy().tobytes()
            == expected.tobytes()
        )


def test_the_reference_page_is_that_of_the_table(build):
    page = Path(__file__).parents[2] / "docs/reference.md"
    made = subprocess.check_output([build / "isopel-describe", "reference"], text=True)
    assert page.read_text() == made, "run `make reference`"
