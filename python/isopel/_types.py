"""The types that the stubs' signatures are written in."""

import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from isopel._core import Queue


class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


class SupportsArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class NamedDevice(Protocol):
    """A torch.device."""

    @property
    def type(self) -> str: ...


ImageLike: TypeAlias = SupportsDLPack | SupportsArrayInterface
Device: TypeAlias = str | Queue | NamedDevice | None
Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]
Bytes: TypeAlias = bytes | bytearray | memoryview | npt.NDArray[np.uint8]
File: TypeAlias = Path | Bytes
Files: TypeAlias = list[Any] | tuple[File, ...]  # not Sequence[File], which a str is too
Size: TypeAlias = int | Sequence[int]
Rect: TypeAlias = Sequence[int]
Floats: TypeAlias = float | Sequence[float]
DType: TypeAlias = object
Like: TypeAlias = Literal["opencv", "pillow", "pillow-12", "pillow-13"]
Fit: TypeAlias = Literal["stretch", "center-crop", "letterbox"]
Order: TypeAlias = Literal["nchw", "nhwc"]
OnError: TypeAlias = Literal["raise", "skip"]
Border: TypeAlias = Literal["reflect101", "replicate", "reflect", "wrap", "constant"]
GradientKernel: TypeAlias = Literal["sobel", "prewitt", "scharr"]
GradientOutput: TypeAlias = Literal["x", "y", "magnitude", "angle"]
Norm: TypeAlias = Literal["l1", "l2"]
