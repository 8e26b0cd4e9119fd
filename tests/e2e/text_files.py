"""Writers of the text formats of LAMMPS, Amber, mmCIF and MOL2, after their manuals."""

import numpy as np

NAMES = ["N", "CA", "C", "O"]


def dump_frame(xyz, edges, columns="id type x y z", origin=(0, 0, 0), boundary="pp pp pp", **more):
    """`xyz` is unwrapped. The rows are shuffled, and `more` may give `step`, `time`, `units` and other columns."""
    edges, origin = np.array(edges, float), np.array(origin, float)
    step, time, units = more.pop("step", 0), more.pop("time", None), more.pop("units", None)
    scaled = (xyz - origin) @ np.linalg.inv(edges)
    images = np.floor(scaled).astype(int) * [flag == "pp" for flag in boundary.split()]
    values = {"id": np.arange(len(xyz)) + 1, "type": np.arange(len(xyz)) % 2 + 1} | more
    kinds = {"{}": xyz - images @ edges, "{}u": xyz, "{}s": scaled - images, "{}su": scaled, "i{}": images}
    values |= {kind.format(axis): table[:, k] for kind, table in kinds.items() for k, axis in enumerate("xyz")}

    xy, xz, yz = edges[1, 0], edges[2, 0], edges[2, 1]
    if np.triu(edges, 1).any():
        style, rows = "abc origin ", np.c_[edges, origin]
    elif xy or xz or yz:
        corners = origin + np.indices((2, 2, 2)).reshape(3, -1).T @ edges
        style, rows = "xy xz yz ", np.c_[corners.min(0), corners.max(0), [xy, xz, yz]]
    else:
        style, rows = "", np.c_[origin, origin + edges.diagonal()]
    lines = ["ITEM: UNITS", units] if units else []
    lines += ["ITEM: TIME", time] if time is not None else []
    lines += ["ITEM: TIMESTEP", step, "ITEM: NUMBER OF ATOMS", len(xyz), f"ITEM: BOX BOUNDS {style}{boundary}"]
    lines += [" ".join(f"{value:.16e}" for value in row) for row in rows] + [f"ITEM: ATOMS {columns}"]
    order = np.random.default_rng(step).permutation(len(xyz)) if "id" in columns.split() else range(len(xyz))
    lines += [" ".join(str(values[name][atom]) for name in columns.split()) for atom in order]
    return "".join(f"{line}\n" for line in lines)


def lammps_data(xyz, edges, columns="id mol type q x y z ix iy iz", comment=" # full", title="A chain"):
    """One molecule of carbon and oxygen in turn, each bonded to the next, with charges of 0.25 and -0.25."""
    count = len(xyz)
    frame = dump_frame(xyz, edges, columns, mol=[1] * count, q=np.resize([0.25, -0.25], count), one=[1] * count)
    bonds = [f"{i} 1 {i} {i + 1}" for i in range(1, count)] if "mol" in columns else []
    lines = [title, "", f"{count} atoms", "2 atom types", f"{len(bonds)} bonds", ""]
    lines += [f"0 {edges[k][k]} {axis}lo {axis}hi" for k, axis in enumerate("xyz")]
    lines += [f"{edges[1][0]} {edges[2][0]} {edges[2][1]} xy xz yz", "", "Masses", "", "1 12.011 # C", "2 15.9994"]
    lines += ["", "Pair Coeffs # lj/cut", "", "1 0.1 3.5", "2 0.2 3.1", "", f"Atoms{comment}", ""]
    lines += frame.splitlines()[9:] + (["", "Bonds", "", *bonds] if bonds else [])
    return "\n".join(lines) + "\n"


def fortran(values, form, per_line):
    values = np.ravel(values)
    return "".join("".join(form % v for v in values[i : i + per_line]) + "\n" for i in range(0, len(values), per_line))


def mdcrd(frames, box=(), title="A run", header=""):
    return title + "\n" + "".join(header + fortran(xyz, "%8.3f", 10) + fortran(box, "%8.3f", 10) for xyz in frames)


def rst7(xyz, box=(), time=None, velocities=False):
    counts = f"{len(xyz):5d}" + ("" if time is None else f"{time:15.7e}")
    return f"A restart\n{counts}\n" + "".join(
        fortran(v, "%12.7f", 6) for v in (xyz, xyz / 99 if velocities else (), box)
    )


def prmtop(count, beta=None):
    """A chain of residues of four atoms."""
    names = [f"{NAMES[i % 4]:4}" for i in range(count)]
    starts = np.arange(1, count + 1, 4)
    sections = {
        "POINTERS": ("10I8", fortran([count, *[0] * 10, len(starts)], "%8d", 10)),
        "ATOM_NAME": ("20a4", fortran(names, "%s", 20)),
        "AMBER_ATOM_TYPE": ("20a4", fortran(names, "%s", 20)),
        "CHARGE": ("5E16.8", fortran(np.zeros(count), "%16.8E", 5)),
        "MASS": ("5E16.8", fortran(np.full(count, 12.01), "%16.8E", 5)),
        "RESIDUE_LABEL": ("20a4", fortran(["ALA "] * len(starts), "%s", 20)),
        "RESIDUE_POINTER": ("10I8", fortran(starts, "%8d", 10)),
    }
    if beta:
        sections["BOX_DIMENSIONS"] = ("5E16.8", fortran([beta, 50, 50, 50], "%16.8E", 5))
    return "".join(f"%FLAG {flag}\n%FORMAT({form})\n{values}" for flag, (form, values) in sections.items())


def mmcif(frames, cell=(40, 41, 42, 90, 90, 90)):
    """The authors' chain is B and their residues count from 11. The cell comes last."""
    tags = "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id"
    tags += " Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id pdbx_PDB_model_num"
    lines = ["# A comment", "data_TEST", "_struct.title", ";A title", "ATOM in two lines", ";", "loop_"]
    lines += [f"_atom_site.{tag}" for tag in tags.split()]
    for model, xyz in enumerate(frames, 1):
        for i, (x, y, z) in enumerate(xyz):
            name, residue = NAMES[i % 4], i // 4 + 1
            lines.append(f"ATOM {i + 1} {name[0]} '{name}' . ALA A {residue} {x} {y} {z} 1 ? {residue + 10} B {model}")
    keys = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    return "\n".join(lines + [f"_cell.{key} {value}" for key, value in zip(keys, cell, strict=True)]) + "\n"


def mol2(xyz, names=NAMES, charge_type="USER_CHARGES"):
    """A chain of residues from ALA11 on, with charges of 0.25 and -0.25."""
    lines = ["@<TRIPOS>MOLECULE", "7", f" {len(xyz)} {len(xyz) - 1}", "SMALL", charge_type, "", "@<TRIPOS>ATOM"]
    for i, (x, y, z) in enumerate(xyz):
        name = names[i % 4]
        lines.append(f"{i + 1} {name} {x} {y} {z} {name[0]}.3 {i // 4 + 1} ALA{i // 4 + 11} {0.25 * (-1) ** i}")
    lines += ["@<TRIPOS>BOND", *(f"{i} {i} {i + 1} 1" for i in range(1, len(xyz)))]
    return "\n".join([*lines, "@<TRIPOS>CRYSIN", "40 41 42 90 90 90 1 1"]) + "\n"
