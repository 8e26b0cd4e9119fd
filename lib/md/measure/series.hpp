#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/runtime/range.hpp"
#include "lib/io/file/spool.hpp"

namespace trajfield::measure {

/// A quantity that has values for each frame. They wait in a temporary file if there are many.
class Series {
public:
    struct Names {
        std::string dataset;  ///< "contacts/native"
        std::string column;   ///< "native_contacts". Several columns are numbered from 1.
        std::string label;    ///< "Radius of gyration (Å)"
        std::string unit;     ///< "angstrom"
        bool is_count = false;
    };

    /// Without `columns`, the dataset has one axis.
    explicit Series(Names names, std::int64_t columns = 0)
        : names_(std::move(names)), columns_(columns), spool_("the values of /" + names_.dataset) {}

    const Names& names() const { return names_; }
    bool is_scalar() const { return columns_ == 0; }
    std::int64_t width() const { return std::max<std::int64_t>(columns_, 1); }
    std::int64_t frame_count() const { return spool_.size() / (width() * std::int64_t{sizeof(double)}); }

    void append(std::span<const double> values) { spool_.append(std::as_bytes(values)); }
    std::vector<double> read(Range frames) const;

    /// How many frames to read at a time.
    std::int64_t piece_frames() const { return ceil_div(1 << 15, width()); }

    /// Calls `visit(frame, values)` for every frame, in order.
    template <class Visit>
    void for_each(Visit visit) const {
        for_each_piece({0, frame_count()}, piece_frames(), [&](Range frames) {
            const std::vector<double> values = read(frames);
            for (std::int64_t n = 0; n < frames.size(); ++n) visit(frames.begin + n, &values[n * width()]);
        });
    }

private:
    Names names_;
    std::int64_t columns_;
    io::Spool spool_;
};

struct MeanWithError {
    double mean;
    double error;                ///< The standard error of the mean. NaN for a single frame.
    double independent_samples;  ///< So many uncorrelated frames would give the same error.
};

/// The error allows for correlation in time: it sums the autocovariance for as long as that stands out from its noise,
/// by the initial monotone sequence of Geyer (Statist. Sci. 7, 473, 1992). The `files`, given by their frames, may be
/// parts of one run or replicas, and the larger of the two errors is taken.
MeanWithError mean_of(const Series& series, std::vector<Range> files);

}  // namespace trajfield::measure
