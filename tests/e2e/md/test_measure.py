"""measure-trajectory: shapes and principal components against plain float64, and what all its analyses share."""

import csv
from pathlib import Path

import h5py
import measures
import numpy as np
import pytest
from molecules import Liquid
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from sharing import check_stored_runs, run_each_way
from support import BAD_USAGE, compute, peak_memory_bytes, read_hdf5, refuse, run
from trajectories import PEPTIDE, PEPTIDE_DCD, PEPTIDE_PDB, peptide_frames, peptide_masses, write_dcd
from trajectory_files import trr_frame, write_frames

SAMPLE = ("measure-trajectory", *PEPTIDE)
EVERYTHING = ("--compute", "rmsd,rmsf,rg,pca,contacts,hbonds,sasa,rdf", "--rdf-range", 6, "--sasa-points", 32)


def moving_body(frames, atoms, modes=14, seed=0):
    """float32 frames that move along a few directions of falling amplitude, with noise, and tumble."""
    random = np.random.default_rng(seed)
    motion = (random.normal(size=(frames, modes)) * 0.8 ** np.arange(modes)) @ random.normal(size=(modes, 3 * atoms))
    bodies = (
        random.normal(0, 8, (atoms, 3)) + motion.reshape(frames, atoms, 3) + random.normal(0, 0.05, (frames, atoms, 3))
    )
    return (bodies @ Rotation.random(frames, random).as_matrix() + random.normal(0, 30, (frames, 1, 3))).astype("f4")


def check_shapes(result, frames, reference, fit_weights, weights, measured=slice(None)):
    gaps = (measures.fitted(frames, reference, fit_weights) - reference)[:, measured]
    np.testing.assert_allclose(result["rmsd"], np.sqrt((gaps**2).sum(2) @ weights / weights.sum()), atol=1e-6)
    settled = measures.fitted_to_mean(frames, reference, fit_weights)[:, measured]
    np.testing.assert_allclose(result["mean_structure"], settled.mean(0), atol=2e-4)
    np.testing.assert_allclose(result["rmsf"], np.sqrt(settled.var(0).sum(1)), atol=1e-4)
    return settled


