"""Decoding XTC files beside MDTraj, which also writes them."""

from collections.abc import Iterator

import numpy as np

from bench.common import THREADS, Array, Bench, Part, Record, median_seconds

TARGET_ATOMS_PER_S = 3e7


def make_frame_nm(random: np.random.Generator, case: str, atoms: int) -> Array:
    """Water packs into equal groups, and a chain into groups that keep changing."""
    if case == "water":
        oxygens = np.repeat(random.uniform(0, (atoms / 100) ** (1 / 3), (atoms // 3, 3)), 3, axis=0)
        return oxygens + random.normal(scale=0.055, size=(atoms, 3)) * (np.arange(atoms) % 3 > 0)[:, None]
    scales = 0.22 if case == "alpha carbons" else random.choice([0.06, 0.09, 0.15], (atoms, 1))
    return (random.normal(size=(atoms, 3)) * scales).cumsum(axis=0)


def measure(bench: Bench, case: str, atoms: int) -> Record:
    xtc_file = bench.module("mdtraj.formats").XTCTrajectoryFile
    path, last = bench.scratch / "frames.xtc", bench.scratch / "last.f32"
    random = np.random.default_rng(0)
    frames = (2_000_000 if bench.quick else 20_000_000) // atoms
    with xtc_file(str(path), "w") as file:
        file.write(np.array([make_frame_nm(random, case, atoms) for _ in range(frames)], "f4"))

    def read_with_mdtraj() -> Array:
        with xtc_file(str(path)) as file:
            return file.read(frames)[0]

    def rate(threads: int) -> float:
        times = bench.json("resident_xtc", "cpu", threads, path, last)
        return float(frames * atoms / (times["index_seconds"] + times["read_seconds"]))

    baseline, one, every = frames * atoms / median_seconds(read_with_mdtraj), rate(1), rate(THREADS)
    ours = np.fromfile(last, "f4").reshape(3, atoms).T
    return {
        "case": case,
        "atoms": atoms,
        "frames": frames,
        "atoms_per_s": one,
        "mdtraj_atoms_per_s": baseline,
        "ratio": one / baseline,
        "threads": THREADS,
        "all_threads_atoms_per_s": every,
        "target": TARGET_ATOMS_PER_S,
        "target_met": one >= TARGET_ATOMS_PER_S,
        "right": bool(np.allclose(ours, 10 * read_with_mdtraj()[-1], rtol=1e-6, atol=1e-5)),
    }


def decode(bench: Bench) -> Iterator[Record]:
    for case, atoms in ("alpha carbons", 214), ("protein", 3341), ("water", 99_999):
        yield measure(bench, case, atoms)


PARTS: dict[str, Part] = {"xtc-decode": decode}
