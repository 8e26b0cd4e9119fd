"""field-math: resident on the GPU, resident on the CPU's threads, and as a whole command."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from .common import THREADS, Array, Bench, Part, Record, median_seconds, read_seconds

PIECE = 1 << 20
ENERGY = "0.5*(u*u + v*v + w*w)"
PRODUCT = "dot(u, v, w)"
REDUCTIONS = f"E = sum({ENERGY}); power = dot(u, v, p); low = min(p); high = max(p); at = argmax(p); L2 = norm(p)"


def energy(u: Array, v: Array, w: Array) -> Array:
    return 0.5 * (u * u + v * v + w * w)


class Resident:
    """Three random fields, which the driver repeats to fill the size."""

    def __init__(self, bench: Bench, dtype: str, field_bytes: int) -> None:
        self.bench = bench
        self.pieces = np.random.default_rng(1).normal(size=(3, PIECE)).astype(dtype)
        self.repeats = max(1, field_bytes // self.pieces[0].nbytes)
        self.path = bench.scratch / "pieces.h5"
        with h5py.File(self.path, "w") as file:
            file.update(dict(zip("uvw", self.pieces, strict=True)))

    def measure(self, device: str, statement: str) -> Record:
        ours = self.bench.json("resident_fields", device, THREADS, self.path, statement, self.repeats)
        u, v, w = self.pieces.astype(float)
        if statement == ENERGY:
            right = np.array_equal(ours["values"], energy(u, v, w)[-64:].astype(self.pieces.dtype))
        else:
            right = np.allclose(ours["values"], self.repeats * np.sum(u * v * w), rtol=1e-11, atol=0)
        return {
            "device": ours["device"],
            "statement": statement,
            "type": self.pieces.dtype.name,
            "seconds": ours["seconds"],
            "gb_per_s": ours["bytes"] / ours["seconds"] / 1e9,
            "share_of_copy": ours["copy_seconds"] / ours["seconds"],
            "right": bool(right),
        }


def fused_seconds(bench: Bench, resident: Resident) -> float:
    cupy = bench.module("cupy")
    fields = [cupy.tile(cupy.asarray(piece), resident.repeats) for piece in resident.pieces]
    fused = cupy.fuse(energy)
    times = []
    for _ in range(6):
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        fused(*fields)
        stop.record()
        stop.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, stop) / 1e3)
    return float(statistics.median(times[1:]))


def on_gpu(bench: Bench) -> Iterator[Record]:
    bench.require_gpu()
    for dtype in "float64", "float32":
        resident = Resident(bench, dtype, 1 << (26 if bench.quick else 32))
        ours = resident.measure("gpu", ENERGY)
        ratio = fused_seconds(bench, resident) / ours["seconds"]
        yield {**ours, "times_cupy_fuse": ratio, "target": 1, "met": ratio >= 1}
        ours = resident.measure("gpu", PRODUCT)
        yield {**ours, "target": 0.8, "met": ours["share_of_copy"] >= 0.8}


def on_cpu(bench: Bench) -> Iterator[Record]:
    """numexpr writes into an array that exists, as we do."""
    numexpr = bench.module("numexpr")
    numexpr.set_num_threads(THREADS)
    for dtype in "float64", "float32":
        resident = Resident(bench, dtype, 1 << (25 if bench.quick else 29))
        fields = {name: np.tile(piece, resident.repeats) for name, piece in zip("uvw", resident.pieces, strict=True)}
        out = np.ones_like(fields["u"])
        for statement, theirs, options in (
            (ENERGY, ENERGY, {"out": out, "casting": "same_kind"}),
            (PRODUCT, "sum(u*v*w)", {}),
        ):
            ours = resident.measure("cpu", statement)
            ratio = median_seconds(partial(numexpr.evaluate, theirs, fields, **options)) / ours["seconds"]
            yield {**ours, "threads": THREADS, "times_numexpr": ratio, "target": 1, "met": ratio >= 1}


def write_fields(path: Path, planes: int) -> None:
    """Float64 u, v, w and p, each plane a different stretch of one random sequence."""
    noise = np.random.default_rng(2).normal(size=16 * PIECE)
    with h5py.File(path, "w") as file:
        for name in "uvwp":
            file.create_dataset(name, (planes, 1024, 1024), float)[-1, -1, -1] = 0
        offsets = [file[name].id.get_offset() + 8 * PIECE * plane for name in "uvwp" for plane in range(planes)]
    with open(path, "r+b") as file, ThreadPoolExecutor(4) as pool:
        stretches = (noise[7001 * n :][:PIECE].data for n in range(len(offsets)))
        assert set(pool.map(partial(os.pwrite, file.fileno()), stretches, offsets)) == {8 * PIECE}
        os.fsync(file.fileno())  # Or its write-back would run into the measurements.


def with_numpy(path: Path) -> Record:
    """A plane at a time."""
    rows = []
    with h5py.File(path) as file:
        for u, v, w, p in zip(*(file[name] for name in "uvwp"), strict=True):
            rows.append((energy(u, v, w).sum(), (u * v * p).sum(), p.min(), p.max(), p.argmax(), (p * p).sum()))
    energies, powers, lows, highs, places, squares = np.array(rows).T
    at = PIECE * highs.argmax() + places[highs.argmax()]
    return dict(E=energies.sum(), power=powers.sum(), low=lows.min(), high=highs.max(), at=at, L2=squares.sum() ** 0.5)


def whole_command(bench: Bench) -> Iterator[Record]:
    path, table = bench.scratch / "fields.h5", bench.scratch / "fields.txt"
    write_fields(path, 4 if bench.quick else 512)
    size = path.stat().st_size
    ceiling = read_seconds(path)
    start = time.perf_counter()
    expected = with_numpy(path)
    baseline = time.perf_counter() - start
    for device in ["gpu", "cpu"] if bench.gpu_name() else ["cpu"]:
        runs = [
            bench.trajfield("field-math", path, "-e", REDUCTIONS, "--device", device, "-o", table) for _ in range(3)
        ]
        seconds = statistics.median(run.seconds for run in runs)
        peak = max(run.peak_bytes for run in runs)
        yield {
            "device": bench.gpu_name() if device == "gpu" else "CPU",
            "threads": THREADS,
            "gib": size / 2**30,
            "seconds": seconds,
            "gb_per_s": size / seconds / 1e9,
            "share_of_reading": ceiling / seconds,
            "times_h5py_numpy": baseline / seconds,
            "peak_mb": peak / 1e6,
            "target": "10 GB/s, 10x, under 2 GB",
            "met": size / seconds >= 10e9 and baseline / seconds >= 10 and peak < 2e9,
            "right": bool(np.allclose(np.loadtxt(table), list(expected.values()), rtol=1e-10, atol=0)),
        }
    path.unlink()


PARTS: dict[str, Part] = {"fields-resident": on_gpu, "fields-cpu": on_cpu, "fields-command": whole_command}
