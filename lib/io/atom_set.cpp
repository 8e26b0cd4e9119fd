#include "lib/io/atom_set.hpp"

namespace trajfield::io {

AtomSet AtomSet::all(std::int64_t atom_count) {
    AtomSet set;
    set.append({0, atom_count});
    return set;
}

void AtomSet::append(Range atoms) {
    if (atoms.empty()) return;
    if (!runs_.empty() && runs_.back().end == atoms.begin) {
        runs_.back().end = atoms.end;
    } else {
        runs_.push_back(atoms);
    }
    size_ += atoms.size();
}

AtomSet AtomSet::slice(Range places) const {
    AtomSet part;
    std::int64_t place = 0;
    for (const Range run : runs_) {
        if (place >= places.end) break;
        part.append({run.begin + std::max<std::int64_t>(places.begin - place, 0),
                     run.begin + std::min(places.end - place, run.size())});
        place += run.size();
    }
    return part;
}

}  // namespace trajfield::io
