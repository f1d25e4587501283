"""Fixtures that drive the built command."""

import itertools
import subprocess

import numpy as np
import pytest


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Runs the command as typed in tmp_path, which is the test's working folder too.

    Checks the exit status, and returns the process with stdout as bytes and stderr as text.
    """
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
        process = subprocess.run([command, *map(str, arguments)], check=False, **options)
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
