"""Videos in convert and info."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

CLIPS = Path(__file__).parents[1] / "python/clips"


@pytest.fixture
def frames(run, command):
    """Writes clip.h264, and gives its frames as the CPU back end decodes them."""
    writer = Path(command).parent / "tests" / "write_clip"
    if not writer.exists():
        pytest.skip("built without video")
    Path("clip.h264").write_bytes(subprocess.check_output([writer]))
    run("convert", "--device", "cpu", "clip.h264", "-o", "frames.npy")
    return np.load("frames.npy")


def test_info(run, frames):
    (info,) = json.loads(run("info", "clip.h264", "--json").stdout)
    expected = {"codec": "h264", "width": 72, "height": 56, "frames": 20, "frame_rate": 25}
    assert expected.items() <= info.items()
    assert frames.shape == (20, 56, 72, 3)


@pytest.mark.parametrize("text", ["3:17:4", "-3:", "::-7"])
def test_frames_are_a_python_slice(convert, frames, text):
    part = slice(*(int(value) if value else None for value in text.split(":")))
    assert_array_equal(convert("clip.h264", f"--frames={text}"), frames[part])


def test_a_folder_gets_a_file_for_each_frame(isopel, frames):
    isopel("convert", "clip.h264", "--frames", "10:14:2", "--flip", "v", "-o", "out/")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "clip_000010.png",
        "clip_000012.png",
    ]
    assert_array_equal(cv2.imread("out/clip_000012.png"), frames[12, ::-1, :, ::-1])


def test_a_picture_takes_one_frame(isopel, frames):
    assert "not 20 frames" in isopel("convert", "clip.h264", "-o", "a.png", status=1).stderr
    assert "none" in isopel("convert", "clip.h264", "--frames=30:", "-o", "a.npy", status=1).stderr
    assert not list(Path().glob("a.*"))
    isopel("convert", "clip.h264", "--frames", "5:6", "-o", "a.png")
    assert_array_equal(cv2.imread("a.png"), frames[5, ..., ::-1])


def test_raw_and_native(isopel, convert, frames):
    assert isopel("convert", "clip.h264", "-o", "-").stdout == frames.tobytes()
    raw = isopel("convert", "clip.h264", "--format", "native", "-o", "-").stdout
    planes = np.frombuffer(raw, np.uint8).reshape(20, -1)
    chroma = planes[:, 72 * 56 :].reshape(20, 2, 28, 36).repeat(2, 2).repeat(2, 3)
    expected = np.stack([planes[:, : 72 * 56].reshape(20, 56, 72), *chroma.swapaxes(0, 1)], -1)
    assert_array_equal(convert("clip.h264", "--format", "native"), expected)


def test_difference_from_the_previous_frame(convert, frames):
    moved = np.abs(np.diff(frames.astype(int), axis=0, prepend=frames[:1])) > 30
    assert_array_equal(convert("clip.h264", "--diff", "--compare", "gt:30"), moved * 255)


def test_an_array_takes_the_first_size(isopel, convert, frames):
    larger = CLIPS / "intra_refresh.h264"
    Path("two.h264").write_bytes(Path("clip.h264").read_bytes() + larger.read_bytes())
    assert "changes to 160x144 at frame 20" in isopel("convert", "two.h264", "-o", "a.npy").stderr
    resized = [cv2.resize(frame, (72, 56)) for frame in convert(larger)]
    assert_array_equal(np.load("a.npy"), [*frames, *resized])
    isopel("convert", "two.h264", "--strict", "-o", "b.npy", status=1)
    assert not Path("b.npy").exists()


def test_a_cut_stream_warns(isopel, frames):
    Path("cut.h264").write_bytes(Path("clip.h264").read_bytes()[:-900])
    assert "truncated" in isopel("convert", "cut.h264", "--strict", "-o", "a.npy", status=1).stderr
    assert not Path("a.npy").exists()
    assert "truncated" in isopel("convert", "cut.h264", "-o", "a.npy").stderr
    assert_array_equal(np.load("a.npy"), frames[:-1])


@pytest.mark.parametrize(("name", "package"), [("info", "libavformat-dev"), ("view", "glfw3-dev")])
def test_a_missing_module_says_what_to_install(run, command, tmp_path, name, package):
    for library in Path(command).parent.glob("libisopel.so.?"):
        shutil.copy(library, tmp_path)
    Path("clip").write_text("whatever it is, it is no image")
    assert package in run(name, "clip", status=1, env={"LD_LIBRARY_PATH": tmp_path}).stderr


def test_devices_says_whether_nvdec_loads(run, frames):
    record = json.loads(run("devices", "--json").stdout)[-1]
    if record["nvdec"]:
        assert ctypes.CDLL("libnvcuvid.so.1").cuvidCreateDecoder
    elif record["device"] != "cpu":
        assert re.search("NVIDIA_DRIVER_CAPABILITIES|without NVDEC", record["why_no_nvdec"])


def test_a_gif_is_a_video_that_keeps_its_transparency(isopel, convert, frames, rng):
    colors = rng.integers(0, 256, (4, 3), np.uint8)
    indices = rng.integers(1, 4, (3, 12, 16), np.uint8)
    indices[:, :4] = 0
    pictures = [Image.fromarray(frame) for frame in indices]
    for picture in pictures:
        picture.putpalette(colors.tobytes())
    pictures[0].save("opaque.gif", save_all=True, append_images=pictures[1:])
    assert_array_equal(convert("opaque.gif"), colors[indices])
    isopel("convert", "opaque.gif", "--frames", "1:2", "-o", "opaque.png")
    assert_array_equal(Image.open("opaque.png"), colors[indices[1]])

    pictures[0].save("clear.gif", transparency=0)
    isopel("convert", "clear.gif", "-o", "clear.png")
    written = np.array(Image.open("clear.png"))
    assert_array_equal(written[..., 3], (indices[0] > 0) * 255)
    assert_array_equal(written[4:, :, :3], colors[indices[0, 4:]])
    isopel("convert", "clear.gif", "--background", "black", "-o", "clear.ppm")
    assert_array_equal(Image.open("clear.ppm"), colors[indices[0]] * (indices[0, ..., None] > 0))


def test_native_interlaced_chroma_stays_in_its_field(isopel, convert, frames):
    arguments = [CLIPS / "interlaced.mp4", "--frames", "7:8", "--format", "native"]
    raw = np.frombuffer(isopel("convert", *arguments, "-o", "-").stdout, np.uint8)
    u = raw[160 * 144 :].reshape(2, 72, 80)[0]
    native = convert(*arguments)[0, ..., 1]
    for field in (0, 1):
        assert_array_equal(native[field::2], u[field::2].repeat(2, 0).repeat(2, 1))


def test_hdr_is_named_and_tone_mapped(run, convert, frames):
    if "ISOPEL_CORPUS" not in os.environ:
        pytest.skip("needs ISOPEL_CORPUS")
    clip = Path(os.environ["ISOPEL_CORPUS"]) / "reports/hlg.mp4"
    (info,) = json.loads(run("info", clip, "--json").stdout)
    assert (info["transfer"], info["primaries"]) == ("hlg", "bt2020")
    assert np.abs(convert(clip).astype(int) - (200, 40, 40)).max() <= 12
    assert np.abs(convert(clip, "--code-values").astype(int) - (145, 65, 46)).max() <= 1
