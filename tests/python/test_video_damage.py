"""Frames keep their places, and nothing is lost in silence, in files that are odd or damaged."""

import functools
import random
import re
import struct
import warnings

import pytest
from videos import (
    CLIPS,
    avi_packets,
    encode,
    ffmpeg,
    ivf_packets,
    mp4_packets,
    needs_ffmpeg,
    needs_video,
    padded,
    plane_bytes,
    read_all,
    report,
    zeroed,
)

import isopel

pytestmark = needs_video

H264 = "-c:v libx264 -preset veryfast -g 10"
NOISY = "testsrc2=size=96x64,noise=alls=20:allf=t"
CONTAINERS = {
    "vp8.webm": "-c:v libvpx -deadline realtime -g 10 -b:v 400k",
    "h264.mkv": f"{H264} -crf 14",
    "h264.flv": f"{H264} -crf 14",
    "wmv2.asf": "-c:v wmv2 -g 10 -q:v 4",
    "theora.ogv": "-c:v libtheora -g 10 -q:v 8",
    "msmpeg4.avi": "-c:v msmpeg4 -g 10 -q:v 4",
    "h264.ts": f"{H264} -crf 14",
    "mpeg2.mpg": "-c:v mpeg2video -g 10 -q:v 4",
    "mpeg2.mxf": "-c:v mpeg2video -g 10 -q:v 4",
}


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("containers"), CONTAINERS, NOISY)


read_whole = functools.cache(read_all)


def check_like_ffmpeg(path):
    reading = read_all(path)
    assert (reading.opening, reading.damaged) == ("", [])
    assert b"".join(reading.frames) == ffmpeg(f"-i {path} -fps_mode passthrough -f rawvideo -")
    return len(reading.frames)


def test_packed_b_frames_are_sought_exactly(device):
    reading = read_all(CLIPS / "packed_b_frames.avi", device)
    assert (reading.opening, reading.damaged, len(set(reading.frames))) == ("", [], 28)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["copy.avi", "copy.mp4", "copy.mkv"])
def test_packed_b_frames_are_ffmpegs(name, tmp_path):
    ffmpeg(f"-fflags +genpts -i {CLIPS}/packed_b_frames.avi -c copy {tmp_path / name}")
    assert check_like_ffmpeg(tmp_path / name) == 28


@needs_ffmpeg
def test_a_cut_between_packed_b_frames(tmp_path):
    ffmpeg(f"-i {CLIPS}/packed_b_frames.avi -c copy -frames:v 12 {tmp_path}/cut.avi")
    check_like_ffmpeg(tmp_path / "cut.avi")


@needs_ffmpeg
def test_unchanged_frames_of_a_screen_recording_repeat(tmp_path):
    encode(tmp_path, {"still.mov": "-c:v qtrle"}, "testsrc2=size=96x64:rate=5,fps=25", 20)
    reading = read_all(tmp_path / "still.mov")
    assert (reading.opening, reading.damaged) == ("", [])
    assert [reading.frames.index(frame) for frame in reading.frames] == sorted([0, 5, 10, 15] * 5)


@pytest.mark.parametrize(
    ("name", "packets"),
    [
        ("h264.mp4", mp4_packets),
        ("hevc.mp4", mp4_packets),
        ("h264.avi", avi_packets),
        ("packed_b_frames.avi", avi_packets),
    ],
)
def test_a_lost_picture_moves_no_other(name, packets, device):
    file = (CLIPS / name).read_bytes()
    whole = read_whole(file).frames
    losses = []
    for number in (0, 1, 2, 3, 10):
        reading = read_all(zeroed(file, packets(file)[number]), device)
        assert len(reading.frames) == len(whole)
        wrong = {index for index, frame in enumerate(whole) if reading.frames[index] != frame}
        assert wrong <= set(reading.damaged)
        losses.append(len(reading.damaged))
    assert 1 in losses  # a B picture, which spoils no other
    assert max(losses) <= 22


