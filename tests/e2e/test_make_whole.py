"""--make-whole, and the warning without it."""

from pathlib import Path

import numpy as np
import pytest
from support import compute, refuse, run
from trajectories import (
    PEPTIDE_ATOMS,
    PEPTIDE_DCD,
    PEPTIDE_PDB,
    PEPTIDE_PSF,
    assert_rmsd,
    peptide_frames,
    svd_rmsd,
    write_dcd,
)
from trajectory_files import gro_frame, mdtraj_topology, trr_frame, write_frames, write_mdtraj

COMMAND = "rmsd-matrix", "--device", "cpu", "--precision", "double"
WARNING = "seems to split the selection"

CUBE = 24.5 * np.eye(3)
DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])
OCTAHEDRON = np.array([[1, 0, 0], [1 / 3, 8**0.5 / 3, 0], [-1 / 3, 2**0.5 / 3, 6**0.5 / 3]])


def wrapped(frames, cells):
    """Each atom on its own."""
    return frames - np.floor(frames @ np.linalg.inv(cells)) @ cells


def write_trr(path, frames, cells):
    return write_frames(path, trr_frame, frames, cells, real=">f8")


def sample_frames():
    words = np.fromfile(PEPTIDE_DCD, "<f4")[-130 * (14 + 3 * 1279) :].reshape(130, -1)
    return words[::10, 14:].reshape(13, 3, 1279)[:, :, 1:-1].transpose(0, 2, 1).astype("f8")


@pytest.fixture
def split_sample():
    """From frame 3 on, the peptide lies on a corner of the cell."""
    frames = sample_frames()
    frames[3:] = wrapped(frames[3:] + 12, CUBE)
    return write_trr("split.trr", frames, CUBE)


@pytest.mark.parametrize(
    ("topology", "selection"),
    [(PEPTIDE_PSF, "protein"), (PEPTIDE_PDB, "protein"), (PEPTIDE_PSF, "name CA"), (None, "index 0 to 85")],
)
def test_the_sample_is_found_split_and_mended(split_sample, topology, selection):
    options = "--select", selection, *(["--top", topology] if topology else [])
    log = run(*COMMAND, split_sample, *options).stderr
    assert log.count(WARNING) == 1
    assert "frame 3 of 'split.trr'" in log
    whole = compute(*COMMAND, PEPTIDE_DCD, "--step", 10, *options)["rmsd"]
    assert_rmsd(compute(*COMMAND, split_sample, *options, "--make-whole")["rmsd"], whole, "double")
    against = compute(*COMMAND, PEPTIDE_DCD, "--step", 10, *options, "--against", split_sample, "--make-whole")
    assert_rmsd(against["rmsd"], whole, "double")


@pytest.mark.parametrize("topology", [PEPTIDE_PSF, PEPTIDE_PDB])
def test_atoms_far_apart_follow_the_chain_between_them(split_sample, topology):
    options = "--top", topology, "--select", "index 0 1 20 84 85"
    result = compute(*COMMAND, split_sample, *options, "--make-whole")["rmsd"]
    assert_rmsd(result, svd_rmsd(peptide_frames()[::10, [0, 1, 20, 84, 85]]), "double")


def test_no_false_alarm():
    for selection in "all", "protein", "name CA", "water", "name O", "resid 1 6", "name OH OG NZ":
        assert WARNING not in run(*COMMAND, PEPTIDE_DCD, "--top", PEPTIDE_PSF, "--select", selection).stderr
    torn_water = sample_frames()
    torn_water[:, PEPTIDE_ATOMS:] = wrapped(torn_water[:, PEPTIDE_ATOMS:], CUBE)
    write_trr("water.trr", torn_water, CUBE)
    for options in [], ["--top", PEPTIDE_PSF], ["--top", PEPTIDE_PDB], ["--select", "index 86 to 400"]:
        assert WARNING not in run(*COMMAND, "water.trr", *options).stderr
    crystal = np.indices((8, 8, 8)).reshape(3, -1).T * 24.5 / 8 + np.random.default_rng(0).normal(0, 0.1, (4, 512, 3))
    assert WARNING not in run(*COMMAND, write_trr("crystal.trr", wrapped(crystal, CUBE), CUBE)).stderr


def test_whole_frames_keep_their_bits():
    options = *COMMAND, PEPTIDE_DCD, "--top", PEPTIDE_PSF, "--select", "noh and protein", "--no-fit"
    assert np.array_equal(compute(*options)["rmsd"], compute(*options, "--make-whole", "--threads", 3)["rmsd"])


def rod(start, count, rise=1.5):
    """A helix of alpha carbons along x."""
    turns = np.radians(100) * np.arange(count)
    return np.stack([rise * np.arange(count), 2.3 * np.cos(turns), 2.3 * np.sin(turns)], axis=1) + start


