"""cluster: GROMOS as a whole command on the GPU, and on one CPU thread beside GROMACS and cpptraj."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from .common import Array, Bench, Part, Record, Skipped
from .rmsd import make_frames, save

ATOMS = 214

# A few large clusters, hundreds, and mostly single frames; the denser the frames, the nearer their neighbours. The last
# gives many thousands, too dense to list their pairs.
CASES = {
    5_000: [("basins", 4.0), ("protein", 2.5), ("protein", 1.6)],
    100_000: [("basins", 4.0), ("protein", 3.0), ("protein", 1.4), ("protein", 2.0)],
    1_000_000: [("basins", 4.0), ("protein", 3.0), ("protein", 1.25), ("protein", 2.0)],
}
TARGET_SECONDS = {100_000: 3, 1_000_000: 60}


def rmsd_from(frames: Array, one: Array) -> Array:
    """By singular values, in float64."""
    x, y = (p - p.mean(-1, keepdims=True) for p in (frames.astype(float), one.astype(float)))
    covariance = x @ y.T
    values = np.linalg.svd(covariance, compute_uv=False)
    values[:, 2] *= np.sign(np.linalg.det(covariance))
    return np.sqrt(np.maximum((x * x).sum((1, 2)) + (y * y).sum() - 2 * values.sum(1), 0) / ATOMS)


def described(frames: Array, path: Path, cutoff: float) -> Record:
    """Some clusters must be just the frames near their centre that no earlier one took. Those were no smaller."""
    with h5py.File(path) as file:
        labels, sizes, centres = (file[name][()] for name in ("labels", "sizes", "centers"))
    right = True
    sample = np.random.default_rng(0).permutation(len(labels))[:20_000]
    for label in {0, len(sizes) // 10, len(sizes) // 2}:
        own = np.union1d(sample, np.flatnonzero(labels == label)[:1000])
        near = rmsd_from(frames[own], frames[centres[label]]) < cutoff
        right &= bool(near[labels[own] == label].all() and (sizes[labels[own][near]] >= sizes[label]).all())
    counts = {"clusters": len(sizes), "largest": int(sizes[0]), "single_frames": int((sizes == 1).sum())}
    return {"frames": len(labels), "cutoff": cutoff, **counts, "right": right}


def on_gpu(bench: Bench, only: str) -> Iterator[Record]:
    bench.require_gpu()
    result = bench.scratch / "clusters.h5"
    for count, target in list(TARGET_SECONDS.items())[: 1 if bench.quick else 2]:
        frames = make_frames(bench.module("cupy"), only, count, ATOMS).get()
        path = save(bench, frames)
        for cutoff in (cutoff for case, cutoff in CASES[count] if case == only):
            timed = bench.trajfield("cluster", path, "--cutoff", cutoff, "--device", "gpu", "-o", result)
            yield {
                "device": bench.gpu_name(),
                **described(frames, result, cutoff),
                "seconds": timed.seconds,
                "peak_GB": timed.peak_bytes / 1e9,
                "target_met": timed.seconds <= target and timed.peak_bytes < 8e9,
            }


def save_for_peers(bench: Bench, case: str) -> Array:
    """As first.pdb and frames.trr. Returns the frames as stored."""
    mdtraj = bench.module("mdtraj")
    topology = mdtraj.Topology()
    chain = topology.add_chain()
    for _ in range(ATOMS):
        topology.add_atom("CA", mdtraj.element.carbon, topology.add_residue("GLY", chain))
    made = make_frames(np, case, 500 if bench.quick else 5000, ATOMS)
    trajectory = mdtraj.Trajectory(made.transpose(0, 2, 1) / 10, topology)
    trajectory[0].save(str(bench.scratch / "first.pdb"))
    trajectory.save(str(bench.scratch / "frames.trr"))
    return 10 * trajectory.xyz.astype(float).transpose(0, 2, 1)


def peer_seconds(bench: Bench, command: list[str], typed: str) -> float:
    start = time.perf_counter()
    environment = {"OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1", "PATH": "/usr/bin:/bin"}
    subprocess.run(command, input=typed, text=True, cwd=bench.scratch, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def on_one_thread(bench: Bench) -> Iterator[Record]:
    """All three read the same TRR file. cpptraj has no GROMOS, so it does DBSCAN, and so do we beside it."""
    gmx, cpptraj = shutil.which("gmx"), shutil.which("cpptraj")
    if gmx is None:
        raise Skipped("gmx is not on the PATH")
    result = bench.scratch / "clusters.h5"

    def ours(*words: object) -> float:
        common = ["cluster", bench.scratch / "frames.trr", "--device", "cpu", "--threads", 1, "-o", result]
        return bench.trajfield(*common, *words).seconds

    for case, cutoff in CASES[5000]:
        frames = save_for_peers(bench, case)
        words = f"cluster -f frames.trr -s first.pdb -method gromos -nopbc -cutoff {cutoff / 10}".split()
        theirs, seconds = peer_seconds(bench, [gmx, *words], "0\n0\n"), ours("--cutoff", cutoff)
        record = {**described(frames, result, cutoff), "seconds": seconds, "gmx_seconds": theirs}
        yield {**record, "speedup": theirs / seconds, "target_met": theirs >= 30 * seconds}
    if cpptraj is None:
        raise Skipped("cpptraj is not on the PATH")
    cutoff = 2.0
    script = f"parm first.pdb\ntrajin frames.trr\ncluster dbscan minpoints 4 epsilon {cutoff} rms out labels.dat\nrun\n"
    (bench.scratch / "cpptraj.in").write_text(script)
    theirs = peer_seconds(bench, [cpptraj, "-i", "cpptraj.in"], "")
    seconds = ours("--method", "dbscan", "--cutoff", cutoff)
    with h5py.File(result) as file:
        same_noise = np.array_equal(file["labels"][()] < 0, np.loadtxt(bench.scratch / "labels.dat")[:, 1] < 0)
    yield {
        "method": "dbscan",
        "seconds": seconds,
        "cpptraj_seconds": theirs,
        "speedup": theirs / seconds,
        "right": same_noise,
    }


PARTS: dict[str, Part] = {
    "cluster-gpu-basins": lambda bench: on_gpu(bench, "basins"),
    "cluster-gpu-protein": lambda bench: on_gpu(bench, "protein"),
    "cluster-cpu": on_one_thread,
}
