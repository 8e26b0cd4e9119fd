#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trajfield::test {

/// Enough JSON to read the files of expected values. Escapes other than \" and \\ are not decoded.
struct Json {
    bool is_null = false;
    double number = 0;  ///< Also 1 for true.
    std::string text;
    std::string key;          ///< Of a member of an object.
    std::vector<Json> items;  ///< Of an array or an object.

    static Json load(const std::string& path);

    bool has(std::string_view name) const;
    const Json& operator[](std::string_view name) const;
    const Json& at(std::size_t index) const { return items.at(index); }
    std::int64_t integer() const { return static_cast<std::int64_t>(number); }
};

}  // namespace trajfield::test