def check_components(result, settled, count):
    variances, components = measures.principal_components(settled)
    np.testing.assert_allclose(result["pca/variances"], variances[:count], rtol=1e-4)
    np.testing.assert_allclose(result["pca/explained"], variances[:count] / variances.sum(), rtol=1e-4)
    found = result["pca/components"].reshape(count, -1)
    np.testing.assert_allclose(np.abs(found @ components[:count].reshape(count, -1).T), np.eye(count), atol=1e-3)
    assert np.array_equal(found.max(1), np.abs(found).max(1))
    expected = (settled - settled.mean(0)).reshape(len(settled), -1) @ found.T
    np.testing.assert_allclose(result["pca/projections"], expected, atol=2e-3)
    np.testing.assert_allclose(result["pca/projections"].var(0, ddof=1), result["pca/variances"], rtol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_sample(weighted, device):
    frames, masses = peptide_frames().astype("f8"), peptide_masses()
    result = compute(*SAMPLE, "--no-make-whole", "--device", device, *["--mass-weighted"] * weighted)
    weights = masses if weighted else np.ones_like(masses)
    check_shapes(result, frames, frames[0], weights, weights)
    np.testing.assert_allclose(result["rg"], measures.gyration(frames, masses), rtol=1e-12)
    assert result["rmsd"][0] < 1e-12 and result["atoms"].tolist() == [*range(86)]


@pytest.mark.parametrize(("frames", "atoms", "count"), [(70, 25, 10), (40, 4, 6), (6, 30, 5), (24, 410, 2)])
def test_principal_components(frames, atoms, count, device):
    """With 410 atoms the covariance is not stored."""
    body = moving_body(frames, atoms).astype("f8")
    write_dcd("body.dcd", body)
    result = compute(
        "measure-trajectory", "body.dcd", "--compute", "rmsd,rmsf,pca", "--components", count, "--device", device
    )
    check_components(result, check_shapes(result, body, body[0], np.ones(atoms), np.ones(atoms)), count)
    counts = np.histogram2d(*result["pca/projections"].T[:2], bins=10)[0]
    np.testing.assert_allclose(np.nan_to_num(np.exp(-result["pca/free_energy"])), counts / counts.max())


def test_a_flat_spectrum_needs_restarts():
    noise = np.random.default_rng(1).normal(size=(120, 24, 3)).astype("f4")
    write_dcd("noise.dcd", noise)
    result = compute(
        "measure-trajectory", "noise.dcd", "--compute", "pca", "--no-fit", "--components", 2, "--device", "cpu"
    )
    check_components(result, noise.astype("f8"), 2)


def test_frames_that_never_move_have_no_variance():
    write_dcd("still.dcd", np.repeat(moving_body(1, 9), 12, axis=0))
    result = compute(
        "measure-trajectory", "still.dcd", "--compute", "rmsf,pca", "--no-fit", "--device", "cpu", "-o", "still.png"
    )
    assert not result["rmsf"].any() and not result["pca/variances"].any() and not result["pca/projections"].any()


def test_a_fit_on_other_atoms_to_another_reference(device):
    body = moving_body(31, 20, seed=2).astype("f8")
    write_dcd("body.dcd", body[1:])
    write_dcd("reference.dcd", body[:1])
    weights = np.random.default_rng(2).uniform(1, 3, 20)
    np.savetxt("weights.txt", weights)
    words = (
        "--select",
        "index 8 to 19",
        "--fit-select",
        "index 0 to 11",
        "--against",
        "reference.dcd",
        "--weights",
        "weights.txt",
    )
    result = compute(
        "measure-trajectory", "body.dcd", *words, "--compute", "rmsd,rmsf,rg,pca", "--components", 3, "--device", device
    )
    settled = check_shapes(result, body[1:], body[0], weights * (np.arange(20) < 12), weights[8:], slice(8, 20))
    check_components(result, settled, 3)
    np.testing.assert_allclose(result["rg"], measures.gyration(body[1:, 8:], np.ones(12)), rtol=1e-12)


def test_a_molecule_that_the_boundary_splits_is_measured_whole():
    frames = peptide_frames()[:8].astype("f8")
    write_frames("whole.trr", trr_frame, frames, real=">f8")
    write_frames("split.trr", trr_frame, (frames - frames.mean(1, keepdims=True)) % 30, 30 * np.eye(3), real=">f8")
    whole, split = (
        compute("measure-trajectory", name, "--select", "all", "--device", "cpu") for name in ("whole.trr", "split.trr")
    )
    for name in "rmsd", "rmsf", "rg":
        np.testing.assert_allclose(split[name], whole[name], atol=1e-5)


@pytest.mark.parametrize("memory", [0, 0.95])
def test_the_error_of_a_mean_allows_for_correlation(memory):
    """Two atoms whose distance is an autoregressive series, for which the error is known."""
    count = 20000
    series = lfilter([np.sqrt(1 - memory**2)], [1, -memory], np.random.default_rng(3).normal(size=count))
    write_dcd("pair.dcd", np.multiply.outer(10 + series, [[-1, 0, 0], [1, 0, 0]]).astype("f4"))
    compute("measure-trajectory", "pair.dcd", "--compute", "rg", "--device", "cpu")
    with h5py.File("result.h5") as file:
        facts = dict(file["rg"].attrs)
    independent = count * (1 - memory) / (1 + memory)
    assert facts["mean"] == pytest.approx(10 + series.mean())
    assert facts["error"] == pytest.approx(independent**-0.5, rel=0.15)
    assert facts["independent_samples"] == pytest.approx(independent, rel=0.3)


def test_the_jump_between_replicas_does_not_pass_for_decorrelation():
    """Six runs drift alike. The reference sums the covariances within runs for as long as they are positive."""
    runs = np.linspace(0, 3, 60) + np.random.default_rng(4).normal(0, 0.05, (6, 60))
    for n, series in enumerate(runs):
        write_dcd(f"rep{n}.dcd", np.multiply.outer(10 + series, [[-1, 0, 0], [1, 0, 0]]).astype("f4"))
    compute("measure-trajectory", *sorted(Path().glob("rep*.dcd")), "--compute", "rg", "--device", "cpu")
    runs -= runs.mean()
    covariances = sum(np.correlate(run, run, "full")[59:] for run in runs) / runs.size
    positive = covariances[: np.argmax(covariances <= 0)]
    variance = (2 * positive.sum() - positive[0]) / (runs.size - 2 * len(positive) + 1)
    with h5py.File("result.h5") as file:
        assert file["rg"].attrs["error"] == pytest.approx(variance**0.5, rel=0.02)


def read_table(path):
    rows = list(csv.reader(line for line in Path(path).read_text().splitlines() if not line.startswith("#")))
    return dict(zip(rows[0], np.array(rows[1:], float).T, strict=True))


def test_tables_and_the_picture_of_two_files():
    liquid = Liquid("slanted", 1, frames=3)
    write_frames("again.trr", trr_frame, liquid.frames[::-1], liquid.cells[::-1], [0, 10, 20])
    words = "measure-trajectory", "liquid.trr", "again.trr", "--top", "liquid.psf", "--device", "cpu", "--no-make-whole"
    words += (*EVERYTHING, "--components", 2, "--no-fit")
    result = compute(*words, "-o", "frames.csv", "-o", "all.png", "-o", "frames.npy")
    names = {"frame": "frames", "time_ps": "time", "file": "file", "rmsd": "rmsd", "rg": "rg"}
    names |= {"native_contacts": "contacts/native", "hbonds": "hbonds/count", "sasa": "sasa"}
    table = read_table("frames.csv")
    assert set(table) == {*names, "pc1", "pc2"} and table["file"].tolist() == [0, 0, 0, 1, 1, 1]
    for heading, dataset in names.items():
        np.testing.assert_allclose(table[heading], result[dataset], atol=1e-6)
    np.testing.assert_allclose(table["pc2"], result["pca/projections"][:, 1], atol=1e-6)
    assert np.array_equal(np.load("frames.npy")["rg"], result["rg"])
    assert Path("all.png").read_bytes().startswith(b"\x89PNG")
    for rows, heading, dataset in [
        ("residues", "sasa", "sasa_by_residue"),
        ("hbonds", "occupancy", "hbonds/occupancy"),
    ]:
        run(*words, "--table", rows, "-o", "rows.csv")
        np.testing.assert_allclose(read_table("rows.csv")[heading], result[dataset], atol=1e-6)


def test_rmsf_by_residue_and_as_b_factors():
    result = compute(*SAMPLE, "--compute", "rmsf", "--step", 10, "--device", "cpu", "-o", "mean.pdb", "-o", "rmsf.csv")
    lines = [line for line in Path("mean.pdb").read_text().splitlines() if line.startswith("ATOM")]
    columns = np.array([[line[start : start + 8] for start in (30, 38, 46)] + [line[60:66]] for line in lines], float)
    np.testing.assert_allclose(columns[:, :3], result["mean_structure"], atol=6e-4)
    np.testing.assert_allclose(columns[:, 3], 8 * np.pi**2 / 3 * result["rmsf"] ** 2, atol=6e-3)
    numbers, residues = np.unique([int(line[22:26]) for line in lines], return_inverse=True)
    masses = peptide_masses()
    expected = np.sqrt(np.bincount(residues, masses * result["rmsf"] ** 2) / np.bincount(residues, masses))
    np.testing.assert_allclose(result["rmsf_by_residue"], expected)
    assert np.array_equal(result["residues/number"], numbers) and list(read_table("rmsf.csv")) == ["atom", "rmsf"]


def test_rmsd_matrix_draws_a_line_against_one_frame():
    words = "--against", PEPTIDE_PDB, "--step", 10, "--device", "cpu"
    matrix = compute("rmsd-matrix", *PEPTIDE, *words, "-o", "line.png")["rmsd"]
    np.testing.assert_allclose(compute(*SAMPLE, *words, "--compute", "rmsd")["rmsd"], matrix[:, 0], atol=1e-3)
    # The line plot is wide, and the heat map of a single column would be tall.
    width, height = np.frombuffer(Path("line.png").read_bytes()[16:24], ">u4")
    assert width > 1.3 * height


def assert_same_bits(result, expected):
    assert result.keys() == expected.keys()
    for name, values in expected.items():
        assert result[name].tobytes() == values.tobytes(), name


@pytest.mark.slow
def test_the_same_bits_however_the_work_is_divided(device):
    words = (
        *SAMPLE[:-1],
        "protein and resid 1 to 3",
        *EVERYTHING,
        "--rdf-select",
        "water and noh",
        "--components",
        2,
        "--step",
        2,
    )
    expected = compute(*words, "--device", device, "--threads", 1)
    assert_same_bits(compute(*words, "--device", device, "--threads", 3, "--memory", "90M"), expected)
    for _ in run_each_way(words, ("-o", "shared.h5"), device, 2):
        assert_same_bits(read_hdf5("shared.h5"), expected)


def test_stored_shards_and_checkpoints_still_work():
    sample = "data/peptide.dcd", "--top", "data/peptide.psf", "--step", 13, "--threads", 1, "--device", "cpu"
    check_stored_runs("measure-trajectory", (*sample, *EVERYTHING, "--components", 2))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_frames():
    peaks = []
    for repeats in 4, 40:
        write_dcd("long.dcd", np.tile(moving_body(100, 300), (repeats, 1, 1)))
        words = "--threads", 1, "--device", "cpu", "--timings", "-o", "result.h5"
        peaks.append(peak_memory_bytes(run("measure-trajectory", "long.dcd", *words)))
    assert peaks[1] < peaks[0] + 4e6


@pytest.mark.parametrize(
    ("words", "status", "saying"),
    [
        (("--compute", "pca", "--last", 9), 1, ["at least 11 frames", "--components 9"]),
        (("--compute", "pca", "--components", 259, "--keep-repeats", PEPTIDE_DCD), 1, ["258 coordinates"]),
        (("--compute", "rmsd,dssp"), BAD_USAGE, ["'dssp'", "rmsf"]),
        (("--components", 3), BAD_USAGE, ["add pca to --compute"]),
        (("--compute", "rg", "-o", "mean.pdb"), BAD_USAGE, ["add rmsf"]),
        (("--table", "rdf"), BAD_USAGE, ["--table rdf", "frames or atoms"]),
        (("--dump", "sasa=area.txt"), BAD_USAGE, ["'sasa'", "rmsf"]),
        (("--fit-select", "index 0 1"), 1, ["at least 3"]),
    ],
)
def test_refusals(words, status, saying):
    refuse(*SAMPLE, *words, "--device", "cpu", status=status, saying=saying)
