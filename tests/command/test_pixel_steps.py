"""--crop, --flip, --rotate, --pad, --color and --compare, against OpenCV."""

import cv2
import numpy as np
import pytest


@pytest.fixture
def pixels(rng):
    return rng.integers(0, 256, (37, 53, 3), np.uint8)


def test_geometry_applies_in_the_order_given(convert, pixels):
    steps = "--crop 40x30+5+2 --flip h --rotate 90 --pad 3"
    steps += " --crop 30x41+1+0 --flip v --border constant:9 --pad 2"
    expected = cv2.rotate(cv2.flip(pixels[2:32, 5:45], 1), cv2.ROTATE_90_CLOCKWISE)
    expected = cv2.copyMakeBorder(expected, 3, 3, 3, 3, cv2.BORDER_REFLECT101)[:41, 1:31]
    expected = np.pad(cv2.flip(expected, 0), ((2, 2), (2, 2), (0, 0)), constant_values=9)
    np.testing.assert_array_equal(convert(pixels, *steps.split()), expected, strict=True)


def test_color_steps_know_the_layout_before_them(convert, pixels):
    steps = "--color bgr --color lab --color rgb --color gray --compare ge:99.5"
    rgb = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab), cv2.COLOR_Lab2RGB)
    expected = cv2.compare(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 99.5, cv2.CMP_GE)
    np.testing.assert_array_equal(convert(pixels, *steps.split()), expected, strict=True)


@pytest.mark.parametrize(
    ("step", "reference"),
    [
        ("--color=hsv", lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)),
        ("--color=YCrCb", lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)),
        ("--color=yuv", lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV)),
        ("--color=bgra", lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA)),
        ("--color=rgb", lambda rgb: rgb),
        ("--rotate=180", lambda rgb: cv2.rotate(rgb, cv2.ROTATE_180)),
        ("--rotate=270", lambda rgb: cv2.rotate(rgb, cv2.ROTATE_90_COUNTERCLOCKWISE)),
        ("--compare=lt:7", lambda rgb: 255 * (rgb < 7)),
        ("--compare=le:7", lambda rgb: 255 * (rgb <= 7)),
        ("--compare=eq:7", lambda rgb: 255 * (rgb == 7)),
        ("--compare=ne:7", lambda rgb: 255 * (rgb != 7)),
        ("--compare=gt:7", lambda rgb: 255 * (rgb > 7)),
    ],
)
def test_each_name_picks_its_operation(run, pixels, step, reference):
    np.save("in.npy", pixels)
    run("convert", "in.npy", step, "--device=cpu", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), reference(pixels))


@pytest.mark.parametrize(
    "step",
    [
        "crop=4x4",
        "crop=0x4+0+0",
        "crop=4x4+-1+0",
        "flip=x",
        "rotate=45",
        "pad=-1",
        "pad=999999999999",
        "color=cmyk",
        "compare=gt",
        "compare=near:3",
        "compare=gt:nan",
    ],
)
def test_a_wrong_step_is_a_wrong_command_line(run, step):
    assert (
        "--" + step.replace("=", " ")
        in run("convert", "in.npy", f"--{step}", "-o", "out.npy", status=2).stderr
    )


@pytest.mark.parametrize(
    ("step", "words"),
    [("--crop=50x37+4+0", "outside the 53x37 image"), ("--pad=99999", "--max-pixels")],
)
def test_a_step_that_does_not_fit_fails_its_input(run, tmp_path, pixels, step, words):
    np.save("in.npy", pixels)
    assert words in run("convert", "in.npy", step, "--device=cpu", "-o", "out.npy", status=1).stderr
    assert not (tmp_path / "out.npy").exists()
