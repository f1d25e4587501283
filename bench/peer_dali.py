"""'Fastest DALI': files in host memory to RGB on the GPU, with a search over its settings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from cases import Bench, Timing, check_close
from nvidia import dali
from results import median_us

import isopel


class Setup(NamedTuple):
    threads: int
    prefetch: int
    affine: bool = False  # whether each thread is tied to a core
    hw_decoder_load: float = 0.9
    hybrid_huffman_threshold: int = 1_000_000


def build(files: list[bytes], setup: Setup, device: int, singly: bool) -> Any:
    arrays = [np.frombuffer(file, np.uint8) for file in files]
    batches = [[array] for array in arrays] if singly else [arrays]
    pipeline = dali.Pipeline(
        batch_size=len(batches[0]),
        num_threads=setup.threads,
        device_id=device,
        prefetch_queue_depth=setup.prefetch,
        exec_async=not singly,
        exec_pipelined=not singly,
    )
    with pipeline:
        pipeline.set_outputs(
            dali.fn.decoders.image(
                dali.fn.external_source(batches, cycle=True, no_copy=True),
                device="mixed",
                affine=setup.affine,
                hw_decoder_load=setup.hw_decoder_load,
                hybrid_huffman_threshold=setup.hybrid_huffman_threshold,
            )
        )
    pipeline.build()
    return pipeline


def time_setup(
    bench: Bench, files: list[bytes], expected: Any, setup: Setup, singly: bool
) -> float:
    """With prefetching on, this is the time between finished batches, with no wait for the first.
    Batches may finish in bursts, so each sample spans as many as are under way."""
    pipeline = build(files, setup, int(bench.queue.device.partition(":")[2]), singly)
    check_close(pipeline.run()[0].as_cpu().at(0), expected)

    def run() -> None:
        for _ in range(setup.prefetch):
            pipeline.run()

    run()
    return median_us(run, 7 if singly else 3) / setup.prefetch


def search(bench: Bench, files: list[bytes], expected: Any, singly: bool) -> Iterator[Timing]:
    """Changes one setting at a time, and keeps each change that helps. `expected` is the first
    file's pixels. With `singly` the time is for one file, waited for."""
    best = Setup(threads=1, prefetch=1) if singly else Setup(bench.threads, prefetch=2)
    changes: list[dict[str, Any]] = [{}]
    # These two settings apply to sequential JPEG alone, and the hardware takes long to set up.
    if any(isopel.info(file).get("process") in ("baseline", "extended") for file in files):
        changes += [{"hw_decoder_load": load} for load in (1.0, 0.65)]
        changes += [{"hybrid_huffman_threshold": 0}]
    else:
        best = best._replace(hw_decoder_load=0)
    if not singly:
        changes += [{"threads": max(bench.threads * 3 // 4, 1)}, {"threads": 2 * bench.threads}]
        changes += [{"affine": True}, {"prefetch": 3}]
    best_us = float("inf")
    for change in changes[: 1 if bench.quick_peer else None]:
        setup = best._replace(**change)
        us = time_setup(bench, files, expected, setup, singly)
        if us < best_us:
            best, best_us = setup, us
        settings = [
            f"{name} {value}"
            for name, value in setup._asdict().items()
            if value != Setup._field_defaults.get(name)
        ]
        name = ", ".join([f"DALI {dali.__version__}", *settings])
        yield Timing(us, name + " (not searched)" * bench.quick_peer)
