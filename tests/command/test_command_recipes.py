"""The command's random steps, and its documented ones."""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def test_draws_follow_the_seed_and_the_place_among_the_inputs(isopel):
    """The widths are those that tests/python/test_recipe.py pins for the same text."""
    Path("in").mkdir()
    for number in range(8):
        np.save(f"in/{number}.npy", np.zeros((1, 1), np.uint8))
    steps = "--chance 0.5 --pad 1..9 --n-of 2:repeat --pad 10/20 --resize 100..300% --end"
    for threads in (1, 3):
        isopel("convert", "in", *steps.split(), "--seed", 5, "--threads", threads, "-o", "out/")
        assert [np.load(f"out/{number}.npy").shape[1] for number in range(8)] == [
            33,
            22,
            52,
            158,
            42,
            46,
            47,
            45,
        ]


def test_the_manual_and_the_man_page_list_the_steps_of_the_table(command):
    subprocess.run(
        [sys.executable, ROOT / "scripts/document_steps.py", command, "--check"], check=True
    )
