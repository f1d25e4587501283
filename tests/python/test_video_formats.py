"""Codecs and containers as the ffmpeg program writes them, beside what it decodes from them."""

import csv
import hashlib
import itertools
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same
from videos import (
    CLIPS,
    encode,
    ffmpeg,
    ivf_packets,
    needs_ffmpeg,
    needs_video,
    on_nvdec,
    plane_bytes,
)

import isopel

pytestmark = needs_video

DIGESTS = json.loads((CLIPS / "planes.json").read_text())
ON_EVERY_NVDEC = {"h264.mp4", "late_start.ts", "interlaced.mp4", "hevc_10.mp4"}
ON_EVERY_NVDEC |= {"vp9.webm", "vp9_10.webm", "vp9_tiles.ivf", "vp9_hidden.ivf"}
PLANAR = {"yuyv422": "yuv422p"}
FRAMES = 30


def all_planes(video):
    """Of each frame in order, after checking that seeking gives the same."""
    frames = [plane_bytes(video, index) for index in range(len(video))]
    for share in (0.3, 0.63, 0, 0.97, 0.34):
        assert plane_bytes(video, int(share * len(video))) == frames[int(share * len(video))]
    return frames


def check_against_ffmpeg(path, frames):
    video = isopel.Video(path, device="cpu")
    layout = PLANAR.get(video.info["pixel_format"], video.info["pixel_format"])
    expected = ffmpeg(
        f"-i {path} -fps_mode passthrough -autoscale 0 -pix_fmt {layout} -f rawvideo -"
    )
    assert len(video) == frames
    assert b"".join(all_planes(video)) == expected


@pytest.mark.parametrize("name", DIGESTS)
def test_planes_are_ffmpegs(name, device):
    video = isopel.Video(CLIPS / name, device=device)
    assert len(video) == FRAMES
    assert hashlib.sha256(b"".join(all_planes(video))).hexdigest() == DIGESTS[name]
    if name in ON_EVERY_NVDEC:
        assert video[-1].route == ("gpu" if on_nvdec(device) else "cpu")


def pictures_of_superframe(packet):
    marker = packet[-1]
    if marker & 0xE0 != 0xC0:
        return [packet]
    count, width = marker % 8 + 1, marker // 8 % 4 + 1
    table = packet[-1 - count * width : -1]
    sizes = [int.from_bytes(table[n * width :][:width], "little") for n in range(count)]
    return [packet[a:b] for a, b in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def test_hidden_vp9_pictures_in_packets_of_their_own(device):
    """The one after each keyframe is needed after a seek too."""
    file = (CLIPS / "vp9_hidden.ivf").read_bytes()
    packets = [
        struct.pack("<IQ", len(picture), time) + picture
        for time, part in enumerate(ivf_packets(file))
        for picture in pictures_of_superframe(file[part])
    ]
    assert len(packets) >= FRAMES + 2
    video = isopel.Video(file[:32] + b"".join(packets), device)
    assert hashlib.sha256(b"".join(all_planes(video))).hexdigest() == DIGESTS["vp9_hidden.ivf"]
    assert video[-1].route == ("gpu" if on_nvdec(device) else "cpu")


@pytest.mark.parametrize("name", ["progressive.mpg", "interlaced.mpg"])
def test_mpeg2_is_the_same_on_both_back_ends(name, device):
    """Its standard leaves the rounding of the transform to the decoder, and NVDEC's differs."""
    video = isopel.Video(CLIPS / name, device=device)
    assert len(video) == FRAMES
    assert video[0].route == "cpu"
    assert all_planes(video) == all_planes(isopel.Video(CLIPS / name, device="cpu"))


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("gray.mkv", "-c:v ffv1 -pix_fmt gray"),
        ("mpeg2.mpg", "-c:v mpeg2video -g 9 -bf 2 -flags +ildct+ilme"),
    ],
)
def test_software_is_the_installed_ffmpegs(name, recipe, tmp_path):
    ffmpeg(f"-f lavfi -i testsrc2=size=160x144 -frames:v {FRAMES} {recipe} {tmp_path / name}")
    check_against_ffmpeg(tmp_path / name, FRAMES)


@needs_ffmpeg
@pytest.mark.parametrize("container", ["avi", "mkv", "mov"])
def test_false_keyframe_flags_do_not_mislead_a_seek(container, tmp_path):
    recipes = {f"{c}.{container}": f"-c:v {c} -g 4" for c in ("h261", "h263", "rpza")}
    if container != "mov":
        recipes[f"h263p.{container}"] = "-c:v h263p -g 4"
    encode(tmp_path, recipes, "testsrc2=size=176x144", frames=10)
    for name in recipes:
        video = isopel.Video(tmp_path / name, device="cpu", strict=True)
        frames = list(video)
        assert len(frames) == 10
        assert_same(list(video[::-1]), np.array(frames[::-1]))


def test_rgb_coded_video(device):
    video = isopel.Video(CLIPS / "rgb.mp4", device=device, layout="bgr")
    assert_same(video[11], np.dstack(video.planes(11)[::-1]))


