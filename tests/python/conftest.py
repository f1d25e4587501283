"""Fixtures of the Python suite. helpers.py has the plain functions."""

import cv2
import helpers
import pytest

cv2.ipp.setUseIPP(False)


@pytest.fixture
def real_gpu(gpu):
    """The CUDA back end, for what the emulator cannot show or would take too long over."""
    if helpers.emulated():
        pytest.skip("needs a real GPU, not the emulator")
    return gpu
