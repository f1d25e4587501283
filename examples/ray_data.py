"""A folder of images to normalised arrays on Ray Data, with one isopel queue for each actor.

    python ray_data.py photos/ out/ --actors 8

The result is Parquet with a row for each file: its path, and its image as 3 x size x size floats.
To run a model instead, give it torch.from_dlpack(tensor) in Preprocess.__call__.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy.typing as npt
import ray

import isopel

Batch = dict[str, npt.NDArray[Any]]


class Preprocess:
    """Ray shows each actor its own GPU alone, so "cuda" is that one."""

    def __init__(self, device: str, threads: int, size: int) -> None:
        self.queue = isopel.Queue(device, threads=threads)
        self.size = size

    def __call__(self, batch: Batch) -> Batch:
        files = list(batch["bytes"])
        images = isopel.decode(files, self.queue, layout="rgb", eight_bit=True, on_error="skip")
        good = [index for index, image in enumerate(images) if image is not None]
        if not good:
            return {}
        tensor = isopel.to_tensor(
            [images[index] for index in good],
            self.size,
            mean=(0.485, 0.456, 0.406),
            std=(0.229, 0.224, 0.225),
        )
        return {"path": batch["path"][good], "image": tensor.numpy()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a folder of images that every node can read")
    parser.add_argument("output", type=Path, help="a folder for the Parquet files")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--actors", type=int, default=1, help="one for each GPU")
    parser.add_argument("--threads", type=int, default=4, help="host threads of each actor")
    parser.add_argument("--size", type=int, default=224)
    arguments = parser.parse_args()

    files = ray.data.read_binary_files(arguments.folder, include_paths=True)
    images = files.map_batches(
        Preprocess,
        fn_constructor_args=(arguments.device, arguments.threads, arguments.size),
        batch_size=256,
        compute=ray.data.ActorPoolStrategy(size=arguments.actors),
        num_cpus=arguments.threads,
        num_gpus=1 if arguments.device == "cuda" else 0,
    )
    images.write_parquet(str(arguments.output.absolute()))


if __name__ == "__main__":
    main()
