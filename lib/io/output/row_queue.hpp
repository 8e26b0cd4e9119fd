#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace trajfield::io {

/// Holds the rows of arrays that are written side by side, until every array has supplied its part of them.
class RowQueue {
public:
    void add_array(std::int64_t row_bytes) { arrays_.push_back({row_bytes, 0, {}}); }

    void push(std::size_t array, std::span<const std::byte> bytes) {
        Pending& pending = arrays_[array];
        // Not at every pop, which would take quadratic time where one array is far ahead.
        if (2 * pending.popped_bytes >= std::ssize(pending.bytes)) {
            pending.bytes.erase(pending.bytes.begin(), pending.bytes.begin() + pending.popped_bytes);
            pending.popped_bytes = 0;
        }
        pending.bytes.insert(pending.bytes.end(), bytes.begin(), bytes.end());
    }

    std::int64_t complete_rows() const {
        std::optional<std::int64_t> fewest;
        for (const Pending& pending : arrays_) {
            if (pending.row_bytes == 0) continue;
            const std::int64_t rows = (std::ssize(pending.bytes) - pending.popped_bytes) / pending.row_bytes;
            fewest = std::min(rows, fewest.value_or(rows));
        }
        return fewest.value_or(0);
    }

    /// Takes an array's oldest rows. They stay valid until its next `push`.
    std::span<const std::byte> pop(std::size_t array, std::int64_t rows) {
        Pending& pending = arrays_[array];
        const auto taken = std::span(pending.bytes).subspan(pending.popped_bytes, rows * pending.row_bytes);
        pending.popped_bytes += std::ssize(taken);
        return taken;
    }

private:
    struct Pending {
        std::int64_t row_bytes;
        std::int64_t popped_bytes;
        std::vector<std::byte> bytes;
    };

    std::vector<Pending> arrays_;
};

}  // namespace trajfield::io
