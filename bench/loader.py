"""isopel.Loader beside a PyTorch DataLoader with 16 workers, Pillow and torchvision.

Both make ImageNet's evaluation batches from files, and a run ends when the last is on the GPU.
"""

import itertools
from pathlib import Path
from typing import Any

import PIL.Image
import torch
import torchvision
from results import Result, argument_parser, median_us, photos, report

import isopel

WORKERS = 16
TARGET = 5.0


class PillowFiles:
    def __init__(self, paths: list[Path]) -> None:
        steps = torchvision.transforms
        normalize = steps.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        self.paths = paths
        self.transform = steps.Compose(
            [steps.Resize(256), steps.CenterCrop(224), steps.ToTensor(), normalize]
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        with PIL.Image.open(self.paths[index]) as image:
            return self.transform(image.convert("RGB")), index


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    batch_size, batches, runs = (4, 4, 1) if arguments.small else (128, 4 * WORKERS, 3)
    paths = list(itertools.islice(itertools.cycle(photos(arguments.folder)), batch_size * batches))
    ours = isopel.Loader(paths, batch_size, 224, like="pillow", device="cuda")
    peer = torch.utils.data.DataLoader(
        PillowFiles(paths),
        batch_size,
        num_workers=WORKERS,
        persistent_workers=True,
        pin_memory=True,
    )

    def run_ours() -> None:
        for images, _ in ours:
            torch.from_dlpack(images)
        torch.cuda.synchronize()

    def run_peer() -> None:
        for images, _ in peer:
            images.cuda(non_blocking=True)
        torch.cuda.synchronize()

    # The comparison warms both up.
    for (expected, _), (actual, _) in zip(peer, ours, strict=True):
        torch.testing.assert_close(torch.from_dlpack(actual), expected.cuda(), rtol=0, atol=1e-6)
    result = Result(
        case="pipeline/loader",
        peer=f"DataLoader, {WORKERS} workers, Pillow",
        ours_us=median_us(run_ours, runs),
        peer_us=median_us(run_peer, runs),
        target=TARGET,
        items=len(paths),
    )
    report(result, arguments.json)


if __name__ == "__main__":
    main()
