"""Ranks, shards and checkpoints, as rmsd-matrix uses them. Other subcommands test only how their own work splits."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from sharing import RESUMABLE, run_ranks, run_resumed, run_shards, write_parts
from support import BAD_USAGE, DATA, FAILURE, FIXTURES, compute, read_hdf5, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")

JOBS = {
    "matrix": [],
    "condensed": ["--condensed"],
    "neighbors": ["--neighbors", 5],
    "against": ["--against", "other.h5", "--mass-weighted=false"],
    "neighbors_against": ["--against", "other.h5", "--neighbors", 3],
}


@pytest.fixture(autouse=True)
def trajectories():
    random = np.random.default_rng(8)
    for name, frames in {"run.h5": 333, "other.h5": 70}.items():
        with h5py.File(name, "w") as file:
            file["x"] = random.normal(size=(frames, 12, 3)).astype("f4") * 3


def job(name="matrix"):
    return ["rmsd-matrix", "run.h5", *JOBS[name]]


def assert_same(expected, path="shared.h5"):
    """In float64, which so small a job uses, no cut changes a bit."""
    found = read_hdf5(path)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, err_msg=name)


@pytest.mark.parametrize("name", JOBS)
def test_every_way_of_sharing_gives_the_single_runs_result(name, device):
    words = [*job(name), "--device", device]
    expected = compute(*words)
    for count in (2, 7) if device == "cpu" else (2,):  # Each start of CUDA takes a while.
        run(*job(name), "--device", ",".join(["gpu:0" if device == "gpu" else "cpu"] * count), "-o", "shared.h5")
        assert_same(expected)
        run_shards(count, *words, outputs=["-o", "merged.h5"])
        assert_same(expected, "merged.h5")
    _, stops = run_resumed(*words, "-o", "resumed.h5", most_stops=2)
    assert stops == 2
    assert_same(expected, "resumed.h5")


@pytest.mark.parametrize(("ranks", "name"), [(2, "matrix"), (3, "neighbors"), (4, "condensed")])
def test_mpi_ranks_give_the_single_runs_result(ranks, name, device):
    words = [*job(name), "--device", device, *(["--last", 99] if ranks == 4 else [])]  # Two tiles for four ranks.
    result = run_ranks(ranks, *words, "-o", "shared.h5")
    assert f"the first of {ranks} processes" in result.stderr
    assert_same(compute(*words))


@pytest.mark.parametrize("name", ["matrix", "neighbors"])
@pytest.mark.slow
def test_a_small_budget_streams_and_spills_but_changes_nothing(name):
    with h5py.File("run.h5", "w") as file:
        file["x"] = np.random.default_rng(1).normal(size=(1500, 150, 3)).astype("f4")
    words = [*job(name), "--precision", "double", "--threads", 2]
    result = run(*words, "--device", "cpu,cpu", "--memory", "48M", "-v", "-o", "shared.h5")
    assert "streamed frames" in result.stderr
    assert_same(compute(*words))


def test_a_checkpoint_passes_between_numbers_of_ranks_and_into_a_shard():
    words = job("neighbors")
    saving = ["--checkpoint", "saved", "-o", "shared.h5"]
    run(*words, *saving, "--time-limit", "0s", status=RESUMABLE)
    run_ranks(2, *words, *saving, "--time-limit", "0s", status=RESUMABLE)
    assert "resuming" in run("rmsd-matrix", *saving, "--neighbors=5", "./run.h5", "--device", "cpu,cpu,cpu").stderr
    assert_same(compute(*words))
    for shard in range(2):
        run_resumed(*words, "--shard", f"{shard}/2", "-o", f"part{shard}.h5")
    run("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert_same(compute(*words), "merged.h5")


@pytest.mark.slow
def test_text_and_pictures_come_once_and_whole():
    def rows(result):
        return [line for line in result.stdout.splitlines() if not line.startswith("#")]

    expected = rows(run(*job(), "-o", "-", "-o", "one.png"))
    assert rows(run_resumed(*job())[0]) == expected
    assert rows(run(*job(), "--device", "cpu,cpu,cpu")) == expected
    assert rows(run_shards(2, *job(), outputs=["-o", "-", "-o", "two.png"])) == expected
    assert Path("one.png").read_bytes() == Path("two.png").read_bytes()


@pytest.mark.slow
def test_shards_of_a_triangle_are_balanced():
    with h5py.File("run.h5", "w") as file:
        file["x"] = np.random.default_rng(1).normal(size=(3000, 3, 3)).astype("f4")
    sizes = [os.path.getsize(part) for part in write_parts(3, *job())]
    assert max(sizes) < 1.15 * min(sizes)
    assert sum(sizes) < 1.05 * 4 * 3000**2 / 2


def test_merge_refuses_parts_that_are_missing_repeated_mismatched_or_damaged():
    parts = write_parts(4, *job())
    run(*job("condensed"), "--shard", "1/4", "-o", "condensed.h5")
    run(*job(), "--shard", "1/5", "-o", "fifth.h5")
    shutil.copy(parts[1], "damaged.h5")
    with h5py.File("damaged.h5", "r+") as file:
        file["records"][500] ^= 1
    for second, saying in [
        ([], "I = 1"),
        ([parts[1], parts[1]], "1/4 is repeated"),
        (["condensed.h5"], "--condensed"),
        (["fifth.h5"], "one of 5 shards"),
        (["other.h5"], "'other.h5' is not a part"),
        (["damaged.h5"], "'damaged.h5' is damaged"),
    ]:
        refuse("merge", parts[0], *second, *parts[2:], "-o", "merged.h5", saying=[saying])
    refuse("merge", parts[1], saying=["3 of the 4 parts", "I = 0,2-3"])
    refuse("merge", *parts, "-o", parts[0], status=BAD_USAGE, saying=["one of the parts"])
    os.rename("other.h5", "run.h5")
    refuse("merge", *parts, saying=["'run.h5' when it had other contents"])


def test_merge_finds_the_inputs_from_elsewhere(tmp_path_factory):
    expected = compute(*job())
    parts = [Path(part).resolve() for part in write_parts(2, *job())]
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    run("merge", *parts, "-o", "shared.h5", cwd=elsewhere)
    assert_same(expected, elsewhere / "shared.h5")
    shutil.move("run.h5", elsewhere)
    refuse("merge", *parts, saying=["cannot find 'run.h5'", "--inputs"])
    run("merge", *parts, "--inputs", elsewhere, "-o", "shared.h5")
    assert_same(expected)


def test_a_checkpoint_of_another_job_is_refused_and_kept():
    saving = ["--checkpoint", "saved"]
    run(*job(), *saving, "--time-limit", "0s", "-o", "shared.h5", status=RESUMABLE)
    saving += ["-o", "shared.h5"]
    refuse(*job("condensed"), *saving, saying=["other options", "delete it"])
    refuse("rmsd-matrix", "other.h5", *saving, saying=["'run.h5', which is not the same as 'other.h5'"])
    refuse(*job(), *saving, "--shard", "0/2", saying=["the whole job"])
    refuse(*job(), "--checkpoint", "other.h5", saying=["is not a checkpoint"])
    whole = Path("saved").read_bytes()
    for damaged, saying in [(whole[:-100], "copy it afresh"), (whole[:900] + b"x" + whole[901:], "is damaged")]:
        Path("saved").write_bytes(damaged)
        refuse(*job(), *saving, saying=[saying])
    Path("saved").write_bytes(whole + b"what a kill cut short")
    run(*job(), *saving)
    assert_same(compute(*job()))


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        (["--shard", "2/2", "-o", "a.h5"], "I from 0"),
        (["--shard", "0/2"], "-o part0.h5"),
        (["--shard", "0/2", "-o", "a.png"], "HDF5"),
        (["--shard", "0/2", "-o", "run.h5"], "would destroy"),
        (["--time-limit", "1h"], "--checkpoint"),
        (["--checkpoint", "c", "--time-limit", "90"], "with units"),
        (["--checkpoint", "a.h5", "-o", "./a.h5"], "both an output and the checkpoint"),
        (["--device", "gpu:0,"], "not a device"),
    ],
)
def test_options_that_do_not_go_together(words, saying):
    refuse(*job(), *words, status=BAD_USAGE, saying=[saying])


def test_one_ranks_error_ends_the_job_with_one_message():
    with h5py.File("run.h5", "r+") as file:
        file["x"][300, 0, 0] = np.nan  # With --against, only the last rank reads that row.
    Path("shared.h5").write_text("older")
    words = [*job("against"), "-o", "shared.h5"]
    refuse(*words, "--device", "cpu,cpu,cpu", saying=["rank 2: ", "300"])
    for extra, status, saying in [([], FAILURE, "rank 2: "), (["--frist", 1], BAD_USAGE, "did you mean --first")]:
        stderr = run_ranks(3, *words, *extra, status=status).stderr
        assert stderr.count("trajfield: error: ") == 1
        assert saying in stderr
    assert sorted(os.listdir()) == ["other.h5", "run.h5", "shared.h5"]
    assert Path("shared.h5").read_text() == "older"


@pytest.mark.parametrize(("name", "words"), [("matrix", []), ("neighbors", ["--neighbors", 2])])
def test_stored_parts_and_checkpoints_still_open(name, words):
    words = ["rmsd-matrix", DATA / "peptide.dcd", "--select", "index 0 to 29", *words]
    expected = compute(*words)
    run("merge", *FIXTURES.glob(f"rmsd-{name}-format-1.part?.h5"), "-o", "merged.h5")
    shutil.copyfile(FIXTURES / f"rmsd-{name}-format-1.checkpoint", "saved")
    assert "resuming" in run(*words, "--checkpoint", "saved", "-o", "resumed.h5").stderr
    for path in ("merged.h5", "resumed.h5"):
        for array, values in read_hdf5(path).items():
            np.testing.assert_allclose(values, expected[array], atol=1e-5)


def test_info_names_the_job_of_a_checkpoint():
    stopping = ["--checkpoint", "saved", "--time-limit", "0s"]
    run(*job("neighbors"), "--shard", "0/2", *stopping, "-o", "p.h5", status=RESUMABLE)
    facts = json.loads(run("info", "saved", "--json").stdout)
    assert (facts["format"], facts["job"]) == ("checkpoint", "trajfield rmsd-matrix run.h5 --neighbors 5 --shard 0/2")
    Path("cut").write_bytes(Path("saved").read_bytes()[:-1])
    refuse("info", "cut", saying=["the checkpoint 'cut' has"])


def test_a_pipe_is_refused_where_several_processes_would_read_it():
    os.mkfifo("weights")
    refuse(*job(), "--weights", "weights", "--device", "cpu,cpu", status=BAD_USAGE, saying=["save it to a file"])


def test_the_advice_for_a_small_budget_says_when_devices_divide_it():
    words = ["check-gauge", DATA / "su3.nersc", "--memory", "2M", "--device"]
    assert "each of" not in refuse(*words, "cpu", saying=["raise --memory"])
    refuse(*words, "cpu,cpu", saying=["raise --memory", "(that is for each of the 2 devices)"])


def test_ranks_without_the_flag_are_warned():
    result = run(*job(), "-o", "a.h5", env={"OMPI_COMM_WORLD_SIZE": "4", "PMIX_RANK": "0"})
    assert "each of the 4 ranks runs this whole command; add --mpi" in result.stderr


@pytest.mark.parametrize("kind", ["link", "virtual"])
def test_the_files_behind_an_input_belong_to_the_job(kind):
    with h5py.File("front.h5", "w") as file:
        if kind == "link":
            file["x"] = h5py.ExternalLink("run.h5", "/x")
        else:
            layout = h5py.VirtualLayout((333, 12, 3), "f4")
            layout[:] = h5py.VirtualSource("run.h5", "x", layout.shape)
            file.create_virtual_dataset("x", layout)
    parts = write_parts(2, "rmsd-matrix", "front.h5:/x")
    run("merge", *parts, "-o", "shared.h5")
    assert_same(compute(*job()))
    with h5py.File("run.h5", "r+") as file:
        file["x"][7, 0, 0] += 1
    refuse("merge", *parts, saying=["run.h5' when it had other contents"])


def test_inputs_that_name_their_fields_may_not_swap_names():
    np.save("u.npy", np.ones((4, 3)))
    np.save("v.npy", np.zeros((4, 3)))
    words = ["--time-axis", 0, "-e", "s = sum(u)", "--checkpoint", "saved"]
    run("field-math", "u.npy", "v.npy", *words, "--time-limit", "0s", "-o", "s.txt", status=RESUMABLE)
    for old, new in ("u.npy", "w.npy"), ("v.npy", "u.npy"), ("w.npy", "v.npy"):
        os.rename(old, new)
    refuse("field-math", "v.npy", "u.npy", *words, "-o", "s.txt", saying=["other options or files"])
