"""The public JPEG files that ISOPEL_CORPUS names, and header information."""

import csv
import hashlib
import io
import os
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import assert_same, emulated

import isopel

# Progressive files that leave coefficients out, which libjpeg-turbo smooths over.
SMOOTHED = {"derived/prog_dc_only_444.jpg", "jpeg-decoder/partial_progressive.jpg"}
AS_STORED = {"layout": "rgb", "ignore_orientation": True}


@pytest.fixture(scope="module")
def corpus():
    if "ISOPEL_CORPUS" not in os.environ:
        pytest.skip("ISOPEL_CORPUS is not set")
    return Path(os.environ["ISOPEL_CORPUS"])


@pytest.fixture(scope="module")
def rows(corpus):
    with (corpus / "jpeg/EXPECTED.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    return [row | {"path": corpus / "jpeg" / row["file"]} for row in rows]


def expected_route(row, device):
    if device == "cpu" or row["file"] in SMOOTHED:
        return "cpu"
    routes = {"SOF0": "gpu", "SOF1": "gpu", "SOF2": os.environ["ISOPEL_JPEG_PROGRESSIVE"]}
    return routes.get(row["kind"].split()[0], "hybrid")


def check(image, row, device):
    digest = hashlib.sha256(image.numpy().tobytes()).hexdigest()[:16]
    assert (row["file"], image.shape, digest, image.route) == (
        row["file"],
        (int(row["height"]), int(row["width"]), 3),
        row["rgb_sha256_16"],
        expected_route(row, device),
    )


def test_each_file_alone(device, rows, monkeypatch):
    monkeypatch.setenv("ISOPEL_JPEG_PROGRESSIVE", "hybrid")
    for row in rows:
        if row["outcome"] == "refuse":
            lossless = row["kind"].split()[0] in ("SOF3", "SOF11")
            feature = "lossless" if lossless else "DNL" if row["height"] == "0" else "12-bit"
            with pytest.raises(isopel.UnsupportedError, match=f"{feature}.* not supported"):
                isopel.decode(row["path"].read_bytes(), device)
            continue
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            check(isopel.decode(row["path"], device, **AS_STORED), row, device)
        assert len(caught) == (row["outcome"] == "warn"), row["file"]


def test_all_files_in_one_batch(device, rows, monkeypatch):
    monkeypatch.setenv("ISOPEL_JPEG_PROGRESSIVE", "gpu")
    with pytest.warns(isopel.DataWarning) as caught:
        images = isopel.decode([row["path"] for row in rows], device, on_error="skip", **AS_STORED)
    assert len(caught) == sum(row["outcome"] != "ok" for row in rows)
    for image, row in zip(images, rows, strict=True):
        if row["outcome"] == "refuse":
            assert image is None
        else:
            check(image, row, device)


@pytest.mark.filterwarnings("ignore::isopel.DataWarning")
@pytest.mark.parametrize(
    ("flag", "options"),
    [
        (cv2.IMREAD_GRAYSCALE, {"layout": "gray"}),
        (cv2.IMREAD_REDUCED_COLOR_4, {"layout": "bgr", "shrink": 4}),
    ],
)
def test_as_imread_does(device, rows, flag, options):
    paths = [row["path"] for row in rows if row["outcome"] == "ok" and row["file"] not in SMOOTHED]
    for image, path in zip(isopel.decode(paths, device, **options), paths, strict=True):
        assert_same(image, cv2.imread(str(path), flag), path)


def test_gray_like_pillow(device, rows):
    paths = [row["path"] for row in rows if row["outcome"] == "ok" and row["file"] not in SMOOTHED]
    images = isopel.decode(paths, device, layout="gray", like="pillow", ignore_orientation=True)
    for image, path in zip(images, paths, strict=True):
        with PIL.Image.open(path) as reference:
            assert_same(image, np.asarray(reference.convert("L")), path)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {}), ("RGB", {"subsampling": 0}), ("RGB", {"keep_rgb": True}), ("CMYK", {})],
)
def test_gray_like_pillow_where_colours_are_clamped(device, mode, options):
    vivid = np.random.default_rng(1).integers(0, 2, (45, 61, len(mode)), np.uint8) * 255
    file = io.BytesIO()
    PIL.Image.frombytes(mode, (61, 45), vivid.tobytes()).save(file, "JPEG", **options)
    expected = np.asarray(PIL.Image.open(file).convert("L"))
    as_gray = {"layout": "gray", "like": "pillow"}
    assert_same(isopel.decode(file.getvalue(), device, **as_gray), expected)
    part = isopel.decode(file.getvalue(), device, region=(19, 7, 30, 20), **as_gray)
    assert_same(part, expected[7:27, 19:49])


def test_strict_refuses_spare_bytes(device, corpus):
    with pytest.raises(isopel.DataError, match="spare bytes"):
        isopel.decode(corpus / "reports/spare_bytes.jpg", device, strict=True)


def test_headers(rows):
    for row in rows:
        info = isopel.info(row["path"])
        factors = "{horizontal_sampling}x{vertical_sampling}"
        sampling = ",".join(factors.format(**each) for each in info["components"])
        assert (info["width"], info["height"]) == (int(row["width"]), int(row["height"]))
        assert (
            f"{info['precision']}-bit {sampling} restart={info['restart_interval']} " in row["kind"]
        )


def test_the_benchmark_files(device, corpus):
    paths = sorted((corpus.parent / "bench").rglob("*.jpg"))
    if not paths:
        pytest.skip("no bench folder beside ISOPEL_CORPUS")
    paths = paths[:8] if device == "cuda" and emulated() else paths
    for image, path in zip(isopel.decode(paths, device), paths, strict=True):
        reference = PIL.Image.open(io.BytesIO(path.read_bytes()))
        on_gpu = ("gpu", "hybrid") if reference.info.get("progressive") else ("gpu",)
        assert image.route in (on_gpu if device == "cuda" else ("cpu",))
        assert np.array_equal(image.numpy(), reference), path
