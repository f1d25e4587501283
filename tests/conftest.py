"""What every suite shares."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    """The build folder: the one that holds ISOPEL_COMMAND, or else build/."""
    default = Path(__file__).resolve().parents[1] / "build/isopel"
    return Path(os.environ.get("ISOPEL_COMMAND", default)).resolve().parent
