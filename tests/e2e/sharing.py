"""Runs a command in each way that work can be shared: on MPI ranks, in shards, and stopped and resumed."""

import functools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import DATA, FIXTURES, PROGRAM, clean_environment, compute, finish, is_sanitized, run, start

RESUMABLE = 75

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # All ranks are on this machine, so nothing needs a network.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@functools.cache
def why_no_mpi():
    if is_sanitized():
        return "MPI itself leaks under a sanitizer"
    if '"mpi": "none"' in run("info", "--json").stdout:
        return "this build has no MPI"
    return None if shutil.which("mpirun") else "mpirun is not installed"


@functools.cache
def mpirun():
    """Open MPI 5 holds back an unfinished line of stdout, and may print it with the next line of stderr."""
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True, check=True).stdout
    return ["mpirun", *(["--output", ":raw"] if "(Open MPI) 5." in version else [])]


def start_ranks(ranks, *words, env=None):
    if why_no_mpi():
        pytest.skip(why_no_mpi())
    command = [*mpirun(), "--oversubscribe", "--bind-to", "none", "-n", ranks, PROGRAM, *words, "--mpi"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = clean_environment(MPI_ENVIRONMENT | (env or {}))
    return subprocess.Popen(list(map(str, command)), env=environment, encoding="utf-8", **pipes)


def run_ranks(ranks, *words, status=0, env=None):
    """Under a real mpirun. `--device cpu,cpu,cpu` runs the same code without MPI, and starts sooner."""
    return finish(start_ranks(ranks, *words, env=env), status)


def write_parts(count, *words):
    parts = [f"part{index}.h5" for index in range(count)]
    for index, part in enumerate(parts):
        run(*words, "--shard", f"{index}/{count}", "-o", part)
    return parts


def run_shards(count, *words, outputs=(), status=0):
    """`outputs` are merge's own words."""
    return run("merge", *reversed(write_parts(count, *words)), *outputs, status=status)


def run_resumed(*words, status=0, most_stops=6, ranks=None):
    """Stops the command at its first chances, and then lets it finish. Returns that run, and how often it stopped."""
    launch = functools.partial(start_ranks, ranks) if ranks else start
    for stops in range(most_stops + 1):
        process = launch(*words, "--checkpoint", "saved", *(["--time-limit", "0s"] if stops < most_stops else []))
        stdout, stderr = process.communicate(timeout=300)
        if process.returncode != RESUMABLE:
            break
        assert Path("saved").exists()
    assert process.returncode == status, stderr
    assert status != 0 or not Path("saved").exists()
    return subprocess.CompletedProcess(process.args, status, stdout, stderr), stops


def run_each_way(words, outputs, device, ranks):
    """Yields whenever the outputs have been written once more. MPI comes last, as it may skip."""
    on_device = [*words, "--device", device]
    yield run_shards(ranks + 1, *on_device, outputs=[*outputs, "--device", device])
    yield run_resumed(*on_device, *outputs, most_stops=2)
    pair = "cpu,cpu" if device == "cpu" else "gpu:0,0"
    yield run_resumed(*words, *outputs, "--device", pair, most_stops=1)
    yield run_ranks(ranks, *on_device, *outputs)


def check_stored_runs(command, words):
    """The command's two shards and its checkpoint in tests/fixtures must lead to the result of a single run."""
    Path("data").symlink_to(DATA)
    shutil.copy(FIXTURES / f"{command}-checkpoint-1", "saved")
    parts = [shutil.copy(FIXTURES / f"{command}-shard-1-{index}.h5", ".") for index in range(2)]
    expected = compute(command, *words)
    for found in compute("merge", *parts), compute(command, *words, "--checkpoint", "saved"):
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-6, atol=1e-12, err_msg=name)
