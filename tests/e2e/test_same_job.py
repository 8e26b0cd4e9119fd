"""Which parts and checkpoints belong to a job: spellings, the order of files, and the work of release 0.1.0."""

import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from sharing import RESUMABLE, write_parts
from support import DATA, FIXTURES, compute, read_hdf5, refuse, run
from trajectories import peptide_frames, svd_rmsd, write_dcd

pytestmark = pytest.mark.usefixtures("cpu_by_default")

PEPTIDE = [DATA / "peptide.dcd", "--top", DATA / "peptide.psf"]
# A GPU or several threads would take all the frames of so small a job as one piece, and so finish it.
STOPPING = ["--device", "cpu", "--threads", 1, "--checkpoint", "saved", "--time-limit", "0s", "-o", "result.h5"]

# A command, and one job of it in two spellings.
SPELLINGS = [
    (["rmsd-matrix", *PEPTIDE], "", "--step 1 --first 00 --precision MIXED --no-fit=false --force --keep-order"),
    (["rmsd-matrix", *PEPTIDE], "", "--make-whole --select solute"),
    (["rmsd-matrix", *PEPTIDE], "--dt 100 --end 11ns", "--dt 0.1ns --end 11000ps --skip 0 --pair-by name"),
    (
        ["pme-grid", *PEPTIDE],
        "--grid 28 --cell 25 --compute energy,virial",
        "--grid 28,28,28 --cell 25,25,25,90,90,90.0 --compute virial,energy --alpha .250 --units kt --select all",
    ),
    (["sample-sensors", DATA / "beam.h5"], "--record rms,max", "--record rms --record max --stride 1 --field p"),
    (["field-math", DATA / "vortex.nek5000", "-e"], "E=integral(u*u)", "E_=_integral(u_*_u)"),
    (["measure-gauge", *[DATA / "su3.nersc"] * 2], "--flow wilson --flow-time 0.1", "--flow Wilson --flow-time 1e-1"),
    (["cluster", *PEPTIDE], "--cutoff 2", "--cutoff 2.0 --method gromos --select solute --table frames"),
]


def spelt(text):
    return [word.replace("_", " ") for word in text.split()]


@pytest.mark.parametrize(("command", "one", "other"), SPELLINGS)
def test_a_job_is_the_same_however_it_is_spelt(command, one, other):
    one, other = [*command, *spelt(one)], [*command, *spelt(other)]
    expected = compute(*one)
    np.testing.assert_equal(compute(*other), expected)
    run(*one, *STOPPING, status=RESUMABLE)
    assert "resuming" in run(*other, "--checkpoint", "saved", "-o", "result.h5").stderr
    if command[0] == "cluster":
        return
    run(*one, "--shard", "0/2", "-o", "part0.h5")
    run(*other, "--shard", "1/2", "-o", "part1.h5")
    assert compute("merge", "part0.h5", "part1.h5").keys() == expected.keys()


@pytest.mark.parametrize(
    ("command", "one", "other"),
    [
        (["rmsd-matrix", *PEPTIDE], "", "--step 2"),
        (["rmsd-matrix", *PEPTIDE], "", "--no-make-whole"),
        (["rmsd-matrix", *PEPTIDE], "", "--select all"),
        (["rmsd-matrix", *PEPTIDE], "--select resid_1_2", "--select resid_12"),
        (["sample-sensors", DATA / "beam.h5"], "--p_rms", "--p_rms --record raw"),
    ],
)
def test_other_settings_make_another_job(command, one, other):
    one, other = ([*command, *(spelt(text) if "resid" in text else text.split())] for text in (one, other))
    run(*one, *STOPPING, status=RESUMABLE)
    refuse(*other, *STOPPING, saying=["other options"])


def write_numbered_runs():
    frames = peptide_frames()[:90, :12]
    for number, piece in zip((1, 2, 10), np.split(frames, 3), strict=True):
        write_dcd(f"run{number}.dcd", piece)
    return frames


def test_a_wildcard_is_taken_in_numerical_order_unless_the_order_is_kept():
    frames = write_numbered_runs()
    listed = sorted(path.name for path in Path().glob("run*.dcd"))
    as_listed = np.concatenate([frames[:30], frames[60:], frames[30:60]])
    result = run("rmsd-matrix", *listed, "-o", "result.h5")
    assert result.stderr.count("in numerical order") == 1
    np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"], svd_rmsd(frames), atol=1e-3)
    found = compute("rmsd-matrix", "run1.dcd", "--against", *listed)["rmsd"]
    np.testing.assert_allclose(found, svd_rmsd(frames[:30], frames), atol=1e-3)
    for extra, expected in ([], frames), (["--keep-order"], as_listed):
        found = compute("merge", *write_parts(2, "rmsd-matrix", *listed, *extra))["rmsd"]
        np.testing.assert_allclose(found, svd_rmsd(expected), atol=1e-3)


def test_the_first_releases_work_on_files_in_another_order_is_redone():
    """The fixtures are from `rmsd-matrix run*.dcd` of 0.1.0, which took run10 before run2."""
    write_numbered_runs()
    words = ["rmsd-matrix", "run1.dcd", "run10.dcd", "run2.dcd"]
    parts = [shutil.copy(path, ".") for path in sorted(FIXTURES.glob("alphabetical-format-1.part?.h5"))]
    for extra in [], ["--keep-order"]:
        expected = compute(*words, *extra)["rmsd"]
        shutil.copy(FIXTURES / "alphabetical-format-1.checkpoint", "saved")
        for command in ["merge", *parts], [*words, "--checkpoint", "saved"]:
            log = run(*command, *extra, "-o", "result.h5").stderr
            assert ("from trajfield 0.1.0" in log and "redone" in log) == (not extra)
            np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"], expected, atol=1e-5)


def test_a_part_of_the_first_release_merges_with_a_new_one_of_the_same_numbers():
    words = ["rmsd-matrix", DATA / "peptide.dcd", "--select", "index 0 to 29", "--no-make-whole", "--step", 1]
    run(*words, "--shard", "1/2", "-o", "new.h5")
    log = run("merge", FIXTURES / "rmsd-matrix-format-1.part0.h5", "new.h5", "-o", "merged.h5").stderr
    assert "redone" not in log
    np.testing.assert_allclose(read_hdf5("merged.h5")["rmsd"], compute(*words)["rmsd"], atol=1e-5)


def seconds_to_merge(count):
    names = [f"snapshot-of-a-long-run-{count}-{number:05}.npy" for number in range(count)]
    for number, name in enumerate(names):
        np.save(name, np.full(2, float(number)))
    parts = write_parts(2, "field-math", *(f"u={name}" for name in names), "-e", "s = sum(u)")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run("merge", *parts, "-o", "merged.h5")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    with h5py.File("merged.h5") as file:
        np.testing.assert_array_equal(file["s"], 2 * np.arange(count))
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.mark.slow
def test_merge_is_linear_in_the_input_files():
    assert seconds_to_merge(4000) < 20 * seconds_to_merge(400)
