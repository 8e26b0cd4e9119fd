#!/usr/bin/env python3
"""Measures trajfield beside its baselines, on the same input in the same run, and checks the results.

Each measurement is printed as a JSON line. The exit code is 1 if any result is wrong; a missed speed target is only
marked. A part whose GPU or baseline is missing is skipped, with the reason. Build first, with scripts/test.sh.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from bench import cluster, fields, gauge, gauge_measure, gauge_pack, nek, pme, rmsd, sensors, xtc
from bench.common import Bench, Part, Skipped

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
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} or their start (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="the build directory")
    parser.add_argument("--baselines", type=Path, default=ROOT.parent / "shared/bench", help="the baseline programs")
    parser.add_argument("--scratch", type=Path, help="a directory with 20 GB free, on the disk to measure")
    parser.add_argument("--quick", action="store_true", help="small sizes: to try the benchmark, not to quote")
    options = parser.parse_args()
    chosen = [name for name in PARTS if not options.parts or name.startswith(tuple(options.parts))]
    if not chosen:
        parser.error(f"the parts are {', '.join(PARTS)}")

    all_right = True
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        bench = Bench(options.build / "bin", options.baselines, Path(scratch), options.quick)
        for name in chosen:
            try:
                for record in PARTS[name](bench):
                    all_right &= record["right"]
                    shown = {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in record.items()}
                    print(json.dumps({"part": name, **shown}), flush=True)
            except Skipped as reason:
                print(json.dumps({"part": name, "skipped": str(reason)}), flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
