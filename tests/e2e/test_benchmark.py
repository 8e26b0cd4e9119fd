"""The benchmark's driver and its chart. No test looks at a speed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT


def script(name, *words):
    command = [sys.executable, "-B", ROOT / "scripts" / name, *words]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in result.stderr
    return result


def benchmark(*words):
    return script("benchmark.py", "--quick", "--build", PROGRAM.parent.parent, *words)


@pytest.mark.slow
def test_a_part_checks_its_results_and_writes_them():
    result = benchmark("sensors-layouts", "--scratch", ".", "-o", "figures.json")
    figures = json.loads(Path("figures.json").read_text())
    assert result.returncode == 0 and "Wrong or failed: none" in result.stderr
    assert figures["complete"] and figures["quick"]
    assert figures["records"] == [json.loads(line) for line in result.stdout.splitlines()]
    assert {(record["deflate"], record["right"]) for record in figures["records"]} == {(0, True), (4, True)}
    assert [path.name for path in Path().iterdir()] == ["figures.json"]


@pytest.mark.parametrize(
    "words", [("start-up", "sensor-command"), ("--build", "nowhere"), ("--scratch", "nowhere"), ("-o", ".")]
)
def test_mistakes_are_refused_before_anything_is_measured(words):
    result = benchmark(*words)
    assert (result.returncode, result.stdout) == (2, "") and f"'{words[-1]}'" in result.stderr


@pytest.mark.parametrize(("text", "saying"), [('{"records": []}', "no GPU figures"), ("{}\n{}", "not from benchmark")])
def test_no_chart_is_drawn_of_nothing(text, saying):
    Path("figures.json").write_text(text)
    result = script("draw_speed.py", "figures.json", "speed.png")
    assert result.returncode == 1 and saying in result.stderr and not Path("speed.png").exists()
