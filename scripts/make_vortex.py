#!/usr/bin/env python3
"""Writes the sample vortex.nek5000: a decaying Taylor-Green vortex on curved spectral elements."""

import argparse
from pathlib import Path

import numpy as np
from numpy.polynomial.legendre import Legendre
from numpy.typing import NDArray

Values = NDArray[np.float64]

ELEMENTS = (3, 3, 2)
LX = 6
VISCOSITY = 0.1
TIMES = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0)
STEPS_PER_SNAPSHOT = 100
BEND = 0.15
SEED = 1


def make_mesh() -> Values:
    """The cube [0, pi]^3, bent inside: [element, axis, k, j, i]."""
    nodes = (np.array([-1, *Legendre.basis(LX - 1).deriv().roots().real, 1]) + 1) / 2
    along = [[np.pi * (element + nodes) / count for element in range(count)] for count in ELEMENTS]
    mesh = np.array([np.meshgrid(z, y, x, indexing="ij")[::-1] for z in along[2] for y in along[1] for x in along[0]])
    bent: Values = mesh + BEND * np.sin(mesh) * np.sin(2 * np.roll(mesh, -1, axis=1))
    return bent


def make_flow(mesh: Values, time: float) -> list[Values]:
    """The velocity and the pressure, as they would decay by viscosity alone."""
    x, y, z = mesh.transpose(1, 0, 2, 3, 4)
    speed = np.exp(-3 * VISCOSITY * time)
    velocity = [np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), np.zeros_like(z)]
    pressure = (np.cos(2 * x) + np.cos(2 * y)) * (np.cos(2 * z) + 2) / 16
    return [speed * np.stack(velocity, axis=1), speed**2 * pressure[:, np.newaxis]]


def write_snapshot(path: Path, number: int, ids: NDArray[np.int64], code: str, blocks: list[Values]) -> None:
    counts = f"{LX:2} {LX:2} {LX:2} {len(ids):10} {len(ids):10}"
    header = f"#std 4 {counts} {TIMES[number]:20.12E} {number * STEPS_PER_SNAPSHOT:9} {0:6} {1:6} {code}"
    extremes = [np.stack([block.min((2, 3, 4)), block.max((2, 3, 4))], axis=-1) for block in blocks]
    values = b"".join(array.astype("<f4").tobytes() for array in blocks + extremes)
    mark = np.array(6.54321, "<f4").tobytes()
    path.write_bytes(header.ljust(132).encode() + mark + ids.astype("<i4").tobytes() + values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).resolve().parents[1] / "data")
    folder = parser.parse_args().folder
    # A parallel run stores its elements in the order of its partition.
    order = np.random.default_rng(SEED).permutation(int(np.prod(ELEMENTS)))
    mesh = make_mesh()[order]
    for number, time in enumerate(TIMES):
        code, blocks = ("UP", []) if number else ("XUP", [mesh])
        write_snapshot(folder / f"vortex0.f{number:05}", number, order + 1, code, blocks + make_flow(mesh, time))
    index = f"filetemplate: vortex%01d.f%05d\nfirsttimestep: 0\nnumtimesteps: {len(TIMES)}\n"
    (folder / "vortex.nek5000").write_text(index)


if __name__ == "__main__":
    main()
