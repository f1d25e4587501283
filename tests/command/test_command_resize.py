"""The step --resize."""

from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

PILLOW = "pillow-13" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow"


def test_every_form_of_size_equals_opencv(convert, rng):
    image = rng.integers(0, 256, (75, 103, 3), np.uint8)
    steps = [
        "50%:area",
        "90x:cubic",
        "x41:Lanczos",
        "33x57:linear-exact",
        "112.5%:nearest",
        "24X20",
    ]
    expected = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    expected = cv2.resize(expected, (90, 66), interpolation=cv2.INTER_CUBIC)
    expected = cv2.resize(expected, (56, 41), interpolation=cv2.INTER_LANCZOS4)
    expected = cv2.resize(expected, (33, 57), interpolation=cv2.INTER_LINEAR_EXACT)
    expected = cv2.resize(expected, None, fx=1.125, fy=1.125, interpolation=cv2.INTER_NEAREST)
    expected = cv2.resize(expected, (24, 20))
    arguments = [word for step in steps for word in ("--resize", step)]
    np.testing.assert_array_equal(convert(image, *arguments), expected)


def test_a_folder_like_pillow(isopel, rng):
    Path("in").mkdir()
    for i, shape in enumerate([(40, 60, 3), (90, 30, 3), (25, 25), (33, 47, 4)]):
        PIL.Image.fromarray(rng.integers(0, 256, shape, np.uint8)).save(f"in/{i}.png")
    isopel(
        "convert",
        "in",
        "--resize",
        "21x17:hamming",
        "--resize",
        "30x12",
        "--like",
        PILLOW,
        "--format",
        "native",
        "-o",
        "out/",
    )
    for i in range(4):
        expected = PIL.Image.open(f"in/{i}.png").resize((21, 17), PIL.Image.Resampling.HAMMING)
        expected = expected.resize((30, 12), PIL.Image.Resampling.BILINEAR)
        np.testing.assert_array_equal(PIL.Image.open(f"out/{i}.png"), expected)


@pytest.mark.parametrize(
    ("step", "value"), [("5x5", 0), ("5x5:antialias", 85), ("5x5:mitchell:antialias", 85)]
)
def test_antialias_sees_the_stripes_between_samples(run, step, value):
    np.save("stripes.npy", np.tile(np.uint8([255, 0, 0]), (15, 5)))
    run("convert", "stripes.npy", "--device", "cpu", "--resize", step, "-o", "small.npy")
    assert np.load("small.npy")[2, 2] == value


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("224", "WxH, Wx, xH or N%"),
        ("x", "height"),
        ("0x5", "width"),
        ("5x99999999999", "height"),
        ("0%", "percentage"),
        ("5x5:sharp", "catmull-rom"),
        ("5x5:cubic:more", ":more"),
    ],
)
def test_a_wrong_argument_is_named(run, step, words):
    assert words in run("convert", "in.png", "--resize", step, "-o", "out.png", status=2).stderr


@pytest.mark.parametrize("step", ["100000x100000", "100000000%"])
def test_an_absurd_size_meets_the_limit(run, step):
    np.save("in.npy", np.zeros((400, 400), np.uint8))
    process = run(
        "convert", "in.npy", "--device", "cpu", "--resize", step, "-o", "out.npy", status=1
    )
    assert "--max-pixels" in process.stderr
