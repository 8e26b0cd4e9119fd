"""Derivatives, means, interpolation and spectra on grids."""

from pathlib import Path

import grids
import h5py
import numpy as np
import pytest
from field_math import command, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RegularGridInterpolator
from sharing import run_shards
from support import DATA, compute, peak_memory_bytes, refuse, run


def noise(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape)


def write(path="in.h5", attributes=(), scales=(), **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
        file.attrs.update(dict(attributes))
        for axis, name in enumerate(scales):
            file[name].make_scale(name)
            file["u"].dims[axis].attach_scale(file[name])
    return path


def test_gradient_divergence_and_curl_as_numpy_has_them(device):
    """The planes are so large that the neighbours along x are read by themselves."""
    u, v, w = noise(3, 5, 120, 130)
    spacing = [0.5, 0.25, 2]
    words = command([write(u=u, v=v, w=w)], ["g = grad(u*v); d = div([u, v, w]); c = curl([u, v, w])"])
    words += ["--axes", "xyz"]
    found = compute(*words, "--spacing", "0.5,0.25,2", "--device", device)
    du, dv, dw = (np.gradient(values, *spacing, edge_order=2) for values in (u, v, w))
    assert_allclose(found["g"], np.stack(np.gradient(u * v, *spacing, edge_order=2), -1), atol=1e-13)
    assert_allclose(found["d"], du[0] + dv[1] + dw[2], atol=1e-13)
    assert_allclose(found["c"], np.stack([dw[1] - dv[2], du[2] - dw[0], dv[0] - du[1]], -1), atol=1e-13)
    for name, values in compute(*words, "--spacing", "0.5,0.25,2", "--device", "cpu,cpu").items():
        assert_array_equal(values, found[name])


@pytest.mark.parametrize("width", [3, 9])
def test_wide_stencils_on_periodic_stretched_and_falling_axes(device, width):
    x, y, z = np.arange(7) * 0.3, np.tanh(np.linspace(-1, 1, 11)), 4 - np.arange(10) * 0.5
    u = noise(10, 11, 7)
    words = command([write(u=u, x=x, y=y, z=z, scales="zyx")], ["g = grad(u)"])
    found = compute(*words, "--stencil", width, "--periodic", "x", "--device", device)["g"]
    wanted = [grids.derivative(u, x, 2, width, 2.1), grids.derivative(u, y, 1, width), grids.derivative(u, z, 0, width)]
    assert_allclose(found, np.stack(wanted, -1), rtol=0, atol=1e-10)
    refuse(*command(["in.h5"], ["line_mean(u, y)"]), saying=["steps along y are uneven"])


@pytest.mark.parametrize(
    ("shape", "stored", "options"),
    [
        ((3, 4), {"x": 2.0 * np.arange(3), "y": 5.0 * np.arange(4)}, []),
        ((4, 3), {"x": np.arange(3, dtype="f4") * 2, "y": 5.0 * np.arange(4)}, []),
        ((3, 3), {"attributes": {"dx": 2, "dy": 5.0}}, ["--axes", "xy"]),
        ((3, 3), {"attributes": {"spacing": [2, 5]}}, ["--axes", "xy"]),
        ((4, 3), {"dx": [[[2.0]]], "dy": [[[5.0]]], "Nx": 3, "Ny": 4}, []),
        ((4, 3), {"attributes": {"dx": 7}}, ["--axes", "yx", "--spacing", "2,5"]),
    ],
)
def test_the_file_tells_the_axes_and_their_steps(shape, stored, options):
    indices = np.indices(shape)
    i, j = indices[::-1] if shape == (4, 3) else indices
    found = table([write(u=3 * (2 * i) + 7 * (5 * j), **stored)], ["g = mean(grad(u)); area = integral(1)"], *options)
    assert found == pytest.approx({"g_0": [3], "g_1": [7], "area": [10 * i.size]})


def test_three_different_lengths_tell_any_order_of_the_axes():
    """NumPy's meshgrid puts y first."""
    x, y, z = np.arange(3.0), np.arange(4.0), np.arange(5.0)
    u = np.tensordot([2, 3, 7], np.meshgrid(x, y, z), 1)
    found = table([write(u=u, x=x, y=y, z=z)], ["g = mean(grad(u))"])
    assert found == pytest.approx({"g_0": [2], "g_1": [3], "g_2": [7]})


def test_what_depends_on_an_unknown_order_of_the_axes_is_refused():
    """A rigid rotation, stored with x last. Taken with x first, it would have no vorticity."""
    y, x = np.indices((4, 4), float)
    write(u=-y, v=x, attributes={"dx": 1, "dy": 1})
    assert table(["in.h5"], ["mean(curl([u, v])[2])"], "--axes", "yx")["result"] == pytest.approx([2])
    for options in (
        *(["-e", text] for text in ("curl([u, v])", "u*x", "plane_mean(u, y)", "line_mean(u, y)")),
        ["--profile", "y"],
        ["--line", "0,0,1,0,2"],
        ["-o", "a.vtu"],
        ["--spectrum", "--spacing", "1,2"],
        ["--keep", "u", "--spacing", "1,2", "-o", "a.png"],
    ):
        refuse("field-math", "in.h5", *options, saying=["--axes xy", "--axes yx"])
    assert table(["in.h5"], ["a = integral(v); b = sum(spectrum(v))"]) == pytest.approx({"a": [24], "b": [3.5]})
    run("field-math", "in.h5", "--keep", "u", "-o", "a.png")
    write(u=-y, attributes={"spacing": [1, 2]})  # Of x and y, or of the first and the second axis?
    refuse(*command(["in.h5"], ["grad(u)"]), "--axes", "yx", saying=["--spacing"])


def test_a_plain_mean_over_a_stretched_grid_is_refused():
    y = -np.cos(np.linspace(0, np.pi, 33))
    u, w = np.outer(1 - y * y, np.ones(4)), np.outer(np.gradient(y), np.ones(4))
    write(u=u, w=w, y=y, x=np.arange(4.0), scales=["y", "x"])
    for statement in "mean(u)", "integral(u)":
        refuse(*command(["in.h5"], [statement]), saying=["steps along y are uneven", "dot(a,w)"])
    found = table(["in.h5"], ["bulk = dot(u,w)/sum(w)", "plain = sum(u)/size(u)"], "--device", "cpu")
    assert found == {"bulk": [pytest.approx(2 / 3, abs=0.005)], "plain": [pytest.approx(u.mean())]}


def test_an_axis_of_time_is_not_taken_for_space():
    write(u=np.ones((3, 4, 5)), time=[0.0, 1, 10], y=np.arange(4) / 4, x=np.arange(5) / 5, scales=["time", "y", "x"])
    words = [*command(["in.h5:/u"], ["integral(u)"]), "--device", "cpu"]
    refuse(*words, saying=["axis 0", "is time", "--time-axis 0"])
    assert table(["in.h5:/u"], ["integral(u)"], "--time-axis", 0, "--device", "cpu")["result"] == pytest.approx([1] * 3)
    assert table(["in.h5:/u"], ["mean(u)"], "--device", "cpu")["result"] == [1]


def test_coordinates_and_missing_spacing():
    write(u=noise(3, 4))
    assert table(["in.h5"], ["max(x + 10*y)"], "--spacing", "0.5", "--axes", "xy")["result"] == [16]
    refuse("field-math", "in.h5", "--axes", "xy", "--plane", "x=0.5", saying=["--spacing"])
    refuse(*command(["in.h5"], ["grad(u)"]), saying=["--spacing"])
    refuse(*command(["in.h5"], ["plane_mean(u, z)"]), saying=["no axis along z"])


@pytest.mark.parametrize("axis", range(3))
def test_means_along_axes_leave_out_missing_points(device, axis):
    u = np.ma.masked_greater(noise(2, 23, 31, 37), 2)
    u[:, 1, 2], u[:, :, 1, 2], u[:, 1, :, 2] = [np.ma.masked] * 3
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("u", data=u.filled(-99)).attrs["_FillValue"] = -99.0
        file["v"] = u.data
    name, others = "xyz"[axis], tuple(1 + n for n in range(3) if n != axis)
    words = [*command(["in.h5"], [f"a = plane_mean(u, {name}); b = line_mean(u, {name})"]), "--time-axis", 0]
    found = compute(*words, "--axes", "xyz", "--device", device)
    for result, over in ("a", others), ("b", 1 + axis):
        assert_allclose(found[result], np.broadcast_to(u.mean(over, keepdims=True).filled(np.nan), u.shape), atol=1e-14)
    statements = [f"V = time_mean(plane_mean(v, {name})); vv = time_mean((v - V)**2)"]
    options = ["--time-axis", 0, "--axes", "xyz", "--profile", name, "--device", device]
    profile = compute(*command(["in.h5"], statements), *options)
    assert_allclose(profile["vv"], u.data.var((0, *others)), rtol=1e-13)
    assert_array_equal(profile[name], range(u.shape[1 + axis]))


def test_probes_are_linear_between_nodes(device):
    x, y, z = np.arange(4.0), np.array([3, 2.5, 0, -1]), np.arange(5) / 2 + 1
    u = noise(4, 4, 5)
    points = np.r_[np.random.default_rng(0).uniform([-0.2, -1, 1], [3, 3, 3], (50, 3)), [[3, -1, 3], [0, 3, 1]]]
    np.savetxt("probes.txt", points)
    found = compute("field-math", write(u=u, x=x, y=y, z=z, scales="xyz"), "--probes", "probes.txt", "--device", device)
    wanted = RegularGridInterpolator((x, y[::-1], z), u[:, ::-1], bounds_error=False)(points)
    assert_allclose(found["u"], wanted, atol=1e-14)
    assert_array_equal(compute("field-math", "in.h5", "--plane", "y=0")["u"], u[:, 2].T.ravel())
    profile = compute("field-math", "in.h5", "--profile", "y")
    assert_allclose([profile["y"], profile["u"]], [y[::-1], u.mean((0, 2))[::-1]])


def test_a_line_goes_on_across_the_ends_of_a_periodic_axis():
    x, u = 1 + np.arange(5) / 2, noise(5, 3)
    words = ["field-math", write(u=u, x=x, y=np.arange(3.0)), "--periodic", "x"]
    found = compute(*words, "--line", "-4,1,7,1,45")
    assert_allclose(found["u"], np.interp(np.linspace(-4, 7, 45), x, u[:, 1], period=2.5), atol=1e-14)
    assert_allclose(compute(*words, "--plane", "x=3.25")["u"], (u[0] + u[-1]) / 2)
    assert np.isnan(compute(*words, "--line", "1,-1,1,2.5,2")["u"]).all()


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((8, 8, 8), [1, 1, 1]), ((5, 12, 9), [0.3, 0.1, 0.2]), ((6, 1, 10), [1, 9, 1]), ((7, 6), [1, 2]), ((30,), [2])],
)
def test_spectra_and_parseval(device, shape, spacing):
    u, v = noise(2, *shape) + 3
    words = [*command([write(u=u, v=v)], ["U = [u, v]"]), "--spacing", ",".join(map(str, spacing))]
    found = compute(*words, "--axes", "xyz"[: len(shape)], "--spectrum", "--device", device)
    for part, values in enumerate([u, v]):
        k, power = grids.spectrum(values, spacing)
        assert_allclose(found["k"], k, rtol=1e-14)
        assert_allclose(found["U"][:, part], power, atol=1e-14)
        assert found["U"][:, part].sum() == pytest.approx(np.mean(values**2), rel=1e-14)


