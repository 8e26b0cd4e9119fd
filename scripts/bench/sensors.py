"""sample-sensors beside the device's copy, h5py with CuPy, and merely reading the file."""

import os
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .common import Array, Bench, Part, Record
from .sizes import devices
from .streaming import Case, streamed

CHUNK_VALUES = 1 << 21  # k-Wave cuts large frames into chunks of about 8 MiB.


def resident(bench: Bench) -> Iterator[Record]:
    bench.require_gpu()
    frames, points = (32, 64**3) if bench.quick else (256, 256**3)
    found = bench.json("resident_sensors", "gpu", 1, frames, points)
    for work, share in found.pop("shares").items():
        yield {**found, "work": work, "share_of_copy": share, "target": 0.85, "target_met": share >= 0.85}


def write_series(bench: Bench, path: Path, frames: int, edge: int, level: int) -> Callable[[int], list[Array]]:
    """A k-Wave output of the whole domain, and the rms, max and min of its first frames. It uses 13 chunks in turn."""
    planes = min(edge, CHUNK_VALUES // edge**2)
    phase = np.linspace(0, 4e4, planes * edge**2, dtype="f4").reshape(planes, edge, edge)
    pool = np.array([1e5 * (n + 1) * np.sin(phase + n) for n in range(13)], "f4")
    with ThreadPoolExecutor() as threads:
        stored = list(threads.map(lambda chunk: zlib.compress(chunk.data, level), pool))
    turns = (np.arange(frames)[:, None] ** 2 + np.arange(edge // planes)) % len(pool)
    with bench.module("h5py").File(path, "w") as file:
        for name, count in {"Nx": edge, "Ny": edge, "Nz": edge, "Nt": frames}.items():
            file.create_dataset(name, (1, 1, 1), "u8", count)
        shape = (frames, edge, edge, edge)
        series = file.create_dataset("p/1", shape, "f4", chunks=(1, planes, edge, edge), compression=level)
        for (frame, layer), turn in np.ndenumerate(turns):
            series.id.write_direct_chunk((frame, layer * planes, 0, 0), stored[turn])
        file.flush()
        os.fsync(file.id.get_vfd_handle())  # Or its write-back would run into the measurements.
    squares = pool.astype(float) ** 2

    def reductions(count: int) -> list[Array]:
        layers = [np.bincount(column, minlength=len(pool)) for column in turns[:count].T]
        return [
            np.concatenate([np.sqrt(np.tensordot(uses, squares, 1) / count) for uses in layers]),
            np.concatenate([pool[uses > 0].max(axis=0) for uses in layers]),
            np.concatenate([pool[uses > 0].min(axis=0) for uses in layers]),
        ]

    return reductions


def agree(found: list[Array], expected: list[Array]) -> bool:
    return bool(np.allclose(found[0], expected[0], rtol=1e-7, atol=0)) and np.array_equal(found[1:], expected[1:])


def with_h5py_and_cupy(bench: Bench, path: Path, frames: int) -> list[Array]:
    """A frame at a time, through pinned memory."""
    cupy = bench.module("cupy")
    with bench.module("h5py").File(path) as file:
        series = file["p/1"]
        host = bench.module("cupyx").empty_pinned(series.shape[1:], "f4")
        squares = cupy.zeros(host.shape)
        highest, lowest = (cupy.full(host.shape, start, "f4") for start in (-np.inf, np.inf))
        for step in range(frames):
            series.read_direct(host, step)
            frame = cupy.asarray(host, blocking=True)
            squares += cupy.square(frame, dtype=float)
            cupy.maximum(highest, frame, out=highest)
            cupy.minimum(lowest, frame, out=lowest)
        return [cupy.sqrt(squares / frames).get(), highest.get(), lowest.get()]


def reducing(bench: Bench, source: Path, frames: int, edge: int, expected: list[Array]) -> Case:
    output = bench.scratch / "sensors.h5"

    def is_right() -> bool:
        with bench.module("h5py").File(output) as file:
            return agree([file[f"p_{name}/1"][()] for name in ("rms", "max", "min")], expected)

    words = ["sample-sensors", source, "--record", "rms,max,min", "--end", frames, "--all-steps"]  # As the baseline.
    return Case(words, output, 4 * frames * edge**3, is_right)


def default_layout(bench: Bench) -> Iterator[Record]:
    """The baseline, and the smaller of the two sizes, take the first tenth of the frames."""
    source, tiny_source = bench.scratch / "field.h5", bench.scratch / "tiny.h5"
    frames, edge = (10, 128) if bench.quick else (160, 256)
    reductions = write_series(bench, source, frames, edge, 0)
    tiny = reducing(bench, tiny_source, 2, 8, write_series(bench, tiny_source, 2, 8, 0)(2))
    expected = {count: reductions(count) for count in (frames // 10, frames)}
    small, large = (reducing(bench, source, count, edge, values) for count, values in expected.items())
    baseline_rate = 0.0
    if bench.gpu_name():
        with_h5py_and_cupy(bench, tiny_source, 2)  # Its start is not counted, though ours is.
        start = time.perf_counter()
        found = with_h5py_and_cupy(bench, source, frames // 10)
        baseline_rate = small.input_bytes / (time.perf_counter() - start)
        yield {"device": "h5py + CuPy", "GBps": baseline_rate / 1e9, "right": agree(found, expected[frames // 10])}
    yield from streamed(bench, source, tiny, small, large, baseline_rate)
    source.unlink()


def other_layouts(bench: Bench) -> Iterator[Record]:
    source, output = bench.scratch / "field.h5", bench.scratch / "sensors.h5"
    for frames, edge, level in ((2, 128, 4), (100, 64, 0)) if bench.quick else ((16, 256, 4), (2048, 64, 0)):
        case = reducing(bench, source, frames, edge, write_series(bench, source, frames, edge, level)(frames))
        for device in devices(bench):
            output.unlink(missing_ok=True)
            seconds = bench.trajfield(*case.words, "--device", device, "-o", output).seconds
            record = {"frames": frames, "edge": edge, "deflate": level, "device": device, "seconds": seconds}
            yield {**record, "GBps": case.input_bytes / seconds / 1e9, "right": case.is_right()}
    source.unlink()


PARTS: dict[str, Part] = {
    "sensors-resident": resident,
    "sensors-command": default_layout,
    "sensors-layouts": other_layouts,
}
