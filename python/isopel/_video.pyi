from typing import Self, final

from isopel import _types as t
from isopel._core import Image
from isopel.video import Frame, VideoInfo

@final
class Reader:
    def __new__(
        cls,
        source: t.File,
        layout: str | None,
        engines: int,
        software: bool,
        field_rate: bool,
        ignore_orientation: bool,
        keep_alpha: bool,
        code_values: bool,
        strict: bool,
        max_pixels: int,
        lookahead_memory: int,
        device: t.Device,
        /,
    ) -> Self: ...
    def close(self) -> None: ...
    def info(self) -> VideoInfo: ...
    def time(self, index: int, /) -> float: ...
    def index(self, time: float, /) -> int: ...
    def read(
        self, kind: type[Frame], first: int, end: int, step: int, planes: bool, /
    ) -> tuple[list[Frame], float, float, bool]: ...

def detect_motion(
    previous: t.ImageLike, current: t.ImageLike, threshold: float, device: t.Device, /
) -> tuple[Image, tuple[int, int, int, int]]: ...
