"""sample-sensors beside the device's copy, h5py with CuPy, and merely reading the file."""

import math
import os
import statistics
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.common import Array, Bench, Part, Record, read_seconds

CHUNK_VALUES = 1 << 21  # k-Wave cuts large frames into chunks of about 8 MiB.


def resident(bench: Bench) -> Iterator[Record]:
    bench.require_gpu()
    for frames in (32,) if bench.quick else (256, 64):
        record = bench.json("resident_sensors", "gpu", 1, frames, 64**3 if bench.quick else 256**3)
        share = record["GBps"] / record["copy_GBps"]
        yield {"frames": frames, **record, "share_of_copy": share, "target_met": share >= 0.75}


def write_series(bench: Bench, path: Path, frames: int, edge: int, level: int) -> list[Array]:
    """A k-Wave output of the whole domain. Returns its rms, max and min. To save time, 13 chunks are used in turn."""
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
    layers = [np.bincount(column, minlength=len(pool)) for column in turns.T]
    return [
        np.concatenate([np.sqrt(np.tensordot(uses, squares, 1) / frames) for uses in layers]),
        np.concatenate([pool[uses > 0].max(axis=0) for uses in layers]),
        np.concatenate([pool[uses > 0].min(axis=0) for uses in layers]),
    ]


def agree(found: list[Array], expected: list[Array]) -> bool:
    return bool(np.allclose(found[0], expected[0], rtol=1e-7, atol=0)) and np.array_equal(found[1:], expected[1:])


def with_h5py_and_cupy(bench: Bench, path: Path) -> list[Array]:
    """A frame at a time, through pinned memory."""
    cupy = bench.module("cupy")
    with bench.module("h5py").File(path) as file:
        series = file["p/1"]
        host = bench.module("cupyx").empty_pinned(series.shape[1:], "f4")
        squares = cupy.zeros(host.shape)
        highest, lowest = (cupy.full(host.shape, start, "f4") for start in (-np.inf, np.inf))
        for step in range(len(series)):
            series.read_direct(host, step)
            frame = cupy.asarray(host, blocking=True)
            squares += cupy.square(frame, dtype=float)
            cupy.maximum(highest, frame, out=highest)
            cupy.minimum(lowest, frame, out=lowest)
        return [cupy.sqrt(squares / len(series)).get(), highest.get(), lowest.get()]


def whole_command(bench: Bench, frames: int, edge: int, level: int, with_baseline: bool) -> Iterator[Record]:
    source, result = bench.scratch / "field.h5", bench.scratch / "sensors.h5"
    expected = write_series(bench, source, frames, edge, level)
    gigabytes = 4e-9 * frames * edge**3
    case = {"frames": frames, "edge": edge, "deflate": level}
    gpu = bench.gpu_name()
    baseline_seconds = math.nan
    if gpu and with_baseline:
        bench.module("cupy").zeros(1).sum()  # Its start is not counted, though ours is.
        start = time.perf_counter()
        found = with_h5py_and_cupy(bench, source)
        baseline_seconds = time.perf_counter() - start
        yield {**case, "device": "h5py + CuPy", "GBps": gigabytes / baseline_seconds, "right": agree(found, expected)}
    bare_read_seconds = read_seconds(source)
    for device in ("gpu", "cpu") if gpu else ("cpu",):
        words = ["sample-sensors", source, "--record", "rms,max,min", "--device", device, "-o", result]
        runs = [bench.trajfield(*words) for _ in range(3 if level == 0 else 1)]
        seconds, peak_bytes = statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs)
        with bench.module("h5py").File(result) as file:
            right = agree([file[f"p_{name}/1"][()] for name in ("rms", "max", "min")], expected)
        record = {**case, "device": gpu if device == "gpu" else "CPU", "seconds": seconds, "GBps": gigabytes / seconds}
        record |= {"bare_read_seconds": bare_read_seconds, "peak_GB": peak_bytes / 1e9, "right": right}
        if not math.isnan(baseline_seconds):
            record["speedup"] = baseline_seconds / seconds
            record["target_met"] = gigabytes / seconds >= 8 and baseline_seconds / seconds >= 10 and peak_bytes < 2e9
        yield record
    source.unlink()


def default_layout(bench: Bench) -> Iterator[Record]:
    yield from whole_command(bench, 4 if bench.quick else 256, 256, 0, True)


def deflated(bench: Bench) -> Iterator[Record]:
    yield from whole_command(bench, 2 if bench.quick else 256, 256, 4, False)


def small_frames(bench: Bench) -> Iterator[Record]:
    yield from whole_command(bench, 100 if bench.quick else 8192, 64, 0, False)


PARTS: dict[str, Part] = {
    "sensors-resident": resident,
    "sensors-command": default_layout,
    "sensors-deflate": deflated,
    "sensors-small-frames": small_frames,
}
