#include "lib/io/trajectory/netcdf.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/text_reader.hpp"
#include "lib/io/trajectory/netcdf_header.hpp"
#include "lib/io/trajectory/xdr.hpp"

namespace trajfield::io {
namespace netcdf {
namespace {

/// A variable of Amber's convention, frame by frame.
struct Series {
    xdr::Reals first;
    std::int64_t stride = 0;
    std::int64_t frame_bytes = 0;
    std::optional<std::int64_t> declared_frames;
    bool can_grow = false;

    xdr::Reals at(std::int64_t frame) const { return {first.offset + frame * stride, first.width, first.factor}; }

    std::int64_t whole_frames(std::int64_t file_size) const {
        const std::int64_t room = file_size - first.offset - frame_bytes;
        return room < 0 ? 0 : room / stride + 1;
    }
};

class File final : public TrajectoryFile {
public:
    explicit File(InputFile file) : file_(std::move(file)) {
        const Header header = Header::parse(file_);
        if (!header.variables.contains("coordinates")) {
            throw InputError("'{}' is a NetCDF file without the variable 'coordinates'; expected an Amber trajectory",
                             file_.path());
        }
        coordinates_ = series(header, "coordinates", 2);
        if (header.variables.contains("cell_lengths")) lengths_ = series(header, "cell_lengths", 1);
        if (header.variables.contains("cell_angles")) angles_ = series(header, "cell_angles", 1);
        summary_.path = file_.path();
        summary_.format = "Amber NetCDF";
        summary_.dialect = fmt::format("CDF-{}, float{}", header.version, 8 * coordinates_.first.width);
        summary_.scratch_per_atom = 3 * coordinates_.first.width;
        summary_.atom_count = coordinates_.frame_bytes / summary_.scratch_per_atom;
        count_frames();
    }

    const TrajectorySummary& summary() const override { return summary_; }

    void read(Steps frames, const AtomSet& atoms, Planes<float> out, Scratch& scratch) const override {
        read_piece(frames, atoms, out, scratch);
    }
    void read(Steps frames, const AtomSet& atoms, Planes<double> out, Scratch& scratch) const override {
        read_piece(frames, atoms, out, scratch);
    }

    std::optional<Cell> cell(std::int64_t frame) const override {
        if (!lengths_) return std::nullopt;
        const auto lengths = xdr::read_triple(file_, lengths_->at(frame));
        if (lengths == std::array{0.0, 0.0, 0.0} || is_netcdf_fill(lengths[0])) return std::nullopt;
        return Cell::from_lengths_and_angles(
            lengths, angles_ ? xdr::read_triple(file_, angles_->at(frame)) : std::array{90.0, 90.0, 90.0});
    }

private:
    /// `rank` counts the axes within a frame. A restart file has no others.
    Series series(const Header& header, const std::string& name, std::size_t rank) const {
        const Variable& variable = header.variables.at(name);
        const bool has_fixed_frames = !variable.is_in_records && variable.shape.size() == rank + 1;
        if (!variable.is_real || (variable.shape.size() != rank && !has_fixed_frames) || variable.shape.back() != 3) {
            throw InputError("'{}' in '{}' is not real numbers of shape [frames, {}3], as it is in an Amber trajectory",
                             name, file_.path(), rank == 2 ? "atoms, " : "");
        }
        const auto unit = name == "cell_angles" || variable.units.empty() ? 1 : parse_length_unit(variable.units);
        if (!unit || !std::isnormal(variable.scale_factor)) {
            throw InputError(
                "'{}' in '{}' has the unit '{}' and the scale factor {}; expected a length such as angstrom", name,
                file_.path(), excerpt(variable.units), variable.scale_factor);
        }
        const xdr::Reals first{variable.offset, variable.width, *unit * variable.scale_factor};
        if (variable.is_in_records) return {first, header.record_bytes, variable.bytes, header.record_count, true};
        const std::int64_t frames = has_fixed_frames ? variable.shape.front() : 1;
        return {first, variable.bytes / frames, variable.bytes / frames, frames, false};
    }

    void count_frames() {
        std::int64_t& count = summary_.frame_count;
        const std::int64_t whole = count = coordinates_.whole_frames(file_.size());
        const std::int64_t declared = coordinates_.declared_frames.value_or(whole);
        for (const std::optional<Series>& part : {lengths_, angles_}) {
            if (!part) continue;
            if (part->declared_frames != coordinates_.declared_frames) {
                throw InputError("'{}' does not have one unit cell for each frame", file_.path());
            }
            count = std::min(count, part->whole_frames(file_.size()));
        }
        count = std::min(count, declared);
        if (count < declared) {
            summary_.warn_of_cut();
        } else if (whole > declared && coordinates_.can_grow) {
            summary_.warnings.push_back(
                fmt::format("the header of '{}' says {} frames, but the file has room for {}; using {}", file_.path(),
                            declared, whole, declared));
        }
    }

    template <class Real>
    void read_piece(Steps frames, const AtomSet& atoms, Planes<Real> out, Scratch& scratch) const {
        for (std::int64_t i = 0; i < frames.count; ++i) {
            xdr::read_atoms(file_, coordinates_.at(frames.at(i)), atoms, Planes<Real>{out.axis(i, 0), out.stride},
                            scratch);
            require_written(out.axis(i, 2)[atoms.size() - 1] / coordinates_.first.factor, frames.at(i), file_.path());
        }
    }

    InputFile file_;
    Series coordinates_;
    std::optional<Series> lengths_;
    std::optional<Series> angles_;
    TrajectorySummary summary_;
};

}  // namespace
}  // namespace netcdf

bool is_netcdf(std::string_view head) {
    return head.starts_with("CDF\1") || head.starts_with("CDF\2") || head.starts_with("CDF\5");
}

std::unique_ptr<TrajectoryFile> open_netcdf(InputFile file) {
    return std::make_unique<netcdf::File>(std::move(file));
}

}  // namespace trajfield::io
