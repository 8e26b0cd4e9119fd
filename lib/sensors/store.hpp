#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/runtime/range.hpp"
#include "lib/io/input_file.hpp"
#include "lib/io/output/output_file.hpp"

namespace trajfield::sensors {

/// Values that are needed again, or in another order.
class Store {
public:
    /// In memory.
    explicit Store(std::int64_t size);

    /// In a file, which goes away with it.
    explicit Store(const io::Destination& temporary);

    /// From one thread at a time.
    void write(std::int64_t first, std::span<const float> values);

    void read(std::int64_t first, std::span<float> out) const;
    std::vector<float> read(Range range) const;
    float at(std::int64_t place) const { return read({place, place + 1}).front(); }

    /// Calls `visit(first, values)` with a range, piece by piece.
    template <class Visit>
    void for_each_piece(Range range, Visit visit) const {
        trajfield::for_each_piece(range, piece_values, [&](Range piece) { visit(piece.begin, read(piece)); });
    }

    static constexpr std::int64_t piece_values = std::int64_t{1} << 16;

private:
    std::unique_ptr<float[]> memory_;
    std::optional<io::OutputFile> writing_;
    std::optional<io::InputFile> reading_;
};

}  // namespace trajfield::sensors
