"""A small file whose header claims a huge size is refused within a second and 200 MB."""

import resource
import shutil
import struct
from pathlib import Path

import acoustics
import gauge_files
import h5py
import nek
import numpy as np
import pytest
import trajectory_files as formats
from support import DATA, FIXTURES, is_sanitized, refuse
from trajectories import PEPTIDE_DCD, PEPTIDE_PSF, write_dcd

HUGE = 2**31 - 1
FRAME = np.arange(36.0).reshape(12, 3)
LINKS = gauge_files.random_links((2, 2, 2, 2))

RMSD = "rmsd-matrix", "huge"
TOPOLOGY = "rmsd-matrix", PEPTIDE_DCD, "--top", "huge"
PME = "pme-grid", PEPTIDE_DCD, "--top", PEPTIDE_PSF
MATRIX = "cluster", "--matrix", "huge", "--cutoff", 1
FIELDS = "field-math", "a=huge", "-e", "1"
SUM = "field-math", "a=huge:/x", "-e", "sum(a)"
SENSORS = "sample-sensors", "huge", "--record", "max"
MASK = "sample-sensors", DATA / "beam.h5", "--mask", "huge"
GAUGE = "convert-gauge", "huge", "-o", "out.ildg"


def changed(content, old, new):
    """`content` is bytes, or the path that a writer returned."""
    content = content if isinstance(content, bytes) else Path(content).read_bytes()
    assert old in content
    Path("huge").write_bytes(content.replace(old, new))


def written(content):
    return lambda: Path("huge").write_bytes(content)


def integers(writer, old, new, order=">"):
    return lambda: changed(writer(), *(struct.pack(f"{order}{len(old)}i", *values) for values in (old, new)))


def unwritten(name, shape, dtype="f4", start=None, **storage):
    def write():
        if start:
            start("huge")
        with h5py.File("huge", "a") as file:
            file.pop(name, None)
            file.create_dataset(name, shape, dtype, **storage)

    return write


def npy(shape, fortran=False):
    text = f"{{'descr': '<f4', 'fortran_order': {fortran}, 'shape': {shape}}}\n".encode()
    return written(b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + bytes(64))


def lime(container, old, new):
    records = gauge_files.gauge_records(LINKS, container)
    edited = {kind: data.replace(old, new) if isinstance(data, str) else data for kind, data in records.items()}
    return gauge_files.lime_bytes(edited.items())


def kwave(path, **scalars):
    return acoustics.write_kwave(path, {"p": acoustics.noise((3, 2, 3, 4))}, [(1, 1, 1, 2, 2, 2)], **scalars)


def packed(path, **attributes):
    with h5py.File(shutil.copy(FIXTURES / "pack-gauge-format-1.h5", path), "a") as file:
        file.attrs.update(attributes)


def field_file():
    return nek.write("huge", nek.random_snapshot(0))


