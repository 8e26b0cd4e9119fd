"""Nek5000 and Neko field files, as field-math reads and writes them."""

import json
import resource
import shutil
from dataclasses import replace
from pathlib import Path

import nek
import numpy as np
import pytest
from field_math import command, table
from nek import random_snapshot
from support import BAD_USAGE, DATA, compute, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")

SUM = ["s = sum(u)"]


def assert_fields(found, snapshot):
    for name, values in snapshot.fields.items():
        np.testing.assert_array_equal(found[name].reshape(values.shape), values, err_msg=name)


def write_split(stem, counter, snapshot, cuts, kind="<f8"):
    """One file for each stretch between the cuts."""
    parts = np.split(np.arange(len(snapshot.ids)), cuts)
    names = [f"{stem}{n:0{len(str(len(parts)))}}.f{counter:05}" for n in range(len(parts))]
    for n, elements in enumerate(parts):
        nek.write(names[n], snapshot.select(elements), kind, (n, len(parts)), len(snapshot.ids))
    return names


def write_index(stem, count, first=0):
    Path(f"{stem}.nek5000").write_text(
        f"filetemplate: {stem}%01d.f%05d\nfirsttimestep: {first}\nnumtimesteps: {count}\n"
    )
    return f"{stem}.nek5000"


@pytest.mark.parametrize("kind", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_every_field_of_a_snapshot_in_many_files(kind, dimensions):
    snapshot = random_snapshot(1, count=30, dimensions=dimensions)
    names = write_split("run", 1, snapshot, [1, 2, 2, 5, 8, 9, 13, 20, 21, 29], kind)
    assert_fields(compute("field-math", names[4], "--keep", ",".join(snapshot.fields)), snapshot)


def test_a_series_however_it_is_named():
    snapshots = [random_snapshot(n, time=n / 4) for n in range(3)]
    for n, snapshot in enumerate(snapshots):
        write_split("run", n + 1, snapshot.without("x y z") if n else snapshot, [2 + n])
    text = "NEK5000\r\n# a comment\r\n FileTemplate:\trun%01d.f%05d\r\nfirsttimestep: 1\r\nnumtimesteps: 3 # so far"
    Path("untidy").write_text(text, encoding="utf-8-sig")
    wanted = [(nek.Geometry(s).mass * s.fields["u"] * s.fields["x"]).sum() for s in snapshots]
    for inputs in ([write_index("run", 3, 1)], ["untidy"], sorted(Path().glob("run?.f*")), ["run1.f*"]):
        found = table(inputs, ["a = integral(u * x)"])
        assert found == {"time": [0, 0.25, 0.5], "a": pytest.approx(wanted, rel=1e-12)}
    facts = json.loads(run("info", "--json", "untidy").stdout)
    assert (facts["times"], facts["file_count"], facts["elements"]) == ([0, 0.25, 0.5], 2, 7)


def test_a_series_of_more_files_than_may_be_open():
    snapshot = random_snapshot(1, count=1, lx=2, dimensions=2)
    for n in range(160):
        nek.write(f"run0.f{n:05}", replace(snapshot, time=n))
    words = command([write_index("run", 160)], ["a = 2 * u"]) + ["--device", "cpu"]  # A GPU opens files of its own.
    run(*words, "-o", "out.nek5000", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (150, 150)))
    assert table(["out.nek5000"], ["s = sum(s1)"])["s"] == pytest.approx([2 * snapshot.fields["u"].sum()] * 160)


def test_runs_are_matched_by_id_from_0_or_1(device):
    a, b = (random_snapshot(seed, count=700, lx=6) for seed in (1, 2))
    nek.write("a0.f00001", a, "<f4")
    write_split("b", 1, replace(b, ids=b.ids - 1), [300], ">f8")
    statements = ["d = a_v - b_v + a_p * b_p", "same = max(abs(x - b_x))"]
    found = compute(*command(["a=a0.f00001", "b=b0.f00001"], statements), "--device", device)
    b = b.by_id().select(a.ids - 1)
    np.testing.assert_allclose(found["d"], a.fields["v"] - b.fields["v"] + a.fields["p"] * b.fields["p"], atol=1e-14)
    assert found["same"] == 0


@pytest.mark.parametrize("ids", [[1, 2, 3, 3, 5, 6, 7], [0] * 7, [1, 2, 3, 4, 5, 6, 2**31 - 1], [-1, 2, 3, 4, 5, 6, 7]])
def test_damaged_ids_allow_work_on_one_file_but_no_matching(ids):
    snapshot = random_snapshot(1)
    nek.write("good0.f00001", snapshot)
    nek.write("bad0.f00001", replace(snapshot, ids=np.array(ids)))
    assert "ids of 'bad0.f00001' are damaged" in run(*command(["bad0.f00001"], SUM)).stderr
    assert table(["bad0.f00001"], ["a = integral(u)"]) == table(["good0.f00001"], ["a = integral(u)"])
    assert json.loads(run("info", "--json", "bad0.f00001").stdout)["element_ids"] == "damaged"
    for first, second in (("good", "bad"), ("bad", "good"), ("bad", "bad")):
        words = command([f"{first}0.f00001", f"b={second}0.f00001"], ["d = max(u - b_u)"])
        refuse(*words, saying=["'bad0.f00001' are damaged", "cannot be matched"])


