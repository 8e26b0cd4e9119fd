#include "lib/io/topology/topology.hpp"

#include <algorithm>
#include <cmath>

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/pdb.hpp"
#include "lib/io/topology/pqr.hpp"
#include "lib/io/topology/prmtop.hpp"
#include "lib/io/topology/psf.hpp"

namespace trajfield::io {
namespace {

/// A GRO file has a title, an atom count, and then coordinates whose points lie in columns 25, 33 and 41.
bool is_first_gro_atom(const TextReader& reader) {
    const std::string_view line = reader.line();
    return reader.line_number() == 3 && line.size() >= 44 && line[24] == '.' && line[32] == '.' && line[40] == '.';
}

std::optional<std::string_view> format_shown_by(const TextReader& reader) {
    const std::string_view line = trim(reader.line());
    if (line.substr(0, line.find_first_of(" \t")) == "PSF") return "PSF";
    if (is_pdb_atom(line)) return is_pqr(reader) ? "PQR" : "PDB";
    if (line.starts_with("%VERSION") || line.starts_with("%FLAG")) return "Amber prmtop";
    if (is_first_gro_atom(reader)) return "GROMACS GRO";
    if (line.starts_with("[ moleculetype") || line.starts_with("#include \"")) return "GROMACS TOP";
    if (line.starts_with("_entry.id") || line.starts_with("_atom_site.")) return "mmCIF";
    if (line.starts_with("@<TRIPOS>")) return "MOL2";
    return std::nullopt;
}

/// Leaves the line that showed the format to be read again.
std::optional<std::string_view> recognise(TextReader& reader) {
    // A PDB header may run to many thousand lines, but each starts with a word in capitals.
    for (int other_lines = 0; other_lines < 200 && reader.next();) {
        if (const auto format = format_shown_by(reader)) {
            reader.put_back();
            return format;
        }
        const std::string_view line = reader.line();
        if (line.size() < 3 || !std::ranges::all_of(line.substr(0, 3), is_upper)) ++other_lines;
    }
    return std::nullopt;
}

}  // namespace

Range Topology::atoms_of(std::int64_t residue) const {
    const bool is_last = residue + 1 == residue_count();
    return {residues[residue].first_atom, is_last ? atom_count() : residues[residue + 1].first_atom};
}

std::int64_t Topology::residue_of(std::int64_t atom) const {
    return std::ranges::upper_bound(residues, atom, {}, &Residue::first_atom) - residues.begin() - 1;
}

std::string Topology::describe_atom(std::int64_t index) const {
    const std::int64_t residue = residue_of(index);
    const ResidueKind& kind = residue_kind(residue);
    return fmt::format("atom {} ({} of {} {}{})", index, excerpt(atom(index).name), excerpt(kind.name),
                       residues[residue].number, excerpt(kind.insertion));
}

std::vector<double> Topology::masses_dalton(const AtomSet& atoms) const {
    std::vector<double> masses;
    masses.reserve(atoms.size());
    atoms.for_each([&](std::int64_t index) {
        masses.push_back(atom(index).mass_dalton);
        if (std::isnan(masses.back())) {
            throw InputError(
                "'{}' has no masses, and the element of {} cannot be guessed; write it {}, leave the atom out of the "
                "selection, or use a PSF or prmtop file",
                path, describe_atom(index), format == "PQR" ? "after the radius" : "in columns 77 and 78");
        }
    });
    return masses;
}

Topology read_topology(const std::string& path) {
    TextReader reader(path);
    const auto format = recognise(reader);
    if (format == "PSF") return read_psf(reader);
    if (format == "PDB") return read_pdb_topology(reader);
    if (format == "PQR") return read_pqr_topology(reader);
    if (format == "Amber prmtop") return read_prmtop(reader);
    if (format) {
        throw InputError("'{}' is in {} format, which is not read as a topology; convert it to PSF, PDB, PQR or prmtop",
                         path, *format);
    }
    if (reader.line_number() == 0) throw InputError("'{}' is empty; expected a PSF, PDB, PQR or prmtop topology", path);
    throw InputError(
        "'{}' is not a topology; expected a PSF file, which starts with 'PSF', a PDB or PQR file with ATOM lines, or "
        "an Amber prmtop file with %FLAG lines",
        path);
}

std::optional<std::string_view> topology_format(const std::string& path) {
    try {
        TextReader reader(path);
        return recognise(reader);
    } catch (const InputError&) {
        return std::nullopt;  // Not text.
    }
}

}  // namespace trajfield::io
