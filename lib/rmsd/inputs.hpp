#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/rmsd/frame_source.hpp"
#include "lib/rmsd/options.hpp"

namespace trajfield::rmsd {

/// The frames to compare, opened and checked against one another. Rows and columns are the same without `against`.
class Inputs {
public:
    /// Unless they are `compared`, the frames are only there to be copied.
    Inputs(const Options& options, ThreadPool& pool, bool compared = true);
    Inputs(const Inputs&) = delete;
    Inputs& operator=(const Inputs&) = delete;

    Shape shape() const { return rows_.shape(); }
    bool symmetric() const { return !second_; }

    const io::Trajectory& row_trajectory() const { return first_.trajectory; }
    const io::Trajectory& column_trajectory() const { return (second_ ? *second_ : first_).trajectory; }

    io::SelectedTrajectory& selected() { return first_; }
    FrameSource& rows() { return rows_; }
    FrameSource& columns() { return columns_ ? *columns_ : rows_; }

    /// Every file that is read.
    const std::vector<std::string>& paths() const { return paths_; }

    /// As `Trajectory::limit_scratch`. Only one trajectory is read at a time.
    std::int64_t limit_scratch(std::int64_t bytes);

private:
    void open_against(const Options& options, ThreadPool& pool);

    io::SelectedTrajectory first_;
    std::optional<io::SelectedTrajectory> second_;
    Centring centring_;
    FrameSource rows_;
    std::optional<FrameSource> columns_;
    std::vector<std::string> paths_;
};

}  // namespace trajfield::rmsd
