"""PNGs of other encoders, and the public ones that ISOPEL_CORPUS names."""

import csv
import hashlib
import io
import os
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import assert_same

import isopel

INTERLACE_METHOD = 28


@pytest.fixture(scope="module")
def corpus():
    if "ISOPEL_CORPUS" not in os.environ:
        pytest.skip("ISOPEL_CORPUS is not set")
    return Path(os.environ["ISOPEL_CORPUS"])


@pytest.fixture(scope="module")
def rows(corpus):
    with (corpus / "images/EXPECTED.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["format"] == "PNG"]
    assert rows
    return [row | {"bytes": (corpus / "images" / row["file"]).read_bytes()} for row in rows]


def route_of(file, device):
    return "cpu" if device == "cpu" or file[INTERLACE_METHOD] else "gpu"


def test_the_corpus_equals_pillow(device, rows):
    images = isopel.decode([row["bytes"] for row in rows], device, layout="rgb", like="pillow")
    for row, image in zip(rows, images, strict=True):
        # Pillow's conversion clips 16-bit gray.
        pixels = image.numpy().clip(0, 255).astype(np.uint8)
        digest = hashlib.sha256(pixels.tobytes()).hexdigest()
        assert digest[:16] == row["rgb_sha256_16"], row["file"]
        assert image.route == route_of(row["bytes"], device), row["file"]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"layout": "bgr", "eight_bit": True}, cv2.IMREAD_COLOR),
        ({"layout": "gray", "eight_bit": True}, cv2.IMREAD_GRAYSCALE),
        ({"layout": "gray"}, cv2.IMREAD_ANYDEPTH),
    ],
)
def test_the_corpus_equals_opencv(device, rows, options, flags):
    images = isopel.decode([row["bytes"] for row in rows], device, **options)
    for row, image in zip(rows, images, strict=True):
        expected = cv2.imdecode(np.frombuffer(row["bytes"], np.uint8), flags)
        assert np.array_equal(image.numpy().reshape(expected.shape), expected), row["file"]


def test_a_truncated_file_gives_its_whole_rows(device, corpus, monkeypatch):
    path = corpus / "reports/truncated.png"
    with pytest.warns(match="truncated"):
        pixels = isopel.decode(path, device).numpy()
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    with PIL.Image.open(path) as expected:
        assert_same(pixels, np.asarray(expected))
    assert pixels.any(axis=(1, 2)).tolist() == [True] * 36 + [False] * 12


def test_files_of_pillow_and_opencv(device):
    with PIL.Image.open(Path(__file__).parents[2] / "examples/photos/coffee.jpg") as picture:
        photo = np.asarray(picture)[:200, :300]
    paper = np.full((300, 400, 3), 255, np.uint8)
    paper[::20] = paper[:, ::20] = (90, 90, 200)
    for pixels in (photo, paper):
        files = [cv2.imencode(".png", pixels[..., ::-1])[1].tobytes()]
        for options in ({}, {"optimize": True}):
            stream = io.BytesIO()
            PIL.Image.fromarray(pixels).save(stream, "PNG", **options)
            files.append(stream.getvalue())
        for file, image in zip(files, isopel.decode(files, device), strict=True):
            assert_same(image.numpy(), pixels)
            assert image.route == route_of(file, device)
