"""isopel compare"""

import re

import cv2
import numpy as np
import pytest


def figures(process):
    """Percent, count, total, largest difference and PSNR."""
    return [
        float(word) for word in re.findall(r"\b(?:\d[\d.e+-]*|inf|nan)", process.stdout.decode())
    ]


@pytest.fixture
def compare(run):
    def compare(a, b, *options, status):
        np.save("a.npy", a)
        np.save("b.npy", b)
        return run("compare", "a.npy", "b.npy", "--device=cpu", *options, status=status)

    return compare


def test_figures_and_picture_equal_opencvs(isopel, rng):
    a = rng.integers(0, 256, (40, 60, 3), np.uint8)
    cv2.imwrite("a.png", a)
    b = a & 0xF9
    cv2.imwrite("b.ppm", b)
    difference = cv2.absdiff(a, b)
    share, count, total, largest, psnr = figures(
        isopel("compare", "a.png", "b.ppm", "-o", "d.png", status=1)
    )
    assert (count, total, largest) == (np.count_nonzero(difference), a.size, difference.max())
    assert share == pytest.approx(100 * count / total, rel=1e-5)
    assert psnr == pytest.approx(cv2.PSNR(a, b), abs=0.006)
    np.testing.assert_array_equal(cv2.imread("d.png"), difference)


def test_the_same_pixels_in_two_formats(isopel, rng):
    gray = rng.integers(0, 256, (9, 14), np.uint8)
    cv2.imwrite("a.png", gray)
    cv2.imwrite("b.pgm", gray)
    assert figures(isopel("compare", "a.png", "b.pgm")) == [0, 0, gray.size, 0, np.inf]


def test_one_value_of_alpha_counts(run):
    pixels = np.full((300, 400, 4), 200, np.uint8)
    cv2.imwrite("a.png", pixels)
    pixels[7, 9, 3] = 199
    cv2.imwrite("b.png", pixels)
    share, count, _, largest, _ = figures(
        run("compare", "a.png", "b.png", "--device=cpu", status=1)
    )
    assert (share > 0, count, largest) == (True, 1, 1)
    run("compare", "a.png", "b.png", "--format=rgb", "--device=cpu")


def test_signed_differences_do_not_saturate(compare):
    low, high = np.full((2, 2), -32768, np.int16), np.full((2, 2), 32767, np.int16)
    assert figures(compare(low, high, "-o", "d.png", status=1)) == [100, 4, 4, 65535, 0]
    assert (cv2.imread("d.png") == 255).all()


def test_floats_that_are_not_finite(compare):
    pixels = np.array([[np.nan, np.inf, 1]], np.float32)
    compare(pixels, pixels, status=0)
    compare(pixels, np.array([[0, np.inf, 1]], np.float32), status=1)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (np.zeros((4, 6), np.uint8), "sizes differ"),
        (np.zeros((4, 5), np.uint16), "types differ"),
        (np.zeros((4, 5, 3), np.uint8), "channels differ"),
    ],
)
def test_images_that_are_not_alike(compare, other, words):
    message = compare(np.zeros((4, 5), np.uint8), other, status=1).stderr
    assert words in message
    assert "a.npy is 5x4 u8 gray" in message


def test_each_unreadable_file_is_named(run, tmp_path):
    (tmp_path / "text.png").write_text("no image")
    message = run("compare", "missing.png", "text.png", "--device=cpu", status=1).stderr
    assert "missing.png" in message
    assert "text.png" in message


def test_wrong_command_lines(run):
    assert "d.gif" in run("compare", "a.png", "b.png", "-o", "d.gif", status=2).stderr
    assert "too few" in run("compare", "a.png", status=2).stderr
