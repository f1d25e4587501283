"""What configuration makes of a machine's tools, most of which are stand-ins here."""

import os
import subprocess
import sys

import pytest
from shell import ROOT

CUDA_12_0 = "12.0", "50 52 60 61 70 75 80 86 89 90"
CUDA_13_0 = "13.0", "75 80 86 89 90 100 110 103 120 121"


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def cmake(*arguments, **environment):
    """Whether it succeeded, and its output on one line."""
    environment = os.environ | {"CUDAARCHS": ""} | environment
    command = ["cmake", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return done.returncode == 0, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("toolkit", "cards", "asked", "outcome"),
    [
        (CUDA_13_0, None, "", "for architectures 75-virtual;90"),
        (CUDA_13_0, "8.0 8.9 8.0", "", "for architectures 80;89"),
        (CUDA_13_0, "6.1 8.6", "", "for architectures 86"),
        (CUDA_12_0, "12.0", "", "for architectures 90-virtual"),
        (CUDA_12_0, None, "release", "for architectures 75-real;80-real;86-real;89-real;90"),
        (CUDA_13_0, "7.0", "80", "for architectures 80"),
        (CUDA_12_0, "7.0", "", "compute capability 7.0, is too old"),
        (("11.5", "75 80"), "8.0", "", "CPU back end only, because nvcc is from CUDA 11.5"),
    ],
)
def test_architectures(tmp_path, toolkit, cards, asked, outcome):
    release, known = toolkit
    answers = f"--version) echo release {release},;; *) printf 'compute_%s\\n' {known};;"
    nvcc = program(tmp_path / "nvcc", f"case $1 in {answers} esac")
    program(tmp_path / "nvidia-smi", f"printf '%s\\n' {cards}" if cards else "echo 580.1; exit 9")
    (tmp_path / "plan.cmake").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        "macro(enable_language)\nendmacro()\nmacro(find_package)\nendmacro()\n"
        f'include("{ROOT}/cmake/Gpu.cmake")\nmessage(STATUS "chose ${{isopel_gpu}}")'
    )
    options = ["-DISOPEL_GPU=auto", f"-DCMAKE_CUDA_COMPILER={nvcc}"]
    path = f"{tmp_path}:{os.environ['PATH']}"
    passed, output = cmake(*options, "-P", tmp_path / "plan.cmake", PATH=path, CUDAARCHS=asked)
    assert passed, output
    assert outcome in output
    assert output.endswith(f"{outcome} -- chose cuda" if "for" in outcome else "chose none")


def configure(folder, *options):
    options = ["-GNinja", "-DISOPEL_GPU=none", "-DISOPEL_TESTS=OFF", *options]
    return cmake("-S", ROOT, "-B", folder / "build", *options)


def test_another_libjpeg_is_refused(tmp_path):
    (tmp_path / "jpeglib.h").write_text("#define JPEG_LIB_VERSION 90\n")
    passed, output = configure(tmp_path, f"-DJPEG_INCLUDE_DIR={tmp_path}")
    assert not passed
    assert "needs libjpeg-turbo" in output


def test_free_threaded_python_is_named(tmp_path):
    script = f'case "$2" in *Py_GIL_DISABLED*) printf 1;; *) exec "{sys.executable}" "$@";; esac'
    python = program(tmp_path / "python", script)
    for for_pip in False, True:
        passed, output = configure(
            tmp_path, f"-DPython_EXECUTABLE={python}", f"-DSKBUILD={for_pip}"
        )
        assert passed != for_pip
        assert "is free-threaded" in output
