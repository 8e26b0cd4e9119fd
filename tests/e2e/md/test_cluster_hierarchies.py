"""HDBSCAN and the trees of linkage, against plain rules, SciPy and scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from partitions import check_clusters, hdbscan, numbered
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from support import BAD_USAGE, compute, refuse, run
from trajectories import PEPTIDE, peptide_frames, protein_like, svd_rmsd, write_dcd


def blobs(seed, count=120):
    """The distances among points in nested groups of several widths, and in a thin background."""
    random = np.random.default_rng(seed)
    centres = 6 * random.normal(size=(3, 2))[random.integers(0, 3, 8)] + 2 * random.normal(size=(8, 2))
    group = random.integers(0, 8, count)
    return centres[group] + np.append(6, random.uniform(0.2, 1, 7))[group, None] * random.normal(size=(count, 2))


def dense_clusters(distances, size, samples, *words):
    np.save("matrix.npy", distances)
    options = ["--min-cluster-size", size, "--min-samples", samples]
    return compute("cluster", "--matrix", "matrix.npy", "--method", "hdbscan", *options, *words)


def test_hdbscan_of_frames(device):
    matrix = svd_rmsd(peptide_frames())
    for words, size, samples in ([], 5, 5), (["--min-cluster-size", 3], 3, 3), (["--min-samples", 2], 5, 2):
        result = compute("cluster", *PEPTIDE, "--method", "hdbscan", *words, "--device", device)
        names, probabilities = hdbscan(matrix, size, samples)
        assert len(result["sizes"]) > 1
        check_clusters(result, matrix, names)
        np.testing.assert_allclose(result["probabilities"], probabilities, rtol=0, atol=1e-8)
    table = np.loadtxt(run("cluster", *PEPTIDE, "--method", "hdbscan", *words).stdout.splitlines())
    np.testing.assert_allclose(table[:, 2], probabilities, rtol=0, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_hdbscan_with_ties_and_copies_does_not_depend_on_the_order(seed):
    points = np.round(2 * blobs(seed))
    size, samples = [(2, 1), (4, 3), (5, 5), (9, 2)][seed]
    names, probabilities = hdbscan(squareform(pdist(points)), size, samples)
    assert len(set(names)) > 2
    for order in np.arange(len(points)), np.random.default_rng(seed).permutation(len(points)):
        result = dense_clusters(pdist(points[order]), size, samples)
        assert result["labels"].tolist() == numbered(names[order]).tolist()
        np.testing.assert_allclose(result["probabilities"], probabilities[order], rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("samples", [1, 2, 6])
def test_hdbscan_as_scikit_learn(samples):
    """Its result depends on the order of the points where links tie, so only what no order changes is compared."""
    theirs = pytest.importorskip("sklearn", "1.3") and pytest.importorskip("sklearn.cluster").HDBSCAN
    random = np.random.default_rng(0)
    points = blobs(samples, 400)
    ours = dense_clusters(pdist(points), 12, samples)
    together, agrees = ours["labels"][:, None] == ours["labels"], []
    for _ in range(8):
        order = random.permutation(len(points))
        model = theirs(12, samples, metric="precomputed", copy=True).fit(squareform(pdist(points[order])))
        labels, probabilities = model.labels_[np.argsort(order)], model.probabilities_[np.argsort(order)]
        same = ((labels[:, None] == labels) == together).mean(axis=1) > 0.98
        agrees.append(same & np.isclose(probabilities, ours["probabilities"], rtol=0, atol=1e-12))
    assert len(ours["sizes"]) > 2
    assert np.all(agrees) if samples <= 2 else np.mean(agrees) > 0.98


def test_hdbscan_says_why_all_is_noise():
    result = run("cluster", *PEPTIDE, "--method", "hdbscan", "--min-cluster-size", 70, "-o", "-", "-o", "noise.png")
    assert "two groups of 70" in result.stderr and set(np.loadtxt(result.stdout.splitlines())[:, 1]) == {-1}
    refuse("cluster", *PEPTIDE, "--method", "hdbscan", "--min-samples", 131, saying=["only 130 frames"])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("--method hdbscan --cutoff 2", "neither --cutoff nor --clusters"),
        ("--method hdbscan --min-cluster-size 1", "at least 2"),
        ("--cutoff 2 --min-cluster-size 3", "is for --method hdbscan"),
        ("--method single --cutoff 2 --dump linkage=-", "no array"),
    ],
)
def test_bad_usage(words, saying):
    refuse("cluster", *PEPTIDE, *words.split(), status=BAD_USAGE, saying=[saying])


@pytest.mark.parametrize("method", ["single", "average", "complete"])
def test_the_tree_is_scipys(device, method):
    frames = protein_like(200, 20)
    words = ["--method", method, "--clusters", 5, "--device", device, "-o", "tree.png"]
    ours = compute("cluster", write_dcd("in.dcd", frames), *words)["linkage"]
    theirs = hierarchy.linkage(squareform(svd_rmsd(frames), checks=False), method)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-9)
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["average", "complete"])
def test_merges_have_the_same_bits_on_any_threads_and_device(device, method):
    """There are enough frames for several slices on the CPU too."""
    distances = pdist(blobs(1, 2100))
    np.save("matrix.npy", distances)
    words = ["cluster", "--matrix", "matrix.npy", "--method", method, "--cutoff", 3]
    alone = compute(*words, "--device", "cpu", "--threads", 1)["linkage"]
    np.testing.assert_allclose(alone, hierarchy.linkage(distances, method), rtol=0, atol=1e-12)
    budgets = [[], ["--device-memory", "64M"]] if device == "gpu" else [[]]  # The second leaves merging to the host.
    for budget in budgets:
        assert np.array_equal(compute(*words, "--device", device, "--threads", 3, *budget)["linkage"], alone)


@pytest.mark.slow
def test_linkage_of_frames_that_do_not_fit_in_memory(device):
    words = ["cluster", write_dcd("in.dcd", protein_like(200, 8000)), "--method", "average", "--clusters", 3]
    budget = ["--memory", "72M", "--threads", 1] if device == "cpu" else ["--device-memory", "28M"]
    assert "read more than once" in run(*words, "--device", device, *budget, "--dump", "linkage=tree.txt").stderr
    roomy = compute(*words, "--device", device)["linkage"]
    np.testing.assert_allclose(np.loadtxt("tree.txt").reshape(-1, 4), roomy, rtol=0, atol=1e-6)
