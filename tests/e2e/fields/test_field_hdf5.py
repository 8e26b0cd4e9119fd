"""HDF5 files that were not finished, or whose numbers are packed, missing or compressed, as inputs of field-math."""

import hashlib
import resource
import subprocess
import sys
from pathlib import Path

import h5py
import nek
import numpy as np
import pytest
from field_math import command, table
from numpy.testing import assert_allclose, assert_array_equal
from sharing import run_each_way
from support import compute, read_hdf5, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")

SERIES = "--time-axis", 0
MEAN = ["m = mean(time_mean(p))"]


def write_steps(path, steps, name="p", shape=(100, 8, 8, 8), mode="w", **style):
    with h5py.File(path, mode) as file:
        dataset = file.create_dataset(name, shape, "f4", **style)
        for step in steps:
            dataset[step] = 1
    return path


@pytest.mark.parametrize(
    "style",
    [
        dict(chunks=(1, 8, 8, 8)),
        dict(chunks=(7, 4, 8, 8), compression="gzip"),
        dict(chunks=(1, 4, 4, 4), maxshape=(None, 8, 8, 8), fillvalue=-1),
        dict(fillvalue=np.nan),
    ],
)
def test_snapshots_that_were_never_written_are_dropped_at_the_end(style):
    write_steps("killed.h5", range(60), **style)
    assert table(["killed.h5"], MEAN, *SERIES)["m"] == [1] * 60
    assert "warning: 'killed.h5:/p' ends before" in run(*command(["killed.h5"], MEAN), *SERIES).stderr


def test_what_was_never_written_is_refused_elsewhere():
    write_steps("killed.h5", range(60), chunks=(1, 8, 8, 8))
    assert table(["killed.h5"], MEAN, *SERIES, "--keep-unwritten")["m"] == pytest.approx([0.6] * 100)
    refuse(*command(["killed.h5"], ["mean(p)"]), saying=["first 60 of the 100", "--time-axis 0"])
    write_steps("hole.h5", [0, 1, 2, 4], chunks=(1, 8, 8, 8))
    refuse(*command(["hole.h5"], MEAN), *SERIES, saying=["snapshot 3 of 'hole.h5:/p'", "--keep-unwritten"])
    for options in ([], SERIES):
        refuse(*command([write_steps("none.h5", [])], ["mean(p)"]), *options, saying=["never written"])
    paths = [write_steps(f"step{n}.h5", range(4 if n < 2 else 0), shape=(4, 3)) for n in range(3)]
    assert table(paths, ["s = sum(p)"])["s"] == [12, 12]
    refuse(*command([paths[0], paths[2], paths[1]], ["sum(p)"]), saying=["'step2.h5:/p' was never written"])


def test_sparse_fields_and_real_zeros_are_read():
    write_steps("sparse.h5", [np.s_[n, n % 2 * 4 :][:2] for n in range(6)], shape=(6, 8, 8), chunks=(1, 4, 4))
    assert table(["sparse.h5"], ["s = sum(p)"], *SERIES)["s"] == [64, 32] * 3
    write_steps("corner.h5", [np.s_[:4]], shape=(8, 8, 8), chunks=(4, 4, 4))
    assert table(["corner.h5"], ["m = mean(p)"])["m"] == [0.5]
    for chunks in (None, (1, 3), (4, 3)):
        with h5py.File("fades.h5", "w") as file:
            file.create_dataset("p", data=np.outer([1, 1, 0, 0], np.ones(3)), chunks=chunks)
            file["u"] = np.ones((4, 3))
        assert table(["fades.h5"], MEAN, *SERIES)["m"] == [0.5] * 4


def test_a_field_of_zeros_does_not_cut_a_killed_run_short():
    with h5py.File("in.h5", "w") as file:
        file["p"], file["w"] = np.zeros((2, 10, 8))
        file["p"][:7] = 1
        file.create_dataset("time", (10,), "f8")[:6] = 1 + np.arange(6)  # The writer stopped before the next.
    assert table(["in.h5"], ["s = sum(p + w)"], *SERIES) == {"time": [1, 2, 3, 4, 5, 6], "s": [8] * 6}


