"""Seeds for the text formats of LAMMPS, Amber, mmCIF and MOL2, plain and in gzip."""

import gzip

import numpy as np
import text_files as formats

FRAMES = np.cumsum(np.random.default_rng(0).normal(size=(2, 10, 3)), axis=1).round(3)
CELL = np.array([[20.0, 0, 0], [3, 21, 0], [-2, 4, 22]])


def with_gzip(*texts):
    return [*texts, gzip.compress(texts[0].encode(), mtime=0), gzip.compress(texts[-1].encode(), 0, mtime=0)]


def lammps():
    more = {"mol": [1, 1, 2], "q": [0.5, -0.5, 0], "mass": [12.011, 1.008, 16], "element": "CHO"}
    dumps = [
        "".join(formats.dump_frame(xyz[:3], edges, columns, **options) for xyz in FRAMES)
        for edges, columns, options in (
            (np.eye(3) * 20, "id mol type element q mass x y z ix iy iz", more | {"units": "real", "time": 5}),
            (CELL, "id type xs ys zs", {"boundary": "pp pp fs"}),
            (CELL.T, "type xu yu zu", {}),
        )
    ]
    full = formats.lammps_data(FRAMES[0, :4], CELL, title="LAMMPS data file, units = nano")
    labelled = full.replace("Masses", "Atom Type Labels\n\n1 c3\n2 oh\n\nMasses").replace("2 15.9", "oh 15.9")
    general = full.replace("0 20.0 xlo xhi", "20 1 2 avec").replace("# full", "# hybrid")
    return with_gzip(*dumps, full, labelled, general, formats.lammps_data(FRAMES[0, :3], CELL, "id type q x y z", ""))


def amber():
    box = 30, 30, 30, 109.471, 109.471, 109.471
    return with_gzip(
        formats.mdcrd(FRAMES),
        formats.mdcrd(FRAMES, box[:3], title=""),
        formats.mdcrd(FRAMES[:, :7], box, header="REMD         1        1        1  300.000\n"),
        formats.rst7(FRAMES[0, :5], box, 2.5, velocities=True),
        formats.rst7(FRAMES[0, :2], box[:3]),
        formats.prmtop(5, 109.47) + "%FLAG RESIDUE_CHAINID\n%FORMAT(20a4)\nA   B\n"
        "%FLAG ATOMS_PER_MOLECULE\n%FORMAT(10I8)\n       4       1\n",
    )


def mmcif():
    lone = "data_a\n_atom_site.Cartn_x 1.5(2)\n_atom_site.Cartn_y 2\n_atom_site.Cartn_z 3\nsave_b\n_c ?\nsave_\n"
    return with_gzip(formats.mmcif(FRAMES[:, :5]), lone + "loop_\n_cell.length_a\n_cell.length_b\n5 6\nstop_\n")


def mol2():
    substructure = "@<TRIPOS>SUBSTRUCTURE\n1 ALA11 1 RESIDUE 4 A ALA 0 ROOT\n"
    return with_gzip(formats.mol2(FRAMES[0, :5]) + substructure, "".join(formats.mol2(xyz[:3]) for xyz in FRAMES))
