"""Small inputs, each of a kind that gives a wrong number if it is taken at face value."""

from pathlib import Path

import numpy as np
import pytest
from structures import atom_count, rmsds
from support import FIXTURES, compute, refuse, run
from trajectories import write_dcd


def test_a_pocket_across_the_boundary(device):
    folder = FIXTURES / "pocket-across-boundary"
    words = folder / "wrapped.xtc", "--top", folder / "dimer.gro"
    words += "--select", "name CA and same residue as within 6 of resname XK2", "--condensed"
    assert atom_count(*words)[0] == 43
    assert compute("rmsd-matrix", *words, "--device", device)["rmsd"][0] == pytest.approx(0.3145, abs=1e-4)


def test_a_crystal_with_another_order_of_atoms(device):
    folder = FIXTURES / "against-atom-order"
    words = folder / "md.pdb", "--select", "protein and noh", "--against", folder / "crystal.pdb"
    assert compute("rmsd-matrix", *words, "--device", device)["rmsd"] == pytest.approx(0, abs=1e-5)
    assert rmsds(*words, "--pair-by", "order") == pytest.approx(1.943, abs=1e-3)


def test_calcium_is_no_alpha_carbon():
    path = FIXTURES / "calcium-ca/run.pdb"
    refuse("rmsd-matrix", path, "--select", "name CA", saying=["'protein and name CA'", "free ions"])
    refuse("cluster", path, "--cutoff", 1, "--fit-select", "name CA", saying=["'protein and name CA'"])
    assert rmsds(path, "--select", "protein and name CA", "--condensed")[0] == pytest.approx(0.2243, abs=1e-4)
    assert atom_count(path)[0] == 150


def test_termini_that_are_named_apart(device):
    words = FIXTURES / "pqr-charmm-termini/charmm.pqr", "--cell", 40, "--order", 8, "--select", "protein"
    assert "103 atoms" in run("pme-grid", *words, "--device", "cpu").stderr
    assert compute("pme-grid", *words, "--device", device)["energy/reciprocal"][0] == pytest.approx(131.70, abs=0.01)
    assert atom_count(words[0], "--select", "same residue as name OT1")[0] == 11


def test_a_protein_without_oxygens():
    folder = FIXTURES / "protein-without-oxygen"
    assert rmsds(folder / "backbone.pdb", "--select", "backbone", "--condensed") == pytest.approx(0.718970, abs=2e-6)
    assert atom_count(folder / "ca.pdb", "--select", "protein")[0] == 10


def test_a_residue_with_two_identities():
    path = FIXTURES / "altloc-residue/crystal.pdb"
    assert atom_count(path, "--select", 'protein and name CA and altloc "" B')[0] == 10
    assert atom_count(path, "--select", "protein and name CA")[0] == 10
    assert atom_count(path)[0] == 50
    assert atom_count(path, "--select", 'altloc ".*"')[0] == 54


def test_a_restart_that_wrote_frames_again(device):
    folder = FIXTURES / "xtc-restart-overlap"
    result = compute("rmsd-matrix", folder / "part1.xtc", folder / "part2.xtc", "--device", device)
    assert result["frames"].tolist() == list(range(130))
    assert (np.diff(result["time"]) > 0).all()


def test_the_matrix_of_another_trajectory():
    folder = FIXTURES / "matrix-other-trajectory"
    words = "--top", folder / "helix.psf", "--matrix", folder / "a.h5", "--cutoff", 0.5, "--extract", "0=c.dcd"
    refuse("cluster", folder / "b.dcd", *words, saying=["a.h5", "b.dcd"])
    run("cluster", folder / "a.dcd", *words)


def test_the_matrix_of_the_same_frames_in_reverse():
    # Every step is as long as the others, so only distant frames tell the order.
    random = np.random.default_rng(0)
    steps = random.normal(size=(8, 30, 3))
    frames = random.uniform(0, 20, (30, 3)) + (steps / np.linalg.norm(steps, axis=2, keepdims=True)).cumsum(axis=0)
    run("rmsd-matrix", write_dcd("forth.dcd", frames), "--no-fit", "-o", "forth.h5")
    words = "--matrix", "forth.h5", "--cutoff", 1.2
    refuse("cluster", write_dcd("back.dcd", frames[::-1]), *words, saying=["forth.h5", "back.dcd"])
    run("cluster", write_dcd("rounded.dcd", frames.round(3)), *words)


def test_two_chains_of_one_letter_stay_apart():
    folder = FIXTURES / "pdb-out-no-ter"
    run("cluster", folder / "dimer.dcd", "--top", folder / "dimer.psf", "--cutoff", 2, "--representatives", "m.pdb")
    chains = [part.split("ATOM")[1:] for part in Path("m.pdb").read_text().split("TER\n")[:-1]]
    assert [(len(atoms), {atom[17] for atom in atoms}) for atoms in chains] == [(30, {"A"}), (30, {"B"})]


def test_a_frame_that_was_turned_without_its_cell(device):
    folder = FIXTURES / "fitted-before-pme"
    words = "pme-grid", folder / "fitted.dcd", "--top", folder / "ions.psf", "--order", 8, "--device", device
    refuse(*words, saying=["frame 1", "tile", "--fit-select"])
    assert compute(*words, "--last", 0)["energy/reciprocal"][0] == pytest.approx(6054.37, abs=0.05)


def test_water_whose_charges_were_rounded():
    folder = FIXTURES / "gromacs-water-slab"
    refuse("pme-grid", folder / "md.xtc", "--top", folder / "md.pqr", saying=["not neutral", "-0.01 e", "TPR"])
