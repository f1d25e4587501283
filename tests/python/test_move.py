"""Padding, cropping, flipping, rotating, splitting and merging, against OpenCV and Pillow."""

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from helpers import Guarded, assert_same, random_image, random_sizes

import isopel

BORDERS = ["reflect101", "replicate", "reflect", "wrap", "constant"]
every_pixel_size = pytest.mark.parametrize(
    ("dtype", "channels"),
    [(dtype, channels) for dtype in (np.uint8, np.int16, np.float32) for channels in (1, 2, 3, 4)],
)


def padded(pixels, size, border, value=(0, 0, 0, 0)):
    left, top, right, bottom = size
    code = getattr(cv2, f"BORDER_{border.upper()}")
    return cv2.copyMakeBorder(pixels, top, bottom, left, right, code, value=value)


@every_pixel_size
def test_pad(device, rng, dtype, channels):
    for border in [*BORDERS, "constant"]:
        for (width, height), most in zip(random_sizes(rng, 3), (4, 700, 20), strict=True):
            pixels = random_image(rng, width, height, channels, dtype)
            size = rng.integers(0, (most, 6, most, 6)).tolist()
            value = (7.5, 300, -2, 100) if border == "constant" else None
            expected = padded(pixels, size, border, value)
            out = Guarded.like(rng, expected, device)
            isopel.pad(
                Guarded(rng, pixels, device), size, border=border, border_value=value, out=out
            )
            assert_same(out, expected, (border, size))


@pytest.mark.parametrize("border", BORDERS)
def test_a_view_is_padded_with_its_parent_unless_isolated(device, rng, border):
    pixels = random_image(rng, 40, 30)
    parent = isopel.Image(pixels, device=device)
    whole = padded(pixels, (8, 8, 8, 8), border)
    for x, y in ((0, 0), (3, 10), (12, 2), (20, 20)):
        rect = (x, y, 20, 10)
        assert_same(isopel.pad(parent.view(rect), 8, border=border), whole[y : y + 26, x : x + 36])
        alone = padded(pixels[y : y + 10, x : x + 20], (8, 8, 8, 8), border)
        assert_same(isopel.pad(parent.view(rect, isolated=True), 8, border=border), alone)


@every_pixel_size
def test_flip_rotate_and_crop(device, rng, dtype, channels):
    for width, height in [*random_sizes(rng, 3), (130, 67)]:
        pixels = random_image(rng, width, height, channels, dtype)
        x, y = width // 3, height // 2
        cases = [
            (isopel.flip, "horizontal", cv2.flip(pixels, 1)),
            (isopel.flip, "vertical", cv2.flip(pixels, 0)),
            (isopel.flip, "both", cv2.flip(pixels, -1)),
            (isopel.rotate, 90, cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE)),
            (isopel.rotate, 270, cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE)),
            (isopel.crop, (x, y, width - 2 * x, height - y), pixels[y:, x : width - x]),
        ]
        for operation, argument, expected in cases:
            out = Guarded.like(rng, expected, device)
            operation(Guarded(rng, pixels, device), argument, out=out)
            assert_same(out, expected, argument)


def test_rotation_takes_any_multiple_of_a_right_angle(device, rng):
    pixels = random_image(rng, 9, 4)
    for quarters in range(-5, 6):
        assert_same(
            isopel.rotate(pixels, 90 * quarters, device=device), np.rot90(pixels, -quarters)
        )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orient_equals_pillow(device, rng, orientation):
    pixels = random_image(rng, 70, 33)
    stored = PIL.Image.fromarray(pixels)
    stored.getexif()[0x0112] = orientation
    assert_same(
        isopel.orient(pixels, orientation, device=device), PIL.ImageOps.exif_transpose(stored)
    )


@every_pixel_size
def test_split_and_merge(device, rng, dtype, channels):
    for width, height in random_sizes(rng, 4):
        pixels = random_image(rng, width, height, channels, dtype)
        planes = [Guarded.like(rng, plane, device) for plane in cv2.split(pixels)]
        isopel.split(Guarded(rng, pixels, device), out=planes)
        for actual, expected in zip(planes, cv2.split(pixels), strict=True):
            assert_same(actual, expected)
        assert_same(isopel.merge(planes, out=Guarded.like(rng, pixels, device)), pixels)
        assert_same(isopel.merge(isopel.split(pixels, device=device)), pixels)


def test_merge_names_its_layout(device, rng):
    planes = isopel.split(random_image(rng, 5, 5), device=device)
    assert isopel.merge(planes).layout == "rgb"
    assert isopel.merge(planes, "lab").layout == "lab"
