"""Frames picked from many files, which share NVDEC's sessions, equal reading each in order."""

import os
import random
import re
import struct
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import emulated
from videos import (
    CLIPS,
    avi_packets,
    encode,
    ffmpeg,
    ivf_packets,
    mp4_packets,
    needs_ffmpeg,
    needs_video,
    on_nvdec,
    padded,
    plane_bytes,
    zeroed,
)

import isopel

pytestmark = needs_video
H264 = CLIPS / "h264.mp4"


def pixels(frames):
    return [frame.numpy().tobytes() for frame in frames]


def sound_files(device):
    files = {path.name: path.read_bytes() for path in CLIPS.glob("*.*")}
    files = {name: file for name, file in files.items() if not name.endswith((".py", ".json"))}
    files |= {f"table {name}": padded(file) for name, file in files.items() if "mp4" in name}
    if on_nvdec(device) and "ISOPEL_CORPUS" in os.environ:
        corpus = Path(os.environ["ISOPEL_CORPUS"])
        for path in [*corpus.glob("video/*.*"), *corpus.glob("../bench/clips/*.mp4")]:
            files[f"corpus {path.name}"] = path.read_bytes()
    return files


def damaged_files():
    """A lost picture, and one with a blank stretch in its slices, early and late in a group."""
    file = (CLIPS / "vp9.webm").read_bytes()
    for keyframe in re.finditer(b"\x49\x83\x42", file):
        start = keyframe.start() + 300
        yield f"blank {start} vp9.webm", zeroed(file, slice(start, start + 200))
    for name in ("h264.mp4", "hevc.mp4"):
        file = (CLIPS / name).read_bytes()
        for number in (10, 11, 13):
            packet = mp4_packets(file)[number]
            inside = slice((packet.start + packet.stop) // 2, packet.stop - 2)
            for kind, part in (("lost", packet), ("blank", inside)):
                yield f"{kind} {number} {name}", zeroed(file, part)
                yield f"table {kind} {number} {name}", padded(zeroed(file, part))


def mutated_files(count):
    """Zeros or noise at any place, much of which still decodes."""
    names = ["h264.mp4", "late_start.ts", "hevc.mp4", "vp9.webm", "vp9_tiles.ivf", "interlaced.mpg"]
    draw = random.Random(os.environ.get("ISOPEL_SEED", "1"))
    for name in draw.choices(names, k=count):
        file, size = (CLIPS / name).read_bytes(), draw.choice([1, 4, 40, 200])
        at = draw.randrange(1500, len(file) - 1500)
        patch = draw.choice([draw.randbytes(size), bytes(size)])
        yield f"{patch[:4].hex()} at {at} of {name}", file[:at] + patch + file[at + size :]


def read_in_order(file, queue):
    try:
        with isopel.Video(file, queue) as video:
            return pixels(video[:150])
    except isopel.Error:  # the corpus has codecs that a small FFmpeg lacks
        return None


@pytest.mark.filterwarnings("ignore::isopel.DataWarning")
def test_sampled_frames_equal_reading_in_order(device):
    mutations = int(os.environ.get("ISOPEL_MUTATIONS", "100" if on_nvdec(device) else "12"))
    files = sound_files(device) | dict(damaged_files()) | dict(mutated_files(mutations))
    if device == "cuda" and emulated():
        files = dict(sorted(files.items())[::9])
    queue = isopel.Queue(device, threads=1)
    expected = {name: read_in_order(file, queue) for name, file in files.items()}
    assert all(frames for name, frames in expected.items() if "corpus" not in name)
    names = sorted(name for name in files if expected[name])

    def sample(seed):
        draw, queue, wrong = random.Random(seed), isopel.Queue(device, threads=1), []
        for name in draw.sample(names, len(names)):
            frames = expected[name]
            with isopel.Video(files[name], queue, engines=draw.choice([1, 1, 2])) as video:
                for _ in range(2):
                    indices = draw.choices(range(len(frames)), k=draw.randint(1, 6))
                    found = zip(indices, pixels(video[indices]), strict=True)
                    wrong += [(name, index) for index, frame in found if frame != frames[index]]
        return wrong

    with ThreadPoolExecutor(4) as pool:
        assert not [
            found for found in pool.map(sample, range(8 if on_nvdec(device) else 1)) if found
        ]


@pytest.mark.parametrize("number", [0, 4, 10])
def test_a_short_vp9_tile_shows_nothing_of_the_last_file(number, device):
    """Left alone, NVDEC reads on in its last picture's bytes, and then stops without a word."""
    file = (CLIPS / "vp9_tiles.ivf").read_bytes()
    packet = ivf_packets(file)[number]
    for lost in 3, (packet.stop - packet.start) // 8:
        short = bytearray(file[: packet.stop - lost] + file[packet.stop :])
        struct.pack_into("<I", short, packet.start - 12, packet.stop - packet.start - lost)
        expected = pixels(isopel.Video(short, "cpu")[[number, number + 1]])
        assert expected != pixels(isopel.Video(file, "cpu")[[number, number + 1]])
        with isopel.Video(CLIPS / "vp9.webm", device) as other:
            assert len(pixels(other[:12])) == 12
        with isopel.Video(short, device) as video:
            frames = video[[number, number + 1]]
        assert pixels(frames) == expected
        assert frames[1].route == ("gpu" if on_nvdec(device) else "cpu")


def test_a_vp9_picture_made_to_stop_nvdec_shows_nothing_of_the_last_file(real_gpu):
    """Zeros stand for gray blocks, and this one needs more of them than any tile is given."""
    red = (CLIPS / "vp9_red.ivf").read_bytes()
    keyframe_of_768_square = bytes.fromhex("82 498342 202ff02ff0 0008 0000 0200")
    picture = keyframe_of_768_square + bytes(5)  # four of probabilities, and the one tile
    file = red[:24] + struct.pack("<I4xIQ", 1, len(picture), 0) + picture
    for _ in range(3):
        with isopel.Video(red, real_gpu) as video:
            assert {frame.route for frame in video} == {"gpu"}
            red_luma = video.planes(0)[0].numpy()
        with isopel.Video(file, real_gpu) as video:
            luma = video.planes(0)[0].numpy()
        assert (luma == 128).mean() > 0.5
        assert (luma == red_luma).mean() < 0.02


def outcomes(video, keys):
    """The pixels that each index or list gives, and whether they come with a warning."""
    found = []
    for key in keys:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            frames = video[key] if isinstance(key, list) else [video[key]]
        found.append((pixels(frames), bool(caught)))
    return found


def open_gray(file, threads=1):
    return isopel.Video(file, isopel.Queue("cpu", threads=threads), layout="gray")


@pytest.mark.parametrize(
    ("name", "packets"),
    [("h264.mp4", mp4_packets), ("hevc.mp4", mp4_packets), ("packed_b_frames.avi", avi_packets)],
)
def test_damage_inside_a_picture_shows_the_same_by_every_way(name, packets):
    file, draw = (CLIPS / name).read_bytes(), random.Random(name)
    whole = outcomes(open_gray(file), range(12))
    parts, reported = [part for part in packets(file)[:9] if part.stop - part.start > 200], 0
    for part in draw.choices(parts, k=40):
        start = draw.randrange(part.start + 60, part.stop - 100)
        broken = file[:start] + draw.randbytes(40) + file[start + 40 :]
        expected = outcomes(open_gray(broken), range(12))
        if not any(warned for _, warned in expected):
            continue  # it still decodes
        assert all(found[1] or found == sound for found, sound in zip(expected, whole, strict=True))
        assert outcomes(open_gray(broken, 3), range(12)) == expected
        first = [warned for _, warned in expected].index(True)
        for index in (first, first + 1, draw.randrange(12)):
            video = open_gray(broken, draw.choice([1, 3]))
            assert outcomes(video, [[index % 12]]) == [expected[index % 12]]
        if (reported := reported + 1) == 3:
            return
    pytest.fail("hardly any damage is reported")


@needs_ffmpeg
def test_threads_lose_no_damage_in_mpeg4_with_b_pictures(tmp_path):
    recipes = {"b.mp4": "-c:v mpeg4 -bf 2 -g 12 -q:v 3"}
    encode(tmp_path, recipes, "testsrc2=size=160x128,noise=alls=20:allf=t", 12)
    file, draw = (tmp_path / "b.mp4").read_bytes(), random.Random(4)
    for part in mp4_packets(file):
        broken = zeroed(file, slice(draw.randrange(part.start + 60, part.stop - 100), part.stop))
        expected = outcomes(open_gray(broken), range(12))
        assert any(warned for _, warned in expected)
        for threads in 2, 3, 5:
            assert outcomes(open_gray(broken, threads), range(12)) == expected


@needs_ffmpeg
def test_threads_lose_no_h264_slice_that_runs_into_the_next(tmp_path):
    """Without CABAC, a changed byte often leaves a slice that decodes, to more or fewer blocks."""
    recipes = {"a.mp4": "-c:v libx264 -preset veryfast -coder 0 -slices 2 -qp 36 -b_strategy 0"}
    file = (encode(tmp_path, recipes, "testsrc2=size=256x64", 6) / "a.mp4").read_bytes()
    start, reported = mp4_packets(file)[1].start, 0
    for at in range(start + 20, start + min(int.from_bytes(file[start : start + 4], "big"), 80)):
        broken = file[:at] + b"\xff" + file[at + 1 :]
        expected = outcomes(open_gray(broken), range(6))
        assert outcomes(open_gray(broken, 4), range(6)) == expected
        reported += any(warned for _, warned in expected)
    assert reported > 5


@needs_ffmpeg
def test_damage_that_no_frame_shows_itself(tmp_path):
    """In a picture that an edit list trims, and in one that is under way when a seek comes."""
    baseline = "-c:v libx264 -preset veryfast -profile:v baseline -qp 10 -g 6"
    recipes = {"whole.mp4": baseline, "trimmed.mp4": f"{baseline} -output_ts_offset -0.12"}
    encode(tmp_path, recipes, "testsrc2=size=64x48,noise=alls=20:allf=t", 12)
    file = (tmp_path / "trimmed.mp4").read_bytes()
    second = mp4_packets(file)[1]
    video = open_gray(zeroed(file, slice(second.start + 30, second.stop)))
    assert [warned for _, warned in outcomes(video, range(9))] == [True] * 3 + [False] * 6
    file = (tmp_path / "whole.mp4").read_bytes()
    expected, part = outcomes(open_gray(file), [6, 0, 1]), mp4_packets(file)[7]
    for start in range(part.start + 100, part.start + 900, 100):
        video = open_gray(file[:start] + b"\xff\0\0\x80" + file[start + 4 :], 2)
        assert outcomes(video, [6, 0, 1]) == expected


@needs_ffmpeg
def test_pictures_shown_before_their_keyframe(tmp_path):
    """The open group ends the file, and HEVC's count of pictures starts again at each keyframe."""
    x265 = "log-level=none:keyint=12:min-keyint=12:scenecut=0:open-gop=0:radl=2"
    recipes = {
        "open.mp4": "-c:v libx264 -g 12 -bf 3 -b_strategy 0 -x264-params open-gop=1",
        "closed.mkv": f"-c:v libx265 -preset ultrafast -x265-params {x265}",
    }
    encode(tmp_path, recipes, "testsrc2=size=64x64", 30)
    for name in recipes:
        video = isopel.Video(tmp_path / name, "cpu", strict=True)
        planes = ffmpeg(f"-i {tmp_path / name} -f rawvideo -")
        assert b"".join(reversed([plane_bytes(video, n) for n in range(29, -1, -1)])) == planes


def test_a_list_in_any_order(device):
    video = isopel.Video(H264, device)
    everything = list(video)
    for indices in ([29, 0, 13, 13, -2], np.array([3, 1]), (7,), range(4, 20, 5), []):
        frames = video[indices]
        assert pixels(frames) == pixels(everything[index] for index in indices)
        assert [(frame.index, frame.time, frame.keyframe) for frame in frames] == [
            (everything[i].index, everything[i].time, everything[i].keyframe) for i in indices
        ]
    assert [frame.index for frame in video[10::2][[1, -1]]] == [12, 28]
    assert video[np.int64(3)].index == video[np.array(3)].index == 3
    with pytest.raises(IndexError, match="frame 30"):
        video[[0, 30]]
    with pytest.raises(TypeError, match="mask"):
        video[np.ones(30, bool)]


def test_a_list_leaves_an_iterator_where_it_was():
    video = isopel.Video(H264, "cpu")
    expected, found = pixels(video), []
    for frame in video:
        found += pixels([frame])
        assert pixels(video[[29 - frame.index]]) == [expected[29 - frame.index]]
    assert found == expected


def test_by_spread_times_and_rate():
    video = isopel.Video(H264, "cpu")  # 30 frames, 25 a second

    def indices(frames):
        return [frame.index for frame in frames]

    assert indices(video.spread(4)) == [0, 10, 19, 29]
    assert indices(video.spread(1)) == [0]
    assert indices(video[5:7].spread(4)) == [5, 5, 6, 6]
    assert indices(video.at_times([1.0, 0.05, -3, 99])) == [25, 1, 0, 29]
    assert indices(video.at_rate(10)) == [0, 2, 5, 7, 10, 12, 15, 17, 20, 22, 25, 27]
    assert indices(video.at_rate(25)) == list(range(30))
    assert indices(video[3:6].at_rate(50)) == [3, 3, 4, 4, 5, 5]
    assert indices(video.at_rate(5)[::-2]) == [25, 15, 5]
    assert pixels(video.at_rate(12.5)) == pixels(video[::2])
    uneven = isopel.Video(CLIPS / "variable_rate.mkv", "cpu")  # frame n comes at n * n / 25
    assert indices(uneven.at_rate(0.25)) == [0, 10, 14, 17, 20, 22, 24, 26, 28]
    with pytest.raises(ValueError, match="rate is 0"):
        video.at_rate(0)


def test_a_damaged_frame_in_a_list_is_named():
    file = H264.read_bytes()
    file = zeroed(file, mp4_packets(file)[11])
    with pytest.warns(isopel.DataWarning, match="frame 19 is damaged"):
        assert len(isopel.Video(file, "cpu")[[25, 19, 2]]) == 3
    with pytest.raises(isopel.DataError, match="frame 19 is damaged"):
        isopel.Video(file, "cpu", strict=True)[[25, 19, 2]]


def test_an_unfinished_hevc_picture_is_reported(device):
    file = (CLIPS / "hevc_10.mp4").read_bytes()
    start = mp4_packets(file)[9].start + 1073
    video = isopel.Video(zeroed(file, slice(start, start + 60)), device, strict=True)
    assert len(video[[8, 20]]) == 2
    with pytest.raises(isopel.DataError, match="frame 10 is damaged"):
        video[10]
