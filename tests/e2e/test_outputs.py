"""Formats, provenance, pipes and signals, with rmsd-matrix as the source of results."""

import csv
import os
import resource
import shlex
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import BAD_USAGE, finish, folder_state, read_hdf5, refuse, run, start
from trajectories import PEPTIDE, assert_rmsd, peptide_frames, protein_like, svd_rmsd, write_dataset, write_dcd

RMSD = ("rmsd-matrix", "--device", "cpu")
SAMPLE = (*RMSD, *PEPTIDE, "--step", 10)


@pytest.fixture(scope="module")
def expected():
    return svd_rmsd(peptide_frames()[::10])


@pytest.fixture
def long_run():
    """Its text is far more than a pipe holds, so the command cannot end before its reader lets it."""
    return *RMSD, write_dcd("long.dcd", protein_like(1_000, 4))


def test_stdout_holds_only_the_table(expected):
    result = run(*SAMPLE, "-v", "--timings", env={"LC_ALL": "de_DE.UTF-8"})
    lines = result.stdout.splitlines()
    assert_rmsd(np.loadtxt(lines), expected)
    assert all(line.startswith("#") for line in lines[:-13])
    assert lines[-14].split() == ["#", *(f"frame_{n}" for n in range(0, 130, 10))]
    assert "compute" in result.stderr


def test_every_format_holds_the_same_matrix(expected):
    outputs = [word for extension in ("h5", "npy", "txt", "tsv", "csv") for word in ("-o", f"a.{extension}")]
    assert not run(*SAMPLE, *outputs).stdout
    matrix = read_hdf5("a.h5")["rmsd"]
    assert_rmsd(matrix, expected)
    assert np.load("a.npy").dtype == np.float32
    assert np.array_equal(np.load("a.npy"), matrix)
    with open("a.csv", newline="") as file:
        names, *rows = csv.reader(file)
    assert names == [f"frame_{n}" for n in range(0, 130, 10)]
    for table in np.loadtxt("a.txt"), np.loadtxt("a.tsv", delimiter="\t"), np.array(rows, float):
        np.testing.assert_allclose(table, matrix, rtol=0, atol=1e-6)


def test_neighbors_as_npy():
    run(*SAMPLE, "--neighbors", 2, "-o", "a.npy", "-o", "a.h5")
    for field in "index", "rmsd":
        assert np.array_equal(np.load("a.npy")[field], read_hdf5("a.h5")[f"neighbors/{field}"])


def test_dumps():
    printed = run(*SAMPLE, "-o", "a.h5", "--dump", "rmsd=-", "--dump", "frames=frames.txt").stdout
    values = read_hdf5("a.h5")["rmsd"].ravel()
    assert printed == "".join(f"{value:f}\n" for value in values)
    assert Path("frames.txt").read_text() == "".join(f"{n}\n" for n in range(0, 130, 10))
    exact = run(*SAMPLE, "--dump", "rmsd=-", "--dump-exact").stdout
    assert np.array_equal(np.array(exact.split(), "f4"), values)


def png_pixels(path):
    """The filtered rows, once each chunk has passed its checksum."""
    content = Path(path).read_bytes()
    assert content[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, offset = {}, 8
    while offset < len(content):
        (size,) = struct.unpack_from(">I", content, offset)
        chunk = content[offset + 4 : offset + 8 + size]
        assert struct.unpack_from(">I", content, offset + 8 + size) == (zlib.crc32(chunk),)
        chunks[chunk[:4]] = chunks.get(chunk[:4], b"") + chunk[4:]
        offset += 12 + size
    assert b"IEND" in chunks
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    assert min(width, height) > 400
    return np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)


@pytest.mark.parametrize("options", [["--last", 0], ["--neighbors", 3], ["--against", PEPTIDE[0]]])
def test_heat_maps_are_valid(options):
    run(*SAMPLE, *options, "-o", "a.png")
    assert png_pixels("a.png").any()


def test_a_condensed_matrix_is_drawn_whole():
    run(*SAMPLE, "-o", "a.png")
    run(*SAMPLE, "--condensed", "-o", "b.png")
    assert np.array_equal(png_pixels("a.png"), png_pixels("b.png"))


