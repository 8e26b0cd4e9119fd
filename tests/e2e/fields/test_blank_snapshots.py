"""HDF5 series that were closed properly, and in which only the values show what was never written."""

import shutil

import h5py
import numpy as np
import pytest
from acoustics import sense
from field_math import command, table
from support import FIXTURES, read_hdf5, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")

SERIES = "--time-axis", 0
MEAN = ["m = mean(time_mean(p))"]
STYLES = [{}, dict(chunks=(50, 4, 4, 4)), dict(chunks=(100, 2, 4, 4), compression="gzip"), dict(fillvalue=-1)]


def write(style=(), **series):
    """Each is the value of every snapshot, or None for one that is not written."""
    with h5py.File("in.h5", "w") as file:
        for name, values in series.items():
            if name == "time":
                file[name] = values
                continue
            dataset = file.create_dataset(name, (len(values), 4, 4, 4), "f4", **dict(style))
            for step, value in enumerate(values):
                if value is not None:
                    dataset[step] = value
        file["x"] = np.arange(100.0) + 1


def mean(*options):
    return table(["in.h5"], MEAN, *SERIES, *options)["m"][0]


def sensor_mean(*options):
    return sense("in.h5:/p", "--record", "mean", *options)["p_mean/1"].mean()


@pytest.mark.parametrize("style", STYLES)
def test_a_blank_end_is_left_out(style):
    write(style, p=[1] * 60 + [None] * 40, u=[2] * 61 + [None] * 39, w=[0] * 60 + [None] * 40)
    assert mean() == sensor_mean() == 1
    assert "--keep-unwritten" in run(*command(["in.h5"], MEAN), *SERIES).stderr
    refuse(*command(["in.h5"], ["mean(p)"]), saying=["first 60 of the 100", "--time-axis 0"])
    kept = pytest.approx(0.6 + 0.4 * style.get("fillvalue", 0))
    assert mean("--keep-unwritten") == kept
    assert sensor_mean("--keep-unwritten") == kept


@pytest.mark.parametrize("style", STYLES)
def test_a_blank_hole_is_refused(style):
    write(style, p=[1] * 45 + [None] * 10 + [1] * 45)
    for words in [*command(["in.h5"], MEAN), *SERIES], ["sample-sensors", "in.h5:/p", "--p_rms"]:
        refuse(*words, saying=["snapshot 45 of 'in.h5:/p'", "--keep-unwritten"])
    assert mean("--keep-unwritten") == pytest.approx(0.9 + 0.1 * style.get("fillvalue", 0))


def test_a_blank_end_with_all_its_times_is_left_to_the_user():
    write(p=[1] * 6 + [None] * 4, time=np.arange(10.0))
    refuse(*command(["in.h5"], MEAN), *SERIES, saying=["last 4 of the 10", "--keep-unwritten", "--drop-unwritten"])
    assert (mean("--drop-unwritten"), mean("--keep-unwritten")) == (1, pytest.approx(0.6))


@pytest.mark.parametrize("burst", [np.sin(0.6 * np.arange(40)) * np.hanning(40), [0, 0, 0, 1, -1, 1, -1]])
def test_the_silence_after_a_burst_is_not_dropped_unasked(burst):
    write(p=[*burst, *[0] * 20])
    refuse("sample-sensors", "in.h5:/p", "--p_rms", saying=["--keep-unwritten", "--drop-unwritten"])


def test_a_decay_that_was_cut_short_is_no_burst():
    values = np.exp(-np.arange(12) / 2)
    write(p=[*values, *[None] * 8])
    assert mean() == pytest.approx(values.mean())


def test_the_unmapped_end_of_a_virtual_dataset():
    write(p=[1, 2, 3])
    layout = h5py.VirtualLayout((5, 4, 4, 4), "f4")
    layout[:3] = h5py.VirtualSource("in.h5", "p", (3, 4, 4, 4))
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("p", layout)
    assert table(["virtual.h5"], MEAN, *SERIES)["m"] == [2] * 3


def test_a_field_that_is_switched_off_ends_with_the_others():
    write(p=[1] * 3 + [0] * 3 + [None] * 4, u=[1] * 6 + [None] * 4)
    assert mean() == 0.5


PULSE = [(np.arange(64) < count).reshape(4, 4, 4) for count in (48, 32, 16, 0, 0)]


@pytest.mark.parametrize(
    "series",
    [
        dict(p=[0] * 5),
        dict(p=[0, 0, 0, 1, 1]),
        dict(p=[-2, -1, 0, 1, 3]),
        dict(p=[1, 1e-20, 1e-40, 0, 0]),
        dict(p=PULSE),
        dict(p=[1, 0, 1, 0, 0], u=[1] * 5),
        dict(p=[1, 1, 0, 0, 0], style=dict(chunks=(2, 4, 4, 4))),
    ],
)
def test_real_zeros_count(series):
    write(**series)
    expected = pytest.approx(np.mean(series["p"]))
    assert mean() == expected
    assert sensor_mean() == expected


def test_the_first_releases_work_on_unwritten_snapshots_is_redone():
    """The fixtures are from this command of 0.1.0, whose result was 0.6."""
    shutil.copy(FIXTURES / "hdf5-never-written" / "killed.h5", ".")
    shutil.copy(FIXTURES / "unwritten-format-1.checkpoint", "saved")
    parts = [shutil.copy(path, ".") for path in sorted(FIXTURES.glob("unwritten-format-1.part?.h5"))]
    words = ["field-math", "killed.h5", *SERIES, "-e", "m = time_mean(mean(p))"]
    for resuming in ["merge", *parts], [*words, "--checkpoint", "saved"]:
        log = run(*resuming, "-o", "result.h5").stderr
        assert "from trajfield 0.1.0" in log and "redone" in log
        assert (read_hdf5("result.h5")["m"] == 1).all()
