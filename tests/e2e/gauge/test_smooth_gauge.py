"""smooth-gauge against naive NumPy, and what it shares with convert-gauge and fix-gauge: many files at once."""

import json
from pathlib import Path

import gauge_smearing
import numpy as np
import pytest
from gauge_files import (
    SAMPLE,
    gauge_records,
    lime_bytes,
    nersc_bytes,
    nersc_parts,
    plaquette,
    random_links,
    read_gauge,
    write_gauge,
)
from gauge_loops import flow_step, gauge_transformed
from numpy.testing import assert_allclose, assert_array_equal
from support import BAD_USAGE, DATA, FAILURE, compute, refuse, run

SMOOTH = "smooth-gauge"

# The options of a step, and its reference.
SMEARINGS = {
    "stout": (["stout", "--rho", 0.12], lambda u: gauge_smearing.stout(u, 0.12)),
    "stout in space": (["stout", "--spatial"], lambda u: gauge_smearing.stout(u, 0.1, True)),
    "ape": (["ape"], lambda u: gauge_smearing.ape(u, 0.5)),
    "ape in space": (["ape", "--alpha", 0.7, "--spatial"], lambda u: gauge_smearing.ape(u, 0.7, True)),
    "hyp": (["hyp"], lambda u: gauge_smearing.hyp(u, [0.75, 0.6, 0.3])),
    "hyp in space": (["hyp", "--alpha", "0.5,0.2", "--spatial"], lambda u: gauge_smearing.hyp(u, [0.5, 0.2], True)),
}


def smoothed(fields, *words):
    """All in one run."""
    paths = [write_gauge(f"{n}.ildg", links) for n, links in enumerate(fields)]
    run(SMOOTH, *paths, *words, "-o", "out/", "--force")
    return [read_gauge("out" / path) for path in paths]


@pytest.mark.parametrize("name", SMEARINGS)
def test_smearing_agrees_with_numpy(device, name):
    words, step = SMEARINGS[name]
    fields = [random_links(dims, seed, 0.3) for seed, dims in enumerate([(3, 4, 2, 3), (9, 2, 1, 2), (2, 2, 3, 4)])]
    fields[2][3, -1] = 0  # An open boundary.
    for found, links in zip(smoothed(fields, "--smear", *words, "--steps", 2, "--device", device), fields, strict=True):
        assert_allclose(found, step(step(links)), rtol=0, atol=2e-13)
        if "--spatial" in words:
            assert_array_equal(found[3], links[3])


@pytest.mark.parametrize("words", [*(["--smear", *each[0]] for each in SMEARINGS.values()), ["--flow", "zeuthen"]])
def test_smoothing_commutes_with_a_gauge_transformation(device, words):
    """Links from all over the group are the hard case, since the trace that APE maximises may have several peaks."""
    fields = [random_links((4, 3, 3, 4), seed, spread) for seed, spread in enumerate([0.4, None])]
    length = ["--flow-time", 0.05, "--flow-tolerance", 1e-3] if "--flow" in words else []
    found = smoothed(fields + [gauge_transformed(links, 7) for links in fields], *words, *length, "--device", device)
    for plain, of_transformed in zip(found[:2], found[2:], strict=True):
        assert_allclose(of_transformed, gauge_transformed(plain, 7), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "weights", "spatial", "stable"),
    [
        ("stout", [0.3], False, 0.125),
        ("stout", [0.3], True, 0.166),
        ("ape", [1], False, 0.75),
        ("ape", [1], True, 0.666),
        ("hyp", [1, 1, 0.5], False, 0.6),
        ("hyp", [1, 0.1, 0.1], False, 0.824),
        ("hyp", [1, 1], True, 0.5),
    ],
)
def test_smearing_is_refused_at_the_step_that_makes_the_field_rougher(kind, weights, spatial, stable):
    def words(first, steps):
        option = "--rho" if kind == "stout" else "--alpha"
        numbers = ",".join(map(str, [first, *weights[1:]]))
        return "--smear", kind, option, numbers, "--steps", steps, *["--spatial"] * spatial, "--device", "cpu"

    def mean_plaquette(u):
        across = [(m, n) for m in range(3 if spatial else 4) for n in gauge_smearing.others(spatial, m)]
        return sum(np.vdot(u[m], gauge_smearing.staples(u[m], u[n], m, n)).real for m, n in across)

    def step(u):
        return (
            gauge_smearing.stout(u, *weights, spatial) if kind == "stout" else gauge_smearing.hyp(u, weights, spatial)
        )

    history = [random_links((4, 2, 2, 2), 1, 0.1)]
    while len(history) < 2 or mean_plaquette(history[-1]) > mean_plaquette(history[-2]):
        history.append(step(history[-1]))
    first_bad = len(history) - 1
    path = write_gauge("in.ildg", history[0])
    saying = ["unstable", f"step {first_bad} lowers", f"of {stable} or less"]
    refuse(SMOOTH, path, *words(weights[0], 30), "-o", "out.ildg", saying=saying)
    if first_bad > 1:
        assert_allclose(smoothed(history[:1], *words(weights[0], first_bad - 1))[0], history[-2], rtol=0, atol=1e-12)
    assert plaquette(smoothed(history[:1], *words(stable, 30))[0]) > plaquette(history[0])


