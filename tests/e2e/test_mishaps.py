"""Kills, signals, full disks and missing locks: an output is whole or absent, and an older one stays as it was."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from sharing import RESUMABLE, start_ranks
from support import DATA, FAILURE, PROGRAM, compute, finish, need_program, read_hdf5, refuse, run, start

pytestmark = pytest.mark.slow

JOB = ["rmsd-matrix", "run.h5", "--precision", "double"]
OLDER = b"an older output"


@pytest.fixture(autouse=True)
def older_output():
    Path("out.h5").write_bytes(OLDER)


def write_frames(frames, atoms=60):
    with h5py.File("run.h5", "w") as file:
        file["x"] = np.random.default_rng(3).normal(size=(frames, atoms, 3)).astype("f4")


def litter(*expected):
    return set(os.listdir()) - {"run.h5", "out.h5", "result.h5", *expected}


def has_nameless_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("words", "saving"),
    [
        (["--condensed"], False),
        ([], True),
        (["--neighbors", 4], True),
        (["--neighbors", 4, "--device", "cpu,cpu"], True),
    ],
)
def test_fifty_kills_at_random_moments(words, saving):
    write_frames(1100)
    words = [*JOB, "--threads", 1, *(words if "--device" in words else [*words, "--device", "cpu"])]
    expected = compute(*words)
    words += ["-o", "out.h5", *(["--checkpoint", "saved", "--checkpoint-interval", "0s"] if saving else [])]
    began = time.monotonic()
    run(*words)
    seconds = time.monotonic() - began
    Path("out.h5").write_bytes(OLDER)
    moments = random.Random(50)
    kills = resumed = 0
    while kills < 50:
        process = start(*words)
        time.sleep(moments.uniform(0, seconds * (0.7 if saving else 1.1)))
        process.kill()
        stderr = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGKILL), stderr
        kills += process.returncode != 0
        resumed += "resuming" in stderr
        if process.returncode == 0 or Path("out.h5").read_bytes() != OLDER:
            np.testing.assert_equal(read_hdf5("out.h5"), expected)
            Path("out.h5").write_bytes(OLDER)
    assert resumed > 0 or not saving
    run(*words)
    np.testing.assert_equal(read_hdf5("out.h5"), expected)
    # A file has a temporary name only for a moment, once it is complete.
    assert len(litter()) <= 3 or not has_nameless_files()


def start_until(said, launch, *words):
    process = launch(*JOB, "--neighbors", 2, "--threads", 1, "-o", "out.h5", "-v", *words)
    while said not in process.stderr.readline():
        assert process.poll() is None
    return process


def start_long_job(*words):
    """Returns once the checkpoint is open. The job is short enough to be finished."""
    write_frames(6000)
    return start_until("keeping the checkpoint", start, *words, "--checkpoint", "saved")


def start_endless_job(launch, *words):
    """It has far more work than any signal needs to arrive. With a checkpoint, all ranks have worked and saved."""
    write_frames(60_000, 4)
    if "--checkpoint" in words:
        return start_until("saved with", launch, *words, "--checkpoint-interval", "0s")
    return start_until("comparing", launch, *words)


@pytest.mark.parametrize(("sent", "devices"), [(signal.SIGTERM, "cpu"), (signal.SIGUSR1, "cpu,cpu")])
def test_a_signal_saves_and_the_same_command_carries_on(sent, devices):
    words = ["--device", devices, "--checkpoint", "saved"]
    process = start_long_job("--device", devices)
    process.send_signal(sent)
    finish(process, RESUMABLE)
    assert Path("out.h5").read_bytes() == OLDER
    assert litter() == {"saved"}
    assert "resuming" in run(*JOB, "--neighbors", 2, *words, "-o", "out.h5").stderr
    np.testing.assert_equal(read_hdf5("out.h5"), compute(*JOB, "--neighbors", 2, "--device", "cpu"))


def test_a_run_outlives_the_name_of_its_checkpoint():
    process = start_long_job("--device", "cpu")
    Path("saved").unlink()
    Path("saved").write_text("something else")
    finish(process)
    assert Path("saved").read_text() == "something else"
    np.testing.assert_equal(read_hdf5("out.h5"), compute(*JOB, "--neighbors", 2, "--device", "cpu"))


def children_of(process):
    return [int(pid) for pid in subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()]


@pytest.mark.parametrize(
    ("words", "sent", "status"),
    [
        ([], signal.SIGTERM, -signal.SIGTERM),
        ([], signal.SIGKILL, FAILURE),
        (["--checkpoint", "saved"], signal.SIGTERM, RESUMABLE),
    ],
)
def test_a_signal_to_a_later_process_ends_them_all(words, sent, status):
    need_program("pgrep")
    process = start_endless_job(start, "--device", "cpu,cpu,cpu", *words)
    children = children_of(process)
    os.kill(children[-1], sent)
    finish(process, status)
    assert not any(Path(f"/proc/{pid}").exists() for pid in children)
    assert Path("out.h5").read_bytes() == OLDER
    assert litter() == set(words[1:])


def test_a_warning_to_the_ranks_under_mpirun_saves():
    """The signal goes to each rank, as from SLURM, because not every mpirun passes it on."""
    need_program("pgrep")
    process = start_endless_job(lambda *words: start_ranks(2, *words), "--device", "cpu", "--checkpoint", "saved")
    for rank in children_of(process):
        with contextlib.suppress(ProcessLookupError):  # The first signal may have ended them all.
            os.kill(rank, signal.SIGUSR1)
    finish(process, RESUMABLE)
    assert litter() == {"saved"}


@pytest.mark.parametrize(
    "words",
    [
        "-o out.h5 --compress 1",
        "-o out.h5 --compress 1 --device cpu,cpu",
        "-o out.h5 --shard 0/2",
        "-o out.h5 --compress 1 --checkpoint saved --checkpoint-interval 0s",
        "-o out.h5",
    ],
)
def test_a_full_disk(words):
    """A real one: a megabyte of memory, mounted where only this command sees it."""
    write_frames(1500, 5)
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    prepare = "mount -t tmpfs -o size=1m none $PWD/small && cd small && echo older > out.h5"
    os.mkdir("small")
    try:
        if not shutil.which("unshare") or subprocess.run([*mount, prepare], capture_output=True).returncode != 0:
            pytest.skip("a small file system cannot be mounted here")
        script = f'{prepare} && "$0" rmsd-matrix ../run.h5 {words}; echo $? $(ls -A) $(cat out.h5)'
        result = subprocess.run([*mount, script, PROGRAM], capture_output=True, text=True, timeout=120)
    finally:
        os.rmdir("small")
    assert result.stdout.split() == ["1", "out.h5", *(["saved"] if "saved" in words else []), "older"]
    assert result.stderr.count("error: ") == 1
    assert "free some space" in result.stderr or "KiB is free there" in result.stderr


def test_a_file_system_without_locks():
    need_program("cc")
    source = "#include <errno.h>\nint flock(int file, int kind) { errno = ENOLCK; return -1; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "nolocks.so", "-x", "c", "-"], input=source, text=True, check=True)
    without = {"LD_PRELOAD": str(Path("nolocks.so").resolve())}
    write_frames(100)
    probe = subprocess.run([sys.executable, "-c", "import fcntl; fcntl.flock(0, 1)"], env=without, capture_output=True)
    assert b"No locks" in probe.stderr
    run(*JOB, "--shard", "0/1", "--checkpoint", "saved", "-o", "part.h5", env=without)
    run("merge", "part.h5", "-o", "out.h5", env=without)
    np.testing.assert_equal(read_hdf5("out.h5"), compute(*JOB))
    refuse(*JOB, env=without | {"HDF5_USE_FILE_LOCKING": "TRUE"}, saying=["set HDF5_USE_FILE_LOCKING=FALSE"])


def test_ranks_in_endless_flows_still_answer_a_signal():
    flows = ["measure-gauge", *[DATA / "su3.nersc"] * 2, "--flow", "wilson", "--flow-time", 400]
    process = start(*flows, "--device", "cpu,cpu", "--checkpoint", "saved", "-o", "out.h5")
    while "save only between" not in process.stderr.readline():
        assert process.poll() is None
    process.terminate()
    finish(process, RESUMABLE)
    assert Path("out.h5").read_bytes() == OLDER
