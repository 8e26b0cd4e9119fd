"""Contacts, hydrogen bonds, areas and RDFs against sums over every pair in every image.

The search measures in single precision, so each result must lie between the exact ones for limits `SLACK` apart.
"""

from collections import Counter

import measures
import numpy as np
import pytest
from molecules import CELL_KINDS, Liquid, write_psf
from support import BAD_USAGE, DATA, compute, refuse, run
from trajectories import PEPTIDE, PEPTIDE_DCD, PEPTIDE_PDB, write_dcd
from trajectory_files import trr_frame, write_frames

SLACK = 3e-5
EITHER_SIDE = (-SLACK, SLACK)


def assert_between(actual, low, high):
    assert np.shape(actual) == np.shape(low)
    assert np.all(np.subtract(actual, low) >= -1e-6) and np.all(np.subtract(high, actual) >= -1e-6)


def check_contacts(liquid, result, cutoff=4.5):
    low, high = (
        np.array(
            [
                measures.touching_residues(frame[liquid.heavy], liquid.residues[liquid.heavy], cell, cutoff + slack)
                for frame, cell in liquid.each_frame()
            ]
        )
        for slack in EITHER_SIDE
    )
    assert_between(result["contacts/frequency"], low.mean(0), high.mean(0))
    native = np.triu(low[0], 1)
    assert native.any()
    assert_between(result["contacts/native"], low[:, native].mean(1), high[:, native].mean(1))


def check_hydrogen_bonds(liquid, result, cutoff=3.5, degrees=30):
    atoms = liquid.donors, liquid.hydrogens, liquid.acceptors
    low, high = (
        [
            measures.hydrogen_bonds(frame, *atoms, cell, cutoff + slack, degrees + 30 * slack)
            for frame, cell in liquid.each_frame()
        ]
        for slack in EITHER_SIDE
    )
    assert_between(result["hbonds/count"], [*map(len, low)], [*map(len, high)])
    bonds = zip(*(result[f"hbonds/{role}"] for role in ("donor", "hydrogen", "acceptor")), strict=True)
    frames = Counter(dict(zip(bonds, np.rint(result["hbonds/occupancy"] * len(low)), strict=True)))
    fewest, most = (Counter(bond for frame in side for bond in set(frame)) for side in (low, high))
    assert fewest and fewest <= frames <= most
    assert np.all(np.diff(result["hbonds/occupancy"]) <= 0)
    assert np.array_equal(result["hbonds/acceptor_resid"], liquid.residues[result["hbonds/acceptor"]] + 1)


def check_areas(liquid, result, probe=1.4, points=256):
    high, low = (
        np.array(
            [
                measures.accessible_areas(frame, liquid.radii + probe, cell, points, slack)
                for frame, cell in liquid.each_frame()
            ]
        )
        for slack in EITHER_SIDE
    )
    assert_between(result["sasa"], low.sum(1), high.sum(1))
    assert_between(result["sasa_by_atom"], low.mean(0), high.mean(0))
    np.testing.assert_allclose(result["sasa_by_residue"], np.bincount(liquid.residues, result["sasa_by_atom"]))


@pytest.mark.parametrize("kind", [kind for kind in CELL_KINDS if kind != "small"])
def test_neighbours_in_any_cell(kind, device):
    liquid = Liquid(kind, 1, frames=3)
    result = compute(*liquid.words, "--compute", "contacts,hbonds,sasa", "--sasa-points", 40, "--device", device)
    check_contacts(liquid, result)
    check_hydrogen_bonds(liquid, result)
    check_areas(liquid, result, points=40)


def test_a_cell_that_is_smaller_than_the_search(device):
    liquid = Liquid("small", 2)
    result = compute(*liquid.words, "--compute", "contacts,sasa", "--sasa-probe", 0.1, "--device", device)
    check_contacts(liquid, result)
    check_areas(liquid, result, probe=0.1)
    refuse(*liquid.words, "--compute", "hbonds", "--device", "cpu", saying=["half the cell", "--hbond-cutoff"])


def test_other_limits():
    liquid = Liquid("slanted", 2)
    limits = "--contact-cutoff", 3, "--hbond-cutoff", 5, "--hbond-angle", 100
    result = compute(*liquid.words, "--compute", "contacts,hbonds", *limits, "--device", "cpu")
    check_contacts(liquid, result, 3)
    check_hydrogen_bonds(liquid, result, 5, 100)


def test_a_large_probe_meets_more_neighbours_than_are_listed_at_once(device):
    liquid = Liquid("none", 3, frames=1)
    result = compute(*liquid.words, "--compute", "sasa", "--sasa-probe", 6, "--sasa-points", 64, "--device", device)
    check_areas(liquid, result, 6, 64)


