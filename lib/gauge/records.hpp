#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/gauge/observables.hpp"
#include "lib/inspect/report.hpp"
#include "lib/io/gauge/reader.hpp"
#include "lib/io/output/output_file.hpp"

/// What `check-gauge` and `measure-gauge` share in reporting on a file.
namespace trajfield::gauge {

/// The shortest text that reads back the same.
inspect::Value real_value(double number);
inspect::Value truth_value(std::optional<bool> truth);

/// `checksum_stored`, `checksum_computed`, `header_plaquette` and `header_link_trace`, for JSON alone.
void add_checksums(inspect::Report& report, const io::GaugeHeader& header,
                   const std::optional<io::GaugeIntegrity>& found);

/// An error of the links as they are stored, among which an open boundary's zeros are off by 1.
double with_boundary(double error, const Observables& found);

/// Whether an output's name ends in .json or .jsonl.
bool is_json_name(const std::string& path);

/// Text with a record for each input. Standard output gets each at once, so that a long run can be watched.
class RecordOutput {
public:
    /// Throws `UsageError` if the file is one of the inputs.
    RecordOutput(const std::string& path, const std::vector<std::string>& inputs);

    void write(const std::string& record);
    void commit() { file_.commit(); }

private:
    io::OutputFile file_;
};

}  // namespace trajfield::gauge
