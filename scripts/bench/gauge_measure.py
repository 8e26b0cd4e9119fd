"""Checking and measuring a gauge field of over 4 GiB, against reading it; and the steps of a flow."""

import json
from collections.abc import Iterator

import numpy as np

from .common import THREADS, Bench, Part, Record, read_seconds
from .gauge import large_field, tile, tile_plaquette


def devices(bench: Bench) -> list[str]:
    return ["gpu", "cpu"] if bench.gpu_name() else ["cpu"]


def stream(bench: Bench) -> Iterator[Record]:
    source, _ = large_field(bench)
    gigabytes, ceiling = source.stat().st_size / 1e9, read_seconds(source)
    report = bench.scratch / "report.json"
    for command in "check-gauge", "measure-gauge":
        for device in devices(bench):
            runs = [bench.trajfield(command, source, "--device", device, "-o", report) for _ in range(3)]
            timed = sorted(runs, key=lambda run: run.seconds)[1]
            found = json.loads(report.read_text())
            record: Record = {
                "command": command,
                "device": device,
                "gb": gigabytes,
                "seconds": timed.seconds,
                "gb_per_second": gigabytes / timed.seconds,
                "bare_read_gb_per_second": gigabytes / ceiling,
                "peak_gb": timed.peak_bytes / 1e9,
                "right": found["checksum_ok"] is True and abs(found["plaquette"] - tile_plaquette()) < 1e-14,
            }
            if command == "check-gauge":
                record["target_met"] = record["gb_per_second"] >= 3 and timed.peak_bytes < 2e9
            yield record


def flow(bench: Bench) -> Iterator[Record]:
    """A field of equal blocks flows as one block does, and the tests compare lattices of that size with NumPy."""
    repeats = 2 if bench.quick else 8
    block = np.ascontiguousarray(np.moveaxis(tile()[:, :4, :4, :4], 4, 0))[..., None].view(float)
    small, large = bench.scratch / "block.npy", bench.scratch / "blocks.npy"
    np.save(small, block)
    np.save(large, np.tile(block, (1, *[repeats] * 4, 1, 1, 1)))
    expected = bench.json("resident_flow", "cpu", 1, small)
    for device in devices(bench):
        record = {"dims": [4 * repeats] * 3 + [8 * repeats], **bench.json("resident_flow", device, THREADS, large)}
        record["right"] = all(abs(record.pop(key) - expected[key]) < 1e-13 for key in ("plaquette", "energy"))
        if device == "gpu":
            record["target_met"] = record["wilson_step_ms"] <= 25
        yield record
    large.unlink()


PARTS: dict[str, Part] = {"gauge-check": stream, "gauge-flow": flow}
