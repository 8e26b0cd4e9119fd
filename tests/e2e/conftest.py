import functools
import os
import shutil

import pytest

pytest.register_assert_rewrite(
    "electrostatics", "sharing", "slurm", "structures", "support", "trajectories", "trajectory_files"
)

from electrostatics import Cases  # noqa: E402
from support import ROOT, run  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Tests name their files without a folder. Some are large, so none is kept."""
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.iterdir():
        remove = shutil.rmtree if path.is_dir() and not path.is_symlink() else os.unlink
        remove(path)


@functools.cache
def why_no_gpu():
    facts = run("info").stdout
    return facts.partition(" none: ")[2].strip()


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """A value for --device. Starting a GPU takes a while, so only tests of what it computes ask for this."""
    if request.param == "gpu" and why_no_gpu():
        stop = pytest.fail if os.environ.get("TRAJFIELD_REQUIRE_GPU") == "1" else pytest.skip
        stop(f"there is no GPU: {why_no_gpu()}")
    return request.param


@pytest.fixture
def cpu_by_default(monkeypatch):
    """For many short runs that test files and messages. A GPU starts only about ten programs a second."""

    def complete(words):
        has_device = words and words[0] in {"rmsd-matrix", "cluster", "field-math", "sample-sensors", "pack-gauge"}
        return (words[0], "--device", "cpu", *words[1:]) if has_device and "--device" not in words else words

    monkeypatch.setattr("support.complete", complete)


@pytest.fixture(scope="session")
def reference():
    """The folder of files that other programs wrote, with their expected values."""
    folder = ROOT / os.environ.get("TRAJFIELD_REFERENCE_DIR", "../shared/reference")
    if not folder.is_dir():
        pytest.skip(f"the reference files are not in {folder}; set TRAJFIELD_REFERENCE_DIR")
    return folder


@pytest.fixture(scope="session")
def pme_cases(reference):
    return Cases(reference / "pme")
