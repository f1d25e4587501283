"""Every family of operations on an image over 4 GiB, on a real GPU.

The image repeats a tile whose sides are primes, so an offset that wraps at 32 bits finds other
pixels. Bands of each result are compared with the CPU back end's result for that band alone.
"""

import numpy as np
import pytest
from helpers import assert_same, random_image

import isopel

TILE_WIDTH, TILE_HEIGHT = 251, 241
BAND, OVERLAP = 48, 12
# Sides are multiples of 12, for the resizes. The gray image also has over 2^32 pixels.
SHAPES = [(40008, 36012, 3), (66012, 66012, 1)]

OPERATIONS = {
    "lab": lambda image: isopel.convert_color(image, "lab"),
    "bgra": lambda image: isopel.convert_color(image, "bgra"),
    "yuv": lambda image: isopel.convert_yuv(isopel.split(image)),
    "compare": lambda image: isopel.compare(image, "gt", 99),
    "absdiff": lambda image: isopel.absdiff(image, isopel.flip(image, "horizontal")),
    "threshold": lambda image: isopel.threshold(image, 99, mode="truncate"),
    "type": lambda image: isopel.convert_type(image, "int16", scale=-3),
    "merge": lambda image: isopel.merge(isopel.split(image)[::-1]),
    "crop": lambda image: isopel.crop(image, (1, 0, image.width - 2, image.height)),
    "box": lambda image: isopel.box_blur(image, 3),
    "large box": lambda image: isopel.box_blur(image, 17),
    "gaussian": lambda image: isopel.gaussian_blur(image, 5),
    "large gaussian": lambda image: isopel.gaussian_blur(image, 11),
    "median": lambda image: isopel.median_blur(image, 3),
    "correlate": lambda image: isopel.correlate(image, [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
    "gradient": lambda image: isopel.gradient(image, "y"),
    "nearest": lambda image: shrink(image, 2, filter="nearest"),
    "area": lambda image: shrink(image, 2, filter="area"),
    "linear": lambda image: shrink(image, 3),
    "cubic": lambda image: shrink(image, 4, filter="cubic"),
    "pillow": lambda image: shrink(image, 4, like="pillow-12"),
    "wider": lambda image: isopel.resize(image, (image.width + 999, image.height)),
}


def shrink(image, factor, **options):
    return isopel.resize(image, (image.width // factor, image.height // factor), **options)


class Huge:
    def __init__(self, rng, device, width, height, channels):
        self.tile = random_image(rng, TILE_WIDTH, TILE_HEIGHT, channels)
        size = (0, 0, width - TILE_WIDTH, height - TILE_HEIGHT)
        self.image = isopel.pad(self.tile, size, border="wrap", device=device)

    def rows(self, top):
        rows = self.tile.take(range(top, top + BAND), axis=0, mode="wrap")
        return rows.take(np.arange(self.image.width) % TILE_WIDTH, axis=1)

    def bands(self):
        """The first rows of bands at both ends and across the offsets 2^31 and 2^32."""
        last = self.image.height - BAND
        middles = [((1 << bits) // self.image.pitch - BAND // 2) // 12 * 12 for bits in (31, 32)]
        return [0, *(min(top, last) for top in middles), last]


@pytest.fixture(params=SHAPES, ids=["rgb", "gray"])
def huge(request, real_gpu, rng):
    queue = isopel.Queue(real_gpu)
    if isopel.devices()[1]["memory"] < 36 << 30:
        pytest.skip("needs a GPU with 36 GiB")
    made = Huge(rng, queue, *request.param)
    assert made.image.pitch * made.image.height > 4 << 30
    yield made
    del made.image
    queue.trim()


def test_operations_that_keep_rows_in_order(huge):
    bands = {top: isopel.Image(huge.rows(top)) for top in huge.bands()}
    for top, band in bands.items():
        assert_same(huge.image[top : top + BAND], band)
    for name, operation in OPERATIONS.items():
        result = operation(huge.image)
        factor = huge.image.height // result.height
        for top, band in bands.items():
            first = OVERLAP if top > 0 else 0
            end = BAND - OVERLAP if top + BAND < huge.image.height else BAND
            actual = result[(top + first) // factor : (top + end) // factor].numpy()
            assert np.array_equal(actual, operation(band)[first // factor : end // factor]), (
                name,
                top,
            )
        del result


def test_rotations(huge):
    width, height = huge.image.width, huge.image.height
    for degrees in (90, 180, 270):
        result = isopel.rotate(huge.image, degrees)
        for top in huge.bands():
            opposite = height - top - BAND
            rects = {
                90: (opposite, 0, BAND, width),
                180: (0, opposite, width, BAND),
                270: (top, 0, BAND, width),
            }
            assert_same(
                isopel.crop(result, rects[degrees]), np.rot90(huge.rows(top), -degrees // 90)
            )


def test_statistics(huge):
    width, height = huge.image.width, huge.image.height
    weights = np.outer(
        np.bincount(np.arange(height) % TILE_HEIGHT), np.bincount(np.arange(width) % TILE_WIDTH)
    )
    tile = np.atleast_3d(huge.tile)
    found = isopel.statistics(huge.image)
    assert found["nonzero"] == weights[tile.any(2)].sum()
    assert found["bounds"] == (0, 0, width, height)
    assert found["channels"][0]["mean"] == (weights * tile[..., 0]).sum() / (width * height)


def test_to_tensor(huge):
    tops = huge.bands()
    crops = [(huge.image.width - 100, top, 100, BAND) for top in tops]
    actual = isopel.to_tensor([huge.image] * len(tops), (32, 32), crops=crops)
    assert_same(actual, isopel.to_tensor([huge.rows(top)[:, -100:] for top in tops], (32, 32)))


def test_png_encoding(huge):
    assert isopel.encode(huge.image, "png") == isopel.encode(huge.image, "png", device="cpu")