def stretched(snapshot, factor):
    return replace(snapshot, fields=snapshot.fields | {"y": factor * snapshot.fields["y"]})


def test_the_mesh_option_wins_and_otherwise_the_latest_mesh_serves():
    snapshots = [stretched(random_snapshot(n, time=n), n + 1) for n in range(4)]
    volume = nek.Geometry(snapshots[0]).mass.sum()
    nek.write("run0.f00000", snapshots[0].without("u v w p t s1 s2"))
    for n in (1, 2, 3):
        nek.write(f"run0.f0000{n}", snapshots[n] if n == 2 else snapshots[n].without("x y z"))
    nek.write("mesh0.f00002", stretched(random_snapshot(9), 10))
    statements = ["volume = integral(u == u)"]
    assert table([write_index("run", 4)], statements)["volume"] == pytest.approx([volume, 3 * volume, 3 * volume])
    assert table(["run0.f00002"], statements, "--mesh", "mesh0.f00002")["volume"] == pytest.approx([10 * volume])
    refuse(*command([shutil.copy("run0.f00001", "lone0.f00001")], statements), saying=["--mesh"])
    refuse(*command(["run0.f00002"], statements), "--mesh", "run0.f00001", saying=["holds no coordinates"])


@pytest.mark.parametrize(("lx", "dimensions", "count"), [(8, 3, 300), (11, 3, 3), (5, 2, 4000)])
def test_gradients_agree_with_numpy(lx, dimensions, count, device):
    snapshot = random_snapshot(3, count, lx, dimensions)
    nek.write("run0.f00000", snapshot, "<f4")
    statements = [f"g{axis} = grad(p)[{axis}]" for axis in range(dimensions)] + ["b = mass"]
    found = compute(*command(["run0.f00000"], statements), "--device", device, "--precision", "double")
    geometry = nek.Geometry(snapshot)
    wanted = {f"g{axis}": values for axis, values in enumerate(geometry.gradient(snapshot.fields["p"]))}
    for name, values in (wanted | {"b": geometry.mass}).items():
        np.testing.assert_allclose(found[name].ravel(), values.ravel(), rtol=0, atol=1e-9 * abs(values).max())


def test_an_inverted_element_is_named(device):
    snapshot = random_snapshot(1)
    snapshot.fields["z"][4] *= -1
    nek.write("run0.f00000", snapshot)
    words = [*command(["run0.f00000"], ["a = integral(u)"]), "--device", device, "-o", "a.csv"]
    refuse(*words, saying=[f"id {snapshot.ids[4]} is inverted"])


def test_offsets_beyond_4_gib():
    """The file is nearly all one hole, and only its last block is read."""
    count, points, scalars = 3000, 16**3, 99
    header = f"#std 4 16 16 16 {count} {count} .5 0 0 1 S{scalars}".ljust(132).encode()
    with open("big0.f00000", "wb") as file:
        file.write(header + np.float32(6.54321).tobytes() + np.arange(count, dtype="i4").tobytes())
        file.seek(4 * (scalars * count * points - 1), 1)
        file.write(np.float32(7).tobytes())
    assert table(["big0.f00000"], ["s = sum(s99)"]) == {"time": [0.5], "s": [7]}


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        (b"#std 8", b"#std 2", "'2' where the bytes of a value"),
        (b" 4  4  4", b" 4  5  4", "'5' where the points along y (4)"),
        (b" 7          7", b" 7          9", "should have 9 elements"),
        (b"         7          7", b"2147483647 2147483647", "cut short"),
        (b"0.000000000000E+00", b"******************", "where the time"),
        (b"XUPTS02", b"XUQTS02", "'XUQTS02'"),
        (b"XUPTS02", b"XUPTS03", "cut short"),
        (b"XUPTS02", b"XPTS02 ", "accounts for"),
        (b"     0      1 X", b"     0      2 X", "file 1 (counted from 0) is missing"),
        (np.float32(6.54321).tobytes(), bytes(4), "byte order"),
        (b"#std 8  4  4  4   ", b"   7   4   4   4  ", ".fld01 format"),
    ],
)
def test_refuses_a_damaged_header(old, new, saying):
    path = nek.write(Path("run0.fld01"), random_snapshot(1))
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    refuse(*command([path], SUM), saying=["'run0.fld01'", saying])


