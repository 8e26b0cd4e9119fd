"""Sound inputs for the fuzz targets of binary formats that the end-to-end tests have no writer for."""

import os

from support import FIXTURES, ROOT


def tpr():
    """Our own file has the layout of today. Where the reference files are present, some of the older ones follow."""
    yield (FIXTURES / "mixture.tpr").read_bytes()
    folder = ROOT / os.environ.get("TRAJFIELD_REFERENCE_DIR", "../shared/reference") / "trajectory/more/tpr"
    for name in "gmx_v4.5_s.tpr", "gmx_v5.1_d.tpr", "gmx_v2020_s.tpr":
        if (folder / name).exists():
            yield (folder / name).read_bytes()
