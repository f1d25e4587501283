"""Operations on many small images, called from Python, beside CV-CUDA."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from cases import Bench, Case, check_same, main, take_fastest
from results import Result

import isopel

# A run goes through this many copies of the batch, which together overflow L2, and waits once.
COPIES = 4

FLIP_CODES: dict[Any, int] = {"horizontal": 1, "vertical": 0, "both": -1}


class Draws(NamedTuple):
    """Each image's own parameters."""

    sigmas: list[float]
    thresholds: list[int]
    flips: list[Any]


def web_pictures(bench: Bench) -> list[Any]:
    files = itertools.islice(itertools.cycle(bench.web), bench.count(256))
    return [image.numpy() for image in isopel.decode(list(files), "cpu", layout="rgb")]


def time_ours(bench: Bench, call: Callable[[Any], object], copies: list[Any]) -> float:
    def run() -> None:
        for batch in copies:
            call(batch)
        bench.queue.wait()

    return bench.time_us(run) / len(copies)


def time_gaussian(bench: Bench, result: Result) -> None:
    pictures = web_pictures(bench)
    copies = [
        isopel.to_tensor(pictures, 224, dtype="uint8", order="nhwc", device=bench.queue)
        for _ in range(COPIES)
    ]

    def blur(batch: Any) -> Any:
        return isopel.gaussian_blur(batch, 5, 1.1, border="replicate")

    pixels = copies[0].numpy()
    expected = [cv2.GaussianBlur(x, (5, 5), 1.1, borderType=cv2.BORDER_REPLICATE) for x in pixels]
    check_same(blur(copies[0]).numpy(), expected, "OpenCV")
    result.items = len(pixels)
    result.ours_us = time_ours(bench, blur, copies)
    if bench.wants_gpu_peer("cvcuda"):
        import peer_cvcuda

        take_fastest(bench, result, peer_cvcuda.gaussian(bench, pixels, 1.1, COPIES, expected[-1]))


def opencv_chain(pixels: Any, sigma: float, threshold: int, flip: str) -> Any:
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    blurred = cv2.GaussianBlur(gray, (5, 5), sigma, borderType=cv2.BORDER_REPLICATE)
    return cv2.flip(cv2.threshold(blurred, threshold, 255, cv2.THRESH_BINARY)[1], FLIP_CODES[flip])


def time_chain(bench: Bench, result: Result) -> None:
    pictures, random = web_pictures(bench), np.random.default_rng(0)
    draws = Draws(
        random.uniform(0.5, 2, len(pictures)).tolist(),
        random.integers(64, 192, len(pictures)).tolist(),
        random.choice(list(FLIP_CODES), len(pictures)).tolist(),
    )
    sigmas, thresholds = isopel.each(draws.sigmas), isopel.each(draws.thresholds)
    flips = isopel.each(draws.flips)
    copies = [
        [isopel.Image(pixels).to(bench.queue, copy=True) for pixels in pictures]
        for _ in range(COPIES)
    ]

    def chain(images: Any) -> Any:
        images = isopel.convert_color(images, "gray")
        images = isopel.gaussian_blur(images, 5, sigmas, border="replicate")
        return isopel.flip(isopel.threshold(images, thresholds), flips)

    expected = list(map(opencv_chain, pictures, *draws))
    check_same(chain(copies[0]), expected, "OpenCV")
    result.items = len(pictures)
    result.ours_us = time_ours(bench, chain, copies)
    if bench.wants_gpu_peer("cvcuda"):
        import peer_cvcuda

        coded = draws._replace(flips=[FLIP_CODES[flip] for flip in draws.flips])
        take_fastest(bench, result, peer_cvcuda.chain(bench, pictures, coded, COPIES, expected[-1]))


CASES = [Case("batch/gaussian5", 3, time_gaussian), Case("batch/ragged-chain", 3, time_chain)]

if __name__ == "__main__":
    main(__doc__, CASES)
