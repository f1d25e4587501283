"""Writes the seeds of each fuzz target into a subfolder of the folder that is named."""

import io
import itertools
import shutil
import subprocess
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms, PngImagePlugin

RANDOM = np.random.default_rng(1)


def pnm() -> Iterator[bytes]:
    endings = ("\n", "\r\n", " # comment\n")
    for kind, maximum, ending in itertools.product(range(1, 7), (9, 255, 65535), endings):
        is_bitmap = kind % 3 == 1
        samples = RANDOM.integers(0, 2 if is_bitmap else maximum, 5 * 3 * (1 if kind % 3 else 3))
        fields = [f"P{kind}", "5 3"] + ([] if is_bitmap else [str(maximum)])
        header = "".join(field + ending for field in fields).encode()
        if kind <= 3:
            yield header + " ".join(map(str, samples)).encode()
        else:
            yield header + samples.astype(">u2" if maximum > 255 else "u1").tobytes()


def npy() -> Iterator[bytes]:
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    types, shapes = ("u1", ">u2", "<i2", ">f4", "<f4", "<f2"), ((3, 4), (3, 4, 3), (2, 3, 4))
    for dtype, shape, transposed in itertools.product(types, shapes, (False, True)):
        array, stream = RANDOM.uniform(0, 255, shape).astype(dtype), io.BytesIO()
        np.lib.format.write_array(stream, array.T if transposed else array, next(versions))
        yield stream.getvalue()