def test_times_are_the_containers():
    late = isopel.Video(CLIPS / "late_start.ts")
    assert late.info["start"] == pytest.approx(101.4, abs=0.1)
    assert late.index_at(late.info["start"] + 0.5) == 12
    variable = isopel.Video(CLIPS / "variable_rate.mkv")
    times = [variable.time_of(index) for index in range(FRAMES)]
    assert times == pytest.approx(np.arange(FRAMES) ** 2 / 25, abs=0.041)
    assert variable.index_at(4.5) == 10


def test_joined_files_keep_their_order(tmp_path, device):
    (tmp_path / "twice.ts").write_bytes((CLIPS / "late_start.ts").read_bytes() * 2)
    video = isopel.Video(tmp_path / "twice.ts", device=device)
    assert np.diff([video.time_of(index) for index in range(2 * FRAMES)]) == pytest.approx(0.04)
    assert plane_bytes(video, FRAMES + 19) == plane_bytes(video, 19)


def test_an_edit_list_discards_frames(device):
    file = bytearray((CLIPS / "h264.mp4").read_bytes())
    entry = file.index(b"elst") + 12
    milliseconds, ticks = struct.unpack_from(">2i", file, entry)
    struct.pack_into(">2i", file, entry, milliseconds - 13 * 40, ticks + 13 * 512)
    whole = all_planes(isopel.Video(CLIPS / "h264.mp4", device="cpu"))
    assert all_planes(isopel.Video(file, device=device)) == whole[13:]


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((0, 1, -1, 0), lambda pixels: np.rot90(pixels, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda pixels: np.rot90(pixels, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda pixels: pixels.swapaxes(0, 1)),
    ],
)
def test_rotation(matrix, turn, device):
    file = bytearray((CLIPS / "h264.mp4").read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", file, file.index(b"tkhd") + 44, a, b, 0, c, d)
    video = isopel.Video(file, device=device)
    stored = isopel.Video(file, device=device, ignore_orientation=True)
    assert_same(video[0], turn(stored[0].numpy()))
    assert_same(video.planes(0)[1], turn(stored.planes(0)[1].numpy()))
    assert (video.info["height"], video.info["width"]) == video[0].shape[:2]


@pytest.mark.filterwarnings("ignore:.*is damaged")
@pytest.mark.parametrize(
    "name", ["h264.mp4", "h264.mkv", "h264.avi", "late_start.ts", "vp9_odd.ivf"]
)
def test_a_truncated_file_gives_what_it_has(name, device):
    whole = (CLIPS / name).read_bytes()
    file = whole[: len(whole) * 3 // 5 | 1]
    with pytest.warns(isopel.DataWarning, match="truncated"):
        video = isopel.Video(file, device=device, layout="gray")
    frames = list(video)
    assert 10 <= len(frames) == len(video) < FRAMES
    assert_same(frames[8], isopel.Video(whole, device=device, layout="gray")[8])
    with pytest.raises(isopel.DataError, match="truncated"):
        isopel.Video(file, strict=True)


@needs_ffmpeg
def test_waiting_frames_stay_within_their_memory(tmp_path):
    source = "-f lavfi -i color=size=640x480 -frames:v 400 -c:v libx264 -preset ultrafast -g 200"
    ffmpeg(f"{source} {tmp_path}/long.mp4")
    script = f"""if True:
        import isopel, pathlib
        def peak():
            return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        queue = isopel.Queue("cpu", threads=2)
        video = isopel.Video("{tmp_path}/long.mp4", engines=2, lookahead_memory=2**22, device=queue)
        before = peak()
        print(sum(1 for _ in video), peak() - before)
    """
    frames, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert frames == 400
    assert kilobytes < 40_000  # the second engine's 200 frames would take 92,000


def test_playlists_and_urls_open_nothing(tmp_path):
    shutil.copy(CLIPS / "late_start.ts", tmp_path / "part.ts")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/part.ts"
        header = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n"
        playlists = {
            "local.m3u8": f"{header}{tmp_path}/part.ts\n#EXT-X-ENDLIST\n",
            "remote.m3u8": f"{header}{url}\n#EXT-X-ENDLIST\n",
            "script.mp4": "ffconcat version 1.0\nfile part.ts\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(isopel.DataError, match=r"playlists|not a video"):
                isopel.Video(tmp_path / name)
        for name in (url, f"file:{tmp_path}/part.ts", f"concat:{tmp_path}/part.ts"):
            with pytest.raises(FileNotFoundError):
                isopel.Video(name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def corpus_rows():
    folder = Path(os.environ.get("ISOPEL_CORPUS", "")) / "video"
    if "ISOPEL_CORPUS" not in os.environ:
        return []
    rows = csv.DictReader((folder / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t")
    return [pytest.param(folder / row["file"], int(row["frames"]), id=row["file"]) for row in rows]


@needs_ffmpeg
@pytest.mark.parametrize(("path", "frames"), corpus_rows())
def test_corpus(path, frames):
    check_against_ffmpeg(path, frames)
