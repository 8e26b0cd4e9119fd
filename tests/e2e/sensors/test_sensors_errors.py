"""What sample-sensors refuses, and how it says so."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from acoustics import noise, sense, write_kwave, write_plain
from support import BAD_USAGE, refuse, run

pytestmark = pytest.mark.usefixtures("cpu_by_default")


@pytest.fixture(autouse=True)
def inputs(in_empty_folder):
    field = noise((8, 3, 4, 5))
    write_kwave("whole.h5", {"p": field})
    write_kwave("part.h5", {name: field for name in ("p", "ux", "uy", "uz")}, cuboids=[(1, 1, 1, 4, 4, 2)])
    write_plain("plain.h5", p=field, small=field[:, :2], text="words", five=field[None], brief=field[:3], p_max=field)
    write_plain("lone.h5", pressure=field)


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("whole.h5 --index 3,0", ["sensor 2 of --index", "index 0", "1 to 60"]),
        ("whole.h5 --index 61", ["index 61"]),
        ("whole.h5 --index 0.002", ["--points"]),
        ("whole.h5 --cuboid 1,1,1,2,2,2 1,3,1,2,2,2", ["cuboid 2", "inverted", "y1 is above y2"]),
        ("whole.h5 --cuboid 1,1,1,2,2,4", ["cuboid 1", "z = 4", "1 to 3"]),
        ("whole.h5 --cuboid 1,1,2,2", ["lacks z"]),
        ("whole.h5 --point 0,0,0 --point -1,0,0", ["point 2", "x = -1 m", "-0.0002 to 0.0002"]),
        ("whole.h5 -s 9", ["-s 9", "from 1 to 8"]),
        ("whole.h5 -s 5 --end 4", ["no step from 5 to 4"]),
        ("whole.h5 --u_max", ["no field 'ux'", "it has p"]),
        ("whole.h5 --field I", ["it has p", "Ix_avg"]),
        ("whole.h5 --frequency 2", ["periods", "in Hz"]),
        ("whole.h5 --frequency 1e7 --harmonics 3", ["3e+07 Hz is too high"]),
        ("whole.h5 --mask plain.h5", ["no sensor_mask_index", "/small"]),
        ("whole.h5 --recorded-mask part.h5", ["is not the one"]),
        ("whole.h5:/q", ["has no '/q'", "/p/1"]),
        ("part.h5 --cuboid 1,1,2,2,2,3", ["sensor 5", "(1, 1, 3)", "did not record"]),
        ("part.h5 --p_max_all", ["p_max_all", "only 32 of its 60"]),
        ("part.h5 --I_avg", ["whole line along x", "(5, 1, 1)", "--u_non_staggered_raw"]),
        ("plain.h5 --frequency 1e6", ["--dt"]),
        ("plain.h5 --focus", ["--spacing"]),
        ("plain.h5 --field p,small", ["/small", "[8, 2, 4, 5]", "[8, 3, 4, 5]"]),
        ("plain.h5 --field brief,p", ["[8, 3, 4, 5]", "expect [3, 3, 4, 5]"]),
        ("lone.h5 --u_max", ["no series 'u'", "/pressure"]),
        ("plain.h5:/p plain.h5:/small", ["/small", "[8, 2, 4, 5]"]),
        ("plain.h5:/text", ["/text", "[T, Z, Y, X]"]),
        ("plain.h5:/five", ["[1, 8, 3, 4, 5]"]),
    ],
)
def test_bad_requests(words, saying):
    refuse("sample-sensors", *words.split(), "-o", "out.h5", saying=saying)


@pytest.mark.parametrize(
    ("words", "saying"),
    [
        ("", ["an input is needed"]),
        ("whole.h5 --record peak", ["'peak' is not one of raw, rms"]),
        ("whole.h5 --cuboid 1,2,3", ["not 6 numbers"]),
        ("whole.h5 --index 1 --mask part.h5", ["excludes"]),
        ("whole.h5 --interpolate linear", ["--points"]),
        ("whole.h5 --spacing 1,2", ["lacks dz"]),
        ("plain.h5 --field p,p_max --record raw,max", ["two results would be called p_max"]),
        ("whole.h5 -s 0", ["from 1 up"]),
        ("whole.h5 --mask part.h5 -o part.h5", ["would destroy the input"]),
        ("whole.h5 --p_rms --plot p_max -o a.png", ["the results are p_rms"]),
    ],
)
def test_bad_usage(words, saying):
    refuse("sample-sensors", *words.split(), status=BAD_USAGE, saying=saying)


def test_bad_masks():
    for values, saying in [
        (np.zeros((3, 4, 5)), "holds no sensor"),
        (np.full((3, 4, 5), 2), "holds 2 at (1, 1, 1)"),
        (np.ones((5, 4, 3)), "transpose it"),
    ]:
        np.save("mask.npy", values)
        refuse("sample-sensors", "whole.h5", "--mask", "mask.npy", saying=[saying])
    for text in ("z,y,x\n1,2,3\n", "# x1 x2 y1 y2 z1 z2\n1 2 2 3 3 3\n", "id i j\n1 2 3\n"):
        Path("mask.txt").write_text(text)
        refuse("sample-sensors", "whole.h5", "--mask", "mask.txt", saying=["has the columns", "in order"])
    write_kwave("other.h5", {"p": noise((1, 3, 5, 4))})
    refuse("sample-sensors", "whole.h5", "--mask", "other.h5", saying=["4 x 5 x 3", "5 x 4 x 3"])


@pytest.mark.parametrize(
    ("scalars", "saying"),
    [
        ({"Nt": 5}, "holds 8 frames, but Nt is 5"),
        ({"Nt": 20, "t_index": 12}, "stopped after step 12, and records from step 13"),
        ({"Nx": 0}, "/Nx' is 0"),
        ({"Nx": 2**30, "Ny": 2**30}, "the limit is 2^40"),
        ({"Nx": 4}, "x = 5"),
    ],
)
def test_headers_that_do_not_fit_the_data(scalars, saying):
    refuse("sample-sensors", write_kwave("bad.h5", {"p": noise((8, 3, 4, 5))}, **scalars), saying=[saying])


def test_datasets_that_are_no_field_or_too_large():
    sense("whole.h5", "--index", "1,2", "--p_rms")
    refuse("sample-sensors", "result.h5:/p_rms", saying=["neither a series nor a snapshot"])
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("p", (1, 2**14, 2**14, 2**14), "f4", chunks=(1, 1, 64, 64))
    refuse("sample-sensors", "huge.h5", "--index", 1, saying=["the limit is 2^40"])


def test_a_run_that_was_killed():
    with h5py.File("whole.h5", "r+") as file:
        file.attrs.update(file_type="output", major_version="1")
        del file["Nx"]
    refuse("sample-sensors", "whole.h5", saying=["killed"])


def test_a_config_file_does_not_repeat_typed_lists():
    Path("options.toml").write_text('[sample-sensors]\nrecord = "max"\np_min = true\n')
    result = sense("whole.h5", "--index", "4,2", "--config", "options.toml")
    assert result["p_max"].shape == result["p_min"].shape == (1, 1, 2)


@pytest.mark.parametrize(
    "words",
    ["--cuboid 1,1,1,2,2,2 2,2,2,3,3,3", "--index=3,4", "--point 0,0,0 -1e-4,0,0", "--index 2 --frequency 1e7 2e7"],
)
@pytest.mark.parametrize("name", ["whole.h5", "whole.h5:/p"])
def test_an_input_after_a_list_of_numbers_is_no_error(words, name):
    assert run("sample-sensors", *words.split(), name).stdout == run("sample-sensors", name, *words.split()).stdout