@pytest.mark.parametrize("kind", ["rectangular", "turned", "very slanted"])
@pytest.mark.parametrize("others", [("O1", "N1", "HO"), ("C1",), ("O1", "C1")])
def test_rdf(kind, others, device):
    liquid = Liquid(kind, 4)
    words = "--select", "name O1 N1 HO", "--rdf-select", "name " + " ".join(others), "--rdf-range", 6, "--rdf-bin", 0.25
    result = compute(*liquid.words, "--compute", "rdf", *words, "--device", device)
    centres, partners = liquid.named("O1", "N1", "HO"), liquid.named(*others)
    distances = np.concatenate(
        [measures.pair_distances(frame, centres, partners, cell, 6.1) for frame, cell in liquid.each_frame()]
    )
    edges = np.arange(25) / 4
    counts = result["rdf/coordination"] * len(centres) * len(liquid.frames)
    assert_between(counts, *((distances[:, None] < edges[1:] + slack).sum(0) for slack in EITHER_SIDE))
    pairs = len(centres) * len(partners) - len(np.intersect1d(centres, partners))
    ideal = pairs * (1 / np.abs(np.linalg.det(liquid.cells))).sum() * 4 / 3 * np.pi * np.diff(edges**3)
    np.testing.assert_allclose(result["rdf/g"], np.diff(counts, prepend=0) / ideal, atol=1e-9)
    np.testing.assert_allclose(result["rdf/r"], edges[1:] - 0.125)


def test_the_extra_site_of_four_point_water_is_no_neighbour():
    sites = [("OW", 15.999), ("HW1", 1.008), ("HW2", 1.008), ("MW", 0.0)]
    write_psf("water.psf", [(n + 1, "SOL", name, mass) for n in range(50) for name, mass in sites])
    oxygens = np.random.default_rng(7).uniform(0, 12, (2, 50, 1, 3))
    frames = oxygens + [[0, 0, 0], [0.76, 0.59, 0], [-0.76, 0.59, 0], [0, 0.15, 0]]
    write_frames("water.trr", trr_frame, frames.reshape(2, -1, 3), 12 * np.eye(3))
    words = "measure-trajectory", "water.trr", "--top", "water.psf", "--compute", "rdf", "--rdf-range", 5

    def neighbours(*selections):
        return compute(*words, "--device", "cpu", "--select", *selections)["rdf/coordination"].tolist()

    expected = neighbours("name OW")
    assert neighbours("water and noh") == neighbours("name OW", "--rdf-select", "water and noh") == expected
    assert neighbours("name OW", "--rdf-select", "name MW")[1] == 1


def test_an_ideal_gas_has_a_flat_rdf_and_needs_no_topology():
    frames = np.random.default_rng(5).uniform(0, 20, (10, 400, 3))
    write_frames("gas.trr", trr_frame, frames, 20 * np.eye(3))
    result = compute(
        "measure-trajectory", "gas.trr", "--compute", "rdf", "--rdf-range", 10, "--rdf-bin", 2.5, "--device", "cpu"
    )
    np.testing.assert_allclose(result["rdf/g"], 1, atol=0.04)


def test_two_spheres_have_the_area_of_their_caps():
    write_psf("pair.psf", [(1, "LIG", "C1", 12.011), (1, "LIG", "O1", 15.999), (1, "LIG", "LP1", 0)])
    distances = np.array([1.2, 3, 5.5, 7])
    write_dcd("pair.dcd", np.multiply.outer(distances, [[0, 0, 0], [0.6, 0, 0.8], [-1, 0, 0]]).astype("f4"))
    result = compute(
        "measure-trajectory",
        "pair.dcd",
        "--top",
        "pair.psf",
        "--compute",
        "sasa",
        "--sasa-points",
        4000,
        "--device",
        "cpu",
    )
    own, other = np.array([[3.1], [2.92]]), np.array([[2.92], [3.1]])
    heights = own + np.minimum((distances**2 + own**2 - other**2) / (2 * distances), own)
    np.testing.assert_allclose(result["sasa"], (2 * np.pi * own * heights).sum(0), rtol=2e-3)


def test_the_cell_can_be_ignored():
    write_psf("pair.psf", [(1, "LIG", "C1", 12.011), (2, "LIG", "C1", 12.011)])
    write_frames("pair.trr", trr_frame, np.array([[[1.0, 5, 5], [19, 5, 5]]]), 20 * np.eye(3))
    words = (
        "measure-trajectory",
        "pair.trr",
        "--top",
        "pair.psf",
        "--compute",
        "contacts",
        "--no-make-whole",
        "--device",
        "cpu",
    )
    assert compute(*words)["contacts/frequency"][0, 1] == 1
    assert compute(*words, "--no-periodic")["contacts/frequency"][0, 1] == 0