def complex_of_rods():
    """A chain with a tail, and a short one beside each end. One lies over half a cell from the centre of the rest."""
    body = np.concatenate([rod([0, 13, 0], 10), rod([0, 0, 0], 60, 0.3), rod([20, 0, 0], 12, 3), rod([53, 0, 13], 10)])
    random = np.random.default_rng(3)
    frames = body + random.normal(0, 0.3, (8, *body.shape)) + random.uniform(-100, 100, (8, 1, 3))
    return frames, [(i + 1, "ALA", "CA") for i in range(len(body))]


@pytest.mark.parametrize("shape", [np.eye(3), DODECAHEDRON, OCTAHEDRON])
@pytest.mark.parametrize("by_chain", [False, True])
def test_a_complex_of_chains(shape, by_chain):
    frames, labels = complex_of_rods()
    cells = shape * np.linspace(84, 86, len(frames))[:, None, None]
    stored = wrapped(frames, cells)
    if by_chain:
        stored = frames + np.repeat((stored - frames)[:, [5, 40, 87]], [10, 72, 10], axis=1)
    bonds = [[i, i + 1] for i in range(len(labels) - 1) if i not in (9, 81)]
    write_trr("rods.trr", stored, cells)
    write_mdtraj("bonds.h5", frames[:1], mdtraj_topology(labels, bonds))
    write_frames("plain.gro", gro_frame, frames[:1], labels=labels)
    for options in ["--top", "bonds.h5"], ["--top", "plain.gro"], []:
        assert_rmsd(compute(*COMMAND, "rods.trr", *options, "--make-whole")["rmsd"], svd_rmsd(frames), "double")
    assert WARNING in run(*COMMAND, "rods.trr", "--top", "plain.gro").stderr


def test_a_ligand_that_moves_on_and_an_ion_stay_by_the_protein():
    frames = np.zeros((3, 33, 3))
    frames[:, :30] = rod([0, 0, 0], 30)
    frames[:, 30:32] = np.array([[0, 6, 0], [20, 14, 0], [43, 6, 0]])[:, None] + [[0, 0, 0], [0, 1.5, 0]]
    frames[:, 32] = [[40, 0, 5], [2, 0, 5], [20, -20, 5]]
    labels = [(i + 1, "ALA", "CA") for i in range(30)] + [(31, "LIG", "C1"), (31, "LIG", "C2"), (32, "NA", "NA")]
    write_frames(
        "run.gro", gro_frame, wrapped(frames + [50, 0, 0], 70 * np.eye(3)), 70 * np.eye(3), labels=labels, decimals=8
    )
    assert_rmsd(compute(*COMMAND, "run.gro", "--make-whole")["rmsd"], svd_rmsd(frames), "double")


def test_bonds_of_a_prmtop(reference):
    folder = reference / "trajectory/amber"
    options = "--top", folder / "tz2.parm7", "--select", "name CA NE1"
    frames = np.frombuffer((folder / "tz2.nc").read_bytes()[-101 * 670 * 4 :], ">f4").reshape(101, 670)[:, 1:]
    cell = 25 * OCTAHEDRON
    write_trr("split.trr", wrapped(frames.reshape(101, 223, 3).astype("f8"), cell), cell)
    whole = compute(*COMMAND, folder / "tz2.nc", *options)["rmsd"]
    assert_rmsd(compute(*COMMAND, "split.trr", *options, "--make-whole")["rmsd"], whole, "double")


def test_faulty_bonds_matter_only_when_they_are_used():
    for right, wrong in ("880 !NBOND", "881 !NBOND"), ("       1       2       1", "       1    2000       1"):
        Path("bad.psf").write_text(PEPTIDE_PSF.read_text().replace(right, wrong))
        run(*COMMAND, PEPTIDE_DCD, "--top", "bad.psf", "--last", 1)
        refuse(*COMMAND, PEPTIDE_DCD, "--top", "bad.psf", "--make-whole", saying=["bad.psf", "line", "bond"])


def test_pme_grid_fits_on_the_mended_atoms(split_sample):
    """A cell from the command line serves too."""
    command = "pme-grid", "--top", PEPTIDE_PSF, "--fit-select", "name CA", "--device", "cpu", "--precision", "double"
    frames = sample_frames()
    frames[3:] += 12
    whole = compute(*command, write_trr("whole.trr", frames, CUBE))
    assert WARNING in run(*command, split_sample).stderr
    bare = write_dcd("bare.dcd", np.concatenate([frames[:3], wrapped(frames[3:], CUBE)]))
    for inputs in [split_sample], [bare, "--cell", 24.5]:
        mended = compute(*command, *inputs, "--make-whole")
        assert np.allclose(mended["potential/mean"], whole["potential/mean"], atol=2e-3)
        assert np.allclose(mended["energy/reciprocal"], whole["energy/reciprocal"], rtol=1e-5)
    assert "has no unit cell" in run(*COMMAND, bare, "--make-whole").stderr
