#include "lib/io/topology/builder.hpp"

#include <array>
#include <bit>
#include <initializer_list>

namespace trajfield::io {
namespace {

/// No text holds a zero byte, so different fields give different keys.
void make_key(std::string& key, std::initializer_list<std::string_view> fields) {
    key.clear();
    for (const std::string_view field : fields) key.append(field).push_back('\0');
}

template <class Kind>
std::uint32_t intern(const Kind& kind, const std::string& key, std::unordered_map<std::string, std::uint32_t>& ids,
                     std::vector<Kind>& kinds) {
    const auto [entry, is_new] = ids.try_emplace(key, static_cast<std::uint32_t>(kinds.size()));
    if (is_new) kinds.push_back(kind);
    return entry->second;
}

}  // namespace

void TopologyBuilder::enter_residue(const ResidueKind& kind, std::int32_t number) {
    make_key(key_, {kind.name, kind.segment, kind.chain, kind.insertion});
    const std::uint32_t id = intern(kind, key_, residue_kind_ids_, topology_.residue_kinds);
    std::vector<Residue>& residues = topology_.residues;
    if (residues.empty() || residues.back().kind != id || residues.back().number != number) {
        residues.push_back({topology_.atom_count(), number, id});
    }
}

void TopologyBuilder::add_atom(const AtomKind& kind) {
    const auto numbers = std::bit_cast<std::array<char, 16>>(std::array{kind.mass_dalton, kind.charge_e});
    make_key(key_, {kind.name, kind.type, kind.element, kind.altloc, {numbers.data(), numbers.size()}});
    topology_.kind_of_atom.push_back(intern(kind, key_, atom_kind_ids_, topology_.atom_kinds));
}

}  // namespace trajfield::io
