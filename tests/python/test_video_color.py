"""The colours of video frames: tags, palettes, interlaced chroma and tone mapping."""

import struct

import cv2
import numpy as np
import pytest
from helpers import assert_same
from videos import CLIPS, encode, ffmpeg, needs_ffmpeg, needs_video, report

import isopel

pytestmark = needs_video


def with_colr_box(file, primaries, transfer, matrix, full_range):
    """Tags an MP4 whose index comes last."""
    box = struct.pack(">I8s3HB", 19, b"colrnclx", primaries, transfer, matrix, full_range << 7)
    file, at = bytearray(file), file.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"hev1"):
        at = file.index(name, at)
        size = struct.unpack_from(">I", file, at - 4)[0]
        struct.pack_into(">I", file, at - 4, size + len(box))
    return bytes(file[: at - 4 + size] + box + file[at - 4 + size :])


def test_tags_that_only_the_container_has(device):
    file = (CLIPS / "hevc.mp4").read_bytes()
    video = isopel.Video(with_colr_box(file, 1, 1, 1, False), device=device)
    assert (video.info["matrix"], video.info["range"]) == ("bt709", "limited")
    expected = isopel.convert_yuv(video.planes(0), matrix="bt709", below_black=True)
    assert_same(video[0], expected)
    assert isopel.Video(with_colr_box(file, 1, 1, 9, True), device=device).info["range"] == "full"


@needs_ffmpeg
def test_container_tags_serve_every_codec(tmp_path):
    recipes = {
        "h264.mkv": "-c:v libx264",
        "vp8.webm": "-c:v libvpx",
        "vp9.webm": "-c:v libvpx-vp9",
        "mpeg2.mkv": "-c:v mpeg2video",
        "mpeg4.mkv": "-c:v mpeg4",
    }
    encode(tmp_path, recipes, frames=1)
    tags = "-c copy -colorspace bt709 -color_range pc"
    inputs = " ".join(f"-i {tmp_path / name}" for name in recipes)
    outputs = (f"-map {i} {tags} {tmp_path}/tagged_{name}" for i, name in enumerate(recipes))
    ffmpeg(f"{inputs} {' '.join(outputs)}")
    for name in recipes:
        before, after = (isopel.Video(tmp_path / f"{x}{name}").info for x in ("", "tagged_"))
        assert (name, before["matrix"], before["range"]) == (name, "bt601", "limited")
        assert (name, after["matrix"], after["range"]) == (name, "bt709", "full")


