"""Pillow and OpenCV read the encoder's PNGs, which are no larger than cv2.imencode's."""

import io

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import Guarded, random_photo

import isopel

HEIGHT, WIDTH = 240, 400
Y, X = np.mgrid[:HEIGHT, :WIDTH]


def photo(rng, channels=3):
    return random_photo(rng, WIDTH, HEIGHT, channels)


def mask(rng):
    blobs = cv2.resize(rng.random((9, 12)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    return (blobs.clip(0, 1) * 5).astype(np.uint8)


def screenshot(rng):
    page = np.full((HEIGHT, 3 * WIDTH, 3), (250, 245, 240), np.uint8)
    page[:, :150] = 60, 50, 40
    for y in range(15, HEIGHT, 18):
        words = "".join(rng.choice(list("etaoin shrdlu"), 120))
        cv2.putText(
            page, words, (10, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (20, 90, 0), 1, cv2.LINE_AA
        )
    return page


FLAT_PICTURES = {
    "black": lambda rng: np.zeros((1080, 1920, 3), np.uint8),
    "color": lambda rng: np.full((1080, 1920, 3), (10, 200, 90), np.uint8),
    "wide": lambda rng: np.full((20, 100000), 9, np.uint8),
    "tall": lambda rng: np.full((30000, 2, 3), 9, np.uint8),
    "stripes": lambda rng: rng.integers(0, 256, (HEIGHT, 1, 3), np.uint8).repeat(WIDTH, 1),
    "gradient": lambda rng: np.dstack([X * 0.6, Y, (X + Y) * 0.3]).astype(np.uint8),
    "squared paper": lambda rng: np.where(
        ((X % 20 == 0) | (Y % 20 == 0))[..., None], (160, 190, 230), 255
    ).astype(np.uint8),
    "tiles": lambda rng: np.tile(photo(rng)[:32, :32], (8, 12, 1)),
    "mask": mask,
    "colored mask": lambda rng: rng.integers(0, 256, (6, 3), np.uint8)[mask(rng)],
    "deep mask": lambda rng: mask(rng) * np.uint16(1000),
    "screenshot": screenshot,
}
PICTURES = FLAT_PICTURES | {
    "photo": photo,
    "gray photo": lambda rng: photo(rng, 1),
    "alpha": lambda rng: np.dstack([photo(rng), mask(rng) * 50]),
    "deep photo": lambda rng: cv2.GaussianBlur(photo(rng) * np.uint16(257), (5, 5), 0),
    "dithered": lambda rng: np.asarray(PIL.Image.fromarray(photo(rng)).convert("1").convert("L")),
    "dots": lambda rng: (rng.random((HEIGHT, WIDTH)) < 0.002) * np.uint8(255),
    "noise": lambda rng: rng.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8),
    "deep noise": lambda rng: rng.integers(0, 4096, (HEIGHT, WIDTH), np.uint16),
    "three levels": lambda rng: rng.choice(np.uint8([50, 100, 200]), (HEIGHT, WIDTH)),
    "random walk": lambda rng: rng.integers(-2, 3, (HEIGHT, WIDTH)).cumsum(1).astype(np.uint8),
}


def encode_as_opencv(pixels):
    layout = {3: "bgr", 4: "bgra"}[pixels.shape[2]] if pixels.ndim == 3 else "gray"
    return isopel.encode(isopel.Image(pixels, layout, device="cpu"), "png")


def excess_over_opencv(pixels):
    file = encode_as_opencv(pixels)
    read = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(read, pixels)
    return len(file) - len(cv2.imencode(".png", pixels)[1])


@pytest.mark.parametrize("kind", PICTURES)
def test_no_picture_is_larger_than_opencvs(rng, kind):
    assert excess_over_opencv(PICTURES[kind](rng)) <= 0


def test_tiny_files_are_seldom_larger_and_then_by_a_few_bytes(rng):
    """Where both encoders take the same tokens, ties between Huffman codes decide."""
    pictures = [make(rng) for make in PICTURES.values()]
    sides = (1, 2, 3, 5, 8, 16, 28, 32, 64)
    excess = np.array([excess_over_opencv(p[:n, :n].copy()) for p in pictures for n in sides])
    assert excess.sum() < 0 and excess.max() <= 16 and np.mean(excess > 0) < 0.04


@pytest.mark.parametrize("kind", FLAT_PICTURES)
def test_flat_pictures_are_about_as_small_as_zlib_makes_them(rng, kind):
    pixels = FLAT_PICTURES[kind](rng)
    settings = [
        cv2.IMWRITE_PNG_COMPRESSION,
        2,
        cv2.IMWRITE_PNG_FILTER,
        cv2.IMWRITE_PNG_FAST_FILTERS,
    ]
    assert len(encode_as_opencv(pixels)) <= 1.15 * len(cv2.imencode(".png", pixels, settings)[1])


def test_pillow_reads_a_mixed_batch_which_both_back_ends_write_alike(device, rng):
    kinds = ["photo", "gray photo", "alpha", "mask", "deep mask", "screenshot", "dithered"]
    pictures = [PICTURES[kind](rng)[:90, :333].copy() for kind in kinds]
    pictures.append(np.dstack([pictures[1], pictures[3]]))
    files = isopel.encode(
        [Guarded(rng, pixels, device) for pixels in pictures], "png", device=device
    )
    assert files == [isopel.encode(pixels, "png", device="cpu") for pixels in pictures]
    for file, pixels in zip(files, pictures, strict=True):
        PIL.Image.open(io.BytesIO(file)).verify()
        np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(file)), pixels)
