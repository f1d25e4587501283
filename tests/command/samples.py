"""Files for the command's tests, including kinds that the usual libraries cannot write."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms

ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GRAY_PROFILE = SRGB[:16] + b"GRAY" + SRGB[20:]


def noise(rng, height, width, channels=3, maximum=255):
    dtype = np.uint8 if maximum < 256 else np.uint16
    return rng.integers(0, maximum, (height, width, channels), dtype, endpoint=True)


def photo(rng, height=24, width=40):
    return cv2.resize(noise(rng, 4, 5), (width, height), interpolation=cv2.INTER_CUBIC)


def pillow_file(pixels, kind, **options):
    stream = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(stream, kind, **options)
    return stream.getvalue()


def npy_file(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npy_with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + data


def exif(orientation):
    return b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_start(width, height, depth=8, kind=2, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)


def png_file(samples, depth=8, kind=2, interlaced=False, before=b"", after=b""):
    """`before` and `after` are chunks on either side of the pixels."""

    def pack(row):
        if depth == 16:
            return row.astype(">u2").tobytes()
        return np.packbits(np.unpackbits(row.reshape(-1, 1), axis=1)[:, -depth:]).tobytes()

    passes = [samples[y::dy, x::dx] for x, y, dx, dy in ADAM7] if interlaced else [samples]
    rows = b"".join(b"\0" + pack(row) for part in passes if part.size for row in part)
    start = png_start(samples.shape[1], samples.shape[0], depth, kind, interlaced)
    return start + before + chunk(b"IDAT", zlib.compress(rows)) + after + chunk(b"IEND", b"")


def pnm_file(samples, maximum=255, plain=False, header="P{} {} {} {}\n"):
    """`header` takes the kind, the width, the height and the maximum."""
    height, width, channels = samples.shape
    start = header.format((2 if plain else 5) + (channels == 3), width, height, maximum).encode()
    if plain:
        return start + "".join(" ".join(map(str, row.flat)) + "\n" for row in samples).encode()
    return start + samples.astype(">u2" if maximum > 255 else "u1").tobytes()


def write_folder(folder, files):
    for name, contents in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)


def entries(folder="."):
    return sorted(path.name for path in Path(folder).glob("*"))


def read_folder(folder):
    """Every file under the folder, hidden ones too."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def with_channels(array):
    return array.reshape(*array.shape[:2], -1)


def opencv_pixels(contents, flags=cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH):
    """As height x width x channels, in RGB order."""
    pixels = with_channels(cv2.imdecode(np.frombuffer(contents, np.uint8), flags))
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.shape[2] > 2 else pixels


def pillow_pixels(contents, mode=None):
    image = Image.open(io.BytesIO(contents))
    pixels = with_channels(np.asarray(image.convert(mode) if mode else image))
    return pixels.astype(np.uint16) if pixels.dtype == np.int32 else pixels


def assert_same(actual, expected, name=""):
    np.testing.assert_array_equal(actual, expected, err_msg=name, strict=True)


def messages(process):
    """What the command said of each file, by the file's name without its folder."""
    lines = (line.removeprefix("isopel: ").split(": ", 1) for line in process.stderr.splitlines())
    return {Path(path).name: message for path, message in lines}
