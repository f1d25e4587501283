"""The build, installed."""

import cv2
import numpy as np
import pytest
from shell import PHOTO, run


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """An installation that was moved afterwards."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def lib(prefix):
    return next(prefix.rglob("libisopel.so")).parent


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Fifty frames of 192x128."""
    path = tmp_path_factory.mktemp("video") / "clip.mp4"
    picture = cv2.resize(cv2.imread(PHOTO), (192, 128))
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 25, (192, 128))
    for shift in range(50):
        writer.write(np.roll(picture, shift, axis=1))
    writer.release()
    return path
