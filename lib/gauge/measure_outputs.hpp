#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/gauge/measurement.hpp"
#include "lib/gauge/records.hpp"
#include "lib/io/output/outputs.hpp"

namespace trajfield::gauge {

/// JSON as the files are done, and at the end the table, arrays and picture.
class MeasureOutputs {
public:
    /// Refuses at once what it could not write at the end.
    MeasureOutputs(const MeasureOptions& options, Context& context);

    void add(Measurement measurement, io::GaugeReader& reader);
    void commit();

private:
    bool only_prints_json() const;

    const MeasureOptions& options_;
    Context& context_;
    io::Outputs outputs_;
    std::optional<io::OutputFile> printed_;  ///< For `--json`, while it has a reader.
    std::vector<Measurement> measurements_;
};

}  // namespace trajfield::gauge
