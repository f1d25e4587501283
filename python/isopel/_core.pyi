from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack, final, overload, type_check_only

import numpy as np
import numpy.typing as npt
from typing_extensions import disjoint_base

from isopel import _types as t
from isopel.recipe import Recipe

__version__: str

class Error(Exception): ...
class DataError(Error, ValueError): ...
class LimitError(Error, ValueError): ...
class DeviceError(Error, RuntimeError): ...
class UnsupportedError(Error, NotImplementedError): ...
class DataWarning(UserWarning): ...

@type_check_only
class _Usage(TypedDict):
    host_bytes: int
    pinned_bytes: int
    device_bytes: int
    peak_device_bytes: int
    allocations: int

@final
class Queue:
    def __new__(
        cls,
        device: t.Device = "auto",
        *,
        stream: int | None = None,
        threads: int = 0,
        batch_memory: int = 0,
        cache_memory: int = 0,
    ) -> Self: ...
    @staticmethod
    def default(device: t.Device = "auto") -> Queue: ...
    @property
    def device(self) -> str: ...
    @property
    def stream(self) -> int | None: ...
    @property
    def threads(self) -> int: ...
    def wait(self) -> None: ...
    def trim(self) -> None: ...
    def usage(self) -> _Usage: ...

@disjoint_base
class Array:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def device(self) -> str: ...
    def to(self, device: t.Device, *, copy: bool = False) -> Self: ...
    def numpy(self) -> npt.NDArray[Any]: ...
    def __array__(self, dtype: t.DType = None, copy: bool | None = None) -> npt.NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Image(Array):
    def __new__(
        cls, array: t.ImageLike, layout: str | None = None, device: t.Device = None
    ) -> Self: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def pitch(self) -> int: ...
    @property
    def layout(self) -> str: ...
    @property
    def route(self) -> Literal["cpu", "hybrid", "gpu"] | None: ...
    def view(self, rect: t.Rect | None = None, *, isolated: bool = False) -> Image: ...
    def __getitem__(self, key: slice | tuple[slice, slice], /) -> Image: ...

@final
class Tensor(Array):
    def __len__(self) -> int: ...

# Files

@type_check_only
class _DecodeOptions(TypedDict, total=False):
    layout: str | None
    like: t.Like
    shrink: int
    region: t.Rect | None
    ignore_orientation: bool
    upright: bool
    keep_alpha: bool
    eight_bit: bool
    full_range: bool
    strict: bool
    max_pixels: int
    max_scans: int
    max_metadata: int

@overload
def decode(
    file: t.File,
    device: t.Device = None,
    *,
    planes: None = None,
    on_error: Literal["raise"] = "raise",
    out: None = None,
    **options: Unpack[_DecodeOptions],
) -> Image: ...
@overload
def decode(
    file: t.Files,
    device: t.Device = None,
    *,
    planes: None = None,
    on_error: Literal["raise"] = "raise",
    out: None = None,
    **options: Unpack[_DecodeOptions],
) -> list[Image]: ...
@overload
def decode(
    file: t.File | t.Files,
    device: t.Device = None,
    *,
    planes: Literal["full", "subsampled"] | None = None,
    on_error: t.OnError = "raise",
    out: t.ImageLike | Sequence[Any] | None = None,
    **options: Unpack[_DecodeOptions],
) -> Any: ...
@overload
def encode(
    image: t.ImageLike,
    format: str = "jpeg",
    *,
    quality: int = 95,
    subsampling: str | int = "420",
    optimize: bool = False,
    restart_interval: int = 0,
    icc_profile: t.Bytes | None = None,
    device: t.Device = None,
) -> bytes: ...
@overload
def encode(
    image: Sequence[t.ImageLike],
    format: str = "jpeg",
    *,
    quality: int = 95,
    subsampling: str | int = "420",
    optimize: bool = False,
    restart_interval: int = 0,
    icc_profile: t.Bytes | None = None,
    device: t.Device = None,
) -> list[bytes]: ...
def save(
    path: t.Path,
    image: t.ImageLike,
    format: str | None = None,
    *,
    quality: int = 95,
    subsampling: str | int = "420",
    optimize: bool = False,
    restart_interval: int = 0,
    icc_profile: t.Bytes | None = None,
    device: t.Device = None,
) -> None: ...
def info(file: t.File) -> dict[str, Any]: ...
def trim() -> None: ...
def devices() -> list[dict[str, Any]]: ...

# Resizing and tensors

