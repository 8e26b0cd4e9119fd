"""Parsing text trajectories beside MDAnalysis, opening included."""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from bench.common import THREADS, Array, Bench, Part, Record

TARGET_RATIO = 10
EDGE = 60.0


def pdb_frame(xyz: Array) -> str:
    atoms = (
        f"ATOM  {i + 1:5d}  OW  SOL A{i % 9999 + 1:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           O\n"
        for i, (x, y, z) in enumerate(xyz)
    )
    cell = f"CRYST1{EDGE:9.3f}{EDGE:9.3f}{EDGE:9.3f}  90.00  90.00  90.00 P 1           1\n"
    return cell + "MODEL        1\n" + "".join(atoms) + "ENDMDL\n"


def gro_frame(xyz: Array) -> str:
    atoms = (f"{i + 1:5d}SOL     OW{i + 1:5d}{x:8.3f}{y:8.3f}{z:8.3f}\n" for i, (x, y, z) in enumerate(xyz / 10))
    return f"water\n{len(xyz)}\n" + "".join(atoms) + f"{EDGE / 10:10.5f}" * 3 + "\n"


def dump_frame(xyz: Array) -> str:
    """Unsorted, as a parallel run writes it."""
    order = np.random.default_rng(0).permutation(len(xyz))
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(xyz)}\nITEM: BOX BOUNDS pp pp pp\n" + f"0 {EDGE}\n" * 3
    atoms = (f"{i + 1} 1 {x:g} {y:g} {z:g}\n" for i, (x, y, z) in zip(order, xyz[order], strict=True))
    return header + "ITEM: ATOMS id type x y z\n" + "".join(atoms)


def mdcrd_frame(xyz: Array) -> str:
    values = xyz.ravel()
    rows = [*(values[i : i + 10] for i in range(0, len(values), 10)), [EDGE, EDGE + 1, EDGE + 2]]
    return "".join("".join(f"{value:8.3f}" for value in row) + "\n" for row in rows)


# The title, the writer of a frame, and MDAnalysis's reader.
FORMATS: dict[str, tuple[str, Callable[[Array], str], str]] = {
    "PDB": ("", pdb_frame, "PDB.PDBReader"),
    "GRO": ("", gro_frame, "GRO.GROReader"),
    "LAMMPS dump": ("", dump_frame, "LAMMPS.DumpReader"),
    "Amber mdcrd": ("water\n", mdcrd_frame, "TRJ.TRJReader"),
}


def measure(bench: Bench, name: str) -> Record:
    title, write_frame, reader_name = FORMATS[name]
    module, _, kind = reader_name.partition(".")
    reader = getattr(bench.module(f"MDAnalysis.coordinates.{module}"), kind)
    atoms, frames = 10_003, 20 if bench.quick else 200
    random = np.random.default_rng(0)
    texts = [write_frame(random.uniform(0, EDGE, (atoms, 3))) for _ in range(2)]
    path, single, last = bench.scratch / "frames.txt", bench.scratch / "single.txt", bench.scratch / "last.f32"
    path.write_text(title + "".join(texts) * (frames // 2))
    single.write_text(texts[-1])

    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # MDAnalysis reads only the first frame of a GRO file, so it gets a file of one frame that many times.
        for source in [single] * frames if name == "GRO" else [path]:
            for step in reader(str(source), n_atoms=atoms):
                expected = step.positions.copy()
    baseline = frames * atoms / (time.process_time() - start)

    def rate(threads: int) -> float:
        times = bench.json("resident_xtc", "cpu", threads, path, last)
        return float(frames * atoms / (times["index_seconds"] + times["read_seconds"]))

    one, every = rate(1), rate(THREADS)
    return {
        "format": name,
        "atoms": atoms,
        "frames": frames,
        "atoms_per_s": one,
        "mdanalysis_atoms_per_s": baseline,
        "ratio": one / baseline,
        "threads": THREADS,
        "all_threads_atoms_per_s": every,
        "target": TARGET_RATIO,
        "target_met": one >= TARGET_RATIO * baseline,
        "right": bool(np.allclose(np.fromfile(last, "f4").reshape(3, atoms).T, expected, rtol=1e-6, atol=1e-5)),
    }


def parse(bench: Bench) -> Iterator[Record]:
    for name in FORMATS:
        yield measure(bench, name)


PARTS: dict[str, Part] = {"text-parse": parse}
