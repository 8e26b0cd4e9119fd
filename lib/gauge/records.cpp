#include "lib/gauge/records.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/inspect/gauge_contents.hpp"
#include "lib/io/hdf5/file.hpp"

namespace trajfield::gauge {
namespace {

io::Destination apart_from(const std::vector<std::string>& inputs, const std::string& path) {
    io::Destination destination = io::find_destination(path);
    for (const std::string& input : inputs) {
        std::error_code ignored;
        if (std::filesystem::equivalent(io::hdf5::split_dataset_path(input).file, destination.file, ignored)) {
            throw UsageError("writing {} would destroy the input '{}'; choose another output", destination.name, input);
        }
    }
    return destination;
}

}  // namespace

inspect::Value real_value(double number) {
    return inspect::Value::of_digits(fmt::format("{}", number));
}

inspect::Value truth_value(std::optional<bool> truth) {
    return {!truth ? "null" : *truth ? "true" : "false", ""};
}

void add_checksums(inspect::Report& report, const io::GaugeHeader& header,
                   const std::optional<io::GaugeIntegrity>& found) {
    const bool computed = found && header.checksum_kind != io::ChecksumKind::none;
    report.add("checksum_stored", "", inspect::checksum_value(header.checksum_kind, header.checksum));
    report.add("checksum_computed", "",
               inspect::checksum_value(header.checksum_kind, computed ? std::optional(found->checksum) : std::nullopt));
    const auto stated = [](const std::optional<io::StatedValue>& number) {
        return number ? real_value(number->value) : truth_value(std::nullopt);
    };
    report.add("header_plaquette", "", stated(header.plaquette));
    report.add("header_link_trace", "", stated(header.link_trace));
}

double with_boundary(double error, const Observables& found) {
    return found.open_boundary ? std::max(error, 1.0) : error;
}

bool is_json_name(const std::string& path) {
    std::string extension = std::filesystem::path(path).extension();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return extension == ".json" || extension == ".jsonl";
}

RecordOutput::RecordOutput(const std::string& path, const std::vector<std::string>& inputs)
    : file_(apart_from(inputs, path)) {}

void RecordOutput::write(const std::string& record) {
    if (file_.destination().descriptor < 0) return file_.write(record + '\n');
    io::OutputFile now(file_.destination());
    now.write(record + '\n');
    now.commit();
}

}  // namespace trajfield::gauge
