"""Converting gauge fields of up to 4.3 GB, against copying them. The other gauge parts use such fields too."""

import functools
import os
import struct
import subprocess
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from .common import Array, Bench, Part, Record, Timed
from .sizes import SIZES, Sized, in_a_tenth, two_sizes

SAMPLE = Path(__file__).resolve().parents[2] / "data" / "su3.nersc"
TILE_DIMS = (6, 6, 6, 8)
Dims = tuple[int, int, int, int]


@functools.cache
def tile() -> Array:
    """The sample, made unitary in double precision: [t, z, y, x, direction, row, column]."""
    rows = np.frombuffer(SAMPLE.read_bytes().partition(b"END_HEADER\n")[2], ">c8").astype(complex)
    a, b = np.moveaxis(rows.reshape(*TILE_DIMS[::-1], 4, 2, 3), -2, 0)
    a = a / np.linalg.norm(a, axis=-1, keepdims=True)
    b = b - (a.conj() * b).sum(-1, keepdims=True) * a
    b /= np.linalg.norm(b, axis=-1, keepdims=True)
    return np.stack([a, b, np.cross(a, b).conj()], -2)


def tile_plaquette() -> float:
    """That of every field made of tiles, too."""
    u = np.moveaxis(tile(), 4, 0)
    paths = {(m, n): u[m] @ np.roll(u[n], -1, 3 - m) for m in range(4) for n in range(4) if m != n}
    return float(np.mean([(paths[m, n] * paths[n, m].conj()).real.mean() for m, n in paths]) * 3)


