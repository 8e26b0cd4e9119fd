"""Makes and reads trajectories, and superposes frames by another method than the program's."""

import struct

import h5py
import numpy as np
from scipy.spatial.transform import Rotation
from support import DATA

PEPTIDE_DCD = DATA / "peptide.dcd"
PEPTIDE_PSF = DATA / "peptide.psf"
PEPTIDE_PDB = DATA / "peptide.pdb"
PEPTIDE_ATOMS = 86

# The arguments for the sample without its water.
PEPTIDE = (PEPTIDE_DCD, "--top", PEPTIDE_PSF, "--select", "protein")


def protein_like(frames, atoms, seed=0):
    """float32 frames some 3 Å apart, with thermal noise, each turned and moved at random."""
    random = np.random.default_rng(seed)
    modes = random.normal(scale=0.45, size=(8, atoms * 3))
    shapes = random.normal(scale=10, size=atoms * 3) + random.normal(size=(frames, 8)) @ modes
    shapes += random.normal(scale=0.2, size=shapes.shape)
    turns = Rotation.from_quat(random.normal(size=(frames, 4))).as_matrix()
    return (shapes.reshape(frames, atoms, 3) @ turns + random.normal(scale=20, size=(frames, 1, 3))).astype("f4")


def write_dcd(path, frames):
    def record(payload):
        marker = struct.pack("<i", len(payload))
        return marker + payload + marker

    with open(path, "wb") as file:
        file.write(record(b"CORD" + struct.pack("<20i", len(frames), *[0] * 18, 24)))
        file.write(record(struct.pack("<i", 1) + b"A test".ljust(80)))
        file.write(record(struct.pack("<i", frames.shape[1])))
        for frame in frames:
            file.writelines(record(axis.astype("<f4").tobytes()) for axis in frame.T)
    return path


def write_dataset(path, frames, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("positions", data=frames, **storage)
    return path


def peptide_frames():
    """The sample without its water. Each frame is a cell record of 14 words, then x, y and z between markers."""
    frames, atoms = 130, 1277
    words = np.fromfile(PEPTIDE_DCD, "<f4")[-frames * (14 + 3 * (atoms + 2)) :].reshape(frames, -1)
    return words[:, 14:].reshape(frames, 3, atoms + 2)[:, :, 1 : 1 + PEPTIDE_ATOMS].transpose(0, 2, 1)


def peptide_masses():
    lines = PEPTIDE_PSF.read_text().partition("!NATOM\n")[2].splitlines()
    return np.array([float(line.split()[7]) for line in lines[:PEPTIDE_ATOMS]])


def svd_rmsd(rows, columns=None, weights=None, fit=True):
    """Kabsch's method in float64. It turns the atoms and measures what is left, so near-zero values are exact too."""
    rows = np.asarray(rows, "f8")
    columns = rows if columns is None else np.asarray(columns, "f8")
    shares = np.ones(rows.shape[1]) if weights is None else np.asarray(weights, "f8")
    shares = shares / shares.sum()
    if fit:
        rows, columns = (frames - (shares @ frames)[:, None] for frames in (rows, columns))
    matrix = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        moved = row
        if fit:
            u, _, vt = np.linalg.svd((row.T * shares) @ columns)
            u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]
            moved = row @ (u @ vt)
        difference = moved - columns
        matrix[i] = np.sqrt(np.einsum("fna,fna->fn", difference, difference) @ shares)
    return matrix


def tolerance(expected, precision="mixed"):
    """In Å. A float32 cannot hold 1e-5 Å of a value above 128 Å."""
    if precision == "double":
        return np.maximum(1e-5, 2.0**-24 * expected)
    return np.where(expected < 1e-9, 1e-5, np.maximum(1e-3, 2e-4 * expected))


def assert_rmsd(actual, expected, precision="mixed"):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    wrong = ~(np.abs(actual - expected) <= tolerance(expected, precision))
    assert not wrong.any(), f"at {np.argwhere(wrong)[:5].tolist()}: {actual[wrong][:5]}, not {expected[wrong][:5]}"


def assert_nearest(index, rmsd, expected):
    """`expected` has whole rows, infinite where a frame may not be chosen. Near ties may come in either order."""
    assert_rmsd(rmsd, np.take_along_axis(expected, index, axis=1))
    assert_rmsd(rmsd, np.sort(expected, axis=1)[:, : index.shape[1]])
    assert (np.diff(rmsd, axis=1) >= 0).all()
    assert all(len(set(row)) == len(row) for row in index)
    assert np.isfinite(np.take_along_axis(expected, index, axis=1)).all()
