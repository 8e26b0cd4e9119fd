#pragma once

#include <cstdint>
#include <type_traits>

namespace trajfield::io {

/// The numbers that arrays are read and written as.
enum class ElementType { float32, float64, int32, int64 };

constexpr std::int64_t size_of(ElementType type) {
    return type == ElementType::float32 || type == ElementType::int32 ? 4 : 8;
}

constexpr bool is_real(ElementType type) {
    return type == ElementType::float32 || type == ElementType::float64;
}

template <class T>
constexpr ElementType element_type_of() {
    if constexpr (std::is_same_v<T, float>) {
        return ElementType::float32;
    } else if constexpr (std::is_same_v<T, double>) {
        return ElementType::float64;
    } else if constexpr (std::is_same_v<T, std::int32_t>) {
        return ElementType::int32;
    } else {
        static_assert(std::is_same_v<T, std::int64_t>);
        return ElementType::int64;
    }
}

}  // namespace trajfield::io
