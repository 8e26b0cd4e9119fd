// NumPy's .npy format, version 1.0: a magic string, a Python dictionary, and the values.

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/range.hpp"
#include "lib/io/output/result_writer.hpp"
#include "lib/io/output/row_queue.hpp"

namespace trajfield::io {
namespace {

std::string type_code(ElementType type) {
    const char order = std::endian::native == std::endian::little ? '<' : '>';
    const char integer = type == ElementType::uint64 ? 'u' : 'i';
    return fmt::format("'{}{}{}'", order, is_real(type) ? 'f' : integer, size_of(type));
}

std::string description(const std::vector<ArraySpec>& arrays) {
    if (arrays.size() == 1) return type_code(arrays[0].type);
    std::string fields;
    for (const auto& array : arrays) {
        if (array.shape != arrays[0].shape) {
            throw Error("the fields '{}' and '{}' differ in shape", arrays[0].name, array.name);
        }
        const bool unique = std::ranges::count(arrays, array.short_name(), &ArraySpec::short_name) == 1;
        fields += fmt::format("('{}', {}), ", unique ? array.short_name() : array.name, type_code(array.type));
    }
    return fmt::format("[{}]", fields);
}

std::string header(const std::vector<ArraySpec>& arrays) {
    std::string shape;
    for (const std::int64_t extent : arrays[0].shape) shape += fmt::format("{}, ", extent);
    const std::string dictionary =
        fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({})}}", description(arrays), shape);
    // Padded so that the values start at a multiple of 64 bytes.
    constexpr std::int64_t prefix_bytes = 10;
    const std::int64_t length = round_up(prefix_bytes + std::ssize(dictionary) + 1, 64) - prefix_bytes;
    const std::string prefix{
        '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)};
    return prefix + fmt::format("{:<{}}\n", dictionary, length - 1);
}

template <std::size_t value_bytes>
void scatter(std::span<const std::byte> values, std::byte* out, std::int64_t stride) {
    for (std::size_t i = 0; i < values.size() / value_bytes; ++i) {
        std::memcpy(out + i * stride, &values[i * value_bytes], value_bytes);
    }
}

class NpyWriter : public ResultWriter {
public:
    NpyWriter(WriterContext context, std::string header)
        : file_(context.file), arrays_(context.arrays), header_(std::move(header)) {
        for (const auto& array : arrays_) {
            queue_.add_array(size_of(array.type));
            record_bytes_ += size_of(array.type);
        }
    }

    double least_bytes() const override {
        return static_cast<double>(header_.size()) +
               static_cast<double>(record_bytes_) * static_cast<double>(arrays_[0].size());
    }

    void start() override { file_.write(header_); }

    void append(std::size_t array, std::span<const std::byte> bytes) override {
        if (arrays_.size() == 1) {
            file_.write(bytes);
            return;
        }
        constexpr std::int64_t most_records = 16384;
        queue_.push(array, bytes);
        while (const std::int64_t count = queue_.complete_rows()) write_records(std::min(count, most_records));
    }

    std::optional<std::int64_t> plain_offset(std::size_t /*array*/) const override {
        if (arrays_.size() > 1 || file_.destination().in_place()) return std::nullopt;
        return std::ssize(header_);
    }

private:
    void write_records(std::int64_t count) {
        records_.resize(count * record_bytes_);
        std::byte* field = records_.data();
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            with_element_type(arrays_[i].type, [&](auto value) {
                scatter<sizeof(value)>(queue_.pop(i, count), field, record_bytes_);
                field += sizeof(value);
            });
        }
        file_.write(records_);
    }

    OutputFile& file_;
    const std::vector<ArraySpec>& arrays_;
    std::string header_;
    std::int64_t record_bytes_ = 0;
    RowQueue queue_;
    std::vector<std::byte> records_;
};

}  // namespace

std::unique_ptr<ResultWriter> make_npy_writer(WriterContext context, OutputFormat format) {
    return std::make_unique<NpyWriter>(context, format == OutputFormat::npy ? header(context.arrays) : "");
}

}  // namespace trajfield::io