PRMTOP = b"%FLAG POINTERS\n%FORMAT(1I10)\n2000000000\n%FLAG ATOM_NAME\n%FORMAT(20a4)\nCA\n"
NERSC = written(gauge_files.nersc_bytes(LINKS, DIMENSION_1=1000, DIMENSION_2=1000, DIMENSION_3=100))
OTHER_GAUGE_COMMANDS = {"pack-gauge": "out.h5", "measure-gauge": "out.h5"}
CASES = {
    "DCD atoms": (RMSD, integers(lambda: write_dcd("huge", FRAME[None]), (4, 12, 4), (4, HUGE, 4), "<")),
    "DCD title": (RMSD, integers(lambda: write_dcd("huge", FRAME[None]), (84, 84, 1), (84, HUGE, HUGE), "<")),
    "XTC atoms": (RMSD, integers(lambda: formats.xtc_frame(FRAME), (12,), (HUGE,))),
    "XTC stream": (RMSD, written(formats.xtc_header(HUGE, magic=2023) + struct.pack(">f7iq", *[9] * 8, 2**34))),
    "TRR": (RMSD, integers(lambda: formats.trr_frame(FRAME), (144, 0, 0, 12), (12 * 10**8, 0, 0, 10**8))),
    "NetCDF atoms": (RMSD, integers(lambda: formats.write_netcdf("huge", FRAME[None]), (12, 7), (HUGE, 7))),
    "NetCDF list": (RMSD, written(b"CDF\2" + struct.pack(">3i", 1, 10, HUGE) + bytes(64))),
    "GRO frames": (RMSD, lambda: changed(formats.gro_frame(FRAME), b"   12\n", b"2000000000\n")),
    "GRO": (TOPOLOGY, lambda: changed(formats.gro_frame(FRAME), b"   12\n", b"2000000000\n")),
    "PSF atoms": (TOPOLOGY, lambda: changed(PEPTIDE_PSF, b"1277 !NATOM", b"2000000000 !NATOM")),
    "PSF bonds": ((*TOPOLOGY, "--make-whole"), lambda: changed(PEPTIDE_PSF, b" !NBOND", b"0000000 !NBOND")),
    "prmtop": (TOPOLOGY, written(PRMTOP)),
    "MDTraj topology": (TOPOLOGY, unwritten("topology", (1,), "S2000000000")),
    "index file": ((*PME, "--ndx", "huge", "--select", "group A"), written(b"[ A ]\n1 9000000000000000000\n")),
    "HDF5 atoms": (RMSD, unwritten("x", (2, HUGE, 3))),
    "HDF5 frames": (RMSD, unwritten("x", (10**9, 12, 3), chunks=(1, 12, 3))),
    "HDF5 chunk": (RMSD, unwritten("x", (2, 10**8, 3), chunks=(2, 10**8, 3), compression="gzip")),
    "HDF5 matrix": (MATRIX, unwritten("rmsd", (10**6, 10**6))),
    "HDF5 field": (SUM, unwritten("x", (10**6, 10**6))),
    "HDF5 recording": (SENSORS, unwritten("p", (1000, 1000, 1000))),
    "HDF5 mask": (MASK, unwritten("mask", (10**12,), fillvalue=1)),
    "HDF5 links": (GAUGE, unwritten("links", (4, 50, 50, 50, 50, 3, 3, 2))),
    "HDF5 dump": (("dump", "huge:/x"), unwritten("x", (10**6, 10**6))),
    "k-Wave grid": (SENSORS, lambda: kwave("huge", Nx=HUGE, Ny=HUGE)),
    "k-Wave mask": (SENSORS, unwritten("sensor_mask_corners", (1, 10**10, 6), "u8", kwave, fillvalue=1)),
    "npy header": (FIELDS, written(b"\x93NUMPY\2\0" + struct.pack("<i", HUGE) + bytes(64))),
    "npy field": (FIELDS, npy((2**20, 2**20))),
    "npy overflow": (MASK, npy((2**32, 2**32), fortran=True)),
    "npy matrix": (MATRIX, npy((10**6, 10**6))),
    "Nek elements": (FIELDS, lambda: changed(field_file(), b"         7 ", b"2000000000 ")),
    "Nek total": (FIELDS, lambda: changed(field_file(), b"         7   0.", b"2000000000   0.")),
    "Nek files": (FIELDS, lambda: changed(field_file(), b"     1 XU", b"999999 XU")),
    "Nek index": (FIELDS, written(b"filetemplate: run%05d\nnumtimesteps: 999999999\n")),
    "ILDG": (GAUGE, written(lime("ildg", ">2<", ">1000<"))),
    "SciDAC": (GAUGE, written(lime("scidac", "2 2 2 2", "1000 1000 1000 1000"))),
    "LIME record": (GAUGE, written(struct.pack(">IHHQ128s", gauge_files.LIME_MAGIC, 1, 0, 2**50, b"ildg-format"))),
    "NERSC": (GAUGE, NERSC),
    **{f"NERSC, {name}": ((name, "huge", "-o", out), NERSC) for name, out in OTHER_GAUGE_COMMANDS.items()},
    "MILC": (GAUGE, integers(lambda: gauge_files.milc_bytes(LINKS), (2, 2, 2, 2), (1000,) * 4)),
    "openQCD": (GAUGE, integers(lambda: gauge_files.openqcd_bytes(LINKS), (2, 2, 2, 2), (1000,) * 4, "<")),
    "packed": (GAUGE, lambda: packed("huge", dims=[1000] * 4, half_volume=10**12 // 2)),
}


def set_limits():
    """Processor time does not depend on how busy the machine is."""
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
    resource.setrlimit(resource.RLIMIT_DATA, (200_000_000,) * 2)


@pytest.mark.parametrize("case", CASES)
def test_a_huge_claim_is_refused_at_once(case):
    command, write = CASES[case]
    write()
    options = ("--device", "cpu") if command[0] not in ("dump", "convert-gauge") else ()
    refuse(*command, *options, "--threads", 2, saying=["huge"], preexec_fn=None if is_sanitized() else set_limits)
