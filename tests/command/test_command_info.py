"""info and devices."""

import json
import os
from pathlib import Path

import numpy as np
from PIL import Image
from samples import (
    SRGB,
    chunk,
    exif,
    noise,
    npy_file,
    photo,
    pillow_file,
    png_file,
    pnm_file,
    write_folder,
)


def component(width, height, horizontal, vertical):
    return {
        "width": width,
        "height": height,
        "horizontal_sampling": horizontal,
        "vertical_sampling": vertical,
    }


def test_info_gives_all_of_a_jpeg_header(run, rng):
    options = {"icc_profile": SRGB, "exif": b"Exif\0\0" + exif(6), "restart_marker_blocks": 2}
    jpeg = pillow_file(photo(rng, 21, 35), "JPEG", subsampling="4:2:2", progressive=True, **options)
    Path("a.jpg").write_bytes(jpeg)
    assert json.loads(run("info", "a.jpg", "--json").stdout) == [
        {
            "file": "a.jpg",
            "format": "jpeg",
            "width": 35,
            "height": 21,
            "channels": 3,
            "type": "u8",
            "color_space": "ycbcr",
            "orientation": 6,
            "icc_profile_size": len(SRGB),
            "precision": 8,
            "process": "progressive",
            "entropy_coding": "huffman",
            "restart_interval": 2,
            "subsampling": "4:2:2",
            "components": [
                component(35, 21, 2, 1),
                component(18, 21, 1, 1),
                component(18, 21, 1, 1),
            ],
        }
    ]
    lines = run("info", "a.jpg").stdout.decode().splitlines()
    assert lines[:3] == ["a.jpg", "  format: jpeg", "  width: 35"]
    assert lines[-1] == "    width 18, height 21, horizontal sampling 1, vertical sampling 1"


def test_info_describes_each_format_and_goes_on_after_a_bad_file(run, rng):
    jpeg = pillow_file(photo(rng, 5, 7), "JPEG")
    files = {
        "1.jpg": pillow_file(Image.new("CMYK", (7, 5)), "JPEG"),
        "2.jpg": jpeg.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"),
        "3.jpg": png_file(noise(rng, 5, 7, 2, 65535), 16, 4, after=chunk(b"eXIf", exif(3))),
        "4.pgm": b"P5 nonsense",
        "5.ppm": pnm_file(photo(rng, 5, 7)),
        "6.npy": npy_file(np.zeros((5, 7), np.float16)),
    }
    write_folder("in", files)
    process = run("info", "--json", "in", status=1)
    records = json.loads(process.stdout)
    assert process.stderr.startswith("isopel: in/4.pgm: ")
    assert {(record["width"], record["height"]) for record in records} == {(7, 5)}
    assert [(record["format"], record["type"], record["color_space"]) for record in records] == [
        ("jpeg", "u8", "cmyk"),
        ("jpeg", "u16", "ycbcr"),
        ("png", "u16", "gray-alpha"),
        ("pnm", "u8", "rgb"),
        ("npy", "f16", "gray"),
    ]
    assert records[0]["components"] == [component(7, 5, 1, 1)] * 4
    assert (records[1]["precision"], records[1]["subsampling"]) == (12, "4:2:0")
    assert records[2]["orientation"] == 3
    assert json.loads(run("info", "--json", "missing", status=1).stdout) == []


def test_devices_lists_what_the_option_takes(run, device):
    records = json.loads(run("devices", "--json").stdout)
    assert records[0]["device"] == "cpu"
    assert 1 <= records[0]["threads"] <= len(os.sched_getaffinity(0))
    assert sum(record["default"] for record in records) == 1
    if device == "cuda":
        assert (records[1]["device"], records[1]["default"]) == ("cuda:0", True)
        assert records[1]["memory_mib"] > 0