def test_a_lost_vp9_picture_moves_no_other(device):
    file = (CLIPS / "vp9.webm").read_bytes()
    whole = read_whole(file).frames
    header = file.index(b"\x81\x00\xa0\x00")  # of the block at 160 ms
    reading = read_all(zeroed(file, slice(header + 4, header + 24)), device)
    assert reading.damaged == list(range(4, 10))
    assert reading.frames[:4] + reading.frames[10:] == whole[:4] + whole[10:]


def assert_wrong_frames_warn(reading, whole):
    wrong = {index for index, frame in enumerate(reading.frames) if frame not in whole.frames}
    assert wrong <= set(reading.damaged) != set()


@needs_ffmpeg
@pytest.mark.parametrize(("name", "header"), [("h264.mp4", "41"), ("hevc.mp4", "0201")])
def test_a_picture_that_loses_its_start_code_in_mpeg_ts(name, header):
    file = ffmpeg(f"-i {CLIPS / name} -c copy -f mpegts -")
    whole, at = read_whole(file), file.index(bytes.fromhex(f"000001{header}"))
    assert whole.damaged == []
    reading = read_all(zeroed(file, slice(at, at + 3)))
    assert len(reading.frames) == len(whole.frames) - 1
    assert_wrong_frames_warn(reading, whole)
    assert len(reading.damaged) < len(whole.frames) / 2


