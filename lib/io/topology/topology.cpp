#include "lib/io/topology/topology.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "lib/io/text_reader.hpp"
#include "lib/io/topology/gro.hpp"
#include "lib/io/topology/mdtraj.hpp"
#include "lib/io/topology/pdb.hpp"
#include "lib/io/topology/pqr.hpp"
#include "lib/io/topology/prmtop.hpp"
#include "lib/io/topology/psf.hpp"
#include "lib/io/topology/tpr.hpp"

namespace trajfield::io {
namespace {

std::optional<std::string_view> format_shown_by(const TextReader& reader) {
    const std::string_view line = trim(reader.line());
    if (line.substr(0, line.find_first_of(" \t")) == "PSF") return "PSF";
    if (is_pdb_atom(line)) return is_pqr(reader) ? "PQR" : "PDB";
    if (line.starts_with("%VERSION") || line.starts_with("%FLAG")) return "Amber prmtop";
    if (line.starts_with("[ moleculetype") || line.starts_with("#include \"")) return "GROMACS TOP";
    if (line.starts_with("_entry.id") || line.starts_with("_atom_site.")) return "mmCIF";
    if (line.starts_with("@<TRIPOS>")) return "MOL2";
    return std::nullopt;
}

struct Recognised {
    std::optional<std::string_view> format;
    std::int64_t gro_atom_count = 0;
};

/// Leaves the line that showed the format to be read again.
Recognised recognise(TextReader& reader) {
    std::int64_t count = 0;
    // A PDB header may run to many thousand lines, but each starts with a word in capitals.
    for (int other_lines = 0; other_lines < 200 && reader.next();) {
        const std::string line(reader.line());
        if (trim(line).empty()) continue;
        // A GRO file has a title, a count, and only then an atom that shows what it is.
        if (count > 0 && !is_pdb_atom(line) && is_gro_atom(line)) {
            reader.put_back();
            return {gro_format, count};
        }
        count = parse_gro_count(line).value_or(0);
        make_pdb_line_plain(reader);
        if (const auto format = format_shown_by(reader)) {
            reader.put_back();
            return {format};
        }
        if (line.size() < 3 || !std::ranges::all_of(std::string_view(line).substr(0, 3), is_upper)) ++other_lines;
    }
    return {};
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
                "'{}' has no masses, and the element of {} cannot be guessed; {}leave the atom out of the "
                "selection, or use a PSF or prmtop file",
                path, describe_atom(index),
                format == "PQR"   ? "write it after the radius, "
                : format == "PDB" ? "write it in columns 77 and 78, "
                                  : "");
        }
    });
    return masses;
}

Topology read_topology(const std::string& path, Bonds bonds) {
    if (has_mdtraj_topology(path)) return read_mdtraj_topology(path, bonds);
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && is_tpr(InputFile(path).head(64))) {
        return read_tpr_topology(path, bonds);
    }
    TextReader reader(path);
    const auto [format, gro_atom_count] = recognise(reader);
    if (format == "PSF") return read_psf(reader, bonds);
    if (format == "PDB") return read_pdb_topology(reader);
    if (format == "PQR") return read_pqr_topology(reader);
    if (format == "Amber prmtop") return read_prmtop(reader, bonds);
    if (format == gro_format) return read_gro_topology(reader, gro_atom_count);
    if (format) {
        throw InputError(
            "'{}' is in {} format, which is not read as a topology; convert it to PSF, PDB, PQR, GRO or prmtop", path,
            *format);
    }
    if (reader.line_number() == 0)
        throw InputError("'{}' is empty; expected a PSF, PDB, PQR, GRO or prmtop topology", path);
    throw InputError(
        "'{}' is not a topology; expected a PSF file, which starts with 'PSF', a PDB or PQR file with ATOM lines, a "
        "GRO file, or an Amber prmtop file with %FLAG lines",
        path);
}

std::optional<std::string_view> topology_format(const std::string& path) {
    try {
        TextReader reader(path);
        return recognise(reader).format;
    } catch (const InputError&) {
        return std::nullopt;  // Not text.
    }
}

}  // namespace trajfield::io
