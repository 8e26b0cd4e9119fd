#include "lib/md/selection/scanner.hpp"

#include <algorithm>

#include "kernels/runtime/error.hpp"
#include "lib/base/text.hpp"
#include "lib/md/selection/syntax.hpp"

namespace trajfield::md::selection {

Scanner::Scanner(std::string_view text) : text_(text) {
    take(0);
}

std::string_view Scanner::peek_word() const {
    return rest().substr(0, rest().find_first_of(" \t\n\v\f\r()<>=!&|"));
}

std::string_view Scanner::peek_identifier() const {
    const std::string_view text = rest();
    return {text.begin(), std::ranges::find_if_not(text, [](char c) { return is_letter(c) || is_digit(c); })};
}

Range Scanner::take(std::size_t length) {
    const Range span{place_, place_ + static_cast<std::int64_t>(length)};
    last_end_ = span.end;
    place_ = span.end;
    while (!at_end() && is_blank(rest().front())) ++place_;
    return span;
}

bool Scanner::accept_symbol(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    take(symbol.size());
    return true;
}

bool Scanner::accept_identifier(std::string_view identifier) {
    return peek_identifier() == identifier && accept_symbol(identifier);
}

std::optional<double> Scanner::accept_number() {
    const std::string_view text = rest();
    std::size_t length = 0;
    for (char last = 0; length < text.size(); last = text[length++]) {
        const char c = text[length];
        const bool is_exponent_sign = (c == '-' || c == '+') && (last == 'e' || last == 'E');
        if (!is_digit(c) && !is_letter(c) && c != '.' && !is_exponent_sign) break;
    }
    const auto number = parse_real(text.substr(0, length));
    if (number) take(length);
    return number;
}

void Scanner::fail(Range span, std::string_view problem) const {
    throw UsageError("{}", point_at(text_, span, fmt::format("cannot read the selection: {}", problem)));
}

void Scanner::fail_expecting(std::string_view expected) const {
    if (at_end()) fail({place_, place_}, fmt::format("expected {} at the end", expected));
    const std::string_view word = peek_word().empty() ? rest().substr(0, 1) : peek_word();
    fail({place_, place_ + std::ssize(word)}, fmt::format("expected {}, but found '{}'{}", expected, excerpt(word),
                                                          is_reserved(word) ? "" : advice_on_word(word)));
}

void Scanner::check_depth(int depth) const {
    constexpr int max_depth = 100;
    if (depth > max_depth) fail({place_, place_}, fmt::format("it nests deeper than the limit of {}", max_depth));
}

}  // namespace trajfield::md::selection
