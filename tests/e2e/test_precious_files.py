"""No output replaces simulation data of another kind, and outputs appear together or not at all."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import BAD_USAGE, DATA, FAILURE, FIXTURES, PROGRAM, finish, refuse, run, start

pytestmark = pytest.mark.usefixtures("cpu_by_default")

PEPTIDE = [DATA / "peptide.dcd", "--top", DATA / "peptide.psf", "--select", "name CA", "--last", 9]
GAUGE = FIXTURES / "gauge-metadata-1.nersc"


def refuse_to_destroy(*words, saying=""):
    refuse(*words, status=BAD_USAGE, saying=["would destroy", saying, "--force"])


def write_trajectory(name):
    with h5py.File(name, "w") as file:
        file["x"] = np.random.default_rng(1).normal(size=(5, 4, 3))


def test_a_wildcard_after_o_destroys_no_input():
    for name in "run1.h5", "run2.h5":
        write_trajectory(name)
    refuse_to_destroy("rmsd-matrix", "-o", "run1.h5", "run2.h5", saying="'run1.h5'")
    for name in "ckpoint_1", "ckpoint_2", "conf1.nersc", "conf2.nersc":
        shutil.copy(GAUGE, name)
    refuse_to_destroy("measure-gauge", "-o", "ckpoint_1", "ckpoint_2", saying="a gauge field")
    refuse_to_destroy("convert-gauge", "-o", "conf1.nersc", "conf2.nersc", saying="wildcard")
    run("rmsd-matrix", "-o", "run1.h5", "run2.h5", "--force")
    with h5py.File("run1.h5") as file:
        assert file["rmsd"].shape == (5, 5)
    refuse("rmsd-matrix", "run2.h5", "-o", "run2.h5", "--force", status=BAD_USAGE, saying=["destroy the input"])


@pytest.mark.parametrize(
    "source",
    [
        DATA / "peptide.dcd",
        DATA / "peptide.psf",
        DATA / "beam.h5",
        GAUGE,
        FIXTURES / "pack-gauge-format-1.h5",
        FIXTURES / "cluster-gromos.checkpoint",
    ],
    ids=lambda path: path.name,
)
def test_data_is_known_by_content_under_every_kind_of_output(source):
    for name in "kept.h5", "kept.txt", "kept.dcd", "kept.pdb":
        shutil.copy(source, name)
    cluster = ["cluster", *PEPTIDE, "--cutoff", 2]
    for words in (
        [*cluster, "-o", "kept.h5"],
        [*cluster, "--dump", "labels=kept.txt"],
        [*cluster, "--extract", "0=kept.dcd"],
        [*cluster, "--representatives", "kept.pdb"],
        ["rmsd-matrix", *PEPTIDE, "--shard", "0/2", "-o", "kept.h5"],
        ["info", "-o", "kept.txt"],
        ["dump", f"{DATA}/beam.h5:/Nx", "-o", "kept.h5"],
    ):
        refuse_to_destroy(*words)


def test_an_array_from_numpy_and_an_unknown_binary_file_are_kept():
    np.save("field.npy", np.ones(3))
    refuse_to_destroy("rmsd-matrix", *PEPTIDE, "-o", "field.npy", saying="npy")
    Path("state").write_bytes(bytes(range(256)))
    refuse_to_destroy("rmsd-matrix", *PEPTIDE, "-o", "state", saying="binary")


@pytest.mark.parametrize(
    ("words", "outputs"),
    [
        (
            ["cluster", *PEPTIDE, "--cutoff", 2, "--extract", "0=a.dcd", "--representatives", "a.pdb"],
            "h5 npy txt csv png",
        ),
        (["pme-grid", *PEPTIDE[:3], "--last", 0, "--dump", "charge=charge"], "dx mrc npy"),
        (["rmsd-matrix", *PEPTIDE, "--neighbors", 2], "npy tsv"),
        (["rmsd-matrix", *PEPTIDE, "--shard", "0/2"], "h5"),
        (["convert-gauge", GAUGE], "h5 npy ildg scidac nersc milc"),
        (["pack-gauge", DATA / "su3.nersc"], "h5 npy bin"),
        (["measure-gauge", GAUGE], "json txt h5"),
        (["dump", f"{DATA}/beam.h5:/Nx", "--slice", "0,0,0"], "h5 npy txt"),
    ],
)
def test_a_command_runs_again_over_its_own_outputs(words, outputs):
    words = [*words, *(word for extension in outputs.split() for word in ("-o", f"a.{extension}"))]
    run(*words)
    first = {path: path.stat().st_ino for path in Path().iterdir()}
    run(*words)
    assert all(path.stat().st_ino != inode for path, inode in first.items())
    assert len(os.listdir()) == len(first)


def test_the_results_of_the_first_release_are_replaced():
    shutil.copy(FIXTURES / "rmsd-matrix-format-1.h5", "rmsd.h5")
    run("rmsd-matrix", *PEPTIDE, "-o", "rmsd.h5")
    with h5py.File("rmsd.h5") as file:
        assert file["rmsd"].shape == (10, 10)


def test_a_late_failure_puts_the_older_outputs_back():
    Path("older.txt").write_text("older")
    os.mkfifo("pipe")
    outputs = ["-o", "older.txt", "-o", "new.h5", "-o", "last.npy", "-o", "pipe"]
    process = start("rmsd-matrix", *PEPTIDE, *outputs)
    # The outputs have been planned by the time of this line, and none is complete before the pipe is read.
    assert any("comparing" in line for line in process.stderr)
    os.mkdir("last.npy")
    Path("pipe").read_text()
    assert "last.npy" in finish(process, FAILURE).stderr
    assert sorted(os.listdir()) == ["last.npy", "older.txt", "pipe"]
    assert Path("older.txt").read_text() == "older"


def run_under(launcher, *words):
    if os.geteuid() != 0 or not shutil.which(launcher[0]):
        pytest.skip(f"this needs root and {launcher[0]}")
    if subprocess.run([*launcher, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip(f"{launcher[0]} is not allowed here")
    return subprocess.run([*launcher, PROGRAM, *map(str, words)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("launcher", "saying"),
    [
        (["setpriv", "--bounding-set", "-fowner"], "sticky directory"),
        (["unshare", "-m", "sh", "-c", 'mount --bind drop/b.txt drop/b.txt && exec "$@"', "sh"], "mount point"),
    ],
)
def test_a_file_that_cannot_be_replaced_is_refused_before_the_work(launcher, saying):
    os.mkdir("drop")
    Path("drop/b.txt").write_text("older")
    for path, mode in ("drop", 0o1777), ("drop/b.txt", 0o666):
        os.chmod(path, mode)
        if os.geteuid() == 0:
            os.chown(path, 4321, 4321)
    result = run_under(launcher, "rmsd-matrix", *PEPTIDE, "-o", "a.txt", "-o", "drop/b.txt")
    assert result.returncode == FAILURE
    assert saying in result.stderr
    assert "comparing" not in result.stderr
    assert os.listdir() == ["drop"]
