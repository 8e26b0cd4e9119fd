#!/usr/bin/env python3
"""Simulates a hexapeptide in water with OpenMM, and writes the sample peptide.{psf,pdb,dcd}.

Needs `pip install openmm`, and about twelve minutes on one core.
"""

import argparse
import os
import random
from pathlib import Path

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

Coordinates = NDArray[np.float64]

SEQUENCE = ["TYR", "LYS", "GLY", "ASP", "ALA", "SER"]
SEED = 1
BOX_ANGSTROM = 24.5
# Hot enough for the backbone to change its shape many times in a short run. The fixed volume keeps the water dense.
TEMPERATURE_KELVIN = 500
STEP_PS = 0.004
HYDROGEN_MASS_AMU = 3.0
EQUILIBRATION_STEPS = 5000
STEPS_PER_FRAME = 1000
FRAMES = 130

PHI_DEGREES, PSI_DEGREES = -70.0, -25.0

# An atom, the three from which it is placed (nearest last), and its bond length (Å), angle and dihedral (degrees).
Placement = tuple[str, str, float, float, float]
BETA_CARBON: Placement = ("CB", "C N CA", 1.53, 110.5, -122.5)
SIDE_CHAINS: dict[str, list[Placement]] = {
    "GLY": [],
    "ALA": [BETA_CARBON],
    "SER": [BETA_CARBON, ("OG", "N CA CB", 1.42, 111, -60)],
    "ASP": [
        BETA_CARBON,
        ("CG", "N CA CB", 1.52, 113, -60),
        ("OD1", "CA CB CG", 1.25, 118, -30),
        ("OD2", "CA CB CG", 1.25, 118, 150),
    ],
    "LYS": [
        BETA_CARBON,
        ("CG", "N CA CB", 1.52, 114, -60),
        ("CD", "CA CB CG", 1.52, 111, 180),
        ("CE", "CB CG CD", 1.52, 111, 180),
        ("NZ", "CG CD CE", 1.49, 112, 180),
    ],
    "TYR": [
        BETA_CARBON,
        ("CG", "N CA CB", 1.51, 114, 180),
        ("CD1", "CA CB CG", 1.39, 120, 90),
        ("CD2", "CA CB CG", 1.39, 120, -90),
        ("CE1", "CB CG CD1", 1.39, 120, 180),
        ("CE2", "CB CG CD2", 1.39, 120, 180),
        ("CZ", "CG CD1 CE1", 1.39, 120, 0),
        ("OH", "CD1 CE1 CZ", 1.38, 120, 180),
    ],
}


def place(anchors: list[Coordinates], length: float, angle: float, dihedral: float) -> Coordinates:
    """The point d with this distance c-d, angle b-c-d and dihedral a-b-c-d."""
    a, b, c = anchors
    along = (c - b) / np.linalg.norm(c - b)
    normal = np.cross(b - a, along)
    normal /= np.linalg.norm(normal)
    bend, twist = np.radians([angle, dihedral])
    sideways = np.cos(twist) * np.cross(normal, along) + np.sin(twist) * normal
    return np.asarray(c + length * (np.sin(bend) * sideways - np.cos(bend) * along))


def build_residue(name: str, previous: list[Coordinates], is_last: bool) -> dict[str, Coordinates]:
    """The heavy atoms of the residue that follows the N, CA and C in `previous`."""
    atoms = {"N": place(previous, 1.33, 116.2, PSI_DEGREES)}
    atoms["CA"] = place([*previous[1:], atoms["N"]], 1.46, 121.7, 180)
    atoms["C"] = place([previous[2], atoms["N"], atoms["CA"]], 1.52, 111.2, PHI_DEGREES)
    others = [("O", "N CA C", 1.23, 120.8, PSI_DEGREES + 180), *SIDE_CHAINS[name]]
    if is_last:
        others.append(("OXT", "N CA C", 1.25, 118, PSI_DEGREES))
    for atom, anchors, length, angle, dihedral in others:
        atoms[atom] = place([atoms[anchor] for anchor in anchors.split()], length, angle, dihedral)
    return atoms


def build_solvated_peptide(force_field: app.ForceField) -> app.Modeller:
    topology = app.Topology()
    chain = topology.addChain("A")
    positions = []
    backbone = list(np.eye(3))
    for number, name in enumerate(SEQUENCE, start=1):
        residue = topology.addResidue(name, chain)
        atoms = build_residue(name, backbone, number == len(SEQUENCE))
        for atom, position in atoms.items():
            topology.addAtom(atom, app.Element.getBySymbol(atom[0]), residue)
            positions.append(openmm.Vec3(*position))
        backbone = [atoms["N"], atoms["CA"], atoms["C"]]
    topology.createStandardBonds()

    model = app.Modeller(topology, positions * unit.angstrom)
    model.addHydrogens(force_field, platform=openmm.Platform.getPlatformByName("Reference"))
    model.addSolvent(force_field, boxSize=openmm.Vec3(1, 1, 1) * BOX_ANGSTROM * unit.angstrom)
    return model


