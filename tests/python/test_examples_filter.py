"""Runs the filter examples and checks what they write."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
from helpers import assert_same, emulated, random_photo

import isopel

EXAMPLES = Path(isopel.__file__).parents[2] / "examples"


def test_blur_jpeg_writes_opencvs_file(tmp_path, rng, device):
    size = (8192, 6144) if device == "cuda" and not emulated() else (333, 211)
    source, result = tmp_path / "in.jpg", tmp_path / "out.jpg"
    cv2.imwrite(str(source), cv2.resize(random_photo(rng, 300, 200), size))
    subprocess.run([EXAMPLES / "blur_jpeg", source, result, device], check=True)
    _, expected = cv2.imencode(".jpg", cv2.blur(cv2.imread(str(source)), (3, 3)))
    assert result.read_bytes() == expected.tobytes()


def resident_pages(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])


def test_prewitt_a_thousand_times_in_flat_memory(tmp_path, rng, device):
    image = random_photo(rng, 61, 23, 1)
    cv2.imwrite(str(tmp_path / "in.pgm"), image)
    command = [EXAMPLES / "prewitt", tmp_path / "in.pgm", tmp_path, device, "1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        reports = [(line.split(":")[1], resident_pages(process)) for line in process.stdout]
    assert process.returncode == 0
    pools, pages = zip(*reports, strict=True)
    assert len(pools) == 10
    assert len(set(pools[1:])) == 1, pools
    assert max(pages[:-1]) <= pages[0] + 64, pages

    across = np.float32([[-1, 0, 1]] * 3)
    white = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=255)
    for axis, kernel in [("x", across), ("y", across.T)]:
        plain = cv2.filter2D(image, cv2.CV_16S, kernel, borderType=cv2.BORDER_REPLICATE) >= 32
        padded = cv2.filter2D(white, cv2.CV_16S, kernel)[1:-1, 1:-1] >= 32
        assert plain.any()
        assert (plain != padded).any()
        masks = {"": plain, "_padded_diff": plain != padded, "_halves_diff": np.zeros_like(plain)}
        for suffix, mask in masks.items():
            written = cv2.imread(str(tmp_path / f"{axis}{suffix}.pgm"), cv2.IMREAD_UNCHANGED)
            assert_same(written, mask * np.uint8(255), axis + suffix)
