#include "lib/md/selection/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lib/base/text.hpp"

namespace trajfield::md::selection {
namespace {

template <class Meaning>
using Entry = std::pair<std::string_view, Meaning>;

constexpr auto keywords = std::to_array<Entry<Keyword>>({
    {"name", Keyword::name},
    {"type", Keyword::type},
    {"element", Keyword::element},
    {"altloc", Keyword::altloc},
    {"resname", Keyword::resname},
    {"segname", Keyword::segname},
    {"segid", Keyword::segname},
    {"chain", Keyword::chain},
    {"insertion", Keyword::insertion},
    {"index", Keyword::index},
    {"serial", Keyword::serial},
    {"resid", Keyword::resid},
    {"residue", Keyword::residue},
    {"mass", Keyword::mass},
    {"charge", Keyword::charge},
    {"beta", Keyword::beta},
    {"occupancy", Keyword::occupancy},
    {"x", Keyword::x},
    {"y", Keyword::y},
    {"z", Keyword::z},
});

constexpr auto groups = std::to_array<Entry<Group>>({
    {"all", Group::all},
    {"none", Group::none},
    {"protein", Group::protein},
    {"backbone", Group::backbone},
    {"sidechain", Group::sidechain},
    {"alpha", Group::alpha},
    {"nucleic", Group::nucleic},
    {"lipid", Group::lipid},
    {"lipids", Group::lipid},
    {"solute", Group::solute},
    {"water", Group::water},
    {"waters", Group::water},
    {"ion", Group::ion},
    {"ions", Group::ion},
    {"hydrogen", Group::hydrogen},
    {"noh", Group::noh},
});

constexpr auto connectives =
    std::to_array<std::string_view>({"and", "or", "not", "to", "within", "exwithin", "of", "same", "as"});

/// Words of MDAnalysis, MDTraj and VMD that are not ours, and what to write instead.
constexpr auto foreign_words = std::to_array<Entry<std::string_view>>({
    {"around", "exwithin 5 of ..."},
    {"byres", "same residue as ..."},
    {"bynum", "serial"},
    {"resnum", "resid"},
    {"resSeq", "resid"},
    {"resindex", "residue"},
    {"chainID", "chain"},
    {"prop", "mass > 2"},
    {"heavy", "noh"},
    {"pbwithin", "within 5 of ..."},
    {"solvent", "water or ion"},
    {"fragment", "segname ..."},
});

template <class Meaning, std::size_t size>
std::optional<Meaning> look_up(const std::array<Entry<Meaning>, size>& table, std::string_view word) {
    const auto found = std::ranges::find(table, word, &Entry<Meaning>::first);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::size_t display_width(std::string_view utf8) {
    return std::ranges::count_if(utf8, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

std::optional<Keyword> find_keyword(std::string_view word) {
    return look_up(keywords, word);
}

std::optional<Group> find_group(std::string_view word) {
    return look_up(groups, word);
}

bool is_reserved(std::string_view word) {
    if (is_among(word, "lipid lipids solute")) return false;  // Segments and index groups are often named so.
    return find_keyword(word) || find_group(word) || std::ranges::find(connectives, word) != connectives.end();
}

std::string advice_on_word(std::string_view word) {
    if (const auto ours = look_up(foreign_words, word)) return fmt::format("; write something like '{}'", *ours);
    std::string_view nearest;
    int least = word.size() > 5 ? 3 : word.size() > 2 ? 2 : 1;
    const auto consider = [&](std::string_view known) {
        const int distance = edit_distance(word, known);
        if (distance >= least) return;
        least = distance;
        nearest = known;
    };
    for (const std::string_view connective : connectives) consider(connective);
    for (const auto& entry : keywords) consider(entry.first);
    for (const auto& entry : groups) consider(entry.first);
    return nearest.empty() ? "" : fmt::format("; did you mean '{}'?", nearest);
}

int edit_distance(std::string_view a, std::string_view b) {
    constexpr std::size_t max_length = 32;
    const std::string s = to_upper(a.substr(0, max_length));
    const std::string t = to_upper(b.substr(0, max_length));
    std::array<std::array<int, max_length + 1>, max_length + 1> cost{};
    for (std::size_t i = 0; i <= s.size(); ++i) {
        for (std::size_t j = 0; j <= t.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = static_cast<int>(i + j);
                continue;
            }
            const int change = s[i - 1] == t[j - 1] ? 0 : 1;
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
            const bool is_swap = i > 1 && j > 1 && s[i - 1] == t[j - 2] && s[i - 2] == t[j - 1];
            if (is_swap) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[s.size()][t.size()];
}

std::string point_at(std::string_view text, Range span, std::string_view message) {
    constexpr std::int64_t max_lead = 50;
    const std::int64_t first = std::max<std::int64_t>(span.begin - max_lead, 0);
    const std::string_view ellipsis = first > 0 ? "..." : "";
    const std::size_t indent = ellipsis.size() + display_width(text.substr(first, span.begin - first));
    const std::size_t width = display_width(text.substr(span.begin, std::min<std::int64_t>(span.size(), 30)));
    return fmt::format("{}\n    {}{}\n    {}{}", message, ellipsis, excerpt(text.substr(first)),
                       std::string(indent, ' '), std::string(std::max<std::size_t>(width, 1), '^'));
}

}  // namespace trajfield::md::selection
