"""Writes the trajectory formats of GROMACS, Amber and MDTraj. Frames are [frame, atom, axis] and cells rows, in Å."""

import json
import math
import struct
from pathlib import Path

import h5py
import numpy as np
from support import compute
from trajectories import write_dataset

NO_CELL = np.zeros((3, 3))
IRREGULAR_STEP_SIZES = {37: 5060, 57: 524287, 69: 8388607}


def assert_reads_as(arguments, frames, tolerance=1e-5):
    """Without a fit, an RMSD of zero means the same coordinates. `arguments` may select, but only by index."""
    expected = write_dataset("expected.h5", np.asarray(frames, "f8"))
    options = "--against", expected, "--no-fit", "--precision", "double", "--device", "cpu"
    matrix = compute("rmsd-matrix", *arguments, *options)["rmsd"]
    assert matrix.shape == (len(frames), len(frames))
    assert matrix.diagonal().max() <= tolerance


def step_size(bits):
    root = round(2 ** (bits / 3))
    return IRREGULAR_STEP_SIZES.get(bits, root - (root**3 > 2**bits))


def digits(values, sizes, bits):
    """Three numbers as one, low byte first, as a string of bits."""
    number = (values[0] * sizes[1] + values[1]) * sizes[2] + values[2]
    return "".join(f"{number >> done & 255:0{min(8, bits - done)}b}" for done in range(0, bits, 8))


