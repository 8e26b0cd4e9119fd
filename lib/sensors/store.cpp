#include "lib/sensors/store.hpp"

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/interrupt.hpp"

namespace trajfield::sensors {

Store::Store(std::int64_t size) : memory_(std::make_unique_for_overwrite<float[]>(size)) {}

Store::Store(const io::Destination& temporary) : writing_(temporary), reading_(writing_->temporary_path()) {}

void Store::write(std::int64_t first, std::span<const float> values) {
    if (writing_) return writing_->write_at(first * bytes_of<float>, std::as_bytes(values));
    std::ranges::copy(values, &memory_[first]);
}

void Store::read(std::int64_t first, std::span<float> out) const {
    check_interrupt();
    if (reading_) return reading_->read(first * bytes_of<float>, std::as_writable_bytes(out));
    std::copy_n(&memory_[first], out.size(), out.begin());
}

std::vector<float> Store::read(Range range) const {
    std::vector<float> values(range.size());
    read(range.begin, values);
    return values;
}

}  // namespace trajfield::sensors
