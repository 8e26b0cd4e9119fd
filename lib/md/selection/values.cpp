#include "lib/md/selection/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/runtime/interrupt.hpp"
#include "lib/base/text.hpp"

namespace trajfield::md::selection {
namespace {

using Texts = std::vector<std::string_view>;

template <class T>
std::vector<T> sorted_distinct(std::vector<T> items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
}

std::vector<double> numbers_of(const AtomSet& atoms, const NumberColumn& column) {
    std::vector<double> numbers;
    atoms.for_each([&](std::int64_t atom) {
        const double number = column(atom);
        if (!std::isnan(number) && (numbers.empty() || numbers.back() != number)) numbers.push_back(number);
    });
    return sorted_distinct(std::move(numbers));
}

AtomSet atoms_with_numbers(std::vector<double> wanted, const NumberColumn& column, std::int64_t atom_count) {
    wanted = sorted_distinct(std::move(wanted));
    return atoms_where(atom_count, [&](std::int64_t atom) {
        const double number = column(atom);
        return !std::isnan(number) && std::binary_search(wanted.begin(), wanted.end(), number);
    });
}

AtomSet atoms_with_texts(Texts wanted, const TextColumn& column, std::int64_t atom_count) {
    wanted = sorted_distinct(std::move(wanted));
    std::vector<bool> is_wanted;
    is_wanted.reserve(column.texts.size());
    for (const auto text : column.texts) is_wanted.push_back(std::binary_search(wanted.begin(), wanted.end(), text));
    return atoms_where(atom_count, [&](std::int64_t atom) { return is_wanted[column.text_index_of(atom)]; });
}

/// The items at the places that any of the runs covers.
template <class T>
std::vector<T> items_at(std::vector<Range> runs, const std::vector<T>& items) {
    std::vector<T> chosen;
    union_of(std::move(runs)).for_each([&](std::int64_t place) { chosen.push_back(items[place]); });
    return chosen;
}

bool matches(const Value& value, std::string_view text) {
    if (!value.pattern) return value.first_text <= text && text <= value.last_text;
    return value.pattern_may_match_part ? value.pattern->matches_part(text) : value.pattern->matches_whole(text);
}

std::string explain_text(const Value& value, const Texts& present) {
    const std::string& wanted = value.first_text;
    for (const std::string_view text : present) {
        if (to_upper(text) != to_upper(wanted)) continue;
        return text == wanted
                   ? fmt::format("double quotes make it a regular expression; for the name, write '{}'", text)
                   : fmt::format("names are case-sensitive, and there is '{}'", excerpt(text));
    }
    if (!value.pattern && wanted.find_first_of("*?[") != std::string::npos) {
        return R"(for a pattern, write a regular expression in double quotes, such as "C.*" for C*)";
    }
    if (!value.pattern && wanted.find(',') != std::string::npos) return "separate values with blanks, not commas";
    if (present.size() == 1 && present.front().empty()) return "this field is blank for every atom";

    constexpr std::size_t max_shown = 8;
    std::vector<std::pair<int, std::string_view>> nearest;
    for (const std::string_view text : present) nearest.emplace_back(edit_distance(text, wanted), text);
    std::sort(nearest.begin(), nearest.end());
    std::string reason = present.size() > max_shown ? "the nearest there are:" : "there is only";
    nearest.resize(std::min(nearest.size(), max_shown));
    for (const auto& entry : nearest) reason += entry.second.empty() ? " ''" : " " + excerpt(entry.second);
    return reason;
}

std::string explain_number(const Value& value, double lowest, double highest) {
    if (value.low > value.high) return "a range must start at its lower end";
    return fmt::format("the values run from {} to {}", lowest, highest);
}

}  // namespace

Matches match_texts(const std::vector<Value>& values, const TextColumn& column, std::int64_t atom_count) {
    const Texts present = sorted_distinct(column.texts);
    Matches result;
    std::vector<Range> places;
    for (const Value& value : values) {
        check_interrupt();
        const AtomSet found =
            atoms_where(std::ssize(present), [&](std::int64_t i) { return matches(value, present[i]); });
        places.insert(places.end(), found.runs().begin(), found.runs().end());
        if (!found.empty()) continue;
        result.misses.push_back({value.span, result.misses.empty() ? explain_text(value, present) : ""});
    }
    result.atoms = atoms_with_texts(items_at(std::move(places), present), column, atom_count);
    return result;
}

Matches match_numbers(const std::vector<Value>& values, const NumberColumn& column, std::int64_t atom_count) {
    const std::vector<double> present = numbers_of(AtomSet::all(atom_count), column);
    Matches result;
    std::vector<Range> places;
    for (const Value& value : values) {
        places.push_back({std::lower_bound(present.begin(), present.end(), value.low) - present.begin(),
                          std::upper_bound(present.begin(), present.end(), value.high) - present.begin()});
        if (!places.back().empty()) continue;
        result.misses.push_back({value.span, present.empty() ? "no atom has a known value"
                                                             : explain_number(value, present.front(), present.back())});
    }
    result.atoms = atoms_with_numbers(items_at(std::move(places), present), column, atom_count);
    return result;
}

Matches match_indices(const std::vector<Value>& values, std::int64_t first_number, std::int64_t atom_count) {
    const auto lowest = static_cast<double>(first_number);
    const auto count = static_cast<double>(atom_count);
    const auto index_of = [&](double number) {
        return static_cast<std::int64_t>(std::clamp(number - lowest, 0.0, count));
    };
    Matches result;
    std::vector<Range> runs;
    for (const Value& value : values) {
        runs.push_back({index_of(value.low), index_of(value.high + 1)});
        if (runs.back().empty())
            result.misses.push_back({value.span, explain_number(value, lowest, lowest + count - 1)});
    }
    result.atoms = union_of(std::move(runs));
    return result;
}

AtomSet same_text_as(const AtomSet& atoms, const TextColumn& column, std::int64_t atom_count) {
    std::vector<bool> is_seen(column.texts.size());
    Texts wanted;
    atoms.for_each([&](std::int64_t atom) {
        const std::uint32_t index = column.text_index_of(atom);
        if (!is_seen[index]) wanted.push_back(column.texts[index]);
        is_seen[index] = true;
    });
    return atoms_with_texts(std::move(wanted), column, atom_count);
}

AtomSet same_number_as(const AtomSet& atoms, const NumberColumn& column, std::int64_t atom_count) {
    return atoms_with_numbers(numbers_of(atoms, column), column, atom_count);
}

}  // namespace trajfield::md::selection