def repeated(one_slice: Array, dims: Dims) -> Array:
    """A tile's time slice [z, y, x, ...], over all space."""
    repeats = [dims[axis] // TILE_DIMS[axis] for axis in (2, 1, 0)]
    return np.tile(one_slice, repeats + [1] * (one_slice.ndim - 3))


def time_slice(dims: Dims, t: int) -> Array:
    return repeated(tile()[t % TILE_DIMS[3]], dims)


def scidac_checksum(dims: Dims) -> tuple[int, int]:
    sites = tile().astype(">c16").reshape(-1, 36)
    crcs = np.array([zlib.crc32(site.tobytes()) for site in sites], np.uint64).reshape(TILE_DIMS[::-1])
    words = np.concatenate([repeated(crcs[t % TILE_DIMS[3]], dims).ravel() for t in range(dims[3])])
    sums = [0, 0]
    for which, period in enumerate((29, 31)):
        for turn in range(period):
            wide = int(np.bitwise_xor.reduce(words[turn::period])) << turn
            sums[which] ^= (wide | wide >> 32) & 0xFFFFFFFF
    return sums[0], sums[1]


def write_field(path: Path, dims: Dims) -> None:
    """An ILDG file in double precision. Each extent is a multiple of the tile's."""

    def head(kind: str, length: int) -> bytes:
        return struct.pack(">IHHQ128s", 0x456789AB, 1, 0xC000, length, kind.encode())

    def record(kind: str, text: str) -> bytes:
        return head(kind, len(text)) + text.encode() + bytes(-len(text) % 8)

    extents = "".join(f"<l{axis}>{extent}</l{axis}>" for axis, extent in zip("xyzt", dims, strict=True))
    slices = [repeated(one.astype(">c16"), dims) for one in tile()]
    with open(path, "wb") as file:
        file.write(
            record("ildg-format", f"<ildgFormat><field>su3gauge</field><precision>64</precision>{extents}</ildgFormat>")
        )
        file.write(head("ildg-binary-data", dims[3] * slices[0].nbytes))
        for t in range(dims[3]):
            file.write(slices[t % len(slices)].reshape(-1).view(np.uint8).data)
        checksum = "<scidacChecksum><suma>{:x}</suma><sumb>{:x}</sumb></scidacChecksum>".format(*scidac_checksum(dims))
        file.write(record("scidac-checksum", checksum))


def field(bench: Bench, size: str, edge: int = 36, durable: bool = True) -> tuple[Path, Dims]:
    """With this edge the "large" one is just over 4 GiB, and the "small" one a tenth of that. Each is made once.

    Unless it is durable, its write-back would run into a measurement of writing.
    """
    dims = (12, 12, 12) if bench.quick else (edge, edge, edge)
    path, slices = bench.scratch / f"{size}{edge}.ildg", {"small": 16, "large": 160}[size]
    if not path.exists():
        write_field(path, (*dims, slices))
        if durable:
            subprocess.run(["sync", path], check=True)
    return path, (*dims, slices)


@functools.cache
def copy_and_sync_seconds(path: Path) -> float:
    """The baseline of a command that writes as much as it reads. Without the option, `cp` might copy nothing."""
    copy = path.with_suffix(".copy")
    start = time.perf_counter()
    subprocess.run(["cp", "--reflink=never", path, copy], check=True)
    subprocess.run(["sync", copy], check=True)
    seconds = time.perf_counter() - start
    copy.unlink()
    return seconds


def against_copy(source: Path, timed: Timed) -> Record:
    baseline_seconds = copy_and_sync_seconds(source)
    return {
        "gb": source.stat().st_size / 1e9,
        "seconds": timed.seconds,
        "cp_and_sync_seconds": baseline_seconds,
        "ratio": timed.seconds / baseline_seconds,
        "peak_gb": timed.peak_bytes / 1e9,
        "target": 1.5,
        "target_met": timed.seconds <= 1.5 * baseline_seconds and timed.peak_bytes < 2e9,
    }


def holds_the_field(path: Path, dims: Dims) -> bool:
    """Looks at the last time slice, past 4 GiB in the large field, and at all that the file says of the whole."""
    last = time_slice(dims, dims[3] - 1)
    if path.suffix == ".h5":
        with h5py.File(path) as array:
            return np.array_equal(array["links"][:, -1].view(complex)[..., 0], np.moveaxis(last, 3, 0))
    with open(path, "rb") as file:
        start = file.read(4096)
        file.seek(-last.nbytes - 4096, os.SEEK_END)
        end = file.read()
    if path.suffix == ".scidac":
        checksum = "<suma>{:08x}</suma><sumb>{:08x}</sumb>".format(*scidac_checksum(dims))
        return checksum.encode() in end[-4096:] and end[: end.rfind(b"\x45\x67\x89\xab")].endswith(
            last.astype(">c16").tobytes()
        )
    if path.suffix == ".nersc":
        tiles = int(np.prod(dims) // np.prod(TILE_DIMS))
        total = int(np.ascontiguousarray(tile()).view(np.uint32).sum()) * tiles % 2**32
        stated = float(start.partition(b"PLAQUETTE =")[2].split()[0])
        right = f"CHECKSUM = {total:08x}".encode() in start and end.endswith(last.astype(">c16").tobytes())
    else:
        stated = struct.unpack_from("<d", start, 16)[0] / 3
        by_xyz = last.transpose(2, 1, 0, 3, 4, 5)
        leaving_odd_sites = by_xyz[(np.indices(dims[:3]).sum(0) + dims[3] - 1) % 2 == 1][:, [3, 0, 1, 2]]
        right = np.array_equal(np.frombuffer(end[4096:], "<c16").reshape(-1, 8, 3, 3)[:, ::2], leaving_odd_sites)
    return bool(right and abs(stated - tile_plaquette()) < 1e-14)


def convert(bench: Bench) -> Iterator[Record]:
    source, dims = field(bench, "small")
    for before, after in ("ildg", "nersc"), ("ildg", "h5"), ("ildg", "oqcd"), ("oqcd", "scidac"):
        output = source.with_suffix(f".{after}")
        timed = bench.trajfield("convert-gauge", source.with_suffix(f".{before}"), "-o", output)
        yield {"formats": f"{before} to {after}", **against_copy(source, timed), "right": holds_the_field(output, dims)}
        if after != "oqcd":
            output.unlink()
    source.with_suffix(".oqcd").unlink()

    runs: list[Sized] = []
    right = True
    for size in SIZES:
        source, dims = field(bench, size)
        output = source.with_suffix(".scidac")
        runs.append(in_a_tenth(bench, source.stat().st_size, "cpu", "convert-gauge", source, "-o", output))
        right &= holds_the_field(output, dims)
        output.unlink()
    yield {"formats": "ildg to scidac", **against_copy(source, runs[1].timed), "right": right}
    yield {"command": "convert-gauge", **two_sizes(*runs), "right": right}


PARTS: dict[str, Part] = {"gauge-convert": convert}
