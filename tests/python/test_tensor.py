"""to_tensor() against the separate steps, and against torchvision where it is installed."""

import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import Guarded, assert_same, random_image

import isopel

MEAN = np.float32([0.485, 0.456, 0.406, 0.5])
STD = np.float32([0.229, 0.224, 0.225, 0.25])
SIZES = [(1, 1), (50, 37), (37, 50), (33, 90), (56, 40), (28, 20), (9, 5), (131, 17), (64, 64)]


def batch(rng, channels=3, dtype=np.uint8):
    return [random_image(rng, *size, channels, dtype) for size in SIZES]


def random_crop(rng, image):
    height, width = image.shape[:2]
    x, y = int(rng.integers(width)), int(rng.integers(height))
    return x, y, int(rng.integers(width - x)) + 1, int(rng.integers(height - y)) + 1


def paste(picture, place, size, fill):
    """What of `picture` at `place` falls inside `size`."""
    x, y = place[:2]
    canvas = np.empty((size[1], size[0], picture.shape[2]), picture.dtype)
    canvas[...] = fill
    seen = picture[max(-y, 0) :, max(-x, 0) :][: size[1], : size[0]]
    canvas[max(y, 0) :, max(x, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    return canvas


@pytest.mark.parametrize(
    ("picture", "options", "place"),
    [
        ((500, 375), {}, (0, 0, 224, 224)),
        ((500, 375), {"fit": "letterbox"}, (0, 28, 224, 168)),
        ((333, 500), {"fit": "letterbox"}, (37, 0, 149, 224)),
        ((1, 900), {"fit": "letterbox"}, (111, 0, 1, 224)),
        ((500, 375), {"fit": "center-crop"}, (-37, 0, 298, 224)),
        ((500, 375), {"fit": "center-crop", "shorter_side": 256}, (-58, -16, 341, 256)),
        ((373, 500), {"fit": "center-crop", "shorter_side": 256}, (-16, -60, 256, 343)),
        ((500, 375), {"fit": "center-crop", "shorter_side": 199}, (-20, 12, 265, 199)),
    ],
)
def test_placement(picture, options, place):
    assert isopel.tensor_placement(picture, 224, **options) == place


@pytest.mark.parametrize(
    "geometry",
    [{}, {"fit": "letterbox"}, {"fit": "center-crop"}, {"fit": "center-crop", "shorter_side": 24}],
)
@pytest.mark.parametrize(
    "method",
    [
        {},
        {"filter": "cubic"},
        {"filter": "area"},
        {"filter": "nearest", "like": "pillow"},
        {"like": "pillow"},
        {"filter": "lanczos", "antialias": True},
    ],
)
def test_equals_the_separate_steps(device, rng, geometry, method):
    size, fill = (28, 20), (114, 0, 255)
    images = batch(rng)
    crops = [random_crop(rng, image) if i % 3 == 2 else None for i, image in enumerate(images)]
    across, down = rng.random((2, len(images))) < 0.5
    expected = []
    for image, crop, mirror, invert in zip(images, crops, across, down, strict=True):
        x, y, width, height = crop or (0, 0, *image.shape[1::-1])
        place = isopel.tensor_placement((width, height), size, **geometry)
        picture = isopel.resize(
            image[y : y + height, x : x + width], place[2:], **method, device="cpu"
        )
        expected.append(
            paste(picture.numpy(), place, size, fill)[
                :: -1 if invert else 1, :: -1 if mirror else 1
            ]
        )
    tensor = isopel.to_tensor(
        images,
        size,
        crops=crops,
        flip_horizontal=across,
        flip_vertical=down,
        fill=fill,
        mean=MEAN[:3],
        std=STD[:3],
        **geometry,
        **method,
        device=device,
    )
    normalized = (np.stack(expected) / np.float32(255) - MEAN[:3]) / STD[:3]
    assert_same(tensor, normalized.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("order", ["nchw", "nhwc"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("channels", "source", "full_scale"),
    [
        (1, np.uint8, 255),
        (4, np.uint8, 255),
        (3, np.uint16, 65535),
        (1, np.int16, 32767),
        (3, np.float32, 1),
    ],
)
def test_types_and_orders_into_the_callers_memory(
    device, rng, order, dtype, channels, source, full_scale
):
    images = batch(rng, channels, source)[:4]
    mean, std = MEAN[:channels], STD[:channels]
    resized = [np.atleast_3d(isopel.resize(image, (261, 35), device="cpu")) for image in images]
    expected = ((np.stack(resized) / np.float32(full_scale) - mean) / std).astype(dtype)
    if order == "nchw":
        expected = expected.transpose(0, 3, 1, 2)
    out = Guarded.like(rng, expected, device, packed=True)
    isopel.to_tensor(images, mean=mean, std=std, order=order, out=out, device=device)
    assert_same(out, expected)


def test_u8_holds_opencvs_bytes(device, rng):
    images = batch(rng)
    tensor = isopel.to_tensor(images, (31, 17), dtype="uint8", order="nhwc", device=device)
    assert_same(tensor, np.stack([cv2.resize(image, (31, 17)) for image in images]))


def test_equals_pillows_resize_and_center_crop(device, rng):
    image = random_image(rng, 373, 500)
    expected = PIL.Image.fromarray(image).resize((256, 343), PIL.Image.Resampling.BILINEAR)
    tensor = isopel.to_tensor(
        [image],
        224,
        fit="center-crop",
        shorter_side=256,
        like="pillow",
        dtype="uint8",
        order="nhwc",
        device=device,
    )
    assert_same(tensor.numpy()[0], expected.crop((16, 60, 240, 284)))


@pytest.mark.parametrize("shorter_side", [256, 199])
def test_equals_torchvision(device, rng, shorter_side):
    transforms = pytest.importorskip("torchvision.transforms")
    steps = transforms.Compose(
        [
            transforms.Resize(shorter_side),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(MEAN[:3], STD[:3]),
        ]
    )
    images = [random_image(rng, *size) for size in rng.integers(100, 900, (24, 2))]
    tensor = isopel.to_tensor(
        images,
        224,
        fit="center-crop",
        shorter_side=shorter_side,
        like="pillow",
        mean=MEAN[:3],
        std=STD[:3],
        device=device,
    )
    assert_same(tensor, np.stack([steps(PIL.Image.fromarray(image)).numpy() for image in images]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": None}, "size is 0x0"),
        ({"fit": "tile"}, "tile"),
        ({"shorter_side": 9}, "only with the centre crop"),
        ({"mean": (0.1, 0.2)}, "2 values, but the images have 3"),
        ({"mean": float("inf")}, "finite"),
        ({"std": (1, 0, 1)}, "neither can be 0"),
        ({"dtype": "uint8", "mean": 0.5}, "not normalised"),
        ({"dtype": "int16"}, "use f32, f16 or u8"),
        ({"crops": [None]}, "1 items, but there are 2"),
        ({"crops": [None, (4, 4, 5, 5)]}, "image 1"),
    ],
)
def test_wrong_options_are_named(device, rng, options, words):
    with pytest.raises(ValueError, match=words):
        isopel.to_tensor([random_image(rng, 8, 8)] * 2, **{"size": 4, **options}, device=device)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("size", [(4, 1), (36, 37), (260, 5), (33, 16), (8, 131)])
@pytest.mark.parametrize("method", [{}, {"filter": "cubic"}, {"order": "nhwc"}], ids=str)
def test_the_quick_ways_of_writing_equal_the_cpus(gpu, rng, size, dtype, method):
    images = [rng.integers(0, 256, (9, 21, 3), np.uint8) for _ in range(4)]
    flips = {"flip_horizontal": [False, True] * 2, "flip_vertical": [False, False, True, True]}
    options = (
        flips
        | method
        | ({} if dtype == "uint8" else {"mean": (0.1, 0.5, 0.7), "std": (0.2, 0.3, 1)})
    )
    found, expected = (
        isopel.to_tensor(images, size, dtype=dtype, device=device, **options).numpy()
        for device in (gpu, "cpu")
    )
    assert np.array_equal(found, expected)