def test_a_file_may_lack_its_extremes_but_no_more():
    path = nek.write(Path("run0.f00000"), random_snapshot(1))
    whole, values = table([path], SUM), path.read_bytes()[: -7 * 10 * 8]
    path.write_bytes(values)
    assert table([path], SUM) == whole
    for size in (len(values) - 1, 140, 50):
        path.write_bytes(values[:size])
        refuse(*command([path], SUM), saying=[f"has {size} bytes", "cut short"])


def test_refuses_files_that_do_not_go_together():
    nek.write("run0.f00000", random_snapshot(1), more="  1.0000000E+00 T")
    nek.write("run0.f00001", random_snapshot(2).without("t"))
    nek.write("fine0.f00000", random_snapshot(1, lx=5))
    refuse(*command(["run0.f00000", "fine0.f00000"], SUM), saying=["of 4 points", "of 5 points"])
    refuse(*command([write_index("run", 3)], SUM), saying=["'run0.f00002' does not exist"])
    refuse(*command([write_index("run", 2)], ["s = sum(t)"]), saying=["'run0.f00001'", "no t"])
    refuse(*command(["run0.f00000"], ["s = sum(p)"]), saying=["coarser grid"])
    Path("run.nek5000").write_text("filetemplate: run%s.f%n\nnumtimesteps: 1\n")
    refuse(*command(["run.nek5000"], SUM), saying=["line 1", "filetemplate"])


@pytest.mark.parametrize(("kind", "dimensions"), [(">f4", 3), ("<f8", 3), ("<f4", 2)])
def test_a_rewritten_snapshot_keeps_ids_and_values(kind, dimensions):
    snapshot = random_snapshot(4, count=500, lx=7, dimensions=dimensions, time=-1.5)
    names = write_split("run", 1, snapshot, [200], kind)
    run("field-math", *names, "--keep", ",".join(reversed(snapshot.without("x y z").fields)), "-o", "out0.f00007")
    written = nek.read("out0.f00007")
    assert Path("out0.f00007").read_bytes()[:6].decode() == f"#std {kind[2]}"
    assert (list(written.ids), written.time, written.step) == (list(snapshot.ids), -1.5, 4)
    assert_fields(written.fields, snapshot)


def test_a_series_of_results(device):
    snapshots = [random_snapshot(n, time=n / 8) for n in range(3)]
    paths = [nek.write(f"run0.f0000{n}", s.without("x y z") if n else s) for n, s in enumerate(snapshots)]
    words = [*command(paths, ["ke = u*u", "V = [w, v, u]", "t = p"]), "--keep", "ke,V,t", "--device", device]
    assert "V[0] as u, V[1] as v, V[2] as w, t, ke as s1" in run(*words, "-o", "out0.f00001").stderr
    assert Path("out.nek5000").read_text() == Path(write_index("run", 3, 1)).read_text().replace("run", "out")
    for n, snapshot in enumerate(snapshots):
        written = nek.read(f"out0.f0000{n + 1}").by_id()
        f = snapshot.by_id().fields
        wanted = {"u": f["w"], "v": f["v"], "w": f["u"], "t": f["p"], "s1": f["u"] ** 2}
        wanted |= {} if n else {axis: f[axis] for axis in "xyz"}
        assert (set(written.fields), written.time) == (set(wanted), snapshot.time)
        assert_fields(written.fields, replace(snapshot, fields=wanted))


def test_refuses_outputs_and_leaves_no_part_of_a_series():
    paths = [nek.write(f"run0.f0000{n}", stretched(random_snapshot(n, time=n), 1 - n)) for n in range(2)]
    words = command(paths, ["b = mass"])
    refuse(*words, "-o", "out.nek5000", saying=["degenerate"])
    refuse(*words, "-o", "run.nek5000", status=BAD_USAGE, saying=["destroy the input 'run0.f00000'"])
    refuse(*words, "-o", "out.fld", status=BAD_USAGE, saying=["one snapshot, not 2"])
    refuse(*command(paths, SUM), "-o", "out.nek5000", status=BAD_USAGE, saying=["--keep"])
    np.save("a.npy", np.ones(3))
    refuse(*command(["a.npy"], ["b = a"]), "-o", "out0.f00000", saying=["--mesh"])


def test_the_sample_matches_its_formulas(device):
    statements = ["V = [u, v, w]", "volume = integral(1)", "ke = mean(vdot(V, V)) / 2"]
    statements += ["enstrophy = mean(vdot(curl(V), curl(V))) / 2", "error = max(abs(div(V)))"]
    found = table([DATA / "vortex.nek5000"], statements, "--device", device)
    energy = np.exp(-0.6 * np.arange(6)) / 8
    assert found["volume"] == pytest.approx([np.pi**3] * 6, rel=1e-6)
    assert found["ke"] == pytest.approx(energy, rel=1e-6)
    assert found["enstrophy"] == pytest.approx(3 * energy, rel=1e-5)  # So coarse a mesh errs by 4e-6.
    assert max(found["error"]) < 0.01
