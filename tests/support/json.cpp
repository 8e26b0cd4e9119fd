#include "tests/support/json.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "kernels/runtime/error.hpp"
#include "tests/support/files.hpp"

namespace trajfield::test {
namespace {

Json parse(std::istream& in) {
    Json value;
    const int first = (in >> std::ws).peek();
    if (first == '{' || first == '[') {
        in.ignore();
        while (in && (in >> std::ws).peek() != '}' && in.peek() != ']') {
            std::string key;
            if (first == '{') (in >> std::quoted(key) >> std::ws).ignore();
            value.items.push_back(parse(in));
            value.items.back().key = key;
            if ((in >> std::ws).peek() == ',') in.ignore();
        }
        in.ignore();
    } else if (first == '"') {
        in >> std::quoted(value.text);
    } else if (first == 't' || first == 'f' || first == 'n') {
        value.is_null = first == 'n';
        value.number = first == 't' ? 1 : 0;
        in.ignore(first == 'f' ? 5 : 4);
    } else {
        in >> value.number;
    }
    if (!in) throw Error("malformed JSON");
    return value;
}

}  // namespace

Json Json::load(const std::string& path) {
    std::istringstream in(read_file(path));
    return parse(in);
}

bool Json::has(std::string_view name) const {
    return std::ranges::find(items, name, &Json::key) != items.end();
}

const Json& Json::operator[](std::string_view name) const {
    const auto member = std::ranges::find(items, name, &Json::key);
    if (member == items.end()) throw Error("no JSON member '{}'", name);
    return *member;
}

}  // namespace trajfield::test