@pytest.mark.parametrize("words", [["--spectrum"], ["-e", "g = grad(u)", "--periodic", "x,y"]])
def test_a_periodic_axis_that_repeats_its_first_point_is_refused(words):
    x = np.linspace(0, 2 * np.pi, 33, dtype="f4")
    words = [*words, "--spacing", 1, "--axes", "xy", "--device", "cpu"]
    wave, crest, rough = np.outer(np.sin(x), np.ones(7)), np.outer(np.ones(7), np.cos(3 * x)), noise(20, 9)
    for axis, u in (0, wave), (1, crest), (0, np.vstack([rough, rough[:1]])), (1, np.hstack([rough, rough[:, :1]])):
        refuse("field-math", write(u=u), *words, saying=["/u", f"first point again along axis {axis}"])
        run("field-math", write(u=np.delete(u, -1, axis)), *words)


def test_ends_that_are_equal_for_other_reasons_are_taken():
    centres, y = (np.arange(32) + 0.5) * np.pi / 16, np.linspace(-1, 1, 32)
    even, between_walls, windowed = np.cos(centres), (1 - y * y) * (2 + y), np.hanning(32) * y
    pulse = 1 + np.exp(-10 * y * y)  # Its tails grow threefold a step, as a crest does.
    for line in even, pulse, between_walls, windowed, np.hanning(32), 1 - y * y, np.ones(32):
        u = np.outer(line, noise(5))
        found = compute("field-math", write(u=u), "--spectrum", "--spacing", 1, "--device", "cpu")
        assert_allclose(found["u"], grids.spectrum(u, [1, 1])[1], atol=1e-14)


