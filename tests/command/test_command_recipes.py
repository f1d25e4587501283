"""The command's random steps."""

from pathlib import Path

import numpy as np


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
