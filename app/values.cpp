#include "app/values.hpp"

#include <optional>

#include "lib/io/text_reader.hpp"

namespace trajfield::app {
namespace {

bool all_positive(const std::vector<double>& numbers) {
    return std::ranges::all_of(numbers, [](double number) { return number > 1e-18; });
}

}  // namespace

std::vector<std::string_view> split_commas(std::string_view text) {
    std::vector<std::string_view> words;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(',', start), text.size());
        words.push_back(io::trim(text.substr(start, end - start)));
        start = end + 1;
    }
    return words;
}

std::vector<double> parse_numbers(std::string_view text) {
    std::vector<double> numbers;
    for (const std::string_view word : split_commas(text)) {
        const std::optional<double> number = io::parse_real(word);
        if (!number || !(std::abs(*number) < 1e18)) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

double parse_positive(std::string_view text) {
    const std::vector<double> numbers = parse_numbers(text);
    if (numbers.size() != 1 || !all_positive(numbers))
        throw UsageError("'{}' is not a positive number, like 0.25, between 1e-18 and 1e18", text);
    return numbers.front();
}

Point parse_vector(std::string_view text) {
    const std::vector<double> numbers = parse_numbers(text);
    if (numbers.size() != 3) throw UsageError("'{}' is not three numbers below 1e18, like 0,0,-0.1", text);
    return {numbers[0], numbers[1], numbers[2]};
}

Point parse_sizes(std::string_view text) {
    std::vector<double> numbers = parse_numbers(text);
    if (numbers.size() == 1) numbers = std::vector(3, numbers.front());
    if (numbers.size() != 3 || !all_positive(numbers))
        throw UsageError("'{}' is not one or three positive numbers, like 64,64,96", text);
    return {numbers[0], numbers[1], numbers[2]};
}

int parse_axis(std::string_view text) {
    return one_of<int>({{"x", 0}, {"y", 1}, {"z", 2}})(text);
}

}  // namespace trajfield::app
