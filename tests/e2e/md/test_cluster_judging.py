"""What helps to judge clusters: scans, populations by file, convergence and hints."""

import numpy as np
import pytest
from partitions import dbscan, gromos, hdbscan, k_centres, linkage, numbered, scores
from scipy.spatial.distance import pdist, squareform
from support import BAD_USAGE, compute, read_hdf5, refuse, run
from trajectories import PEPTIDE, peptide_frames, svd_rmsd, write_dcd

SCANS = {
    "gromos 2,3,0.1,99": gromos,
    "dbscan 2.2,1.9": lambda matrix, value: dbscan(matrix, value, 5),
    "hdbscan 5,3": lambda matrix, value: hdbscan(matrix, int(value), int(value))[0],
    "kcenters 2,7": lambda matrix, value: k_centres(matrix, value),
    "single 2.0,2.3": lambda matrix, value: linkage(matrix, "single", cutoff=value),
    "average 9,1,4": lambda matrix, value: linkage(matrix, "average", value),
    "complete 3.,4": lambda matrix, value: linkage(matrix, "complete", cutoff=value),
}


@pytest.mark.parametrize("case", SCANS)
def test_a_scan_scores_each_value(device, case):
    method, values = case.split()
    matrix = svd_rmsd(peptide_frames())
    words = ["--method", method, "--scan", values, "--device", device, "-o", "scan.h5", "-o", "scan.png", "-o", "-"]
    printed = run("cluster", *PEPTIDE, *words)
    expected = []
    for value in map(float, values.split(",")):
        labels = numbered(SCANS[case](matrix, value))
        expected.append([value, labels.max() + 1, (labels == 0).sum(), *scores(matrix, labels), (labels < 0).sum()])
    result, names = read_hdf5("scan.h5"), ["value", "clusters", "largest", "silhouette", "davies_bouldin", "noise"]
    np.testing.assert_allclose(np.transpose([result[f"scan/{name}"] for name in names]), expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose(np.loadtxt(printed.stdout.splitlines()), expected, rtol=0, atol=1e-6)
    assert "all 130 frames" in printed.stderr


def test_the_plain_silhouette_is_scikit_learns():
    matrix = svd_rmsd(peptide_frames())
    np.fill_diagonal(matrix, 0)
    labels = numbered(gromos(matrix, 2))
    theirs = pytest.importorskip("sklearn.metrics").silhouette_score(matrix, labels, metric="precomputed")
    assert scores(matrix, labels)[0] == pytest.approx(theirs, abs=1e-12)


@pytest.mark.slow
def test_a_large_scan_is_scored_on_a_sample_and_says_so():
    """The frames take turns between two groups, so that every second frame would all be of one."""
    points = np.random.default_rng(0).normal(size=(4096, 2)) + 20 * (np.arange(4096) % 2)[:, None]
    np.save("matrix.npy", pdist(points).astype(np.float32))
    result = run("cluster", "--matrix", "matrix.npy", "--scan", 12)
    row = np.loadtxt(result.stdout.splitlines())
    assert "a sample of 2048 of the 4096" in result.stderr and row[:3].tolist() == [12, 2, 2048]
    np.testing.assert_allclose(row[3:5], scores(squareform(pdist(points)), np.arange(4096) % 2), rtol=0.03)


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("--scan 1,,2", "list of positive numbers"),
        ("--scan 0,1", "list of positive numbers"),
        ("--scan 1,2 --cutoff 2", "excludes"),
        ("--scan 1,2 --checkpoint saved", "excludes"),
        ("--scan 2.5 --method hdbscan", "whole numbers"),
        ("--scan 1,2 --dump labels=-", "silhouette"),
    ],
)
def test_bad_scans(words, saying):
    refuse("cluster", *PEPTIDE, *words.split(), status=BAD_USAGE, saying=[saying])


def test_populations_by_file_and_clusters_found():
    frames = peptide_frames()
    files = [write_dcd(f"{name}.dcd", part) for name, part in zip("abcd", np.split(frames, [5, 105, 129]), strict=True)]
    words = ["cluster", *files, "--first", 5, "--method", "dbscan", "--cutoff", 2, "--min-samples", 3]
    result = compute(*words, "-o", "files.png")
    member = result["labels"][:, None] == np.arange(len(result["sizes"]))
    assert member.shape[1] > 1 and not member.any(axis=1).all()
    shares, errors = result["populations"], result["population_errors"]
    assert np.isnan(shares[0]).all() and np.isnan(errors[[0, 3]]).all()
    np.testing.assert_allclose(shares[1:], [part.mean(axis=0) for part in np.split(member, [100, 124])])
    blocks = member[:100].reshape(10, 10, -1).mean(axis=1)
    np.testing.assert_allclose(errors[1], blocks.std(axis=0, ddof=1) / 10**0.5)
    text = run(*words, "--table", "populations").stdout
    assert "-nan" not in text
    assert "no frame of 'a.dcd' is left by --skip" in run("cluster", *files[:2], "--skip", 5, "--cutoff", 2).stderr
    table = np.loadtxt(text.splitlines())
    np.testing.assert_allclose([table[:, 1::2].T, table[:, 2::2].T], [shares, errors], rtol=0, atol=1e-6)
    assert result["clusters_found"].tolist() == (member.cumsum(axis=0) > 0).sum(axis=1).tolist()


def test_the_errors_of_populations_allow_for_correlation():
    """Two states that last for 20 frames on average. Independent frames would give a quarter of the error."""
    random, count, switch = np.random.default_rng(0), 1500, 0.05
    states = np.cumsum(random.random(count) < switch) % 2
    frames = peptide_frames()[[0, 60], :10][states]
    result = compute("cluster", write_dcd("in.dcd", frames), "--method", "kcenters", "--clusters", 2)
    true = (0.25 / count * (1 - switch) / switch) ** 0.5
    assert 0.6 * true < result["population_errors"][0, 0] < 1.5 * true


@pytest.mark.parametrize("method", ["gromos", "dbscan", "average"])
def test_a_cutoff_in_nanometres_earns_a_hint(method):
    assert "give --cutoff 2\n" in run("cluster", *PEPTIDE, "--method", method, "--cutoff", 0.2).stderr
    assert "nm" not in run("cluster", *PEPTIDE, "--method", method, "--cutoff", 2).stderr
