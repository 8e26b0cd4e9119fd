"""pack-gauge and unpack-gauge: resident, against a copy on the device, and as whole commands, against `cp`."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from .common import Bench, Part, Record
from .gauge import Dims, against_copy, field, holds_the_field, time_slice
from .sizes import SIZES, in_a_tenth, two_sizes

# The most that rounding a number can change it, by its bits.
ROUNDING = {64: 2e-16, 32: 6e-8, 16: 1.6e-5, 8: 4e-3}


def resident(bench: Bench, device: str, threads: int, extent: int) -> Iterator[Record]:
    """Rates count the bytes read and written. The error that the device reports must be what the host finds."""
    for ours in bench.json("resident_pack", device, threads, extent):
        rounding = ROUNDING[ours["bits"]] * ours["anisotropy"]
        allowed = 5 * (rounding**0.5 if ours["reconstruct"] <= 9 else rounding)
        agrees = abs(ours["error"] - ours["sample_error"]) <= 0.01 * ours["error"] + 10 * ROUNDING[ours["host_bits"]]
        yield {
            **{key: ours[key] for key in ("device", "host_bits", "bits", "reconstruct", "anisotropy", "error")},
            "copy_gb_per_s": ours["copy"] / 1e9,
            "pack_gb_per_s": ours["pack"] / 1e9,
            "pack_of_copy": ours["pack"] / ours["copy"],
            "pack_unverified_of_copy": ours["unverified"] / ours["copy"],
            "unpack_of_copy": ours["unpack"] / ours["copy"],
            "right": agrees and ours["sample_error"] <= allowed,
        }


def on_gpu(bench: Bench) -> Iterator[Record]:
    bench.require_gpu()
    for record in resident(bench, "gpu", 1, 16 if bench.quick else 32):
        yield record | {"target": 0.85, "target_met": min(record["pack_of_copy"], record["unpack_of_copy"]) >= 0.85}


def on_one_thread(bench: Bench) -> Iterator[Record]:
    yield from resident(bench, "cpu", 1, 8)


def holds_the_packed_field(path: Path, dims: Dims) -> bool:
    """Looks at the last time slice of each plane. The lattice's size leaves nothing to round up."""
    last = time_slice(dims, dims[3] - 1)
    odd = (np.indices(last.shape[:3]).sum(0) + dims[3] - 1) % 2 == 1
    with h5py.File(path) as file:
        packed, width, stride = file["packed"], file.attrs["vector_width"], file.attrs["stride"]
        for parity, sites in enumerate((last[~odd], last[odd])):
            numbers = sites.view(float).reshape(len(sites), 4, 18)[..., : file.attrs["reconstruct"]]
            numbers = np.rint(32767 * numbers) if packed.dtype == np.int16 else numbers
            for plane, vectors in enumerate(numbers.reshape(len(sites), -1, width).swapaxes(0, 1)):
                end = (plane + 1) * stride * width
                if not np.array_equal(packed[parity, end - vectors.size : end], vectors.ravel()):
                    return False
    return True


def whole_command(bench: Bench) -> Iterator[Record]:
    device = "gpu" if bench.gpu_name() else "cpu"
    packed, restored = bench.scratch / "packed.h5", bench.scratch / "restored.scidac"
    packs, unpacks = [], []
    right = True
    for size in SIZES:
        source, dims = field(bench, size)
        length = source.stat().st_size
        packs.append(in_a_tenth(bench, length, device, "pack-gauge", source, "-o", packed))
        unpacks.append(in_a_tenth(bench, length, device, "unpack-gauge", packed, "-o", restored))
        right &= holds_the_packed_field(packed, dims) and holds_the_field(restored, dims)
        packed.unlink()
        restored.unlink()
    for command, runs in ("pack-gauge", packs), ("unpack-gauge", unpacks):
        yield {"work": f"{command} 18 double", "device": device, **against_copy(source, runs[1].timed), "right": right}
        yield {"command": command, **two_sizes(*runs), "right": right}

    timed = bench.trajfield("pack-gauge", source, "--reconstruct", 12, "--precision", "half", "-o", packed)
    right = holds_the_packed_field(packed, dims)
    yield {"work": "pack-gauge 12 half", "device": device, **against_copy(source, timed), "right": right}
    packed.unlink()
    source.unlink()


PARTS: dict[str, Part] = {
    "gauge-pack-gpu": on_gpu,
    "gauge-pack-cpu": on_one_thread,
    "gauge-pack-command": whole_command,
}
