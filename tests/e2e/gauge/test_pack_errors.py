"""Fields that cannot be packed, and packed files that cannot be trusted."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from gauge_files import SAMPLE, as_reals, random_links, write_gauge
from packing import format_words, largest_difference, pack, unpack
from quda_layout import scaled
from support import BAD_USAGE, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")

DIMS = (6, 4, 4, 4)
LINK = (1, 2, 0, 3, 5)
PLACE = "direction y at x, y, z, t = 5, 3, 0, 2"


def with_link(change):
    links = random_links(DIMS)
    links[LINK] = change(links[LINK])
    return links


def unit_field():
    return np.zeros_like(random_links(DIMS)) + np.eye(3)


def open_boundary():
    links = random_links(DIMS)
    links[3, -1] = 0
    return links


CYCLE = np.roll(np.eye(3), 1, axis=0)
R12, HALF = ("--reconstruct", 12), ("--precision", "half")

# The field, the options, what the message must say, and the options that it must offer.
REFUSALS = {
    "unit field": (unit_field, format_words("0.3.2", 8, "double"), ["singularity"], "--reconstruct 12"),
    "unit link in half": (
        lambda: with_link(lambda _: np.eye(3)),
        format_words("0.3.2", 8, "half"),
        [PLACE, "singularity"],
        "--reconstruct 12",
    ),
    "moved singularity": (lambda: with_link(lambda _: CYCLE), ("--reconstruct", 8), [PLACE], "--reconstruct 12"),
    "long link": (lambda: with_link(lambda u: 1.001 * u), R12, [PLACE, "not unitary"], "--reconstruct 18"),
    "U(3) as 12": (lambda: with_link(lambda u: np.exp(0.2j) * u), R12, [PLACE, "0.6", "13 or 9"], "--reconstruct 13"),
    "U(3) as 8": (lambda: with_link(lambda u: np.exp(0.2j) * u), ("--reconstruct", 8), [PLACE], "--reconstruct 9"),
    "overflow": (lambda: with_link(lambda _: 1.5 * CYCLE), HALF, [PLACE, "1.5", "16-bit"], "--fat-links"),
    "small anisotropy": (unit_field, (*R12, *HALF, "--anisotropy", 0.8), ["1.25"], "--reconstruct 18 --fat-links"),
    "open boundary": (open_boundary, ("--reconstruct", 8), ["direction t", "zero"], "--reconstruct 12"),
    "undeclared sign": (lambda: scaled(random_links(DIMS), 1, -1), R12, [], "--t-boundary antiperiodic --scaled-links"),
    "scaled twice": (lambda: scaled(random_links(DIMS), 2), (*R12, "--anisotropy", 2), [], "--scaled-links"),
    "tight limit": (lambda: random_links(DIMS), (*R12, *HALF, "--max-error", 1e-6), ["1e-06"], "--precision single"),
}


def overridden(words, advice):
    """An option may be given only once."""
    pairs = dict(zip(words[::2], words[1::2], strict=True))
    return [word for pair in pairs.items() if pair[0] not in advice for word in pair] + advice


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_link_and_a_setting_that_works(device, case):
    field, words, saying, advice = REFUSALS[case]
    write_gauge("in.npy", field())
    message = refuse("pack-gauge", "in.npy", *words, "--device", device, "-o", "packed.h5", saying=saying)
    offered, promised = re.search(r"With (.*) the largest error is (\S*\d)", message).groups()
    assert offered == advice
    _, attributes = pack("in.npy", *overridden(words, advice.split()), "--device", device)
    assert attributes["largest_error"] == pytest.approx(float(promised), rel=0.05)
    if limit := re.search(r"--max-error \S+", message):
        run("pack-gauge", "in.npy", *overridden(words, limit[0].split()), "--device", device)


def test_advice_holds_for_the_whole_field():
    """The worst link would do with a phase, but a later one would not."""
    links = with_link(lambda u: np.exp(0.5j) * u)
    links[3, 3, 3, 3, 5] *= 1.01
    refuse("pack-gauge", write_gauge("in.npy", links), *R12, saying=[PLACE, "With --reconstruct 18"])


def test_the_moved_singularity_holds_a_unit_field(device):
    pack(write_gauge("in.npy", unit_field()), "--reconstruct", 8, *HALF, "--device", device)
    assert largest_difference(unpack("--device", device), as_reals(unit_field())) == 0


def test_gauge_fixing_and_tadpole_change_no_byte():
    links = random_links(DIMS)
    links[3, :-1] = np.eye(3)
    plain, _ = pack(write_gauge("in.npy", links), *R12)
    packed, attributes = pack("in.npy", *R12, "--gauge-fixed", "--tadpole", 0.86)
    assert np.array_equal(packed, plain)
    assert (attributes["gauge_fixed"], attributes["tadpole"]) == (1, 0.86)
    assert "warning" not in run("pack-gauge", "in.npy", "--gauge-fixed").stderr
    links[3, 1, 2, 3, 4] = CYCLE
    assert "= 4, 3, 2, 1 differs" in run("pack-gauge", write_gauge("in.npy", links), "--gauge-fixed").stderr


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        (("--reconstruct", 10), "18, 13, 12, 9, 8"),
        (("--layout", "0.3.2", "--reconstruct", 9), "--layout 2024"),
        (("--layout", "0.3.2", "--precision", "quarter"), "--layout 2024"),
        (("--fat-links", *R12), "--reconstruct 18"),
        (("--pad", -1), "whole number"),
        (("--anisotropy", 0), "positive"),
        (("--max-error", "nan"), "positive"),
        (("-o", "out.ildg"), ".bin"),
    ],
)
def test_bad_usage(words, saying):
    refuse("pack-gauge", SAMPLE, *words, status=BAD_USAGE, saying=[saying])


def test_inputs_that_do_not_suit():
    refuse("pack-gauge", write_gauge("odd.ildg", random_links((4, 3, 2, 2))), saying=["4x3x2x2", "even"])
    refuse("pack-gauge", SAMPLE, "--pad", 2**47, "-o", "out.h5", saying=["out.h5"])
    refuse("unpack-gauge", SAMPLE, "-o", "out.h5", saying=["convert-gauge"])
    momenta = np.zeros((2, 8, 4, 10))
    momenta[1, 5, 2, 3] = np.nan
    np.save("momenta.npy", momenta)
    refuse("pack-gauge", "momenta.npy", *HALF, saying=["momentum", "double or single"])
    refuse("pack-gauge", "momenta.npy", "--anisotropy", 2, saying=["momentum"])
    refuse("pack-gauge", "momenta.npy", saying=["direction z at odd site 5", "not finite"])
    np.save("staples.npy", np.zeros((2, 8, 18)))
    refuse("pack-gauge", "staples.npy", "--dims", "2,2,2,2", saying=["staple", "--order"])
    pack("staples.npy")
    refuse("unpack-gauge", "packed.h5", status=BAD_USAGE, saying=["-o FILE.h5"])
    refuse("unpack-gauge", "packed.h5", "--order", "cps", "-o", "out.h5", saying=["staple"])
    refuse("measure-gauge", "packed.h5", saying=["staple", "unpack-gauge"])


def test_an_order_without_an_array_is_refused():
    refuse("pack-gauge", SAMPLE, "--order", "cps", saying=["array"])
    pack(SAMPLE, "--anisotropy", 2)
    words = "unpack-gauge", "packed.h5", "--scaled-links", "--order", "cps", "-o", "out.ildg"
    refuse(*words, status=BAD_USAGE, saying=["there is none"])
    refuse(*words, "-o", "out.npy", status=BAD_USAGE, saying=["CPS", "its own run"])


@pytest.mark.parametrize("command", ["pack-gauge", "measure-gauge", "convert-gauge", "info"])
@pytest.mark.parametrize("dataset", ["links", "/links"])
def test_a_file_is_not_replaced_by_what_is_made_of_its_dataset(command, dataset):
    run("convert-gauge", SAMPLE, "-o", "field.h5")
    refuse(command, f"field.h5:{dataset}", "-o", "field.h5", status=BAD_USAGE, saying=["destroy the input"])


def test_damage_is_named_before_any_link():
    data = bytearray(write_gauge("in.ildg", random_links(DIMS)).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 16] = bytes(16)
    Path("in.ildg").write_bytes(data)
    refuse("pack-gauge", "in.ildg", *R12, "-o", "packed.h5", saying=["checksum"])
    pack("in.ildg", "--ignore-damage")


@pytest.mark.parametrize("place", [(0, 0), (1, -1)], ids=["link", "pad"])
def test_a_damaged_array_fails_every_command(place):
    pack(SAMPLE, *R12, *HALF, "--pad", 5)
    with h5py.File("packed.h5", "r+") as file:
        file["packed"][place] ^= 1
    for command in ("unpack-gauge", "convert-gauge", "pack-gauge"):
        refuse(command, "packed.h5", "-o", "out.h5", saying=["packed.h5", "checksum", "--ignore-damage"])
    assert "checksum" in run("unpack-gauge", "packed.h5", "-o", "out.h5", "--ignore-damage").stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("anisotropy", 2.0),
        ("t_boundary", "antiperiodic"),
        ("dims", [6, 6, 8, 6]),
        ("dims", [2**40] * 4),
        ("reconstruct", 11),
        ("pad", -3),
        ("scale", np.nan),
        ("layout", 2024),
        ("checksum", "none"),
        ("format_version", 2),
        ("half_volume", None),
    ],
)
def test_a_damaged_header_is_refused(name, value):
    pack(SAMPLE, *R12, *HALF)
    with h5py.File("packed.h5", "r+") as file:
        del file.attrs[name]
        if value is not None:
            file.attrs[name] = value
    refuse("unpack-gauge", "packed.h5", "-o", "out.ildg", saying=["packed.h5"])


def test_a_short_file_or_array_is_refused():
    packed, _ = pack(SAMPLE, *R12)
    Path("short.h5").write_bytes(Path("packed.h5").read_bytes()[:100_000])
    refuse("unpack-gauge", "short.h5", "-o", "out.ildg", saying=["short.h5"])
    with h5py.File("packed.h5", "r+") as file:
        del file["packed"]
        file["packed"] = packed[:, :-32]
    refuse("unpack-gauge", "packed.h5", "-o", "out.ildg", saying=["damaged", str(packed.shape[1])])