def test_native_contacts_are_those_of_the_reference_that_are_far_apart_in_the_chain():
    write_psf("chain.psf", [(n + 1, "ALA", "CA", 12.011) for n in range(8)])
    straight = np.array([[3.8 * n, 0, 0] for n in range(8)], "f4")
    hairpin = np.array([[3.8 * min(n, 7 - n), 4 * (n > 3), 0] for n in range(8)], "f4")
    frayed = hairpin + np.array([[0, 2.0 * (n == 7), 0] for n in range(8)], "f4")
    write_dcd("chain.dcd", np.array([straight, frayed, hairpin]))
    write_dcd("native.dcd", hairpin[None])
    words = "measure-trajectory", "chain.dcd", "--top", "chain.psf", "--compute", "contacts", "--device", "cpu"
    assert compute(*words, "--against", "native.dcd")["contacts/native"].tolist() == [0, 0.5, 1]
    assert np.isnan(compute(*words)["contacts/native"]).all()
    without_any = run(*words)
    assert without_any.stdout.split()[-1] == "nan" and "-nan" not in without_any.stdout + without_any.stderr


def test_frames_that_were_fitted_in_their_water_are_refused():
    run(
        "measure-trajectory", PEPTIDE_DCD, "--top", PEPTIDE_PDB, "--compute", "contacts", "--last", 0, "--device", "cpu"
    )
    grid = (np.indices((9, 9, 9)).reshape(3, -1).T - 4) * 3.0 + np.random.default_rng(6).uniform(-0.6, 0.6, (729, 3))
    turned = grid @ np.array([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]])
    write_frames("turned.trr", trr_frame, turned[None], 27 * np.eye(3))
    words = "--compute", "rdf", "--rdf-range", 8, "--device", "cpu"
    refuse("measure-trajectory", "turned.trr", *words, saying=["frame 0", "before the fit, since an RDF needs"])


@pytest.mark.parametrize(
    ("words", "status", "saying"),
    [
        ((PEPTIDE_DCD, "--select", "all", "--compute", "contacts"), BAD_USAGE, ["contacts", "topology", "--top"]),
        ((PEPTIDE_DCD, "--select", "all", "--compute", "hbonds"), BAD_USAGE, ["hbonds", "topology", "--top"]),
        ((PEPTIDE_DCD, "--select", "all", "--compute", "sasa"), BAD_USAGE, ["sasa", "topology", "--top"]),
        ((PEPTIDE_DCD, "--top", PEPTIDE_PDB, "--compute", "hbonds"), 1, ["covalent bonds", "TPR"]),
        ((*PEPTIDE[:-1], "protein and noh", "--compute", "hbonds"), 1, ["need hydrogens"]),
        ((*PEPTIDE[:-1], "name CA HA", "--compute", "hbonds"), 1, ["no donor"]),
        ((*PEPTIDE[:-1], "hydrogen", "--compute", "contacts"), 1, ["heavy atoms"]),
        ((*PEPTIDE, "--compute", "rdf"), 1, ["half the cell", "frame 0", "--rdf-range"]),
        ((*PEPTIDE, "--compute", "rdf", "--rdf-range", 5, "--rdf-bin", 6), BAD_USAGE, ["0 bins"]),
        ((*PEPTIDE, "--compute", "rdf", "--no-periodic"), BAD_USAGE, ["periodic cell"]),
        ((*PEPTIDE[:-1], "index 0", "--compute", "rdf", "--rdf-range", 5), 1, ["one atom", "--rdf-select"]),
    ],
)
def test_refusals(words, status, saying):
    refuse("measure-trajectory", *words, "--device", "cpu", "-o", "result.h5", status=status, saying=saying)


def test_a_later_frame_whose_cell_is_too_small_is_refused():
    frames = np.random.default_rng(7).uniform(0, 19, (3, 20, 3))
    write_frames("gas.trr", trr_frame, frames, np.multiply.outer([21, 20, 19], np.eye(3)))
    words = "--compute", "rdf", "--device", "cpu", "-o", "result.h5"
    refuse("measure-trajectory", "gas.trr", *words, "--rdf-range", 10, saying=["frame 2", "--rdf-range 9.5"])
    write_dcd("vacuum.dcd", frames.astype("f4"))
    refuse("measure-trajectory", "vacuum.dcd", *words, saying=["no cell"])


@pytest.mark.parametrize(
    ("quantity", "option", "nanometres"),
    [("hbonds", "--hbond-cutoff", 0.35), ("contacts", "--contact-cutoff", 0.45), ("sasa", "--sasa-probe", 0.14)],
)
def test_a_length_in_nanometres_is_refused(quantity, option, nanometres):
    words = ["measure-trajectory", DATA / "helix.xtc", "--top", DATA / "helix.tpr", "--compute", quantity]
    refuse(*words, option, nanometres, status=BAD_USAGE, saying=[option, f"give {10 * nanometres:g}"])
