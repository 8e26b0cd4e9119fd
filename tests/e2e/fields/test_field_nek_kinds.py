"""The less usual field files that Nek5000, nekRS and Neko write, and the files that a series of results may replace."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import h5py
import nek
import numpy as np
import pytest
from field_math import command, table
from nek import random_snapshot
from numpy.testing import assert_allclose, assert_array_equal
from support import compute, refuse, run, start

pytestmark = pytest.mark.usefixtures("cpu_by_default")

BAD_USAGE = 2
SUM = ["s = sum(u) + sum(s2)"]


def wave(nodes, dimensions, bend=0.0):
    """u = sin(2 pi y) on the unit square or cube, in two elements each way."""
    corners = np.array(list(np.ndindex(*[2] * dimensions))).T[:, :, None, None, None]
    local = np.meshgrid(nodes if dimensions == 3 else [0], nodes, nodes, indexing="ij")[::-1]
    fields = {name: (corners[n] + (local[n] + 1) / 2) / 2 for n, name in enumerate("xyz"[:dimensions])}
    fields["x"] = fields["x"] + bend * np.sin(np.pi * fields["y"])
    fields |= dict.fromkeys("uvw"[:dimensions], np.sin(2 * np.pi * fields["y"]))
    return nek.Snapshot(np.arange(1, 2**dimensions + 1), fields)


@pytest.mark.parametrize(("lx", "dimensions", "bend"), [(8, 2, 0), (8, 3, 0.2), (11, 2, 0.2)])
def test_equidistant_points(lx, dimensions, bend, device):
    snapshot = wave(np.linspace(-1, 1, lx), dimensions, bend)
    paths = [nek.write(f"run0.f0000{n}", snapshot.without("x y z" if n else "")) for n in range(2)]
    statements = ["I = integral(u*u); M = mean(time_mean(u)**2); G = norm(grad(u))**2; V = sum(mass); g = grad(u)[1]"]
    found = compute(*command(paths, statements), "--keep", "g,u", "--device", device)
    for name, wanted in dict(I=0.5, M=0.5, G=2 * np.pi**2, V=1).items():
        assert_allclose(found[name], wanted, rtol=2e-5, err_msg=name)
    assert_array_equal(found["u"][1].ravel(), snapshot.fields["u"].ravel())
    assert_allclose(found["g"][1].ravel(), 2 * np.pi * np.cos(2 * np.pi * snapshot.fields["y"]).ravel(), atol=3e-3)


def test_points_of_two_kinds_do_not_mix():
    uniform, gll = wave(np.linspace(-1, 1, 6), 2), wave(nek.gll_nodes(6), 2)
    nek.write("uniform0.f00001", uniform)
    nek.write("gll0.f00001", gll)
    nek.write("run_reg0.f00002", uniform.without("x y"))
    for name in ("uniform0.f00001", "run_reg0.f00002"):
        refuse(*command([name], ["mean(u)"]), "--mesh", "gll0.f00001", saying=[f"'{name}' is on equidistant points"])
    for name, values in gll.fields.items():
        values[:2] = uniform.fields[name][:2]
    nek.write("both0.f00001", gll)
    refuse(*command(["both0.f00001"], ["mean(u)"]), saying=["--element-points"])
    assert table(["both0.f00001"], ["V = integral(1)"], "--element-points", "gll")["V"] == pytest.approx([1])


@pytest.mark.parametrize("kind", ["<f4", ">f8"])
def test_zeros_that_the_extremes_contradict(kind):
    data = Path(nek.write("run0.f00000", random_snapshot(1), kind)).read_bytes()
    element, end = 64 * int(kind[2]), len(data) - 7 * 10 * 8
    wiped = [(end - 3 * element, len(data)), (end - 200, len(data)), (end - 20 * element, len(data))]
    wiped += [(end - 3 * element, end), (end - element + 8, end), (end - 4 * element, end - 2 * element)]
    for begin, stop in wiped:
        Path("run0.f00000").write_bytes(data[:begin] + bytes(stop - begin) + data[stop:])
        refuse(*command(["run0.f00000"], SUM), saying=["'run0.f00000' has zeros for s2", "not written in full"])


@pytest.mark.parametrize("kind", ["<f4", ">f8"])
def test_lost_disk_blocks_in_a_file_without_extremes(kind):
    snapshot = random_snapshot(1, count=21, lx=8, dimensions=2)
    data = Path(nek.write("run0.f00000", snapshot, kind)).read_bytes()
    for first in (6 * 4096, 9 * 4096):
        Path("run0.f00000").write_bytes(data[:first].ljust(len(data), b"\0"))
        refuse(*command(["run0.f00000"], SUM), saying=[f"byte {first}", "not written in full"])
    for first in (1000, 960, 952, 0):
        snapshot.fields["s2"].flat[first:] = 0
        found = table([nek.write("run0.f00000", snapshot, kind)], ["s = sum(s2)"])
        assert found["s"] == pytest.approx([snapshot.fields["s2"].sum()])


def test_zeros_that_were_written():
    snapshot = random_snapshot(1)
    for where in (np.s_[:, -1], np.s_[-1, 1:], np.s_[:]):
        snapshot.fields["s2"][where] = 0
        found = table([nek.write("run0.f00000", snapshot)], ["s = sum(s2)"])
        assert found["s"] == pytest.approx([snapshot.fields["s2"].sum()])


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_file_written_over_a_longer_one(dimensions):
    longer = Path(nek.write("run0.f00001", random_snapshot(1, dimensions=dimensions))).read_bytes()
    snapshot = random_snapshot(2, dimensions=dimensions).without("x y z t")
    shorter = Path(nek.write("run0.f00001", snapshot)).read_bytes()
    wanted = table(["run0.f00001"], SUM)
    Path("run0.f00001").write_bytes(shorter + longer[len(shorter) :])
    assert table(["run0.f00001"], SUM) == wanted


def test_subsets_are_matched_by_id():
    whole, other = random_snapshot(1, count=30).by_id(), random_snapshot(2, count=30).by_id()
    nek.write("whole0.f00001", whole)
    nek.write("a0.f00001", whole.select([20, 4, 11]).without("x y z"))
    nek.write("b0.f00001", other.select([11, 20, 4]))
    nek.write("c0.f00001", other.select([11, 20, 5]))
    assert "warning" not in run(*command(["a0.f00001"], SUM)).stderr
    assert "a subset" in run("info", "a0.f00001").stdout
    product = (nek.Geometry(whole).mass * whole.fields["u"] * other.fields["u"])[[4, 11, 20]].sum()
    for mesh in ([], ["--mesh", "whole0.f00001"]):
        assert table(["a0.f00001", "b=b0.f00001"], ["i = integral(u * b_u)"], *mesh)["i"] == pytest.approx([product])
    refuse(*command(["a0.f00001", "c=c0.f00001"], SUM), saying=["'c0.f00001' lacks the element with id 5"])
    refuse(*command(["whole0.f00001", "a=a0.f00001"], SUM), saying=["name it first"])


@pytest.mark.parametrize(
    ("parts", "name", "template"),
    [
        (12, "run{0:02}.f{1:05}", "run%01d.f%05d"),
        (10, "run{0:02}.f{1:05}", "run%02d.f%05d"),
        (2, "A{0}/run{0}.f{1:05}", "A?/run%01d.f%05d"),
        (2, "A{0}/run{0}.f{1:05}", "A%01d/run%01d.f%05d"),
        (12, "A{0:02}/run{0:02}.f{1:05}", "A??/run%01d.f%05d"),
    ],
)
def test_an_index_of_many_parts(parts, name, template):
    snapshots = [random_snapshot(n, count=12, time=n) for n in (1, 2)]
    for counter, snapshot in enumerate(snapshots, 1):
        for part, elements in enumerate(np.array_split(np.arange(12), parts)):
            path = Path(name.format(part, counter))
            path.parent.mkdir(exist_ok=True)
            nek.write(path, snapshot.select(elements), part=(part, parts), total=12)
    Path("run.nek5000").write_text(f" filetemplate: {template}\n firsttimestep: 1\n numtimesteps:            2\n")
    wanted = pytest.approx([snapshot.fields["u"].sum() for snapshot in snapshots])
    for inputs in (["run.nek5000"], [name.format(1, counter) for counter in (1, 2)]):
        assert table(inputs, ["s = sum(u)"])["s"] == wanted


@pytest.mark.parametrize("style", [dict(kind="<f4"), dict(kind=">f4"), {}, dict(line_end="\r\n")])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_older_format(style, dimensions):
    snapshots = [random_snapshot(n, dimensions=dimensions, time=n - 1.5) for n in (1, 2)]
    nek.write_old("run.fld01", snapshots[0], **style)
    nek.write_old("run.fld02", snapshots[1].without("x y z"), **style)
    if "kind" not in style:
        Path("run.fld02").write_bytes(Path("run.fld02").read_bytes() + b"  \n\n")
    Path("run.nek5000").write_text("filetemplate: run.fld%02d\nfirsttimestep: 1\nnumtimesteps: 2\n")
    found = compute("field-math", "run.nek5000", "--keep", ",".join(snapshots[0].fields))
    assert list(found.pop("time")) == [-0.5, 0.5]
    for name, values in found.items():
        wanted = [s.by_id().fields[name] for s in snapshots[: 1 if name in "xyz" else 2]]
        assert_allclose(values.ravel(), np.ravel(wanted), rtol=0 if "kind" in style else 6e-7, err_msg=name)
    Path("run.fld01").write_bytes(Path("run.fld01").read_bytes()[:-9])
    refuse(*command(["run.fld01"], SUM), saying=["cut short"])


def test_fields_on_elements_are_not_averaged_without_their_mesh():
    snapshot = random_snapshot(1)
    nek.write("run0.f00000", snapshot)
    nek.write("other0.f00000", snapshot.by_id())
    with h5py.File("fluid.h5", "w") as file:
        file.attrs["Lx"] = 4
        file.create_group("Mesh").attrs.update(Elements=7, Dimension=3)
        file["Fields/u"] = snapshot.fields["u"].ravel()
        file["Restart/tlag"] = np.ones(10)
    run("field-math", "run0.f00000", "--keep", "u", "-o", "ours.h5")
    run("field-math", "fluid.h5", "--keep", "u", "-o", "copy.h5")
    wanted = table(["run0.f00000"], ["m = mean(u)"])["m"]
    for path in ("fluid.h5", "ours.h5", "copy.h5"):
        for text in ("mean(u*u)", "norm(u)", "integral(u)"):
            refuse(*command([path], [text]), "--spacing", 1, saying=["spectral elements", "--mesh"])
        assert table([path], ["m = mean(u)"], "--mesh", "run0.f00000")["m"] == wanted
        assert table([path], ["m = sum(u) / size(u)"])["m"] == pytest.approx([snapshot.fields["u"].mean()])
    assert table(["fluid.h5"], ["m = mean(tlag)"])["m"] == [1]
    refuse(*command(["ours.h5"], ["mean(u)"]), "--mesh", "other0.f00000", saying=["another order"])


def write_run(count):
    snapshot = random_snapshot(1, count=1)
    return [nek.write(f"run0.f{n:05}", replace(snapshot, time=n)) for n in range(count)]


def results(stem):
    return sorted(path.name for path in Path().glob(f"{stem}0.f*"))


def test_a_solvers_files_are_replaced_only_by_force():
    paths = write_run(6)
    for statement in ("k = u*u", "U = [u, v, w]; q = p; p = q; t = t; s1 = s1; s2 = s2"):
        for output in ("run.nek5000", "run0.f00000"):
            words = *command(paths[3:], [statement]), "-o", output
            refuse(*words, status=BAD_USAGE, saying=["did not write", "--force"])
    Path("out.nek5000").write_text("filetemplate: elsewhere%01d.f%05d\nfirsttimestep: 0\nnumtimesteps: 9\n")
    refuse(*command(paths, ["k = u"]), "-o", "out0.f00000", status=BAD_USAGE, saying=["'out.nek5000'", "--force"])
    run(*command(paths[4:], ["k = u*u"]), "-o", "run.nek5000", "--force")
    assert "s1" in nek.read(paths[1]).fields and "u" not in nek.read(paths[1]).fields
    assert results("run") == paths


@pytest.mark.parametrize("is_signed", [True, False])
def test_a_shorter_series_replaces_all_of_a_longer_one(is_signed):
    paths = write_run(5)
    run(*command(paths, ["k = u*u"]), "-o", "out.nek5000")
    run(*command(paths[:1], ["k = u*u"]), "-o", "out0.f00005")
    for path in [] if is_signed else Path().glob("out0.f*"):  # As release 0.1.0 wrote them.
        path.write_bytes(path.read_bytes().replace(b"/ trajfield", b" " * 11))
    run(*command(paths[3:], ["U = [u, v, w]" if is_signed else "k = v"]), "-o", "out.nek5000")
    assert results("out") == ["out0.f00000", "out0.f00001", "out0.f00005"]
    assert table(["out.nek5000"], ["s = sum(x)"])["time"] == [3, 4]


def test_a_kill_leaves_few_temporary_files():
    paths = write_run(400)
    os.mkdir("results")
    process = start(*command(paths, ["k = u*u"]), "-o", "results/out.nek5000", "--device", "cpu")
    descriptors = Path(f"/proc/{process.pid}/fd")
    while process.poll() is None and max(len(os.listdir("results")), len(os.listdir(descriptors))) < 60:
        time.sleep(0.002)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert len([name for name in os.listdir("results") if name.startswith(".")]) <= 3
