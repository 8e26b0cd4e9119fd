"""Whole commands in a tenth of their input's size: against merely reading it, and at two sizes."""

from dataclasses import dataclass

from .common import Bench, Record, Timed

SIZES = ("small", "large")

# No budget is smaller: the threads and a few grids take the first, and CUDA half of the second.
LEAST_MEMORY = {"cpu": 256 << 20, "gpu": 512 << 20}

# Of a command that is held against reading. CUDA's start varies by a good part of what the reading takes.
REPEATS = 5


@dataclass
class Sized:
    device: str
    input_bytes: int
    memory_bytes: int
    timed: Timed


def devices(bench: Bench) -> list[str]:
    return ["gpu", "cpu"] if bench.gpu_name() else ["cpu"]


def in_a_tenth(bench: Bench, input_bytes: int, device: str, *arguments: object, repeats: int = 1) -> Sized:
    """The median run."""
    memory = max(input_bytes // 10, LEAST_MEMORY[device])
    runs = [bench.trajfield(*arguments, "--device", device, "--memory", memory) for _ in range(repeats)]
    return Sized(device, input_bytes, memory, sorted(runs, key=lambda run: run.seconds)[repeats // 2])


def against_reading(whole: Sized, tiny: Sized, reading_seconds: float, is_target: bool = True) -> Record:
    """Start-up is what the same command takes on next to nothing."""
    share = reading_seconds / max(whole.timed.seconds - tiny.timed.seconds, 1e-3)
    return {
        "device": whole.device,
        "gb": whole.input_bytes / 1e9,
        "seconds": whole.timed.seconds,
        "start_up_seconds": tiny.timed.seconds,
        "reading_seconds": reading_seconds,
        "share_of_reading": share,
        "stages": whole.timed.stages,
        **({"target": 0.6, "target_met": share >= 0.6} if is_target else {}),
    }


def two_sizes(small: Sized, large: Sized) -> Record:
    """Ten times the work may take a fifth more than ten times as long, and neither run more than its budget."""
    runs = small, large
    growth = large.timed.seconds / small.timed.seconds
    return {
        "device": large.device,
        "two_sizes_gb": [round(run.input_bytes / 1e9, 2) for run in runs],
        "seconds": [round(run.timed.seconds, 3) for run in runs],
        "memory_gb": [round(run.memory_bytes / 1e9, 3) for run in runs],
        "peak_gb": [round(run.timed.peak_bytes / 1e9, 3) for run in runs],
        "growth": growth,
        "target": 12,
        "target_met": growth <= 12 and all(run.timed.peak_bytes <= run.memory_bytes for run in runs),
    }