def xtc_stream(points, low, high, step_bits, random):
    """Chooses the groups and the sizes of their steps at random, to reach more of the format than GROMACS does."""
    sizes = [b - a + 1 for a, b in zip(low, high, strict=True)]
    bits, last_count = [], 0
    while len(points):
        size = step_size(step_bits)
        path = points[[1, 0, *range(2, min(len(points), random.integers(2, 11)))]] if len(points) > 1 else points
        steps = np.diff(path, axis=0) + size // 2
        count = [*((steps >= 0) & (steps < size)).all(axis=1), False].index(False)
        first = (points[min(count, 1)] - low).tolist()
        if max(sizes) > 0xFFFFFF:
            bits += [f"{value:0{n.bit_length()}b}" for value, n in zip(first, sizes, strict=True)]
        else:
            bits.append(digits(first, sizes, math.prod(sizes).bit_length()))
        change = int(np.clip(step_bits + random.choice([-1, 0, 0, 0, 1]), 9, 72)) - step_bits
        bits.append("0" if (count, change) == (last_count, 0) else f"1{3 * count + change + 1:05b}")
        bits += [digits(step, [size] * 3, step_bits) for step in steps[:count].tolist()]
        points, last_count, step_bits = points[count + 1 :], count, step_bits + change
    text = "".join(bits)
    return int(text + "0" * (-len(text) % 8), 2).to_bytes((len(text) + 7) // 8, "big")


def xtc_header(atoms, cell=NO_CELL, magic=1995, time=0):
    return struct.pack(">3i10fi", magic, atoms, 0, time, *np.ravel(cell) / 10, atoms)


def xtc_frame(frame, cell=NO_CELL, precision=1000, step_bits=24, magic=1995, time=0):
    header = xtc_header(len(frame), cell, magic, time)
    if len(frame) <= 9:
        return header + (frame / 10).astype(">f4").tobytes()
    points = np.rint(np.asarray(frame, "f8") / 10 * precision).astype("i8")
    low, high = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    stream = xtc_stream(points, low, high, step_bits, np.random.default_rng(step_bits))
    header += struct.pack(">f7i" + "iq"[magic == 2023], precision, *low, *high, step_bits, len(stream))
    return header + stream + bytes(-len(stream) % 4)


def trr_frame(frame, cell=NO_CELL, real=">f4", blocks="box x", time=0):
    arrays = {"box": cell, "virial": NO_CELL + 1, "pressure": NO_CELL + 2, "x": frame, "v": frame + 1, "f": frame + 2}
    data = {name: (np.asarray(arrays[name], "f8") / 10).astype(real).tobytes() for name in blocks.split()}
    sizes = [len(data.get(name, b"")) for name in ["ir", "e", "box", "virial", "pressure", "top", "sym", "x", "v", "f"]]
    header = struct.pack(">3i12s13i", 1993, 13, 12, b"GMX_trn_file", *sizes, len(frame), 0, 0)
    return header + np.array([time, 0], real).tobytes() + b"".join(data.values())


def gro_frame(frame, cell=NO_CELL, labels=None, decimals=3, title="A test"):
    """`labels` are residue number, residue name and atom name."""
    labels = labels or [(i + 1, "ALA", "CA") for i in range(len(frame))]
    lines = [title, f"{len(frame):5}"]
    for i, ((number, residue, name), xyz) in enumerate(zip(labels, frame / 10, strict=True)):
        lines.append(
            f"{number:5}{residue:<5}{name:>5}{i + 1:5}" + "".join(f"{x:{decimals + 5}.{decimals}f}" for x in xyz)
        )
    lines.append("".join(f"{x:10.5f}" for x in np.ravel(cell)[[0, 4, 8, 1, 2, 3, 5, 6, 7]] / 10))
    return "".join(line + "\n" for line in lines).encode()


def write_frames(path, encode, frames, cells=None, times=None, **style):
    """`times` are in ps, for an encoder that takes a `time`."""
    cells = np.broadcast_to(NO_CELL if cells is None else cells, (len(frames), 3, 3))
    styles = [style] * len(frames) if times is None else [style | {"time": time} for time in times]
    parts = zip(frames, cells, styles, strict=True)
    Path(path).write_bytes(b"".join(encode(frame, cell, **own) for frame, cell, own in parts))
    return path


def write_dcd_with_cells(path, frames, numbers=None, version=24, title="A test", steps=(0, 1), step_akma=0):
    """`numbers` are the six that stand for the cell, as stored. `steps` are the first frame's and those to the next."""

    def record(payload):
        return struct.pack("<i", len(payload)) + payload + struct.pack("<i", len(payload))

    control = len(frames), *steps, *[0] * 6, step_akma, numbers is not None, *[0] * 8, version
    parts = [b"CORD" + struct.pack("<9if10i", *control), struct.pack("<i", 1) + title.encode().ljust(80)]
    parts.append(struct.pack("<i", len(frames[0])))
    for n, frame in enumerate(frames):
        if numbers is not None:
            parts.append(np.broadcast_to(numbers, (len(frames), 6))[n].astype("<f8").tobytes())
        parts += [axis.astype("<f4").tobytes() for axis in np.transpose(frame)]
    Path(path).write_bytes(b"".join(map(record, parts)))
    return path


def write_netcdf(
    path,
    frames,
    box=None,
    version=2,
    real=">f4",
    scale=1,
    units="angstrom",
    layout="records",
    times=None,
    time_units="picosecond",
    ids=None,
    name="coordinates",
):
    """`box` is lengths and angles, once or for each frame. The layout may also be `streaming`, `fixed`, or `restart`
    for the first frame."""

    def count(*values):
        return struct.pack(f">{len(values)}{'q' if version == 5 else 'i'}", *values)

    def text(value):
        return count(len(value)) + value.encode() + bytes(-len(value) % 4)

    def listed(tag, items):
        return struct.pack(">i", tag if items else 0) + count(len(items)) + b"".join(items)

    frames = np.asarray(frames[:1] if layout == "restart" else frames, "f8")
    in_records = layout in ("records", "streaming")
    attributes = [text("units") + b"\0\0\0\2" + text(units)]
    attributes += [text("scale_factor") + b"\0\0\0\6" + count(1) + struct.pack(">d", scale)] * (scale != 1)
    variables = [
        (
            "time",
            [],
            np.array(np.zeros(len(frames)) if times is None else times, ">f4"),
            [text("units") + b"\0\0\0\2" + text(time_units)],
        ),
        (name, [1, 2], (frames / scale).astype(real), attributes),
    ]
    if ids is not None:
        variables.append(("id", [1], np.asarray(ids, ">i4"), []))
    if box is not None:
        box = np.broadcast_to(box, (len(frames), 6)).astype(">f8")
        variables += [("cell_lengths", [2], box[:, :3], []), ("cell_angles", [2], box[:, 3:], [])]

    def header(offset):
        entries = []
        for label, axes, values, own in variables:
            axes = axes if layout == "restart" else [0, *axes]
            size = values.nbytes // (len(frames) if in_records else 1)
            kind = 4 + values.itemsize // 4 * (values.dtype.kind == "f")
            entry = text(label) + count(len(axes), *axes) + listed(12, own) + struct.pack(">i", kind)
            entries.append(entry + count(size) + struct.pack(">i" if version == 1 else ">q", offset))
            offset += size
        sizes = {"frame": 0 if in_records else len(frames), "atom": frames.shape[1], "spatial": 3}
        start = b"CDF" + bytes([version]) + count({"records": len(frames), "streaming": -1}.get(layout, 0))
        start += listed(10, [text(axis) + count(size) for axis, size in sizes.items()])
        return start + listed(12, [text("Conventions") + b"\0\0\0\2" + text("AMBER")]) + listed(11, entries)

    parts = [slice(i, i + 1) for i in range(len(frames))] if in_records else [slice(None)]
    data = b"".join(values[part].tobytes() for part in parts for _, _, values, _ in variables)
    Path(path).write_bytes(header(len(header(0))) + data)
    return path


def mdtraj_topology(labels, bonds=()):
    residues = {}
    for index, (number, residue, name) in enumerate(labels):
        entry = residues.setdefault(number, {"atoms": [], "name": residue, "resSeq": number, "segmentID": ""})
        entry["atoms"].append({"index": index, "name": name, "element": name[0]})
    return json.dumps({"bonds": list(bonds), "chains": [{"residues": list(residues.values()), "chain_id": None}]})


def write_mdtraj(path, frames, topology, edge=None, times=None):
    with h5py.File(path, "w") as file:
        file.attrs["conventions"] = np.bytes_("Pande")
        file["coordinates"] = np.asarray(frames, "f8") / 10
        file["topology"] = np.array([topology.encode()])
        if times is not None:
            file["time"] = np.asarray(times, "f4")
        if edge:
            file["cell_lengths"] = np.full((len(frames), 3), edge / 10)
    return path
