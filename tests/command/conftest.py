"""Fixtures that drive the built command: ISOPEL_COMMAND, or else build/isopel."""

import functools
import itertools
import json
import os
import subprocess
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

cv2.ipp.setUseIPP(False)

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(os.environ.get("ISOPEL_COMMAND", ROOT / "build" / "isopel")).resolve())


@functools.cache
def why_no_gpu():
    listing = subprocess.run([COMMAND, "devices", "--json"], capture_output=True, check=True)
    return json.loads(listing.stdout)[0].get("why_no_gpu")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each back end in turn."""
    if request.param == "cuda" and why_no_gpu():
        required = os.environ.get("ISOPEL_REQUIRE_GPU") == "1"
        (pytest.fail if required else pytest.skip)(why_no_gpu())
    return request.param


@pytest.fixture
def rng(request):
    """Random numbers seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def command():
    """The command's path."""
    return COMMAND


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command as typed in tmp_path, which is the test's working folder too.

    Checks the exit status, and returns the process with stdout as bytes and stderr as text.
    """
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
        process = subprocess.run([COMMAND, *map(str, arguments)], check=False, **options)
        process.stderr = process.stderr.decode()
        assert process.returncode == status, process.stderr
        return process

    return run


@pytest.fixture
def isopel(run, device):
    """The same on each back end, for the commands that take --device."""
    return lambda name, *rest, **options: run(name, "--device", device, *rest, **options)


@pytest.fixture
def convert(isopel):
    """Takes an array or a file through `convert`. One channel comes back as height x width."""
    numbers = itertools.count()

    def convert(source, *arguments):
        number = next(numbers)
        if isinstance(source, np.ndarray):
            np.save(f"source{number}.npy", source)
            source = f"source{number}.npy"
        isopel("convert", source, *arguments, "-o", f"result{number}.npy")
        result = np.load(f"result{number}.npy")
        return result[..., 0] if result.shape[-1] == 1 else result

    return convert