def test_links_with_a_boundary_sign_are_not_projected_onto_su3():
    links = random_links((2, 2, 2, 2), 1, 0.3)
    links[3, -1] *= -1
    path = write_gauge("in.ildg", links)
    for kind in "ape", "hyp":
        refuse(SMOOTH, path, "--smear", kind, "-o", "out.ildg", saying=["in.ildg", "determinant", "boundary signs"])
    assert_allclose(smoothed([links], "--smear", "stout")[0], gauge_smearing.stout(links, 0.1), rtol=0, atol=1e-13)


@pytest.mark.parametrize("action", ["wilson", "symanzik", "zeuthen"])
def test_a_flow_agrees_with_numpy_and_ends_at_its_time(device, action):
    fields = [random_links((3, 2, 4, 3), 1, 0.4), random_links((9, 1, 2, 2), 2)]
    found = smoothed(fields, "--flow", action, "--flow-step", 0.05, "--flow-time", 0.08, "--device", device)
    for each, links in zip(found, fields, strict=True):
        assert_allclose(each, flow_step(flow_step(links, action, 0.05), action, 0.03), rtol=0, atol=1e-13)


@pytest.mark.parametrize("action", ["wilson", "zeuthen"])
def test_adaptive_steps_keep_their_tolerance(device, action):
    fields, flow = [random_links((4, 2, 3, 2), 3, 0.4)], ("--flow", action, "--flow-time", 1.1, "--device", device)
    [fine] = smoothed(fields, *flow, "--flow-step", 0.01)
    errors = [abs(smoothed(fields, *flow, "--flow-tolerance", each)[0] - fine).max() for each in (1e-2, 1e-3)]
    assert errors[0] < 1e-2 and errors[1] < 1e-3 and errors[1] < errors[0] / 3


def test_a_smoothed_field_gives_no_scales_and_joins_no_ensemble():
    cpu = ["--device", "cpu"]
    run(SMOOTH, DATA / "su3.nersc", "--flow", "wilson", "--flow-time", 0.02, "-o", "flowed.ildg", *cpu)
    run("fix-gauge", DATA / "su3.nersc", "--gauge", "landau", "--tolerance", 1e-3, "-o", "fixed.ildg", *cpu)
    words = ["--flow", "wilson", "--flow-time", 2, "--flow-step", 0.1, "--clover-only", *cpu]
    found = compute("measure-gauge", DATA / "su3.nersc", "fixed.ildg", "flowed.ildg", *words)
    assert found["t0"][1] == pytest.approx(found["t0"][0]) and np.isnan([found["t0"][2], found["w0"][2]]).all()
    assert np.isfinite(found["Q_flowed"]).all() and not any(name.startswith("ensemble") for name in found)


def test_the_metadata_say_what_was_done_and_nothing_false():
    links = random_links((2, 2, 2, 2), spread=0.3)
    stated = {"xlf-info": f"plaquette = {plaquette(links):.10f}", "ildg-data-lfn": "lfn://original", "note": "kept"}
    Path("in.ildg").write_bytes(lime_bytes((gauge_records(links) | stated).items()))
    run(SMOOTH, "in.ildg", "--smear", "hyp", "-o", "hyp.ildg", "-o", "hyp.milc", "-o", "hyp.h5")
    run("check-gauge", "--compare", "hyp.ildg", "hyp.milc", "hyp.h5")
    assert b"kept" in Path("hyp.ildg").read_bytes() and b"lfn://original" not in Path("hyp.ildg").read_bytes()
    run(SMOOTH, "hyp.h5", "--flow", "wilson", "--flow-time", 0.1, "-o", "both.nersc")
    header = nersc_parts(Path("both.nersc").read_bytes())[0]
    assert header["PROCESSING_1"].endswith("1 step of hyp smearing with alpha 0.75,0.6,0.3")
    assert header["PROCESSING_2"].endswith("wilson flow in steps of 0.02, to t = 0.1")
    measured = json.loads(run("measure-gauge", "hyp.ildg", "--flow", "wilson", "--flow-time", 0.1, "--json").stdout)
    expected = measured["wilson_flow_step_0.02"][-1]["plaquette"]
    assert plaquette(read_gauge("both.nersc")) == pytest.approx(expected, abs=1e-14)


