#include "lib/io/output/output_request.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "kernels/runtime/error.hpp"
#include "lib/io/hdf5/linked_files.hpp"

namespace trajfield::io {
namespace {

constexpr auto extensions = std::to_array<std::pair<std::string_view, OutputFormat>>({
    {".h5", OutputFormat::hdf5},
    {".hdf5", OutputFormat::hdf5},
    {".hdf", OutputFormat::hdf5},
    {".npy", OutputFormat::npy},
    {".bin", OutputFormat::raw},
    {".raw", OutputFormat::raw},
    {".txt", OutputFormat::text},
    {".dat", OutputFormat::text},
    {".tsv", OutputFormat::tsv},
    {".csv", OutputFormat::csv},
    {".png", OutputFormat::png},
    {".dx", OutputFormat::dx},
    {".mrc", OutputFormat::mrc},
    {".map", OutputFormat::mrc},
    {".ccp4", OutputFormat::mrc},
});

bool is_offered(OutputFormat format, const ExtraOutputs& extras) {
    if (format == OutputFormat::dx || format == OutputFormat::mrc) return extras.map;
    if (format == OutputFormat::raw) return extras.raw;
    if (format == OutputFormat::text || format == OutputFormat::tsv || format == OutputFormat::csv) return extras.table;
    return format != OutputFormat::png || extras.picture;
}

/// A dry run may be on a node that does not even have the output's directory.
Destination destination_of(const std::string& path, bool dry) {
    try {
        return find_destination(path);
    } catch (const Error&) {
        if (!dry) throw;
        return {};
    }
}

PlannedOutput dry_output(OutputFormat format, const std::string& name) {
    return {format, find_destination("/dev/null"), name, true};
}

PlannedOutput plan_file(const std::string& path, const ExtraOutputs& extras, bool dry) {
    const Destination destination = destination_of(path, dry);
    const std::string extension = extension_of(path);
    std::string known;
    for (const std::string_view name : extras.own) {
        if (name == extension) return {OutputFormat::own, destination, extension};
        known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    }
    for (const auto& [name, format] : extensions) {
        if (!is_offered(format, extras)) continue;
        if (name == extension) return {format, destination, {}};
        known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    }
    if (!extras.own_default.empty()) return {OutputFormat::own, destination, std::string(extras.own_default)};
    if (extras.table && (extension.empty() || destination.in_place())) return {OutputFormat::text, destination, {}};
    throw UsageError("cannot tell which format '{}' should have; end its name with one of {}{}", path, known,
                     extras.table || extras.own.empty() ? "" : ", or give --format");
}

PlannedOutput plan_dump(const std::string& dump, bool dry) {
    const auto equals = dump.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == dump.size()) {
        throw UsageError("--dump '{}' is not NAME=FILE; name an array and a file, or - for standard output", dump);
    }
    return {OutputFormat::dump, destination_of(dump.substr(equals + 1), dry), dump.substr(0, equals)};
}

/// Any number of outputs may go to /dev/null.
bool is_device(const Destination& destination) {
    return destination.existing && S_ISCHR(destination.existing->st_mode);
}

void refuse_same(const Destination& first, const Destination& second) {
    if (first.descriptor == STDOUT_FILENO && second.descriptor == STDOUT_FILENO) {
        throw UsageError("two outputs go to standard output, where they would be mixed up; send one to a file");
    }
    if (first.existing ? !is_device(first) && second.is(*first.existing) : first.file == second.file) {
        throw UsageError("the outputs {} and {} are one file; give each its own", first.name, second.name);
    }
}

}  // namespace

std::string extension_of(const std::string& path) {
    std::string extension = std::filesystem::path(path).extension();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return extension;
}

void refuse_inputs(std::span<const Destination> outputs, const std::vector<std::string>& inputs) {
    const auto is_file = [](const Destination& output) { return output.existing && S_ISREG(output.existing->st_mode); };
    // Looking for links takes time, and they lead only to files.
    for (const std::string& input : std::ranges::any_of(outputs, is_file) ? hdf5::files_behind(inputs) : inputs) {
        struct stat status{};
        if (::stat(input.c_str(), &status) != 0) continue;
        for (const Destination& output : outputs) {
            if (!output.is(status) || is_device(output)) continue;
            throw UsageError("writing {} would destroy the input '{}'; choose another output", output.name, input);
        }
    }
}

bool may_replace_unnamed(const Destination& file, const OutputRequest& request,
                         const std::function<bool(const std::string& path)>& is_ours) {
    return request.force || !file.existing || file.in_place() || file.existing->st_size == 0 || is_ours(file.file);
}

void refuse_unnamed(const Destination& file, const std::string& output, const OutputRequest& request,
                    const std::function<bool(const std::string& path)>& is_ours) {
    if (may_replace_unnamed(file, request, is_ours)) return;
    throw UsageError(
        "writing '{}' would replace {}, which trajfield did not write; choose another output, or give --force", output,
        file.name);
}

std::vector<PlannedOutput> plan_outputs(const OutputRequest& request, const std::vector<std::string>& inputs,
                                        const ExtraOutputs& extras) {
    if (request.compress < 0 || request.compress > 9) {
        throw UsageError("--compress {} is no deflate level; give 1 to 9, or 0 for none", request.compress);
    }
    request.watch->add(inputs);
    std::vector<PlannedOutput> outputs;
    outputs.reserve(request.paths.size() + request.dumps.size() + 1);
    for (const auto& path : request.paths) outputs.push_back(plan_file(path, extras, request.dry));
    for (const auto& dump : request.dumps) outputs.push_back(plan_dump(dump, request.dry));
    const auto on_stdout = [](const PlannedOutput& output) { return output.destination.descriptor == STDOUT_FILENO; };
    const bool is_shard = request.dry && request.as_if_hdf5;
    if (extras.table && request.paths.empty() && !is_shard && std::ranges::none_of(outputs, on_stdout)) {
        outputs.push_back(plan_file("-", extras, request.dry));
    }

    std::vector<Destination> written;
    for (std::size_t i = 0; i < outputs.size() && !request.dry; ++i) {
        for (const Destination& earlier : written) refuse_same(earlier, outputs[i].destination);
        written.push_back(outputs[i].destination);
    }
    refuse_inputs(written, inputs);
    if (request.dry) {
        for (PlannedOutput& output : outputs) output = dry_output(output.format, output.name);
    }
    if (request.as_if_hdf5 && std::ranges::count(outputs, OutputFormat::hdf5, &PlannedOutput::format) == 0) {
        outputs.push_back(dry_output(OutputFormat::hdf5, {}));
    }
    return outputs;
}

}  // namespace trajfield::io
