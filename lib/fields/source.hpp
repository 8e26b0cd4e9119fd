#pragma once

#include <cstdint>
#include <string>

#include "lib/fields/inputs.hpp"

/// What `Inputs` shares with its two kinds of source.
namespace trajfield::fields {

/// One file of the command line, or one object in it.
struct NamedInput {
    std::string name;  ///< Empty without `NAME=`.
    std::string path;
    std::string object;

    /// What a field that the file calls `own` is known as.
    std::string prefixed(const std::string& own) const { return name.empty() ? own : name + "_" + own; }
};

/// A field as its source offers it.
struct Offer {
    Field field;
    std::int64_t snapshot_count = 1;
    std::string fault = {};  ///< Why it cannot be read. That matters only if it is used.
};

/// Calls `visit` with the target's memory as a pointer of its type.
template <class Visit>
void with_values(const Target& target, Visit visit) {
    if (target.type == io::ElementType::float32) return visit(static_cast<float*>(target.values));
    visit(static_cast<double*>(target.values));
}

}  // namespace trajfield::fields