def test_a_restart_follows_what_the_used_fields_have():
    for path, count, start in (("run1.h5", 4, 0), ("run2.h5", 10, 3)):
        write_steps(path, range(count), shape=(10, 8))  # Only its times show where it ends.
        write_steps(path, range(min(count + 1, 10)), "u", (10, 8), "a", chunks=(1, 8))
        write_steps(path, [], "unused", (10, 8), "a", chunks=(1, 8))
        with h5py.File(path, "a") as file:
            file.create_dataset("time", (10,), "f8")[:count] = start + np.arange(count) + (start > 0)
    assert table(["run?.h5"], ["s = dot(p, u)"], *SERIES) == {"time": list(range(14)), "s": [8] * 14}


WRITER = """
import os, sys, h5py
file = h5py.File("run.h5", "w", libver=(sys.argv[1], "v110"))
p = file.create_dataset("p", (0, 64), "f4", maxshape=(None, 64), chunks=(4, 64), compression="gzip")
time = file.create_dataset("time", (0,), "f8", maxshape=(None,))
if sys.argv[2] == "swmr":
    file.swmr_mode = True
for n in range(51):
    for dataset in (p, time)[: 2 if n < 50 else 1]:
        dataset.resize(n + 1, 0)
        dataset[n] = n + 1
file.flush()
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(("version", "mode"), [("v110", "swmr"), ("v110", "plain"), ("earliest", "plain")])
def test_the_file_of_a_live_or_killed_writer(version, mode):
    steps = list(range(1, 51))
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", WRITER, version, mode], **pipes) as writer:
        writer.stdout.readline()
        if mode == "swmr":
            assert table(["run.h5"], ["m = mean(p)"], *SERIES) == {"time": steps, "m": steps}
        writer.kill()
    before = hashlib.sha256(Path("run.h5").read_bytes()).digest()
    assert table(["run.h5"], ["m = mean(p)"], *SERIES) == {"time": steps, "m": steps}
    assert hashlib.sha256(Path("run.h5").read_bytes()).digest() == before


@pytest.mark.parametrize("style", [{}, dict(shuffle=True), dict(shuffle=True, fletcher32=True), dict(scaleoffset=0)])
def test_lzf(style):
    values = np.random.default_rng(1).integers(0, 2**24, (40, 300))
    values[:20] = np.arange(300) % 7  # The other chunks do not shrink, and are stored as they are.
    with h5py.File("lzf.h5", "w") as file:
        dataset = file.create_dataset("u", data=values, dtype="i4", chunks=(10, 128), compression="lzf", **style)
        chunk = dataset.id.get_chunk_info(0)
    assert_array_equal(compute("field-math", "lzf.h5", "--keep", "u")["u"], values)
    with open("lzf.h5", "r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(b"\xff" * 16)
    refuse(*command(["lzf.h5"], ["sum(u)"]), saying=["'lzf.h5:/u'"])


def test_a_newer_format_is_named():
    with h5py.File("new.h5", "w", libver="earliest") as file:
        file["q"] = np.ones(3)
        address = file.create_dataset("p", data=np.ones(5)).id.get_offset()
    data = bytearray(Path("new.h5").read_bytes())
    data[data.index(b"\3\1" + address.to_bytes(8, "little"))] = 9  # The version of the layout message.
    Path("new.h5").write_bytes(data)
    assert table(["new.h5"], ["s = sum(q)"])["s"] == [3]
    refuse(*command(["new.h5"], ["sum(p)"]), saying=["'new.h5:/p'", "newer HDF5"])
    data[8] = 9  # That of the superblock.
    Path("new.h5").write_bytes(data)
    refuse(*command(["new.h5"], ["sum(q)"]), saying=["newer HDF5"])


def save(path, **datasets):
    """Each is its values, its attributes, and perhaps how to store it."""
    with h5py.File(path, "w") as file:
        for name, (values, attributes, *style) in datasets.items():
            file.create_dataset(name, data=values, **dict(*style)).attrs.update(attributes)
    return path


def test_packed_values():
    save(
        "a.nc",
        T=(np.array([15000, 15000, -32767], "i2"), dict(scale_factor=0.001, add_offset=280), dict(fillvalue=-32767)),
        u=(np.array([1, -9999, 1e20, 7, 1], "f4"), dict(_FillValue=np.float32(-9999), missing_value=[1e20, 7])),
        b=(np.array([-56, 100, -1], "i1"), dict(_Unsigned="true", _FillValue=np.int8(-1))),
        nan=(np.array([2, np.nan]), dict(_FillValue=np.nan)),
        broken=(np.array([2, np.nan, -1]), dict(_FillValue=-1.0)),
        bad=(np.ones(2), dict(scale_factor="large")),
    )
    found = table(["a.nc"], ["mT = mean(T); mu = mean(u); mb = mean(b); n = sum(nan); x = max(broken)"])
    assert np.isnan(found.pop("x")), "a NaN that is no marker still shows"
    assert found == {"mT": [295], "mu": [1], "mb": [150], "n": [2]}
    refuse(*command(["a.nc"], ["sum(bad)"]), saying=["'scale_factor' of 'a.nc:/bad'"])
    paths = [save(f"day{n}.nc", T=(np.full(2, 8, "i2"), dict(scale_factor=0.5**n, add_offset=n))) for n in range(3)]
    assert table(paths, ["m = mean(T)"])["m"] == [8, 5, 4]


def masked(seed, shape, share=0.3):
    random = np.random.default_rng(seed)
    return np.ma.array(random.normal(size=shape).astype("f4").astype("f8"), mask=random.random(shape) < share)


def test_missing_points_are_left_out_of_reductions(device):
    a, b = masked(1, 40000), masked(2, 40000)
    k = np.ma.array(np.arange(40000) % 11 - 3, mask=b.mask)
    m = np.random.default_rng(3).permutation(40000)[:500]
    filled = {name: (x.filled(-99), dict(_FillValue=-99)) for name, x in dict(a=a, b=b, k=k).items()}
    save("in.h5", **filled, m=(m, {}), none=(np.zeros(3), dict(missing_value=0)))
    scattered = b.copy()
    scattered[m] = a[m]
    wanted = {"sum(a)": a.sum(), "mean(a*b)": (a * b).mean(), "dot(a, b)": (a * b).sum(), "min(a + 9)": a.min() + 9}
    wanted |= {"max(a - 9)": a.max() - 9, "argmin(a)": a.argmin(), "argmax(a*b)": (a * b).argmax()}
    wanted |= {"norm([a, b])": np.sqrt((a * a + b * b).sum()), "integral(a)": 2 * a.sum(), "sum(k)": k.sum()}
    wanted |= {"max(k)": 7, "mean(k)": k.mean(), "mean(a > 0)": (a > 0).mean(), "sum(k > 0)": (k > 0).sum()}
    wanted |= {"sum(isnan(a))": a.mask.sum(), "sum(isfinite(k))": k.count(), "mean(a[m])": a[m].mean()}
    wanted |= {"mean(where(isnan(a), 5, a))": a.filled(5).mean(), "mean((a - mean(a))**2)": a.var()}
    wanted |= {"mean(where(a > 0, b, 1))": np.ma.where(a > 0, b, 1).mean(), "sum(none)": 0}
    wanted |= {"mean(scatter(b, m, a[m]))": scattered.mean(), "mean(none)": np.nan, "max(none)": np.nan}
    found = table(["in.h5"], [f"r{n} = {text}" for n, text in enumerate(wanted)], "--spacing", 2, "--device", device)
    for n, (text, value) in enumerate(wanted.items()):
        assert_allclose(found[f"r{n}"], value, rtol=1e-11, err_msg=text)
    fields = compute(*command(["in.h5"], ["c = a > 0; j = k + 1; g = a[m]"]), "--device", device)
    for name, values in dict(c=a > 0, j=k + 1, g=a[m]).items():
        assert_array_equal(fields[name], values.astype("f8").filled(np.nan))


def test_a_slope_is_missing_where_a_missing_point_reaches():
    snapshot = nek.random_snapshot(1)
    nek.write("mesh0.f00000", snapshot)
    values = 3 * snapshot.fields["x"]
    values[2, 1, 1, 1] = -99
    save("in.h5", f=(values, dict(_FillValue=-99)))
    assert table(["in.h5"], ["g = mean(grad(f)[0])"], "--mesh", "mesh0.f00000")["g"] == pytest.approx([3], rel=1e-12)


def test_weighted_time_statistics_with_missing_points_in_every_way_to_share(device):
    a = masked(4, (4, 40000), 0.5) + 1e6
    a[2] = np.ma.masked
    weights = np.array([1, 1, 4.5, 4.5])
    save("in.h5", a=(a.filled(-1), dict(_FillValue=-1), dict(chunks=(3, 999), compression=1)), time=([0, 1, 2, 10], {}))
    statements = ["m = time_mean(a); v = time_var(a); top = time_mean(max(a)); d = time_mean(a - mean(a))"]
    words = [*command(["in.h5"], statements), *SERIES]
    mean = np.ma.average(a, 0, weights)
    wanted = dict(m=mean, v=np.ma.average((a - mean) ** 2, 0, weights))
    wanted |= dict(d=np.ma.average(a - a.mean(1)[:, None], 0, weights))
    wanted |= dict(top=np.ma.array([np.ma.average(a.max(1), 0, weights)] * 4))

    def check():
        found = read_hdf5("out.h5")
        for name, values in wanted.items():
            assert_allclose(found[name], values.filled(np.nan), rtol=0, atol=1e-8, err_msg=name)
        Path("out.h5").unlink()

    run(*words, "-o", "out.h5", "--device", device)
    check()
    for _ in run_each_way(words, ["-o", "out.h5"], device, 3):
        check()


def test_a_constant_array_must_be_the_same_in_all_files():
    for n, weight in enumerate([2, 2, 3]):
        save(f"run{n}.h5", u=(np.ones((2, 3)), {}), w=(np.full(3, weight), {}))
    assert table(["run[01].h5"], ["s = dot(u, w)"], *SERIES)["s"] == [6] * 4
    assert table(["run?.h5"], ["s = sum(u)"], *SERIES)["s"] == [3] * 6
    refuse(*command(["run?.h5"], ["dot(u, w)"]), *SERIES, saying=["'run0.h5:/w' and 'run2.h5:/w'", "differ"])


def test_wildcards_give_numerical_order():
    for n in (1, 2, 10):
        save(f"step{n}.h5", u=(np.full(2, n), {}))
    assert table(["u=step*.h5:/u"], ["m = mean(u)"])["m"] == [1, 2, 10]
    assert table(["u=step*.h5:/u"], ["m = mean(u)"], "--keep-order")["m"] == [1, 10, 2]


@pytest.mark.parametrize("chunks", [(40, 5, 64, 64), (7, 3, 50, 33), (40, 1, 1, 16)])
@pytest.mark.parametrize("options", [[], ["--device", "cpu", "--memory", "64M"], ["--device", "cpu,cpu"]])
def test_chunks_that_hold_many_snapshots(chunks, options):
    values = np.random.default_rng(6).integers(0, 9, (2, 40, 5, 64, 80)).astype("f4")
    for n in range(2):
        save(f"run{n}.h5", u=(values[n], {}, dict(chunks=chunks if n else (9, 2, 30, 80), compression="lzf")))
    found = compute("field-math", "run?.h5", "--keep", "u", *SERIES, *options)
    assert_array_equal(found["u"], np.concatenate(values))


def cpu_seconds(*words, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*words, "--device", "cpu", **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def test_the_time_is_linear_in_the_snapshots_of_a_chunk():
    seconds = []
    for count in (100, 1000):
        values = np.random.default_rng(7).integers(0, 9, (count, 64, 64)).astype("f4")
        save("in.h5", p=(values, {}, dict(chunks=(count, 16, 16), compression=1)))
        seconds.append(cpu_seconds(*command(["in.h5"], MEAN), *SERIES))
    assert seconds[1] < 25 * seconds[0]


@pytest.mark.parametrize("a_file_for_each", [False, True])
def test_more_fields_than_descriptors(a_file_for_each):
    names = [f"f{n}" for n in range(130)]
    for step in range(9 if not a_file_for_each else 2):
        for group in [[name] for name in names] if a_file_for_each else [names]:
            save(f"{group[0]}_{step}.h5", **{name: (np.full(4, step + 1.0), {}) for name in group})
    words = command(["f*.h5"], [f"s = sum({'+'.join(names)})"])
    limit = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    sums = np.loadtxt(run(*words, "--device", "cpu", **limit).stdout.splitlines())
    assert list(sums) == [520 * (step + 1) for step in range(len(sums))]


def test_more_fields_than_fit_in_four_kib_of_kernel_arguments(device):
    save("in.h5", **{f"f{n}": (np.full(4, float(n)), {}) for n in range(600)})
    statement = f"s = mean({'+'.join(f'f{n}' for n in range(600))})"
    assert table(["in.h5"], [statement], "--device", device)["s"] == [sum(range(600))]
