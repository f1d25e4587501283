"""What the benchmark's Python scripts share: their arguments, inputs, clock and JSON."""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class Result:
    """A row of the table. Times are for one run of `items` images."""

    case: str
    peer: str
    ours_us: float | None
    peer_us: float | None
    target: float
    items: int | None = None
    note: str = ""
    error: str = ""


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds JPEGs, itself or in web/")
    parser.add_argument("--json", type=Path, help="isopel-bench's results, to add this one to")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try the script itself")
    return parser


def photos(folder: Path) -> list[Path]:
    """The JPEGs of the folder's web/, or else of the folder itself."""
    for place in (folder / "web", folder):
        found = sorted(path for path in place.glob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
        if found:
            return found
    raise SystemExit(f"{folder} holds no JPEG")


def mosaic(pictures: list[Any], width: int, height: int) -> Any:
    rows, columns = (min(picture.shape[axis] for picture in pictures) for axis in (0, 1))
    tiles = itertools.cycle(pictures)
    result = np.empty((height, width, 3), np.uint8)
    for y, x in itertools.product(range(0, height, rows), range(0, width, columns)):
        window = result[y : y + rows, x : x + columns]
        window[...] = next(tiles)[: window.shape[0], : window.shape[1]]
    return result


def median_us(run: Callable[[], object], runs: int) -> float:
    """The median time of `run`, which has been warmed up."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def cell(value: float | None, width: int, decimals: int) -> str:
    return f"{value:{width}.{decimals}f}" if value else f"{'-':>{width}}"


def report(result: Result, path: Path | None, section: str = "cases") -> None:
    """Prints the result, and puts it in the JSON file in place of any earlier one of its name."""
    ratio = result.peer_us / result.ours_us if result.peer_us and result.ours_us else None
    verdict = "" if not ratio else "met" if ratio >= result.target else "MISSED"
    print(
        f"{result.case:<27}{cell(result.ours_us, 11, 1)}{cell(result.peer_us, 11, 1)}"
        f"{cell(ratio, 8, 2)}{result.target:8.2f}{'FAILED' if result.error else verdict:>7}  "
        + "; ".join(filter(None, (result.peer, result.note, result.error))),
        flush=True,
    )
    if path:
        document = json.loads(path.read_text()) if path.exists() else {}
        others = [row for row in document.get(section, []) if row["case"] != result.case]
        document[section] = [*others, asdict(result)]
        path.write_text(json.dumps(document, indent=1) + "\n")
