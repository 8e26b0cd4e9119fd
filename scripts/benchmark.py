#!/usr/bin/env python3
"""Measures trajfield beside its baselines, on the same input in the same run, and checks the results.

Each measurement is printed as a JSON line, and --output collects them. The exit code is 1 if any result is wrong or any
part fails; a missed speed target is only marked. A part whose GPU or baseline is missing is skipped, with the reason.
Build first, with scripts/test.sh.
"""

import argparse
import json
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from bench import cluster, fields, gauge, gauge_measure, gauge_pack, nek, pme, rmsd, sensors, start_up, xtc
from bench.common import Bench, Part, Record, Skipped

ROOT = Path(__file__).resolve().parent.parent
PARTS: dict[str, Part] = {
    **rmsd.PARTS,
    **xtc.PARTS,
    **cluster.PARTS,
    **pme.PARTS,
    **sensors.PARTS,
    **gauge.PARTS,
    **gauge_pack.PARTS,
    **gauge_measure.PARTS,
    **fields.PARTS,
    **nek.PARTS,
    **start_up.PARTS,
}


def rounded(value: object) -> object:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def run_part(name: str, bench: Bench) -> Iterator[Record]:
    """A part that fails does not cost the others their figures."""
    start = time.perf_counter()
    try:
        for record in PARTS[name](bench):
            yield {"part": name} | {key: rounded(value) for key, value in record.items()}
    except Skipped as reason:
        yield {"part": name, "skipped": str(reason)}
    except Exception as error:
        traceback.print_exc()
        yield {"part": name, "failed": repr(error), "right": False}
    print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} or their start (default: all)")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for the machine's description and all records")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="the build directory")
    parser.add_argument("--baselines", type=Path, default=ROOT.parent / "shared/bench", help="the baseline programs")
    parser.add_argument("--scratch", type=Path, help="a directory with 40 GB free, on the disk to measure")
    parser.add_argument("--quick", action="store_true", help="small sizes: to try the benchmark, not to quote")
    options = parser.parse_args()
    chosen = [name for name in PARTS if not options.parts or name.startswith(tuple(options.parts))]
    if not chosen:
        parser.error(f"the parts are {', '.join(PARTS)}")

    records: list[Record] = []
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        bench = Bench(options.build / "bin", options.baselines, Path(scratch), options.quick)
        summary = {"machine": bench.json("trajfield", "info", "--json"), "quick": options.quick, "records": records}
        for name in chosen:
            for record in run_part(name, bench):
                records.append(record)
                print(json.dumps(record), flush=True)
                if options.output:
                    options.output.write_text(json.dumps(summary, indent=1) + "\n")
    return 0 if all("skipped" in record or record["right"] for record in records) else 1


if __name__ == "__main__":
    sys.exit(main())
