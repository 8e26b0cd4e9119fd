#!/usr/bin/env python3
"""Thermalises a small SU(3) gauge field with Wilson's action, and writes the sample su3.nersc.

Needs NumPy, and about twenty seconds on one core.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrices = NDArray[np.complex128]  # Links are [direction, t, z, y, x, row, column].

DIMS = (6, 6, 6, 8)
BETA = 5.7
SEED = 1
SWEEPS = 300


def dagger(matrices: Matrices) -> Matrices:
    return matrices.conj().swapaxes(-1, -2)


def shifted(matrices: Matrices, direction: int, steps: int = 1) -> Matrices:
    """At each site, the value of the site that many steps ahead."""
    return np.roll(matrices, -steps, axis=3 - direction)


def staples(links: Matrices, mu: int) -> Matrices:
    """The sum S for which U_mu S holds the six plaquettes through each link."""
    total: Matrices = np.zeros_like(links[mu])
    for nu in range(4):
        if nu != mu:
            ahead = shifted(links[nu], mu)
            total += ahead @ dagger(links[nu] @ shifted(links[mu], nu))
            total += shifted(dagger(links[mu] @ ahead) @ links[nu], nu, -1)
    return total


def su2(a: NDArray[np.float64]) -> Matrices:
    """From unit quaternions [4, n]."""
    return np.stack([a[0] + 1j * a[3], a[2] + 1j * a[1], -a[2] + 1j * a[1], a[0] - 1j * a[3]], -1).reshape(-1, 2, 2)


def heat_bath(weights: NDArray[np.float64], random: np.random.Generator) -> Matrices:
    """SU(2) matrices with the density exp(weight Re tr / 2), by Creutz's method."""
    real = np.empty_like(weights)
    waiting = np.arange(len(weights))
    while len(waiting):
        weight = weights[waiting]
        real[waiting] = 1 + np.log(random.uniform(np.exp(-2 * weight), 1)) / weight
        waiting = waiting[random.random(len(waiting)) ** 2 > 1 - real[waiting] ** 2]
    axis = random.normal(size=(3, len(weights)))
    return su2(np.vstack([real, axis * np.sqrt((1 - real**2) / (axis**2).sum(0))]))


def updated(links: Matrices, staple_sums: Matrices, random: np.random.Generator) -> Matrices:
    """Cabibbo and Marinari's update, in each of three SU(2) subgroups."""
    for rows in ([0, 1], [1, 2], [0, 2]):
        w = links[:, rows] @ staple_sums[:, :, rows]
        diagonal, off = (w[:, 0, 0] + w[:, 1, 1].conj()) / 2, (w[:, 0, 1] - w[:, 1, 0].conj()) / 2
        part = np.stack([diagonal.real, off.imag, off.real, diagonal.imag])
        length = np.linalg.norm(part, axis=0)
        links[:, rows] = heat_bath(2 * BETA / 3 * length, random) @ dagger(su2(part / length)) @ links[:, rows]
    return links


def thermalised() -> Matrices:
    random = np.random.default_rng(SEED)
    links: Matrices = np.tile(np.eye(3, dtype=complex), (4, *DIMS[::-1], 1, 1))
    even = np.indices(DIMS[::-1]).sum(0) % 2 == 0
    for _ in range(SWEEPS):
        for mu in range(4):
            for sites in (even, ~even):
                links[mu][sites] = updated(links[mu][sites], staples(links, mu)[sites], random)
    return links


def write_nersc(path: Path, links: Matrices) -> None:
    """Two rows in single precision. The header's averages are those of the links as a reader rebuilds them."""
    rows = links[..., :2, :].astype(np.complex64).astype(np.complex128)
    links = np.concatenate([rows, np.cross(rows[..., :1, :], rows[..., 1:, :]).conj()], axis=-2)
    loops = np.array([links[mu] @ staples(links, mu) for mu in range(4)])
    payload = np.moveaxis(rows, 0, 4).astype(">c8").tobytes()
    header = {
        "HDR_VERSION": "1.0",
        "DATATYPE": "4D_SU3_GAUGE",
        **{f"DIMENSION_{axis + 1}": extent for axis, extent in enumerate(DIMS)},
        "CHECKSUM": f"{np.frombuffer(payload, '>u4').sum(dtype=np.uint32):08x}",
        "LINK_TRACE": f"{np.trace(links, axis1=-2, axis2=-1).real.mean() / 3:.10f}",
        "PLAQUETTE": f"{np.trace(loops, axis1=-2, axis2=-1).real.mean() / 18:.10f}",
        "ENSEMBLE_ID": "trajfield-sample",
        "ENSEMBLE_LABEL": f"quenched Wilson action, beta {BETA}",
        "SEQUENCE_NUMBER": SWEEPS,
        "FLOATING_POINT": "IEEE32BIG",
    }
    lines = "".join(f"{key} = {value}\n" for key, value in header.items())
    path.write_bytes(f"BEGIN_HEADER\n{lines}END_HEADER\n".encode() + payload)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent / "data")
    directory = parser.parse_args().directory
    directory.mkdir(parents=True, exist_ok=True)
    write_nersc(directory / "su3.nersc", thermalised())


if __name__ == "__main__":
    main()
