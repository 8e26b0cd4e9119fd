"""Intensity, heat, the report by tissue and the focus in soft tissue, against closed forms and NumPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from acoustics import DT, SPACING, assert_same_bits, pick, sense, table, write_kwave, write_plain
from naive_acoustics import focal_size, nepers_per_metre
from sharing import run_each_way
from support import BAD_USAGE, DATA, peak_memory_bytes, read_hdf5, refuse, run

HERTZ = 1 / (12.5 * float(DT))
POWER = 1.25
WATER, SCALP, SKULL, BRAIN = range(4)
PROPERTIES = np.float32([[1500, 1000, 0.002], [1610, 1090, 0.4], [2800, 1850, 8], [1560, 1040, 0.6]])


def grid_scalars(shape, pml=0):
    scalars = {}
    for axis, size, spacing in zip("xyz", shape[::-1], SPACING, strict=True):
        scalars |= {f"N{axis}": size, f"d{axis}": spacing, f"pml_{axis}_size": pml}
    return scalars


def write_input(shape, c0, rho0, alpha_coeff, path="input.h5", pml=0, **more):
    """As the solver reads it: a number is a volume of one node."""
    values = {"c0": c0, "rho0": rho0, "alpha_coeff": alpha_coeff, "alpha_power": POWER, "absorbing_flag": 1, "dt": DT}
    with h5py.File(path, "w") as file:
        for name, value in (grid_scalars(shape, pml) | values | more).items():
            if np.ndim(value):
                file.create_dataset(name, data=value, chunks=(1, *np.shape(value)[1:]), compression=0)
            elif value is not None:
                file.create_dataset(name, (1, 1, 1), "u8" if isinstance(value, int) else "f4", value)
    return path


def write_peaks(shape, pml=0, **maps):
    scalars = {name: np.reshape(value, (1, 1, 1)) for name, value in grid_scalars(shape, pml).items()}
    return write_plain("in.h5", **scalars, **{name: np.float32(values) for name, values in maps.items()})


def phases(frames, harmonic=1):
    return 2 * np.pi * harmonic * HERTZ * float(DT) * np.arange(frames).reshape(-1, 1, 1, 1)


def plane_wave(frames=40, shape=(2, 3, 40), alpha_coeff=3.0):
    """An amplitude of 200 kPa at x = 0. Returns the series, and the intensity and the heat in closed form."""
    x = np.broadcast_to(np.arange(shape[2]) * float(SPACING[0]), shape)
    alpha = nepers_per_metre(alpha_coeff, POWER, HERTZ)
    series = 2e5 * np.exp(-alpha * x) * np.cos(phases(frames) - 2 * np.pi * HERTZ / 1540 * x)
    intensity = 2e5**2 / (2 * 1050 * 1540) * np.exp(-2 * alpha * x)
    write_input(shape, 1540.0, 1050.0, alpha_coeff, p_source_input=np.float32(np.sin(phases(200))).reshape(1, -1, 1))
    return np.float32(series), intensity, 2 * alpha * intensity


@pytest.mark.parametrize("frequency", [["--frequency", HERTZ], []], ids=["given", "from the source"])
def test_a_plane_wave_in_an_absorbing_medium(device, frequency):
    series, intensity, heat = plane_wave()
    write_kwave("in.h5", {"p": series})
    found = sense("in.h5", "--medium", "input.h5", "--record", "isppa,heat", *frequency, "--device", device)
    np.testing.assert_allclose(found["isppa/1"], intensity, rtol=1e-6)
    np.testing.assert_allclose(found["heat/1"], heat, rtol=1e-6)
    # The heat is what the beam loses.
    loss = -np.gradient(found["isppa/1"].astype(float), float(SPACING[0]), axis=2)
    np.testing.assert_allclose(found["heat/1"][..., 1:-1], loss[..., 1:-1], rtol=4e-4)
    with h5py.File("result.h5") as file:
        assert file.attrs["amplitude_from"] == "p_amplitude"
        assert file.attrs["source_frequency"] == pytest.approx(HERTZ, rel=1e-6)
        assert [file[f"{name}/1"].attrs["units"] for name in ("isppa", "heat")] == ["W/m^2", "W/m^3"]


def test_each_harmonic_heats_at_its_own_frequency():
    shape = (1, 2, 3)
    write_kwave("in.h5", {"p": np.float32(np.ones(shape) * (1e5 * np.sin(phases(40)) + 4e4 * np.sin(phases(40, 2))))})
    write_input(shape, 1500.0, 1000.0, 0.5)
    words = ["in.h5", "--medium", "input.h5", "--record", "isppa,heat", "--harmonics", 2]
    for frequencies in ([HERTZ], [HERTZ, 2 * HERTZ]):
        found = sense(*words, "--frequency", *frequencies)
        np.testing.assert_allclose(found["isppa/1"], (1e10 + 16e8) / 3e6, rtol=2e-3)
        heat = (nepers_per_metre(0.5, POWER, HERTZ) * 1e10 + nepers_per_metre(0.5, POWER, 2 * HERTZ) * 16e8) / 1.5e6
        np.testing.assert_allclose(found["heat/1"], heat, rtol=2e-3)


def test_a_wave_that_arrives_late_is_not_averaged_with_the_silence(device):
    series, intensity, _ = plane_wave(frames=100)
    series[:70] = 0
    write_kwave("in.h5", {"p": series})
    words = ["in.h5", "--medium", "input.h5", "--record", "isppa", "--device", device]
    np.testing.assert_allclose(sense(*words)["isppa/1"], intensity, rtol=0.02)
    np.testing.assert_allclose(sense(*words, "-s", 71)["isppa/1"], intensity, rtol=1e-6)
    np.testing.assert_allclose(sense(*words, "--all-steps")["isppa/1"], intensity, rtol=0.02)


def test_a_weak_wave_that_arrives_late_is_not_hidden_by_a_strong_steady_one():
    series, intensity, _ = plane_wave(frames=95)
    series[..., -2:] /= 5
    intensity[..., -2:] /= 25
    series[:50, ..., -1] = 0
    series[:28, ..., -2] = 0
    write_kwave("in.h5", {"p": series})
    found = sense("in.h5", "--medium", "input.h5", "--record", "isppa")["isppa/1"]
    np.testing.assert_allclose(found[..., :-2], intensity[..., :-2], rtol=1e-6)
    np.testing.assert_allclose(found[..., -2:], intensity[..., -2:], rtol=0.02)


def write_source(signal, shape=(1, 2, 3), **more):
    write_input(shape, 1500.0, 1000.0, 0.5, p_source_input=np.float32(signal).reshape(1, -1, 1), **more)
    return ["in.h5", "--medium", "input.h5"]


def test_the_frequency_of_the_report_is_the_sources():
    words = write_source(np.sin(phases(200)))
    write_kwave("in.h5", {"p": np.float32(np.ones((1, 2, 3)) * 1e5 * np.sin(phases(50)))})
    heat = nepers_per_metre(0.5, POWER, HERTZ) * 1e10 / 1.5e6
    for given in ([2 * HERTZ], [2 * HERTZ, HERTZ], [HERTZ, 1.01 * HERTZ], [1.002 * HERTZ]):
        rows = table(*words, "--frequency", *given)
        assert rows["mi"].item() == pytest.approx(-rows["p_min"].item() / 1e3 / np.sqrt(HERTZ), rel=1e-6)
        assert rows["heat"].item() == pytest.approx(heat, rel=5e-3)
    for wrong in (HERTZ / 2, 1.1 * HERTZ):
        refuse("sample-sensors", *words, "--frequency", wrong, saying=[f"{wrong:g} Hz", f"{HERTZ:g} Hz"])
    write_peaks((1, 2, 3), p_max_all=np.ones((1, 2, 3)))
    refuse("sample-sensors", *words, "--frequency", 2 * HERTZ, saying=["leave out --frequency"])


def test_a_nonlinear_medium_heats_by_its_harmonics_unasked():
    words = write_source(np.sin(phases(200)), nonlinear_flag=1)
    amplitudes = {1: 1e5, 2: 4e4, 3: 2e4}
    wave = sum(amplitude * np.sin(phases(40, n)) for n, amplitude in amplitudes.items())
    write_kwave("in.h5", {"p": np.float32(np.ones((1, 2, 3)) * wave)})
    heat = sum(nepers_per_metre(0.5, POWER, n * HERTZ) * amplitude**2 for n, amplitude in amplitudes.items()) / 1.5e6
    for given in ([], ["--frequency", HERTZ]):
        rows = table(*words, *given)
        assert [rows["isppa"].item(), rows["heat"].item()] == pytest.approx([1.2e10 / 3e6, heat], rel=1e-5)
    # Where it arrives late, the sum of the fitted amplitudes is still above its swing, but their mean is too low.
    late = sum(amplitude * np.sin(phases(95, n)) for n, amplitude in amplitudes.items())
    late[:28] = 0
    write_kwave("in.h5", {"p": np.float32(np.ones((1, 2, 3)) * late)})
    assert table(*words)["amplitude"].item() == pytest.approx(np.ptp(late) / 2, rel=1e-6)


@pytest.mark.parametrize(
    ("envelope", "mean_square"),
    [
        pytest.param(np.hanning(125), 3 / 8, id="a Hann pulse"),
        pytest.param(np.exp(-(np.linspace(-3, 3, 100) ** 2) / 2), np.sqrt(np.pi) / 6, id="a Gaussian pulse"),
        pytest.param(np.ones(50), 1, id="a burst"),
        pytest.param(np.tile(np.repeat([1, 0], [50, 75]), 6), 1, id="a train of bursts"),
        pytest.param(np.minimum(np.arange(150) / 100, 1), 1, id="a wave that fades in slowly"),
        pytest.param(np.minimum(5 * np.bartlett(250), 1), 1, id="a wave that fades in and out"),
    ],
)
def test_the_intensity_is_the_mean_over_the_pulse(envelope, mean_square):
    signal = np.pad(envelope * np.sin(phases(len(envelope)).ravel()), (20, 300))
    words = write_source(signal)
    series = np.float32(np.ones((1, 2, 3)) * 1e5 * signal.reshape(-1, 1, 1, 1))
    write_kwave("in.h5", {"p": series})
    of_series = table(*words)
    write_peaks((1, 2, 3), p_max_all=series.max(axis=0), p_min_all=series.min(axis=0))
    for rows in (of_series, table(*words, "--frequency", HERTZ)):
        assert rows["isppa"].item() == pytest.approx(mean_square * 1e10 / 3e6, rel=0.02 if mean_square == 1 else 0.05)
        assert rows["heat"].item() == pytest.approx(
            2 * nepers_per_metre(0.5, POWER, HERTZ) * rows["isppa"].item(), 5e-3
        )
        assert rows["mi"].item() == pytest.approx(-series.min() / 1e3 / np.sqrt(HERTZ), rel=2e-3)
    refuse("sample-sensors", *words, "--frequency", HERTZ / 2, saying=["leave out --frequency"])


def test_a_pulse_that_changes_its_shape_is_integrated():
    pulse = np.exp(-(np.linspace(-3, 3, 38) ** 2) / 2) * np.sin(phases(38).ravel() + 1)
    words = write_source(pulse)
    with_echo = 1e5 * (np.pad(np.gradient(pulse), (10, 72)) + 0.4 * np.pad(pulse, (60, 22)))
    write_kwave("in.h5", {"p": np.float32(np.ones((1, 2, 3)) * with_echo.reshape(-1, 1, 1, 1))})
    found = sense(*words, "--record", "isppa")
    np.testing.assert_allclose(found["isppa/1"], np.sum(with_echo**2) / 38 / 1.5e6, rtol=1e-6)
    with h5py.File("result.h5") as file:
        assert file.attrs["pulse_duration"] == pytest.approx(38 * DT, rel=1e-6)


@pytest.mark.parametrize("stored", [("p_max_all", "p_min_all"), ("p_max_all",), ("p_min_all",)])
def test_stored_peaks_in_a_medium_that_varies(stored):
    shape = (5, 6, 7)
    random = np.random.default_rng(1)
    c0, rho0, alpha, high, low = np.float32(random.uniform(1, 2, (5, *shape)).T * [1400, 900, 1, 1e5, -1e5]).T
    write_input(shape, c0, rho0, alpha)
    maps = {name: {"p_max_all": high, "p_min_all": low}[name] for name in stored}
    write_peaks(shape, **maps)
    squares = np.mean([np.abs(values) for values in maps.values()], axis=0, dtype=float) ** 2 / c0 / rho0
    indices = random.integers(1, c0.size + 1, 60)
    words = ["--medium", "input.h5", "--frequency", 5e5, "--record", "isppa,heat"]
    found = sense("in.h5", *words, "--index", ",".join(map(str, indices)))
    np.testing.assert_allclose(found["isppa"][0], pick(squares[None], indices) / 2, rtol=2e-7)
    heat = nepers_per_metre(alpha.astype(float), POWER, 5e5) * squares
    np.testing.assert_allclose(found["heat"][0], pick(heat[None], indices), rtol=2e-7)


def test_the_medium_supplies_the_mask_and_fits_a_cropped_result():
    shape = (6, 7, 8)
    c0 = np.float32(np.random.default_rng(2).uniform(1400, 1700, shape))
    series = np.float32(1e5 * np.cos(phases(25)) * np.ones(shape))
    indices = [200, 3, 77]
    write_input(shape, c0, 1000.0, 1.0, pml=1, sensor_mask_index=np.uint64([[indices]]))
    words = ["--medium", "input.h5", "--frequency", HERTZ, "--record", "isppa"]
    write_kwave("in.h5", {"p": series}, indices=indices, store_mask=False)
    np.testing.assert_allclose(sense("in.h5", *words)["isppa"][0], 5e6 / pick(c0[None], indices), rtol=1e-6)
    write_kwave("in.h5", {"p": series}, pml_x_size=1, pml_y_size=1, pml_z_size=1)
    run("sample-sensors", "in.h5", "--crop-pml", "-o", "cropped.h5")
    np.testing.assert_allclose(sense("cropped.h5", *words)["isppa/1"], 5e6 / c0[1:-1, 1:-1, 1:-1], rtol=1e-6)
    point = ",".join(map(str, SPACING * [0.6, -0.7, 0.2]))
    between = sense("in.h5", *words, "--point", point, "--interpolate", "sinc")
    assert between["isppa"].item() == pytest.approx(5e6 / c0[3, 2, 5], rel=1e-6)


def write_head(shape=(15, 17, 48), pml=1):
    """Layers along x. The brain has the lowest of the peaks, and the PML the highest."""
    z, y, x = np.indices(shape)
    labels = np.digitize(x, [7, 11, 16]).astype("u1")
    amplitude = 1e3 + 4e5 * np.exp(-((x - 30.3) ** 2 / 60 + (y - 8.2) ** 2 / 9 + (z - 6.9) ** 2 / 7))
    for centre, height in (((0, 0, 0), 2e6), ((3, 5, 5), 5e5), ((9, 9, 7), 6e5), ((15, 7, 8), 8e5)):
        amplitude += height * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2) / 1.2)
    high, low = np.float32(1.1 * amplitude), np.float32(-0.9 * amplitude)
    write_input(shape, *np.moveaxis(PROPERTIES[labels], -1, 0), pml=pml)
    write_peaks(shape, pml, p_max_all=high, p_min_all=low)
    return labels, high, low


@pytest.mark.parametrize("form", ["npy", "npy in Fortran order, without the PML", "hdf5", "none"])
def test_the_report_by_tissue(form):
    labels, high, low = write_head()
    c0, rho0, alpha = np.moveaxis(PROPERTIES[labels].astype(float), -1, 0)
    labels = np.int16([1, 2, 3, 2] if form == "none" else [0, -7, 1002, 40])[labels]
    inside = np.pad(np.ones(np.subtract(labels.shape, 2), bool), 1)
    np.save("tissues.npy", np.asfortranarray(labels[1:-1, 1:-1, 1:-1]) if "PML" in form else labels)
    write_plain("tissues.h5", labels=labels)
    tissues = {"none": [], "hdf5": ["--tissues", "tissues.h5"]}.get(form, ["--tissues", "tissues.npy"])
    words = ["in.h5", "--medium", "input.h5", *tissues, "--frequency", 5e5, "--duty-cycle", "30%"]
    rows = table(*words)
    assert rows["tissue"].tolist() == np.unique(labels).tolist()
    amplitude = (high.astype(float) - low) / 2
    intensity = amplitude**2 / (2 * rho0 * c0)
    heat = 2 * nepers_per_metre(alpha, POWER, 5e5) * intensity
    for row, label in enumerate(rows["tissue"]):
        own = inside & (labels == label)
        expected = {"sensors": own.sum(), "isppa": intensity[own].max(), "ispta": 0.3 * intensity[own].max()}
        expected["mi"] = -low[own].min() / 1e6 / np.sqrt(0.5)
        for name, values in {"p_max": high, "p_min": low, "heat": heat, "amplitude": amplitude}.items():
            peak = np.unravel_index(np.abs(values * own).argmax(), own.shape)
            metres = (np.subtract(peak, np.array(own.shape) // 2))[::-1] * SPACING
            prefix = "" if name == "amplitude" else f"{name}_"
            expected |= {name: values[peak]} | {prefix + axis: at for axis, at in zip("xyz", metres, strict=True)}
        expected |= dict(zip("kji", np.add(peak, 1), strict=True))
        for level in (6, 3):
            widths, volume, centre = focal_size(amplitude, own, peak, level, SPACING.astype(float))
            expected |= {f"width_{axis}_{level}dB": width for axis, width in zip("xyz", widths, strict=True)}
            expected[f"volume_{level}dB"] = volume
        expected |= {f"centre_{axis}": at for axis, at in zip("xyz", centre, strict=True)}
        assert {name: rows[name][row] for name in rows if name != "tissue"} == pytest.approx(expected, 1e-6, 1e-19)
    stored = sense(*words)
    for name, values in rows.items():
        np.testing.assert_array_equal(np.float32(values), stored[f"tissue_{name.replace('tissue', 'label')}"][0, 0])


@pytest.mark.parametrize("turn", ["a.T", "a[:, :, ::-1]", "a.transpose(1, 2, 0)[::-1]"])
def test_labels_that_are_turned_against_the_medium_are_refused(turn):
    shape = (30, 30, 30)
    z, y, x = np.indices(shape)
    labels = np.digitize(-np.sqrt((x - 19) ** 2 / 2 + (y - 17) ** 2 + (z - 11) ** 2), [-10, -9, -6]).astype("u1")
    write_input(shape, *np.moveaxis(PROPERTIES[labels], -1, 0))
    write_peaks(shape, p_max_all=1 + x)
    words = [
        "sample-sensors",
        "in.h5",
        "--medium",
        "input.h5",
        "--tissues",
        "a.npy",
        "--frequency",
        5e5,
        "--device",
        "cpu",
    ]
    turned = eval(turn, {"a": labels})
    np.save("a.npy", turned)
    advice = refuse(*words, saying=["'a.npy' do not follow the sound speed"]).split("NumPy, ")[1].split(" fits")[0]
    np.testing.assert_array_equal(eval(advice, {"a": turned}), labels)
    for passing in labels, np.uint8(labels == BRAIN), np.uint8((x < 4) & (y < 6) & (z > 25)):
        np.save("a.npy", passing)
        run(*words)


def test_a_source_with_another_time_step_is_refused():
    write_kwave("in.h5", {"p": plane_wave()[0]})
    with h5py.File("input.h5", "r+") as file:
        file["dt"][...] = DT / 2
    refuse("sample-sensors", "in.h5", "--medium", "input.h5", "--device", "cpu", saying=["dt", "same simulation"])


def test_the_focus_is_sought_in_the_brain():
    labels, high, _ = write_head()

    def place(*words):
        rows = table("in.h5", "--focus", *words)
        return [rows[name][0] for name in "ijk"]

    assert place() == [16, 8, 9]
    # The hot spot of the skull spills into the brain, but is lower there than the focus.
    assert place("--medium", "input.h5") == [31, 9, 8]
    assert "lies in bone at (16, 8, 9)" in run("sample-sensors", "in.h5", "--focus", "--medium", "input.h5").stderr
    # Without absorption nothing tells water from tissue, and without bone nothing is left out.
    c0, rho0, alpha = np.moveaxis(PROPERTIES[labels], -1, 0)
    write_input(high.shape, c0, rho0, None, pml=1, absorbing_flag=0)
    assert place("--medium", "input.h5") == [10, 10, 8]
    write_input(high.shape, 1500.0, rho0, alpha, pml=1)
    assert place("--medium", "input.h5") == [16, 8, 9]


@pytest.mark.parametrize("mask", [{"indices": [2000, 2001]}, {"cuboids": [(2, 2, 2, 5, 5, 5), (3, 3, 3, 4, 4, 4)]}])
def test_the_report_prefers_the_peaks_of_the_whole_grid_to_a_few_traces(mask):
    _, high, low = write_head(pml=0)
    words = ["--medium", "input.h5", "--frequency", HERTZ]
    expected = table("in.h5", *words)
    write_kwave("in.h5", {"p": np.float32(high * np.cos(phases(13)))}, **mask)
    with h5py.File("in.h5", "r+") as file:
        file["p_max_all"], file["p_min_all"] = high, low
    np.testing.assert_equal(table("in.h5", *words), expected)
    assert table("in.h5:/p", *words)["sensors"].sum() == (2 if "indices" in mask else 72)


def test_a_diverged_tissue_reports_no_number():
    _, high, low = write_head()
    high[3, 3, 40] = np.nan
    write_peaks(high.shape, 1, p_max_all=high, p_min_all=low)
    rows = table("in.h5", "--medium", "input.h5", "--frequency", 5e5)
    assert np.isnan(rows["isppa"]).tolist() == np.isnan(rows["volume_6dB"]).tolist() == [False, True, False]


@pytest.mark.slow
def test_every_way_to_share_gives_the_same_report(device):
    labels, high, _ = write_head((6, 7, 24))
    write_kwave("in.h5", {"p": np.float32(high * np.cos(phases(30)))}, chunks=(2, 6, 7, 24))
    np.save("tissues.npy", labels)
    words = ["sample-sensors", "in.h5", "--medium", "input.h5", "--tissues", "tissues.npy", "--frequency", HERTZ]
    outputs = ["-o", "out.h5", "-o", "out.png"]
    run(*words, *outputs, "--device", device)
    expected = read_hdf5("out.h5")
    for _ in run_each_way(words, outputs, device, 2):
        found = read_hdf5("out.h5")
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=3e-7, atol=1e-15)
        Path("out.h5").unlink()


@pytest.mark.slow
def test_a_large_medium_streams_within_the_budget():
    write_head((100, 110, 120))
    words = ["sample-sensors", "in.h5", "--medium", "input.h5", "--frequency", 5e5, "--device", "cpu", "--threads", 2]
    run(*words, "-o", "free.h5")
    assert peak_memory_bytes(run(*words, "--memory", "64M", "--timings", "-o", "tight.h5")) <= 64 * 2**20
    tight = read_hdf5("tight.h5")
    for name, values in read_hdf5("free.h5").items():
        assert_same_bits(tight[name], values)
    medium = read_hdf5("input.h5")
    np.testing.assert_allclose(tight["isppa/1"], tight["amplitude/1"] ** 2 / (2 * medium["c0"] * medium["rho0"]), 5e-7)


@pytest.mark.parametrize(
    ("changes", "words", "saying"),
    [
        ({"c0": None}, "", ["no c0", "-i"]),
        ({"rho0": 0.0}, "", ["rho0", "(1, 1, 1)", "positive"]),
        ({"c0": np.ones((4, 3, 2), "f4")}, "", ["[2, 3, 4]", "transpose"]),
        ({"alpha_coeff": np.nan}, "", ["alpha_coeff", "nan"]),
        ({"alpha_power": None}, "", ["alpha_power"]),
        ({"Nx": 5}, "", ["5 x 3 x 2", "same simulation"]),
        ({"dy": 1e-3}, "", ["dy", "same simulation"]),
        ({"absorbing_flag": 0}, "--record heat", ["without absorption"]),
        ({"p0_source_flag": 1}, "--frequency 1e6", ["initial pressure"]),
        ({"p_source_input": np.float32(np.hanning(40)).reshape(1, -1, 1)}, "", ["give it with --frequency"]),
        ({}, "--record heat", ["--frequency"]),
        ({}, "", ["mechanical index", "--frequency"]),
        ({}, "--frequency 1e6 --harmonics 2", ["only peaks"]),
        ({}, "--tissues image.npy", ["0.5", "whole numbers"]),
        ({}, "--tissues input.h5", ["FILE.h5:/path"]),
        ({}, "--tissues notes.txt", ["neither"]),
    ],
)
def test_a_medium_that_cannot_be_right_is_refused(changes, words, saying):
    shape = (2, 3, 4)
    write_peaks(shape, p_max_all=np.ones(shape))
    write_input(shape, **({"c0": 1500.0, "rho0": 1000.0, "alpha_coeff": 1.0} | changes))
    np.save("image.npy", np.full(shape, 0.5))
    Path("notes.txt").write_text("1 2 3\n")
    refuse("sample-sensors", "in.h5", "--medium", "input.h5", *words.split(), "-o", "out.h5", saying=saying)


def test_what_needs_a_medium_or_pascals_says_so():
    beam = ["sample-sensors", DATA / "beam.h5"]
    refuse(*beam, "--record", "isppa", status=BAD_USAGE, saying=["--medium"])
    refuse(*beam, "--tissues", "labels.npy", status=BAD_USAGE, saying=["--medium"])
    refuse(*beam, "--medium", "input.h5", "--duty-cycle", 30, status=BAD_USAGE, saying=["10%"])
    write_kwave("in.h5", {"p": plane_wave()[0]})
    words = ["sample-sensors", "in.h5", "--medium", "input.h5"]
    refuse(*words, "-s", 36, saying=["5 frames hold 0.4 periods"])
    with h5py.File("in.h5", "r+") as file:
        file["p"].attrs["units"] = "MPa"
    refuse(*words, saying=["MPa", "in Pa"])
