"""The lint that holds includes to the layers' direction."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / "scripts/check_includes.py"
HEADERS = [
    *(f"src/{layer}/a.h" for layer in ("core", "ops", "codecs", "recipe", "io", "driver")),
    "include/isopel/queue.h",
    "include/isopel/loader.h",
    "cli/a.h",
]


@pytest.mark.parametrize(
    ("source", "include", "reason"),
    [
        ("src/loader/b.c", '"codecs/a.h"', None),
        ("src/video/b.c", '"driver/a.h"', None),
        ("cli/view/b.c", "<isopel/loader.h>", None),
        ("cli/view/b.c", '"a.h"', None),
        ("src/core/b.c", "<stdio.h>", None),
        ("src/core/b.cuh", '"ops/a.h"', "src/core must not depend on src/ops"),
        ("src/codecs/png/b.cu", '"recipe/a.h"', "src/codecs must not depend on src/recipe"),
        ("src/ops/b.c", '"../io/a.h"', "src/ops must not depend on src/io"),
        ("src/io/b.c", "<isopel/loader.h>", "src/io must not depend on src/loader"),
        ("src/gl/b.c", "<core/a.h>", "src/gl takes only public headers"),
        ("python/src/b.c", '"../../cli/a.h"', "python takes only public headers"),
        ("include/isopel/b.h", '"core/a.h"', "only public ones"),
        ("src/new/b.c", "<isopel/queue.h>", "src/new has no place"),
    ],
)
def test_an_include(tmp_path, source, include, reason):
    for name in [*HEADERS, source]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"\n#  include {include}\n" if name == source else "")
    command = [sys.executable, SCRIPT, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(reason), done.stderr
    if reason:
        assert done.stderr.startswith(f"{source}:2: ")
        assert reason in done.stderr