def test_a_field_that_does_not_fit_is_refused_unread():
    with open("big.nersc", "wb") as file:  # Its checksum is wrong too, which reading would show.
        header = nersc_bytes(random_links((1, 1, 1, 1)), **{f"DIMENSION_{n}": 24 for n in (1, 2, 3, 4)})[:-576]
        file.write(header)
        file.truncate(len(header) + 576 * 24**4)
    for words, size in ([SMOOTH, "--smear", "hyp"], "1.4"), (["fix-gauge", "--gauge", "landau"], "464 MiB"):
        budget = ("--memory", "200M", "--device", "cpu")
        refuse(*words, "big.nersc", "-o", "out.ildg", *budget, saying=["24x24x24x24", size, "raise --memory"])


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("", "say how to smooth"),
        ("--flow wilson", "--flow-time"),
        ("--flow wilson --flow-time 1 --smear ape", "excludes"),
        ("--flow wilson --flow-time 1 --spatial", "--smear"),
        ("--flow zeuthen --flow-time 1 --flow-step 0.1", "unstable"),
        ("--flow wilson --flow-time 1 --flow-step 0.1 --flow-tolerance 1e-3", "excludes"),
        ("--flow wilson --flow-time 1 --flow-tolerance 1", "1e-9 to 0.1"),
        ("--smear stout --alpha 0.5", "--rho"),
        ("--smear stout --rho 0.6", "0.4"),
        ("--smear ape --rho 0.1", "--alpha"),
        ("--smear ape --alpha 2", "from 0 to 1"),
        ("--smear hyp --spatial --alpha 0.75,0.6,0.3", "2 numbers"),
    ],
)
def test_bad_usage(words, saying):
    refuse(SMOOTH, SAMPLE, "-o", "out.ildg", *words.split(), status=BAD_USAGE, saying=[saying])


def several_files():
    fields = {name: random_links((2, 2, 2, 2), len(name), 0.3) for name in ("a.ildg", "bb.nersc", "lat.1000")}
    Path("lat.1000").write_bytes(nersc_bytes(fields["lat.1000"]))
    for name in "a.ildg", "bb.nersc":
        write_gauge(name, fields[name])
    return fields


def test_many_files_go_into_a_directory_or_a_pattern():
    fields = several_files()
    run("convert-gauge", *fields, "-o", "same/", "-o", "new/{name}_x.h5")
    run("convert-gauge", *fields, "-o", "ildg/", "--format", "ildg", "--lfn", "lfn://site/{name}")
    for stem, links in zip(["a", "bb", "lat.1000"], fields.values(), strict=True):
        assert_array_equal(read_gauge(f"new/{stem}_x.h5"), links)
        assert_array_equal(read_gauge(f"ildg/{stem}.ildg"), links)
        assert f"lfn://site/{stem}".encode() in Path(f"ildg/{stem}.ildg").read_bytes()
    assert sorted(path.name for path in Path("same").iterdir()) == list(fields)
    assert Path("same/lat.1000").read_bytes().startswith(b"BEGIN_HEADER")

    refuse("convert-gauge", *fields, "-o", "same", status=BAD_USAGE, saying=["same/a.ildg", "--force"])
    run("convert-gauge", *fields, "-o", "same", "--force")
    refuse("convert-gauge", *fields, "-o", ".", "--force", status=BAD_USAGE, saying=["destroy the input"])
    refuse("convert-gauge", *fields, "-o", "one.ildg", status=BAD_USAGE, saying=["one.ildg", "{name}"])
    refuse("convert-gauge", "a.ildg", "same/a.ildg", "-o", "out/", status=BAD_USAGE, saying=["both be written"])
    refuse("convert-gauge", *fields, "-o", "out/", "--lfn", "one", status=BAD_USAGE, saying=["--lfn"])


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_a_damaged_file_fails_alone(devices):
    fields = several_files()
    Path("bb.nersc").write_bytes(nersc_bytes(fields["bb.nersc"], CHECKSUM="1"))
    result = run(SMOOTH, *fields, "--smear", "stout", "-o", "{name}.npy", "--device", devices, status=FAILURE)
    assert "1 of 3 files failed" in result.stderr and "bb.nersc" in result.stderr.splitlines()[-1]
    assert sorted(path.name for path in Path().glob("*.npy")) == ["a.npy", "lat.1000.npy"]
    assert_allclose(read_gauge("lat.1000.npy"), gauge_smearing.stout(fields["lat.1000"], 0.1), atol=1e-14)
