"""Help, usage errors, options from a file, and defaults from the environment."""

import os
import re
from pathlib import Path

import h5py
import pytest
from support import BAD_USAGE, compute, linked_libraries, refuse, run
from trajectories import PEPTIDE, PEPTIDE_DCD, PEPTIDE_PSF, assert_rmsd, peptide_frames, peptide_masses, svd_rmsd

QUICK = ("rmsd-matrix", *PEPTIDE, "--last", 2)
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_no_cuda_library_is_needed_to_start():
    assert not [name for name in linked_libraries() if re.match(r"lib(cuda|cublas|cufft|nv)", name)]


@pytest.mark.parametrize(
    "subcommand",
    ["rmsd-matrix", "cluster", "sample-sensors", "field-math", "pack-gauge", "check-gauge", "info", "dump"],
)
def test_help(subcommand):
    assert subcommand in run("--help").stdout
    result = run(subcommand, "--help")
    # Newer versions of CLI11 drop the indent.
    assert f"Example: trajfield {subcommand} " in " ".join(result.stdout.split())
    assert not result.stderr
    for option in "--device", "--threads", "--memory", "--device-memory", "--output", "--timings", "--config":
        assert option in result.stdout


@pytest.mark.parametrize("words", [[], ["rmsd"], ["--threads", 2, "rmsd-matrix"]])
def test_a_missing_subcommand(words):
    refuse(*words, status=BAD_USAGE, saying=["rmsd-matrix", "--help"])


@pytest.mark.parametrize(
    "words",
    [
        "--frobnicate",
        "--step 0",
        "--step 1.5",
        "--first -1",
        "--first 3",
        "--threads 0",
        "--memory lots",
        "--device cuda",
        "--precision single",
        "--compress 10",
        "--condensed --neighbors 1",
        "--mass-weighted --weights w.txt",
        "--dump rmsd",
    ],
)
def test_bad_usage_names_the_option(words):
    refuse(*QUICK, *words.split(), env=NO_GPU, status=BAD_USAGE, saying=[words.split()[0]])


def test_a_misspelt_option_gets_a_hint():
    refuse(*QUICK, "--neighbours", 1, status=BAD_USAGE, saying=["--neighbours", "did you mean --neighbors?"])


def test_a_selection_without_quotes_gets_a_hint():
    refuse("rmsd-matrix", PEPTIDE_DCD, "--select", "name", "CA", status=BAD_USAGE, saying=["'CA'", "quotes"])
    os.symlink(PEPTIDE_DCD, "run")
    run("rmsd-matrix", "--select", "all", "run", "--last", 1, "--device", "cpu")


def test_auto_falls_back_to_the_cpu_and_gpu_does_not():
    assert "running on CPU" in run(*QUICK, env=NO_GPU).stderr
    refuse(*QUICK, "--device", "gpu", env=NO_GPU, saying=["no GPU", "--device cpu"])


def test_quiet_and_verbose():
    assert not run(*QUICK, "--device", "cpu", "-q").stderr
    assert "debug: " not in run(*QUICK, "--device", "cpu").stderr
    assert "debug: " in run(*QUICK, "--device", "cpu", "-v").stderr


def threads(*words, **options):
    return int(re.search(r"with (\d+) thread", run(*QUICK, "--device", "cpu", *words, **options).stderr)[1])


def test_thread_count():
    allowed = os.sched_getaffinity(0)
    assert threads() == len(allowed)
    assert threads(preexec_fn=lambda: os.sched_setaffinity(0, {min(allowed)})) == 1
    assert threads(env={"SLURM_CPUS_PER_TASK": "1"}) == 1
    assert threads(env={"SLURM_CPUS_PER_TASK": str(len(allowed) + 1)}) == len(allowed)
    assert threads(env={"SLURM_CPUS_PER_TASK": "1", "OMP_NUM_THREADS": "3"}) == 3
    assert threads("--threads", 5, env={"OMP_NUM_THREADS": "3"}) == 5


def test_the_default_memory_follows_slurm():
    log = run(*QUICK, "--device", "cpu", "--threads", 1, "-v", env={"SLURM_MEM_PER_NODE": "400"}).stderr
    assert float(re.search(r"buffers may take ([\d.]+) MiB", log)[1]) < 400


def test_options_from_a_file_yield_to_the_command_line():
    Path("run.toml").write_text(f"""
        device = "cpu"
        [rmsd-matrix]
        trajectory = ['{PEPTIDE_DCD}']
        top = '{PEPTIDE_PSF}'
        select = "protein"  # Without the water.
        mass-weighted = true
        step = 2
        [dump]
        table = true
    """)
    result = compute("rmsd-matrix", "--config", "run.toml", "--step", 20)
    assert_rmsd(result["rmsd"], svd_rmsd(peptide_frames()[::20], weights=peptide_masses()))
    with h5py.File("result.h5") as file:
        assert "--mass-weighted" in file.attrs["command"]


@pytest.mark.parametrize("line", ["stripe = 2", "no-fit = 3", "step = 0", "memory = 'lots'"])
def test_a_fault_in_the_options_file_is_located(line):
    Path("run.toml").write_text(f"device = 'cpu'\n{line}\n")
    words = (*QUICK, "--neighbors", 1, "--config", "run.toml")
    refuse(*words, status=BAD_USAGE, saying=["'run.toml', line 2", line.split()[0]])


def test_a_typed_option_wins_over_a_key_that_it_excludes():
    Path("run.toml").write_text("condensed = true\n")
    result = compute(*QUICK, "--device", "cpu", "--neighbors", 1, "--config", "run.toml")
    assert result["neighbors/index"].shape == (3, 1)


def test_the_options_file_may_hold_what_a_typed_option_needs():
    Path("run.toml").write_text(f"against = '{PEPTIDE_DCD}'\n")
    result = compute(*QUICK, "--device", "cpu", "--against-top", PEPTIDE_PSF, "--config", "run.toml")
    assert result["rmsd"].shape == (3, 130)
    Path("run.toml").write_text("step = 2\n")
    refuse(*QUICK, "--against-top", PEPTIDE_PSF, "--config", "run.toml", status=BAD_USAGE, saying=["--against"])


def test_the_options_file_is_not_overwritten():
    Path("options.txt").write_text("device = 'cpu'\n")
    for output in ["-o", "options.txt"], ["--dump", "rmsd=./options.txt"]:
        refuse(*QUICK, "--config", "options.txt", *output, status=BAD_USAGE, saying=["options.txt", "input"])
