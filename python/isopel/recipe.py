"""Lists of steps that run on batches."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from isopel._core import _parse_recipe, _run_recipe, decode

if TYPE_CHECKING:
    from isopel import _types as t

_FILES = (str, os.PathLike, bytes, bytearray, memoryview)


class Recipe:
    """Steps as the command takes them, such as "--resize 256x --chance 0.5 --flip h".

    `like` says whose bytes to give if the text has no --like. A recipe never changes. str() gives
    a text to store: it names the version that "pillow" stood for, and any later release reads it.
    """

    def __init__(self, text: str, *, like: t.Like | None = None) -> None:
        self._parsed, self._text, self._like, self._tensor_type = _parse_recipe(text, like)

    def __call__(
        self,
        sources: Any,
        *,
        seed: int = 0,
        epoch: int = 0,
        samples: Iterable[int] | None = None,
        max_pixels: int = 0,
        device: t.Device = None,
        **decoding: Any,
    ) -> Any:
        """Run the steps on a file or an image, or on a list or an N x H x W x C array of them.

        The result is a Tensor if the recipe ends in --tensor, and otherwise an Image or a list.
        An image's draws depend on `seed`, `epoch` and its number in `samples`, which is by default
        its place in the list. Files go through decode(), which gets any further keywords, such as
        `layout` or `upright`. For a tensor they become RGB by default.
        """
        is_stack = len(getattr(sources, "shape", ())) == 4
        is_list = isinstance(sources, list | tuple)
        images = list(sources) if is_list else [sources]
        files = [i for i, each in enumerate(images) if isinstance(each, _FILES)]
        if files:
            device = device or "auto"
            usual: dict[str, Any] = {
                "like": self._like,
                "max_pixels": max_pixels,
                "full_range": True,
            }
            if self._tensor_type:
                usual |= {"layout": "rgb", "eight_bit": self._tensor_type == "u8"}
            decoded = decode([images[i] for i in files], device, **usual | decoding)
            for i, image in zip(files, decoded, strict=True):
                images[i] = image
        elif decoding:
            decode([], "cpu", **decoding)  # refuses a misspelt keyword, such as that of the seed
        count = sources.shape[0] if is_stack else len(images)
        numbers = array("Q", range(count) if samples is None else samples).tobytes()
        batch = sources if is_stack else images
        result = _run_recipe(self._parsed, batch, device, seed, epoch, numbers, max_pixels)
        return result if is_stack or is_list or self._tensor_type else result[0]

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"isopel.Recipe({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[type[Recipe], tuple[str]]:
        return type(self), (self._text,)
