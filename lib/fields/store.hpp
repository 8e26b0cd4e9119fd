#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>

namespace trajfield::fields {

/// An array that outlasts a pass: in memory if there is room, and else in a nameless file in TMPDIR. It starts as
/// zeros. Threads may read and write different parts at once.
class Store {
public:
    /// Takes its size from `spare_bytes` if it fits there.
    Store(std::int64_t bytes, std::int64_t& spare_bytes);
    ~Store();
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;

    template <class T>
    void read(std::int64_t first, std::span<T> values) const {
        read_bytes(first * static_cast<std::int64_t>(sizeof(T)), std::as_writable_bytes(values));
    }

    template <class T>
    void write(std::int64_t first, std::span<T> values) {
        write_bytes(first * static_cast<std::int64_t>(sizeof(T)), std::as_bytes(values));
    }

private:
    void read_bytes(std::int64_t offset, std::span<std::byte> bytes) const;
    void write_bytes(std::int64_t offset, std::span<const std::byte> bytes);
    [[noreturn]] void fail() const;

    std::unique_ptr<std::byte, decltype(&std::free)> memory_{nullptr, std::free};
    std::string directory_;
    int descriptor_ = -1;
};

}  // namespace trajfield::fields
