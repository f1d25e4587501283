"""Large, damaged and mislabelled files of the host formats: what is read, refused and printed."""

import contextlib
import os
import struct
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from helpers import assert_same, jpeg_bytes, random_image, random_photo
from picture_samples import KINDS, samples, tiff_file, written
from pictures import (
    exif_with,
    require,
    save,
)

import isopel


@pytest.mark.parametrize("format", KINDS)
def test_the_limit_on_pixels_and_a_files_end(format, tmp_path):
    file, path = samples(format)[0], tmp_path / "file"
    path.write_bytes(file)
    isopel.decode(path, "cpu", max_pixels=67 * 45)
    with pytest.raises(isopel.LimitError, match="67x45"):
        isopel.decode(path, "cpu", max_pixels=67 * 45 - 1)
    for size in 20, len(file) * 2 // 3:
        with pytest.raises(isopel.DataError, match="damaged"):
            isopel.decode(file[:size], "cpu", strict=True)


PEAK_MEMORY = """
import sys, isopel
for path in sys.argv[1:]:
    try:
        print(isopel.info(path)["width"], isopel.decode(path, "cpu").width)
    except isopel.LimitError:
        print("limit")
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def test_neither_a_huge_tiff_nor_junk_after_a_picture_is_read(tmp_path):
    formats = ["WEBP", "GIF", "BMP", "AVIF", "JPEG2000"]
    for format in formats:
        (tmp_path / format).write_bytes(samples(format)[1])
        os.truncate(tmp_path / format, 1 << 30)
    small = require(tiff_file([b"xx"], {256: 40000, 257: 40000, 258: 8, 262: 1}))
    with (tmp_path / "TIFF").open("wb") as file:
        file.write(b"MM\0*" + struct.pack(">I", 1 << 30))
        file.seek(1 << 30)
        file.write(small[struct.unpack(">I", small[4:8])[0] :])
    line = [sys.executable, "-c", PEAK_MEMORY, *(tmp_path / name for name in [*formats, "TIFF"])]
    *said, kibibytes = subprocess.check_output(line, text=True).splitlines()
    assert said == ["67 67"] * len(formats) + ["limit"]
    assert int(kibibytes) < 400_000


def bytes_read():
    with contextlib.suppress(OSError):
        return int(Path("/proc/self/io").read_text().split()[1])
    return pytest.skip("the system does not count what is read")


@pytest.mark.parametrize("format", ["WEBP", "TIFF", "GIF"])
def test_too_much_metadata_is_refused_before_it_is_read(format, rng, tmp_path):
    large = {"comment" if format == "GIF" else "xmp": bytes(5 << 20)}
    if format == "TIFF":
        large = {"tiffinfo": {700: large["xmp"]}}
    file = written(random_photo(rng, 8, 8), format, **large)
    (tmp_path / "a").write_bytes(file)
    before = bytes_read()
    with pytest.raises(isopel.LimitError, match="max_metadata"):
        isopel.decode(tmp_path / "a", "cpu", max_metadata=100_000)
    assert bytes_read() - before < 1 << 20


def test_pixels_before_a_heics_exif_are_no_metadata(rng, tmp_path):
    quick = {"quality": 100, "enc_params": {"preset": "ultrafast"}}
    file = written(random_image(rng, 320, 320), "HEIF", exif=exif_with(1).tobytes(), **quick)
    (tmp_path / "a").write_bytes(file)
    os.truncate(tmp_path / "a", 5 << 20)
    assert isopel.decode(tmp_path / "a", "cpu", max_metadata=1000).width == 320


@pytest.mark.parametrize("format", ["WEBP", "GIF", "PNG", "TIFF", "AVIF", "HEIF"])
def test_frames_are_counted_past_the_start_of_a_file(format, rng, tmp_path):
    first, *others = (PIL.Image.fromarray(random_image(rng, 160, 128)) for _ in range(4))
    options = (
        {"quality": 100, "speed": 10, "enc_params": {"preset": "ultrafast"}}
        if format != "TIFF"
        else {}
    )
    file = written(first, format, save_all=True, append_images=others, **options)
    assert len(file) > 1 << 16
    (tmp_path / "a").write_bytes(file)
    assert isopel.info(tmp_path / "a")["frames"] == 4


def test_a_large_tiff_is_read_whole_after_its_directory(rng, tmp_path):
    pixels = random_image(rng, 1300, 1200)
    tags = {256: 1300, 257: 1200, 258: [8] * 3, 262: 2, 277: 3}
    (tmp_path / "a").write_bytes(require(tiff_file([pixels.tobytes()], tags)))
    assert_same(isopel.decode(tmp_path / "a", "cpu"), pixels)


def mutate(rng, file):
    """Mostly in the headers, which lie at either end."""
    data = bytearray(file)
    for _ in range(rng.integers(1, 4)):
        distance = int(rng.integers(min(len(data), rng.choice([60, 400, len(data)]))))
        at = distance if rng.random() < 0.7 else len(data) - 1 - distance
        data[at] = rng.choice([0, 255, rng.integers(256), data[at] ^ 1 << rng.integers(8)])
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.1 else data)


@pytest.mark.parametrize("format", KINDS)
def test_mutated_files_are_silent_and_cost_no_other(format, device, capfd):
    rng = np.random.default_rng(zlib.crc32((format + device).encode()))
    good = [*samples(format), jpeg_bytes(random_photo(rng, 16, 16))]
    files = good + [mutate(rng, good[i % (len(good) - 1)]) for i in range(100)] + good
    expected = isopel.decode(good, "cpu")
    capfd.readouterr()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", isopel.DataWarning)
        images = isopel.decode(files, device, on_error="skip", max_pixels=1 << 18)
    for image, wanted in zip(images[: len(good)] + images[-len(good) :], expected * 2, strict=True):
        assert_same(image, wanted)
    assert 0 < sum(image is None for image in images) < 100
    assert capfd.readouterr() == ("", "")


def test_the_loader_takes_every_format_within_its_limits(device):
    files = [samples(format)[0] for format in KINDS]
    plain = [save(isopel.decode(file, "cpu").numpy(), "PNG") for file in files]
    [(tensor, _)], [(expected, _)] = (
        isopel.Loader(f, len(f), 16, device=device) for f in (files, plain)
    )
    assert_same(tensor, expected)
    for file in files:
        with pytest.raises(isopel.LimitError, match="67x45"):
            list(isopel.Loader([file], 1, 16, device=device, max_pixels=3000))


@pytest.mark.parametrize("amid_the_data", [False, True])
def test_a_heics_sequence_header_is_checked_before_its_decoder_prints(amid_the_data, capfd):
    file = samples("HEIF")[0]
    start = file.index(b"\x42\x01", file.index(b"hvcC") + 26)
    if amid_the_data:
        size = int.from_bytes(file[start - 2 : start])
        data = file.index(b"mdat") + 4
        rest = len(file) - data - 8 - size
        units = size.to_bytes(4) + file[start : start + size] + rest.to_bytes(4)
        file, start = file[:data] + units + file[data + 4 :][:rest], data + 4
    files = [
        file[:at] + bytes([file[at] ^ 1 << bit]) + file[at + 1 :]
        for at in range(start + 16, start + 28)
        for bit in range(8)
    ]
    capfd.readouterr()
    with pytest.warns(isopel.DataWarning) as warned:
        isopel.decode(files, "cpu", on_error="skip")
    assert any("sequence header is invalid" in str(warning.message) for warning in warned)
    assert capfd.readouterr() == ("", "")


def test_av1_under_heifs_brand_never_reaches_libheif():
    file = samples("AVIF")[0]
    generic = file[:8] + b"mif1" + file[12:]
    assert isopel.info(generic)["format"] == "avif"
    assert_same(isopel.decode(generic, "cpu"), isopel.decode(file, "cpu"))
    with pytest.raises(isopel.UnsupportedError, match="not marked as AVIF"):
        isopel.decode(require(file.replace(b"avif", b"heic")), "cpu")