def check_warned(file, broken, device="cpu"):
    """Each wrong frame has its warning, and a frame is the same when it is all that is read."""
    reading, whole = read_all(broken, device), read_whole(file)
    assert_wrong_frames_warn(reading, whole)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        video = isopel.Video(broken, isopel.Queue(device, threads=3))
        for index in range(len(video) - 1, -1, -1):
            caught.clear()
            assert plane_bytes(video, index) == reading.frames[index]
            assert bool(caught) == (index in reading.damaged)
    return reading.damaged


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "container", "header"),
    [
        ("h264.mp4", "h264", "41"),
        ("h264.mp4", "h264", "65"),
        ("h264.mp4", "mpegts", "65"),
        ("hevc.mp4", "hevc", "0201"),
        ("hevc.mp4", "hevc", "2a01"),
        ("hevc.mp4", "mpegts", "2a01"),
    ],
)
def test_a_reference_or_a_keyframe_that_loses_its_start_code(name, container, header):
    file = ffmpeg(f"-i {CLIPS / name} -c copy -f {container} -")
    at = file.index(bytes.fromhex(f"000001{header}"), len(file) // 4)
    damaged = check_warned(file, file[:at] + b"\xff\xff" + file[at + 2 :])
    assert min(damaged) > 4
    assert max(damaged) < 20


@pytest.mark.parametrize(
    ("name", "number", "header", "table"),
    [
        ("hevc.mp4", 2, b"\x00", padded),  # a reference that calls itself none
        ("h264.mp4", 11, b"\x06", bytes),  # a reference that calls itself a message
        ("h264.mp4", 13, b"\x65", padded),  # a B picture that calls itself a keyframe
    ],
)
def test_a_header_that_misnames_its_picture(name, number, header, table):
    file = (CLIPS / name).read_bytes()
    at = mp4_packets(file)[number].start + 4
    assert len(check_warned(file, table(file[:at] + header + file[at + 1 :]))) < 12


def test_a_keyframe_at_which_the_decoder_fails_costs_no_earlier_frame():
    file = (CLIPS / "h264.mp4").read_bytes()
    at = mp4_packets(file)[20].start + 8
    assert check_warned(file, zeroed(file, slice(at, at + 4))) == list(range(20, 30))


def test_lost_rows_of_mpeg2(device):
    file = (CLIPS / "progressive.mpg").read_bytes()
    first, second = (file.index(b"\0\0\1\1", at) for at in (0, file.index(b"\0\0\1\xb3", 999)))
    assert check_warned(file, zeroed(file, slice(first, first + 4)), device) == list(range(9))
    assert min(check_warned(file, zeroed(file, slice(second, second + 4)), device)) == 7


def test_a_refresh_ends_damage_only_when_it_is_complete():
    file = (CLIPS / "intra_refresh.h264").read_bytes()
    at = file.index(b"\0\0\1\x41")
    assert 15 < max(check_warned(file, file[:at] + b"\xff\xff" + file[at + 2 :])) < 25


@needs_ffmpeg
def test_a_damaged_b_picture_leaves_no_trace(tmp_path):
    """Without CABAC, the decoder keeps the coefficients of the block at which it fails."""
    recipe = f"{H264} -coder 0 -qp 20 -b_strategy 0 -bf 2 -b-pyramid none"
    file = (encode(tmp_path, {"a.mp4": recipe}, NOISY, 10) / "a.mp4").read_bytes()
    for part in mp4_packets(file)[2:4]:
        for start in range(part.start + 100, part.start + 400, 100):
            assert len(check_warned(file, zeroed(file, slice(start, start + 60)))) == 1


@needs_ffmpeg
def test_sound_headers_of_many_kinds_give_no_warning(tmp_path):
    x264, x265 = "-c:v libx264 -x264-params keyint=12", "-c:v libx265 -x265-params log-level=none"
    recipes = {
        "weights.ts": f"{x264}:ref=9:bframes=5:weightp=2:open-gop=1:cqm=jvt",
        "fields.h264": f"{x264}:interlaced=1:slices=2:b-pyramid=strict",
        "layers.ts": f"{x265}:keyint=12:temporal-layers=1:scaling-list=default:log2-max-poc-lsb=4",
        "rows.mpg": "-c:v mpeg2video -bf 2 -ps 50",
    }
    encode(tmp_path, recipes, "testsrc2=size=64x64,fade=in:0:20", 24)
    for name in recipes:
        joined = (tmp_path / name).read_bytes() * (2 if name == "fields.h264" else 1)
        assert len(list(isopel.Video(joined, "cpu", strict=True))) in {24, 48}


def test_a_keyframe_that_damage_splits_in_two():
    file = (CLIPS / "progressive.mpg").read_bytes()
    second_key = file.index(b"\0\0\1\xb3", file.index(b"\0\0\1\xb3") + 1)
    third_key = file.index(b"\0\0\1\xb3", second_key + 1)
    row = file.index(b"\0\0\1\x08", third_key) + 3
    broken = zeroed(file, slice(row, row + 1))  # the slice now starts like a picture
    reading = read_all(broken)
    for index in reading.damaged[:3]:
        with pytest.warns(isopel.DataWarning):
            assert plane_bytes(isopel.Video(broken, "cpu"), index) == reading.frames[index]
    assert reading.damaged


def test_the_reported_files():
    packed = read_all(report("xvid_packed.avi"))
    assert (packed.opening, packed.damaged, len(set(packed.frames))) == ("", [], 58)
    lost = read_all(report("lost_picture.mp4"))
    assert (lost.damaged, len(set(lost.frames))) == ([22], 59)
    assert "frames may be lost; 73 are there" in read_all(report("hole.webm")).opening


def check_hole(file, hole, device="cpu", words="damaged at byte"):
    whole = read_whole(file)
    assert (whole.opening, whole.damaged) == ("", [])
    reading = read_all(hole, device)
    assert re.search(words, reading.opening)
    sound = [frame for index, frame in enumerate(reading.frames) if index not in reading.damaged]
    assert len(sound) >= 5
    assert set(sound) <= set(whole.frames)
    with pytest.raises(isopel.DataError, match=words):
        isopel.Video(hole, strict=True)


@pytest.mark.parametrize("name", ["vp9.webm", "h264.mkv", "h264.avi", "late_start.ts"])
def test_a_hole_on_either_route(name, device):
    file = (CLIPS / name).read_bytes()
    middle = len(file) // 2
    check_hole(file, zeroed(file, slice(middle, middle + 4096)), device)


@needs_ffmpeg
@pytest.mark.parametrize("name", CONTAINERS)
def test_a_hole_is_reported(name, containers):
    file = (containers / name).read_bytes()
    middle = len(file) // 2 + 77
    check_hole(file, zeroed(file, slice(middle, middle + 8192)))
    check_hole(file, file[:middle] + random.Random(1).randbytes(8192) + file[middle + 8192 :])
    unfinished_download = zeroed(file, slice(middle, len(file)))
    check_hole(file, unfinished_download, words="damaged at byte|truncated")


@needs_ffmpeg
def test_a_lost_fragment_of_an_mp4(tmp_path):
    encode(tmp_path, {"live.mp4": f"{H264} -movflags frag_keyframe+empty_moov"})
    file = (tmp_path / "live.mp4").read_bytes()
    third = file.index(b"moof", file.index(b"moof", file.index(b"moof") + 1) + 1)
    check_hole(file, zeroed(file, slice(third - 4, third + 200)))


@needs_ffmpeg
def test_gaps_in_time_are_no_holes(tmp_path):
    gaps = "-vf select=not(between(n\\,8\\,20)) -fps_mode passthrough -ar 48000"
    recipes = {name: f"{recipe} {gaps}" for name, recipe in CONTAINERS.items() if "mxf" not in name}
    recipes["h264.flv"] += " -ar 44100"
    encode(tmp_path, recipes, "testsrc2=size=96x64 -f lavfi -i sine=duration=1.5", 20)
    for name in recipes:
        for trailer in (b"", b"TAG" + bytes(185)):
            video = isopel.Video((tmp_path / name).read_bytes() + trailer, strict=True)
            assert (len(video), video.info["holes"]) == (20, 0)


def test_an_absurd_count_is_damage_and_no_lack_of_memory():
    file = (CLIPS / "h264.mp4").read_bytes()
    at = file.index(b"stco") + 8
    with pytest.raises(isopel.DataError, match=r"header .* is damaged"):
        isopel.Video(file[:at] + b"\x1f\xff\xff\x00" + file[at + 4 :], "cpu")
    file = (CLIPS / "vp9_odd.ivf").read_bytes()
    at = ivf_packets(file)[12].start - 12
    reading = read_all(file[:at] + b"\xff\xff\xff\xff" + file[at + 4 :])
    assert reading.opening
    assert reading.frames == read_whole(file).frames[:12]


def without_first_flag(name, file):
    file = bytearray(file)
    if name.endswith(".mp4"):
        struct.pack_into(">I", file, file.index(b"stss") + 12, 11)
    elif name.endswith(".avi"):
        struct.pack_into("<I", file, file.rindex(b"idx1") + 12, 0)
    else:
        file[file.index(b"\x81\x00\x00\x80", file.index(b"\x1f\x43\xb6\x75")) + 3] = 0
    return bytes(file)


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4", "h264.avi", "hevc_444.mkv", "vp9.webm"])
def test_an_unflagged_first_keyframe(name, device):
    file = (CLIPS / name).read_bytes()
    assert read_all(without_first_flag(name, file), device) == read_whole(file)


@needs_ffmpeg
def test_an_unflagged_start_is_kept_only_if_it_decodes(containers, tmp_path):
    """This codec has no parser, so only its decoder can tell."""
    file = (containers / "msmpeg4.avi").read_bytes()
    whole = read_all(file)
    assert read_all(without_first_flag(".avi", file)) == whole
    ffmpeg(
        f"-i {containers}/msmpeg4.avi -c copy -bsf noise=drop=lt(n\\,3) -copyinkf {tmp_path}/a.avi"
    )
    assert read_all(tmp_path / "a.avi") == whole._replace(frames=whole.frames[10:])
