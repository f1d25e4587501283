"""The loader's draws as release 0.1.0 made them. A run that is resumed with a later release must
see the same samples, so these values never change."""

import numpy as np
import pytest

import isopel

SIZES = [(64, 48), (31, 90), (100, 7), (50, 50), (9, 13), (80, 45), (33, 34)]


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    """Lossless pictures whose pixels are (x, y, the file's number)."""
    folder = tmp_path_factory.mktemp("maps")
    for number, (width, height) in enumerate(SIZES):
        y, x = np.mgrid[:height, :width]
        np.save(folder / f"{number}.npy", np.dstack([x, y, 0 * x + number]).astype(np.uint8))
    return sorted(folder.iterdir())


def draws(paths, epoch, **options):
    """Each sample as INDEX:WxH+X+Y, with an f if it is flipped."""
    raw = {"dtype": "uint8", "order": "nhwc", "filter": "nearest", "fit": "stretch"}
    loader = isopel.Loader(paths, 3, 128, device="cpu", **raw, **options)
    loader.set_epoch(epoch)
    found = []
    for images, indices in loader:
        for image, index in zip(images.numpy().astype(int), indices, strict=True):
            x, y = image[0, :, 0], image[:, 0, 1]
            crop = f"{np.ptp(x) + 1}x{np.ptp(y) + 1}+{x.min()}+{y.min()}"
            found.append(f"{index}:{crop}{'f' if x[0] > x[-1] else ''}")
    return " ".join(found)


ALL = {"shuffle": True, "random_crop": True, "random_flip": True}
CASES = [
    (
        0,
        ALL,
        "0:21x19+30+8 3:28x34+12+10 4:9x12+0+1f 6:17x15+16+14 1:26x27+5+30f "
        "2:9x7+45+0f 5:18x19+50+25",
    ),
    (
        1,
        ALL,
        "1:25x19+2+54f 5:30x31+19+8 0:34x28+5+15f 2:9x7+45+0 3:15x19+1+25f 4:7x7+2+4 6:29x33+0+1",
    ),
    (
        0,
        ALL | {"seed": 7},
        "6:11x11+21+0f 3:32x42+12+8 0:33x25+8+0 4:4x4+5+6 5:19x22+35+2 1:25x21+5+5 2:9x7+45+0",
    ),
    (
        1099511627776,
        ALL | {"seed": 2**64 - 1},
        "2:9x7+45+0 4:3x3+3+6 3:48x49+0+0 0:36x44+22+1 6:32x26+0+3 1:30x28+1+6 5:53x40+21+1f",
    ),
    (3, ALL | {"seed": 7, "rank": 0, "world_size": 3}, "3:23x27+11+12f 5:53x45+1+0 4:4x4+3+6"),
    (3, ALL | {"seed": 7, "rank": 2, "world_size": 3}, "0:20x24+8+19 1:13x17+11+1f 6:18x19+4+3"),
    (
        5,
        ALL | {"rank": 1, "world_size": 2, "drop_last": True},
        "3:34x34+15+1f 6:9x12+15+11f 0:40x43+10+1",
    ),
    (
        0,
        {"random_crop": True},
        "0:21x19+30+8 1:26x27+5+30 2:9x7+45+0 3:28x34+12+10 4:9x12+0+1 5:18x19+50+25 6:17x15+16+14",
    ),
    (
        0,
        {"random_flip": True},
        "0:64x48+0+0 1:31x90+0+0f 2:100x7+0+0f 3:50x50+0+0 4:9x13+0+0f 5:80x45+0+0 6:33x34+0+0",
    ),
    (
        2,
        {"shuffle": True, "seed": 11},
        "4:9x13+0+0 2:100x7+0+0 5:80x45+0+0 6:33x34+0+0 1:31x90+0+0 3:50x50+0+0 0:64x48+0+0",
    ),
    (
        4,
        ALL | {"crop_area": (0.3, 0.6), "crop_ratio": (0.4, 2.2)},
        "4:8x5+1+0f 1:27x36+2+34 5:45x31+18+7 0:24x44+9+3f 2:15x7+42+0 3:31x45+0+5f 6:22x19+10+11",
    ),
    (
        0,
        ALL | {"crop_area": 1, "crop_ratio": 0.7},
        "0:34x48+15+0 3:35x50+7+0 4:9x13+0+0f 6:24x34+4+0 1:31x44+0+23f 2:5x7+47+0f 5:31x45+24+0",
    ),
]


@pytest.mark.parametrize(("epoch", "options", "expected"), CASES)
def test_draws_stay_as_released(maps, epoch, options, expected):
    assert draws(maps, epoch, **options) == expected