@overload
def resize(
    image: list[Any] | tuple[t.ImageLike, ...],
    size: t.Size | None = None,
    filter: str = "linear",
    *,
    width: int = 0,
    height: int = 0,
    scale: t.Floats | None = None,
    like: t.Like = "opencv",
    antialias: bool = False,
    out: Sequence[t.ImageLike | None] | None = None,
    device: t.Device = None,
) -> list[Image]: ...
@overload
def resize(
    image: t.ImageLike,
    size: t.Size | None = None,
    filter: str = "linear",
    *,
    width: int = 0,
    height: int = 0,
    scale: t.Floats | None = None,
    like: t.Like = "opencv",
    antialias: bool = False,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def to_tensor(
    images: Sequence[t.ImageLike],
    size: t.Size | None = None,
    *,
    fit: t.Fit = "stretch",
    shorter_side: int = 0,
    crops: Sequence[t.Rect | None] | None = None,
    flip_horizontal: Sequence[bool] | None = None,
    flip_vertical: Sequence[bool] | None = None,
    filter: str = "linear",
    like: t.Like = "opencv",
    antialias: bool = False,
    fill: t.Floats = 0.0,
    mean: t.Floats = 0.0,
    std: t.Floats = 1.0,
    full_scale: float | None = None,
    dtype: t.DType = None,
    order: t.Order = "nchw",
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Tensor: ...
def tensor_placement(
    image_size: t.Size,
    size: t.Size,
    *,
    fit: t.Fit = "stretch",
    shorter_side: int = 0,
) -> tuple[int, int, int, int]: ...

# Colour

def convert_color(
    image: t.ImageLike,
    layout: str,
    *,
    source_layout: str | None = None,
    linear: bool = False,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def convert_yuv(
    planes: Sequence[t.ImageLike],
    layout: str = "rgb",
    *,
    matrix: Literal["bt601", "bt709", "bt2020"] = "bt601",
    range: Literal["limited", "full"] = "limited",
    bits: int = 0,
    high_bits: bool = False,
    below_black: bool = False,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...

# Filters

def box_blur(
    image: t.ImageLike,
    size: t.Size = 3,
    *,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    max_size: int = 1023,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def gaussian_blur(
    image: t.ImageLike,
    size: t.Size | None = None,
    sigma: t.Floats | None = None,
    *,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    max_size: int = 1023,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def median_blur(
    image: t.ImageLike,
    size: int = 3,
    *,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def correlate(
    image: t.ImageLike,
    kernel: Sequence[Sequence[float]] | t.SupportsArrayInterface,
    *,
    anchor: Sequence[int] | None = None,
    offset: float = 0.0,
    dtype: t.DType = None,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    max_size: int = 1023,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
@overload
def gradient(
    image: t.ImageLike,
    outputs: t.GradientOutput,
    *,
    kernel: t.GradientKernel = "sobel",
    norm: t.Norm = "l2",
    dtype: t.DType = None,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
@overload
def gradient(
    image: t.ImageLike,
    outputs: tuple[t.GradientOutput, ...] | list[t.GradientOutput] | None = None,
    *,
    kernel: t.GradientKernel = "sobel",
    norm: t.Norm = "l2",
    dtype: t.DType = None,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    out: Sequence[t.ImageLike | None] | None = None,
    device: t.Device = None,
) -> tuple[Image, ...]: ...

# Pixels

@type_check_only
class _ChannelStatistics(TypedDict):
    minimum: float
    maximum: float
    mean: float
    mean_square: float
    nonzero: int

@type_check_only
class _Statistics(TypedDict):
    channels: list[_ChannelStatistics]
    nonzero: int
    bounds: tuple[int, int, int, int] | None

def compare(
    image: t.ImageLike,
    comparison: Literal["eq", "ne", "lt", "le", "gt", "ge"],
    other: float | t.ImageLike,
    *,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def absdiff(
    a: t.ImageLike, b: t.ImageLike, *, out: t.ImageLike | None = None, device: t.Device = None
) -> Image: ...
def threshold(
    image: t.ImageLike,
    threshold: float,
    *,
    mode: Literal[
        "binary", "binary-inverted", "truncate", "to-zero", "to-zero-inverted"
    ] = "binary",
    value: float | None = None,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def convert_type(
    image: t.ImageLike,
    dtype: t.DType = None,
    *,
    scale: float = 1.0,
    offset: float = 0.0,
    absolute: bool = False,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def pad(
    image: t.ImageLike,
    size: int | Sequence[int],
    *,
    border: t.Border | None = None,
    border_value: t.Floats | None = None,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def crop(
    image: t.ImageLike, rect: t.Rect, *, out: t.ImageLike | None = None, device: t.Device = None
) -> Image: ...
def flip(
    image: t.ImageLike,
    direction: Literal["horizontal", "vertical", "both", "none"],
    *,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def rotate(
    image: t.ImageLike, degrees: int, *, out: t.ImageLike | None = None, device: t.Device = None
) -> Image: ...
def orient(
    image: t.ImageLike, orientation: int, *, out: t.ImageLike | None = None, device: t.Device = None
) -> Image: ...
def split(
    image: t.ImageLike, *, out: Sequence[t.ImageLike | None] | None = None, device: t.Device = None
) -> tuple[Image, ...]: ...
def merge(
    planes: Sequence[t.ImageLike],
    layout: str | None = None,
    *,
    out: t.ImageLike | None = None,
    device: t.Device = None,
) -> Image: ...
def statistics(image: t.ImageLike, *, device: t.Device = None) -> _Statistics: ...

# The loader

def _parse_recipe(text: str, like: str | None, /) -> tuple[object, str, t.Like, str | None]: ...
def _run_recipe(
    parsed: object,
    images: Any,
    device: t.Device,
    seed: int,
    epoch: int,
    samples: bytes,
    max_pixels: int,
    /,
) -> Tensor | list[Image]: ...

@final
class Loader:
    def __new__(
        cls,
        paths: Iterable[t.File],
        batch_size: int = 1,
        size: t.Size | None = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
        random_crop: bool = False,
        crop_area: Sequence[float] | None = None,
        crop_ratio: Sequence[float] | None = None,
        random_flip: bool = False,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        on_error: t.OnError = "raise",
        fit: t.Fit | None = None,
        shorter_side: int = 0,
        filter: str = "linear",
        like: t.Like | None = None,
        antialias: bool = False,
        fill: t.Floats = 0,
        mean: t.Floats | None = None,
        std: t.Floats | None = None,
        dtype: t.DType = None,
        order: t.Order = "nchw",
        layout: str = "rgb",
        ignore_orientation: bool | None = None,
        strict: bool = False,
        max_pixels: int = 0,
        prefetch: int = 0,
        device: t.Device = "auto",
        recipe: Recipe | str | None = None,
        upright: bool = False,
        eight_bit: bool = False,
    ) -> Self: ...
    @property
    def recipe(self) -> Recipe: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[tuple[Tensor, npt.NDArray[np.int64]]]: ...
    def set_epoch(self, epoch: int, /) -> None: ...
