"""Trajectories that grow, inputs that change, and requests to stop in the middle of long work."""

import itertools
import os
import shutil
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from sharing import RESUMABLE, write_parts
from support import DATA, FAILURE, compute, finish, is_sanitized, read_hdf5, refuse, run, start
from trajectories import protein_like, svd_rmsd, write_dcd
from trajectory_files import gro_frame, trr_frame, write_frames, write_netcdf, xtc_frame

pytestmark = pytest.mark.usefixtures("cpu_by_default")

FRAMES = protein_like(200, 12).round(2)
BEGUN = 140
STOPPING = ["--checkpoint", "saved", "--time-limit", "0s", "-o", "result.h5"]


def write_hdf5(path, frames):
    """In one chunk, so that the file need not get larger as it grows."""
    with h5py.File(path, "a") as file:
        if "x" not in file:
            file.create_dataset("x", (0, 12, 3), "f4", maxshape=(None, 12, 3), chunks=(256, 12, 3))
        file["x"].resize(len(frames), axis=0)
        file["x"][:] = frames


WRITERS = {
    "dcd": write_dcd,
    "nc": write_netcdf,
    "h5": write_hdf5,
    "trr": lambda path, frames: write_frames(path, trr_frame, frames),
    "xtc": lambda path, frames: write_frames(path, xtc_frame, frames),
    "gro": lambda path, frames: write_frames(path, gro_frame, frames),
}


def altered(frames):
    frames = frames.copy()
    frames[7, 3, 1] += 1
    return frames


@pytest.mark.parametrize("kind", WRITERS)
def test_a_grown_trajectory_resumes_and_merges_on_the_frames_it_began_with(kind):
    path, write = f"run.{kind}", WRITERS[kind]
    write(path, FRAMES[:BEGUN])
    parts = write_parts(2, "rmsd-matrix", path)
    run("rmsd-matrix", path, *STOPPING, status=RESUMABLE)
    resuming = ["rmsd-matrix", path, "--checkpoint", "saved"]
    for changed in altered(FRAMES), altered(FRAMES[:BEGUN]), FRAMES[: BEGUN - 1]:
        write(path, changed)
        refuse("merge", *parts, saying=["other contents"])
        refuse(*resuming, "-o", "result.h5", saying=["other contents"])
    write(path, FRAMES)
    for words in ["merge", *parts], resuming:
        assert "has grown" in run(*words, "-o", "result.h5").stderr
        np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"], svd_rmsd(FRAMES[:BEGUN]), atol=1e-3)


def test_the_frames_to_compare_against_may_grow_too():
    words = (
        "rmsd-matrix",
        WRITERS["dcd"]("rows.dcd", FRAMES[:BEGUN]),
        "--against",
        WRITERS["dcd"]("run.dcd", FRAMES[:9]),
    )
    parts = write_parts(2, *words)
    WRITERS["dcd"]("run.dcd", FRAMES[:20])
    run("merge", *parts, "-o", "result.h5")
    np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"], svd_rmsd(FRAMES[:BEGUN], FRAMES[:9]), atol=1e-3)


@pytest.mark.parametrize(
    "words",
    [
        ["cluster", "--select", "name CA", "--cutoff", 1],
        ["pme-grid", "--compute", "energy", "--select", "protein", "--grid", 64],
        ["rmsd-matrix", "--select", "name CA", "--neighbors", 3],
    ],
    ids=lambda words: words[0],
)
def test_every_subcommand_keeps_to_its_frames(words, device):
    whole = (DATA / "peptide.dcd").read_bytes()
    Path("run.dcd").write_bytes(whole[:-100])
    words = [words[0], "run.dcd", "--top", DATA / "peptide.psf", *words[1:], "--device", device]
    expected = compute(*words)
    run(*words, *STOPPING, status=RESUMABLE)
    shards = words[0] != "cluster"
    if shards:
        run(*words, "--shard", "1/2", "-o", "part1.h5")
    Path("run.dcd").write_bytes(whole)
    results = [compute(*words, "--checkpoint", "saved")]
    if shards:
        run(*words, "--shard", "0/2", "-o", "part0.h5")
        assert "'part0.h5' began when" in run("merge", "part0.h5", "part1.h5", "-o", "merged.h5").stderr
        results.append(read_hdf5("merged.h5"))
    for found in results:
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-3, err_msg=name)


def run_while(change, *words, status):
    """The table is too long for the pipe, so the run cannot end before the change has been made."""
    process = start(*words, "-o", "result.h5", "-o", "-")
    assert process.stdout.read(1)
    change()
    return finish(process, status)


def test_a_trajectory_may_grow_during_a_run_but_not_change():
    write_dcd("run.dcd", FRAMES[:BEGUN])

    def rewrite(frames):
        write_dcd("new.dcd", frames)
        with open("run.dcd", "r+b") as file:
            file.write(Path("new.dcd").read_bytes())

    run_while(lambda: rewrite(FRAMES[:170]), "rmsd-matrix", "run.dcd", status=0)
    np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"], svd_rmsd(FRAMES[:BEGUN]), atol=1e-3)
    os.unlink("result.h5")
    for frames in altered(FRAMES[:170]), FRAMES[::-1]:
        log = run_while(lambda frames=frames: rewrite(frames), "rmsd-matrix", "run.dcd", status=FAILURE).stderr
        assert "'run.dcd' changed while it was read" in log
        assert not Path("result.h5").exists()


def test_ranks_agree_on_a_trajectory_that_grows_as_they_start():
    write_dcd("run.dcd", FRAMES[:BEGUN])
    write_dcd("long.dcd", FRAMES)
    more = Path("long.dcd").read_bytes()[os.path.getsize("run.dcd") :]
    with open("run.dcd", "ab", buffering=0) as file:
        process = start("rmsd-matrix", "run.dcd", "--last", 9, "--device", "cpu,cpu,cpu", "-o", "result.h5")
        for byte in itertools.takewhile(lambda _: process.poll() is None, itertools.cycle(more)):
            file.write(bytes([byte]))
    finish(process, 0)
    np.testing.assert_allclose(read_hdf5("result.h5")["rmsd"][:9, :9], svd_rmsd(FRAMES[:9]), atol=1e-3)


def test_no_other_input_may_change_or_grow():
    shutil.copyfile(DATA / "beam.h5", "beam.h5")

    def append():
        with open("beam.h5", "ab") as file:
            file.write(b"more")

    for words in ["sample-sensors", "beam.h5"], ["dump", "beam.h5:/p/1"]:
        assert "'beam.h5' changed" in run_while(append, *words, status=FAILURE).stderr
        assert not Path("result.h5").exists()


@pytest.mark.slow
@pytest.mark.parametrize("probes", [3_000, 100_000])
def test_costly_frames_do_not_delay_a_stop(probes):
    """With the more probes, even one frame takes longer than a stop may."""
    np.savetxt("probes.txt", np.random.default_rng(2).uniform(0, 24, (probes, 3)), fmt="%.2f")
    words = ["pme-grid", DATA / "peptide.dcd", "--top", DATA / "peptide.psf", "--probes", "probes.txt"]
    process = start(*words, "--device", "cpu", "--threads", 1, "--checkpoint", "saved", "-o", "result.h5")
    while not Path("saved").exists():
        assert process.poll() is None
        time.sleep(0.02)
    time.sleep(0.3)
    sent = time.monotonic()
    process.terminate()
    finish(process, RESUMABLE)
    assert time.monotonic() - sent < (10 if is_sanitized() else 2)
    assert Path("saved").exists()
