"""GROMACS run input files. tests/io/tpr_test.cpp checks what is read from them, atom by atom."""

import json

import pytest
from support import FIXTURES, compute, run

SLAB = FIXTURES / "gromacs-water-slab"


def test_the_surface_potential_of_a_water_slab(device):
    inputs = SLAB / "md.tpr", SLAB / "md.xtc", "--first", 1
    result = compute("pme-grid", *inputs, "--profile", "z", "--units", "mV", "--device", device)
    heights, millivolts = result["profile/position"], result["profile/mean"]
    inside, outside = millivolts[(heights >= 30) & (heights <= 40)], millivolts[heights <= 10]
    assert inside.mean() - outside.mean() == pytest.approx(-569.8, abs=0.05)


def test_info_names_the_version():
    facts = json.loads(run("info", "--json", SLAB / "md.tpr").stdout)
    assert (facts["format"], facts["frames"], facts["atoms"]) == ("GROMACS TPR", 1, 1224)
    assert "version 138, float32" in facts["dialect"]
    assert facts["cell"] == pytest.approx([22, 22, 70, 90, 90, 90])
