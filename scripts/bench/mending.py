"""What making molecules whole adds to the time of reading them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common import Array, Bench, Part, Record, write_dcd

TARGET_SHARE = 0.1
EDGE = 78.0
RESIDUES, RESIDUE_ATOMS, WATERS = 214, 16, 14_700
PROTEIN_ATOMS = RESIDUES * RESIDUE_ATOMS


def make_system(random: np.random.Generator) -> Array:
    """A chain that is kept within 22 Å of the origin, with a side chain on each residue, in a box of water."""

    def bonds(count: int) -> Array:
        steps = random.normal(size=(count, 3))
        return 1.45 * steps / np.linalg.norm(steps, axis=1, keepdims=True)

    backbone, heading = [np.zeros(3)], np.zeros(3)
    for step in bonds(3 * RESIDUES - 1):
        heading = 1.5 * heading + step - backbone[-1] * (np.linalg.norm(backbone[-1]) > 22) / 10
        heading *= 1.45 / np.linalg.norm(heading)
        backbone.append(backbone[-1] + heading)
    atoms = []
    for n, ca, c in np.reshape(backbone, (RESIDUES, 3, 3)):
        side = ca + bonds(4).cumsum(axis=0)
        atoms += [n, ca, *(one for carbon in side for one in (carbon, *(carbon + 0.7 * bonds(2)))), c, c + bonds(1)[0]]
    oxygens = np.repeat(random.uniform(0, EDGE, (WATERS, 3)), 3, axis=0)
    return np.concatenate([atoms, oxygens + 0.66 * bonds(3 * WATERS) * (np.arange(3 * WATERS) % 3 > 0)[:, None]])


def write_psf(path: Path) -> None:
    names = ["N", "CA", "CB", "HB1", "HB2", "CG", "HG1", "HG2", "CD", "HD1", "HD2", "CE", "HE1", "HE2", "C", "O"]
    parents = [-2, 0, 1, 2, 2, 2, 5, 5, 5, 8, 8, 8, 11, 11, 1, 14]
    atoms = [("P", r + 1, "LYS", name) for r in range(RESIDUES) for name in names]
    atoms += [("W", w + 1, "TIP3", name) for w in range(WATERS) for name in ("OH2", "H1", "H2")]
    pairs = [(i, i - i % RESIDUE_ATOMS + parents[i % RESIDUE_ATOMS]) for i in range(1, PROTEIN_ATOMS)]
    pairs += [(i, i - (i - PROTEIN_ATOMS) % 3) for i in range(PROTEIN_ATOMS, len(atoms)) if (i - PROTEIN_ATOMS) % 3]
    lines = ["PSF", f"{len(atoms)} !NATOM"]
    lines += [f"{i + 1} {s} {r} {residue} {name} {name} 0.0 12.0 0" for i, (s, r, residue, name) in enumerate(atoms)]
    path.write_text("\n".join([*lines, f"{len(pairs)} !NBOND", *(f"{a + 1} {b + 1}" for a, b in pairs)]) + "\n")


def write_frames(bench: Bench, path: Path, frames: Array) -> None:
    if path.suffix == ".dcd":
        edges = np.full((len(frames), 3), EDGE)
        write_dcd(path, len(frames), frames.shape[1], iter([(frames.transpose(0, 2, 1), edges)]))
        return
    with bench.module("mdtraj.formats").XTCTrajectoryFile(str(path), "w") as file:
        file.write(frames / 10, box=np.tile(EDGE / 10 * np.eye(3, dtype="f4"), (len(frames), 1, 1)))


def measure(bench: Bench) -> Iterator[Record]:
    random = np.random.default_rng(0)
    system, topology = make_system(random), bench.scratch / "system.psf"
    write_psf(topology)
    for extension in "dcd", "xtc":
        for case, shift in ("whole", [EDGE / 2] * 3), ("split", [EDGE - 12, EDGE / 2, 10]):
            noise = random.normal(0, 0.05, (20 if bench.quick else 300, *system.shape))
            path = bench.scratch / f"frames.{extension}"
            write_frames(bench, path, ((system + shift + noise) % EDGE).astype("f4"))
            for selection in "solute", "protein and name CA":
                found = bench.json("resident_mending", "cpu", 1, path, topology, selection)
                share = found["whole_seconds"] / found["stored_seconds"] - 1
                yield {
                    "format": extension,
                    "frames": case,
                    "selection": selection,
                    "stored_us_a_frame": 1e6 * found["stored_seconds"] / len(noise),
                    "share_added": share,
                    "target": TARGET_SHARE,
                    "target_met": share <= TARGET_SHARE,
                    "right": found["whole_step"] < 12 and (found["stored_step"] > EDGE / 2) == (case == "split"),
                }


PARTS: dict[str, Part] = {"mending": measure}
