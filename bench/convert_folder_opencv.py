"""The peer of convert_folder.py. Arguments: PROCESSES SIDE INPUT_FOLDER OUTPUT_FOLDER."""

import functools
import multiprocessing
import sys
from pathlib import Path

import cv2


def convert(side: int, output: Path, path: Path) -> bool:
    image = cv2.imread(str(path))
    return image is not None and cv2.imwrite(
        str(output / path.name), cv2.resize(image, (side, side))
    )


def main() -> None:
    processes, side, inputs, output = sys.argv[1:]
    Path(output).mkdir()
    cv2.setNumThreads(1)  # the processes already fill the cores
    work = functools.partial(convert, int(side), Path(output))
    # Forked, so that OpenCV is imported once.
    with multiprocessing.get_context("fork").Pool(int(processes)) as pool:
        if not all(pool.imap_unordered(work, Path(inputs).iterdir(), chunksize=32)):
            raise SystemExit("a file failed")


if __name__ == "__main__":
    main()