def png() -> Iterator[bytes]:
    for orientation, mode in enumerate(("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "RGB"), 1):
        exif, stream = Image.Exif(), io.BytesIO()
        exif[0x112] = orientation
        Image.frombytes(mode, (5, 3), RANDOM.bytes(60)).save(stream, "PNG", exif=exif)
        yield stream.getvalue() + RANDOM.bytes(1)


def pictures() -> Iterator[bytes]:
    """The formats that other libraries decode, APNG and MPO. The last byte chooses the options."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    kinds = {
        "WEBP": "RGB RGBA",
        "GIF": "L P",
        "PNG": "P RGBA",
        "TIFF": "1 LA P RGBA CMYK I;16 F YCbCr",
        "BMP": "1 P RGB",
        "JPEG2000": "L RGBA I;16",
        "AVIF": "RGB RGBA",
    }
    Image.init()
    for kind in sorted(kinds.keys() & Image.SAVE.keys()):
        for mode, last in itertools.product(kinds[kind].split(), (b"\0", b"\x41", b"\x86")):
            first, second = (Image.frombytes(mode, (9, 5), RANDOM.bytes(180)) for _ in range(2))
            more, stream = (
                [second] if last == b"\x41" and kind in Image.SAVE_ALL else [],
                io.BytesIO(),
            )
            options = {"icc_profile": profile} if last == b"\x86" else {}
            first.save(stream, kind, save_all=bool(more), append_images=more, **options)
            yield stream.getvalue() + last
    for kind, mode in ("MPO", "RGB"), ("TIFF", "LAB"):
        picture, stream = Image.frombytes(mode, (9, 5), bytes(range(135))), io.BytesIO()
        picture.save(stream, kind, save_all=True, append_images=[picture.copy()])
        yield stream.getvalue() + b"\x44"


def png_routes() -> Iterator[bytes]:
    """Streams of several blocks of each type. A file of one gray row outlives changes of length."""
    modes = (("L", (3000, 1)), ("RGB", (20, 40)), ("P", (50, 35)), ("1", (70, 70)))
    packings = itertools.product((0, 1, 9), (zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE, zlib.Z_FIXED))
    for (mode, size), (level, strategy) in itertools.product(modes, packings):
        runs = RANDOM.geometric(0.2, 5000).repeat(RANDOM.geometric(0.4, 5000))
        image, stream = Image.frombytes(mode, size, runs.astype("u1").tobytes()), io.BytesIO()
        image.save(stream, "PNG", compress_level=level, compress_type=strategy)
        start, _, rest = stream.getvalue().partition(b"IDAT")
        rows = zlib.decompressobj().decompress(rest)
        packer = zlib.compressobj(level, memLevel=3, strategy=strategy)
        data = packer.compress(rows) + packer.flush()
        yield stream.getvalue()
        yield start[:-4] + len(data).to_bytes(4, "big") + b"IDAT" + data + rest[-16:]


def exif() -> Iterator[bytes]:
    for orientation, endian in itertools.product((1, 6), "<>"):
        tags = Image.Exif()
        tags.endian = endian
        tags.update({0x10F: "maker", 0x112: orientation})
        yield tags.tobytes().removeprefix(b"Exif\0\0")


def jpeg() -> Iterator[bytes]:
    variations: list[dict[str, Any]] = [
        {"subsampling": 0, "quality": 100},
        {"subsampling": 1, "optimize": True, "icc_profile": b"profile"},
        {"subsampling": 2, "restart_marker_blocks": 2, "exif": b"Exif\0\0" + list(exif())[-1]},
        {"progressive": True},
        {"progressive": True, "restart_marker_blocks": 3, "quality": 30},
    ]
    for mode, size, options in itertools.product(("L", "RGB", "CMYK"), (9, 40), variations):
        noise, stream = RANDOM.bytes(4 * 12 * 12), io.BytesIO()
        Image.frombytes(mode, (12, 12), noise).resize((size, 24)).save(stream, "JPEG", **options)
        yield stream.getvalue()
        yield stream.getvalue() + RANDOM.bytes(1)  # the last byte chooses the options


def metadata() -> Iterator[bytes]:
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp, text = b'<x tiff:Orientation="6"/>', PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    text.add_text("Raw profile type exif", "\nexif\n9\n" + next(exif()).hex())
    text.add(b"gAMA", (100000).to_bytes(4))
    image = Image.frombytes("RGB", (5, 3), RANDOM.bytes(45))
    options = {"icc_profile": profile, "xmp": xmp, "pnginfo": text, "dpi": (9, 9), "comment": "a"}
    for kind, tags in itertools.product(("JPEG", "MPO", "PNG"), (b"", b"Exif\0\0" + next(exif()))):
        stream, more = io.BytesIO(), [] if kind == "JPEG" else [image.rotate(180)]
        image.save(stream, kind, exif=tags, save_all=bool(more), append_images=more, **options)
        yield stream.getvalue()
    nested = Image.Exif()
    nested.update({0x10F: "maker", 0x8769: {0x9003: "2020:01:01"}, 0x8825: {2: (1.5, 2.0, 3.0)}})
    for kind in "WEBP", "TIFF":
        image.save(
            stream := io.BytesIO(), kind, exif=nested.tobytes(), icc_profile=profile, xmp=xmp
        )
        yield stream.getvalue()
    yield from (file * 2 for file in (*list(pnm())[2::18], next(npy())))


def png_encoder() -> Iterator[bytes]:
    """Scripts for pictures: four bytes of header, and four for each step."""
    for steps in (0, 1, 2, 4, 8, 16, 32):
        for _ in range(3):
            yield RANDOM.bytes(4 + 4 * steps)


def video() -> Iterator[bytes]:
    clips = Path(__file__).parents[1] / "tests/python/clips"
    for name in ("packed_b_frames.avi", "h264.mkv", "hevc.mp4", "late_start.ts", "vp9.webm"):
        yield (clips / name).read_bytes()
    source = "ffmpeg -v error -nostdin -f lavfi -i testsrc2=size=32x32 -frames:v 12 -g 5 -f"
    for container in ("flv", "asf", "ogg", "mpeg", "mxf", "gif", "avi -c:v rawvideo -pix_fmt pal8"):
        if shutil.which("ffmpeg"):
            yield subprocess.check_output([*source.split(), *container.split(), "-"])


def video_headers() -> Iterator[bytes]:
    """MP4's parameter sets as they are stored, and then with the start of each picture's units."""
    clips = Path(__file__).parents[1] / "tests/python/clips"
    for name in "h264", "h264_444", "interlaced", "hevc", "hevc_cropped":
        file = (clips / f"{name}.mp4").read_bytes()
        is_hevc = name.startswith("hevc")
        at = file.rindex(b"hvcC" if is_hevc else b"avcC") + 4
        yield file[at : at + 160]
        starts = (b"\x42\x01", b"\x44\x01") if is_hevc else (b"\x67", b"\x68")
        units = [file[file.index(start, at) :][:64] for start in starts]
        at = file.index(b"mdat") + 4
        for _ in range(8):
            units.append(file[at + 4 : at + 20])
            at += 4 + int.from_bytes(file[at : at + 4], "big")
        yield b"".join(b"\0\0\1" + unit for unit in units)
    yield bytes([6, 2, 200, 100, 1, 1]) + b"\1\2" + b"\0\0\0\3abc" * 3 + b"last"  # VP9's tiles


def shard() -> Iterator[bytes]:
    for form in tarfile.PAX_FORMAT, tarfile.GNU_FORMAT:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w", format=form) as tar:
            for name in "a.cls", "a.pgm", "é" * 60 + ".pgm", "b/c.seg.pgm", "b/c.pgm":
                member, data = tarfile.TarInfo(name), b"7" if "cls" in name else b"P5 2 1 255 xy"
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        yield packed.getvalue().rstrip(b"\0")
        yield zlib.compress(packed.getvalue(), wbits=31)


def arguments() -> Iterator[bytes]:
    lines = """
        in.jpg --resize 12x5:area --blur 3 -o out/ --to png --device cuda:0 -v
        --resize 150%:lanczos --resize x4:cubic --resize 20x:mitchell --like pillow
        --resize 12.5% --resize 7x9:linear-exact --resize 3x3:nearest --resize 9x9:box
        --crop 4x3+2+1 --flip h --rotate 270 --flip v --rotate 180
        --color lab --color rgb --color hsv --color bgr --color ycrcb --color gray
        --border constant:200 --pad 2 --gaussian 5:1.5e0 --border wrap --median 3
        --border reflect --gaussian 11 --blur 15 --border replicate --median 5
        --gradient sobel:x --compare ge:-32.5 --gradient scharr:magnitude --gradient prewitt:y
        --frames -10:200:3 --diff --compare ne:0 --format=native --strict -- -name
        --background #f80 --in-place --background 1,2,3 --keep-metadata --background white
        --random-crop 0.2..1:0.5..2 --chance 0.5 --flip h/v --crop 2..3x2+0..1+0 --seed 7
        --n-of 1..3:repeat --pad 0..2,1,0,3 --all-of --blur 2/3x5 --chance .9 --median 3 --end --end
        --one-of --gaussian 3/5:sigma=0.1..2 --resize 50..150%/8x:cubic/box:antialias --end
        --alpha plain --fit 8x5:letterbox:fill=1,2,3,4 --fit 4:center-crop:shorter-side=6
        --like pillow-13 --resize 6x4 --chance 0.5 --flip v --tensor f16:nhwc:mean=0.5:std=2
        --one-of --weight 2.5 --posterize 1..8@4~2 --identity --end --invert --eight-bit
        --upright --ignore-orientation --format bgr --profile srgb --background 1,2,3
        --random-window 9x7:grow:padding=1 --random-perspective 0.9 --random-erase 0..1:count=1..3
        --shift -0.2..0.2,0:round=none:angle=9 --scale-to 5x9:cover:factor=1..2 --center-crop 7:down
        --quality 80 --subsampling 444 --optimize --restart-interval 4 --threads 2
        --max-pixels 9223372036854775807 --max-scans 10 --max-metadata 1 --batch-memory 64
    """
    for line in lines.strip().splitlines():
        yield line.strip().encode()


GENERATORS: list[Callable[[], Iterator[bytes]]] = [
    pnm,
    npy,
    png,
    pictures,
    png_encoder,
    png_routes,
    exif,
    jpeg,
    metadata,
    video,
    video_headers,
    shard,
    arguments,
]


def main() -> None:
    for generate in GENERATORS:
        folder = Path(sys.argv[1], generate.__name__)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for index, seed in enumerate(generate()):
            (folder / f"{index:03}").write_bytes(seed)


if __name__ == "__main__":
    main()