def equilibrate(model: app.Modeller, force_field: app.ForceField) -> app.Simulation:
    system = force_field.createSystem(
        model.topology,
        nonbondedMethod=app.PME,
        nonbondedCutoff=8 * unit.angstrom,
        ewaldErrorTolerance=1e-3,
        constraints=app.HBonds,
        hydrogenMass=HYDROGEN_MASS_AMU * unit.amu,
    )
    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE_KELVIN, 1.0, STEP_PS)
    integrator.setRandomNumberSeed(SEED)
    # Several threads would sum the forces in a varying order.
    platform = openmm.Platform.getPlatformByName("CPU")
    simulation = app.Simulation(model.topology, system, integrator, platform, {"Threads": "1"})
    simulation.context.setPositions(model.positions)
    simulation.minimizeEnergy(maxIterations=300)
    simulation.context.setVelocitiesToTemperature(TEMPERATURE_KELVIN, SEED)
    simulation.step(EQUILIBRATION_STEPS)
    return simulation


def centred_positions(simulation: app.Simulation) -> unit.Quantity:
    """The peptide in the middle of the cell, and each water whole, with its oxygen inside."""
    state = simulation.context.getState(getPositions=True)
    positions = state.getPositions(asNumpy=True).value_in_unit(unit.angstrom)
    peptide_atoms = sum(atom.residue.name in SEQUENCE for atom in simulation.topology.atoms())
    positions += BOX_ANGSTROM / 2 - positions[:peptide_atoms].mean(axis=0)
    oxygens = positions[peptide_atoms::3]
    positions[peptide_atoms:] -= np.repeat(BOX_ANGSTROM * np.floor(oxygens / BOX_ANGSTROM), 3, axis=0)
    return unit.Quantity(positions, unit.angstrom)


def psf_atom_lines(topology: app.Topology, force_field: app.ForceField) -> list[str]:
    # A system of its own, since the simulated one has heavy hydrogens.
    system = force_field.createSystem(topology)
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    lines = []
    for atom in topology.atoms():
        residue = atom.residue
        segment = "PEP" if residue.name in SEQUENCE else "WAT"
        charge = nonbonded.getParticleParameters(atom.index)[0].value_in_unit(unit.elementary_charge)
        mass = system.getParticleMass(atom.index).value_in_unit(unit.amu)
        lines.append(
            f"{atom.index + 1:8} {segment:4} {residue.index + 1:<4} {residue.name:4} {atom.name:4} "
            f"{atom.element.symbol:4} {charge:10.6f} {mass:13.4f} {0:11}"
        )
    return lines


def write_psf(path: Path, topology: app.Topology, force_field: app.ForceField) -> None:
    atoms = psf_atom_lines(topology, force_field)
    bonds = [f"{a.index + 1:8}{b.index + 1:8}" for a, b in topology.bonds()]
    lines = ["PSF", "", f"{1:8} !NTITLE", f" REMARKS {'-'.join(SEQUENCE)} in water; Amber ff14SB and TIP3P", ""]
    lines += [f"{len(atoms):8} !NATOM", *atoms, "", f"{len(bonds):8} !NBOND: bonds"]
    lines += ["".join(bonds[first : first + 4]) for first in range(0, len(bonds), 4)]
    for section in ["NTHETA: angles", "NPHI: dihedrals", "NIMPHI: impropers", "NDON: donors", "NACC: acceptors"]:
        lines += ["", f"{0:8} !{section}", ""]
    path.write_text("\n".join(lines) + "\n")


def write_frames(directory: Path, simulation: app.Simulation) -> None:
    with (directory / "peptide.dcd").open("wb") as file:
        dcd = app.DCDFile(file, simulation.topology, STEP_PS, interval=STEPS_PER_FRAME)
        for frame in range(FRAMES):
            simulation.step(STEPS_PER_FRAME)
            positions = centred_positions(simulation)
            dcd.writeModel(positions)
            if frame == 0:
                with (directory / "peptide.pdb").open("w") as pdb:
                    app.PDBFile.writeFile(simulation.topology, positions, pdb)
            print(f"frame {frame + 1} of {FRAMES}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent / "data")
    directory = parser.parse_args().directory
    directory.mkdir(parents=True, exist_ok=True)

    os.environ["OPENMM_CPU_THREADS"] = "1"  # PME has threads of its own.
    random.seed(SEED)  # OpenMM places hydrogens with Python's generator.

    force_field = app.ForceField("amber14/protein.ff14SB.xml", "amber14/tip3p.xml")
    model = build_solvated_peptide(force_field)
    write_psf(directory / "peptide.psf", model.topology, force_field)
    write_frames(directory, equilibrate(model, force_field))


if __name__ == "__main__":
    main()
