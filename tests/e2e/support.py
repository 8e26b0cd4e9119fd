"""Runs the built command as a user would, and finds the files that tests share."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "data"
FIXTURES = ROOT / "tests" / "fixtures"
PROGRAM = Path(os.environ.get("TRAJFIELD_PROGRAM", ROOT / "build/release/bin/trajfield")).resolve()

FAILURE = 1
BAD_USAGE = 2

# Only there to end a hang.
TIMEOUT_SECONDS = 300


def clean_environment(extra=None):
    """The caller's, without what would make a test inside a batch job differ from one outside."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM_", "OMP_"))}
    return kept | (extra or {})


def complete(words):
    """The fixture `cpu_by_default` replaces this."""
    return words


def start(*words, env=None, **options):
    words = complete(words)
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([PROGRAM, *map(str, words)], env=clean_environment(env), encoding="utf-8", **options)


def finish(process, status=0):
    """Waits for the process to end with that status, and returns it with what it printed."""
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    if process.returncode == FAILURE != status and "raise --memory" in (stderr or ""):
        skip_under_sanitizers()
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def run(*words, status=0, **options):
    return finish(start(*words, **options), status)


def refuse(*words, status=FAILURE, saying=(), **options):
    """The command must give one error that holds each of `saying`, print no data and leave the folder as it was."""
    before = folder_state()
    result = run(*words, status=status, **options)
    assert not result.stdout
    assert result.stderr.count("trajfield: error: ") == 1, result.stderr
    message = result.stderr.partition("trajfield: error: ")[2]
    for part in saying:
        assert part in message
    assert folder_state() == before
    return message


def folder_state():
    """Hidden files included."""
    return {entry.name: (entry.inode(), entry.stat().st_size, entry.stat().st_mtime_ns) for entry in os.scandir()}


def read_hdf5(path):
    """Every dataset, by its path without the leading slash."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def compute(*words, **options):
    """The datasets that the command writes."""
    run(*words, "-o", "result.h5", **options)
    return read_hdf5("result.h5")


def peak_memory_bytes(result):
    """From --timings. The child's resource usage would not do: it starts from the peak of this process."""
    skip_under_sanitizers()
    number, unit = re.search(r"peak memory +([\d.]+) ([KMG])iB", result.stderr).groups()
    return float(number) * 1024 ** (1 + "KMG".index(unit))


def linked_libraries():
    listing = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    return [line.split()[0] for line in listing.splitlines()]


@functools.cache
def is_sanitized():
    return re.search(rb"__[at]san_init", PROGRAM.read_bytes()) is not None


def skip_under_sanitizers():
    if is_sanitized():
        pytest.skip("a sanitizer takes memory of its own")


def need_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
