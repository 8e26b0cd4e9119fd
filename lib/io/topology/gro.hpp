#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/io/topology/pdb.hpp"

namespace trajfield::io {

constexpr std::string_view gro_format = "GROMACS GRO";

/// The line before the atoms.
std::optional<std::int64_t> parse_gro_count(std::string_view line);

/// Whether a line has three numbers of equal width after the 20 columns of an atom's names and numbers.
bool is_gro_atom(std::string_view line);

/// Reads the atoms of the first frame, from its first atom's line on. Masses are guessed from the names.
Topology read_gro_topology(TextReader& reader, std::int64_t atom_count);

/// The coordinates in a GRO file, as `PdbModels` has those of a PDB file.
class GroModels {
public:
    /// Goes through the file once.
    explicit GroModels(std::string path);

    static std::string_view format() { return gro_format; }
    std::int64_t model_count() const { return std::ssize(models_); }
    std::int64_t atom_count() const { return atom_count_; }
    bool is_cut_short() const { return is_cut_short_; }
    std::optional<Cell> cell(std::int64_t model) const { return models_.at(model).cell; }
    void read(std::int64_t model, const AtomSet& atoms, const PdbModels::Visit& visit) const;

private:
    struct Model {
        TextReader::Position first_atom;
        Cell cell;
    };

    /// From the line after the title. False if the file ends first.
    bool add_model(TextReader& reader);

    std::string path_;
    std::int64_t atom_count_ = 0;
    std::vector<Model> models_;
    std::size_t box_line_length_ = 0;
    bool is_cut_short_ = false;
};

}  // namespace trajfield::io
