"""field-math as a whole command on a series of Nek5000 field files."""

import os
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.polynomial import legendre

from .common import Array, Bench, Part, Record, read_seconds
from .sizes import devices

LX = 8
TILE_ELEMENTS = 256
SNAPSHOTS = 4
NODES = np.array([-1, *legendre.Legendre.basis(LX - 1).deriv().roots().real, 1])


def write_field_file(path: Path, time: int, ids: Array, code: str, tiles: list[Array]) -> None:
    """Each block repeats one tile of elements."""
    header = f"#std 4 {LX} {LX} {LX} {len(ids)} {len(ids)} {time} {time} 0 1 {code}"
    with open(path, "wb", buffering=0) as file:
        file.write(header.ljust(132).encode() + np.float32(6.54321).tobytes() + ids.astype("i4").tobytes())
        for tile in tiles:
            file.writelines([tile.astype("f4").tobytes()] * (len(ids) // TILE_ELEMENTS))
        os.fsync(file.fileno())  # Or its write-back would run into the measurements.


def cases(velocity: Array, pressure: Array) -> dict[str, tuple[float, int]]:
    """Each statement's value for one tile of elements that are [-1, 1]^3, and how many fields it reads."""
    to_modes = np.linalg.inv(legendre.legvander(NODES, LX - 1))
    derivative = legendre.legval(NODES, legendre.legder(np.eye(LX))).T @ to_modes
    mass = 8 * np.einsum("k,j,i", to_modes[0], to_modes[0], to_modes[0])

    def slope(component: int, axis: int) -> Array:
        return np.moveaxis(np.tensordot(derivative, velocity[:, component], (1, 3 - axis)), 0, 3 - axis)

    curl = np.array([slope((n + 2) % 3, (n + 1) % 3) - slope((n + 1) % 3, (n + 2) % 3) for n in range(3)])
    return {
        "sum(u*u + v*v + w*w + p)": ((velocity**2).sum() + pressure.sum(), 4),
        "integral(u*u + v*v + w*w + p)": ((mass * velocity**2).sum() + (mass * pressure).sum(), 7),
        "integral(mag(curl([u, v, w]))**2)": ((mass * curl**2).sum(), 6),
        "sum(u*b_u + v*b_v + w*b_w)": ((velocity**2).sum(), 6),
    }


def whole_command(bench: Bench) -> Iterator[Record]:
    """The run `b` has its elements in a random order, but for which tile they are of."""
    random = np.random.default_rng(3)
    tiles = 8 if bench.quick else 256
    velocity, pressure = (random.normal(size=(TILE_ELEMENTS, n, LX, LX, LX)).astype("f4").astype(float) for n in (3, 1))
    mesh = np.broadcast_to(np.meshgrid(NODES, NODES, NODES, indexing="ij")[::-1], velocity.shape)
    ids = np.arange(1, 1 + tiles * TILE_ELEMENTS)
    shuffled = random.permuted(ids.reshape(tiles, -1), axis=0).ravel()
    series = [bench.scratch / f"run0.f{n:05}" for n in range(SNAPSHOTS)]
    mesh_file, other, table = (bench.scratch / name for name in ("mesh.fld", "other.fld", "table.txt"))
    files = [(path, n, ids, "UP", [velocity, pressure]) for n, path in enumerate(series)]
    files += [(mesh_file, 0, ids, "X", [mesh]), (other, 0, shuffled, "U", [velocity])]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: write_field_file(*file), files))
    reading_rate = series[0].stat().st_size / read_seconds(series[0])

    for statement, (value, fields_read) in cases(velocity, pressure).items():
        for device in devices(bench):
            words = [
                *series,
                f"b={other}",
                "--mesh",
                mesh_file,
                "-e",
                statement,
                "--device",
                device,
                "-o",
                table,
            ]
            seconds = statistics.median(bench.trajfield("field-math", *words).seconds for _ in range(3))
            points = SNAPSHOTS * len(ids) * LX**3
            yield {
                "device": device,
                "statement": statement,
                "seconds": seconds,
                "points_per_s": points / seconds,
                "gb_read_per_s": 4 * fields_read * points / seconds / 1e9,
                "share_of_reading": 4 * fields_read * points / seconds / reading_rate,
                "right": bool(np.allclose(np.loadtxt(table)[:, 1], tiles * value, rtol=1e-6, atol=0)),
            }
    for path, *_ in files:
        path.unlink()


PARTS: dict[str, Part] = {"nek-command": whole_command}
