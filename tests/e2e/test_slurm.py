"""The example scripts, as they are, under a real sbatch."""

import os
import re
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from sharing import why_no_mpi
from slurm import Slurm, wait_for
from support import DATA, ROOT, compute, read_hdf5

pytestmark = pytest.mark.slow

SCRIPTS = ROOT / "scripts/slurm"
# The node's GPUs are only names.
JOB = ["rmsd-matrix", DATA / "peptide.dcd", "--top", DATA / "peptide.psf", "--select", "name CA", "--device", "cpu"]


@pytest.fixture(scope="module")
def slurm():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        cluster = Slurm(Path(folder))
        yield cluster
        cluster.stop()


def log_of(job):
    path = Path(f"slurm-{job}.out")
    return path.read_text() if path.exists() else ""


def assert_succeeds(slurm, job, words=JOB):
    assert slurm.outcome(job) == "COMPLETED", log_of(job)
    with h5py.File("out.h5") as file:
        assert file.attrs["slurm_job_id"] == job
    np.testing.assert_equal(read_hdf5("out.h5"), compute(*words))


def test_one_gpu(slurm):
    assert_succeeds(slurm, slurm.submit(SCRIPTS / "single-gpu.sbatch", *JOB, "-o", "out.h5"))


def test_an_array_with_its_merge(slurm):
    said = slurm.run(SCRIPTS / "array.sh", 3, *JOB, "--", "-o", "out.h5", "-o", "out.png")
    assert_succeeds(slurm, re.search(r"merge: job (\d+)", said)[1])
    assert [name for name in sorted(os.listdir()) if not name.startswith("slurm-")] == [
        "out.h5",
        "out.png",
        "result.h5",
    ]


def test_ranks(slurm):
    if why_no_mpi():
        pytest.skip(why_no_mpi())
    job = slurm.submit("--nodes=1", SCRIPTS / "multi-node.sbatch", *JOB, "-o", "out.h5")
    assert_succeeds(slurm, job)
    assert "the first of 4 processes" in log_of(job)


def test_tasks_that_mpi_cannot_see_are_told_what_to_do(slurm):
    job = slurm.submit("-n", 2, "--wrap", f"srun trajfield rmsd-matrix '{DATA}/peptide.dcd' --mpi")
    assert slurm.outcome(job) == "FAILED"
    assert "srun --mpi=pmix" in log_of(job)


def test_a_job_that_requeues_itself(slurm):
    with h5py.File("run.h5", "w") as file:
        file["x"] = np.random.default_rng(2).normal(size=(7000, 100, 3)).astype("f4")
    words = ["rmsd-matrix", "run.h5", "--neighbors", 3, "--precision", "double", "--device", "cpu", "--threads", 1]
    job = slurm.submit(SCRIPTS / "requeue.sbatch", *words, "-o", "out.h5")
    assert wait_for(Path(f"trajfield-{job}.checkpoint").exists)
    slurm.run("scancel", "--batch", "--signal=USR1", job)  # What --signal sends before the limit.
    assert wait_for(lambda: slurm.facts(job)["JobState"] == "PENDING"), log_of(job)
    assert_succeeds(slurm, job, words)
    assert slurm.facts(job)["Restarts"] == "1"
    assert "resuming" in log_of(job)
    assert not list(Path().glob("*.checkpoint"))