def opencv_frames(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


FEW_COLORS = {
    "pal8.avi": "-c:v rawvideo -pix_fmt pal8",
    "pal8.mov": "-c:v smc -g 2",
    "gray.mov": "-c:v qtrle -pix_fmt gray -g 2",
    "rgb555.avi": "-c:v rawvideo -pix_fmt rgb555le",
    "rgb565.nut": "-c:v rawvideo -pix_fmt rgb565le",
    "rgb555.mov": "-c:v qtrle -pix_fmt rgb555be -g 2",
    "msvideo1.avi": "-c:v msvideo1",
    "mono.avi": "-c:v rawvideo -pix_fmt monow",
    "frames.gif": "",
}


@needs_ffmpeg
def test_palettes_and_few_bits_give_opencvs_frames(tmp_path):
    encode(tmp_path, FEW_COLORS, frames=4)
    for name in FEW_COLORS:
        video = isopel.Video(tmp_path / name, layout="bgr", strict=True)
        expected = opencv_frames(tmp_path / name)
        assert len(video) == 4
        assert (name, np.abs(np.array(list(video[::-1]), int) - expected[::-1]).max()) == (name, 0)


def test_the_reported_palette(device):
    path = report("pal8.avi")
    assert_same(
        list(isopel.Video(path, device=device, layout="bgr")), np.array(opencv_frames(path))
    )


@needs_ffmpeg
def test_a_changing_palette_is_right_after_a_seek(tmp_path, rng):
    indices = rng.integers(0, 256, (4, 16, 32), np.uint8)
    palettes = rng.integers(0, 256, (2, 256, 4), np.uint8).repeat(2, 0) | np.uint8([0, 0, 0, 255])
    raw = b"".join(a.tobytes() + b.tobytes() for a, b in zip(indices, palettes, strict=True))
    ffmpeg(f"-f rawvideo -pix_fmt pal8 -s 32x16 -i - -c:v rawvideo {tmp_path}/a.avi", raw)
    video = isopel.Video(tmp_path / "a.avi", layout="bgr", engines=2)
    for index in (3, 1, 2, 0, 3):
        assert_same(video[index], palettes[index][indices[index], :3])


def test_each_field_has_its_own_chroma(device):
    video = isopel.Video(CLIPS / "interlaced.mp4", device=device)
    fields = isopel.Video(CLIPS / "interlaced.mp4", device=device, field_rate=True)
    frame, planes = video[7].numpy(), [plane.numpy() for plane in video.planes(7)]
    alone = [
        isopel.convert_yuv([p[i::2] for p in planes], below_black=True).numpy() for i in (0, 1)
    ]
    assert_same([frame[0::2], frame[1::2]], np.array(alone))
    doubled = {field.numpy()[::2].tobytes() for field in fields[14:16]}
    assert doubled == {field.tobytes() for field in alone}


@needs_ffmpeg
@pytest.mark.parametrize("codec", ["ffv1", "utvideo", "mpeg2video -q:v 1 -flags +ildct"])
def test_fields_by_the_codecs_word_or_the_containers(codec, tmp_path):
    fields = np.array([(220, 30, 30), (30, 30, 220)], np.uint8)
    woven = np.tile(fields[:, None], (16, 32, 1))
    recipe = "-vf setfield=tff,scale=interl=1:flags=neighbor -pix_fmt yuv420p -field_order tt"
    source = "-f rawvideo -pix_fmt rgb24 -s 32x32 -i -"
    ffmpeg(f"{source} {recipe} -c:v {codec} {tmp_path}/a.mkv", woven.tobytes())
    assert np.abs(isopel.Video(tmp_path / "a.mkv")[0].numpy() - woven.astype(int)).max() <= 8
    apart = np.array(list(isopel.Video(tmp_path / "a.mkv", field_rate=True)), int)
    assert np.abs(apart - fields[:, None, None]).max() <= 8  # MPEG-2 is lossy


def test_the_reported_fields_and_hlg(device):
    frame = isopel.Video(report("interlaced_420.mp4"), device=device)[0].numpy().astype(int)
    assert np.abs(frame[0::2] - (220, 30, 30)).max() <= 3
    assert np.abs(frame[1::2] - (30, 30, 220)).max() <= 3
    frame = isopel.Video(report("hlg.mp4"), device=device)[0].numpy().astype(int)
    assert np.abs(frame - (200, 40, 40)).max() <= 12


@pytest.mark.parametrize(("transfer", "number"), [("pq", 16), ("hlg", 18)])
def test_hdr_is_tone_mapped_unless_code_values_are_asked_for(transfer, number, device):
    file = with_colr_box((CLIPS / "hevc_10.mp4").read_bytes(), 9, number, 9, False)
    video = isopel.Video(file, device=device)
    assert (video.info["transfer"], video.info["primaries"]) == (transfer, "bt2020")
    planes = [plane.numpy() for plane in video.planes(3)]
    options = {"matrix": "bt2020", "bits": 10, "below_black": True, "device": "cpu"}
    assert_same(video[3], isopel.convert_yuv(planes, transfer=transfer, **options))
    coded = isopel.Video(file, device=device, code_values=True)
    assert_same(coded[3], isopel.convert_yuv(planes, **options))


def test_untagged_video_says_so():
    info = isopel.Video(CLIPS / "hevc_10.mp4").info
    assert (info["transfer"], info["primaries"]) == ("unknown", "unknown")
