"""Every subcommand on the samples, from start to exit. The work is included, so this bounds the time before it."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .common import Bench, Part, Record

DATA = Path(__file__).resolve().parents[2] / "data"
PEPTIDE = [DATA / "peptide.dcd", "--top", DATA / "peptide.psf"]


def commands(scratch: Path) -> list[list[object]]:
    return [
        ["rmsd-matrix", *PEPTIDE, "--select", "name CA"],
        ["cluster", *PEPTIDE, "--select", "name CA", "--cutoff", 2],
        ["pme-grid", *PEPTIDE, "--last", 0],  # All 130 frames would be mostly work.
        ["sample-sensors", DATA / "beam.h5", "--record", "max,rms"],
        ["field-math", DATA / "vortex.nek5000", "-e", "E = integral(0.5*(u*u + v*v + w*w))"],
        ["check-gauge", DATA / "su3.nersc"],
        ["measure-gauge", DATA / "su3.nersc"],
        ["pack-gauge", DATA / "su3.nersc", "-o", scratch / "packed.h5"],
    ]


def timed(*words: object) -> tuple[float, bytes]:
    start = time.perf_counter()
    printed = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, printed


def start_up(bench: Bench) -> Iterator[Record]:
    gpu = bench.gpu_name()
    for words in commands(bench.scratch):
        command = [bench.programs / "trajfield", *words, "-q", "--device"]
        runs = [timed(*command, "cpu") for _ in range(5)]
        seconds = statistics.median(run[0] for run in runs)
        right = all(run[1] == runs[0][1] for run in runs)
        record = {"command": words[0], "device": "CPU", "seconds": seconds}
        yield record | {"right": right, "target": 0.05, "target_met": seconds <= 0.05}
        if gpu is None:
            continue
        # In turns, since CUDA's own start drifts.
        pairs = [(timed(bench.programs / "bare_cuda")[0], timed(*command, "gpu")) for _ in range(3)]
        bare, seconds = statistics.median(pair[0] for pair in pairs), statistics.median(pair[1][0] for pair in pairs)
        right = all(pair[1][1].count(b"\n") == runs[0][1].count(b"\n") for pair in pairs)
        record = {"command": words[0], "device": gpu, "seconds": seconds, "bare_cuda_seconds": bare}
        yield record | {"right": right, "target": 0.2, "target_met": seconds - bare <= 0.2}


PARTS: dict[str, Part] = {"start-up": start_up}
