"""What each snapshot weighs in field-math's time statistics, and how runs are paired in time."""

from dataclasses import replace

import h5py
import nek
import numpy as np
import pytest
from field_math import command, table
from support import refuse, run

STATISTICS = ["m = time_mean(max(u)); v = time_var(max(u)); field = max(time_mean(u))"]


def write_series(stem, times, steps=None):
    """u is 1, 4, 9 and so on."""
    snapshot = nek.random_snapshot(1, count=2, dimensions=2)
    paths = []
    for n, time in enumerate(times):
        fields = snapshot.fields | {"u": np.full_like(snapshot.fields["u"], (n + 1) ** 2)}
        own = replace(snapshot, fields=fields, time=time, step=steps[n] if steps else n)
        paths.append(nek.write(f"{stem}0.f{n + 1:05}", own))
    return paths


def assert_weights(found, weights):
    u = np.arange(1, len(weights) + 1) ** 2
    mean = np.average(u, weights=weights)
    for name, wanted in dict(m=mean, field=mean, v=np.average((u - mean) ** 2, weights=weights)).items():
        assert found[name] == pytest.approx([wanted] * len(u), rel=1e-13), name


@pytest.mark.parametrize(
    ("stem", "times", "steps", "option", "weights"),
    [
        ("run", [0, 1, 2, 10], None, "auto", [1, 1, 4.5, 4.5]),
        ("run", [10, 1, 0, 2], None, "auto", [4.5, 1, 1, 4.5]),
        ("run", [0, 1, 2, 2, 10], None, "auto", [1, 1, 4.5, 0, 4.5]),
        ("run", [0, 1, 3], None, "auto", [1.25, 1.5, 1.75]),
        ("run", [0, 1, 2, 1, 2, 3], None, "auto", [1, 1, 1, 0, 0, 1]),
        ("run", [1000 + n / 3 for n in range(4)], None, "auto", [1, 1, 1, 1]),
        ("run", [0, 0, 0], None, "auto", [1, 1, 1]),
        ("run", [0, 1, 1, 10], None, "equal", [1, 1, 1, 1]),
        ("run", [1, 2, 7], None, "header", [1, 2, 7]),
        ("avgbox", [10, 10, 10], [1000, 2000, 3000], "auto", [1, 1, 1]),
        ("rmsbox", [10, 10, 5], [1000, 2000, 2500], "auto", [2, 2, 1]),
        ("avgbox", [10, 20, 30], [1000, 3000, 6000], "auto", [1, 2, 3]),
        ("tavg", [10, 30], [0, 1], "auto", [1, 3]),
        ("s01box", [10, 10, 5], [1000, 2000, 2500], "auto", [2, 2, 1]),
        ("avgbox", [0, 10, 10, 5], None, "auto", [0, 2, 2, 1]),
        ("avgflow", [0, 1, 2], None, "auto", [1, 1, 1]),
    ],
)
def test_weights(stem, times, steps, option, weights):
    assert_weights(table(write_series(stem, times, steps), STATISTICS, "--time-weights", option), weights)


def test_uneven_steps_on_each_device(device):
    assert_weights(table(write_series("run", [0, 1, 2, 10]), STATISTICS, "--device", device), [1, 1, 4.5, 4.5])


@pytest.mark.parametrize("inputs", ["in.h5", "u=in.h5:/u"])
@pytest.mark.parametrize("name", ["time", "t"])
def test_an_array_has_the_times_of_its_file(inputs, name):
    with h5py.File("in.h5", "w") as file:
        file["u"] = np.outer([1, 4, 9, 16], np.ones(3))
        file[name] = [0, 1, 2, 10]
    assert_weights(table([inputs], STATISTICS, "--time-axis", 0), [1, 1, 4.5, 4.5])


def test_times_that_do_not_settle_the_weights():
    refuse(*command(write_series("avgflow", [1, 2, 3]), STATISTICS), saying=["rise as a clock's", "--time-weights"])
    twice = write_series("run", [0, 1, 2, 0, 1, 2])
    refuse(*command(twice, STATISTICS), saying=["3 of the 6", "--time-weights equal"])
    assert "warning" not in run(*command(twice, ["max(u)"])).stderr
    refuse(*command(write_series("run", [0, 0]), STATISTICS), "--time-weights", "header", saying=["all 0"])


def test_runs_are_paired_only_at_the_same_times():
    for stem, times in dict(a=[0, 1, 2], b=[0, 1.001, 2.002], c=[0, 2, 4]).items():
        write_series(stem, times)
    assert table(["a0.f*", "o=b0.f*"], ["d = max(u - o_u)"])["d"] == [0, 0, 0]
    refuse(*command(["a0.f*", "o=c0.f*"], ["max(u - o_u)"]), saying=["'c0.f00002' has the time 2", "--pair-by order"])
    assert table(["a0.f*", "o=c0.f*"], ["d = max(u - o_u)"], "--pair-by", "order")["d"] == [0, 0, 0]


def test_an_arrays_own_time_comes_before_its_groups_and_before_t():
    for n, time in enumerate([0, 1, 2, 10.0]):
        with h5py.File(f"step{n}.h5", "w") as file:
            file["run/fluid/p"] = np.full(5, n + 1.0)
            file["run/fluid/p"].attrs["t"] = file["run/fluid"].attrs["time"] = float(n)
            file["run/fluid/p"].attrs["Time"] = time
    found = table(["step?.h5:/run/fluid/p"], ["m = time_mean(mean(p))"], "--device", "cpu")["m"]
    assert found == pytest.approx([np.average([1, 2, 3, 4], weights=[1, 1, 4.5, 4.5])] * 4)


@pytest.mark.parametrize("place", ["/time", "/fluid/time", "/t", "/fluid", "/fluid/p"])
def test_snapshots_are_weighed_by_their_own_times_though_only_the_array_is_named(place):
    for n, time in enumerate([0, 1, 2, 10.0]):
        with h5py.File(f"step{n}.h5", "w") as file:
            file["fluid/p"] = np.full(5, n + 1.0)
            if place in file:
                file[place].attrs["time"] = time
            else:
                file[place] = time
    found = table(["step?.h5:/fluid/p"], ["m = time_mean(mean(p))"])["m"]
    assert found == pytest.approx([np.average([1, 2, 3, 4], weights=[1, 1, 4.5, 4.5])] * 4)
