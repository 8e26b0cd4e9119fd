"""Makes small molecules with names, and writes them as PDB and PQR files."""

from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from support import compute, run

SIDE_CHAINS = {"GLY": "", "ALA": "CB", "SER": "CB OG", "ILE": "CB CG1 CG2 CD1", "HIS": "CB CG ND1", "LYS": "CB CG NZ"}
SEQUENCE = ["ALA", "SER", "GLY", "ILE", "HIS", "LYS", "ALA", "ILE", "SER", "SER", "LYS", "GLY", "HIS", "ALA", "ILE"]


class Atom(NamedTuple):
    name: str
    residue: str
    number: int
    chain: str
    position: np.ndarray
    altloc: str = ""


def residue_of(names, residue, number, chain="A", start=(0, 0, 0), seed=0):
    """A zigzag of atoms 1.4 Å apart."""
    steps = np.random.default_rng([seed, number]).normal(size=(len(names.split()), 3)) + [0, 2, 0]
    positions = start + np.cumsum(1.4 * steps / np.linalg.norm(steps, axis=1)[:, None], axis=0)
    return [Atom(name, residue, number, chain, xyz) for name, xyz in zip(names.split(), positions, strict=True)]


def peptide(sequence=SEQUENCE, chain="A", start=(0, 0, 0), first=1, seed=0):
    """A strand along x, with a peptide bond of 1.3 Å between residues."""
    atoms = []
    for i, residue in enumerate(sequence):
        origin = np.add(start, [3.7 * i, 0, 0])
        backbone = {"N": [0, 0, 0], "CA": [1.2, 0.8, 0], "C": [2.4, 0, 0], "O": [2.4, -1.2, 0]}
        atoms += [Atom(name, residue, first + i, chain, origin + xyz) for name, xyz in backbone.items()]
        atoms += residue_of(SIDE_CHAINS.get(residue, "CB"), residue, first + i, chain, origin + backbone["CA"], seed)
    return atoms


def positions_of(atoms):
    return np.array([atom.position for atom in atoms]).round(3)


def write_pdb(path, atoms, frames=None, edges=None):
    lines = [] if edges is None else ["CRYST1" + "".join(f"{edge:9.3f}" for edge in edges) + "  90.00" * 3]
    for frame in [positions_of(atoms)] if frames is None else frames:
        lines.append("MODEL")
        for atom, xyz in zip(atoms, frame, strict=True):
            label = f"{atom.name:<4}{atom.altloc:1}{atom.residue:<4}{atom.chain:1}{atom.number:4}"
            lines.append(f"ATOM      1 {label}    " + "".join(f"{x:8.3f}" for x in xyz) + "  1.00  0.00")
        lines.append("ENDMDL")
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def write_pqr(path, atoms, charges, radii):
    rows = zip(atoms, charges, radii, strict=True)
    lines = [
        f"ATOM 1 {a.name} {a.residue} {a.number} {' '.join(map(str, a.position.round(3)))} {q:.4f} {r:.4f}"
        for a, q, r in rows
    ]
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def selected(path, selection):
    """The atom names and residue names of a selection, by way of a structure that holds just it."""
    words = "--select", "all", "--cutoff", 1e3, "--representatives", "chosen.pdb", "--write-select", selection
    run("cluster", path, *words, "--device", "cpu")
    lines = [line for line in Path("chosen.pdb").read_text().splitlines() if line.startswith("ATOM")]
    return [(line[12:16].strip(), line[17:21].strip()) for line in lines]


def rmsds(*words):
    return compute("rmsd-matrix", *words, "--device", "cpu", "--precision", "double")["rmsd"]


def atom_count(*words):
    """With the log."""
    log = run("rmsd-matrix", *words, "--device", "cpu", "-o", "result.h5").stderr
    with h5py.File("result.h5") as file:
        return file.attrs["atom_count"], log
