"""Opens our outputs in the programs that users will take them to."""

import subprocess

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from support import DATA, compute, need_program, read_hdf5, run

TOPOLOGY = DATA / "peptide.psf"
SAMPLE = (DATA / "peptide.dcd", "--top", TOPOLOGY, "--step", 4, "--device", "cpu")
BACKBONE = (*SAMPLE, "--select", "backbone")
TABLES = [
    ("rmsd-matrix", *BACKBONE, "--neighbors", 2),
    ("cluster", *BACKBONE, "--cutoff", 2),
    ("pme-grid", *SAMPLE, "--last", 8),
    ("sample-sensors", DATA / "beam.h5", "--point", "0,0", "--point", "0,1e-3", "--device", "cpu"),
    ("field-math", DATA / "vortex.nek5000", "-e", "E = integral(u*u); low = min(p)", "--device", "cpu"),
    ("measure-gauge", DATA / "su3.nersc", "--flow", "wilson", "--flow-time", 0.02, "--device", "cpu"),
]


def gnuplot(script):
    need_program("gnuplot")
    words = ["gnuplot", "-e", f"set print '-'; set terminal unknown; {script}"]
    return np.array(subprocess.run(words, capture_output=True, text=True, check=True).stdout.split(), float)


def test_h5py_numpy_and_scipy_read_the_same_matrix():
    run("rmsd-matrix", *BACKBONE, "-o", "m.h5", "-o", "m.npy", "-o", "m.txt", "--compress", 1)
    with h5py.File("m.h5") as file:
        matrix = file["rmsd"][:]
        assert (file.attrs["program"], file["rmsd"].attrs["units"]) == ("trajfield", "angstrom")
    assert_array_equal(np.load("m.npy", mmap_mode="r"), matrix)
    assert_allclose(np.loadtxt("m.txt"), matrix, rtol=0, atol=1e-6)
    assert_array_equal(compute("rmsd-matrix", *BACKBONE, "--condensed")["rmsd"], squareform(matrix))


def test_scipy_links_the_condensed_matrix_into_our_clusters():
    theirs = fcluster(linkage(compute("rmsd-matrix", *BACKBONE, "--condensed")["rmsd"], "average"), 3, "maxclust")
    ours = compute("cluster", *BACKBONE, "--method", "average", "--clusters", 3)["labels"]
    assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@pytest.mark.parametrize("words", TABLES, ids=lambda words: words[0])
def test_numpy_and_gnuplot_read_a_table(words):
    run(*words, "-o", "table.txt", "-o", "table.csv")
    table = np.loadtxt("table.txt")
    assert_allclose(np.loadtxt("table.csv", delimiter=",", skiprows=1), table, rtol=1e-6, atol=1e-6)
    columns = table.shape[1]
    report = f"using {columns} nooutput; print STATS_records, STATS_columns, STATS_max"
    for script in f"stats 'table.txt' {report}", f"set datafile separator comma; stats 'table.csv' {report}":
        assert_allclose(gnuplot(script), [len(table), columns, table[:, -1].max()], rtol=1e-6, atol=1e-6)


def test_gnuplot_draws_the_matrix():
    matrix = compute("rmsd-matrix", *BACKBONE, "-o", "m.txt")["rmsd"]
    drawn = "plot 'm.txt' matrix with image; stats 'm.txt' matrix nooutput"
    assert_allclose(gnuplot(f"{drawn}; print STATS_size_x, STATS_mean"), [len(matrix), matrix.mean()], rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_mdanalysis_reads_representatives_and_extracted_frames():
    universe = pytest.importorskip("MDAnalysis").Universe
    structures = "--representatives", "medoids.pdb", "--no-superpose", "--extract", "0=largest.dcd"
    result = compute("cluster", *BACKBONE, "--cutoff", 2, *structures)
    source = universe(TOPOLOGY, DATA / "peptide.dcd")
    medoids, largest = universe("medoids.pdb"), universe(TOPOLOGY, "largest.dcd")
    for attribute in "names", "resnames", "resids", "segids":
        assert_array_equal(getattr(medoids.atoms, attribute), getattr(source.atoms, attribute))
    for written, frames in (medoids, result["medoids"]), (largest, result["frames"][result["labels"] == 0]):
        for ours, frame in zip(written.trajectory, frames, strict=True):
            assert_allclose(ours.positions, source.trajectory[frame].positions, rtol=0, atol=1e-3)
        assert_allclose(written.dimensions, source.dimensions, rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_griddataformats_reads_the_maps():
    grid = pytest.importorskip("gridData").Grid
    run("pme-grid", *SAMPLE, "--last", 0, "--grid", "20,24,28", "-o", "map.dx", "-o", "map.mrc", "-o", "map.h5")
    potential = read_hdf5("map.h5")["potential/mean"]
    for name in "map.dx", "map.mrc":
        opened = grid(name)
        assert_allclose(opened.delta, 24.5 / np.array(potential.shape), rtol=1e-5, err_msg=name)
        shift = np.rint(opened.origin / opened.delta).astype(int)
        assert_allclose(opened.origin, shift * opened.delta, atol=1e-4, err_msg=name)
        assert_allclose(np.roll(opened.grid, shift, (0, 1, 2)), potential, rtol=1e-5, atol=1e-4, err_msg=name)
