#!/usr/bin/env python3
"""Writes data/beam.h5: a focused 1 MHz beam in lossy water, in the layout of a k-Wave output. Needs NumPy and h5py."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

Array = Any

NX, NY, PML = 60, 40, 6
DX, DT, STEPS, RECORDED = 2.5e-4, 1e-7, 200, 30
SPEED, DENSITY, HERTZ = 1500.0, 1000.0, 1e6
LOSS_NEPER_PER_METRE = 6.0


def damping(size: int, shift: float) -> Array:
    """Over half a step."""
    node = np.arange(size) + shift
    depth = np.maximum(np.maximum(PML - node, node - (size - 1 - PML)), 0) / PML
    return np.exp(-(2 * depth**4 / DX + LOSS_NEPER_PER_METRE) * SPEED * DT / 2)


def simulate() -> dict[str, Array]:
    """The first-order equations on staggered grids, with spectral derivatives and a k-space correction."""
    waves = np.meshgrid(2 * np.pi * np.fft.fftfreq(NX, DX), 2 * np.pi * np.fft.fftfreq(NY, DX))
    correction = np.sinc(SPEED * np.hypot(*waves) * DT / (2 * np.pi))

    def derivative(field: Array, axis: int, shift: float) -> Array:
        factor = 1j * waves[axis] * np.exp(1j * waves[axis] * shift * DX) * correction
        return np.fft.ifft2(np.fft.fft2(field) * factor).real

    x, y = np.meshgrid(np.arange(NX) - NX // 2, np.arange(NY) - NY // 2)
    arc = np.exp(-((np.hypot(x + 8, y) - 14) ** 2)) * np.exp(-((np.arctan2(y, -8 - x) / 1.15) ** 8))
    velocity, density, pressure = np.zeros((2, NY, NX)), np.zeros((2, NY, NX)), np.zeros((NY, NX))
    frames: dict[str, list[Array]] = {"p": [], "ux": [], "uy": []}
    for step in range(STEPS):
        source = 0.1 * arc * min(step / 20, 1) * np.sin(2 * np.pi * HERTZ * DT * step)
        for axis in range(2):
            between, on = (damping(NX, s) if axis == 0 else damping(NY, s)[:, None] for s in (0.5, 0))
            velocity[axis] = between * (between * velocity[axis] - DT / DENSITY * derivative(pressure, axis, 0.5))
            density[axis] = on * (on * density[axis] - DT * DENSITY * derivative(velocity[axis], axis, -0.5)) + source
        total = density.sum(axis=0)
        pressure = SPEED**2 * (total + 2.5 * total**2 / DENSITY)
        for name, field in zip(frames, (pressure, *velocity), strict=True):
            frames[name].append(field.copy())
    return {name: np.array(series[-RECORDED:])[:, None] for name, series in frames.items()}


def main() -> None:
    counts = {"Nx": NX, "Ny": NY, "Nz": 1, "Nt": STEPS, "t_index": STEPS, "pml_x_size": PML, "pml_y_size": PML}
    counts |= {"axisymmetric_flag": 0, "sensor_mask_type": 1}
    with h5py.File(Path(__file__).resolve().parent.parent / "data/beam.h5", "w") as file:
        for name, count in counts.items():
            file.create_dataset(name, (1, 1, 1), "u8", count)
        for name, value in {"dx": DX, "dy": DX, "dt": DT, "c_ref": SPEED}.items():
            file.create_dataset(name, (1, 1, 1), "f4", value)
        file["sensor_mask_corners"] = np.array([[[1, 1, 1, NX, NY, 1]]], "u8")
        for name, series in simulate().items():
            # Rounded to 1/4096 of the peak, so that the file is small.
            unit = 2.0 ** np.floor(np.log2(np.abs(series).max() / 4096))
            rounded = (np.round(series / unit) * unit).astype("f4")
            file.create_dataset(f"{name}/1", data=rounded, chunks=(1, 1, NY, NX), compression=9, shuffle=True)


if __name__ == "__main__":
    main()
