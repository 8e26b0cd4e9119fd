"""Whole commands that stream one large file, beside the ceilings of reading it and at two sizes."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .common import THREADS, Bench, Record, median_seconds, read_seconds
from .sizes import REPEATS, Sized, against_reading, devices, in_a_tenth, two_sizes


@dataclass
class Case:
    """A command, the bytes that it reads, and the check of what it has written."""

    words: list[object]
    output: Path
    input_bytes: int
    is_right: Callable[[], bool]

    def run(self, bench: Bench, device: str, repeats: int = REPEATS) -> Sized:
        """The median run. None has an older output to remove."""
        runs = []
        for _ in range(repeats):
            self.output.unlink(missing_ok=True)
            runs.append(in_a_tenth(bench, self.input_bytes, device, *self.words, "-o", self.output))
        return sorted(runs, key=lambda run: run.timed.seconds)[repeats // 2]


def gpu_ceilings(bench: Bench, path: Path) -> Record:
    """The rates at which the threads read the file into pinned memory, 1 MiB each, and at which the bus takes that."""
    cupy, cupyx = bench.module("cupy"), bench.module("cupyx")
    size, piece = path.stat().st_size, 1 << 20
    pinned = cupyx.empty_pinned((max(THREADS, 256), piece), "u1")
    on_device = cupy.empty(pinned.shape, "u1")

    def read(thread: int) -> None:
        for offset in range(thread * piece, size, THREADS * piece):
            os.preadv(file.fileno(), [pinned[thread]], offset)

    def upload() -> None:
        on_device.set(pinned)
        cupy.cuda.Device().synchronize()

    with open(path, "rb") as file, ThreadPoolExecutor(THREADS) as pool:
        seconds = median_seconds(lambda: list(pool.map(read, range(THREADS))))
    return {"pinned_reading_GBps": size / seconds / 1e9, "bus_GBps": pinned.nbytes / median_seconds(upload, 5) / 1e9}


def streamed(bench: Bench, path: Path, tiny: Case, small: Case, large: Case, baseline_rate: float) -> Iterator[Record]:
    """`large` reads all of `path`. The baseline's rate is in bytes a second, and 0 if there is none."""
    for device in devices(bench):
        start_up = tiny.run(bench, device)
        part, right = small.run(bench, device, 1), small.is_right()
        reading_seconds = read_seconds(path)
        whole = large.run(bench, device)
        right = right and large.is_right()
        rate = whole.input_bytes / whole.timed.seconds
        record = against_reading(whole, start_up, reading_seconds) | {"GBps": rate / 1e9, "right": right}
        record |= {"times_baseline": rate / baseline_rate} if baseline_rate else {}
        yield record | (gpu_ceilings(bench, path) if device == "gpu" else {})
        yield two_sizes(part, whole) | {"right": right}
