"""Runs the pipelined decoding example, which takes the GPU if there is one."""

import subprocess
from pathlib import Path

import cv2
from helpers import assert_same, jpeg_bytes, random_photo

import isopel

EXAMPLE = Path(isopel.__file__).parents[2] / "examples/decode_loop"


def test_the_loop_allocates_nothing_once_warm(tmp_path, rng):
    paths = [tmp_path / f"{number}.jpg" for number in range(3)]
    for number, path in enumerate(paths):
        path.write_bytes(jpeg_bytes(random_photo(rng, 50 + 30 * number, 40)))
    last = tmp_path / "last.png"
    report = subprocess.check_output([EXAMPLE, "40", last, *paths], text=True)
    assert report == "120 images, 0 allocations once warm\n"
    assert_same(cv2.imread(str(last)), cv2.imread(str(paths[-1])))
