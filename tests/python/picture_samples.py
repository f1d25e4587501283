"""Small files of each kind that the host formats have."""

import functools
import struct

import numpy as np
import PIL.Image
import pytest
from helpers import random_photo
from pictures import (
    require,
    save,
)

KINDS = {
    "WEBP": [("RGB", {}), ("RGBA", {}), ("RGBA", {"lossless": True})],
    "GIF": [("P", {}), ("P", {"transparency": 3, "interlace": False}), ("L", {})],
    "TIFF": [(mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")]
    + [("RGB", {"compression": name}) for name in ("tiff_lzw", "jpeg", "packbits")]
    + [("1", {"compression": "group4"}), ("YCbCr", {"compression": "tiff_adobe_deflate"})]
    + [("RGB", {"big_tiff": True})],
    "BMP": [(mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    "AVIF": [("RGB", {"speed": 10}), ("RGBA", {"speed": 10, "subsampling": "4:4:4"})],
    "HEIF": [("RGB", {"enc_params": {"preset": "ultrafast"}}), ("RGBA", {})],
    "JPEG2000": [(mode, {}) for mode in ("L", "LA", "RGB", "RGBA", "CMYK")]
    + [("RGB", {"no_jp2": True, "tile_size": (32, 32), "irreversible": True})],
}


def written(picture, format, **options):
    if format not in PIL.Image.SAVE:
        pytest.skip(f"this Pillow was built without {format}")
    return require(save(picture, format, **options))


@functools.cache
def samples(format):
    pixels = random_photo(np.random.default_rng(1), 67, 45, 4)
    colors = PIL.Image.fromarray(pixels[..., :3])
    special = {
        "P": colors.quantize(40),
        "CMYK": PIL.Image.frombytes("CMYK", colors.size, pixels.tobytes()),
        "RGBA": PIL.Image.fromarray(pixels),
        "LA": PIL.Image.fromarray(pixels[..., 2:]),
    }
    return [
        written(special.get(mode) or colors.convert(mode), format, **options)
        for mode, options in KINDS[format]
    ]


def tiff_file(blocks, tags, order=">"):
    """With 32-bit values in every tag. `blocks` are the strips, or the tiles if tags size those."""
    starts = np.cumsum([8, *map(len, blocks)]).tolist()
    offsets, sizes = (324, 325) if 322 in tags else (273, 279)
    tags = tags | {offsets: starts[:-1], sizes: list(map(len, blocks))}
    values, entries = b"", b""
    for tag, value in sorted(tags.items()):
        packed = np.array(value, order + "u4").tobytes()
        inside = packed if len(packed) == 4 else struct.pack(order + "I", starts[-1] + len(values))
        entries += struct.pack(order + "HHI", tag, 4, len(packed) // 4) + inside
        values += packed
    start = (b"MM\0*" if order == ">" else b"II*\0") + struct.pack(
        order + "I", starts[-1] + len(values)
    )
    return (
        start + b"".join(blocks) + values + struct.pack(order + "H", len(tags)) + entries + bytes(4)
    )
