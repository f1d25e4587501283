"""Videos as sequences of frames. The compiled part needs FFmpeg, and is loaded on first use."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, Self, SupportsIndex, TypedDict, overload

from isopel._core import Image, UnsupportedError

if TYPE_CHECKING:
    from isopel import _types as t

_ALL_ENGINES = -1


@contextmanager
def _needing_ffmpeg() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UnsupportedError(
            "this isopel reads no video: install FFmpeg's libavformat-dev and libavcodec-dev "
            f"(5.1 or newer) and pkg-config, then install isopel again ({error})"
        ) from error


class VideoInfo(TypedDict):
    """What is known of a video. Size, colour and start are those of its first frame."""

    format: str
    codec: str
    width: int
    height: int
    frames: int
    frame_rate: float
    start: float
    duration: float
    pixel_format: str
    bits: int
    matrix: str
    range: str
    transfer: str
    primaries: str
    interlaced: bool
    pixel_aspect: float
    orientation: int
    truncated: bool
    holes: int


class Frame(Image):
    """An Image from a Video. Its route is 'gpu' for NVDEC and 'cpu' for the software decoder."""

    index: int
    """Its place in display order, in the whole video."""
    time: float
    """When it is shown, in seconds on the file's own clock."""
    duration: float
    keyframe: bool


class Video:
    """The frames of a local file, or of its bytes, in display order.

    video[i] is exactly the frame that iterating gives at i. A slice is a Video that shares the
    open file, and decodes nothing until it is read.

    layout is 'gray', 'rgb', 'bgr', 'rgba' or 'bgra'; by default gray stays gray and the rest is
    RGB. engines decoders work at once while iterating, and hold at most lookahead_memory bytes of
    frames (2 GiB by default); 'all' takes as many NVDEC engines as help. software keeps off NVDEC.
    field_rate gives a frame for each field of interlaced video. keep_alpha makes a frame of a GIF
    RGBA (or BGRA) if it has transparency. HDR video is tone-mapped to sRGB, unless code_values asks
    for its own signal. A truncated file, a hole in the file or a damaged frame issues a
    DataWarning, or with strict raises DataError.
    """

    info: VideoInfo
    """Describes the whole file, also in a slice."""

    def __init__(
        self,
        file: t.File,
        device: t.Device = None,
        *,
        layout: str | None = None,
        engines: int | Literal["all"] = 1,
        software: bool = False,
        field_rate: bool = False,
        ignore_orientation: bool = False,
        keep_alpha: bool = False,
        code_values: bool = False,
        strict: bool = False,
        max_pixels: int = 0,
        lookahead_memory: int = 0,
    ) -> None:
        with _needing_ffmpeg():
            from isopel._video import Reader
        self._reader = Reader(
            file,
            layout,
            _ALL_ENGINES if engines == "all" else engines,
            software,
            field_rate,
            ignore_orientation,
            keep_alpha,
            code_values,
            strict,
            max_pixels,
            lookahead_memory,
            device,
        )
        self.info = self._reader.info()
        self._indexes = range(self.info["frames"])

    def __len__(self) -> int:
        return len(self._indexes)

    @overload
    def __getitem__(self, key: SupportsIndex) -> Frame: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Frame | Self:
        if isinstance(key, slice):
            part = copy.copy(self)
            part._indexes = self._indexes[key]
            if len(part) < 2:  # whose step may be of any size
                part._indexes = range(part._indexes.start, part._indexes.start + len(part))
            return part
        index = self._resolve(key)
        return self._read(index, index + 1, 1, planes=False)[0]

    def __iter__(self) -> Iterator[Frame]:
        for index in self._indexes:
            yield self._read(index, self._indexes.stop, self._indexes.step, planes=False)[0]

    def __reversed__(self) -> Iterator[Frame]:
        return iter(self[::-1])

    def planes(self, index: SupportsIndex) -> tuple[Frame, ...]:
        """A frame's own samples: Y, U and V (or R, G and B; or Y alone), at their own sizes."""
        index = self._resolve(index)
        return tuple(self._read(index, index + 1, 1, planes=True))

    def time_of(self, index: SupportsIndex) -> float:
        """When a frame is shown, without decoding it."""
        return self._reader.time(self._resolve(index))

    def index_at(self, time: float) -> int:
        """The index in the whole video of the frame on show at a time, or else of the nearest."""
        return self._reader.index(time)

    def close(self) -> None:
        """Release the file and the decoders, for all slices too. Frames stay valid."""
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        info = self.info
        return (
            f"<isopel.Video {info['width']}x{info['height']} {info['codec']}, {len(self)} frames>"
        )

    def _resolve(self, index: SupportsIndex) -> int:
        try:
            return self._indexes[index]
        except IndexError:
            raise IndexError(f"frame {index} is out of range: there are {len(self)}") from None

    def _read(self, first: int, end: int, step: int, *, planes: bool) -> list[Frame]:
        frames, time, duration, keyframe = self._reader.read(Frame, first, end, step, planes)
        for frame in frames:
            frame.index, frame.time = first, time
            frame.duration, frame.keyframe = duration, keyframe
        return frames


def detect_motion(
    previous: t.ImageLike, current: t.ImageLike, threshold: float = 20, *, device: t.Device = None
) -> tuple[Image, tuple[int, int, int, int] | None]:
    """What moved between two frames, as a mask and the box (x, y, width, height) round it.

    The mask is 255 where any channel differs by more than threshold. The box is None if none does.
    """
    with _needing_ffmpeg():
        from isopel._video import detect_motion as detect
    mask, box = detect(previous, current, threshold, device)
    return mask, box if box[2] else None