def test_the_mean_spectrum_of_a_series():
    u = noise(3, 6, 6, 6)
    words = [*command([write(u=u)], ["E = time_mean(spectrum(u))"]), "--time-axis", 0]
    wanted = np.mean([grids.spectrum(values, [np.pi / 3] * 3) for values in u], 0)
    for result in run(*words), run_shards(2, *words):
        assert_allclose(np.loadtxt(result.stdout.splitlines()).T, wanted, atol=1e-15)


@pytest.mark.slow
def test_a_spectrum_beyond_the_memory_has_the_same_bits(device):
    u = noise(130, 160, 170).astype("f4")
    words = ["field-math", write(u=u), "--spectrum", "--device", device]
    whole = compute(*words)
    assert_allclose(whole["u"], grids.spectrum(u.astype(float), [2 * np.pi / 170] * 3)[1], rtol=1e-11)
    least = peak_memory_bytes(run("field-math", "-e", 1, "--device", device, "--timings"))
    limit = ["--memory", f"{least // 2**20 + 60:.0f}M"] if device == "cpu" else ["--device-memory", "140M"]
    assert_array_equal(compute(*words, *limit)["u"], whole["u"])
    assert_array_equal(compute(*words[:-1], "cpu,cpu" if device == "cpu" else "gpu:0,0")["u"], whole["u"])


def test_the_picture_of_a_spectrum_leaves_out_rounding_errors():
    waves = np.cos(2 * np.pi * np.outer([1, 2, 3], np.arange(32)) / 32).T @ [1, 0.5, 0.1]
    for name, level in ("clean", 0), ("rounded", 1e-7), ("faint", 1e-4):
        run("field-math", write(u=waves + level * np.cos(np.pi * np.arange(32) / 2)), "--spectrum", "-o", f"{name}.png")
    assert Path("clean.png").read_bytes() == Path("rounded.png").read_bytes() != Path("faint.png").read_bytes()


def test_the_sample_and_what_has_no_spectrum():
    found = table([DATA / "turbulence.h5"], ["E = spectrum(u) + spectrum(v) + spectrum(w)"])
    assert_allclose(found["E"][1:16], np.array(found["k"][1:16]) ** (-5 / 3), rtol=1e-6)
    refuse("field-math", DATA / "vortex.nek5000", "--spectrum", saying=["uniform grid"])
