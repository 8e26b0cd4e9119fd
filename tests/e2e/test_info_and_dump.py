"""info and dump, also on a result that an earlier release wrote."""

import json
import os

import h5py
import numpy as np
import pytest
from support import BAD_USAGE, FAILURE, FIXTURES, compute, finish, refuse, run, start
from trajectories import PEPTIDE_DCD, PEPTIDE_PSF

# These stand for the files that users have kept. Never write them again; add another when the layout changes.
STORED_RESULT = FIXTURES / "rmsd-matrix-format-1.h5"
STORED_CONDENSED = FIXTURES / "rmsd-matrix-condensed-format-1.h5"


def describe(*paths, **options):
    return [json.loads(line) for line in run("info", "--json", *paths, **options).stdout.splitlines()]


@pytest.fixture
def cube():
    values = np.random.default_rng(0).normal(size=(20, 30, 40))
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("group/cube", data=values, chunks=(3, 7, 40), compression="gzip")
    return values


def test_info_reads_a_stored_result():
    (facts,) = describe(STORED_RESULT)
    wanted = {"program": "trajfield", "version": "0.1.0", "format_version": 1, "selection": "protein", "atom_count": 86}
    assert facts["attributes"].items() >= wanted.items()
    assert facts["datasets"]["/rmsd"].items() >= {"shape": [3, 3], "type": "float32", "units": "angstrom"}.items()
    text = run("info", STORED_RESULT).stdout
    assert "float32 [3, 3] in angstrom," in text
    assert "int64 [3]," in text


def test_dump_reads_a_stored_result():
    assert run("dump", f"{STORED_RESULT}:/frames").stdout == "0\n50\n100\n"
    assert run("dump", f"{STORED_RESULT}:/rmsd", "--table", "--namd").stdout.splitlines()[-3:] == [
        "0.000000 5.423331 4.765938",
        "5.423331 0.000000 4.619446",
        "4.765938 4.619446 0.000000",
    ]


@pytest.mark.parametrize("stored", [STORED_RESULT, STORED_CONDENSED])
def test_cluster_reads_a_stored_result(stored):
    result = compute("cluster", "--matrix", stored, "--cutoff", 4.7, "--device", "cpu")
    assert (result["frames"].tolist(), result["labels"].tolist()) == ([0, 50, 100], [1, 0, 0])


def test_info_on_the_sample():
    trajectory, topology = describe(PEPTIDE_DCD, PEPTIDE_PSF)
    assert (trajectory["format"], trajectory["frames"], trajectory["atoms"]) == ("DCD", 130, 1277)
    assert trajectory["cell"] == [24.5, 24.5, 24.5, 90, 90, 90]
    assert (topology["format"], topology["atoms"], topology["residues"]) == ("PSF", 1277, 403)
    assert topology["net_charge"] == pytest.approx(0, abs=1e-4)


def test_info_goes_on_after_a_bad_file():
    assert [facts["frames"] for facts in describe("missing.dcd", PEPTIDE_DCD, status=FAILURE)] == [130]


def test_info_alone_lists_the_build_and_the_devices():
    (facts,) = describe(env={"CUDA_VISIBLE_DEVICES": ""})
    assert facts.keys() >= {"version", "cuda", "hdf5", "cpu", "memory", "gpu"}


def test_dump_a_slice(cube):
    words = ("dump", "a.h5:/group/cube", "--slice", "3,:,0:10")
    assert np.array_equal(np.loadtxt(run(*words).stdout.splitlines()), cube[3, :, :10].ravel())
    assert run(*words, "--namd").stdout == "".join(f"{value:f}\n" for value in cube[3, :, :10].ravel())
    assert np.array_equal(np.loadtxt(run(*words, "--table", "--dump-exact").stdout.splitlines()), cube[3, :, :10])
    run(*words, "-o", "a.npy")
    assert np.array_equal(np.load("a.npy"), cube[3, :, :10])


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_dump_reads_back_exactly(kind):
    random = np.random.default_rng(3)
    values = np.append(1e-7, random.normal(size=500) * 10.0 ** random.integers(-30, 30, 500)).astype(kind)
    with h5py.File("small.h5", "w") as file:
        file["x"] = values
    lines = run("dump", "small.h5:/x").stdout.splitlines()
    assert lines[0] == "1e-07"
    assert np.array_equal(np.loadtxt(lines, dtype=kind), values)


def test_dump_into_a_closed_pipe(cube):
    process = start("dump", "a.h5:/group/cube")
    assert float(process.stdout.readline()) == cube[0, 0, 0]
    process.stdout.close()
    assert not finish(process).stderr


@pytest.mark.usefixtures("cube")
def test_dump_errors():
    refuse("dump", status=BAD_USAGE, saying=["FILE.h5:/path"])
    refuse("dump", "a.h5:/cube", saying=["'a.h5'", "/group/cube"])
    refuse("dump", "a.h5:/group/cube", "-o", "a.h5", status=BAD_USAGE, saying=["'a.h5'", "input"])


def test_dump_finishes_a_text_after_the_reader_of_a_table_has_gone(cube):
    os.mkfifo("pipe.csv")
    process = start("dump", "a.h5:/group/cube", "-o", "all.txt", "-o", "pipe.csv")
    with open("pipe.csv", "rb") as pipe:
        pipe.read(10)
    finish(process)
    np.testing.assert_allclose(np.loadtxt("all.txt"), cube.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("names", "text"),
    [("i r", "2 1"), ("Imag Real", "2 1"), ("re im", "1 2"), ("i q", "1 2"), ("intensity rate", "1 2")],
)
def test_dump_swaps_two_members_only_if_the_imaginary_part_is_first(names, text):
    with h5py.File("a.h5", "w") as file:
        file["z"] = np.array([(1, 2)], [(name, "f8") for name in names.split()])
    assert run("dump", "a.h5:/z", "--dump-exact").stdout.strip() == text


def test_either_spelling_of_the_unit_is_passed_on():
    with h5py.File("a.h5", "w") as file:
        file["u"] = np.arange(4.0)
        file["u"].attrs["unit"] = "m/s"
    run("dump", "a.h5:/u", "-o", "dumped.h5")
    assert describe("dumped.h5")[0]["datasets"]["/u"]["units"] == "m/s"
