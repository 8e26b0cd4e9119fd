#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/io/atom_set.hpp"
#include "lib/io/cell.hpp"
#include "lib/io/text_reader.hpp"
#include "lib/io/topology/topology.hpp"

namespace trajfield::io {

/// The text of these columns without blanks. They count from 1, both ends included, as in the format's description.
std::string_view pdb_columns(std::string_view line, std::size_t first, std::size_t last);

/// Whether a line is an ATOM or HETATM record.
bool is_pdb_atom(std::string_view line);

/// Gives the reader's line plain separators, and blanks for tabs that stand for runs of them.
void make_pdb_line_plain(TextReader& reader);

/// Moves to the next atom; false at the end of the model. An indented record counts, so that it is not lost.
bool next_pdb_atom(TextReader& reader);

/// An uncharged atom with the mass of the element `symbol`, or else of the one that the names suggest.
AtomKind guess_atom_kind(std::string_view name, std::string_view residue_name, std::string_view symbol);

/// Reads the atoms of the first model. Masses are guessed from the element column, or else from the names.
Topology read_pdb_topology(TextReader& reader);

/// The coordinates in a PDB or PQR file. Only the place of each model is held, and any thread may read.
class PdbModels {
public:
    using Visit = std::function<void(std::int64_t place, const std::array<double, 3>& xyz_angstrom)>;

    /// Goes through the file once.
    explicit PdbModels(std::string path);

    std::string_view format() const { return is_pqr_ ? "PQR" : "PDB"; }
    std::int64_t model_count() const { return std::ssize(models_); }
    std::int64_t atom_count() const { return atom_count_; }

    /// Whether the file ends within a further model, which is not counted.
    bool is_cut_short() const { return is_cut_short_; }

    /// From the last CRYST1 record before the model ends.
    std::optional<Cell> cell(std::int64_t model) const { return models_.at(model).cell; }

    /// Gives each of `atoms`, with its place among them, to `visit`.
    void read(std::int64_t model, const AtomSet& atoms, const Visit& visit) const;

private:
    struct Model {
        TextReader::Position first_atom;
        std::optional<Cell> cell;
    };

    std::string path_;
    bool is_pqr_ = false;
    std::int64_t atom_count_ = 0;
    std::vector<Model> models_;
    bool is_cut_short_ = false;
};

}  // namespace trajfield::io
