"""What the video tests share: the committed clips, the ffmpeg program, and ways to edit files."""

import importlib.util
import itertools
import os
import shutil
import struct
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import emulated

import isopel

CLIPS = Path(__file__).parent / "clips"
needs_video = pytest.mark.skipif(
    not importlib.util.find_spec("isopel._video"), reason="built without video"
)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


def on_nvdec(device):
    return device == "cuda" and not emulated()


def ffmpeg(arguments, data=None):
    return subprocess.check_output(f"ffmpeg -v error -nostdin -y {arguments}".split(), input=data)


def encode(folder, recipes, source="testsrc2=size=96x64", frames=40):
    """Writes a file for each name and recipe, in one run of ffmpeg."""
    outputs = (f"-frames:v {frames} -threads 1 {r} {folder / name}" for name, r in recipes.items())
    ffmpeg(f"-f lavfi -i {source} {' '.join(outputs)}")
    return folder


def report(name):
    if "ISOPEL_CORPUS" not in os.environ:
        pytest.skip("needs ISOPEL_CORPUS")
    return Path(os.environ["ISOPEL_CORPUS"]) / "reports" / name


def plane_bytes(video, index):
    planes = video.planes(index)
    order = (1, 2, 0) if video.info["pixel_format"] == "gbrp" else range(len(planes))
    return b"".join(planes[plane].numpy().tobytes() for plane in order)


class Reading(NamedTuple):
    opening: str  # the warning from opening the file, if any
    frames: list[bytes]
    damaged: list[int]  # the frames that came with a warning


def read_all(file, device="cpu"):
    """Reads in order, and checks that seeking gives the same frames and the same warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        video = isopel.Video(file, device=device)
        opening = "".join(str(warning.message) for warning in caught)

        def read(index):
            caught.clear()
            return plane_bytes(video, index), bool(caught)

        results = [read(index) for index in range(len(video))]
        for index in range(len(video) - 1, -1, -7):
            frame, damaged = read(index)
            assert damaged == results[index][1]
            assert damaged or frame == results[index][0]
    damaged = [index for index, (_, warned) in enumerate(results) if warned]
    return Reading(opening, [frame for frame, _ in results], damaged)


def mp4_table(file, name, skip=0):
    start = file.rindex(name) + 8 + skip
    return struct.unpack_from(f">{struct.unpack_from('>I', file, start)[0]}I", file, start + 4)


def mp4_packets(file):
    """The slices of an MP4 whose only track lies in one chunk."""
    ends = itertools.accumulate(mp4_table(file, b"stsz", 4), initial=mp4_table(file, b"stco")[0])
    return [slice(start, end) for start, end in itertools.pairwise(ends)]


def avi_packets(file):
    """The slices of an AVI's packets, by its index."""
    base, index = file.index(b"movi") + 8, file[file.rindex(b"idx1") + 8 :]
    entries = struct.iter_unpack("<8xII", index)
    return [slice(base + offset, base + offset + size) for offset, size in entries if size]


def ivf_packets(file):
    packets, at = [], 32
    while at < len(file):
        packets.append(slice(at + 12, at := at + 12 + struct.unpack_from("<I", file, at)[0]))
    return packets


def zeroed(file, part):
    return file[: part.start] + bytes(len(file[part])) + file[part.stop :]


def padded(file, size=1 << 20):
    """An MP4 with a blank box at its end, which makes it large enough to be opened by its table."""
    return file + struct.pack(">I4s", size, b"free") + bytes(size - 8)
