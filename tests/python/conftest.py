"""Fixtures of the Python suite. helpers.py has the plain functions."""

import os
import zlib

import cv2
import helpers
import numpy as np
import pytest

import isopel

cv2.ipp.setUseIPP(False)


def require_gpu():
    try:
        isopel.Queue.default("cuda")
    except isopel.DeviceError as error:
        if os.environ.get("ISOPEL_REQUIRE_GPU") == "1":
            pytest.fail(f"ISOPEL_REQUIRE_GPU is set, but {error}")
        pytest.skip(str(error))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each back end in turn."""
    if request.param == "cuda":
        require_gpu()
    return request.param


@pytest.fixture
def gpu():
    """The CUDA back end, on a GPU or on the emulator."""
    require_gpu()
    return "cuda"


@pytest.fixture
def real_gpu(gpu):
    """The CUDA back end, for what the emulator cannot show or would take too long over."""
    if helpers.emulated():
        pytest.skip("needs a real GPU, not the emulator")
    return gpu


@pytest.fixture
def rng(request):
    """Random numbers seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
