#include "lib/run/settings.hpp"

#include <charconv>

#include "kernels/runtime/error.hpp"

namespace trajfield {

DeviceChoice DeviceChoice::parse(std::string_view text) {
    if (text == "auto") return {};
    if (text == "cpu") return {Kind::cpu, std::nullopt};
    if (text == "gpu") return {Kind::gpu, std::nullopt};
    if (constexpr std::string_view prefix = "gpu:"; text.starts_with(prefix)) {
        int index = 0;
        const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), index);
        if (error == std::errc() && end == text.end() && index >= 0) return {Kind::gpu, index};
    }
    throw UsageError("'{}' is not a device; write auto, cpu, gpu or gpu:N", text);
}

Isa parse_isa(std::string_view text) {
    for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512, Isa::hopper}) {
        if (text == name_of(isa)) return isa;
    }
    throw UsageError("'{}' is not a set of kernels; write baseline, avx2, avx512 or hopper", text);
}

std::string_view version() {
    return TRAJFIELD_VERSION;
}

}  // namespace trajfield