def test_provenance_and_units():
    words = [*map(str, SAMPLE), "-o", "it's here.h5"]
    run(*words, env={"SLURM_JOB_ID": "4711"})
    with h5py.File("it's here.h5") as file:
        assert file.attrs["program"] == "trajfield"
        assert run("--version").stdout.split() == ["trajfield", file.attrs["version"]]
        assert file.attrs["format_version"] == 1
        assert shlex.split(file.attrs["command"]) == ["trajfield", *words]
        assert file.attrs["device"].startswith("CPU")
        assert file.attrs["slurm_job_id"] == "4711"
        assert file.attrs["selection"] == "protein"
        assert {name: file[name].attrs["units"] for name in file} == {"rmsd": "angstrom", "frames": "1", "time": "ps"}
        assert file["rmsd"].compression is None


def test_compression_changes_no_value():
    run(*SAMPLE, "-o", "a.h5")
    run(*SAMPLE, "-o", "b.h5", "--compress", 4)
    with h5py.File("b.h5") as file:
        assert file["rmsd"].compression == "gzip"
        assert np.array_equal(file["rmsd"], read_hdf5("a.h5")["rmsd"])


def test_a_closed_pipe_is_silent(long_run):
    process = start(*long_run, "-q")
    assert process.stdout.readline().startswith("#")
    process.stdout.close()
    assert not finish(process).stderr


def test_a_closed_pipe_does_not_stop_other_outputs(long_run):
    process = start(*long_run, "-o", "-", "-o", "a.npy")
    process.stdout.readline()
    process.stdout.close()
    finish(process)
    assert np.load("a.npy")[-1, :-1].all()


@pytest.mark.parametrize(("name", "load"), [("pipe", np.loadtxt), ("pipe.h5", lambda path: read_hdf5(path)["rmsd"])])
def test_a_named_pipe_is_written_in_place(expected, name, load):
    os.mkfifo(name)
    with open("copy", "wb") as copy:
        reader = subprocess.Popen(["cat", name], stdout=copy)
    try:
        run(*SAMPLE, "-o", name)
        assert Path(name).is_fifo()
        finish(reader)
    finally:
        reader.kill()
    assert_rmsd(load("copy"), expected)


def test_a_failed_run_leaves_older_outputs_alone():
    frames = protein_like(300, 5)
    frames[-1, 0, 0] = np.nan
    for name in "a.h5", "a.txt":
        Path(name).write_text("older")
    refuse(*RMSD, write_dcd("a.dcd", frames), "-o", "a.h5", "-o", "a.txt", "-o", "a.png", saying=["frame 299"])


def test_a_full_disk_fails_every_output():
    refuse(*SAMPLE, "-o", "a.h5", "-o", "/dev/full", saying=["/dev/full", "No space left"])
    with open("/dev/full", "w") as full:
        refuse(*SAMPLE, stdout=full, saying=["standard output", "No space left"])


@pytest.mark.parametrize("output", [["a.npy"], ["a.png"], ["a.h5", "--compress", 1]])
def test_a_file_size_limit(output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    refuse(*RMSD, *PEPTIDE, "-o", *output, preexec_fn=limit, saying=[f"'{output[0]}'"])


@pytest.mark.parametrize("output", ["run.h5", "./run.h5", "link.h5", "other.h5", "weights.txt"])
def test_an_output_that_is_an_input(output):
    for name in "run.h5", "other.h5":
        write_dataset(name, protein_like(3, 2))
    os.symlink("run.h5", "link.h5")
    Path("weights.txt").write_text("1\n2\n")
    inputs = ("run.h5:/positions", "--against", "other.h5", "--weights", "weights.txt")
    refuse(*RMSD, *inputs, "-o", output, status=BAD_USAGE, saying=[output, "input"])


def test_outputs_that_cannot_be_written():
    refuse(*SAMPLE, "-o", "a.xlsx", status=BAD_USAGE, saying=["'a.xlsx'", ".csv"])
    refuse(*SAMPLE, "-o", "a.h5", "-o", "missing/a.png", saying=["'missing/a.png'", "directory"])
    refuse(*SAMPLE, "--dump", "energy=-", status=BAD_USAGE, saying=["'energy'", "rmsd"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_leaves_no_litter(long_run, number):
    Path("a.h5").write_text("older")
    before = folder_state()
    # A background job inherits SIGINT as ignored, and nohup SIGHUP.
    process = start(*long_run, "-o", "-", "-o", "a.h5", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    while process.stdout.readline().startswith("#"):
        pass
    process.send_signal(number)
    finish(process, status=-number)
    assert folder_state() == before
